package rehearsal

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/host"
)

// A stand-in for a binary is a copy of the root's own true(1), so it suits any
// libc and processor. One for a script is that script's #! line and nothing more.
//
// To stay in the process table, either is started with a FIFO as a library to
// preload: the dynamic loader waits on it for ever, before a line of the program
// or its interpreter has run. A static program has no loader, and is held by
// ptrace(2) instead.
const (
	hold         = "/dev/.hold"
	otherProgram = "/dev/.other"
)

var errNoStandIn = errors.New("no stand-in could be started")

func firstBinary(names ...string) []byte {
	for _, name := range names {
		found, _ := exec.LookPath(name)
		if content, _ := os.ReadFile(found); bytes.HasPrefix(content, []byte(elf.ELFMAG)) {
			return content
		}
	}
	return nil
}

// placeStandIns writes each daemon's stand-in, which succeeds or fails if the script runs it.
func (s stage) placeStandIns(fails bool) error {
	for _, d := range s.Daemons {
		content, text := s.succeeding, "\n"
		if fails {
			content, text = s.failing, "\n)(\n" // a syntax error in any language
		}
		if len(d.Shebang) > 0 {
			content = []byte("#!" + strings.Join(d.Shebang, " ") + text)
		} else if d.Runner != nil {
			content = []byte(text)
		}
		if err := put(d.File, content, 0o755); err != nil {
			return err
		}
	}
	return nil
}

// watchStandIns returns a function that tells whether a stand-in's file has been read or run since.
func (s stage) watchStandIns() func() bool {
	for _, d := range s.Daemons {
		_ = os.Chtimes(d.File.Real, time.Unix(1, 0), time.Time{})
	}
	return func() bool {
		return slices.ContainsFunc(s.Daemons, func(d program) bool {
			var stat unix.Stat_t
			return unix.Stat(d.File.Real, &stat) == nil && stat.Atim.Sec != 1
		})
	}
}

// daemonCommand returns the arguments that the real daemon would have, and the binary that would run.
func (p *plan) daemonCommand() (argv []string, executable string) {
	if p.JVM != nil {
		return p.JVM, p.JVM[0]
	}
	d := p.Daemons[0]
	argv = append([]string{d.File.Name}, d.Args...)
	switch interpreter := d.Shebang.Command(); {
	case len(d.Runner) > 0:
		return slices.Concat(d.Runner, argv), d.Runner[0]
	case interpreter == nil:
		return argv, d.File.Name
	case len(interpreter) < len(d.Shebang):
		return slices.Concat(interpreter, argv), interpreter[0] // env would be held before it found the interpreter
	}
	return argv, d.Shebang.Interpreter()
}

// startDaemon gives the process the executable, name and arguments that the real one would have.
func (s stage) startDaemon() (*os.Process, error) {
	argv, executable := s.daemonCommand()
	found, err := exec.LookPath(executable)
	if err != nil {
		// An interpreter that is not installed needs a stand-in too.
		if found = executable; !path.IsAbs(found) {
			found = path.Join("/usr/bin", found)
		}
		if err := put(file{found, found}, s.succeeding, 0o755); err != nil {
			return nil, fmt.Errorf("%w: %s is not installed", errNoStandIn, executable)
		}
	}
	var user *syscall.Credential
	name, _, _ := strings.Cut(s.User, ":")
	// This reads the sandbox's own /etc/passwd, as it must: the C library's modules are not this root's.
	if ids, known := host.Running(s.Timeout).User(name); known && !s.Unprivileged {
		user = &syscall.Credential{Uid: uint32(ids.UID), Gid: uint32(ids.GID), NoSetGroups: true}
	}
	return s.start(argv, found, user)
}

// start runs argv, which the kernel will execute with the binary at executable.
func (s stage) start(argv []string, executable string, user *syscall.Credential) (*os.Process, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = []string{"LD_PRELOAD=" + hold}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: user, Ptrace: isStatic(executable)}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("%w: %w", errNoStandIn, err)
	}
	if !settles(cmd.Process.Pid, s.Timeout) {
		stop(cmd.Process)
		return nil, fmt.Errorf("%w: %s did not stay", errNoStandIn, executable)
	}
	return cmd.Process, nil
}

func isStatic(name string) bool {
	binary, err := elf.Open(name)
	if err != nil {
		return false
	}
	defer binary.Close()
	return !slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// settles waits until a new process is held, and so has its name and arguments.
func settles(pid int, patience time.Duration) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
		var stat procfs.ProcStat
		process, err := procfs.NewProc(pid)
		if err == nil {
			stat, err = process.Stat()
		}
		if err != nil || strings.ContainsAny(stat.State, "StZ") {
			return err == nil && stat.State != "Z"
		}
	}
	return false
}

func stop(p *os.Process) {
	_ = p.Kill()
	for { // a traced process first reports its stop
		if state, err := p.Wait(); err != nil || !state.Sys().(syscall.WaitStatus).Stopped() {
			return
		}
	}
}
