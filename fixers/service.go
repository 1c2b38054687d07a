package fixers

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service/failure"
)

func mayCommandInit(at site) error {
	if !host.Privileged() && at.host.Prefix == "" {
		return fmt.Errorf("only root may start, stop or enable a service: %w", fs.ErrPermission)
	}
	return nil
}

// A scriptRun starts or stops a service with its init script. Neither is
// reverted: no undo stops a daemon that has come to be relied on.
type scriptRun struct {
	Path   exactPath `json:"path"`
	Action string    `json:"action"`

	watch
	began  time.Time
	answer host.Answer
}

func runScript(step finding.RunScript) *scriptRun {
	return &scriptRun{Path: exactPath(step.Path), Action: step.Action, watch: watch{last: step.LastLife}}
}

func (s *scriptRun) prepare(_ context.Context, at site) error {
	if err := mayCommandInit(at); err != nil {
		return err
	}
	return at.host.Files.Trusted(string(s.Path))
}

func (s *scriptRun) apply(ctx context.Context, at site) error {
	s.began = time.Now()
	linger := s.needed(startSettles(at))
	answer, err := host.Launch(ctx, jobLimit, linger, string(s.Path), s.Action)
	if s.answer = answer; s.leavesItRunning() {
		s.held = linger
	}
	switch {
	case err != nil || s.Action != "reload" || answer.Code == 0:
		return err
	case answer.Code == 2 || answer.Code == 3: // the LSB's codes for an action that it does not know
		s.began = time.Time{}
		return fmt.Errorf("%s has no reload action; restart it instead", s.Path)
	}
	return fmt.Errorf("`%s reload` exited %d", s.Path, answer.Code)
}

func (s *scriptRun) leavesItRunning() bool { return s.Action != "stop" && s.Action != "zap" }

func (s *scriptRun) attempt(context.Context, site) (failure.Attempt, bool) {
	return failure.Attempt{
		Name: path.Base(string(s.Path)), Definition: []string{string(s.Path)}, Began: s.began,
		Log: failure.Lines(s.answer.Stdout), ScriptStatus: s.answer.Code,
	}, s.leavesItRunning() && !s.began.IsZero()
}

func (*scriptRun) canUndo(context.Context, site) error { return nil }

func (s *scriptRun) revert(_ context.Context, at site) error {
	switch name := path.Base(string(s.Path)); {
	case s.Action == "reload", s.down && s.leavesItRunning(): // it is as up, or as down, as it was
	case s.Action == "stop":
		at.leave(name + staysStopped)
	default:
		at.leave(fmt.Sprintf("whatever `%s %s` did is left as it is", name, s.Action))
	}
	return nil
}

const staysStopped = " was told to stop, and is not started again"

// A unitStop is not reverted: whoever wants the service back starts it.
type unitStop struct {
	Unit string `json:"unit"`
}

func (*unitStop) prepare(_ context.Context, at site) error { return mayCommandInit(at) }
func (*unitStop) canUndo(context.Context, site) error      { return nil }

func (u *unitStop) revert(_ context.Context, at site) error {
	at.leave(u.Unit + staysStopped)
	return nil
}

func (u *unitStop) apply(ctx context.Context, at site) error {
	return systemctl(ctx, at, "stop", "--", u.Unit)
}
