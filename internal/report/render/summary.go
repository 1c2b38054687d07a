package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/plain"
)

const minuteLayout = "2006-01-02 15:04 MST"

// worstFirst lists the severities.
var worstFirst = []finding.Severity{finding.Error, finding.Warning, finding.Note}

// verdict sums a report up: "1 error, 2 notes, 3 not checked".
func verdict(r finding.Report) string {
	var parts []string
	switch {
	case r.Reaches(finding.Warning):
	case len(r.Unchecked) > 0:
		parts = append(parts, "no errors or warnings in what could be checked")
	default:
		parts = append(parts, "no errors or warnings")
	}
	for _, s := range worstFirst {
		if n := r.Count(s); n > 0 {
			parts = append(parts, plain.Count(n, s.String()))
		}
	}
	if n := len(r.Unchecked); n > 0 {
		parts = append(parts, fmt.Sprintf("%d not checked", n))
	}
	if n := len(r.LeftOut); n > 0 {
		parts = append(parts, plain.Count(n, "probe")+" left out")
	}
	if n := len(r.Ignored); n > 0 {
		parts = append(parts, fmt.Sprintf("%d ignored", n))
	}
	return strings.Join(parts, ", ")
}

// hostTitle names the machine: "node1 (linux)".
func hostTitle(h finding.Host) string {
	if h.Root != "" {
		return fmt.Sprintf("%s (%s image at %s)", h.Name, h.OS, h.Root)
	}
	return fmt.Sprintf("%s (%s)", h.Name, h.OS)
}

// some names at most limit things, and counts the rest.
func some(names []string, limit int) string {
	if len(names) <= limit+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

// gaps makes one entry of the subjects that one probe left unchecked for one reason. Its Subject lists them.
func gaps(unchecked []finding.Unchecked) []finding.Unchecked {
	alike := func(u finding.Unchecked) [3]string { return [3]string{u.Probe, u.Reason, u.Remedy} }
	subject := func(u finding.Unchecked) string { return cmp.Or(u.Subject, u.Probe) }
	return lists.Map(lists.GroupBy(unchecked, alike), func(group []finding.Unchecked) finding.Unchecked {
		group[0].Subject = some(lists.Map(group, subject), namesInFull)
		return group[0]
	})
}

// ShareLines makes one entry of the whole probes that are skipped for one reason,
// as those of other systems are. Its Probe lists their names.
func ShareLines(skipped []finding.Check) []finding.Check {
	var lines []finding.Check
	lineOf := map[string]int{}
	for _, c := range skipped {
		if c.Subject == "" {
			if i, shared := lineOf[c.Detail]; shared {
				lines[i].Probe += ", " + c.Probe
				continue
			}
			lineOf[c.Detail] = len(lines)
		}
		lines = append(lines, c)
	}
	return lines
}

// A tally says in one line what a probe looked at without a finding.
type tally struct{ probe, text string }

// tallies returns a line for each probe that passed or skipped single subjects,
// and those for the probes that do not apply at all.
func tallies(r finding.Result) (checked, inapplicable []tally) {
	passedBy := map[string]int{}
	for _, c := range ShareLines(r.Skipped) {
		if c.Subject == "" {
			inapplicable = append(inapplicable, tally{c.Probe, c.Detail})
		} else {
			passedBy[c.Probe]++
		}
	}
	for _, group := range lists.GroupBy(r.Checked, func(c finding.Check) string { return c.Probe }) {
		t := tally{group[0].Probe, healthy(group)}
		if n := passedBy[t.probe]; n > 0 {
			t.text += fmt.Sprintf("; %d more with nothing to check", n)
			delete(passedBy, t.probe)
		}
		checked = append(checked, t)
	}
	for _, c := range r.Skipped {
		if n := passedBy[c.Probe]; c.Subject != "" && n > 0 {
			text := c.Subject + ": " + c.Detail
			if n > 1 {
				text = fmt.Sprintf("%d with nothing to check, such as %s", n, text)
			}
			inapplicable = append(inapplicable, tally{c.Probe, text})
			delete(passedBy, c.Probe)
		}
	}
	return checked, inapplicable
}

func healthy(checks []finding.Check) string {
	if only := checks[0]; len(checks) == 1 {
		return strings.TrimPrefix(only.Subject+": "+only.Detail, ": ")
	}
	subjects := lists.Map(checks, func(c finding.Check) string { return cmp.Or(c.Subject, c.Detail) })
	return fmt.Sprintf("%d healthy: %s", len(checks), some(subjects, 4))
}

// nextCommand returns what to run after reading r, and what for. A report that
// asks nothing of anybody has no command.
func nextCommand(r finding.Report) (purpose string, command []string) {
	mendable := func(f finding.Finding) bool {
		_, ok := f.Recommended()
		return ok && f.Matters()
	}
	hostmend := func(words ...string) []string { return slices.Concat([]string{"hostmend"}, words, r.Flags) }
	barred := func(f finding.Finding) bool { return mendable(f) && f.Fixes[0].Barred != "" }
	switch {
	case slices.ContainsFunc(r.Findings, barred) && r.Host.OS != "windows":
		return "Next, go through the fixes as root; each asks before it changes anything:", append([]string{"sudo"}, hostmend("fix")...)
	case slices.ContainsFunc(r.Findings, mendable):
		return goThroughFixes, hostmend("fix")
	case r.Reaches(finding.Warning):
		return "Next, follow the advice above, then check again:", hostmend("report")
	case len(r.Unchecked) > 0:
		return "Next, mend what kept the checks above from running, then check again:", hostmend("report")
	case len(r.Findings) > 0:
		return "Nothing needs mending now. To read more about a note:", []string{"hostmend", "explain", r.Findings[0].Rule}
	case len(r.LeftOut) > 0:
		return "Nothing to mend in what was checked. Without --probe, the rest is checked too.", nil
	case r.Host.Root != "" && len(r.Checked)+len(r.Ignored) == 0:
		return "There was nothing to check in this image. Is it mounted there?", nil
	}
	return "Nothing to mend.", nil
}

// ignoredBecause says why, and for how long, a finding is set aside.
func ignoredBecause(i finding.Ignored) string {
	if i.Expires == "" {
		return i.Reason
	}
	return i.Reason + " (until " + i.Expires + ")"
}
