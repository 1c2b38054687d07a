package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// launchdRecords describes the jobs of a running Mac, but for Apple's own that nobody declared.
func launchdRecords(ctx context.Context, scan *probe.Scan) (records []record, err error) {
	mac := scan.Mac(ctx)
	if err := mac.System.Failed[launchd.System]; err != nil && len(mac.Jobs) == 0 {
		return nil, err
	}
	declarations := map[string][]*declared.Service{}
	for i := range scan.Declared.Services {
		d := &scan.Declared.Services[i]
		declarations[d.Name] = append(declarations[d.Name], d)
	}
	jobs := slices.DeleteFunc(slices.Clone(mac.Jobs), func(j *inventory.Job) bool { return j.ApplesOwn() || j.Displaced })
	sharing := map[string]int{} // an agent has a job for each user
	daemons := map[string]bool{}
	for _, j := range jobs {
		sharing[j.Declared.Name]++
		daemons[j.Label] = daemons[j.Label] || j.Domain == launchd.System
	}
	for _, j := range jobs {
		r := jobRecord(mac, j)
		if j.Domain == launchd.System || !daemons[j.Label] { // a bare label means the daemon, if there is one
			r.aliases = append(r.aliases, j.Label)
		}
		if j.Declared.Exists() {
			r.declarations = append([]*declared.Service{&j.Declared.Service}, declarations[j.Declared.Name][1:]...)
			if sharing[j.Declared.Name] == 1 {
				r.name = j.Declared.Name
			}
		}
		if j.PID > 0 && r.inScope(scan.Subject) {
			r.processes, r.ports = jobProcess(scan, j.PID)
		}
		records = append(records, r)
	}
	for i, d := range scan.Declared.Services {
		if sharing[d.Name] == 0 && d.Ensure != "" {
			sharing[d.Name]++
			records = append(records, record{
				name: d.Name, declarations: []*declared.Service{&scan.Declared.Services[i]},
				actual: "unknown", doubt: errors.New("it is no job that launchd loads on this Mac"),
			})
		}
	}
	return records, nil
}

func jobRecord(mac *inventory.Mac, j *inventory.Job) record {
	r := record{
		name: j.String(), aliases: []string{j.String()}, cause: j.Cause(),
		seen: j.Seen(), actual: j.Actual(), failure: j.Failure,
	}
	if j.Domain == launchd.System {
		r.name = j.Label
	}
	r.state, r.doubt = jobState(mac, j)
	f := j.File
	if f == nil || j.Misplaced {
		if j.Service != nil && j.Service.Submitted {
			r.startedBy, r.startsAtBoot = "the app that registered it", j.Domain == launchd.System && j.State() != inventory.Idle
		}
		r.stop = finding.Advice("Unload it", "With no job file of its own in this domain, it could not be loaded again.").
			WithSnippet("sh", quote.Shell(launchd.Program, "bootout", j.String()))
		return r
	}

	r.aliases, r.startedBy = append(r.aliases, f.Subject()), f.Path
	loadedAtBoot := !f.Agent && j.Setting() == inventory.Enabled
	r.startsAtBoot = loadedAtBoot && (j.ToLoad().RunsAtLoad || f.Rejected != nil)
	if f.StartsOnDemand() {
		r.trigger = "a timer or an event in its job file"
	}
	r.enabled, r.enable, r.disable = jobEnable(j)
	r.start = finding.Advice("Mend its job first", "The launchd probe says what keeps it from being loaded.")
	if j.Setting() == inventory.Enabled && f.Acceptable() && !f.Once {
		r.start = change(j.Start())
		r.start.Undoable = !j.Loaded
	}
	r.stop = change(finding.StopJob{LaunchdJob: j.ToLoad()})
	r.stop.Undoable = j.Setting() == inventory.Enabled && f.Acceptable() // launchd would not load it again otherwise
	if f.Apples {
		r.stop = finding.Advice("Switch it off in System Settings", "System Integrity Protection guards Apple's jobs.")
	}
	return r
}

func jobState(mac *inventory.Mac, j *inventory.Job) (state, error) {
	switch s := j.State(); {
	case j.ServiceErr != nil && j.PID == 0:
		return unknown, j.ServiceErr
	case s == inventory.Unanswered:
		return unknown, errors.New("launchd did not answer")
	case s == inventory.Running, s == inventory.Outside:
		return running, nil
	case s == inventory.Restarting:
		return changing, nil
	case s == inventory.Idle && j.Declared.Ensure == declared.Stopped && !j.Declared.Traits().ListsLaunchd:
		return stopped, nil // only a manager that goes by the list needs it unloaded
	case s == inventory.Idle:
		return finished, nil
	case s.Failed(), j.Misplaced, j.ShouldLoad() && s == inventory.NotLoaded:
		return stopped, nil
	case j.File != nil:
		return unknown, nil // its user is away, or it is for other hardware: neither is a fault
	case j.OwnCheck != nil && j.OwnCheck.Err != nil:
		return unknown, j.OwnCheck.Err
	case mac.Incomplete:
		return unknown, errors.New("its job file may be among those that were not read")
	}
	return stopped, nil
}

// jobEnable returns what `enable` is held against, and the fixes that change it.
func jobEnable(j *inventory.Job) (now declared.Enable, enable, disable finding.Fix) {
	switch {
	case j.Setting() == "" || j.Conditional():
		return "", enable, disable
	case j.Setting() == inventory.Disabled && j.Declared.Enable == declared.Masked:
		now = declared.Masked // launchd has nothing stronger
	case j.Setting() == inventory.Disabled:
		now = declared.Disabled
	case j.Declared.Traits().FindsJobByFile:
		// Such a manager's `enabled` is the job file's own key.
		advice := finding.Advice("Run the manager", "It sets RunAtLoad in "+j.File.Path+". KeepAlive starts a job at boot whatever that key says.")
		if !j.File.RunsAtLoad {
			return declared.Disabled, advice, advice
		}
		return declared.Enabled, advice, advice
	default:
		now = declared.Enabled
	}
	return now, j.Override(inventory.Enabled), j.Override(inventory.Disabled)
}

// jobProcess returns a job's process, and the ports that it and its children listen on.
func jobProcess(scan *probe.Scan, pid int) ([]host.Process, []string) {
	table, err := scan.Processes()
	process, found := cmp.Or(table, host.NewProcesses()).Get(pid)
	if err != nil || !found {
		return nil, nil
	}
	belongs := func(holder int) bool {
		p, _ := table.Get(holder)
		return holder == pid || slices.ContainsFunc(slices.Collect(table.Ancestors(p)), func(above host.Process) bool { return above.PID == pid })
	}
	listeners, _ := scan.Listeners() // no verdict rests on a port being absent
	own := slices.DeleteFunc(slices.Clone(listeners), func(l host.Listener) bool { return !slices.ContainsFunc(l.PIDs, belongs) })
	return []host.Process{process}, portsOf(own)
}
