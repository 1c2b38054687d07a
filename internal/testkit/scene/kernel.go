package scene

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
)

// A kernel holds the described processes.
type kernel struct {
	clock     *clock
	disk      *disk
	uptime    time.Duration
	partial   bool
	processes []process // of those with one PID, the last counts
}

type process struct {
	host.Process
	lifetime
	cgroup, folder string
	holds, shares  []string
	listens        []host.Listener
	absent, hidden bool
	workings       host.Workings
	oldLibrary     string
}

// readProcesses reads lines of the form "PID ATTRIBUTES... -- COMMAND...".
func (s *Scene) readProcesses(_, content string) error {
	for line := range strings.Lines(strings.TrimSpace(content)) {
		before, command, _ := strings.Cut(line, " -- ")
		a := parseAttributes(words("pid=" + strings.TrimSpace(before)))
		p := process{
			lifetime: a.lifetime(), cgroup: a.text("cgroup"), folder: a.text("cwd"),
			holds: a.list("holds"), shares: a.list("shares"), absent: a.flag("absent"), hidden: a.flag("hidden"),
		}
		p.Process = host.Process{
			PID: a.number("pid", 0), Parent: a.number("parent", 1), UID: a.number("user", 0), Age: a.duration("age", usualAge),
			Args: words(command), Terminal: a.flag("terminal"), Zombie: a.flag("zombie"), Kernel: a.flag("kernel"),
			Suspended: a.flag("suspended"), CPU: a.duration("cpu", 0),
			InnerPID: a.number("inner-pid", 0), OwnRoot: a.flag("own-root"), ExeDenied: a.flag("exe-denied"), ExeReplaced: a.flag("exe-replaced"),
		}
		p.oldLibrary = a.text("old-library")
		p.workings = host.Workings{
			Frozen: a.flag("frozen"), Descriptors: a.number("files", 3), DescriptorLimit: a.number("file-limit", 1024),
		}
		p.Session = a.number("session", p.PID)
		p.name(a)
		if unit := a.text("unit"); unit != "" {
			p.cgroup = "/system.slice/" + unit
		}
		for _, protocol := range []string{"tcp", "udp"} {
			for _, text := range a.list(protocol) {
				address, err := netip.ParseAddrPort(text)
				a.mistakes, p.listens = append(a.mistakes, err), append(p.listens, host.Listener{Protocol: protocol, Address: address})
			}
		}
		for _, port := range a.list("waiting") {
			client, err := netip.ParseAddrPort("127.0.0.1:" + port)
			a.mistakes, p.listens[0].Waiting = append(a.mistakes, err), append(p.listens[0].Waiting, client)
		}
		if err := a.err(); err != nil {
			return fmt.Errorf("%s: %w", strings.TrimSpace(line), err)
		}
		s.kernel.processes = append(s.kernel.processes, p)
	}
	return nil
}

// name takes the executable and the kernel's name from the command, unless they are given.
func (p *process) name(a *attributes) {
	const nameLength = 15
	p.Exe = cmp.Or(a.text("exe"), strings.Join(p.Args[:min(1, len(p.Args))], ""))
	name := path.Base(slashed(p.Exe))
	p.Name = cmp.Or(a.text("name"), name[:min(len(name), nameLength)])
	if p.ExeDenied || p.Kernel || p.Zombie {
		p.Exe = ""
	}
	if p.Kernel || p.Zombie {
		p.Args = nil
	}
}

// present returns the processes that are there now, by PID.
func (k *kernel) present() []process {
	all := []process{{Process: host.Process{PID: 1, Name: "init", Exe: "/sbin/init", Args: []string{"/sbin/init"}, Age: k.uptime, Session: 1}}}
	for _, p := range k.processes {
		if p.covers(k.clock) {
			all = append(slices.DeleteFunc(all, func(other process) bool { return other.PID == p.PID }), p)
		}
	}
	for i := range all {
		all[i].Start = uint64((k.uptime-all[i].Age)/time.Millisecond) + 1
		all[i].Age += k.clock.elapsed()
	}
	slices.SortFunc(all, func(a, b process) int { return a.PID - b.PID })
	return slices.DeleteFunc(all, func(p process) bool { return p.absent })
}

func (k *kernel) find(pid int) (found process) {
	for _, p := range k.present() {
		if p.PID == pid {
			found = p
		}
	}
	return found
}

func (k *kernel) Processes() (*host.Processes, error) {
	var rows []host.Process
	for _, p := range k.present() {
		if !p.hidden {
			rows = append(rows, p.Process)
		}
	}
	table := host.NewProcesses(rows...)
	table.Taken, table.Uptime, table.Partial = k.clock.Now(), k.uptime+k.clock.elapsed(), k.partial
	return table, nil
}

func (k *kernel) Process(pid int) (host.Process, error) {
	switch p := k.find(pid); {
	case p.PID == 0:
		return host.Process{}, host.ErrGone
	case p.hidden:
		return host.Process{}, fs.ErrPermission
	default:
		return p.Process, nil
	}
}

func (k *kernel) Cgroup(pid int) string        { return k.find(pid).cgroup }
func (k *kernel) WorkingFolder(pid int) string { return k.find(pid).folder }

func (k *kernel) OldLibrary(pid int) string { return k.find(pid).oldLibrary }

func (k *kernel) Workings(pid int) host.Workings {
	p := k.find(pid)
	for _, file := range p.holds {
		if space, err := k.disk.Space(file); err == nil {
			p.workings.Writes = append(p.workings.Writes, host.Written{Path: file, Space: space})
		}
	}
	return p.workings
}

func (k *kernel) Shares(pid int, file string) bool {
	return slices.ContainsFunc(k.find(pid).shares, func(dir string) bool { return host.Within(file, dir) })
}

func (k *kernel) Holders() host.Holders {
	return func(file string) (pids []int) {
		for _, p := range k.present() {
			if slices.Contains(p.holds, file) {
				pids = append(pids, p.PID)
			}
		}
		return pids
	}
}

func (k *kernel) Listeners() (all []host.Listener, _ error) {
	for _, p := range k.present() {
		for _, l := range p.listens {
			i := slices.IndexFunc(all, func(other host.Listener) bool { return other.String() == l.String() })
			if i < 0 {
				i, all = len(all), append(all, l)
			}
			if !p.hidden {
				all[i].PIDs = append(all[i].PIDs, p.PID)
			}
		}
	}
	return all, nil
}
