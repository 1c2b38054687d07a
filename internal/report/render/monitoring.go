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

// Prometheus writes r in the text exposition format, for a textfile collector.
// Totals are there even at zero, so that an alert can tell "none" from "no data".
func Prometheus(w io.Writer, r finding.Report) error {
	m := metrics{written: map[string]bool{}}
	m.gauge("findings", "Findings, by severity.")
	for _, s := range worstFirst {
		m.sample(int64(r.Count(s)), "severity", s.String())
	}
	m.gauge("finding", "One for each finding that is not ignored.")
	for _, f := range r.Findings {
		m.sample(1, "rule", f.Rule, "subject", f.Subject, "severity", f.Severity.String())
	}
	m.gauge("failed_start", "One for each finding about a failed start, with its cause.")
	for _, f := range r.Findings {
		if f.Because != "" {
			m.sample(1, "subject", f.Subject, "because", string(f.Because))
		}
	}
	m.gauge("services", "Services that are declared or start at boot, by verdict.")
	for _, v := range finding.Verdicts {
		m.sample(int64(r.CountServices(v)), "verdict", string(v))
	}
	m.gauge("service", "One for each service, with its verdict.")
	for _, s := range r.Services {
		m.sample(1, "name", s.Name, "verdict", string(s.Verdict))
	}
	m.gauge("source_timestamp_seconds", "When each source of declarations was written, in seconds since 1970.")
	for _, s := range r.Sources {
		if !s.Time.IsZero() {
			m.sample(s.Time.Unix(), "manager", s.Manager, "file", s.File)
		}
	}
	m.gauge("ignored_findings", "Findings that the config file sets aside.")
	m.sample(int64(len(r.Ignored)))
	m.gauge("unchecked_subjects", "Subjects that apply here but could not be checked.")
	m.sample(int64(len(r.Unchecked)))
	m.gauge("left_out_probes", "Probes for this system that --probe kept from running.")
	m.sample(int64(len(r.LeftOut)))
	m.gauge("healthy_subjects", "Subjects that were checked and gave no finding.")
	m.sample(int64(len(r.Checked)))
	if !r.Time.IsZero() {
		m.gauge("last_scan_timestamp_seconds", "When the scan ran, in seconds since 1970.")
		m.sample(r.Time.Unix())
	}
	m.gauge("build_info", "The version of hostmend that scanned.")
	m.sample(1, "version", r.Version)

	_, err := io.WriteString(w, m.out.String())
	return err
}

type metrics struct {
	out  strings.Builder
	name string
	// written keeps out a second series of one name, for which a collector
	// would drop the whole file. Two subjects can be spelled out alike.
	written map[string]bool
}

func (m *metrics) gauge(name, help string) {
	m.name = "hostmend_" + name
	fmt.Fprintf(&m.out, "# HELP %s %s\n# TYPE %[1]s gauge\n", m.name, help)
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// sample adds a series to the last gauge. Labels come as name, value, name, value.
func (m *metrics) sample(value int64, labels ...string) {
	var pairs []string
	for i := 0; i < len(labels); i += 2 {
		pairs = append(pairs, labels[i]+`="`+labelEscaper.Replace(quote.Lines(labels[i+1]))+`"`)
	}
	series := m.name
	if pairs != nil {
		series += "{" + strings.Join(pairs, ",") + "}"
	}
	if !m.written[series] {
		m.written[series] = true
		fmt.Fprintln(&m.out, series, value)
	}
}
