package finding

import (
	"cmp"
	"time"
)

// Details are what a service's page has beyond its verdict. They cost too much to
// gather for every service in every scan. A field that is not known is empty.
type Details struct {
	// Uptime is the age of its main process, in seconds.
	Uptime int64 `json:"uptime,omitempty"`
	// Restarts is how often its init system has started it again by itself; nil if that keeps no count.
	Restarts *int `json:"restarts,omitempty"`
	// Memory is in bytes, for all its processes, and Workers how many there are besides the main ones.
	Memory  uint64 `json:"memory,omitempty"`
	Workers int    `json:"workers,omitempty"`
	// Needs are the services without which it cannot run, and NeededBy those that cannot run without it.
	Needs    []string `json:"needs,omitempty"`
	NeededBy []string `json:"needed_by,omitempty"`
	Changes  *Changes `json:"changes,omitempty"`
	// Definition holds its unit's file and drop-ins, its init script, or its job file.
	Definition []string `json:"definition,omitempty"`
	Settings   []string `json:"settings,omitempty"`
	// Logs come with the most telling first.
	Logs []Log `json:"logs,omitempty"`
}

// A Log is a place that a service writes to: a unit's journal, or else a file.
type Log struct {
	Unit string `json:"unit,omitempty"`
	File string `json:"file,omitempty"`
	// Tail holds its last lines, which may hold secrets, as a [Finding]'s may.
	Tail []string `json:"-"`
}

func (l Log) String() string {
	if l.Unit != "" {
		return "the journal of " + l.Unit
	}
	return l.File
}

// SkippedLines stands in a log for the part of a flood that was not read.
const SkippedLines = "-- lines were skipped here --"

// An Offer is a fix that no fault calls for, such as a restart. One that would do harm, or nothing, is advice
// that says why.
type Offer struct {
	Action Action
	Fix    Fix
}

// On returns the request to do o to a subject. Its finding stands for what the user has asked.
func (o Offer) On(subject string) Request {
	asked := Finding{ID: string(o.Action) + ":" + subject, Subject: subject, Fixes: []Fix{o.Fix}}
	return Request{Finding: asked, Fix: o.Fix, Asked: o.Action}
}

// An Edit asks for a file to be opened in the user's editor.
type Edit struct {
	File string
	// Line is 0 for none in particular.
	Line int
	// Service is the one whose settings are tested afterwards; empty for none.
	Service string
}

// Changes are what has touched a failing service, oldest first.
type Changes struct {
	// Since is when its last good run began, if RanWell. Otherwise no such run is known, and it is a week ago.
	Since   time.Time    `json:"since"`
	RanWell bool         `json:"ran_well"`
	List    List[Change] `json:"list"`
}

// Last returns the latest n of c, which may be nil.
func (c *Changes) Last(n int) *Changes {
	if c == nil {
		return nil
	}
	last := *c
	last.List = c.List[max(len(c.List)-n, 0):]
	return &last
}

// Table gives the list as it is shown.
func (c Changes) Table() Table {
	t := Table{Title: "What changed in the last week:", Header: []string{"when", "what"}}
	if c.RanWell {
		t.Title = "What changed since it last ran well:"
	}
	for _, change := range c.List {
		t.Rows = append(t.Rows, Row{Cells: []string{change.Time.Format(time.DateTime), change.String()}})
	}
	return t
}

// A Change is one thing that happened to a service's package, files or host.
type Change struct {
	Time time.Time  `json:"time"`
	Kind ChangeKind `json:"kind"`
	// Subject is a package's name or a path; empty for a reboot.
	Subject string `json:"subject,omitempty"`
	// From and To are a package's versions. From is empty for an install, and To for a removal.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// By is the resource through which a manager's run wrote the file; empty if no run is known to have.
	By string `json:"by,omitempty"`
}

// A ChangeKind says what was changed. The words are permanent.
type ChangeKind string

// The kinds of change.
const (
	PackageChanged    ChangeKind = "package"
	SettingsChanged   ChangeKind = "settings"
	DefinitionChanged ChangeKind = "definition" // its unit, init script or job file
	ProgramChanged    ChangeKind = "program"
	Rebooted          ChangeKind = "reboot"
)

func (c Change) String() string {
	switch {
	case c.Kind == Rebooted:
		return "the host was booted"
	case c.Kind == PackageChanged && c.To == "":
		return "package " + c.Subject + " " + c.From + " was removed"
	case c.Kind == PackageChanged && cmp.Or(c.From, c.To) == c.To:
		return "package " + c.Subject + " " + c.To + " was installed"
	case c.Kind == PackageChanged:
		return "package " + c.Subject + " went from " + c.From + " to " + c.To
	case c.By != "":
		return c.Subject + " was changed by " + c.By
	}
	return c.Subject + " was changed"
}
