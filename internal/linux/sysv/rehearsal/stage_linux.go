package rehearsal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
)

// Everything in this file and in standin_linux.go runs inside the sandbox.

// A stage puts the service into one state after another.
type stage struct {
	*plan
	// succeeding and failing are the bytes of true(1) and false(1), of which stand-ins are made.
	succeeding, failing []byte
}

func rehearseStates(p *plan) (map[State]observation, error) {
	// This thread starts the stand-ins.
	if err := cmp.Or(dropCapabilities(), os.Setenv("PATH", host.SystemPath)); err != nil {
		return nil, err
	}
	s := stage{p, firstBinary("true", "sh"), firstBinary("false", "sh")}
	if s.succeeding == nil || s.failing == nil {
		return nil, errors.New("this root has no /bin/sh")
	}
	if err := cmp.Or(unix.Mkfifo(hold, 0o444), os.WriteFile(otherProgram, s.succeeding, 0o755)); err != nil {
		return nil, err
	}
	seen := map[State]observation{}
	for i, state := range p.States {
		o, err := s.observe(state)
		switch {
		case errors.Is(err, errTimedOut):
			hung := fmt.Sprintf("%v within %v when %s, which ended the rehearsal", errTimedOut, p.Timeout, state)
			for _, unanswered := range p.States[i:] {
				seen[unanswered] = observation{Failure: hung}
			}
			return seen, nil
		case errors.Is(err, errNoStandIn):
			o = observation{Failure: err.Error()}
		case err != nil:
			return nil, err
		}
		seen[state] = o
	}
	return seen, nil
}

var errTimedOut = errors.New("status gave no answer")

// runOptions say how a state is run.
type runOptions struct{ standInFails, traced bool }

// observe runs a state, and looks further into a wrong answer.
func (s stage) observe(state State) (observation, error) {
	result, asked, err := s.run(state, runOptions{})
	o := observation{Code: result.Code, Output: result.Output, Stdout: result.Stdout, Asked: asked}
	if err != nil || s.right(state, o.Code) {
		return o, err
	}
	if asked {
		again, _, err := s.run(state, runOptions{standInFails: true})
		o.Swayed = err != nil || again.Code != o.Code
	}
	if (state == Stopped || state == Running) && guard.Available() == nil {
		if again, _, err := s.run(state, runOptions{traced: true}); err == nil {
			o.Trace = &again.Trace
		}
	}
	return o, nil
}

func (s stage) run(state State, how runOptions) (result guard.Result, asked bool, err error) {
	if err := cmp.Or(s.placeStandIns(how.standInFails), put(s.Script, s.Content, 0o755)); err != nil {
		return result, false, err
	}
	end, err := s.enter(state)
	defer end()
	if err != nil {
		return result, false, err
	}
	wasAsked := s.watchStandIns()
	result, err = guard.Run(context.Background(), guard.Command{
		Path: s.Command[0], Args: s.Command[1:], Env: []string{"PATH=" + host.SystemPath}, Timeout: s.Timeout,
		Unguarded: !how.traced, Trace: how.traced, Confine: dropCapabilities,
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("its interpreter is missing: the first line is %.80q", "#!"+strings.Join(daemon.ParseShebang(s.Content), " "))
	case result.TimedOut:
		err = errTimedOut
	}
	return result, wasAsked(), err
}

// enter sets the scene. The function that it returns, even with an error, ends the scene's process.
func (s stage) enter(state State) (end func(), err error) {
	end = func() {}
	for _, leftover := range append([]file{s.Pidfile, {Name: s.Lock}}, s.Leftovers...) {
		_ = unix.Unlink(leftover.Name)
	}
	var process *os.Process
	switch {
	case state.hasDaemon() && s.hasDaemon():
		process, err = s.startDaemon()
	case state != Stopped && state != Empty:
		process, err = s.start([]string{otherProgram}, otherProgram, nil)
	}
	if err != nil {
		return end, err
	}
	var content []byte
	if process != nil {
		content, end = fmt.Appendln(nil, process.Pid), func() { stop(process) }
	}
	if state == Stale {
		end()
	}
	// What notes a start outlives a crash.
	started := state != Stopped && (state != Untracked || !s.goesByPidfile())
	if started && s.Lock != "" {
		err = put(file{s.Lock, s.Lock}, nil, 0o644)
	}
	if s.OpenRC && err == nil {
		err = s.recordInOpenRC(started)
	}
	switch {
	case s.Pidfile.Name == "" || err != nil:
	case state == Stopped || state == Untracked:
		err = makeFolderFor(s.Pidfile)
	default:
		err = put(file{s.Pidfile.Name, s.Pidfile.Name}, content, 0o644)
	}
	return end, err
}

// makeFolderFor also makes what a link on the way leads to, such as a folder in the empty /run.
func makeFolderFor(f file) error {
	return cmp.Or(os.MkdirAll(path.Dir(f.Real), 0o755), os.MkdirAll(path.Dir(f.Name), 0o755))
}

// put writes a new file in f's place.
func put(f file, content []byte, mode fs.FileMode) error {
	if err := makeFolderFor(f); err != nil {
		return err
	}
	_ = unix.Unlink(f.Real)
	if err := os.WriteFile(f.Real, content, mode); err != nil {
		return err
	}
	if f.Name != f.Real {
		_ = os.Symlink(f.Real, f.Name) // if the link was in a folder that the sandbox empties
	}
	return nil
}

// kept are the capabilities for acting as any user on the sandbox's own files and processes.
var kept = []int{
	unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_KILL,
	unix.CAP_SETGID, unix.CAP_SETUID, unix.CAP_SYS_PTRACE,
}

// dropCapabilities keeps the calling thread's children from mounting, making
// devices, loading modules, setting the clock and the like.
func dropCapabilities() error {
	for capability := 0; ; capability++ {
		if slices.Contains(kept, capability) {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, uintptr(capability), 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break // past the last that this kernel knows
		} else if err != nil {
			return fmt.Errorf("dropping capabilities: %w", err)
		}
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return os.NewSyscallError("capget", err)
	}
	sets[0].Inheritable, sets[1].Inheritable = 0, 0
	return os.NewSyscallError("capset", unix.Capset(&header, &sets[0]))
}

const openRCState = "/run/openrc"

// recordInOpenRC writes what OpenRC keeps of a booted host, and of this service if it was started.
func (s stage) recordInOpenRC(started bool) error {
	errs := []error{os.RemoveAll(openRCState)}
	for dir := range strings.FieldsSeq(`daemons exclusive failed hotplugged inactive options scheduled started starting
		stopping tmp wasinactive`) {
		errs = append(errs, os.MkdirAll(path.Join(openRCState, dir), 0o755))
	}
	errs = append(errs, os.WriteFile(path.Join(openRCState, "softlevel"), []byte("default"), 0o644))
	if !started {
		return errors.Join(errs...)
	}
	name := path.Base(s.Script.Name)
	errs = append(errs, os.Symlink(s.Script.Name, path.Join(openRCState, "started", name)))
	if len(s.Daemons) > 0 && s.recordsDaemons() {
		record := path.Join(openRCState, "daemons", name, "001")
		text := fmt.Appendf(nil, "exec=%s\nargv_0=%[1]s\npidfile=%s\n", s.Daemons[0].File.Name, s.Pidfile.Name)
		errs = append(errs, put(file{record, record}, text, 0o644))
	}
	return errors.Join(errs...)
}

// recordsDaemons reports whether a start would tell OpenRC which process to look for. Its
// own start-stop-daemon and its supervisor do. Debian's start-stop-daemon is dpkg's, and does not.
func (s stage) recordsDaemons() bool {
	if bytes.Contains(s.Content, []byte("supervise-daemon")) {
		return true
	}
	helper, _ := exec.LookPath("start-stop-daemon")
	content, _ := os.ReadFile(helper) // a root without one records nothing
	return bytes.Contains(content, []byte("rc_service_daemon_set"))
}
