package systemd

import (
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// restartSteps restart the unit, after the steps between. Its stop action goes by the pidfile, so
// one that names a stranger, or every process, is removed first. If it cannot be, ok is false.
func (f facts) restartSteps(between ...finding.Step) (steps finding.Steps, ok bool) {
	for _, p := range f.Pidfiles {
		switch {
		case p.Condition == service.Undecided, p.Misdirects() && !p.Removable():
			return nil, false
		case p.Faulty() && p.Removable():
			steps = append(steps, finding.RemovePidfile{Path: p.Path, Was: p.Digest, ForGood: true})
		}
	}
	steps = append(steps, between...)
	// A start that is cut short runs no stop action, and a generated unit leaves its other processes be.
	for _, d := range f.Candidates {
		if f.Unit.ActiveState == "activating" && f.Unit.Generated() && f.Unit.Holds(d.Cgroup) {
			steps = append(steps, finding.EndProcess{PID: d.PID, Start: d.Start, Name: d.Name, Gently: true, Restarted: true})
		}
	}
	return append(steps, finding.RestartUnit{Unit: f.Unit.ID, LastLife: f.Unit.RestingLife()}), true
}

var seeToPidfile = finding.Fix{
	Title: "See to its pidfile, then restart the unit", Risk: finding.Manual, Advises: finding.Restart,
	Detail: "A restart runs `stop`, which would signal whatever the pidfile names.",
}

func (f facts) restart(title, detail string) finding.Fix {
	steps, ok := f.restartSteps()
	if !ok {
		return seeToPidfile
	}
	return finding.Fix{Title: title, Detail: detail, Risk: finding.Disruptive, Steps: steps}
}

func statusCommand(unit string) string { return quote.Shell("systemctl", "status", "--", unit) }

func journalCommand(unit string) string { return quote.Shell("journalctl", "--boot", "--unit="+unit) }

// unitValue keeps text on its line of a unit file, and free of specifiers.
func unitValue(s string) string { return strings.ReplaceAll(quote.Line(s), "%", "%%") }

// unitWord quotes one word of an Exec…= line.
func unitWord(s string) string {
	if quote.Shell(s) != s {
		s = strings.ReplaceAll(strconv.Quote(s), "$", "$$")
	}
	return unitValue(s)
}
