// Package demo stages the incidents that hostmend was made for, in a temporary
// folder. It needs no root, and touches nothing outside that folder.
package demo

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/quote"
)

var (
	//go:embed linux.txtar
	linuxFiles string
	//go:embed macos.txtar
	macFiles string
	// Tests write these from the incidents, and fail when the product says otherwise.
	//go:embed *.json
	recordings embed.FS
)

// A Stage is a faulty host that may be scanned and repaired. Close removes it.
type Stage struct {
	Host *host.Host
	// StateDir is for the journal, which goes with the stage.
	StateDir string

	dir    string
	actors []*exec.Cmd
	// lifeline is both ends of a pipe that nothing is written to. The actors live until their
	// input from it ends. So they end with us, however we end, and are never signalled.
	lifeline []*os.File
}

// Linux stages a pidfile whose PID another process has, a script that takes Puppet's own
// run for the Puppet daemon, a start that fails and a run that never settles,
// among real processes.
func Linux() (*Stage, error) {
	return build(linuxFiles, "", func(s *Stage) error {
		s.Host = host.Scratch(s.dir, host.DefaultTimeout)
		// A scan passes over children of ours that are no older than it is, and
		// the kernel gives their age in ticks of 10 ms.
		defer time.Sleep(30 * time.Millisecond)
		if err := s.holdLifeline(); err != nil {
			return err
		}
		return errors.Join(
			s.start("run/webapp.pid", "usr/bin/backup"), // it got the PID that the dead daemon had
			os.Chtimes(filepath.Join(s.dir, "run/webapp.pid"), time.Time{}, time.Now().Add(-10*time.Second)),
			s.start("run/queue.pid", "usr/sbin/queued"),
			s.start("var/cache/puppet/state/agent_catalog_run.lock", "usr/bin/puppet", "agent", "--onetime", "--noop"),
		)
	})
}

// MacOS stages the image of a Mac on which Puppet's restart left a job disabled.
func MacOS() (*Stage, error) {
	return build(macFiles, "mac", func(s *Stage) (err error) {
		s.Host, err = host.Image(filepath.Join(s.dir, "mac"), host.DefaultTimeout)
		return err
	})
}

// build unpacks a scene into a subfolder of a new stage, and has finish complete it.
func build(scene, subfolder string, finish func(*Stage) error) (*Stage, error) {
	dir, err := os.MkdirTemp("", "demo") // short, since it leads every path on screen
	if err != nil {
		return nil, err
	}
	s := &Stage{dir: dir}
	if dir, err = filepath.Abs(dir); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil {
		s.dir, s.StateDir = dir, filepath.Join(dir, "state")
		err = unpack(scene, filepath.Join(dir, subfolder))
	}
	if err == nil {
		err = finish(s)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func unpack(scene, root string) error {
	const placeholder = "@ROOT@"
	if strings.Contains(scene, placeholder) && quote.Shell(root) != root {
		return fmt.Errorf("the demo's scripts cannot live in %s: set TMPDIR to a folder with a plain name", root)
	}
	for _, file := range txtar.Parse([]byte(strings.ReplaceAll(scene, placeholder, root))).Files {
		if err := write(filepath.Join(root, filepath.FromSlash(file.Name)), file.Data); err != nil {
			return err
		}
	}
	return nil
}

// write makes a file and its folders. A script is made executable.
func write(path string, content []byte) error {
	mode := os.FileMode(0o644)
	if bytes.HasPrefix(content, []byte("#!")) {
		mode = 0o755
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, mode)
}

// holdLifeline makes the file "lifeline", which ends for its readers when we do. A
// daemon that a fix starts has no input from us, and waits on that instead.
func (s *Stage) holdLifeline() error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	s.lifeline = []*os.File{r, w}
	return os.Symlink(fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), r.Fd()), filepath.Join(s.dir, "lifeline"))
}

// start runs one of the stage's programs, and writes its PID to a file.
func (s *Stage) start(pidfile, program string, args ...string) error {
	cmd := exec.Command(filepath.Join(s.dir, program), args...)
	cmd.Dir, cmd.Env, cmd.Stdin = s.dir, []string{}, s.lifeline[0]
	if err := cmd.Start(); errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w: set TMPDIR to a folder that is not mounted noexec", err)
	} else if err != nil {
		return err
	}
	s.actors = append(s.actors, cmd)
	return write(filepath.Join(s.dir, pidfile), fmt.Appendln(nil, cmd.Process.Pid))
}

// Close ends the stage's processes and removes its folder.
func (s *Stage) Close() error {
	for _, end := range s.lifeline {
		end.Close()
	}
	for _, a := range s.actors {
		_ = a.Wait() // it has ended, and how does not matter
	}
	return os.RemoveAll(s.dir)
}

// Recorded returns the report of the "linux" or the "windows" incident.
func Recorded(system string) (report finding.Report, err error) {
	data, err := recordings.ReadFile(system + ".json")
	if err == nil {
		err = json.Unmarshal(data, &report)
	}
	return report, err
}
