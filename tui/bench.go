package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// A bench is a list of findings, with the chosen one and one of its fixes next to it.
type bench struct {
	*console
	list[*finding.Finding]
	// attempts has, by ID, what has been done about each finding.
	attempts map[string]*attempt
	// fixHidden keeps the fix off the screen, and disarms the key that applies it.
	fixHidden bool
	// guided says that one key applies a disruptive fix too.
	guided bool
	// held is the finding on screen, and choice the index of its fix.
	held   *finding.Finding
	choice int
	// inSight says that the last frame showed every step of that fix.
	inSight bool
}

func benchFor(c *console, heading string) bench {
	return bench{console: c, list: list[*finding.Finding]{heading: heading}, attempts: map[string]*attempt{}}
}

// hold takes up the chosen finding, which may be nil. Another than before starts at its top and its first fix.
func (b *bench) hold() *finding.Finding {
	f := b.chosen()
	if f == nil || b.held == nil || b.held.ID != f.ID || b.choice >= max(len(f.Fixes), 1) {
		b.choice, b.details, b.inSight = 0, scroll{}, false
	}
	b.held = f
	return f
}

// tried returns the attempt on the finding that is held; nil if there is none.
func (b *bench) tried() *attempt {
	if b.held == nil {
		return nil
	}
	return b.attempts[b.held.ID]
}

// fix returns the one that is chosen, and how many there are to choose from.
func (b *bench) fix() (fix finding.Fix, choices int) {
	if b.held == nil || len(b.held.Fixes) == 0 {
		return fix, 0
	}
	return b.held.Fixes[b.choice], len(b.held.Fixes)
}

func (b *bench) whyNoFix() string {
	fix, choices := b.fix()
	return cmp.Or(
		when(choices == 0, "No fix is known for this finding."),
		when(fix.Risk == finding.Manual, "This is advice, for you to follow: hostmend changes nothing."),
		when(fix.Barred != "", "This fix "+fix.Barred),
	)
}

func (b *bench) choiceKeys() (next, before binding) {
	_, n := b.fix()
	why := when(n < 2 || b.tried().showing(), "There is no other fix to choose.")
	next = binding{keys: keys("l", "right"), help: "Choose the finding's next fix", hint: "other fix", why: why}
	before = binding{keys: keys("h", "left"), help: "Choose the fix before", why: why}
	next.do, before.do = func() { b.choice = (b.choice + 1) % n }, func() { b.choice = (b.choice + n - 1) % n }
	return next, before
}

// layOut draws the list, the finding and its fix: side by side or stacked.
func (b *bench) layOut(a area) []string {
	f, rows := b.hold(), look[*finding.Finding]{row: b.findingRow(a)}
	b.inSight = false
	switch {
	case a.tiny() || f == nil:
		return b.draw(&b.theme, a, rows)
	case !a.wide():
		room := a.inside(3)
		about, repair, listed, _ := b.panes(room, len(b.rows), room.height)
		return b.stack(a, b.rowsPane(&b.theme, area{room.width, listed}, rows), about, repair)
	}

	left, right := a.split()
	room := left.inside(2)
	probes := pane{title: b.accent.Render("Probes"), lines: b.probeLines(room.width)}
	probes.height = min(len(probes.lines), room.height/3)
	lists := b.stack(left, b.rowsPane(&b.theme, area{room.width, room.height - probes.height}, rows), probes)

	room = right.inside(2)
	about, repair, _, spare := b.panes(room, 0, 1)
	rule := b.options.Rule(f.Rule)
	page := pane{title: b.dim.Render("About " + b.clean(rule.Code))}
	for paragraph := range strings.SplitSeq(rule.Explanation, "\n\n") {
		longer := spaced(page.lines, b.paragraphs(b.dim, paragraph, min(room.width, readable)))
		if len(longer) > spare-2 {
			break
		}
		page.lines = longer
	}
	// A rule's page describes every form of a fault. That misleads beside a known cause, or once it is fixed.
	knownCause := f.Because != "" && f.Because != finding.UnknownCause
	if page.height = len(page.lines); page.height == 0 || knownCause || b.tried().mended() {
		repair.height += spare
		return beside(lists, b.stack(right, about, repair))
	}
	repair.height += spare - page.height - 1
	return beside(lists, b.stack(right, about, repair, page))
}

// mostTellingLines is how much of a finding's proof gets its room before the list does.
const mostTellingLines = 8

// panes shares room among the finding, its fix and a list of this many rows.
// The first part of the proof and the fix's steps come first; the rest scrolls.
// The finding also gets up to margin of the lines that are left over.
func (b *bench) panes(room area, listed, margin int) (about, repair pane, rows, spare int) {
	f, width := *b.held, min(room.width, readable)
	about = pane{title: b.findingTitle(f), corner: b.dim.Render(b.clean(f.Resource))}
	if f.Said != "" {
		f.Log = []string{f.Said} // enter and L show the rest
	}
	f.Changes = f.Changes.Last(3)
	summary := b.prose(b.bold, f.Summary, width)
	first, second := b.proof(f, width, room.width)
	if b.tried().mended() {
		summary, about.corner = b.stateNow(f, width), b.dim.Render("as it is now")
		first, second = b.prose(b.dim, "Before: "+f.Summary, width), nil
	}
	about.lines = spaced(summary, first, second)
	telling := min(len(first), mostTellingLines)
	repair, steps := b.fixPane(width)

	spare = room.height
	grant := func(height *int, wanted int) {
		more := max(min(wanted-*height, spare), 0)
		*height, spare = *height+more, spare-more
	}
	head := len(summary) + telling
	grant(&rows, min(listed, 1))
	grant(&repair.height, 1)
	grant(&about.height, min(telling+1, room.height*2/3))
	grant(&repair.height, min(steps, 4))
	grant(&about.height, head)
	grant(&repair.height, min(steps, 7))
	if fix, _ := b.fix(); (fix.Risk == finding.Safe || b.guided) && steps-repair.height <= spare {
		// One key applies it only if it is whole, which is worth a short list.
		grant(&repair.height, steps)
	}
	grant(&rows, min(listed, max(room.height/4, 3)))
	if steps-repair.height <= spare {
		grant(&repair.height, steps)
	}
	grant(&about.height, min(len(about.lines), head+2))
	grant(&repair.height, min(len(repair.lines), room.height/3))
	grant(&about.height, min(len(about.lines), room.height/2))
	grant(&repair.height, len(repair.lines))
	grant(&about.height, len(about.lines))

	if about.height <= head+1 && about.height < len(about.lines) {
		// No room for blank lines, and perhaps not for the whole summary.
		if n := max(about.height-telling, 1); n < len(summary) && b.details.top == 0 {
			summary = append(summary[:n-1], b.fit(summary[n-1]+" "+b.more, width))
			second = append(second, "") // something to scroll to, which brings the rest back
		}
		about.lines = slices.Concat(summary, first, second)
	}
	switch hidden := len(repair.lines) - repair.height; {
	case hidden > 0 && b.tried().showing():
		repair.top = hidden // the latest step, or the outcome
	case hidden > 0 && repair.height > 1 && repair.height != steps:
		repair.lines[repair.height-1] = b.moreLines(hidden+1, "enter shows all")
	}
	b.inSight = repair.height >= steps

	grant(&about.height, about.height+margin)
	about = b.details.over(about)
	last := about.height - 1
	if hidden := len(about.lines) - last; hidden > 1 && about.top == 0 && about.height > head {
		about.lines[last] = b.moreLines(hidden, "J scrolls, enter shows all")
	}
	return about, repair, rows, spare
}

// stateNow says how the subject of a finding that has gone stands in the latest scan.
func (b *bench) stateNow(f finding.Finding, width int) []string {
	if b.scanning() && !b.quiet {
		return []string{b.busy("Looking at it again" + b.more).String()}
	}
	if s, ok := b.serviceOf(f); ok {
		return b.accounts(finding.Finding{Declared: s.Declared, Seen: s.Seen, Actual: s.Actual}, width)
	}
	for _, check := range slices.Concat(b.report.Checked, b.report.Skipped) {
		if check.Subject == f.Subject {
			return b.prose(b.plain, f.Subject+": "+check.Detail, width)
		}
	}
	return b.prose(b.plain, "The last scan reports nothing about "+f.Subject+".", width)
}

// moreLines says how to reach the lines that a pane has no room for.
func (t *theme) moreLines(hidden int, how string) string {
	return t.dim.Render(t.more + " " + plain.Count(hidden, "more line") + ": " + how)
}

// fixPane shows the fix, or what came of it. Its first steps lines matter most.
func (b *bench) fixPane(width int) (p pane, steps int) {
	p.title = b.accent.Render("Fix")
	tried := b.tried()
	fix, choices := b.fix()
	switch {
	case tried.showing():
		p.corner = b.terms(tried.Fix)
		p.lines = tried.lines(b.app, width)
		return p, len(p.lines)
	case b.fixHidden:
		p.lines = b.prose(b.dim, "The list has just changed"+b.more, width)
		return p, 1
	case choices == 0:
		p.lines = b.prose(b.dim, "No fix is known for this finding.", width)
		return p, 1
	}
	p.title = b.accent.Render(fixHeading(b.choice, choices)) + when(choices > 1, " "+b.dim.Render(b.sideways))
	p.corner = b.terms(fix)
	if tried != nil {
		p.lines = b.outcome(*tried.outcome, width)
	}
	p.lines = slices.Concat(p.lines, b.prose(b.bold, fix.Title, width), b.fixSteps(fix, width))
	steps = len(p.lines)
	p.lines = append(p.lines, b.fixDetail(fix, width)...)
	if fix.Risk != finding.Safe {
		steps = len(p.lines) // what may be lost is part of what is agreed to
	}
	p.lines = append(p.lines, b.fixSnippet(fix, width)...)
	if fix.Risk == finding.Manual {
		steps = min(len(p.lines), 7) // advice has nothing else to show
	}
	return p, steps
}
