package render

import (
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// The lines that a brief report may take. What was not checked is never cut to fit them.
const (
	healthyLines = 10
	screenLines  = 24
	// leastLines is what a fault gets however long the rest is.
	leastLines = 12
)

// brief is the report without what is healthy. It shows as much of each fault as fits a screen.
func (p *page) brief(r finding.Report) {
	faults := lists.Where(r.Findings, finding.Finding.Matters)
	whole := func(p *page, faults []finding.Finding, showNotes func(*page, []finding.Finding)) {
		p.troubles(r, faults, showNotes)
		p.paragraph("", whatWasRead(r)+" --all shows more.")
		p.order(nextCommand(r))
	}

	room, limit := screenLines, healthyLines
	if len(faults) == 1 {
		limit = screenLines
		room = max(screenLines-p.height(func(p *page) { whole(p, nil, (*page).noteIDs) }), leastLines)
	}
	for i, f := range faults {
		faults[i] = p.abridged(f, room)
	}
	if len(faults) > 1 || p.height(func(p *page) { whole(p, faults, (*page).notes) }) <= limit {
		whole(p, faults, (*page).notes)
	} else {
		whole(p, faults, (*page).noteIDs)
	}
}

// height returns the lines that write would add to an empty page.
func (p *page) height(write func(*page)) int {
	trial := page{Text: p.Text}
	write(&trial)
	return strings.Count(trial.out.String(), "\n")
}

// abridged returns f with as many of its parts as fit in room lines, the most telling first.
func (p *page) abridged(f finding.Finding, room int) finding.Finding {
	titles := lists.Map(f.Fixes, func(fix finding.Fix) finding.Fix {
		return finding.Fix{Title: fix.Title, Risk: fix.Risk, Undoable: fix.Undoable, Barred: fix.Barred}
	})
	short := finding.Finding{ID: f.ID, Severity: f.Severity, Summary: f.Summary, Wrong: f.Wrong}
	short.Fixes = titles[:min(len(titles), 1)]
	try := func(add func(*finding.Finding)) {
		longer := short
		longer.Fixes, longer.Evidence = slices.Clone(short.Fixes), slices.Clip(short.Evidence)
		if add(&longer); p.height(func(p *page) { p.findings(longer) }) <= room {
			short = longer
		}
	}

	try(func(s *finding.Finding) { s.Declared, s.Seen, s.Actual = f.Declared, f.Seen, f.Actual })
	if len(f.Fixes) > 0 {
		try(func(s *finding.Finding) { s.Fixes[0].Detail = f.Fixes[0].Detail })
		try(func(s *finding.Finding) { s.Fixes[0] = f.Fixes[0] })
	}
	for _, fact := range f.WithoutSymptoms().Evidence {
		try(func(s *finding.Finding) { s.Evidence = append(s.Evidence, fact) })
	}
	if f.Changes != nil && len(f.Changes.List) > 0 {
		last := f.Changes.List[len(f.Changes.List)-1]
		try(func(s *finding.Finding) { s.Evidence = append(s.Evidence, "The last change: "+last.String()+".") })
	}
	try(func(s *finding.Finding) { s.Log = f.Log[max(len(f.Log)-3, 0):] })
	try(func(s *finding.Finding) { s.Fixes = append(s.Fixes, titles[len(s.Fixes):]...) })
	try(func(s *finding.Finding) { s.Because = f.Because })
	try(func(s *finding.Finding) { s.Tables = f.Tables })
	try(func(s *finding.Finding) { s.Fixes = f.Fixes })
	return short
}

func (p *page) noteIDs(notes []finding.Finding) {
	if ids := lists.Map(notes, func(f finding.Finding) string { return f.ID }); ids != nil {
		p.paragraph(p.paint(bold, "Notes: "), some(ids, 2))
	}
}

// whatWasRead says in a sentence what a report vouches for.
func whatWasRead(r finding.Report) string {
	var parts []string
	if n := len(r.Services); n > 0 {
		parts = append(parts, plain.Count(n, "service"))
	}
	for _, group := range lists.GroupBy(r.Sources, func(s finding.Source) string { return s.Manager }) {
		newest := slices.MaxFunc(group, func(a, b finding.Source) int { return a.Time.Compare(b.Time) })
		part := plain.Count(len(group), newest.Manager+" file")
		if newest.Manager == "" {
			part = "what you declared"
		} else if !newest.Time.IsZero() && !r.Time.IsZero() {
			part += " (" + age(r.Time.Sub(newest.Time)) + ")"
		}
		parts = append(parts, part)
	}
	if len(r.Sources) == 0 {
		parts = append(parts, "no declarations")
	}
	return "Read " + plain.List(parts, len(parts)) + "."
}
