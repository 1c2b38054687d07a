package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// A NagiosState is a plugin's exit code, as the Monitoring Plugins guidelines give them.
type NagiosState int

// The states.
const (
	NagiosOK NagiosState = iota
	NagiosWarning
	NagiosCritical
	NagiosUnknown
)

func (s NagiosState) String() string { return [...]string{"OK", "WARNING", "CRITICAL", "UNKNOWN"}[s] }

// nagiosLongest leaves room for the performance data in NRPE's 1024 bytes.
const nagiosLongest = 780

// Nagios is a monitoring plugin's one line.
type Nagios struct {
	// FailOn is the least severity that raises the state.
	FailOn finding.Severity
}

// State is what the plugin must exit with.
func (n Nagios) State(r finding.Report) NagiosState {
	switch {
	case r.Count(finding.Error) > 0:
		return NagiosCritical
	case r.Reaches(n.FailOn):
		return NagiosWarning
	case len(r.Unchecked) > 0, r.CountServices(finding.NotChecked) > 0:
		return NagiosUnknown
	}
	return NagiosOK
}

// Report writes the state, the worst findings' IDs and causes, the services' verdicts and performance data.
func (n Nagios) Report(w io.Writer, r finding.Report) error {
	var worst []string
	for _, f := range r.Findings {
		switch {
		case f.Severity < min(n.FailOn, finding.Warning):
		case f.Because != "":
			worst = append(worst, f.ID+" ("+string(f.Because)+")")
		default:
			worst = append(worst, f.ID)
		}
	}
	text := verdict(r)
	switch {
	case len(worst) > 0:
		text += ": " + some(worst, 5)
	case len(r.Unchecked) > 0:
		text += ": " + r.Unchecked[0].Subject + ": " + r.Unchecked[0].Reason
	default:
		text += fmt.Sprintf(", %d checked", len(r.Checked))
	}
	if len(r.Services) > 0 {
		text += "; services: " + ServiceCounts(r.Result)
	}
	_, err := fmt.Fprintf(w, "%s | errors=%d;;;0 warnings=%d;;;0 notes=%d;;;0 unchecked=%d;;;0 ignored=%d;;;0 checked=%d;;;0 services=%d;;;0 faults=%d;;;0\n",
		nagiosLine(n.State(r), text),
		r.Count(finding.Error), r.Count(finding.Warning), r.Count(finding.Note), len(r.Unchecked), len(r.Ignored), len(r.Checked),
		len(r.Services), r.CountServices(finding.Fault))
	return err
}

// NagiosFailure is the line for a scan that could not be made.
func NagiosFailure(err error) string { return nagiosLine(NagiosUnknown, err.Error()) + "\n" }

func nagiosLine(state NagiosState, text string) string {
	text = strings.ReplaceAll(quote.Line(text), "|", `\x7c`) // a bar would start the performance data
	if len(text) > nagiosLongest {
		text = strings.ToValidUTF8(text[:nagiosLongest], "") + "..."
	}
	return fmt.Sprintf("HOSTMEND %v - %s", state, text)
}
