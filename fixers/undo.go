package fixers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// History lists the runs in the journal, newest first. It writes nothing.
func (f *Fixer) History() ([]finding.Run, error) {
	ids, err := f.journal.list()
	if err != nil {
		return nil, err
	}
	var runs []finding.Run
	for _, id := range slices.Backward(ids) {
		run := f.journal.summary(id)
		if run.Interrupted() && f.journal.busy() {
			// That fix may be under way at this moment.
			run.Fixes = slices.DeleteFunc(run.Fixes, func(o finding.Outcome) bool { return o.Status == finding.Interrupted })
		} else if run.Interrupted() {
			run = f.journal.summary(id) // or have ended since it was read
		}
		if len(run.Fixes) > 0 || run.Damage != "" {
			runs = append(runs, run)
		}
	}
	return runs, nil
}

func (j journal) summary(id string) finding.Run {
	r, err := j.read(id)
	if err != nil {
		return finding.Run{ID: id, Damage: err.Error()}
	}
	return r.summary()
}

// Undo takes back a run's fixes, last first. In a run that was interrupted it
// rolls back only the fix that was under way. The result holds what came of each
// fix that it tried: undone, or refused and left as it was.
func (f *Fixer) Undo(ctx context.Context, id string, say func(string)) (finding.Run, error) {
	return f.takeBack(ctx, id, false, say)
}

// Recover is like [Fixer.Undo] for a run that was interrupted. If it no longer
// is, because another process has seen to it, its other fixes stand.
func (f *Fixer) Recover(ctx context.Context, id string, say func(string)) (finding.Run, error) {
	return f.takeBack(ctx, id, true, say)
}

func (f *Fixer) takeBack(ctx context.Context, id string, onlyInterrupted bool, say func(string)) (finding.Run, error) {
	if _, err := f.journal.read(id); err != nil {
		return finding.Run{}, err
	}
	unlock, err := f.journal.lock(ctx)
	if err != nil {
		return finding.Run{}, err
	}
	defer unlock()
	r, err := f.journal.read(id) // now that nobody else is writing it
	if err != nil {
		return finding.Run{}, err
	}
	h, err := f.hostOf(r)
	if err != nil {
		return finding.Run{}, err
	}

	at := f.site(ctx, h, r, say)
	result := finding.Run{ID: r.ID, Time: r.Time, Root: string(r.Root)}
	onlyInterrupted = onlyInterrupted || r.summary().Interrupted()
	for _, e := range slices.Backward(r.Fixes) {
		if !e.Status.Changed() || onlyInterrupted && e.Status != finding.Interrupted {
			continue
		}
		if err := ctx.Err(); err != nil {
			return result, err
		}
		result.Fixes = append(result.Fixes, e.undo(context.WithoutCancel(ctx), at, r.ID))
	}
	return result, nil
}

// hostOf returns the host that a run changed, which may be an image.
func (f *Fixer) hostOf(r *run) (*host.Host, error) {
	switch string(r.Root) {
	case f.host.Root():
		return f.host, nil
	case "":
		return host.Running(f.host.Timeout), nil
	}
	return host.Image(string(r.Root), f.host.Timeout)
}

// A dependent action acts on something that the fix's other steps change too, and
// so can put it back only when they have all been reverted.
type dependent interface {
	// restore is called whether or not the action itself had begun.
	restore(ctx context.Context, at site) error
}

// An untidy action may leave a temporary file when it is killed.
type untidy interface {
	tidy(at site) error
}

func (e *entry) undo(ctx context.Context, at site, runID string) finding.Outcome {
	was := *e
	at.epilogue = new(epilogue)
	refuse := func(err error) finding.Outcome {
		outcome := was.outcome(runID)
		outcome.Status, outcome.Message = finding.Refused, "Not undone: "+explain(err)
		return outcome
	}
	var begun []string
	for _, s := range e.Steps {
		if s.Begun {
			begun = append(begun, s.Text)
		}
	}
	err := e.canUndo(ctx, at)
	if err != nil && e.Status != finding.Interrupted {
		return refuse(err)
	}
	if err == nil {
		// If we are killed from here on, the next run offers to finish the job.
		e.Status, e.Message = finding.Interrupted, "hostmend was stopped in the middle of taking this fix back."
		if err := at.record(); err != nil {
			*e = was
			return refuse(err)
		}
		err = e.revert(ctx, at)
	} else {
		for _, s := range e.Steps {
			if u, ok := s.Action.(untidy); ok {
				_ = u.tidy(at) // the refusal is what there is to tell
			}
		}
	}

	e.Status = finding.Undone
	switch remains := strings.Join(at.remains, "; "); {
	case errors.Is(err, errNotPutBack): // as when a power cut was the interruption
		e.Message = "Nothing to roll back: " + err.Error()
	case err != nil:
		e.Status, e.Message = finding.Failed, at.withRemains("It could not be wholly taken back: "+explain(err))
	case remains != "" && was.Status == finding.Interrupted:
		e.Message = "Rolled back, except that " + remains + "."
	case remains != "":
		e.Message = "Undone, except that " + remains + "."
	case was.Status == finding.Interrupted && !e.Undoable && len(begun) > 0:
		e.Message = "Rolled back as far as this fix can be. It had begun to: " + strings.Join(begun, "; ") + "."
	case was.Status == finding.Interrupted:
		e.Message = "Rolled back: the host is as it was before the interrupted fix."
	case was.Status == finding.Done:
		e.Message = "Undone: " + e.Title + "."
	default:
		e.Message = "Undone: the fault is back."
	}
	return e.conclude(at, runID)
}

func (e *entry) canUndo(ctx context.Context, at site) error {
	if !e.Undoable && e.Status != finding.Interrupted {
		return errIrreversible
	}
	for _, s := range e.Steps {
		if s.Begun {
			if err := s.Action.canUndo(ctx, at); err != nil {
				return err
			}
		}
	}
	return nil
}

// revert takes back every step that it can, even when another fails.
func (e *entry) revert(ctx context.Context, at site) error {
	var failures []error
	for _, s := range slices.Backward(e.Steps) {
		if !s.Begun {
			continue
		}
		at.say("Taking back: " + s.Text)
		if err := s.Action.revert(ctx, at); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", s.Text, err))
			continue
		}
		s.Begun = false
	}
	slices.Reverse(at.remains) // into the order of the steps
	for _, s := range e.Steps {
		if d, ok := s.Action.(dependent); ok {
			failures = append(failures, d.restore(ctx, at))
		}
	}
	return errors.Join(failures...)
}
