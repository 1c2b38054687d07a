//go:build lab && linux

package lab

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// wineMark names the folder of built programs, and is set only in a Wine session.
const wineMark = "HOSTMEND_LAB_WINE"

// Windows is a disposable Wine session. Its user is an elevated administrator.
type Windows struct {
	prefix, programs string
}

// Wine moves a test into a new Wine session, with main packages such as
// "./cmd/hostmend" built for Windows:
//
//	w := lab.Wine(t, "./cmd/hostmend")
//	if w == nil {
//		return
//	}
//
// Outside, it runs the calling test again in the session, reports its result
// and returns nil. The test stays a Linux program, in the same folder. A session
// takes seconds to start, so tell several stories in one, as subtests.
func Wine(t *testing.T, programs ...string) *Windows {
	t.Helper()
	if built := os.Getenv(wineMark); built != "" {
		return &Windows{prefix: os.Getenv("WINEPREFIX"), programs: built}
	}
	built := t.TempDir()
	for _, pkg := range programs {
		Build(t, "windows", pkg, filepath.Join(built, filepath.Base(pkg)+".exe"))
	}
	template := Cached(t, "wine", func(dir string) { Run(t, exec.Command(Recipe("with-wine"), dir, "true")) })
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(Recipe("fresh-wine"), template, self, "-test.v", "-test.timeout=8m", "-test.run", again(t))
	cmd.Env = append(os.Environ(), wineMark+"="+built)
	rerun(t, cmd)
	return nil
}

// A Result is how a Windows program ended.
type Result struct {
	// Code is the low byte of the exit code: Linux carries no more.
	Code           int
	Stdout, Stderr string
}

// Program returns the Windows path of one of the session's programs.
func (w *Windows) Program(name string) string {
	return "Z:" + strings.ReplaceAll(filepath.Join(w.programs, name+".exe"), "/", `\`)
}

// Command prepares one of the session's programs, such as "hostmend", or one of
// Wine's, such as "msiexec" or "reg".
func (w *Windows) Command(program string, args ...string) *exec.Cmd {
	built := filepath.Join(w.programs, program+".exe")
	if _, err := os.Stat(built); err == nil {
		program = built
	}
	cmd := exec.Command("wine", append([]string{program}, args...)...)
	cmd.Dir = w.Path(`C:\`)
	return cmd
}

// Run runs a program, as named for [Windows.Command], with no input.
func (w *Windows) Run(t testing.TB, program string, args ...string) Result {
	t.Helper()
	return Finish(t, w.Command(program, args...))
}

// Must returns what a program printed, and fails the test unless it exits 0.
func (w *Windows) Must(t testing.TB, program string, args ...string) string {
	t.Helper()
	r := w.Run(t, program, args...)
	if r.Code != 0 {
		t.Fatalf("%s %q exited %d\n%s%s", program, args, r.Code, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// Finish runs cmd, whatever its exit code.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	// Files, since a service that the program starts would hold pipes open.
	streams := make([]*os.File, 2)
	for i := range streams {
		file, err := os.CreateTemp(t.TempDir(), "")
		must(t, err)
		defer file.Close()
		streams[i] = file
	}
	cmd.Stdout, cmd.Stderr = streams[0], streams[1]
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		must(t, err)
	}
	read := func(file *os.File) string {
		data, err := os.ReadFile(file.Name())
		must(t, err)
		return string(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")))
	}
	return Result{Code: cmd.ProcessState.ExitCode(), Stdout: read(streams[0]), Stderr: read(streams[1])}
}

// Path returns where Linux finds `C:\dir\file` or `\\server\share\file`.
// No SMB is involved: Wine maps a share onto a folder.
func (w *Windows) Path(path string) string {
	path = strings.ReplaceAll(path, `\`, "/")
	if share, ok := strings.CutPrefix(path, "//"); ok {
		return filepath.Join(w.prefix, "dosdevices", "unc", share)
	}
	return filepath.Join(w.prefix, "dosdevices", strings.ToLower(path[:2]), path[2:])
}

// WriteFile makes a file and its folders, at a path as for [Windows.Path].
func (w *Windows) WriteFile(t testing.TB, path string, content []byte) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(w.Path(path)), 0o755))
	must(t, os.WriteFile(w.Path(path), content, 0o644))
}
