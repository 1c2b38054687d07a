// Package declaredtest helps to test the readers of managers' files.
package declaredtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
)

// Files are a scratch host's, by path.
type Files map[string]string

// Host writes the files, with ROOT in them replaced by the scratch folder.
func (f Files) Host(t testing.TB) *host.Host {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	h := host.Scratch(dir, time.Minute)
	h.OS = "linux"
	for name, content := range f {
		Must(t, os.MkdirAll(filepath.Dir(dir+name), 0o755))
		Must(t, os.WriteFile(dir+name, []byte(strings.ReplaceAll(content, "ROOT", filepath.ToSlash(dir))), 0o644))
	}
	return h
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal reports how got differs from want.
func Equal[T any](t testing.TB, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(options, cmpopts.EquateEmpty())...); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// Wanted lists the services as "NAME=ENSURE".
func Wanted(s *declared.State) string {
	var all []string
	for _, service := range s.Services {
		all = append(all, fmt.Sprintf("%s=%s", service.Name, service.Ensure))
	}
	return strings.Join(all, " ")
}

// AliasBomb is a few lines of YAML that stand for a trillion values.
func AliasBomb() string {
	lines := []string{"a0: &a0 [x,x,x,x,x,x,x,x,x,x]"}
	for i := 1; i < 12; i++ {
		lines = append(lines, fmt.Sprintf("a%d: &a%d [%s]", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10)))
	}
	return strings.Join(lines, "\n")
}
