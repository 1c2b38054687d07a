package inventory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
)

// saveDelay outlasts the moment between a change in launchd's memory and its save.
const saveDelay = 750 * time.Millisecond

func (r *reader) jobsWhere(keep func(*Job) bool) []*Job {
	return slices.DeleteFunc(slices.Clone(r.Jobs), func(j *Job) bool { return j.ApplesOwn() || !keep(j) })
}

// settleDrift looks again at each job whose two settings differ, until they agree.
func (r *reader) settleDrift(ctx context.Context) {
	drifted := r.jobsWhere((*Job).Drifted)
	if len(drifted) == 0 {
		return
	}
	r.Host.LookAgain(ctx, saveDelay, func() bool {
		fresh := map[*Domain]bool{}
		for _, j := range drifted {
			if !fresh[j.In] {
				fresh[j.In] = true
				r.readOverrides(ctx, j.In)
			}
			j.readSettings()
		}
		drifted = slices.DeleteFunc(drifted, func(j *Job) bool { return !j.Drifted() })
		return len(drifted) == 0
	})
}

// needsDescribing reports whether the list of jobs leaves a question that only `print` answers.
func (j *Job) needsDescribing() bool {
	switch {
	case !j.Loaded:
		return false
	case j.File == nil:
		return j.Declared.Wanted()
	case len(j.File.Rivals) > 0:
		return true
	case j.PID > 0:
		return j.Status.Failed()
	}
	return j.keptAlive || j.Status != 0 || j.Declared.Running()
}

func (r *reader) describeJobs(ctx context.Context) {
	table, err := r.Processes()
	if err != nil {
		table = host.NewProcesses()
	}
	asked := r.jobsWhere(func(j *Job) bool { return j.needsDescribing() || r.mayBeStale(j, table) })
	host.Each(asked, AtOnce, func(j *Job) {
		if r.describe(ctx, j); j.ServiceErr != nil {
			return
		}
		r.watchIfYoung(ctx, j)
		if j.File == nil {
			j.Orphaned = j.Service.Path != "" && r.Absent(j.Service.Path)
			return
		}
		j.Foreign = j.Service.Submitted || j.Service.Path != "" && !r.sameFile(j.Service.Path, j.File.Path)
		if !j.Foreign && !j.File.Apples && j.File.Rejected == nil {
			j.Stale = r.changesSinceLoad(j)
		}
		if j.Detached = r.followIntoBackground(ctx, j, table); j.Detached != nil && err != nil {
			j.Detached, j.ServiceErr = nil, err
		}
	})
	for _, j := range r.Jobs {
		if j.Declared.Running() && j.PID > 0 && j.File != nil {
			j.OutdatedBy = r.newerThanProcess(j)
		}
	}
}

func (r *reader) describe(ctx context.Context, j *Job) {
	service, err := r.launchctl.Service(ctx, j.Target)
	if j.ServiceErr = err; err != nil {
		return
	}
	if j.Service, j.PID = &service, service.PID; service.Reclaimed {
		j.Status = 0 // the list shows it as killed
	}
}

// watchIfYoung tells a crash loop that was caught during one of its runs from a job that has just been mended.
func (r *reader) watchIfYoung(ctx context.Context, j *Job) {
	byItsFile := j.File != nil && j.File.KeepAlive.RestartsAfter(j.Status)
	restarts := byItsFile || j.keptAlive || j.Service.KeptAlive
	if !restarts || !j.Status.Failed() || j.Service.Runs < loopRuns {
		return
	}
	process, err := r.Host.Process(j.PID)
	if err != nil || process.Age >= minimumRuntime {
		return
	}
	r.Host.LookAgain(ctx, minimumRuntime-process.Age, func() bool {
		_, err := r.Host.Process(process.PID)
		return errors.Is(err, host.ErrGone)
	})
	r.describe(ctx, j)
	if j.PID != process.PID && !j.Service.Failed() {
		j.Status = 0 // this run has ended well
	}
	j.diedAgain = j.PID != process.PID && j.Service.Failed()
}

// findAppsDaemons adds the daemons that apps have registered from inside their bundles.
func (r *reader) findAppsDaemons(ctx context.Context) {
	unclaimed := maps.Clone(r.System.Loaded[launchd.System])
	for _, j := range r.Jobs {
		if j.In == r.System {
			delete(unclaimed, j.Label)
		}
	}
	var candidates []*Job
	for _, label := range slices.Sorted(maps.Keys(unclaimed)) {
		if !launchd.IsApples(label) {
			candidates = append(candidates, r.newJob(r.System, launchd.System, label, nil, Declaration{}))
		}
	}
	host.Each(candidates, AtOnce, func(j *Job) { r.describe(ctx, j) })
	for _, j := range candidates {
		if j.Service != nil && j.Service.Submitted {
			r.watchIfYoung(ctx, j)
			r.Jobs = append(r.Jobs, j)
		}
	}
}

// newerThanProcess allows a minute, as an installer may touch files after it starts the job.
func (r *reader) newerThanProcess(j *Job) string {
	process, err := r.Host.Process(j.PID)
	if err != nil {
		return ""
	}
	started := r.Host.Clock.Now().Add(time.Minute - process.Age)
	if info, err := r.Host.Files.Stat(j.File.Program); err == nil && !j.File.BareName() && info.ModTime().After(started) {
		return j.File.Program
	}
	if j.File.modified.After(started) {
		return j.File.Path
	}
	return ""
}

func (r *reader) readLoginItems(ctx context.Context) {
	const subject = "Login Items"
	switch {
	case r.Release.Before(13, 0):
		return
	case !r.LoginItems:
		r.Gaps.Skip(subject, "asking can raise a password dialog, so it needs --login-items")
		return
	}
	answer, err := r.Host.Query(ctx, "/usr/bin/sfltool", "dumpbtm")
	if err == nil && answer.Code != 0 {
		err = fmt.Errorf("it exited %d", answer.Code)
	}
	var items []launchd.BlockedItem
	if err == nil {
		items, err = launchd.ParseLoginItems(string(answer.Stdout))
	}
	if err != nil {
		remedy := host.Elevate
		if errors.Is(err, host.ErrNoAnswer) {
			remedy = "answer the password dialog, and raise --timeout"
		}
		r.Gaps.CannotCheck(subject, "sfltool dumpbtm: "+err.Error(), remedy)
	}
	for _, j := range r.Jobs {
		j.Blocked = j.File != nil && !j.Misplaced && slices.ContainsFunc(items, func(item launchd.BlockedItem) bool {
			forEveryone := !j.File.Agent || item.UID < 0
			return item.Path == j.File.Path && (forEveryone || item.UID == j.In.UID)
		})
	}
}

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
