package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// historyTab lists the runs of fixes, newest first.
type historyTab struct {
	*console
	list[finding.Run]
	runs []finding.Run
	// unread says why the journal could not be read; empty if it could.
	unread string
	// loads tells the latest reading from those that it overtook.
	loads int
	// justMade is the run of this console's last fix.
	justMade string
	// edits are the runs that its edits made.
	edits []string
}

// load reads the journal, and then calls then, if it is not nil.
func (t *historyTab) load(then func()) {
	t.loads++
	this := t.loads
	t.background(func() func() {
		runs, err := t.engine.History()
		return func() {
			if this != t.loads {
				return
			}
			t.runs, t.unread = runs, ""
			if err != nil {
				t.unread = "The history cannot be read: " + err.Error()
			}
			t.refresh()
			if then != nil {
				then()
			}
		}
	})
}

// note records a fix at once, so that undo need not wait for the journal to be read.
func (t *historyTab) note(o finding.Outcome) {
	if o.Run == "" || !o.Status.Changed() {
		return
	}
	t.justMade = o.Run
	i := slices.IndexFunc(t.runs, func(r finding.Run) bool { return r.ID == o.Run })
	if i < 0 {
		i, t.runs = 0, slices.Insert(t.runs, 0, finding.Run{ID: o.Run, Root: t.report.Host.Root})
	}
	t.runs[i].Fixes = append(slices.Clip(t.runs[i].Fixes), o)
	t.refresh()
}

func (t *historyTab) refresh() {
	before := t.chosen().ID
	t.fill(t.runs, 0, func(run finding.Run) []string {
		words := func(o finding.Outcome) string { return o.ID + " " + o.Title + " " + string(o.Status) }
		return append(each(run.Fixes, words), run.ID)
	})
	if t.tabs[t.front] == tab(t) {
		t.goTo(slices.IndexFunc(t.rows, func(r finding.Run) bool { return r.ID == before }))
	}
}

// latest returns the run that undo should take back: that of tried, which may be nil, if
// it settled its finding, or else the last on this host. It is zero if there is none.
func (t *historyTab) latest(tried *attempt) finding.Run {
	// After an edit and a start, which cannot be undone, the edit is what is meant.
	if i := slices.IndexFunc(t.runs, finding.Run.Undoable); i >= 0 && slices.Contains(t.edits, t.runs[i].ID) {
		return t.runs[i]
	}
	var id string
	if tried.settled() {
		id = tried.outcome.Run
	}
	for _, run := range t.runs {
		// Otherwise the last run is not passed over for being irreversible.
		last := id == "" && (run.Changed() && run.Root == t.report.Host.Root || run.Damage != "")
		if run.ID == id || last {
			return run
		}
	}
	return finding.Run{}
}

// offerRollback asks about a run that was killed half way.
func (t *historyTab) offerRollback() {
	i := slices.IndexFunc(t.runs, func(r finding.Run) bool { return r.Interrupted() && r.Root == t.report.Host.Root })
	switch {
	case i < 0:
	case t.whyNoChange() != "" || t.prompt != nil || t.top() != screen(t.console):
		t.refuse("A run of fixes was interrupted half way: see History.")
	default:
		t.confirmUndo("Roll back the interrupted run?", "roll it back", t.runs[i])
	}
}

func (t *historyTab) bindings() []binding { return t.withMoves(t.undoKey(t.chosen())) }

func (t *historyTab) view(a area) []string {
	return t.draw(&t.theme, a, look[finding.Run]{cmp.Or(t.unread, "No fix has been made here yet."), t.row, t.detail})
}

func (t *historyTab) detail(run finding.Run, width int) pane {
	stays := slices.ContainsFunc(run.Fixes, func(o finding.Outcome) bool { return o.Status.Changed() && !o.Undoable })
	terms := when(run.Undoable(), "can be "+when(stays, "partly ")+"undone")
	return pane{title: t.accent.Render("Run"), corner: t.dim.Render(terms), lines: t.runLines(run, width)}
}

func (t *historyTab) row(run finding.Run, width int) string {
	m := mark{t.bad, t.cross, "damaged"}
	titles := each(run.Fixes, func(o finding.Outcome) string { return o.Title })
	for i, o := range run.Fixes {
		if i == 0 || o.Status.Changed() {
			m = t.status(o.Status)
		}
	}
	text := when(len(titles) > 1, plain.Count(len(titles), "fix")+": ") + strings.Join(titles, "; ")
	return t.fit(t.fit(m.String(), 15)+t.dim.Render(minute(run.Time))+"  "+t.clean(text), width)
}

func (t *theme) runLines(run finding.Run, width int) []string {
	return spaced(
		t.prose(t.dim, "Run "+run.ID+when(!run.Time.IsZero(), ", made "+minute(run.Time))+when(run.Root != "", ", in the image at "+run.Root), width),
		t.prose(t.bad, run.Damage, width),
		t.outcomeLines(run.Fixes, width),
	)
}

func (t *theme) outcomeLines(outcomes []finding.Outcome, width int) []string {
	return spaced(each(outcomes, func(o finding.Outcome) []string {
		title := o.Title + when(o.Status.Changed() && !o.Undoable, " (cannot be undone)")
		return slices.Concat(t.prose(t.bold, title, width), t.prose(t.dim, o.ID, width), t.outcome(o, width))
	})...)
}
