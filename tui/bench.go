package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/render"
)

// A bench shows one finding and one of its fixes, next to the list it came from.
type bench struct {
	finding *finding.Finding
	// tried is the attempt at its fix, if any. FixHidden keeps that fix off the screen.
	tried     *attempt
	fixHidden bool
	// guided says that one key applies a disruptive fix too.
	guided bool
	// choice is the index of the fix.
	choice int
	scroll scroll
	// head is how many lines the summary and the first part of the proof take.
	head int
	// inSight says that the last frame showed every step of that fix.
	inSight bool
}

// hold puts f on the bench. Another finding starts at its top and its first fix.
func (b *bench) hold(f *finding.Finding) {
	if f == nil || b.finding == nil || b.finding.ID != f.ID || b.choice >= max(len(f.Fixes), 1) {
		*b = bench{}
	}
	b.finding = f
}

func (b *bench) fixes() []finding.Fix {
	if b.finding == nil {
		return nil
	}
	return b.finding.Fixes
}

func (b *bench) fix() (finding.Fix, bool) {
	if len(b.fixes()) == 0 {
		return finding.Fix{}, false
	}
	return b.fixes()[b.choice], true
}

func (b *bench) whyNoFix() string {
	fix, ok := b.fix()
	return cmp.Or(
		when(!ok, "No fix is known for this finding."),
		when(fix.Risk == finding.Manual, "This is advice, for you to follow: hostmend changes nothing."),
		when(fix.Barred != "", "This fix "+fix.Barred),
	)
}

func (b *bench) turn(by int) binding {
	n := len(b.fixes())
	return binding{why: when(n < 2 || b.tried.showing(), "There is no other fix to choose."), do: func() { b.choice = (b.choice + by + n) % n }}
}

func (b *bench) otherFixKey() binding {
	key := b.turn(1)
	key.keys, key.help, key.hint = keys("l", "right"), "Choose the finding's next fix", "other fix"
	return key
}

func (b *bench) previousFixKey() binding {
	key := b.turn(-1)
	key.keys, key.help = keys("h", "left"), "Choose the fix before"
	return key
}

// view lays out the list, the finding and its fix: side by side or stacked.
func (b *bench) view(c *console, a area, l list) []string {
	b.inSight = false
	switch {
	case a.tiny():
		return c.listPane(l, a).lines
	case b.finding == nil:
		return c.stack(a.width, c.listPane(l, a.inside(1)))
	case !a.wide():
		room := a.inside(3)
		about, repair, rows, spare := b.panes(c, room, l.total)
		about.height += spare
		return c.stack(a.width, c.listPane(l, area{room.width, rows}), b.scrolled(c, about), repair)
	}

	left, right := a.split()
	room := left.inside(2)
	probes := pane{title: c.accent.Render("Probes"), lines: c.probeLines(room.width)}
	probes.height = min(len(probes.lines), room.height/3)
	lists := c.stack(left.width, c.listPane(l, area{room.width, room.height - probes.height}), probes)

	room = right.inside(2)
	about, repair, _, spare := b.panes(c, room, 0)
	if spare > 0 {
		about.height, spare = about.height+1, spare-1
	}
	rule := c.rule(b.finding.Rule)
	page := pane{title: c.dim.Render("About " + c.clean(rule.Code))}
	for paragraph := range strings.SplitSeq(rule.Explanation, "\n\n") {
		longer := spaced(page.lines, c.paragraphs(c.dim, paragraph, min(room.width, readable)))
		if len(longer) > spare-2 {
			break
		}
		page.lines = longer
	}
	// A rule's page describes every form of a fault. That misleads beside a known cause, or once it is fixed.
	knownCause := b.finding.Because != "" && b.finding.Because != finding.UnknownCause
	if page.height = len(page.lines); page.height == 0 || knownCause || b.tried.mended() {
		repair.height += spare
		return beside(lists, c.stack(right.width, b.scrolled(c, about), repair))
	}
	repair.height += spare - page.height - 1
	return beside(lists, c.stack(right.width, b.scrolled(c, about), repair, page))
}

// mostTellingLines is how much of a finding's proof gets its room before the list does.
const mostTellingLines = 8

// panes shares room among the finding, its fix and a list of this many rows.
// The first part of the proof and the fix's steps come first; the rest scrolls.
func (b *bench) panes(c *console, room area, listed int) (about, repair pane, rows, spare int) {
	f, width := *b.finding, min(room.width, readable)
	about = pane{title: c.findingTitle(f), corner: c.dim.Render(c.clean(f.Resource))}
	if f.Said != "" {
		f.Log = []string{f.Said} // enter and L show the rest
	}
	f.Changes = f.Changes.Last(3)
	summary := c.prose(c.bold, f.Summary, width)
	first, second := c.proof(f, width, room.width)
	if b.tried.mended() {
		summary, about.corner = c.stateNow(f, width), c.dim.Render("as it is now")
		first, second = c.prose(c.dim, "Before: "+f.Summary, width), nil
	}
	about.lines = spaced(summary, first, second)
	telling := min(len(first), mostTellingLines)
	repair, steps := b.fixPane(c, width)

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
		if n := max(about.height-telling, 1); n < len(summary) && b.scroll.top == 0 {
			summary = append(summary[:n-1], c.fit(summary[n-1]+" "+c.more, width))
			second = append(second, "") // something to scroll to, which brings the rest back
		}
		about.lines = slices.Concat(summary, first, second)
	}
	switch hidden := len(repair.lines) - repair.height; {
	case hidden > 0 && b.tried.showing():
		repair.top = hidden // the latest step, or the outcome
	case hidden > 0 && repair.height > 1 && repair.height != steps:
		repair.lines[repair.height-1] = c.dim.Render(c.more + " " + render.Count(hidden+1, "more line") + ": enter shows all")
	}
	b.inSight = repair.height >= steps
	b.head = head
	return about, repair, rows, spare
}

// stateNow says how the subject of a finding that has gone stands in the latest scan.
func (c *console) stateNow(f finding.Finding, width int) []string {
	if c.scanning() && !c.quiet {
		return []string{c.busy("Looking at it again" + c.more).String()}
	}
	if s, ok := c.serviceOf(f); ok {
		return c.accounts(finding.Finding{Declared: s.Declared, Seen: s.Seen, Actual: s.Actual}, width)
	}
	for _, check := range slices.Concat(c.report.Checked, c.report.Skipped) {
		if check.Subject == f.Subject {
			return c.prose(c.plain, f.Subject+": "+check.Detail, width)
		}
	}
	return c.prose(c.plain, "The last scan found nothing to say of "+f.Subject+".", width)
}

// scrolled returns the finding's pane, saying how to reach what is below it.
func (b *bench) scrolled(c *console, about pane) pane {
	about = b.scroll.over(about)
	last := about.top + about.height - 1
	if hidden := len(about.lines) - last; hidden > 1 && about.top == 0 && about.height > b.head {
		about.lines[last] = c.dim.Render(c.more + " " + render.Count(hidden, "more line") + ": J scrolls, enter shows all")
	}
	return about
}

// fixPane shows the fix, or what came of it. Its first steps lines matter most.
func (b *bench) fixPane(c *console, width int) (p pane, steps int) {
	p.title = c.accent.Render("Fix")
	fix, known := b.fix()
	switch {
	case b.tried.showing():
		p.corner = c.terms(b.tried.Fix)
		p.lines = b.tried.lines(c.app, width)
		return p, len(p.lines)
	case b.fixHidden:
		p.lines = c.prose(c.dim, "The list has just changed"+c.more, width)
		return p, 1
	case !known:
		p.lines = c.prose(c.dim, "No fix is known for this finding.", width)
		return p, 1
	}
	p.title = c.accent.Render(fixHeading(b.choice, len(b.fixes()))) + when(len(b.fixes()) > 1, " "+c.dim.Render(c.sideways))
	p.corner = c.terms(fix)
	if b.tried != nil {
		p.lines = c.outcome(*b.tried.outcome, width)
	}
	p.lines = slices.Concat(p.lines, c.prose(c.bold, fix.Title, width), c.fixSteps(fix, width))
	steps = len(p.lines)
	p.lines = append(p.lines, c.fixDetail(fix, width)...)
	if fix.Risk != finding.Safe {
		steps = len(p.lines) // what may be lost is part of what is agreed to
	}
	p.lines = append(p.lines, c.fixSnippet(fix, width)...)
	if fix.Risk == finding.Manual {
		steps = min(len(p.lines), 7) // advice has nothing else to show
	}
	return p, steps
}
