package tui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
)

// A guide walks through the findings in repair order. Its fixes make one run.
type guide struct {
	*console
	// stops is nil until the scan has ended.
	stops  []stop
	cursor cursor
	bench  bench
	run    string
	// pausing keeps a fix's result on screen for a moment. It also keeps a second
	// press of the key from applying the next fix unread.
	pausing bool
	ended   bool
}

// A stop is one finding on the walk.
type stop struct {
	finding.Finding
	// status is empty until the walk has dealt with it.
	status finding.Status
	tried  *attempt
}

// worthAStop leaves out a note whose fix is disruptive: it tells of somebody's
// choice, such as a disabled agent, that a walk must not overturn in passing.
func worthAStop(f finding.Finding) bool {
	fix, fixable := f.Recommended()
	return f.Matters() || fixable && fix.Risk == finding.Safe
}

func (c *console) whyNoGuide() string {
	return cmp.Or(c.whyNoChange(), when(c.scanned && !slices.ContainsFunc(c.report.Findings, worthAStop), "There is nothing to repair."), c.allBarred())
}

// allBarred says why none of the fixes may be applied; empty if one may, or there is only advice.
func (c *console) allBarred() string {
	var barred string
	for _, f := range c.report.Findings {
		for _, fix := range f.Fixes {
			if fix.Risk != finding.Manual && fix.Barred == "" {
				return ""
			}
			barred = cmp.Or(barred, fix.Barred)
		}
	}
	return when(barred != "", "Every fix here "+barred)
}

func (c *console) openGuide() {
	if c.quiet {
		c.abandonScan()
	}
	g := &guide{console: c}
	c.open(g)
	g.advance()
}

func (g *guide) current() *stop {
	if g.stops == nil {
		return nil
	}
	return &g.stops[g.cursor.index]
}

// advance moves to the next finding that needs an answer, once the host has been
// looked at afresh: one fix may have cured the next fault, altered its fix, or brought
// to light why its service is still down.
func (g *guide) advance() {
	if g.ended || g.pausing || g.scanning() || g.changing != "" {
		return
	}
	g.addStops()
	for i := g.cursor.index; i < len(g.stops); i++ {
		s := &g.stops[i]
		if s.status != "" {
			continue
		}
		if fresh, there := g.report.Find(s.ID); there {
			s.Finding, g.cursor.index = fresh, i
			return
		}
		s.status = finding.Gone
	}
	g.end()
}

// addStops puts the findings that the walk does not have yet next in line.
func (g *guide) addStops() {
	known := make(map[string]bool, len(g.stops))
	for _, s := range g.stops {
		known[s.ID] = true
	}
	var fresh []stop
	for _, f := range finding.InRepairOrder(g.report.Findings) {
		if worthAStop(f) && !known[f.ID] {
			fresh = append(fresh, stop{Finding: f})
		}
	}
	g.stops = slices.Insert(g.stops, min(g.cursor.index+1, len(g.stops)), fresh...)
	g.cursor.reset(g.cursor.index, len(g.stops))
}

func (g *guide) waiting() bool {
	s := g.current()
	return s == nil || s.status != "" || g.scanning() || g.changing != ""
}

func (g *guide) bindings() []binding {
	var f *finding.Finding
	if s := g.current(); s != nil {
		f = &s.Finding
	}
	g.bench.hold(f)
	wait := when(g.waiting(), "Wait: the host is being checked.")
	fix, _ := g.bench.fix()
	skip := binding{keys: keys("n", "s"), help: "Skip this finding", hint: "skip", why: wait, do: g.skip}
	const maintenance = "Somebody may be at work on this host. To apply it anyway, stop, and press f on the finding."
	noFix := cmp.Or(g.bench.whyNoFix(), when(fix.NeedsID, maintenance))
	if noFix != "" {
		skip.hint = "next"
	}
	return slices.Concat(
		[]binding{
			{
				keys: keys("y", "f"), help: "Apply the fix on screen", hint: "apply",
				why: cmp.Or(wait, noFix), do: g.accept,
			},
			skip, g.bench.otherFixKey(), g.bench.previousFixKey(), g.copyKey(f, fix), g.wholeKey(f),
		},
		detailKeys(&g.bench.scroll),
		[]binding{
			g.helpKey(g),
			{keys: keys("q", "esc"), help: "Stop, and sum up", hint: "stop", do: g.stop},
		},
	)
}

func (g *guide) accept() {
	s := g.current()
	fix, _ := g.bench.fix()
	request := finding.Request{Finding: s.Finding, Fix: fix, Run: g.run}
	apply := func() {
		g.apply(request, func(tried *attempt) {
			s.status, g.run = tried.outcome.Status, cmp.Or(tried.outcome.Run, g.run)
			if g.ended {
				g.end()
				return
			}
			g.pausing = true
			g.after(hideTime, func() {
				g.pausing = false
				g.advance()
			})
		})
		s.tried = g.findings.attempts[s.ID]
	}
	if g.bench.inSight {
		apply()
		return
	}
	g.confirmFix(request, apply)
}

func (g *guide) skip() {
	s := g.current()
	s.status = finding.Skipped
	if _, fixable := s.Recommended(); !fixable {
		s.status = finding.Advised
	}
	g.advance()
}

func (g *guide) stop() {
	if g.changing != "" {
		g.ended = true
		g.refuse("Stopping as soon as this fix has finished or been rolled back.")
		return
	}
	g.end()
}

// end puts the summary in the guide's place.
func (g *guide) end() {
	g.ended = true
	g.screens = g.screens[:slices.Index(g.screens, screen(g))]
	g.show("Guided repair: summary", g.summary)
}

func (g *guide) view(a area) []string {
	s := g.current()
	if s == nil {
		return g.noFindingsYet(a)
	}
	g.bench.hold(&s.Finding)
	l := g.findingList(list{title: "Guided repair", cursor: &g.cursor}, a, func(i int) (*finding.Finding, mark) {
		s := &g.stops[i]
		if s.status != "" {
			return &s.Finding, g.status(s.status)
		}
		return &s.Finding, g.severity(s.Severity)
	})
	g.bench.tried, g.bench.guided = s.tried, true
	return g.bench.view(g.console, a, l)
}

func (g *guide) noFindingsYet(a area) []string {
	lines := g.prose(g.plain, "The guided repair starts when the scan has ended.", a.width-4)
	if a.tiny() {
		return lines
	}
	room := a.inside(1)
	return g.stack(a.width, pane{title: g.accent.Render("Guided repair"), lines: spaced(lines, g.probeLines(room.width)), height: room.height})
}

// summary says what was fixed, what failed, and what is advice only.
func (g *guide) summary(width int) []string {
	sections := []struct {
		heading  mark
		statuses []finding.Status
	}{
		{mark{g.good, g.tick, "Fixed"}, []finding.Status{finding.Fixed, finding.Gone}},
		{mark{g.warn, g.tick, "Started, to be checked again"}, []finding.Status{finding.Started}},
		{mark{g.bad, g.cross, "Failed"}, []finding.Status{finding.Failed, finding.RolledBack, finding.Refused}},
		{mark{g.warn, g.alert, "Applied, waiting for the manifest"}, []finding.Status{finding.Waiting}},
		{mark{g.aid, g.info, "For you to mend"}, []finding.Status{finding.Advised}},
		{mark{g.dim, g.dot, "Skipped"}, []finding.Status{finding.Skipped}},
		{mark{g.dim, g.dot, "Not reached"}, []finding.Status{""}},
	}
	var blocks [][]string
	for _, section := range sections {
		var lines []string
		n := 0
		for _, s := range g.stops {
			if slices.Contains(section.statuses, s.status) {
				n++
				lines = append(lines, hang("  ", g.prose(g.bold, s.ID, width-2))...)
				lines = append(lines, hang("    ", g.result(s, width-4))...)
			}
		}
		if n > 0 {
			heading := section.heading.saying(fmt.Sprintf("%s: %d", section.heading.word, n))
			blocks = append(blocks, append([]string{heading.String()}, lines...))
		}
	}
	if len(blocks) == 0 {
		return g.prose(g.plain, "Nothing was changed.", width)
	}
	if slices.ContainsFunc(g.stops, func(s stop) bool { return s.status.Changed() && s.tried.outcome.Undoable }) {
		later := when(!g.options.Scratch, ", or later hostmend undo "+g.run)
		blocks = append(blocks, g.prose(g.dim, "To take back what can be undone: u in the list"+later, width))
	}
	return spaced(blocks...)
}

func (g *guide) result(s stop, width int) []string {
	switch {
	case s.tried != nil && s.tried.outcome != nil:
		lines := g.prose(g.plain, s.tried.Fix.Title, width)
		// The message says what was left to do, unless the walk has done that since.
		if next := s.tried.outcome.Next; next == nil || !g.findings.attempts[next.ID].mended() {
			lines = append(lines, g.prose(g.dim, s.tried.outcome.Message, width)...)
		}
		if s.status == finding.Waiting {
			lines = append(lines, g.fixSnippet(s.tried.Fix, width)...)
		}
		return lines
	case s.status == finding.Gone:
		return g.prose(g.plain, "It was no longer found when its turn came.", width)
	case s.status == finding.Advised && len(s.Fixes) > 0:
		return append(g.prose(g.plain, s.Fixes[0].Title, width), g.fixSnippet(s.Fixes[0], width)...)
	default:
		return nil
	}
}
