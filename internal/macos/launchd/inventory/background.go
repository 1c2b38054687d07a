package inventory

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
)

// A Detached is what became of a daemon that left the process which launchd watches.
type Detached struct {
	// Survivor is its process now; nil if none is known.
	Survivor *host.Process
	// Strays counts the processes that no job accounts for. Any of them may be the daemon.
	Strays int
}

// followIntoBackground looks for the daemon of a job that should run, and that exited 0 with nothing to start it again.
// So does a task that has done its work: it takes a sign that there was a daemon.
func (r *reader) followIntoBackground(ctx context.Context, j *Job, table *host.Processes) *Detached {
	f := j.File
	finished := j.State() == Idle && j.Status == 0 && f.RunsAtLoad && !f.StartsOnDemand()
	if !finished || !j.Declared.Running() || f.Apples {
		return nil
	}
	script := f.Launch.Script
	if script == "" && len(daemon.ParseShebang([]byte(r.Head(ctx, f.Program, 2<<10)))) > 0 {
		script = f.Program
	}
	if !f.Detaches && !launchd.ScriptDetaches(r.Head(ctx, script, ScriptLimit)) {
		return nil
	}
	var b Detached
	for _, p := range table.All() {
		if p.Parent != 1 || p.Zombie || r.isListed(p.PID) {
			continue
		}
		if r.sameFile(p.Exe, f.Program) || slices.Contains(p.Args, f.Program) {
			return &Detached{Survivor: &p}
		}
		// launchd lists neither XPC services nor the helpers of apps.
		system := host.Within(p.Exe, "/System") || host.Within(p.Exe, "/usr/libexec") ||
			strings.Contains(p.Exe, "/Contents/")
		if !system || path.Dir(p.Exe) == path.Dir(f.Program) {
			b.Strays++
		}
	}
	return &b
}

func (m *Mac) isListed(pid int) bool {
	for _, d := range m.Domains() {
		for _, jobs := range d.Loaded {
			for _, job := range jobs {
				if job.PID == pid {
					return true
				}
			}
		}
	}
	return false
}
