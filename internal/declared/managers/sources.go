package managers

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/config"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/host"
)

// MaxPiped bounds a file that comes through a pipe.
const MaxPiped = 64 << 20

// Sources are the user's own. The files are local, even for an image. One left
// empty is looked for in its usual place on the host.
type Sources struct {
	Config, Catalog, LastRun string
	// Expect holds "NAME=running" and "NAME=stopped".
	Expect []string

	piped map[string][]byte
}

// Prepare finds the user's mistakes ahead of the first [Load]. It also keeps
// what any of the files that is a pipe says, since a fix loads them several times.
func (s *Sources) Prepare(h *host.Host) error {
	s.piped = map[string][]byte{}
	for _, name := range []string{s.Config, s.Catalog, s.LastRun} {
		if info, err := os.Stat(name); err != nil || info.Mode().IsRegular() || info.IsDir() {
			continue
		}
		data, err := host.Await(context.Background(), h.Timeout, func() ([]byte, error) {
			pipe, err := os.Open(name)
			if err != nil {
				return nil, err
			}
			defer pipe.Close()
			return io.ReadAll(source.Limited(pipe, MaxPiped))
		})
		if err != nil {
			return fmt.Errorf("%s: %w", name, host.Cause(err))
		}
		s.piped[name] = data
	}
	_, _, err := s.usersOwn(h)
	return err
}

func (s Sources) file(name string) source.File {
	return source.File{Name: name, Given: name != "", Piped: s.piped[name]}
}

// usersOwn checks the sources, and reads those that the user wrote.
func (s Sources) usersOwn(h *host.Host) (*config.Config, []declared.Service, error) {
	expected, err := parseExpect(s.Expect)
	if err != nil {
		return nil, nil, err
	}
	for _, file := range []struct{ flag, path string }{{"--catalog", s.Catalog}, {"--last-run", s.LastRun}} {
		if _, err := s.file(file.path).Stat(h); file.path != "" && s.piped[file.path] == nil && source.Absent(err) {
			return nil, nil, fmt.Errorf("%s: %s: %w", file.flag, file.path, host.Cause(err))
		}
	}
	own, err := config.Read(h, s.file(s.Config))
	return own, expected, err
}

func parseExpect(arguments []string) ([]declared.Service, error) {
	var services []declared.Service
	for _, argument := range arguments {
		i := strings.LastIndexByte(argument, '=')
		name, ensure := strings.TrimSpace(argument[:max(i, 0)]), declared.Ensure(strings.ToLower(strings.TrimSpace(argument[i+1:])))
		if name == "" || ensure != declared.Running && ensure != declared.Stopped {
			return nil, fmt.Errorf("--expect %q: write NAME=running or NAME=stopped", argument)
		}
		s := declared.Service{Origin: declared.Origin{Title: name, File: "--expect"}, Name: name, Ensure: ensure}
		if slices.ContainsFunc(services, func(other declared.Service) bool { return other.Key() == s.Key() && other.Ensure != ensure }) {
			return nil, fmt.Errorf("--expect: %s cannot be both running and stopped", name)
		}
		services = append(services, s)
	}
	return services, nil
}

// HeadSize is how much of a file the managers need to know it for theirs.
const HeadSize = 64 << 10

// IsRun reports whether a file that starts with head is some manager's record of a run.
func IsRun(head []byte) bool {
	_, err := writerOf(bytes.NewReader(head))
	return err == nil
}

// TakeRun makes data, which has been read from a pipe, the last run. Name is what it is called.
func (s *Sources) TakeRun(name string, data []byte) { s.LastRun, s.piped[name] = name, data }
