// Package sequence makes declarations and a run out of the steps of a manager that works
// down a list: Ansible's tasks, Salt's states and Chef's resources. Unlike Puppet, these
// may act on one thing several times, and what counts is how they leave it.
package sequence

import (
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A Step is one thing that a manager was told to do, and how that went.
type Step struct {
	declared.Resource
	// Service has no Name unless the step declares one. It and Packages take the step's Origin.
	Service  declared.Service
	Packages []declared.Package
	Result   Result
	// Property is "ensure" or "enable", where a service's step sets both and it is known which one changed.
	Property string
	// Refresh says that it acts whatever the state: a restart, or the answer to a notification.
	Refresh bool
	// Notified is as for a [declared.Outcome].
	Notified bool
	// Checksum is that of a file's content as the step left it; empty if unknown.
	Checksum string
	// Unmasks says that it takes back an earlier mask of the service that is its Name.
	Unmasks bool
	// Message is what the manager said of a failure.
	Message string
}

// A Result is how a step went.
type Result int

// The results.
const (
	Unknown Result = iota // the source tells only what was wanted
	Unchanged
	Changed
	WouldChange
	Failed
	Blocked // it was left out because another failed
)

// Run returns the run in which a manager took these steps.
func Run(manager declared.Manager, at time.Time, steps []Step) *declared.Run {
	noop := slices.ContainsFunc(steps, func(s Step) bool { return s.Result == WouldChange })
	return &declared.Run{Manager: manager, Time: at, Noop: noop, Outcomes: Outcomes(steps)}
}

// Outcomes returns what the steps did, with one entry for each resource.
func Outcomes(steps []Step) (outcomes []declared.Outcome) {
	outcomes = slices.Grow(outcomes, Count(steps).Changed)
	index := map[[2]string]int{}
	var failed []string
	markRestarts(steps)
	for _, step := range steps {
		if step.Result == Unknown || step.Result == Unchanged {
			continue
		}
		key := [2]string{step.Ref()}
		if step.Kind == declared.FileKind || step.Kind == declared.EditKind {
			key[1] = step.Name // one task may loop over several
		}
		if _, known := index[key]; !known {
			index[key], outcomes = len(outcomes), append(outcomes, declared.Outcome{Resource: step.Resource})
		}
		o := &outcomes[index[key]]
		o.Events = slices.Compact(append(o.Events, step.events()...))
		if step.Result == Changed || step.Result == Failed {
			o.Refreshed, o.Notified = o.Refreshed || step.Refresh, o.Notified || step.Notified
		}
		switch step.Result {
		case Failed:
			o.Resource, failed = step.Resource, append(failed, step.Ref())
		case Blocked:
			if o.Skipped = len(o.Events) == 0; len(failed) == 1 {
				o.SkippedFor = slices.Clone(failed)
			}
		}
	}
	return outcomes
}

// Count returns how many steps were read, and how they went. One that failed may have changed something first.
func Count(steps []Step) (tally declared.Tally) {
	for _, step := range steps {
		if tally.All++; step.Result != Unchanged {
			tally.Changed++
		}
		if step.Result == Failed || step.Result == Blocked {
			tally.Failed++
		}
	}
	return tally
}

// markRestarts marks the steps that stop a service and start it again, as round an upgrade.
// They change it in every run, and are meant to.
func markRestarts(steps []Step) {
	wanted := map[declared.Ensure]map[string]bool{declared.Running: {}, declared.Stopped: {}, "": {}}
	for _, step := range steps {
		wanted[step.Service.Ensure][step.Service.Key()] = true
	}
	for i, step := range steps {
		if key := step.Service.Key(); step.Service.Ensure != "" && wanted[declared.Running][key] && wanted[declared.Stopped][key] {
			steps[i].Refresh = true
		}
	}
}

func (s Step) events() []declared.Event {
	e := s.change()
	switch {
	case s.Result == Failed:
		e.Failed, e.Message = true, FirstLine(s.Message)
		if s.Kind == declared.ServiceKind || s.Kind == declared.PackageKind { // the cause is looked for in the rest
			e.Message = withoutCredentials(s.Message)
		}
	case s.Refresh:
		return nil // it changes no property
	case s.Result == WouldChange:
		e.Noop = true
	case s.Result != Changed:
		return nil
	}
	return []declared.Event{e}
}

var (
	otherState  = map[declared.Ensure]declared.Ensure{declared.Running: declared.Stopped, declared.Stopped: declared.Running}
	otherEnable = map[declared.Enable]declared.Enable{declared.Enabled: declared.Disabled, declared.Disabled: declared.Enabled}
)

// change returns the event of a step that acts.
func (s Step) change() declared.Event {
	ensure, enable := s.Service.Ensure, s.Service.Enable
	setsBoth := ensure != "" && enable != ""
	switch {
	case setsBoth && s.Property == "" && s.Result != Failed:
		return declared.Event{Property: "ensure or enable"}
	case ensure != "" && s.Property != "enable":
		return declared.Event{Property: "ensure", From: string(otherState[ensure]), To: string(ensure)}
	case enable != "":
		return declared.Event{Property: "enable", From: string(otherEnable[enable]), To: string(enable)}
	case len(s.Packages) > 0:
		return declared.Event{Property: "ensure", To: s.Packages[0].Ensure}
	case s.Result == Failed:
		return declared.Event{}
	case s.Checksum != "":
		return declared.Event{Property: "content", To: s.Checksum}
	}
	return declared.Event{Property: declared.AnyProperty}
}

var anyURL = lazy.Regexp(`\w+://\S+`)

// FirstLine returns what may be kept of an error. Its further lines quote commands and templates.
func FirstLine(message string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return withoutCredentials(line)
}

func withoutCredentials(text string) string {
	return anyURL().ReplaceAllStringFunc(text, declared.WithoutCredentials)
}
