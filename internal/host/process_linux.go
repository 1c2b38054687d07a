package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const (
	// tick is the unit of start times in /proc: USER_HZ is 100 wherever Go runs.
	tick = 10 * time.Millisecond
	// kernelThread is PF_KTHREAD in a process's flags.
	kernelThread = 0x00200000
)

func readProcesses() (*Processes, error) {
	if self, err := os.Readlink("/proc/self"); err != nil || self != strconv.Itoa(os.Getpid()) {
		return nil, errors.New("/proc is not mounted, or is that of another PID namespace")
	}
	procs, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	taken, up := time.Now(), uptime() // together: ages count back from both
	var (
		mu      sync.Mutex
		all     = make([]Process, 0, len(procs))
		partial bool
	)
	Each(procs, runtime.GOMAXPROCS(0), func(proc procfs.Proc) {
		p, err := describe(proc, up)
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			all = append(all, p)
		} else if exists(proc.PID) {
			partial = true
		}
	})
	table := NewProcesses(all...)
	_, seesInit := table.Get(1)
	table.Taken, table.Uptime, table.Partial = taken, up, partial || !seesInit
	return table, nil
}

func readProcess(pid int) (Process, error) {
	proc, err := procfs.NewProc(pid)
	if err == nil {
		var p Process
		if p, err = describe(proc, uptime()); err == nil {
			return p, nil
		}
	}
	if !exists(pid) {
		return Process{}, ErrGone
	}
	return Process{}, fmt.Errorf("process %d exists, but /proc hides it: %w", pid, fs.ErrPermission)
}

// exists asks the kernel itself, which answers even for what hidepid hides.
func exists(pid int) bool {
	_, err := unix.Getpgid(pid)
	return !errors.Is(err, unix.ESRCH)
}

func describe(proc procfs.Proc, up time.Duration) (Process, error) {
	stat, err := proc.Stat()
	if err != nil {
		return Process{}, err
	}
	p := Process{
		PID: stat.PID, Parent: stat.PPID, Name: stat.Comm,
		Start: stat.Starttime, Age: max(0, up-time.Duration(stat.Starttime)*tick),
		Session: stat.Session, Terminal: stat.TTY != 0,
		Suspended: stat.State == "T" || stat.State == "t", CPU: time.Duration(stat.UTime+stat.STime) * tick,
		// A leader that ended while its threads work on is shown as a zombie.
		Zombie: (stat.State == "Z" || stat.State == "X") && stat.NumThreads <= 1,
		Kernel: stat.Flags&kernelThread != 0, Memory: uint64(stat.ResidentMemory()),
	}
	if p.Kernel {
		return p, nil
	}
	work := activity{stat.Starttime, stat.Comm, stat.PPID, stat.State, stat.MinFlt + stat.MajFlt, p.CPU}
	stored, _ := idle.Load(p.PID)
	if known, ok := stored.(description); ok && known.activity == work {
		known.Age = p.Age
		return known.Process, nil
	}
	status, err := proc.NewStatus()
	if err != nil {
		return Process{}, err
	}
	if status.TGID != p.PID {
		return readProcess(status.TGID)
	}
	p.UID = int(status.UIDs[1])
	if n := len(status.NSpids); n > 1 {
		p.InnerPID = int(status.NSpids[n-1])
	}
	if p.Args, err = proc.CmdLine(); err != nil {
		return Process{}, err
	}
	exe, err := proc.Executable()
	p.Exe, p.ExeReplaced = strings.CutSuffix(exe, " (deleted)")
	p.ExeDenied = errors.Is(err, fs.ErrPermission)
	p.OwnRoot = ownRoot(proc, p.Exe)
	if stat.State == "S" && len(p.Args) > 0 {
		idle.Store(p.PID, description{p, work})
	}
	return p, nil
}

// idle holds the description of each sleeping process, by PID. A run of fixes reads the
// table three times for each, and need not read much of a process that has done nothing since.
var idle sync.Map

type description struct {
	Process
	activity
}

// activity changes whenever a process does anything of note: an exec always faults.
type activity struct {
	start  uint64
	name   string
	parent int
	state  string
	faults uint
	cpu    time.Duration
}

// ownRoot reports whether a process was started from a root other than ours. A daemon
// that changes root by itself, for safety, keeps an executable that lies outside it.
func ownRoot(proc procfs.Proc, exe string) bool {
	root, err := proc.RootDir()
	if err != nil || root == "" {
		return false
	} else if root != "/" {
		return Within(exe, root)
	}
	// A root that cannot be reached from ours is shown as "/" too.
	theirs, err := os.Stat(fmt.Sprintf("/proc/%d/root", proc.PID))
	return err == nil && ourRoot() != nil && !os.SameFile(theirs, ourRoot())
}

var ourRoot = sync.OnceValue(func() fs.FileInfo {
	info, _ := os.Stat("/") // without it, no process is taken to have another
	return info
})

// ChangeTime returns when a file's inode last changed, which no program can set.
func ChangeTime(info fs.FileInfo) time.Time {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return time.Unix(stat.Ctim.Unix())
	}
	return info.ModTime()
}

func uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // there since Linux 2.6.39
	return time.Duration(now.Nano())
}

// BootID is the same for as long as no PID can have been given out afresh: it
// changes when the machine, or this container, starts again. Empty is unknown.
func BootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	first, _ := readProcess(1)
	return fmt.Sprintf("%s/%d", strings.TrimSpace(string(id)), first.Start)
}
