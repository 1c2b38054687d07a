package finding

import (
	"cmp"
	"time"
)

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
