package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/render"
)

// historyTab lists the runs of fixes, newest first.
type historyTab struct {
	*console
	sieve
	runs, rows []finding.Run
	// unread says why the journal could not be read; empty if it could.
	unread string
	// loads tells the latest reading from those that it overtook.
	loads int
	// justMade is the run of this console's last fix.
	justMade string
	// edits are the runs that its edits made.
	edits []string

	cursor cursor
	scroll scroll
}

func (*historyTab) name() string { return "History" }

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
	before := t.chosen()
	t.rows = nil
	for _, run := range t.runs {
		fields := []string{run.ID}
		for _, o := range run.Fixes {
			fields = append(fields, o.ID, o.Title, string(o.Status))
		}
		if matches(t.words, fields...) {
			t.rows = append(t.rows, run)
		}
	}
	index := 0
	if before != nil && t.tabs[t.front] == tab(t) {
		index = slices.IndexFunc(t.rows, func(r finding.Run) bool { return r.ID == before.ID })
	}
	t.cursor.reset(index, len(t.rows))
}

func (t *historyTab) chosen() *finding.Run {
	if len(t.rows) == 0 {
		return nil
	}
	return &t.rows[t.cursor.index]
}

// latest returns the run that undo should take back: the one that fixed f, if
// this console did, or else the last on this host. It may be nil, and so may f.
func (t *historyTab) latest(f *finding.Finding) *finding.Run {
	var id string
	if f != nil && t.findings.attempts[f.ID].settled() {
		id = t.findings.attempts[f.ID].outcome.Run
	}
	// After an edit and a start, which cannot be undone, the edit is what is meant.
	edit := slices.IndexFunc(t.runs, func(r finding.Run) bool { return slices.Contains(t.edits, r.ID) && r.Undoable() })
	if edit >= 0 && !slices.ContainsFunc(t.runs[:edit], finding.Run.Undoable) {
		return &t.runs[edit]
	}
	for i, run := range t.runs {
		// Otherwise the last run is not passed over for being irreversible.
		standing := slices.ContainsFunc(run.Fixes, func(o finding.Outcome) bool { return o.Status.Changed() })
		here := standing && run.Root == t.report.Host.Root
		last := id == "" && (here || run.Damage != "")
		if run.ID == id || last {
			return &t.runs[i]
		}
	}
	return nil
}

// offerRollback asks about a run that was killed half way.
func (t *historyTab) offerRollback() {
	i := slices.IndexFunc(t.runs, func(r finding.Run) bool { return r.Interrupted() && r.Root == t.report.Host.Root })
	switch {
	case i < 0:
	case t.whyNoChange() != "" || t.prompt != nil || t.top() != screen(t.console):
		t.refuse("A run of fixes was interrupted half way: see History.")
	default:
		t.confirmUndo("Roll back the interrupted run?", "roll it back", rollbackPromise, t.runs[i])
	}
}

func (t *historyTab) bindings() []binding {
	return slices.Concat([]binding{t.undoKey(t.chosen())}, movingKeys(&t.cursor), detailKeys(&t.scroll))
}

func (t *historyTab) view(a area) []string {
	l := list{title: t.filtered("History", t.words), cursor: &t.cursor, rowHeight: 1, row: t.row, empty: cmp.Or(t.unread, emptyList(t.words, "No fix has been made here yet."))}
	return t.listAndDetail(a, l, &t.scroll, func(width int) pane {
		run := *t.chosen()
		return pane{title: t.accent.Render("Run"), corner: t.dim.Render(undoTerms(run)), lines: t.runLines(run, width)}
	})
}

func undoTerms(run finding.Run) string {
	stays := slices.ContainsFunc(run.Fixes, func(o finding.Outcome) bool { return o.Status.Changed() && !o.Undoable })
	return when(run.Undoable(), "can be "+when(stays, "partly ")+"undone")
}

func (t *historyTab) row(i, width int) []string {
	run := t.rows[i]
	m := mark{t.bad, t.cross, "damaged"}
	var titles []string
	for _, o := range run.Fixes {
		titles = append(titles, o.Title)
		if len(titles) == 1 || o.Status.Changed() {
			m = t.status(o.Status)
		}
	}
	text := when(len(titles) > 1, render.Count(len(titles), "fix")+": ") + strings.Join(titles, "; ")
	return []string{t.fit(t.fit(m.String(), 15)+t.dim.Render(minute(run.Time))+"  "+t.clean(text), width)}
}

func (t *theme) runLines(run finding.Run, width int) []string {
	return spaced(
		t.prose(t.dim, "Run "+run.ID+when(!run.Time.IsZero(), ", made "+minute(run.Time))+when(run.Root != "", ", in the image at "+run.Root), width),
		t.prose(t.bad, run.Damage, width),
		t.outcomeLines(run.Fixes, width),
	)
}

func (t *theme) outcomeLines(outcomes []finding.Outcome, width int) []string {
	var blocks [][]string
	for _, o := range outcomes {
		blocks = append(blocks, slices.Concat(
			t.prose(t.bold, o.Title+when(o.Status.Changed() && !o.Undoable, " (cannot be undone)"), width),
			t.prose(t.dim, o.ID, width),
			t.outcome(o, width),
		))
	}
	return spaced(blocks...)
}
