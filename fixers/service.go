package fixers

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service/failure"
)

// startSettles is how long a service that was down has to stay up to count.
func startSettles(at site) time.Duration { return min(5*time.Second, at.host.Timeout/2) }

// A starting action starts a service, and can tell why that failed.
type starting interface {
	// attempt returns false if no start was tried, or if it is known to have worked.
	attempt(ctx context.Context, at site) (failure.Attempt, bool)
}

func mayCommandInit(at site) error {
	if !host.Privileged() && at.host.Prefix == "" {
		return fmt.Errorf("only root may start, stop or enable a service: %w", fs.ErrPermission)
	}
	return nil
}

// A scriptRun starts or stops a service with its init script. A start is not
// reverted: no undo stops a daemon that has come to be relied on.
type scriptRun struct {
	Path   exactPath `json:"path"`
	Action string    `json:"action"`

	began  time.Time
	output []byte
}

func runScript(step finding.RunScript) *scriptRun {
	return &scriptRun{Path: exactPath(step.Path), Action: step.Action}
}

func (s *scriptRun) prepare(_ context.Context, at site) error {
	if err := mayCommandInit(at); err != nil {
		return err
	}
	return at.host.Files.Trusted(string(s.Path))
}

func (s *scriptRun) apply(ctx context.Context, at site) (err error) {
	s.began = time.Now()
	s.output, err = host.Launch(ctx, jobLimit, startSettles(at), string(s.Path), s.Action)
	return err
}

func (s *scriptRun) attempt(context.Context, site) (failure.Attempt, bool) {
	return failure.Attempt{Name: path.Base(string(s.Path)), Began: s.began, Log: failure.Lines(s.output)}, s.Action == "start" && !s.began.IsZero()
}

func (*scriptRun) canUndo(context.Context, site) error { return nil }
func (*scriptRun) revert(context.Context, site) error  { return nil }

// A unitStop is not reverted: whoever wants the service back starts it.
type unitStop struct {
	Unit string `json:"unit"`
}

func (*unitStop) prepare(_ context.Context, at site) error { return mayCommandInit(at) }
func (*unitStop) canUndo(context.Context, site) error      { return nil }
func (*unitStop) revert(context.Context, site) error       { return nil }

func (u *unitStop) apply(ctx context.Context, at site) error {
	return systemctl(ctx, at, "stop", "--", u.Unit)
}

// A bootChange enables or disables a service, and is taken back by the opposite.
type bootChange struct {
	Tool   string `json:"tool"`
	Name   string `json:"name"`
	Enable bool   `json:"enable"`
}

func setBoot(step finding.SetBoot) *bootChange {
	return &bootChange{Tool: step.Tool, Name: step.Name, Enable: step.Enable}
}

func (*bootChange) prepare(_ context.Context, at site) error    { return mayCommandInit(at) }
func (*bootChange) canUndo(_ context.Context, at site) error    { return mayCommandInit(at) }
func (b *bootChange) apply(ctx context.Context, at site) error  { return b.set(ctx, at, b.Enable) }
func (b *bootChange) revert(ctx context.Context, at site) error { return b.set(ctx, at, !b.Enable) }

func (b *bootChange) set(ctx context.Context, at site, enable bool) error {
	if path.Base(b.Tool) == "update-rc.d" && enable {
		// It only renames links. This makes them for a script that has none, and does nothing otherwise.
		_, _ = at.host.Run(ctx, jobLimit, b.Tool, b.Name, "defaults")
	}
	answer, err := at.host.Run(ctx, jobLimit, b.Tool, finding.SetBoot{Tool: b.Tool, Name: b.Name, Enable: enable}.Command()[1:]...)
	if err == nil && answer.Code != 0 {
		said, _, _ := strings.Cut(string(answer.Stderr), "\n")
		err = fmt.Errorf("%s exited %d: %s", path.Base(b.Tool), answer.Code, strings.TrimSuffix(said, "."))
	}
	return err
}

// attempt returns the start that e tried, unless that is known to have worked.
func (e *entry) attempt(ctx context.Context, at site) (failure.Attempt, bool) {
	for _, s := range e.Steps {
		if start, ok := s.Action.(starting); ok {
			return start.attempt(ctx, at)
		}
	}
	return failure.Attempt{}, false
}

// stayedUp holds a start against a fresh look at its service.
func (e *entry) stayedUp(ctx context.Context, at site, after finding.Result) error {
	for _, s := range after.Services {
		if _, tried := e.attempt(ctx, at); tried && s.Down {
			return fmt.Errorf("%s was started, and is not running", s.Name)
		}
	}
	return nil
}
