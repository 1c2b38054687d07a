package guard

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/parallel"
)

// A launcher runs one command at a time. It is a thread that carries the filter,
// which its children inherit, and a private temporary folder.
type launcher struct {
	setup setup
	jobs  chan func()
	watch atomic.Pointer[watch] // of the command that it is running
	temp  *tempFolder           // nil if none could be made
}

func newLauncher(s setup) (*launcher, error) {
	if _, err := noInput(); err != nil { // a filtered thread could not open it
		return nil, &fs.PathError{Op: "open", Path: os.DevNull, Err: err}
	}
	l := &launcher{setup: s, jobs: make(chan func())}
	filter := func() error {
		switch {
		case s.level == unguarded:
			return nil
		case s.traced():
			return filterForPtrace(s.level)
		}
		return filterForNotification(s.level, &l.watch)
	}
	err := onDisposableThread(filter, func() {
		for job := range l.jobs {
			l.watch.Load().catch(job)
		}
	})
	if err != nil {
		return nil, err
	}
	// Its mode is that of /tmp, for scripts that change user. Few commands need
	// it, so a host with nowhere to write is no reason to stop.
	l.temp, _ = makeTemp(fs.ModeSticky | 0o777)
	return l, nil
}

// onDisposableThread returns prepare's error. If there is none, the thread that it ran on goes on
// with work, and then ends. Go never schedules anything else on a locked thread, nor clones new threads from it.
func onDisposableThread(prepare func() error, work func()) error {
	ready := make(chan error)
	parallel.Go(func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			// The main thread cannot end. Keep it occupied until another has been found.
			defer runtime.UnlockOSThread()
			ready <- onDisposableThread(prepare, work)
			return
		}
		var err error
		if crash := parallel.Catch(func() { err = prepare() }); crash != nil {
			err = fmt.Errorf("%w: %w", errCrashed, crash)
		}
		if ready <- err; err == nil {
			work()
		}
	})
	return <-ready
}

func (l *launcher) tempVariable() string {
	if l.temp == nil {
		return ""
	}
	return "TMPDIR=" + l.temp.path
}

// start starts c and closes output. The channel tells why c could not be
// started, or gives nil once it has exited; its exit code is left to the family.
func (l *launcher) start(c Command, w *watch, output [2]int) <-chan error {
	l.watch.Store(w)
	if l.temp != nil {
		c.Env = slices.DeleteFunc(slices.Clone(c.Env), func(entry string) bool { return strings.HasPrefix(entry, "TMPDIR=") })
		c.Env = append(c.Env, l.tempVariable())
	}
	exited := make(chan error, 1)
	l.jobs <- func() {
		traced := l.setup.traced()
		pid, err := func() (int, error) {
			defer unix.Close(output[0])
			defer unix.Close(output[1])
			return w.family.start(traced, func() (int, error) { return spawn(c, output, traced) })
		}()
		switch {
		case err != nil:
			exited <- err
		case traced:
			handToTracer(pid, w, exited)
		default:
			for errors.Is(unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
				continue
			}
			exited <- nil
		}
	}
	return exited
}

func (l *launcher) close() {
	close(l.jobs) // a listener ends when the thread and its children have
	l.temp.remove()
}

var noInput = sync.OnceValues(func() (int, error) {
	return unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
})

// spawn uses ForkExec because package os tries out pidfd_send_signal, which the filter traps.
func spawn(c Command, output [2]int, traced bool) (int, error) {
	if c.Confine != nil {
		if err := c.Confine(); err != nil {
			return 0, err
		}
	}
	input, _ := noInput()
	attributes := &syscall.ProcAttr{
		Dir:   cmp.Or(c.Dir, "/"),
		Env:   c.Env,
		Files: []uintptr{uintptr(input), uintptr(output[0]), uintptr(output[1])},
		Sys:   &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL, Ptrace: traced},
	}
	if c.As != nil {
		credential := &syscall.Credential{Uid: uint32(c.As.UID), Gid: uint32(c.As.Groups[0])}
		for _, gid := range c.As.Groups {
			credential.Groups = append(credential.Groups, uint32(gid))
		}
		attributes.Sys.Credential = credential
	}
	argv := append([]string{c.Path}, c.Args...)
	for tries := 0; ; tries++ {
		pid, err := syscall.ForkExec(argv[0], argv, attributes)
		switch {
		case errors.Is(err, unix.ENOEXEC) && argv[0] != "/bin/sh": // as execvp(3) does
			argv = append([]string{"/bin/sh"}, argv...)
		case errors.Is(err, unix.ETXTBSY) && tries < 20: // just written: go.dev/issue/22315
			time.Sleep(10 * time.Millisecond)
		default:
			return pid, err
		}
	}
}

// launchers keeps idle launchers for as long as any run is under way, since
// setting one up costs as much as a short script.
var launchers pool

type pool struct {
	mu   sync.Mutex
	runs int
	idle []*launcher // all at the level "changes"
}

func (p *pool) enter() {
	removeAbandonedOnce()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.runs++; p.runs == 1 {
		_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // before Linux 3.4, orphans go to init
	}
}

func (p *pool) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.runs--; p.runs > 0 {
		return
	}
	// A daemon that a fix starts later must not become our child.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
	for _, l := range p.idle {
		l.close()
	}
	p.idle = nil
}

func (p *pool) take(s setup) (*launcher, error) {
	p.mu.Lock()
	if i := slices.IndexFunc(p.idle, func(l *launcher) bool { return l.setup == s }); i >= 0 {
		defer p.mu.Unlock()
		l := p.idle[i]
		p.idle = slices.Delete(p.idle, i, i+1)
		return l, nil
	}
	p.mu.Unlock()
	return newLauncher(s)
}

func (p *pool) giveBack(l *launcher, reusable bool) {
	if !reusable {
		l.close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, l)
}
