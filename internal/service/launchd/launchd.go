// Package launchd is the init system of a Mac. It takes the jobs from package inventory.
package launchd

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/setup"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// Init implements [service.Init].
type Init struct {
	survey *service.Survey
	mac    *inventory.Mac
}

// New returns the Init of a survey.
func New(s *service.Survey, mac *inventory.Mac) *Init { return &Init{survey: s, mac: mac} }

// Discover implements [service.Init]. It leaves out Apple's own jobs that nobody declared or asked after.
func (i *Init) Discover(context.Context) error {
	s := i.survey
	if err := i.mac.System.Failed[launchd.System]; err != nil && len(i.mac.Jobs) == 0 {
		return err
	}
	declarations := map[string][]*declared.Service{}
	for n, d := range s.Declared.Services {
		declarations[d.Name] = append(declarations[d.Name], &s.Declared.Services[n])
	}
	var jobs []*inventory.Job
	sharing := map[string]int{} // an agent has a job for each user
	daemons := map[string]bool{}
	for _, j := range i.mac.Jobs {
		if (!j.ApplesOwn() || j.Label == s.Subject) && !j.Displaced {
			jobs = append(jobs, j)
			sharing[j.Declared.Name]++
			daemons[j.Label] = daemons[j.Label] || j.Domain == launchd.System
		}
	}
	for _, j := range jobs {
		svc := s.Add(string(j.ID()))
		if svc.Job = j; j.Domain == launchd.System {
			svc.Title = j.Label
		}
		if j.Domain == launchd.System || !daemons[j.Label] { // a bare label means the daemon, if there is one
			svc.Aliases = append(svc.Aliases, j.Label)
		}
		if j.File != nil && !j.Misplaced {
			svc.Aliases = append(svc.Aliases, j.File.Subject())
		}
		if d := &j.Declared.Service; j.Declared.Exists() {
			svc.Declared, svc.Declarations = d, append([]*declared.Service{d}, declarations[d.Name][1:]...)
			if sharing[d.Name] == 1 {
				svc.Title = d.Name
			}
		}
	}
	for _, d := range s.Declared.Services {
		if sharing[d.Name] == 0 && d.Ensure != "" {
			sharing[d.Name]++
			s.Add(d.Name).Declare(declarations[d.Name][0])
		}
	}
	return nil
}

// Refresh implements [service.Init]. The inventory has watched each job that seemed to be in motion.
func (*Init) Refresh(context.Context, []*service.Service) {}

// Read implements [service.Init].
func (i *Init) Read(_ context.Context, svc *service.Service) {
	j := svc.Job
	if j == nil && svc.Declared != nil {
		svc.Actual = service.Unsure(errors.New("launchd loads no job with this name on this Mac"))
	}
	if j == nil {
		return
	}
	svc.Seen, svc.Actual, svc.Failure = service.Reading{Says: j.Seen()}, service.Reading{Says: j.Actual()}, j.Failure
	if j.OwnCheck != nil {
		svc.Seen.State = service.StateOf(j.OwnCheck.Says)
	}
	if svc.Actual.State, svc.Actual.Err = i.state(j); svc.Actual.State == service.Idle {
		svc.Kind = service.OneShot
	} else if svc.Actual.State != service.Unknown {
		svc.Kind = service.Daemon
	}
	if table := i.survey.Table; table != nil && j.PID > 0 {
		if p, found := table.Get(j.PID); found {
			svc.Main = []host.Process{p}
		}
	} else if j.Detached != nil && j.Detached.Survivor != nil {
		svc.Main = []host.Process{*j.Detached.Survivor}
	}

	switch f := j.File; {
	case f != nil && !j.Misplaced:
		loadedAtBoot := !f.Agent && j.Setting() == inventory.Enabled
		svc.Boot = service.Boot{By: f.Path, Starts: loadedAtBoot && (j.ToLoad().RunsAtLoad || f.Rejected != nil)}
		if svc.Boot.Enabled = enabled(j); f.StartsOnDemand() {
			svc.Boot.Trigger = "a timer or an event in its job file"
		}
	case j.Service != nil && j.Service.Submitted:
		svc.Boot = service.Boot{
			By: "the app that registered it", Starts: j.Domain == launchd.System && j.State() != inventory.Idle,
		}
	}
}

func (i *Init) state(j *inventory.Job) (service.State, error) {
	switch s := j.State(); {
	case j.ServiceErr != nil && j.PID == 0:
		return service.Unknown, j.ServiceErr
	case s == inventory.Unanswered:
		return service.Unknown, errors.New("launchd did not answer")
	case s == inventory.Running, s == inventory.Outside:
		return service.Running, nil
	case j.Detached != nil && s == inventory.Idle:
		return service.Unknown,
			errors.New("it has put itself in the background, where its process cannot be told from others")
	case s == inventory.Restarting:
		return service.Changing, nil
	case s == inventory.Idle && j.Declared.Ensure == declared.Stopped && !j.Declared.Traits().ListsLaunchd:
		return service.Stopped, nil // only a manager that goes by the list needs it unloaded
	case s == inventory.Idle:
		return service.Idle, nil
	case s.Failed(), j.Misplaced, j.ShouldLoad() && s == inventory.NotLoaded:
		return service.Stopped, nil
	case j.File != nil:
		return service.Unknown, nil // its user is away, or it is for other hardware: neither is a fault
	case j.OwnCheck != nil && j.OwnCheck.Err != nil:
		return service.Unknown, j.OwnCheck.Err
	case i.mac.Incomplete:
		return service.Unknown, errors.New("its job file may be among those that were not read")
	}
	return service.Stopped, nil
}

// enabled returns what a declaration's `enable` is held against; "" if that is unknown.
func enabled(j *inventory.Job) declared.Enable {
	switch {
	case j.Setting() == "" || j.Conditional():
		return ""
	case j.Setting() == inventory.Disabled && j.Declared.Enable == declared.Masked:
		return declared.Masked // launchd has nothing stronger
	case j.Setting() == inventory.Disabled:
		return declared.Disabled
	case j.Declared.Traits().FindsJobByFile && !j.File.RunsAtLoad: // such a manager's `enabled` is the file's own key
		return declared.Disabled
	}
	return declared.Enabled
}

// Control implements [service.Init].
func (*Init) Control(svc *service.Service, action finding.Action) finding.Fix {
	j := svc.Job
	switch {
	case j == nil:
		return finding.Fix{}
	case (j.File == nil || j.Misplaced) && action == finding.Stop:
		return finding.Advice("Unload it", "With no job file of its own in this domain, it could not be loaded again.").
			WithSnippet("sh", quote.Shell(launchd.Program, "bootout", j.String()))
	case j.File == nil || j.Misplaced:
		return finding.Fix{}
	}
	atBoot := action == finding.Enable || action == finding.Disable
	loadable := j.Setting() == inventory.Enabled && j.File.Acceptable()
	switch {
	case atBoot && enabled(j) == "":
	case atBoot && j.Setting() == inventory.Enabled && j.Declared.Traits().FindsJobByFile:
		return finding.Advice("Run the manager",
			"It sets RunAtLoad in "+j.File.Path+". KeepAlive starts a job at boot whatever that key says.")
	case action == finding.Enable:
		return j.Override(inventory.Enabled)
	case action == finding.Disable:
		return j.Override(inventory.Disabled)
	case action == finding.Stop && j.File.Apples:
		return finding.Advice("Switch it off in System Settings", "System Integrity Protection guards Apple's jobs.")
	case action == finding.Stop && j.State() == inventory.Outside:
		return finding.Advice("Stop it with its own command", "launchd does not watch its process.")
	case action == finding.Stop:
		stop := service.Change(finding.StopJob{LaunchdJob: j.ToLoad()})
		stop.Undoable = loadable
		return stop
	case action == finding.Restart && j.Loaded:
		return j.Restart()
	case j.Hindrance() != "":
		return finding.Advice("Repair its job first", "It would not start: "+j.Hindrance()+".")
	case !loadable || j.File.Once:
		return finding.Advice("Repair its job first", "The launchd probe says what keeps it from being loaded.")
	case action == finding.Start:
		start := service.Change(j.Start())
		start.Undoable = !j.Loaded
		return start
	}
	return finding.Fix{}
}

// Obstacle implements [service.Init].
func (*Init) Obstacle(_ context.Context, svc *service.Service) string {
	if svc.Job == nil || svc.Job.File == nil {
		return "it has no job file that launchd would load"
	}
	return svc.Job.Hindrance()
}

// Reach implements [service.Init]. A job's KeepAlive can wait for another to be loaded, or unloaded. launchd stops
// none for that.
func (i *Init) Reach(_ context.Context, name string, action finding.Action) (effects []service.Effect, _ error) {
	target, err := launchd.ParseTarget(name)
	if err != nil || action != finding.Start && action != finding.Stop {
		return nil, nil
	}
	for _, j := range i.mac.Jobs {
		if j.File == nil || !j.Loaded || j.PID > 0 || j.Domain != target.Domain {
			continue
		}
		if whenLoaded, waits := j.File.KeepAlive.Jobs[target.Label]; waits && whenLoaded == (action == finding.Start) {
			effects = append(effects, service.Effect{Name: j.String(), Action: finding.Start})
		}
	}
	return effects, nil
}

// Describe implements [service.Init].
func (i *Init) Describe(_ context.Context, svc *service.Service) (d service.Description) {
	j := svc.Job
	if j == nil || j.File == nil {
		return d
	}
	f, disk := j.File, inventory.Disk{Host: i.survey.Host}
	d.Launch = setup.Launch{
		Name: j.Label, Program: f.Program, CommandLine: f.Program + " " + strings.Join(f.Paths, " "),
		Definition: []string{f.Path},
		// A user can name any file in their agent's job, so only what they could read themselves is opened.
		MayOpen: func(path string) error {
			if f.Owner.UID != 0 && disk.OwnerOf(path).UID != f.Owner.UID && disk.ModeOf(path)&0o004 == 0 {
				return fs.ErrPermission
			}
			return disk.MayOpen(path)
		},
	}
	for _, file := range slices.Compact(append([]string{f.ErrorLog()}, f.Logs...)) {
		if file != "" && !host.Within(file, "/dev") && (len(d.Logs) == 0 || d.Logs[0].File != file) {
			d.Logs = append(d.Logs, finding.Log{File: file})
		}
	}
	if j.Service != nil {
		d.Restarts = new(max(j.Service.Runs-1, 0))
	}
	return d
}
