package fixers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/plist"
	"github.com/hostmend/hostmend/internal/text/quote"
)

const (
	jobPoll = 100 * time.Millisecond
	// jobLoadPatience is how long a bootstrap is tried again while launchd says that it is busy.
	jobLoadPatience = 5 * time.Second
	// jobStartPatience is how long a loaded job gets to start by itself.
	jobStartPatience = time.Second
	// jobThrottle is the longest that launchd holds back a start, by default.
	jobThrottle = 10 * time.Second
	// jobWatch is how long a started job must keep its process.
	jobWatch = 5 * time.Second
)

// A launchdJob has the moves that starting and restarting share.
type launchdJob struct {
	finding.LaunchdJob
}

func (j launchdJob) target() launchd.Target {
	return launchd.Target{Domain: launchd.Domain(j.Domain), Label: j.Label}
}

// look returns launchd's account of the job, or nil if it is not loaded.
func (j launchdJob) look(ctx context.Context, at site) (*launchd.Service, error) {
	service, err := launchd.Launchctl{Host: at.host}.Service(ctx, j.target())
	if launchd.CodeOf(err) == launchd.NoSuchService {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &service, nil
}

// await looks at the job until done accepts it or the limit has passed, and returns the last look.
func (j launchdJob) await(ctx context.Context, at site, limit time.Duration, done func(*launchd.Service) bool) (*launchd.Service, error) {
	for end := time.Now().Add(limit); ; time.Sleep(jobPoll) {
		service, err := j.look(ctx, at)
		if err == nil && done(service) || !time.Now().Before(end) {
			return service, err
		}
	}
}

// check makes sure that we may load the job, and that its file is the one previewed.
func (j launchdJob) check(at site) error {
	if err := mayControl(at, j.target()); err != nil {
		return err
	}
	content, err := at.host.Files.ReadFile(j.Plist, plist.MaxSize)
	if err == nil && finding.DigestOf(content) != j.Was {
		err = fmt.Errorf("%s: %w the preview", j.Plist, errChanged)
	}
	return err
}

// bootout asks launchd to unload the job. That it is slow to answer is no refusal.
func (j launchdJob) bootout(ctx context.Context, at site) error {
	err := launchctl(ctx, at, j.target(), "bootout", j.target().String())
	switch launchd.CodeOf(err) {
	case launchd.NoSuchProcess, launchd.NoSuchService, launchd.InProgress, launchd.AlreadyInProgress:
		return nil
	}
	if errors.Is(err, host.ErrNoAnswer) {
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

// bootstrap loads the job, and believes only `print` that it did.
func (j launchdJob) bootstrap(ctx context.Context, at site) error {
	for end := time.Now().Add(jobLoadPatience); ; time.Sleep(5 * jobPoll) {
		refusal := launchctl(ctx, at, j.target(), "bootstrap", j.Domain, j.Plist)
		service, err := j.look(ctx, at)
		if service != nil {
			return nil
		}
		code := launchd.CodeOf(refusal)
		busy := code == 0 || code == launchd.CatchAll || code == launchd.InProgress || code == launchd.AlreadyInProgress
		if !busy || !time.Now().Before(end) {
			return cmp.Or(refusal, err, errors.New("launchctl bootstrap succeeded, but the job is not loaded"))
		}
	}
}

// start sees that a loaded job which should run at once does. A good bootstrap
// sometimes leaves one unstarted.
func (j launchdJob) start(ctx context.Context, at site) error {
	if !j.RunsAtLoad {
		return nil
	}
	started := func(s *launchd.Service) bool { return s == nil || s.PID > 0 || s.Runs > 0 && !j.KeptAlive }
	first, err := j.await(ctx, at, jobStartPatience, started)
	if err == nil && !started(first) && !first.Waiting() {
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
		if last, err = j.await(ctx, at, jobWatch, func(s *launchd.Service) bool { return s == nil || s.PID != first.PID }); err != nil {
			return err
		}
	}
	switch {
	case last == nil:
		return fmt.Errorf("%s was unloaded again by something else", j.target())
	case last.PID > 0 && last.PID == first.PID:
		return nil
	case j.KeptAlive || last.Runs == 0 || strings.HasPrefix(last.LastExit, "78"):
		return fmt.Errorf("%s did not stay up (last exit: %s)", j.target(), cmp.Or(last.LastExit, "none"))
	}
	at.say("It ran and ended, as a job that is not kept alive may (last exit: " + cmp.Or(last.LastExit, "none") + ")")
	return nil
}

// A jobStart loads a job and starts it.
type jobStart struct {
	launchdJob
	WasLoaded bool `json:"was_loaded"`
}

func startJob(step finding.StartJob) *jobStart { return &jobStart{launchdJob: launchdJob(step)} }

func (s *jobStart) prepare(ctx context.Context, at site) error {
	if err := s.check(at); err != nil {
		return err
	}
	service, err := s.look(ctx, at)
	s.WasLoaded = service != nil
	return err
}

func (s *jobStart) apply(ctx context.Context, at site) error {
	if !s.WasLoaded {
		if err := s.bootstrap(ctx, at); err != nil {
			return err
		}
	}
	return s.start(ctx, at)
}

func (s *jobStart) canUndo(_ context.Context, at site) error { return mayControl(at, s.target()) }

func (s *jobStart) revert(ctx context.Context, at site) error {
	if s.WasLoaded {
		return nil
	}
	if err := s.bootout(ctx, at); err != nil {
		return err
	}
	if _, err := s.awaitGone(ctx, at); err != nil {
		return err
	}
	at.say(s.target().String() + " is not loaded, as before")
	return nil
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
	return &jobRestart{launchdJob: launchdJob(step)}
}

func (r *jobRestart) prepare(ctx context.Context, at site) error {
	if err := r.check(at); err != nil {
		return err
	}
	service, err := r.look(ctx, at)
	if service != nil {
		r.PID = service.PID
	}
	return err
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
	if err := r.bootstrap(ctx, at); err != nil {
		return err
	}
	r.Phase, r.concluded = reloaded, true
	_ = at.record() // likewise
	return r.start(ctx, at)
}

func (r *jobRestart) canUndo(_ context.Context, at site) error { return mayControl(at, r.target()) }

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
	return r.start(ctx, at)
}

// restore gets the job loaded, without mistaking one on its way out for that.
func (r *jobRestart) restore(ctx context.Context, at site) error {
	if r.Phase != reloaded {
		// What outlasts the ExitTimeOut was never booted out, or is the new job, or is stuck.
		if still, err := r.awaitGone(ctx, at); still != nil && r.Phase == unloading && still.PID == r.PID && r.PID > 0 {
			return err
		}
	}
	if service, _ := r.look(ctx, at); service != nil { // if launchd is silent, a bootstrap can do no harm
		return nil
	}
	return r.bootstrap(ctx, at)
}
