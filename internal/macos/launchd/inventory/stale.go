package inventory

import (
	"fmt"
	"path"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
)

// mayBeStale reports whether it is worth asking launchd what it has loaded: a question costs a process.
func (r *reader) mayBeStale(j *Job, table *host.Processes) bool {
	f, now := j.File, r.Host.Clock.Now()
	if !j.Loaded || f == nil || f.Rejected != nil || f.Apples {
		return false
	}
	// An installer keeps a file's old date, so that of a declared job proves nothing.
	if !j.Declared.Wanted() && !f.modified.After(now.Add(-table.Uptime)) {
		return false
	}
	p, running := table.Get(j.PID)
	if !running || j.PID == 0 || f.modified.After(now.Add(-p.Age)) {
		return true
	}
	return !r.sameFile(p.Exe, f.Program) || launchd.ArgumentsOf(p.Args) != f.Definition.Arguments
}

func (d Disk) sameFile(a, b string) bool {
	if a == b {
		return true
	}
	a, errA := d.Host.Files.Resolve(a)
	b, errB := d.Host.Files.Resolve(b)
	return errA == nil && errB == nil && a == b
}

// changesSinceLoad compares launchd's copy of a job with its file. What `print` leaves out counts
// only if the output is whole.
func (r *reader) changesSinceLoad(j *Job) (changes []string) {
	f, s := j.File, j.Service
	loaded, written := s.Definition, f.Definition
	sameProgram := r.sameFile(loaded.Program, written.Program) ||
		f.BareName() && path.Base(loaded.Program) == written.Program
	if loaded.Program != "" && written.Program != "" && !sameProgram && !f.Globbed {
		changes = append(changes,
			fmt.Sprintf("launchd runs %s, and the file says %s", r.shown(loaded.Program), f.ShownProgram))
	}
	shown := s.Whole || loaded.Arguments != launchd.Arguments{}
	if shown && f.Comparable && loaded.Arguments != written.Arguments {
		changes = append(changes, "launchd passes other arguments than the file gives")
	}
	if (s.Whole || loaded.Interval > 0) && loaded.Interval != written.Interval {
		changes = append(changes,
			fmt.Sprintf("launchd has %s, and the file has %s", interval(loaded.Interval), interval(written.Interval)))
	}
	return changes
}

func interval(d time.Duration) string {
	if d == 0 {
		return "no interval"
	}
	return fmt.Sprintf("an interval of %d seconds", d/time.Second)
}
