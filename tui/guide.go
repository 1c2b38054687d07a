package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
)

// A guide walks through the findings in repair order. It has no rows until the scan has ended.
type guide struct {
	bench
	// run is the one that all its fixes make.
	run string
	// pausing keeps a fix's result on screen for a moment. It also keeps a second
	// press of the key from applying the next fix unread.
	pausing bool
	ended   bool
}

// worthAStop leaves out a note whose fix is disruptive: it tells of somebody's
// choice, such as a disabled agent, that a walk must not overturn in passing.
func worthAStop(f finding.Finding) bool {
	fix, fixable := f.Recommended()
	return f.Matters() || fixable && fix.Risk == finding.Safe
}

func (c *console) guideKey() binding {
	nothing := when(c.scanned && !slices.ContainsFunc(c.report.Findings, worthAStop), "There is nothing to repair.")
	return binding{
		keys: keys("F"), help: "Go through all the findings, in repair order", do: c.openGuide,
		hint: when(len(c.report.Findings) > 1, "guided repair"), why: cmp.Or(c.whyNoChange(), nothing, c.allBarred()),
	}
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
	g := &guide{bench: benchFor(c, "Guided repair")}
	g.guided = true
	c.open(g)
	g.advance()
}

// advance moves to the next finding that needs an answer, once the host has been
// looked at afresh: one fix may have cured the next fault, altered its fix, or brought
// to light why its service is still down.
func (g *guide) advance() {
	if g.ended || g.pausing || g.scanning() || g.changing != "" {
		return
	}
	g.addStops()
	for i := g.index; i < len(g.rows); i++ {
		f := g.rows[i]
		if g.attempts[f.ID] != nil {
			continue
		}
		if fresh, there := g.report.Find(f.ID); there {
			g.rows[i], g.index = &fresh, i
			return
		}
		g.attempts[f.ID] = untried(*f, finding.Gone, "It was no longer found when its turn came.")
	}
	g.end()
}

// addStops puts the findings that the walk does not have yet next in line.
func (g *guide) addStops() {
	known := make(map[string]bool, len(g.rows))
	for _, f := range g.rows {
		known[f.ID] = true
	}
	var fresh []*finding.Finding
	for _, f := range finding.InRepairOrder(g.report.Findings) {
		if worthAStop(f) && !known[f.ID] {
			fresh = append(fresh, &f)
		}
	}
	g.rows = slices.Insert(g.rows, min(g.index+1, len(g.rows)), fresh...)
}

func (g *guide) bindings() []binding {
	const maintenance = "Somebody may be at work on this host. To apply it anyway, stop, and press f on the finding."
	waiting := g.hold() == nil || g.tried() != nil || g.scanning() || g.changing != ""
	wait := when(waiting, "Wait: the host is being checked.")
	fix, _ := g.fix()
	noFix := cmp.Or(g.whyNoFix(), when(fix.NeedsID, maintenance))
	apply := binding{keys: keys("y", "f"), help: "Apply the fix on screen", hint: "apply", do: g.accept}
	apply.why = cmp.Or(wait, noFix)
	skip := binding{keys: keys("n", "s"), help: "Skip this finding", hint: "skip", why: wait, do: g.skip}
	if noFix != "" {
		skip.hint = "next"
	}
	nextFix, fixBefore := g.choiceKeys()
	return slices.Concat(
		[]binding{apply, skip, nextFix, fixBefore, g.copyKey(), g.wholeKey()},
		detailKeys(&g.details),
		[]binding{g.helpKey(g), {keys: keys("q", "esc"), help: "Stop, and sum up", hint: "stop", do: g.stop}},
	)
}

func (g *guide) accept() {
	fix, _ := g.fix()
	request := finding.Request{Finding: *g.held, Fix: fix, Run: g.run}
	apply := func() {
		g.attempts[request.Finding.ID] = g.apply(request, func(o finding.Outcome) {
			g.run = cmp.Or(o.Run, g.run)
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
	}
	if g.inSight {
		apply()
		return
	}
	g.confirmFix(request, apply)
}

func (g *guide) skip() {
	passed := untried(*g.held, finding.Skipped, "")
	if _, fixable := g.held.Recommended(); !fixable {
		passed.outcome.Status = finding.Advised
		if len(g.held.Fixes) > 0 {
			passed.Fix = g.held.Fixes[0]
		}
	}
	g.attempts[g.held.ID] = passed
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
	if len(g.rows) > 0 {
		return g.layOut(a)
	}
	room := a.inside(1)
	lines := g.prose(g.plain, "The guided repair starts when the scan has ended.", room.width)
	lines = spaced(lines, g.probeLines(room.width))
	return g.stack(a, pane{title: g.accent.Render(g.heading), lines: lines, height: room.height})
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
		stops := lists.Where(g.rows, func(f *finding.Finding) bool {
			return slices.Contains(section.statuses, g.attempts[f.ID].status())
		})
		if len(stops) > 0 {
			heading := section.heading.saying(fmt.Sprintf("%s: %d", section.heading.word, len(stops)))
			lines := []string{heading.String()}
			for _, f := range stops {
				lines = append(lines, hang("  ", g.prose(g.bold, f.ID, width-2))...)
				lines = append(lines, hang("    ", g.result(g.attempts[f.ID], width-4))...)
			}
			blocks = append(blocks, lines)
		}
	}
	if len(blocks) == 0 {
		return g.prose(g.plain, "Nothing was changed.", width)
	}
	undoable := func(a *attempt) bool { return a.status().Changed() && a.outcome.Undoable }
	if slices.ContainsFunc(slices.Collect(maps.Values(g.attempts)), undoable) {
		later := when(!g.options.Scratch, ", or later hostmend undo "+g.run)
		blocks = append(blocks, g.prose(g.dim, "To take back what can be undone: u in the list"+later, width))
	}
	return spaced(blocks...)
}

func (g *guide) result(tried *attempt, width int) []string {
	if tried.status() == "" {
		return nil
	}
	lines := g.prose(g.plain, tried.Fix.Title, width)
	// The message says what was left to do, unless the walk has done that since.
	if next := tried.outcome.Next; next == nil || !g.findings.attempts[next.ID].mended() {
		lines = append(lines, g.prose(g.dim, tried.outcome.Message, width)...)
	}
	if tried.ended(finding.Waiting, finding.Advised) {
		lines = append(lines, g.fixSnippet(tried.Fix, width)...)
	}
	return lines
}
