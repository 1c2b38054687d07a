package tui

import (
	"cmp"
	"context"
	"os/exec"

	"github.com/hostmend/hostmend/internal/finding"
)

// A Workbench lets the console work on one service.
type Workbench interface {
	// Details and Offers look at a service afresh. The [Engine] applies an offer.
	Details(ctx context.Context, service string) (finding.Details, error)
	Offers(ctx context.Context, service string) ([]finding.Offer, error)
	// Follow gives line the end of a log and all that follows, until ctx ends.
	Follow(ctx context.Context, log finding.Log, line func(string)) error
	// Owner says who else writes a file, and will undo an edit; empty if nobody is known to.
	Owner(ctx context.Context, file string) string
	// Edit gives run the editor's command, and journals what that changed. If the settings
	// then fail their test, the outcome's Next has the file and the line.
	Edit(ctx context.Context, edit finding.Edit, run func(*exec.Cmd) error) finding.Outcome
}

// A subject is what the cursor is on: a service, a finding, or a finding and its service.
type subject struct {
	service string
	finding finding.Finding
}

func (c *console) subjectOfFinding(f *finding.Finding) subject {
	if f == nil {
		return subject{}
	}
	s, _ := c.serviceOf(*f)
	return subject{s.Name, *f}
}

func (c *console) subjectOfService(s finding.Service) subject {
	on := subject{service: s.Name}
	if len(s.Findings) > 0 {
		on.finding, _ = c.report.Find(s.Findings[0])
	}
	return on
}

// workKeys are the same on a finding, on a service, on its page and in its log.
func (c *console) workKeys(on subject) (log, edit, editAnother, act binding) {
	noBench := when(c.options.Workbench == nil, cmp.Or(c.options.ReadOnly, "That cannot be done from here."))
	noService := cmp.Or(noBench, when(on.service == "", "This is about no service."))
	noChange := cmp.Or(c.whyNoChange(), noService)
	log = binding{
		keys: keys("L"), help: "Follow the service's log, from the line that gave the cause", hint: "log",
		why: noService, do: func() { lookAt(c, on, c.options.Workbench.Details, c.openLog) },
	}
	editAnother = binding{
		keys: keys("E"), help: "Choose among the service's files, and edit one",
		why: noChange, do: func() { lookAt(c, on, c.options.Workbench.Details, c.offerFiles) },
	}
	edit = binding{
		keys: keys("e"), help: "Edit the file that is blamed, or else choose one", hint: "edit",
		why: noChange, do: editAnother.do,
	}
	// Any other cause may blame a program or a folder, which no editor mends.
	f := cmp.Or(c.rejected[on.service], &on.finding)
	if f.File != "" && (f.Line > 0 || f.Because == finding.ConfigRejected) {
		edit.why = cmp.Or(c.whyNoChange(), noBench)
		edit.do = func() { c.askEdit(finding.Edit{File: f.File, Line: f.Line, Service: on.service}) }
	}
	act = binding{
		keys: keys("a"), help: "Start, stop, restart, reload, enable or disable the service", hint: "act",
		why: noChange, do: func() { lookAt(c, on, c.options.Workbench.Offers, c.offerActions) },
	}
	return log, edit, editAnother, act
}

// lookAt asks after a service, and goes on unless the user has meanwhile pressed another key.
func lookAt[T any](c *console, on subject, ask func(context.Context, string) (T, error), then func(subject, T)) {
	c.awaited("Looking at "+on.service, func() func() {
		answer, err := ask(c.ctx, on.service)
		if err != nil {
			return func() { c.fail(err) }
		}
		return func() { then(on, answer) }
	})
}

// awaited is background for work whose result opens a screen, which must not come under a later key.
func (a *app) awaited(doing string, work func() (then func())) {
	asked := a.presses
	a.notice = mark{a.aid, a.dot, doing + a.more}
	a.background(func() func() {
		then := work()
		return func() {
			if a.presses == asked {
				a.notice = mark{}
				then()
			}
		}
	})
}
