package service

import (
	"context"

	"github.com/hostmend/hostmend/internal/finding"
)

// An Init is the system that starts a host's services. Each is made for one [Survey], and works on that.
type Init interface {
	// Discover adds the installed and the declared services to the survey, with their names and
	// declarations. An error means that the init system could not be asked at all.
	Discover(context.Context) error
	// Refresh asks again how some services stand, once the survey has a new process table.
	Refresh(context.Context, []*Service)
	// Read decides the [Standing] of a service on a running host, which starts out as what the process
	// table alone shows. It is called for many at once, and so reads no other service's Standing.
	Read(context.Context, *Service)

	// Control returns the fix that does something to a service, or advice where hostmend should not.
	// The zero Fix says that it has no way to.
	Control(*Service, finding.Action) finding.Fix
	// Obstacle says why a start cannot be counted on, as a clause; "" if nothing speaks against it.
	// A known [Standing.Failure], or what [Survey.Outlook] finds, need not be repeated.
	Obstacle(context.Context, *Service) string
	// Reach returns what else happens when the action is done to the service that a step calls name.
	Reach(ctx context.Context, name string, action finding.Action) ([]Effect, error)
	// Describe returns what only the page of one service needs.
	Describe(context.Context, *Service) Description
}

// An Effect is what happens to one service because of what is done to another.
type Effect struct {
	// Name is the init system's own.
	Name   string
	Action finding.Action
}

// Change is the fix that takes some steps. [Survey.Control] gives it its title.
func Change(steps ...finding.Step) finding.Fix {
	return finding.Fix{Risk: finding.Disruptive, Steps: steps}
}

// Undoable is [Change] for steps that an undo takes back.
func Undoable(detail string, steps ...finding.Step) finding.Fix {
	return finding.Fix{Risk: finding.Disruptive, Undoable: true, Detail: detail, Steps: steps}
}
