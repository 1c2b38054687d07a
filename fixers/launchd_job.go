package fixers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/macos/plist"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/text/quote"
)

const (
	jobPoll = 100 * time.Millisecond
	// jobLoadPatience is how long a bootstrap is tried again while launchd says that it is busy.
	jobLoadPatience = 5 * time.Second
	// jobStartPatience is how long a loaded job gets to start by itself.
	jobStartPatience = time.Second
	// jobThrottle is how long launchd expects a job to run, by default, and so the
	// longest that it holds back the next start.
	jobThrottle = 10 * time.Second
)

// A launchdJob has the moves that starting and restarting share.
type launchdJob struct {
	finding.LaunchdJob
	// began is when this process had launchd start it; zero if it has not.
	began time.Time
	watch
}

// attempt returns what the job logged since it was started.
func (j launchdJob) attempt(_ context.Context, at site) (failure.Attempt, bool) {
	content, err := at.host.Files.ReadFile(j.Plist, plist.MaxSize)
	if err != nil || j.began.IsZero() {
		return failure.Attempt{}, false
	}
	job, _ := launchd.ParseJob(content) // it was valid at the preview
	return inventory.Disk{Host: at.host}.Attempt(job, j.Plist, j.began.Add(-time.Second)), true
}

func (j launchdJob) target() launchd.Target {
	return launchd.Target{Domain: launchd.Domain(j.Domain), Label: j.Label}
}

// look returns launchd's account of the job, or nil if it is not loaded.
func (j launchdJob) look(ctx context.Context, at site) (*launchd.Service, error) {
	service, err := launchd.Launchctl{Host: at.host}.Service(ctx, j.target())
	if launchd.CodeOf(err) == launchd.NoSuchService || launchd.IsAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &service, nil
}

// await looks at the job until done accepts it or the limit has passed, and returns the last look.
func (j launchdJob) await(ctx context.Context, at site, limit time.Duration, done func(*launchd.Service) bool) (*launchd.Service, error) {
	for end := at.host.Clock.Now().Add(limit); ; pauseFor(ctx, at, jobPoll) {
		service, err := j.look(ctx, at)
		if err == nil && done(service) || at.host.Since(end) >= 0 {
			return service, err
		}
	}
}

// pauseFor cannot be interrupted: a job must not be left half way.
func pauseFor(ctx context.Context, at site, d time.Duration) {
	_ = at.host.Clock.Sleep(context.WithoutCancel(ctx), d)
}

// check makes sure that we may load the job and that its file is the one previewed, and then looks at it.
func (j launchdJob) check(ctx context.Context, at site) (*launchd.Service, error) {
	if err := mayControl(at, j.target()); err != nil {
		return nil, err
	}
	if content, err := at.host.Files.ReadFile(j.Plist, plist.MaxSize); err != nil {
		return nil, err
	} else if finding.DigestOf(content) != j.Was {
		return nil, fmt.Errorf("%s: %w the preview", j.Plist, errChanged)
	}
	return j.look(ctx, at)
}

func (j launchdJob) canUndo(_ context.Context, at site) error { return mayControl(at, j.target()) }

// spareSelf refuses to unload the job that hostmend was started from: launchd would end the fix half way.
func (j launchdJob) spareSelf(at site, service *launchd.Service) error {
	if service == nil || service.PID == 0 {
		return nil
	}
	table, err := at.host.Processes()
	if err != nil {
		return err
	}
	if self, _ := table.Get(at.host.Self.PID); self.PID == service.PID || table.Below(self, service.PID) {
		return fmt.Errorf("hostmend was started by %s, and would end with it; run the fix from another session",
			j.target())
	}
	return nil
}

// bootout asks launchd to unload the job. That it is slow to answer is no refusal.
func (j launchdJob) bootout(ctx context.Context, at site) error {
	err := launchctl(ctx, at, j.target(), "bootout", j.target().String())
	switch launchd.CodeOf(err) {
	case launchd.NoSuchProcess, launchd.NoSuchService, launchd.InProgress, launchd.AlreadyInProgress:
		return nil
	}
	if errors.Is(err, host.ErrNoAnswer) || launchd.IsAbsent(err) { // a logout unloads it too
		return nil
	}
	return err
}

// awaitGone waits out the job's ExitTimeOut: bootout returns while the label is still taken.
func (j launchdJob) awaitGone(ctx context.Context, at site) (still *launchd.Service, err error) {
	still, err = j.await(ctx, at, j.ExitTimeout+jobThrottle, func(s *launchd.Service) bool { return s == nil })
	if still != nil {
		err = errors.New("it is still unloading")
	}
	return still, err
}

func (j launchdJob) unload(ctx context.Context, at site) error {
	err := j.bootout(ctx, at)
	if err == nil {
		_, err = j.awaitGone(ctx, at)
	}
	return err
}

// bootstrap loads the job, and believes only `print` that it did.
func (j launchdJob) bootstrap(ctx context.Context, at site) error {
	for end := at.host.Clock.Now().Add(jobLoadPatience); ; pauseFor(ctx, at, 5*jobPoll) {
		refusal := launchctl(ctx, at, j.target(), "bootstrap", j.Domain, j.Plist)
		service, err := j.look(ctx, at)
		if service != nil {
			return nil
		}
		busy := slices.Contains([]launchd.Code{0, launchd.CatchAll, launchd.InProgress, launchd.AlreadyInProgress}, launchd.CodeOf(refusal))
		if !busy || at.host.Since(end) >= 0 {
			return cmp.Or(refusal, err, errors.New("launchctl bootstrap succeeded, but the job is not loaded"))
		}
	}
}

// start sees that a loaded job which should run at once does, and does not fail.
// It had run earlierRuns times before. A good bootstrap sometimes leaves one unstarted.
func (j *launchdJob) start(ctx context.Context, at site, earlierRuns int) error {
	if !j.RunsAtLoad {
		return nil
	}
	started := func(s *launchd.Service) bool {
		return s == nil || s.PID > 0 || s.Runs > earlierRuns && !j.KeptAlive
	}
	first, err := j.await(ctx, at, jobStartPatience, started)
	failedAtOnce := first != nil && first.Waiting() && first.Runs > earlierRuns
	if err == nil && !started(first) && !failedAtOnce {
		at.say("It did not start by itself: launchctl kickstart " + j.target().String())
		if err = launchctl(ctx, at, j.target(), "kickstart", j.target().String()); err == nil {
			first, err = j.await(ctx, at, jobThrottle+jobStartPatience, started)
		}
	}
	if err != nil {
		return err
	}
	last := first
	if first != nil && first.PID > 0 {
		at.say("Watching that it stays up")
		if last, err = j.await(ctx, at, jobThrottle, func(s *launchd.Service) bool { return s == nil || s.PID != first.PID }); err != nil {
			return err
		}
	}
	switch {
	case last == nil:
		return fmt.Errorf("%s was unloaded again by something else", j.target())
	case last.PID > 0 && last.PID == first.PID:
		j.held = jobThrottle
		return nil
	case last.Runs == earlierRuns || !j.mayEndAs(last):
		return fmt.Errorf("%s did not stay up (last exit: %s)", j.target(), cmp.Or(last.LastExit, "none"))
	}
	at.say("It ran and ended, as a job that is not kept alive may (last exit: " + cmp.Or(last.LastExit, "none") + ")")
	return nil
}

// mayEndAs reports whether the way in which its process ended is normal for the job.
func (j launchdJob) mayEndAs(s *launchd.Service) bool {
	neverRan := s.SpawnFailed || strings.HasPrefix(s.LastExit, "78")
	return !j.KeptAlive && !neverRan && (j.MayFail || !s.Failed())
}

// A jobStart loads a job and starts it.
type jobStart struct {
	launchdJob
	WasLoaded bool `json:"was_loaded"`
	// runs is how often it had run before.
	runs int
}

func startJob(step finding.StartJob) *jobStart {
	return &jobStart{launchdJob: launchdJob{LaunchdJob: step.LaunchdJob, watch: watch{last: step.LastLife}}}
}

func (s *jobStart) prepare(ctx context.Context, at site) error {
	service, err := s.check(ctx, at)
	if service != nil {
		s.WasLoaded, s.runs = true, service.Runs
	}
	return err
}

func (s *jobStart) apply(ctx context.Context, at site) error {
	s.began = at.host.Clock.Now()
	if !s.WasLoaded {
		if err := s.bootstrap(ctx, at); err != nil {
			return err
		}
	}
	return s.start(ctx, at, s.runs)
}

func (s *jobStart) revert(ctx context.Context, at site) error {
	if s.WasLoaded {
		return nil
	}
	if err := s.unload(ctx, at); err != nil {
		return err
	}
	at.say(s.target().String() + " is not loaded, as before")
	return nil
}

// A jobStop unloads a job. Taking it back loads the job's file again.
type jobStop struct{ launchdJob }

func stopJob(step finding.StopJob) *jobStop { return &jobStop{launchdJob{LaunchdJob: step.LaunchdJob}} }

func (s *jobStop) prepare(ctx context.Context, at site) error {
	service, err := s.check(ctx, at)
	return cmp.Or(err, s.spareSelf(at, service))
}

func (s *jobStop) apply(ctx context.Context, at site) error { return s.unload(ctx, at) }

func (s *jobStop) revert(ctx context.Context, at site) error {
	// What outlasts its ExitTimeOut was never booted out, or has been loaded again.
	if still, _ := s.awaitGone(ctx, at); still != nil {
		return nil
	}
	if err := s.bootstrap(ctx, at); err != nil {
		return err
	}
	return s.start(ctx, at, 0)
}

// A jobRestart unloads a job and loads it again. Taking it back means seeing
// that the job is not left down.
type jobRestart struct {
	launchdJob
	// PID is the process to be replaced; 0 if there is none.
	PID   int          `json:"pid"`
	Phase restartPhase `json:"phase"`
	// concluded says that this very process has seen how the new start went.
	concluded bool
}

// A restartPhase is how far a restart is known to have come. A killed one may
// have come a step further.
type restartPhase string

const (
	notBegun  restartPhase = ""
	asking    restartPhase = "asking" // launchd to unload it
	unloading restartPhase = "unloading"
	reloaded  restartPhase = "reloaded"
)

func restartJob(step finding.RestartJob) *jobRestart {
	return &jobRestart{launchdJob: launchdJob{LaunchdJob: step.LaunchdJob, watch: watch{last: step.LastLife}}}
}

func (r *jobRestart) prepare(ctx context.Context, at site) error {
	service, err := r.check(ctx, at)
	if service != nil {
		r.PID = service.PID
	}
	return cmp.Or(err, r.spareSelf(at, service))
}

func (r *jobRestart) apply(ctx context.Context, at site) error {
	r.Phase = asking
	err := at.record()
	if err == nil {
		err = r.bootout(ctx, at)
	}
	if err != nil {
		r.Phase = notBegun
		return err
	}
	r.Phase = unloading
	_ = at.record() // the job must come back even if the journal has failed
	if _, err := r.awaitGone(ctx, at); err != nil {
		return err
	}
	r.began = at.host.Clock.Now()
	if err := r.bootstrap(ctx, at); err != nil {
		return err
	}
	r.Phase, r.concluded = reloaded, true
	_ = at.record() // likewise
	return r.start(ctx, at, 0)
}

func (r *jobRestart) revert(ctx context.Context, at site) error {
	if r.concluded {
		return fmt.Errorf("%s is loaded and enabled, but was restarted: %w", r.target(), errIrreversible)
	} else if r.Phase == notBegun {
		return nil
	}
	at.say("Seeing that " + r.target().String() + " is not left down")
	if err := r.restore(ctx, at); err != nil {
		return fmt.Errorf("%s is left down, though not disabled: %w; load it with: %s",
			r.target(), err, quote.Shell(launchd.Program, "bootstrap", r.Domain, r.Plist))
	}
	return r.start(ctx, at, 0)
}

// restore gets the job loaded, without mistaking one on its way out for that.
func (r *jobRestart) restore(ctx context.Context, at site) error {
	if r.Phase != reloaded {
		// What outlasts the ExitTimeOut was never booted out, or is the new job, or is stuck.
		still, err := r.awaitGone(ctx, at)
		if sameProcess := still != nil && r.PID > 0 && still.PID == r.PID; sameProcess && r.Phase == unloading {
			return err
		}
	}
	if service, _ := r.look(ctx, at); service != nil { // if launchd is silent, a bootstrap can do no harm
		return nil
	}
	return r.bootstrap(ctx, at)
}
