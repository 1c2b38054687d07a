package finding

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"time"
)

// Schema is the version of a report's JSON. Adding a field does not change it.
const Schema = 1

// A Report is the result of one scan of one host.
type Report struct {
	Schema int  `json:"schema"`
	Host   Host `json:"host"`
	// Version is hostmend's own.
	Version string    `json:"version,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	Result
	// Sources are the files that declarations were read from. Like Services,
	// it is nil in a report from a release that did not tell.
	Sources List[Source] `json:"sources,omitzero"`
	// Ignored holds the findings that the config file set aside.
	Ignored List[Ignored] `json:"ignored"`
	// LeftOut names the probes for this system that --probe kept from running.
	// That was asked for, so it changes no exit code, but the host is not known to be clean.
	LeftOut []string `json:"left_out,omitempty"`
	// Flags are the scanning flags that it was made with, word by word. A command
	// must repeat them to see the same findings.
	Flags []string `json:"flags,omitempty"`
}

// WhyLeftOut is what is said of a probe in [Report.LeftOut].
const WhyLeftOut = "left out with --probe"

// OtherSystem is what is said of a probe that is for another operating system.
const OtherSystem = "for another system"

// Declarations stands for the probe where a source of declarations was not read.
const Declarations = "declared"

// Host says which machine a report is about.
type Host struct {
	Name string `json:"name"`
	// OS is "linux", "darwin" or "windows".
	OS string `json:"os"`
	// Root is where the image was mounted; empty for a running host.
	Root string `json:"root,omitempty"`
}

// A Result is what one probe, or all of them, had to say.
type Result struct {
	Findings List[Finding] `json:"findings"`
	// Unchecked is what applies here but could not be inspected.
	Unchecked List[Unchecked] `json:"unchecked"`
	// Checked is what was inspected and found healthy.
	Checked List[Check] `json:"checked"`
	// Skipped is what does not apply here. It never makes a scan incomplete.
	Skipped List[Check] `json:"skipped"`
	// Services has a verdict on each that is declared, or that starts at boot.
	Services List[Service] `json:"services,omitzero"`
}

// Unchecked is a subject that could not be inspected, which is never "fine".
type Unchecked struct {
	// Probe is filled in by the runner.
	Probe   string `json:"probe"`
	Subject string `json:"subject"`
	Reason  string `json:"reason"`
	// Remedy says how to get it checked; empty if nothing is known to help.
	Remedy string `json:"remedy,omitempty"`
	// Err is what stood in the way. The runner turns it into the Remedy, which
	// depends on who is asking.
	Err error `json:"-"`
}

// Crashed says that a subject was not checked because hostmend's own code failed.
func Crashed(probe, subject string, crash error) Unchecked {
	return Unchecked{
		Probe: probe, Subject: subject, Reason: "the check crashed: " + crash.Error(),
		Remedy: "this is a bug in hostmend: please report it",
	}
}

// A Check is a subject that gave no finding, and why.
type Check struct {
	// Probe is filled in by the runner.
	Probe string `json:"probe"`
	// Subject is empty when a whole probe does not apply.
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
}

// Ignored is a finding that somebody chose to live with.
type Ignored struct {
	Finding
	Reason string `json:"reason"`
	// Expires is the last day on which it is ignored, as YYYY-MM-DD; empty is never.
	Expires string `json:"expires,omitempty"`
}

// Found records findings.
func (r *Result) Found(f ...Finding) { r.Findings = append(r.Findings, f...) }

// Healthy records that subject was inspected and is well.
func (r *Result) Healthy(subject, detail string) {
	r.Checked = append(r.Checked, Check{Subject: subject, Detail: detail})
}

// Skip records that subject does not apply here.
func (r *Result) Skip(subject, why string) {
	r.Skipped = append(r.Skipped, Check{Subject: subject, Detail: why})
}

// CannotCheck records that subject could not be inspected.
func (r *Result) CannotCheck(subject, reason, remedy string) {
	r.Unchecked = append(r.Unchecked, Unchecked{Subject: subject, Reason: reason, Remedy: remedy})
}

// Blocked records that err kept subject from being inspected.
func (r *Result) Blocked(subject, reason string, err error) {
	r.Unchecked = append(r.Unchecked, Unchecked{Subject: subject, Reason: reason, Err: err})
}

// Add appends all that other says.
func (r *Result) Add(other Result) {
	r.Found(other.Findings...)
	r.Unchecked = append(r.Unchecked, other.Unchecked...)
	r.Checked = append(r.Checked, other.Checked...)
	r.Skipped = append(r.Skipped, other.Skipped...)
	r.Services = append(r.Services, other.Services...)
}

// Join adds what another scan of the same host has said, and r has not.
func (r *Report) Join(other Report) {
	r.Findings = joined(r.Findings, other.Findings, func(f Finding) string { return f.ID })
	r.Ignored = joined(r.Ignored, other.Ignored, func(i Ignored) string { return i.ID })
	r.Services = joined(r.Services, other.Services, func(s Service) string { return s.Name })
	r.Unchecked = joined(r.Unchecked, other.Unchecked, func(u Unchecked) string { return u.Probe + ":" + u.Subject })
	r.Checked = joined(r.Checked, other.Checked, func(c Check) Check { return c })
	r.Skipped = joined(r.Skipped, other.Skipped, func(c Check) Check { return c })
	r.Sort()
}

func joined[T any, K comparable](ours, theirs List[T], key func(T) K) List[T] {
	known := map[K]bool{}
	for _, item := range ours {
		known[key(item)] = true
	}
	return append(ours, slices.DeleteFunc(slices.Clone(theirs), func(item T) bool { return known[key(item)] })...)
}

// Find returns the finding with this ID.
func (r Result) Find(id string) (Finding, bool) {
	i := slices.IndexFunc(r.Findings, func(f Finding) bool { return slices.Contains(f.IDs(), id) })
	if i < 0 {
		return Finding{}, false
	}
	return r.Findings[i], true
}

// Hides returns what kept a probe from saying whether subject is well: the
// subject itself, the whole probe, or a folder or domain that may hold it.
func (r Result) Hides(probe, subject string) (Unchecked, bool) {
	seen := slices.ContainsFunc(r.Checked, func(c Check) bool { return c.Probe == probe && c.Subject == subject })
	for _, u := range r.Unchecked {
		mayHold := strings.HasPrefix(subject, u.Subject+"/") || path.IsAbs(u.Subject) && !path.IsAbs(subject)
		covers := u.Probe == probe && mayHold && !seen
		if u.Subject == subject || u.Subject == probe || covers {
			return u, true
		}
	}
	return Unchecked{}, false
}

// Count returns the number of findings of exactly this severity.
func (r Result) Count(s Severity) int {
	n := 0
	for _, f := range r.Findings {
		if f.Severity == s {
			n++
		}
	}
	return n
}

// CountServices returns the number of services with this verdict.
func (r Result) CountServices(v Verdict) int {
	n := 0
	for _, s := range r.Services {
		if s.Verdict == v {
			n++
		}
	}
	return n
}

// Reaches reports whether any finding is of this severity or a worse one.
func (r Result) Reaches(s Severity) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity >= s })
}

// Sort puts the worst findings first, and everything in an order that depends
// on the host alone.
func (r *Result) Sort() {
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(a.ID, b.ID))
	})
	slices.SortFunc(r.Unchecked, func(a, b Unchecked) int {
		return cmp.Or(cmp.Compare(a.Probe, b.Probe), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Reason, b.Reason))
	})
	for _, checks := range [][]Check{r.Checked, r.Skipped} {
		slices.SortFunc(checks, func(a, b Check) int {
			return cmp.Or(cmp.Compare(a.Probe, b.Probe), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Detail, b.Detail))
		})
	}
}

// Progress is a scan under way.
type Progress struct {
	// Running and Done name the probes.
	Running, Done []string
	// Report holds what the finished probes found.
	Report Report
}

// A List is a slice whose JSON is never null, so that scripts can always loop over it.
type List[T any] []T

// MarshalJSON implements [json.Marshaler].
func (l List[T]) MarshalJSON() ([]byte, error) {
	if l == nil {
		return []byte("[]"), nil
	}
	return json.Marshal([]T(l))
}
