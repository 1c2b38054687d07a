//go:build unix

package atomicfile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestAReaderKeepsTheOldContentAndTheFileItsMode(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, Write("report", []byte("old"), 0o600))
	must(t, os.Chmod("report", 0o660))
	reader, err := os.Open("report")
	must(t, err)
	defer reader.Close()

	must(t, Write("report", []byte("new"), 0o644))
	holds(t, "report", "new")
	if old, _ := io.ReadAll(reader); string(old) != "old" {
		t.Errorf("an earlier reader got %q", old)
	}
	if info, _ := os.Stat("report"); info.Mode() != 0o660 {
		t.Errorf("the mode became %v", info.Mode())
	}
	if left, _ := os.ReadDir("."); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestALinkStaysALink(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("a/b", 0o755))
	must(t, os.Symlink("a/b", "short"))
	must(t, os.Symlink("../target", "a/b/link"))
	for _, content := range []string{"made through a dangling link", "replaced"} {
		must(t, Write("short/link", []byte(content), 0o644))
		holds(t, "a/target", content)
	}
}

func TestAnOpenDescriptorIsAppendedTo(t *testing.T) {
	log, err := os.OpenFile(filepath.Join(t.TempDir(), "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	must(t, err)
	defer log.Close()
	for _, part := range []string{"one ", "two"} {
		must(t, Write(fmt.Sprint("/dev/fd/", log.Fd()), []byte(part), 0o644))
	}
	holds(t, log.Name(), "one two")
}

func TestAPipeIsWrittenTo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer reader.Close()
	must(t, Write(path, []byte("report"), 0o644))
	if got, _ := io.ReadAll(reader); string(got) != "report" {
		t.Errorf("the pipe gave %q", got)
	}
}

func TestErrorsNameTheFileAndTheCause(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Symlink("loop", "loop"))
	for path, cause := range map[string]string{"gone/report": "no such file", ".": "it is a folder", "loop": "too many links"} {
		if err := Write(path, nil, 0o644); err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path+": "+cause) {
			t.Errorf("writing %s: %v, want %q", path, err, cause)
		}
	}
}
