// Package finding is hostmend's vocabulary: what a probe says, what a fix would
// do, and what came of it. It imports nothing else of ours.
//
// Every string here may hold text from the host, raw. Whoever shows one escapes
// it for the medium.
package finding

import (
	"fmt"
	"slices"
	"strings"
)

// A Finding is one disagreement between the accounts of a subject.
type Finding struct {
	// ID is "rule:subject": the same on every host and run.
	ID       string   `json:"id"`
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Subject  string   `json:"subject"`
	// Probe is filled in by the runner.
	Probe string `json:"probe,omitempty"`
	// Summary gives the cause in one plain sentence.
	Summary string `json:"summary"`

	// Declared is what the manager was told; empty if it was told nothing.
	Declared string `json:"declared"`
	// Seen is what the manager's own check says; empty if it has none.
	Seen string `json:"seen"`
	// Actual is what is true.
	Actual string `json:"actual"`
	// Wrong names the account that is at odds with the others; empty if no one is.
	Wrong Account `json:"wrong,omitempty"`
	// Because is the cause of a failed start; empty for any other fault.
	Because Because `json:"because,omitempty"`
	// File is the one that is blamed for it, and Line the line in that; empty and 0 if unknown.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Changes are what has touched a failing service; nil if nothing is known to have.
	Changes *Changes `json:"changes,omitempty"`
	// Resource is the declared resource that this explains: "Service[puppet]".
	Resource string `json:"resource,omitempty"`

	Evidence List[string] `json:"evidence"`
	Tables   []Table      `json:"tables,omitempty"`
	// Log holds lines from a log, which may hold secrets. They are shown on a
	// terminal, and saved or piped only by [Finding.WithLog].
	Log []string `json:"-"`
	// Said is the one of them that gave the cause; empty if none did.
	Said string `json:"-"`

	// Fixes come best first. The first is the one that `fix` applies.
	Fixes List[Fix] `json:"fixes"`

	// Service is the one that it is about; empty if none.
	Service ServiceID `json:"-"`
	// Explains starts out as its rule's. A probe clears it for a fault that is only latent.
	Explains Aspect `json:"-"`
	// Pending is its rule's.
	Pending bool `json:"-"`
	// Covers lists what else it accounts for: findings by ID, resources, and services that are down.
	Covers []string `json:"-"`
	// Restarts lists the resources that are restarted on every run because of it.
	Restarts []string `json:"-"`
	// Chain lists every resource that takes part in a change that each run repeats.
	Chain []string `json:"-"`
	// Symptoms are the IDs of the bare symptoms that the runner has merged into this.
	Symptoms []string `json:"-"`
	// Depth is its rule's, or [Beside] for a fault that would outlive the fix of a deeper one. Stage is its probe's.
	Depth Depth `json:"-"`
	Stage Stage `json:"-"`
}

// An Account is one of the three that every finding shows side by side.
type Account string

// The three accounts.
const (
	Declared Account = "declared"
	Seen     Account = "seen"
	Actual   Account = "actual"
)

// A Table is evidence in rows: a rehearsal, a process tree, a share's stages.
type Table struct {
	Title  string       `json:"title"`
	Header List[string] `json:"header"`
	Rows   List[Row]    `json:"rows"`
}

// A Row is one line of a Table. Its cells may start with spaces, to show depth.
type Row struct {
	Cells List[string] `json:"cells"`
	// Wrong marks a row that shows the fault.
	Wrong bool `json:"wrong,omitempty"`
}

// IDs returns f's ID, and the other spelling that a user may know it by: scripts
// say /var/run for what is /run.
func (f Finding) IDs() []string {
	if strings.HasPrefix(f.Subject, "/run/") {
		return []string{f.ID, f.Rule + ":/var" + f.Subject}
	}
	return []string{f.ID}
}

// WithLog returns f with its log lines among the evidence, where every format has them.
func (f Finding) WithLog() Finding {
	f.Evidence = slices.Clip(f.Evidence)
	for _, line := range f.Log {
		f.Evidence = append(f.Evidence, "Logged: "+line)
	}
	f.Log = nil
	return f
}

// AllTables returns f's tables, and then what changed as one more.
func (f Finding) AllTables() []Table {
	if f.Changes == nil {
		return f.Tables
	}
	return append(slices.Clip(f.Tables), f.Changes.Table())
}

// WithoutSymptoms returns f without the evidence that only names a bare symptom of it.
func (f Finding) WithoutSymptoms() Finding {
	f.Evidence = slices.DeleteFunc(slices.Clone(f.Evidence), func(fact string) bool {
		return slices.ContainsFunc(f.Symptoms, func(id string) bool { return strings.HasPrefix(fact, id+": ") })
	})
	return f
}

// Matters reports whether f is a warning or an error.
func (f Finding) Matters() bool { return f.Severity >= Warning }

// Recommended returns f's first fix, if hostmend can apply it.
func (f Finding) Recommended() (Fix, bool) {
	if len(f.Fixes) == 0 || f.Fixes[0].Risk == Manual {
		return Fix{}, false
	}
	return f.Fixes[0], true
}

// Severity orders findings: a greater one is worse.
type Severity int

// The severities.
const (
	Note    Severity = iota + 1 // latent or harmless
	Warning                     // the manager is being misled, or soon will be
	Error                       // something is wrong now
)

var severityNames = []string{Note: "note", Warning: "warning", Error: "error"}

func (s Severity) String() string {
	if s < Note || s > Error {
		return fmt.Sprintf("severity(%d)", int(s))
	}
	return severityNames[s]
}

// MarshalText implements [encoding.TextMarshaler].
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Severity) UnmarshalText(text []byte) error {
	found := Severity(slices.Index(severityNames, string(text)))
	if found < Note {
		return fmt.Errorf("%q is no severity: use error, warning or note", text)
	}
	*s = found
	return nil
}
