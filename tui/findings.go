package tui

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// hideTime is how long no fix is offered after the list has changed under the
// user's hand: longer than a key takes to follow from what the eye saw.
const hideTime = 600 * time.Millisecond

// findingsTab lists the report's findings and those just fixed, which keep their
// place so that a second press of the key finds nothing else under it.
type findingsTab struct {
	bench
	// hidings tells apart the timers that show a hidden fix again.
	hidings int
}

// refresh rebuilds the list. The cursor is on the worst finding until a key
// is pressed, and from then on stays on its own. A watch moves no row at all.
func (t *findingsTab) refresh() {
	before, old := t.chosen(), t.rows
	var rows []*finding.Finding
	for i, f := range t.report.Findings {
		if !t.attempts[f.ID].mended() {
			rows = append(rows, &t.report.Findings[i])
		}
	}
	for _, a := range t.attempts {
		if a.mended() {
			rows = append(rows, &a.Finding)
		}
	}
	t.fill(rows, t.index, func(f *finding.Finding) []string {
		return []string{f.ID, f.Summary, f.Resource, f.Probe, f.Severity.String()}
	})
	slices.SortStableFunc(t.rows, func(a, b *finding.Finding) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.ID, b.ID))
	})
	if t.watch != nil {
		keepOrder(t.rows, old, func(f *finding.Finding) string { return f.ID })
	}
	if before == nil && t.watch == nil || len(t.rows) == 0 {
		return
	}
	if before == nil || t.presses == 0 {
		t.index = 0
	} else {
		t.choose(before.ID)
	}
	if now := t.chosen(); before == nil || now.ID != before.ID || !reflect.DeepEqual(now.Fixes, before.Fixes) {
		t.hideFix()
	}
}

func (t *findingsTab) choose(id string) {
	if i := slices.IndexFunc(t.rows, func(f *finding.Finding) bool { return f.ID == id }); i >= 0 {
		t.index = i
	}
}

func (t *findingsTab) hideFix() {
	t.fixHidden = true
	t.hidings++
	this := t.hidings
	t.after(hideTime, func() { t.fixHidden = t.fixHidden && t.hidings != this })
}

func (t *findingsTab) bindings() []binding {
	f := t.hold()
	on := t.subjectOfFinding(f)
	log, edit, editAnother, act := t.workKeys(on)
	nextFix, fixBefore := t.choiceKeys()
	fix := binding{
		keys: keys("f"), help: "Apply the fix on screen; a disruptive one asks first", hint: "fix", do: t.applyFix,
		why: cmp.Or(
			t.whyNoChange(),
			t.whyNoFinding(),
			when(t.tried().settled(), "This one has been dealt with. Press r to look at it afresh."),
			when(t.fixHidden, "The list has just changed, so nothing was applied. Read this fix, then press f."),
			when(t.whyNoFix() != "" && t.scanning() && !t.quiet, "Wait for the scan to end: it may find a fix."),
			t.whyNoFix(),
		),
	}
	return t.withMoves(
		fix, log, edit, editAnother, act, t.undoKey(t.history.latest(t.tried())), t.guideKey(), nextFix, fixBefore,
		t.testKey(on.finding.Probe, on.finding.Subject), t.copyKey(), t.wholeKey(), t.ignoreKey(),
	)
}

func (b *bench) whyNoFinding() string { return when(b.held == nil, "No finding is chosen.") }

// applyFix applies a safe fix whose steps are all in sight, and asks about any other.
func (t *findingsTab) applyFix() {
	fix, _ := t.fix()
	request := finding.Request{Finding: *t.chosen(), Fix: fix}
	worseMayCome := !t.scanned && !request.Finding.Matters()
	if fix.Risk == finding.Safe && t.inSight && !worseMayCome {
		t.apply(request, t.announce)
		return
	}
	t.confirmFix(request, func() { t.apply(request, t.announce) })
}

func (b *bench) wholeKey() binding {
	f := b.held
	return binding{
		keys: keys("enter"), help: "Show the whole finding, and its rule's page", hint: "details",
		why: b.whyNoFinding(),
		do: func() {
			rule := b.options.Rule(f.Rule)
			b.show(b.findingTitle(*f), func(width int) []string { return b.wholeFinding(*f, rule, width) })
		},
	}
}

// standing returns the mark of a finding: how bad it is, or what has become of it.
func (b *bench) standing(f *finding.Finding) mark {
	if tried := b.attempts[f.ID]; tried.mended() || b.guided && tried.status() != "" {
		return b.status(tried.status())
	}
	return b.severity(f.Severity)
}

func (c *console) findingTitle(f finding.Finding) string {
	title := cmp.Or(c.options.Rule(f.Rule).Title, f.Rule)
	return c.findings.standing(&f).String() + " " + c.bold.Render(c.clean(title))
}

func (t *findingsTab) view(a area) []string {
	if t.hold() == nil && t.words == "" {
		return t.noFindings(a)
	}
	return t.layOut(a)
}

// findingRow returns what draws a row: in one line, or in two where a is wide.
func (b *bench) findingRow(a area) func(*finding.Finding, int) string {
	const markWidth, offerWidth = 10, 11
	ruleWidth := min(b.widest(func(f *finding.Finding) int { return len(f.Rule) + 2 }), 28)
	return func(f *finding.Finding, width int) string {
		m, subject, rule := b.standing(f), b.clean(f.Subject), b.dim.Render(b.clean(f.Rule))
		line := b.fit(m.String(), max(markWidth, ansi.StringWidth(m.String())+1))
		switch {
		case a.wide():
			line += b.bold.Render(b.fitEnd(subject, width-ansi.StringWidth(line)))
			return line + "\n" + spaces(markWidth) + b.apart(rule, b.offered(f), width-markWidth)
		case width < narrow:
			return b.narrowRow(m, f.Subject, width)
		}
		line += b.fit(rule, ruleWidth-1) + " "
		return b.apart(line+b.fitEnd(subject, width-ansi.StringWidth(line)-offerWidth), b.offered(f), width)
	}
}

// offered ends a row with the kind of fix that f has.
func (c *console) offered(f *finding.Finding) string {
	switch {
	case c.findings.attempts[f.ID].mended():
		return ""
	case c.watch.isNew(f.ID):
		return c.badge.Render(" new ")
	case len(f.Fixes) == 0:
		return ""
	}
	return c.risk(f.Fixes[0].Risk) + when(f.Fixes[0].Risk == finding.Safe, c.good.Render(" fix"))
}

// whatWasRead says which services and declarations a healthy screen vouches for.
func (c *console) whatWasRead(width int) []string {
	const mostSources = 4
	if !c.scanned {
		return nil
	}
	var lines []string
	row := func(label, text string) {
		lines = append(lines, hang(c.fit(c.dim.Render(label), 12), c.prose(c.plain, text, width-12))...)
	}
	row("Services", render.ServiceCounts(c.report.Result))
	sources := render.Sources(c.report)
	for i, source := range sources[:min(len(sources), mostSources)] {
		row(when(i == 0, "Read"), source)
	}
	if rest := len(sources) - mostSources; rest > 0 {
		row("", "and "+plain.Count(rest, "more file"))
	}
	return lines
}

// noFindings says what an empty list means.
func (t *findingsTab) noFindings(a area) []string {
	r := t.report
	verdict := mark{t.good, t.tick, "No findings: " + plain.Count(len(r.Checked), "check") + " passed."}
	hint := "Press " + when(len(r.Services) > 0, "2 for each service, or ") + "3 to see everything that was checked."
	switch {
	case !t.scanned:
		verdict, hint = t.busy("Scanning. Findings appear as they come."), ""
	case len(r.Unchecked) > 0:
		things := plain.Count(len(r.Unchecked), "thing")
		verdict = mark{t.warn, "?", "No findings, but " + things + " could not be checked."}
		hint = "Press 3 to see why, and what would help."
	case len(r.LeftOut) > 0:
		verdict = mark{t.warn, "?", "No findings, with " + plain.Count(len(r.LeftOut), "probe") + " left out."}
	case len(r.Checked)+len(r.Skipped) == 0 && t.engine == nil:
		verdict, hint = mark{t.good, t.tick, "No findings."}, "This report does not list what was checked."
	case len(r.Checked) == 0:
		verdict = mark{t.aid, t.info, "No findings: there was nothing to check here."}
		hint = "Press 3 to see why."
	}
	if a.tiny() {
		return t.prose(verdict.style, verdict.word, a.width)
	}
	room := a.inside(1)
	width := min(room.width, 72)
	lines := spaced(
		hang(verdict.bullet(), t.prose(verdict.style.Bold(true), verdict.word, width-2)),
		t.whatWasRead(width),
		t.probeLines(width),
		t.prose(t.dim, hint, width),
	)
	widest := lipgloss.Width(strings.Join(lines, "\n"))
	if !t.scanned {
		widest = min(width, 50) // or it would shift as each probe ends
	}
	lines = append(make([]string, max((room.height-len(lines))/3, 0)), hang(spaces((room.width-widest)/2), lines)...)
	return t.stack(a, pane{title: t.accent.Render("Findings"), lines: lines, height: room.height})
}
