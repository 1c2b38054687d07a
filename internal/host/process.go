package host

import (
	"errors"
	"iter"
	"runtime"
	"slices"
	"sync"
	"time"
)

// ErrGone says that no process has a PID. A process that cannot be inspected
// gives another error: denied access never means dead.
var ErrGone = errors.New("no such process")

// A Kernel knows a host's processes.
type Kernel interface {
	Processes() (*Processes, error)
	Process(pid int) (Process, error)
	// Cgroup returns a process's control group in systemd's hierarchy; "" if unknown.
	Cgroup(pid int) string
	// WorkingFolder returns what a process's relative paths start from; "" if unknown.
	WorkingFolder(pid int) string
	// Holders reads every descriptor, so a scan asks only when in doubt.
	Holders() Holders
	// Shares reports whether a container's process may see the host's file at path.
	Shares(pid int, path string) bool
	// Workings and OldLibrary are as the [Host]'s, which adds a time limit.
	Workings(pid int) Workings
	OldLibrary(pid int) string
}

// Holders returns the processes that have a file locked, or open for writing.
// One that only reads it, as a pager does, is no holder.
type Holders func(path string) []int

// realKernel is this machine's own.
type realKernel struct{}

func (realKernel) Processes() (*Processes, error)   { return readProcesses() }
func (realKernel) Process(pid int) (Process, error) { return readProcess(pid) }

// A Process is one row of the process table.
type Process struct {
	PID, Parent int
	// Start tells this process from any other that ever has its PID in this
	// boot. Its unit is the system's own; a later process has a greater one.
	Start uint64
	// Age is how long it has run. On Linux no change of the clock affects it.
	Age time.Duration
	// UID is the effective user; -1 on Windows.
	UID int
	// Name is the kernel's name for it, which may be cut short or rewritten.
	Name string
	// Exe is its executable; empty for a kernel thread, or if ExeDenied.
	Exe       string
	ExeDenied bool
	// ExeReplaced says that the file has been replaced or removed since it started; known on Linux.
	ExeReplaced bool
	// Args may be rewritten by the process and may hold secrets: they are
	// matched against, and never shown. Nil on Windows.
	Args []string
	// Session is its session leader's PID, and Terminal whether it has one.
	Session  int
	Terminal bool
	Zombie   bool
	Kernel   bool
	// Suspended says that a signal or a debugger has stopped it, and CPU is
	// the processor time that it has used; both are known on Linux.
	Suspended bool
	CPU       time.Duration
	// Memory is its resident size in bytes; known on Linux.
	Memory uint64
	// InnerPID is what it calls itself in a container's PID namespace; 0 if it
	// lives in ours.
	InnerPID int
	// OwnRoot says that its paths lead to other files than ours do, as in a container.
	OwnRoot bool
}

// Contained reports whether p runs in a container.
func (p Process) Contained() bool { return p.InnerPID != 0 || p.OwnRoot }

// Processes is the process table at one moment.
type Processes struct {
	// Taken is when it was read, and Uptime how long the system had been up.
	Taken  time.Time
	Uptime time.Duration
	// Partial says that other users' processes are hidden, as by hidepid.
	Partial bool

	all []Process // by PID

	readCgroups sync.Once
	cgroups     map[int]string
}

// NewProcesses makes a table of the given rows.
func NewProcesses(all ...Process) *Processes {
	slices.SortFunc(all, func(a, b Process) int { return a.PID - b.PID })
	return &Processes{Taken: time.Now(), all: all}
}

// Cgroups returns the control group of each process in a table, by PID. They are read once.
func (h *Host) Cgroups(table *Processes) map[int]string {
	table.readCgroups.Do(func() {
		var mu sync.Mutex
		table.cgroups = map[int]string{}
		Each(table.all, runtime.NumCPU(), func(p Process) {
			if p.Kernel || p.Zombie {
				return
			}
			group := h.Kernel.Cgroup(p.PID)
			mu.Lock()
			defer mu.Unlock()
			table.cgroups[p.PID] = group
		})
	})
	return table.cgroups
}

// Processes reads the process table. A scan does so once, for all its probes.
func (h *Host) Processes() (*Processes, error) {
	if !h.Live() {
		return NewProcesses(), nil
	}
	return bounded(h.Files, "the process table", h.Kernel.Processes)
}

// Process looks at one PID afresh. For the id of a thread it gives its process.
func (h *Host) Process(pid int) (Process, error) {
	if !h.Live() || pid <= 0 {
		return Process{}, ErrGone
	}
	return bounded(h.Files, "the process table", func() (Process, error) { return h.Kernel.Process(pid) })
}

// Holders tells who holds which file, as far as they let us see.
func (h *Host) Holders() Holders {
	holders, err := bounded(h.Files, "open files", func() (Holders, error) { return h.Kernel.Holders(), nil })
	if err != nil {
		return func(string) []int { return nil }
	}
	return holders
}

// All returns every process, by PID. The caller must not change the slice.
func (t *Processes) All() []Process { return t.all }

// Get returns the process with this PID.
func (t *Processes) Get(pid int) (Process, bool) {
	i, ok := slices.BinarySearchFunc(t.all, pid, func(p Process, pid int) int { return p.PID - pid })
	if !ok {
		return Process{}, false
	}
	return t.all[i], true
}

// Below reports whether the process with this PID is among p's ancestors.
func (t *Processes) Below(p Process, pid int) bool {
	for ancestor := range t.Ancestors(p) {
		if ancestor.PID == pid {
			return true
		}
	}
	return false
}

// Ancestors yields p's parent, then its parent, and so on.
func (t *Processes) Ancestors(p Process) iter.Seq[Process] {
	return func(yield func(Process) bool) {
		for range t.all { // the table is not read in one instant, so it could hold a loop
			parent, ok := t.Get(p.Parent)
			if !ok || parent.PID == p.PID || parent.Start > p.Start || !yield(parent) {
				return
			}
			p = parent
		}
	}
}
