package tui

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/render"
)

// hideTime is how long no fix is offered after the list has changed under the
// user's hand: longer than a key takes to follow from what the eye saw.
const hideTime = 600 * time.Millisecond

// findingsTab is the list of findings, with the chosen one and its fix.
type findingsTab struct {
	*console
	sieve
	// rows holds the report's findings and those just fixed, which keep their
	// place so that a second press of the key finds nothing else under it.
	rows     []*finding.Finding
	attempts map[string]*attempt
	cursor   cursor
	bench    bench

	// fixHidden also disarms the key that applies it. Hidings tells timers apart.
	fixHidden bool
	hidings   int
}

func (*findingsTab) name() string { return "Findings" }

func (t *findingsTab) chosen() *finding.Finding {
	if len(t.rows) == 0 {
		return nil
	}
	return t.rows[t.cursor.index]
}

// refresh rebuilds the list. The cursor is on the worst finding until a key
// is pressed, and from then on stays on its own. A watch moves no row at all.
func (t *findingsTab) refresh() {
	before := t.chosen()
	var rows []*finding.Finding
	keep := func(f *finding.Finding) {
		if matches(t.words, f.ID, f.Summary, f.Resource, f.Probe, f.Severity.String()) {
			rows = append(rows, f)
		}
	}
	for i, f := range t.report.Findings {
		if !t.attempts[f.ID].mended() {
			keep(&t.report.Findings[i])
		}
	}
	for _, a := range t.attempts {
		if a.mended() {
			keep(&a.Finding)
		}
	}
	slices.SortStableFunc(rows, func(a, b *finding.Finding) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.ID, b.ID))
	})
	if t.watch != nil {
		keepOrder(rows, t.rows, func(f *finding.Finding) string { return f.ID })
	}
	t.rows = rows
	t.cursor.reset(t.cursor.index, len(rows))
	if before == nil && t.watch == nil || len(rows) == 0 {
		return
	}
	if before == nil || t.presses == 0 {
		t.cursor.index = 0
	} else {
		t.choose(before.ID)
	}
	if now := t.chosen(); before == nil || now.ID != before.ID || !reflect.DeepEqual(now.Fixes, before.Fixes) {
		t.hideFix()
	}
}

func (t *findingsTab) choose(id string) {
	if i := slices.IndexFunc(t.rows, func(f *finding.Finding) bool { return f.ID == id }); i >= 0 {
		t.cursor.index = i
	}
}

func (t *findingsTab) hideFix() {
	t.fixHidden = true
	t.hidings++
	this := t.hidings
	t.after(hideTime, func() { t.fixHidden = t.fixHidden && t.hidings != this })
}

// forgetReturned drops the record of a fix whose fault a new scan has found again.
func (t *findingsTab) forgetReturned(report finding.Report) {
	for _, f := range report.Findings {
		if t.attempts[f.ID].mended() {
			delete(t.attempts, f.ID)
		}
	}
}

func (t *findingsTab) bindings() []binding {
	f := t.chosen()
	t.bench.hold(f)
	none := when(f == nil, "No finding is chosen.")
	fix, _ := t.bench.fix()
	var probe, subject string
	if f != nil {
		probe, subject = f.Probe, f.Subject
	}
	log, edit, editAnother, act := t.workKeys(t.subjectOfFinding(f))
	return slices.Concat([]binding{
		{keys: keys("f"), help: "Apply the fix on screen; a disruptive one asks first", hint: "fix", why: cmp.Or(t.whyNoChange(), none, t.whyNoFix()), do: t.fix},
		log, edit, editAnother, act,
		t.undoKey(t.history.latest(f)),
		{keys: keys("F"), help: "Go through all the findings, in repair order", hint: when(len(t.report.Findings) > 1, "guided repair"), why: t.whyNoGuide(), do: t.openGuide},
		t.bench.otherFixKey(),
		t.bench.previousFixKey(),
		t.testKey(probe, subject),
		t.copyKey(f, fix),
		t.wholeKey(f),
		{keys: keys("i"), help: "Ignore the finding from now on, with a reason", hint: "ignore", why: t.whyNoIgnore(f), do: func() { t.askIgnore(*f) }},
	}, movingKeys(&t.cursor), detailKeys(&t.bench.scroll))
}

func (t *findingsTab) whyNoFix() string {
	f := t.chosen()
	if f == nil {
		return ""
	}
	return cmp.Or(
		when(t.attempts[f.ID].settled(), "This one has been dealt with. Press r to look at it afresh."),
		when(t.fixHidden, "The list has just changed, so nothing was applied. Read this fix, then press f."),
		when(t.bench.whyNoFix() != "" && t.scanning() && !t.quiet, "Wait for the scan to end: it may find a fix."),
		t.bench.whyNoFix(),
	)
}

// fix applies a safe fix whose steps are all in sight, and asks about any other.
func (t *findingsTab) fix() {
	fix, _ := t.bench.fix()
	request := finding.Request{Finding: *t.chosen(), Fix: fix}
	worseMayCome := !t.scanned && !request.Finding.Matters()
	if fix.Risk == finding.Safe && t.bench.inSight && !worseMayCome {
		t.apply(request, nil)
		return
	}
	t.confirmFix(request, func() { t.apply(request, nil) })
}

func (c *console) wholeKey(f *finding.Finding) binding {
	return binding{keys: keys("enter"), help: "Show the whole finding, and its rule's page", hint: "details", why: when(f == nil, "No finding is chosen."), do: func() {
		c.show(c.findingTitle(*f), func(width int) []string { return c.wholeFinding(*f, c.rule(f.Rule), width) })
	}}
}

func (c *console) rule(code string) finding.Rule {
	if c.options.Rule == nil {
		return finding.Rule{}
	}
	return c.options.Rule(code)
}

func (c *console) findingTitle(f finding.Finding) string {
	m := c.severity(f.Severity)
	if tried := c.findings.attempts[f.ID]; tried.mended() {
		m = c.status(tried.outcome.Status)
	}
	return m.String() + " " + c.bold.Render(c.clean(cmp.Or(c.rule(f.Rule).Title, f.Rule)))
}

func (t *findingsTab) view(a area) []string {
	f := t.chosen()
	t.bench.hold(f)
	l := list{title: t.filtered("Findings", t.words), cursor: &t.cursor, empty: emptyList(t.words, "")}
	if f == nil && t.words == "" {
		return t.noFindings(a)
	}
	standing := func(i int) (*finding.Finding, mark) {
		f := t.rows[i]
		if a := t.attempts[f.ID]; a.mended() {
			return f, t.status(a.outcome.Status)
		}
		return f, t.severity(f.Severity)
	}
	var tried *attempt
	if f != nil {
		tried = t.attempts[f.ID]
	}
	t.bench.tried, t.bench.fixHidden = tried, t.fixHidden
	return t.bench.view(t.console, a, t.findingList(l, a, standing))
}

// findingList gives l its rows: one line each, or two where there is room.
func (c *console) findingList(l list, a area, standing func(index int) (*finding.Finding, mark)) list {
	offer := func(f *finding.Finding) string {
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
	const markWidth, offerWidth = 10, 11
	if a.wide() {
		l.rowHeight = 2
		l.row = func(i, width int) []string {
			f, m := standing(i)
			label := c.fit(m.String(), max(markWidth, ansi.StringWidth(m.String())+1))
			return []string{
				label + c.bold.Render(c.fitEnd(c.clean(f.Subject), width-ansi.StringWidth(label))),
				spaces(markWidth) + c.apart(c.dim.Render(c.clean(f.Rule)), offer(f), width-markWidth),
			}
		}
		return l
	}
	ruleWidth := 0
	for i := range l.total {
		f, _ := standing(i)
		ruleWidth = max(ruleWidth, min(len(f.Rule)+2, 28))
	}
	l.rowHeight = 1
	l.row = func(i, width int) []string {
		f, m := standing(i)
		if width < 60 {
			return []string{m.style.Render(m.sign) + " " + c.fitEnd(c.clean(f.Subject), width-2)}
		}
		line := c.fit(m.String(), max(markWidth, ansi.StringWidth(m.String())+1)) + c.fit(c.dim.Render(c.clean(f.Rule)), ruleWidth-1) + " "
		return []string{c.apart(line+c.fitEnd(c.clean(f.Subject), width-ansi.StringWidth(line)-offerWidth), offer(f), width)}
	}
	return l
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
		row("", "and "+render.Count(rest, "more file"))
	}
	return lines
}

// noFindings says what an empty list means.
func (t *findingsTab) noFindings(a area) []string {
	r := t.report
	verdict := mark{t.good, t.tick, "No findings: " + render.Count(len(r.Checked), "check") + " passed."}
	hint := "Press " + when(len(r.Services) > 0, "2 for each service, or ") + "3 to see everything that was checked."
	switch {
	case !t.scanned:
		verdict, hint = t.busy("Scanning. Findings appear as they come."), ""
	case len(r.Unchecked) > 0:
		verdict = mark{t.warn, "?", "No findings, but " + render.Count(len(r.Unchecked), "thing") + " could not be checked."}
		hint = "Press 3 to see why, and what would help."
	case len(r.LeftOut) > 0:
		verdict = mark{t.warn, "?", "No findings, with " + render.Count(len(r.LeftOut), "probe") + " left out."}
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
		hang(verdict.style.Render(verdict.sign)+" ", t.prose(verdict.style.Bold(true), verdict.word, width-2)),
		t.whatWasRead(width),
		t.probeLines(width),
		t.prose(t.dim, hint, width),
	)
	widest := 0
	for _, line := range lines {
		widest = max(widest, ansi.StringWidth(line))
	}
	if !t.scanned {
		widest = min(width, 50) // or it would shift as each probe ends
	}
	lines = append(make([]string, max((room.height-len(lines))/3, 0)), hang(spaces((room.width-widest)/2), lines)...)
	return t.stack(a.width, pane{title: t.accent.Render("Findings"), lines: lines, height: room.height})
}
