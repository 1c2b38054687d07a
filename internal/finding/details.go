package finding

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
