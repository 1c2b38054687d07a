package run

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// compiling is how long before a file is written its template may have been filled in.
const compiling = 2 * time.Minute

var (
	epochSeconds = lazy.Regexp(`\b\d{10}\b`)
	timeOfDay    = lazy.Regexp(`\d\d:\d\d:\d\d`)
)

// stampLine returns the line on which a file that is as the run wrote it gives the time of that; 0 if none does.
func (c collector) stampLine(t touch) int {
	if t.Property != "content" || t.now == "" || t.undone {
		return 0
	}
	content, _ := c.Files.ReadFile(t.path, maxFile) // it has just been read for its checksum
	written, number := c.changed(t), 0
	for line := range bytes.Lines(content) {
		if number++; givesTime(line, written.In(c.Clock.Now().Location())) || givesTime(line, written.UTC()) {
			return number
		}
	}
	return 0
}

// givesTime reports whether a line has a time just before written: in seconds since 1970, or with its year.
func givesTime(line []byte, written time.Time) bool {
	justBefore := func(at time.Time) bool { return !at.After(written.Add(time.Second)) && written.Sub(at) < compiling }
	for _, digits := range epochSeconds().FindAll(line, -1) {
		if seconds, _ := strconv.ParseInt(string(digits), 10, 64); justBefore(time.Unix(seconds, 0)) {
			return true
		}
	}
	if !bytes.Contains(line, []byte(strconv.Itoa(written.Year()))) {
		return false
	}
	for _, clock := range timeOfDay().FindAll(line, -1) {
		text := written.Format(time.DateOnly) + " " + string(clock)
		at, err := time.ParseInLocation(time.DateTime, text, written.Location())
		if err == nil && justBefore(at) {
			return true
		}
	}
	return false
}

// judgeStamps finds the files whose declared content holds the time, and so is new in every run.
func (r lastRun) judgeStamps(result *finding.Result) {
	if !slices.ContainsFunc(r.touches, func(t touch) bool { return t.stampLine > 0 }) {
		return
	}
	unbroken := map[string]bool{}
	for _, streak := range r.Streaks() {
		unbroken[streak.Ref()] = streak.Runs > min(len(r.Earlier), declared.EveryRun-1)
	}
	for _, t := range r.touches {
		if t.stampLine == 0 || t.Within || !unbroken[t.Ref()] {
			continue
		}
		found := repeating(contentStamped, t.path, t.Clause()+" puts the time in its file", t.Resource,
			r.chains().From(t.Ref()))
		found.Severity, found.File, found.Line = r.severity(found.Severity), t.path, t.stampLine
		found.Seen = "other content, at the start of the last run"
		found.Actual = "line " + strconv.Itoa(t.stampLine) + " gives the time at which the last run wrote it"
		found.Fixes = []finding.Fix{finding.Advice("Take the time out of its template",
			"A header such as \"generated at\" is the usual cause. If you wrote that time yourself just now, the "+
				"next run clears this.")}
		result.Found(found)
	}
}
