package chef

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// formatter is how far the formatter has come in a run.
type formatter struct {
	inUse bool
	// open are the actions that it has not called up to date or skipped, outermost first.
	open []openAction
	// justAnnounced says that the logger has yet to tell of the last of them.
	justAnnounced bool
}

type openAction struct{ step, indent int }

var (
	bannerLine = lazy.Regexp(`^` + banner)
	actionLine = lazy.Regexp(`^\* (\w+)\[(.*)\] action (\w+)( \(.*\))?$`)
	totalsLine = lazy.Regexp(`^(?:Infra Phase|(?:Chef|Cinc) (?:Infra )?Client) ` +
		`(?:(?:complete|finished), (\d+)/(\d+) resources (would)?|(failed)\.)`)
)

// readFormatted reports whether a line is one of the formatter's that tells something.
func (r *logReader) readFormatted(line string) bool {
	content := strings.TrimLeft(line, " ")
	if part := actionLine().FindStringSubmatch(content); part != nil {
		r.announce(part[1], part[2], part[3], len(line)-len(content))
		r.readOutcome(strings.TrimSpace(part[4]))
	} else if part := totalsLine().FindStringSubmatch(content); part != nil {
		if r.endError(); part[4] != "" {
			r.finished, r.totals.Failed = true, 1
			return true
		}
		r.succeed()
		r.totals.Changed, _ = strconv.Atoi(part[1]) // a number too large to be a count is none
		r.totals.All, _ = strconv.Atoi(part[2])
		r.whyRun = part[3] != ""
	} else if bannerLine().MatchString(content) {
		if r.finished || len(r.steps) > 0 || r.inUse {
			r.begin()
		}
		r.inUse = true
	} else {
		return r.readOutcome(content)
	}
	return true
}

// announce adds an action, which is a change unless the formatter goes on to say otherwise.
func (r *logReader) announce(kind, title, action string, indent int) {
	if r.endError(); r.finished {
		r.begin()
	}
	r.inUse = true
	r.addStep(kind, title, action)
	r.steps[len(r.steps)-1].Result = sequence.Changed
	r.open = slices.DeleteFunc(r.open, func(outer openAction) bool { return outer.indent >= indent })
	r.open, r.justAnnounced = append(r.open, openAction{len(r.steps) - 1, indent}), true
}

func (r *logReader) readOutcome(text string) bool {
	if len(r.open) == 0 {
		return false
	}
	switch i := r.open[len(r.open)-1].step; {
	case text == "(up to date)":
		r.steps[i].Result = sequence.Unchanged
	case strings.HasPrefix(text, "(skipped due to"):
		r.forgive(i)
	case strings.HasPrefix(text, "Error executing action "):
		r.steps[i].Result = sequence.Failed
	default:
		return false
	}
	r.open, r.justAnnounced = r.open[:len(r.open)-1], false
	return true
}
