package tui

import (
	"cmp"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
)

const (
	shortestPause = 3 * time.Second
	// restPerWork keeps a watch under 5% of a core, with room for what the init system spends on its answers.
	restPerWork = 30
)

// A watch scans again and again, and remembers what has come since it began.
type watch struct {
	pause time.Duration
	// spent is the processor time that had been used when its last scan began.
	spent time.Duration
	fresh map[string]bool
}

func (c *console) watchKey() binding {
	key := binding{keys: keys("w"), help: "Watch: scan every few seconds, and mark what is new or gone", hint: "watch"}
	if c.watch != nil {
		key.hint, key.do = "stop watching", func() { c.watch = nil }
		return key
	}
	key.why = when(c.engine == nil, c.options.ReadOnly)
	key.do = func() {
		c.watch = &watch{pause: shortestPause, fresh: map[string]bool{}}
		c.watchOn(c.watch)
	}
	return key
}

// watchOn scans unless the console is busy, and comes back after a pause for as long as w is the watch.
func (c *console) watchOn(w *watch) {
	switch {
	case c.watch != w:
	case c.scanning() || c.changing != "" || c.asking():
		c.after(time.Second, func() { c.watchOn(w) })
	default:
		w.spent = c.options.ProcessorTime()
		c.scanQuietly(func() {
			w.pause = max(shortestPause, restPerWork*(c.options.ProcessorTime()-w.spent))
			c.after(w.pause, func() { c.watchOn(w) })
		})
	}
}

// asking reports whether the user is in the middle of an answer.
func (c *console) asking() bool {
	switch s := c.top().(type) {
	case *page:
		return s.yes != nil
	case *menu, *guide:
		return true
	}
	return c.prompt != nil
}

// compare marks what a new report has gained and lost. A finding that has gone keeps its row.
func (c *console) compare(now finding.Report) {
	was, is := idsOf(c.report), idsOf(now)
	for _, f := range now.Findings {
		c.watch.fresh[f.ID] = c.watch.fresh[f.ID] || !was[f.ID]
	}
	for _, f := range c.report.Findings {
		if is[f.ID] || c.findings.attempts[f.ID].mended() {
			continue
		}
		gone := untried(f, finding.Gone, "No longer found at "+now.Time.Local().Format(time.TimeOnly)+".")
		if u, hidden := now.Hides(f.Probe, f.Subject); hidden {
			gone = untried(f, outOfSight, "It can no longer be checked: "+u.Reason)
		}
		c.findings.attempts[f.ID] = gone
	}
}

// outOfSight stands where a finding has left the report though nothing shows that its fault has gone.
const outOfSight finding.Status = "unknown"

func idsOf(r finding.Report) map[string]bool {
	ids := map[string]bool{}
	for _, f := range r.Findings {
		ids[f.ID] = true
	}
	for _, i := range r.Ignored {
		ids[i.ID] = true
	}
	return ids
}

// isNew reports whether w, which may be nil, has seen a finding appear.
func (w *watch) isNew(id string) bool { return w != nil && w.fresh[id] }

// keepOrder sorts rows as they stood before, with newcomers last.
func keepOrder[T any](rows, before []T, name func(T) string) {
	place := make(map[string]int, len(before))
	for i, row := range before {
		place[name(row)] = i - len(before)
	}
	slices.SortStableFunc(rows, func(a, b T) int { return cmp.Compare(place[name(a)], place[name(b)]) })
}
