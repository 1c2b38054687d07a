package guard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A station runs one command at a time. It is a thread that carries the filter,
// which its children inherit, and a private temporary folder.
type station struct {
	jobs       chan func()
	supervisor *supervisor // nil when unguarded
	temp       string      // empty if no folder could be made
}

func newStation(level level) (*station, error) {
	s := &station{jobs: make(chan func())}
	ready := make(chan error)
	onDisposableThread(func() {
		var err error
		if level != unguarded {
			s.supervisor, err = superviseThisThread(level)
		}
		ready <- err
		if err == nil {
			for job := range s.jobs {
				job()
			}
		}
	})
	if err := <-ready; err != nil {
		return nil, err
	}
	// Few commands need the folder, so a host with nowhere to write is no reason to stop.
	if temp, err := makeTemp(); err == nil {
		s.temp = temp
		_ = os.Chmod(temp, fs.ModeSticky|0o777) // as /tmp is, for scripts that change user
	}
	return s, nil
}

// onDisposableThread runs f on a thread that ends with it. Go never schedules
// other work on a locked thread, nor clones new threads from it.
func onDisposableThread(f func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			f()
			return
		}
		// The main thread cannot end. Keep it occupied until f has found another.
		placed := make(chan struct{})
		onDisposableThread(func() { close(placed); f() })
		<-placed
		runtime.UnlockOSThread()
	}()
}

func (s *station) tempVariable() string {
	if s.temp == "" {
		return ""
	}
	return "TMPDIR=" + s.temp
}

// start starts c and closes output. The channel tells why c could not be
// started, or gives nil once it has exited; reaping it is left to the family.
func (s *station) start(c Command, w *watch, output int) <-chan error {
	if s.supervisor != nil {
		s.supervisor.watch.Store(w)
	}
	if s.temp != "" {
		c.Env = slices.DeleteFunc(slices.Clone(c.Env), func(entry string) bool { return strings.HasPrefix(entry, "TMPDIR=") })
		c.Env = append(c.Env, s.tempVariable())
	}
	exited := make(chan error, 1)
	s.jobs <- func() {
		pid, err := w.family.found(func() (int, error) { return spawn(c, output) })
		unix.Close(output)
		for err == nil && errors.Is(unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
			continue
		}
		exited <- err
	}
	return exited
}

func (s *station) close() {
	close(s.jobs) // the supervisor ends when the thread and its children have
	removeTemp(s.temp)
}

var noInput = sync.OnceValues(func() (int, error) {
	return unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
})

// spawn uses ForkExec because package os tries out pidfd_send_signal, which the filter traps.
func spawn(c Command, output int) (int, error) {
	if c.Confine != nil {
		if err := c.Confine(); err != nil {
			return 0, err
		}
	}
	input, err := noInput()
	if err != nil {
		return 0, &fs.PathError{Op: "open", Path: os.DevNull, Err: err}
	}
	attributes := &syscall.ProcAttr{
		Dir:   "/",
		Env:   c.Env,
		Files: []uintptr{uintptr(input), uintptr(output), uintptr(output)},
		Sys:   &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL},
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

// makeTemp makes a private folder. On a host in trouble /tmp is often full or read-only.
func makeTemp() (string, error) {
	dir, err := os.MkdirTemp("", "hostmend-")
	if err != nil {
		var second error
		if dir, second = os.MkdirTemp("/dev/shm", "hostmend-"); second != nil {
			return "", err
		}
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func removeTemp(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	// The command took away its own right to a folder.
	if root, err := os.OpenRoot(dir); err == nil {
		defer root.Close()
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700)
			}
			return nil
		})
	}
	_ = os.RemoveAll(dir)
}

// stations keeps idle stations for as long as any run is under way, since
// setting one up costs as much as a short script.
var stations pool

type pool struct {
	mu   sync.Mutex
	runs int
	idle []*station // all at the level "changes"
}

func (p *pool) enter() {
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
	for _, s := range p.idle {
		s.close()
	}
	p.idle = nil
}

func (p *pool) take(level level) (*station, error) {
	p.mu.Lock()
	if last := len(p.idle) - 1; level == changes && last >= 0 {
		defer p.mu.Unlock()
		s := p.idle[last]
		p.idle = p.idle[:last]
		return s, nil
	}
	p.mu.Unlock()
	return newStation(level)
}

func (p *pool) giveBack(s *station, reusable bool) {
	if !reusable {
		s.close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
}
