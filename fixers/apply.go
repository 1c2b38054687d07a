package fixers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service/failure"
)

// Apply carries out a fix as it was previewed, or changes nothing and says why.
// Cancelling ctx stops a fix that has not begun; one that has is finished or
// rolled back. Say gets a line for each thing done.
func (f *Fixer) Apply(ctx context.Context, req finding.Request, look Look, say func(string)) finding.Outcome {
	end := func(status finding.Status, message string) finding.Outcome {
		return finding.Outcome{ID: req.Finding.ID, Title: req.Fix.Title, Run: req.Run, Status: status, Message: message}
	}
	refuse := func(err error) finding.Outcome { return end(finding.Refused, "Nothing was changed: "+explain(err)) }
	if req.Fix.Risk == finding.Manual || len(req.Fix.Steps) == 0 {
		return end(finding.Advised, "This is advice: hostmend cannot apply it here.")
	}

	unlock, err := f.journal.lock(ctx)
	if err != nil {
		return refuse(err)
	}
	defer unlock()

	if req.Asked == "" {
		say("Checking that the fault is still there")
	}
	before, err := look(ctx)
	if err == nil {
		err = stillHolds(req, before)
	}
	if errors.Is(err, errGone) {
		err = cmp.Or(f.relinked(req), err)
	}
	if errors.Is(err, errGone) {
		return end(finding.Gone, "Nothing was changed: "+err.Error())
	} else if err != nil {
		return refuse(err)
	}

	r, err := f.journal.continued(req.Run, f.host.Root())
	if err != nil {
		return refuse(err)
	}
	at := f.site(ctx, f.host, r, say)
	e, err := prepare(ctx, at, req)
	if err != nil {
		return refuse(err)
	}
	if start := e.watch(); f.clearedPidfileOf(before.Services) {
		start.last.Died = true
	}
	r.Fixes = append(r.Fixes, e)
	if err := at.record(); err != nil {
		return refuse(err)
	}

	cause := e.carryOut(context.WithoutCancel(ctx), at, req, before, look)
	if cause.Because != "" {
		e.Message = followedBy(e.Message, cause.Sentences())
	}
	outcome := e.conclude(at, r.ID)
	outcome.Because, outcome.Log, outcome.Undoable = cause.Because, cause.Log, e.Undoable && e.Status.Changed()
	return outcome
}

// conclude journals how e has ended, and returns that.
func (e *entry) conclude(at site, runID string) finding.Outcome {
	for _, reminder := range slices.Compact(at.reminders) {
		e.Message = followedBy(e.Message, reminder)
	}
	outcome := e.outcome(runID)
	if err := at.record(); err != nil {
		outcome.Message += fmt.Sprintf(" The next run will report this fix as interrupted: %v.", err)
	}
	return outcome
}

func followedBy(message, sentence string) string {
	return strings.TrimSuffix(message, ".") + ". " + sentence
}

var errGone = errors.New("the fault is no longer there")

// stillHolds compares a request with a fresh look at the host.
func stillHolds(req finding.Request, now finding.Result) error {
	subject := req.Finding.Subject
	if current, ok := now.Find(req.Finding.ID); ok {
		return stillOffered(req.Fix, current)
	}
	for _, other := range now.Findings {
		if other.Subject == subject && other.Matters() {
			return fmt.Errorf("%s has changed since the preview, and is now %s: %s", subject, other.Rule, other.Summary)
		}
	}
	if unchecked, ok := now.Hides(req.Finding.Probe, subject); ok {
		return fmt.Errorf("%s can no longer be checked: %s", subject, unchecked.Reason)
	}
	for _, check := range now.Checked {
		if check.Subject == subject {
			return fmt.Errorf("%w (%s)", errGone, check.Detail)
		}
	}
	return errGone
}

// stillOffered says why not, unless the finding as it is now has the very fix that was previewed.
// Its Detail counts too: that is where the user read what else the fix reaches.
func stillOffered(previewed finding.Fix, now finding.Finding) error {
	news := now.Actual
	for i, fix := range now.Fixes {
		sameSteps := fix.Risk == previewed.Risk && reflect.DeepEqual(fix.Steps, previewed.Steps)
		switch {
		case sameSteps && fix.Detail == previewed.Detail:
			return nil
		case sameSteps, i == 0 && fix.Risk == finding.Manual:
			news = fix.Title + ". " + fix.Detail
		}
	}
	return fmt.Errorf("%s has changed since the preview; scan again. Now: %s", now.Subject, news)
}

// relinked says so if a file's fault has not gone but moved: behind a new link,
// the probe knows the file by another name.
func (f *Fixer) relinked(req finding.Request) error {
	for _, step := range req.Fix.Steps.Previews() {
		if step.Path != req.Finding.Subject {
			continue
		}
		if err := inFolder(f.host, exactPath(step.Path), func(folder, string) error { return nil }); errors.Is(err, errLink) {
			return err
		}
	}
	return nil
}

// prepare makes the journal's entry for a fix that has not begun.
func prepare(ctx context.Context, at site, req finding.Request) (*entry, error) {
	e := &entry{
		ID: req.Finding.ID, Title: req.Fix.Title, Undoable: req.Fix.Undoable,
		Status: finding.Interrupted, Message: "hostmend was stopped in the middle of this fix.",
	}
	for _, s := range req.Fix.Steps {
		kind, a, err := plan(s)
		if err == nil {
			err = a.prepare(ctx, at)
		}
		if err != nil {
			return nil, err
		}
		e.Steps = append(e.Steps, &step{Kind: kind, Text: s.Preview().Text, Action: a})
	}
	return e, ctx.Err()
}

// carryOut applies e's steps and checks them, or rolls back, and sets its status.
// If a start failed, it returns the cause.
func (e *entry) carryOut(ctx context.Context, at site, req finding.Request, before finding.Result, look Look) (cause failure.Cause) {
	err := e.apply(ctx, at)
	if err == nil && req.Fix.NeedsManifest {
		e.Status, e.Message = finding.Waiting, "Applied, waiting for the manifest."
		return cause
	}
	var after finding.Result
	if err == nil {
		at.say("Checking the result")
		after, err = look(ctx)
		err = cmp.Or(e.stayedUp(ctx, at, after), held(req.Finding, before, after, err))
	}
	hinders := func(f finding.Finding) bool { return f.Matters() && f.Explains&finding.Working != 0 }
	if i := slices.IndexFunc(after.Findings, hinders); err == nil && i >= 0 && req.Fix.Starts() {
		// It is left running: it may do a part of its work.
		next := after.Findings[i]
		e.Status, e.Message = finding.Failed,
			fmt.Sprintf("Started, but it does not work: %s See %s.", next.Summary, next.ID)
		return cause
	}
	if err == nil {
		e.Status, e.Message = e.watch().verdict(req)
		for _, next := range after.Findings {
			if _, known := before.Find(next.ID); !known && next.Subject == req.Finding.Subject && next.Matters() {
				e.Message += " It now finds " + next.ID + "."
			}
		}
		return cause
	}
	if attempt, tried := e.attempt(ctx, at); tried {
		if cause = e.diagnose(ctx, at, attempt); !cause.Known() && attempt.ScriptStatus != 0 {
			err = fmt.Errorf("%w (%s)", err, failure.ScriptExit(attempt.ScriptStatus))
		}
	}
	e.Status, e.Message = finding.RolledBack, "Rolled back: "+explain(err)
	if stuck := e.revert(ctx, at); stuck != nil {
		e.Status, e.Message = finding.Failed, fmt.Sprintf("Failed: %s. It could not be wholly rolled back: %s", explain(err), explain(stuck))
	}
	e.Message = at.withRemains(e.Message)
	return cause
}

func (e *entry) apply(ctx context.Context, at site) error {
	for _, s := range e.Steps {
		s.Begun = true
		if err := at.record(); err != nil {
			s.Begun = false
			return err
		}
		at.say(s.Text)
		if err := s.Action.apply(ctx, at); err != nil {
			return err
		}
	}
	return nil
}

// held checks that a fault is gone, and not merely out of sight.
func held(fixed finding.Finding, before, after finding.Result, err error) error {
	if err != nil {
		return fmt.Errorf("the result could not be checked: %w", err)
	}
	if still, ok := after.Find(fixed.ID); ok {
		return fmt.Errorf("the fix did not hold: %s", still.Summary)
	}
	for _, u := range after.Unchecked {
		if !slices.ContainsFunc(before.Unchecked, func(old finding.Unchecked) bool { return old.Subject == u.Subject }) {
			return fmt.Errorf("the result could not be checked: %s: %s", u.Subject, u.Reason)
		}
	}
	return nil
}

// explain words an error, with its remedy if it has one.
func explain(err error) string {
	if err == context.Canceled { //nolint:errorlint // a wrapped one says more
		return "hostmend was told to stop"
	}
	words := strings.ReplaceAll(err.Error(), "\n", "; ") // errors.Join gives each a line
	if remedy := (host.Self{}).Remedy(err); remedy != "" && !host.Privileged() {
		return fmt.Sprintf("%s (%s)", words, remedy)
	}
	return words
}
