// Package failure says why a service did not start. It takes the paths, options, settings and
// names from the last errors, and tests each against the host. It knows no product by name.
//
// A log may hold secrets, so a cause shows only numbers, account names, and what
// was also found on the host: an option's name, but never its value.
package failure

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/service/setup"
)

// An Attempt is what is known of one failed start. Any field may be empty.
type Attempt struct {
	// Name is the service's. Its own log files are read only if Began is known.
	Name string
	// Began is when it was started, and Ended when it failed. A later change to its files may have mended it.
	Began, Ended time.Time
	// RanWell is when its last good run began, and Booted when the host came up.
	RanWell, Booted time.Time
	// Log is what the service wrote during it, oldest line first.
	Log []string
	// Reported is the cause that the init system's own codes give.
	Reported finding.Because
	// Killed says that a signal ended it without warning, so that its log does not say why.
	Killed bool
	// WasUp says that it had been at work for a while, so that only its very last words count.
	WasUp bool
	// PID is that of its main process.
	PID int
	// ScriptStatus is what its init script's `start` exited with, and FailedTest the command of a settings test
	// that failed.
	ScriptStatus int
	FailedTest   string

	// Program, User and Group are what was to be run, and as whom.
	Program, User, Group string
	// CommandLine is searched for what the log names. It is never shown.
	CommandLine string
	// Definition and Declared are as in [setup.Launch].
	Definition []string
	Declared   *declared.State
	// Files are those that the init system reads before it runs the program.
	Files []string
	// Transient are the folders that it has only while it runs; "/" if it has a root of its own.
	Transient []string
	// Setting is one that the init system could not apply: "StandardOutput=".
	Setting string
	// Folder is the one that it was to be run in, and FolderFailed says that the init system could not enter it.
	Folder       string
	FolderFailed bool
	// MayOpen, if not nil, can refuse the opening of a file.
	MayOpen func(path string) error
}

// A Cause is why an attempt failed. All of it but Log and Said may be shown anywhere.
type Cause struct {
	Because finding.Because
	// Clause gives the facts: "port 80 is held by PID 412 (/usr/bin/ruby)". It is
	// empty for an unknown cause, and so is Advice.
	Clause string
	Advice finding.Fix
	// Port is the one that was taken; 0 if none is known.
	Port uint16
	// File is the one that is rejected, denied or missing, and Line the line in it; empty and 0 if unknown.
	File string
	Line int
	// Path is the one that it needs and that does not exist; empty if none is known.
	Path string
	// Holders have that port, or the lock, now.
	Holders []host.Process
	// Over says that what stood in the way has gone or has been changed, so another start may succeed.
	Over bool
	// Untested says that the host cannot show whether it still stands in the way. Only a start would.
	Untested bool
	// Changes are what has touched the service since it ran well; nil if nothing is known to have.
	Changes *finding.Changes
	// Log holds the telling lines of what the service said. It may hold secrets.
	Log []string
	// Said is the one of them that names what is blamed, or else the first error.
	Said string
}

// Known reports whether there is more to say than that the start failed.
func (c Cause) Known() bool { return c.Clause != "" }

// Stands reports whether the host confirms the cause now, so that another start would fail too.
func (c Cause) Stands() bool { return c.Known() && !c.Over && !c.Untested }

// Explain adds the cause to the finding about a failed start: its word, a sentence, what
// changed, and its advice. That comes first only while the cause stands.
func (c Cause) Explain(f *finding.Finding) {
	f.Because, f.Log, f.Said, f.Changes = c.Because, c.Log, c.Said, c.Changes
	switch {
	case !c.Known():
	case c.Over:
		f.Summary += " The cause at the time: " + c.Clause + "."
	default:
		f.Summary += " The cause: " + c.Clause + "."
		f.File, f.Line = c.File, c.Line
		at := 0
		if _, starts := f.Recommended(); starts && c.Untested {
			at = 1
		}
		f.Fixes = slices.Insert(f.Fixes, at, c.Advice)
	}
}

// Sentences give the cause and the next step, for a start that the user has just asked for.
func (c Cause) Sentences() string {
	if !c.Known() {
		return "The cause is unknown. Next: read its log, or run its program by hand."
	}
	verb, rest, _ := strings.Cut(c.Advice.Title, " ")
	return "The cause: " + c.Clause + ". Next: " + strings.ToLower(verb) + " " + rest + "."
}

// An inquiry looks into one attempt.
type inquiry struct {
	Attempt
	host      *host.Host
	listeners func() ([]host.Listener, error)
	setup     *setup.Files
	// said are the last lines of the Log but for the routine ones, and errors those of them that tell of trouble.
	said, errors []string
}

// A test looks for one kind of cause.
type test func(inquiry) (Cause, bool)

var (
	// proofs come in the order in which they are believed. A daemon that meets any of the
	// first often goes on to say that its configuration failed.
	proofs = []test{
		inquiry.cannotExecute, inquiry.scriptMissing, inquiry.folderUnusable,
		inquiry.outOfMemory, inquiry.accountMissing, inquiry.diskFull, inquiry.portTaken, inquiry.lockHeld,
		inquiry.helperMissing, inquiry.nameUnresolved, inquiry.lineRejected,
		inquiry.readOnly, inquiry.denied, inquiry.tooOpen, inquiry.optionRejected, inquiry.settingUnknown,
		inquiry.pathMissing, inquiry.pathClosed, inquiry.addressAbsent, inquiry.serverAbsent,
	}
	// pointers count only where no log gives a proof.
	pointers = []test{
		inquiry.settingFailed, inquiry.settingRefused, inquiry.fileRefused,
		inquiry.scriptRefused, inquiry.configRejected,
	}
)

// Diagnose returns the cause of a failed start. It calls listeners only if a port is in question.
func Diagnose(h *host.Host, listeners func() ([]host.Listener, error), a Attempt) Cause {
	q := newInquiry(h, listeners, a)
	log := slices.Concat(a.Log, q.ownLog())
	printed, all := q.reading(a.Log), q.reading(log)
	cause := all.try(inquiry.kernelTells)
	if !cause.Known() {
		cause = printed.try(proofs...) // a log file may also hold what the run before said
	}
	if !cause.Known() {
		cause = all.try(proofs...)
	}
	if !cause.Known() && !a.WasUp { // it had accepted its settings
		cause = all.try(pointers...)
	}
	cause = q.mayBeMended(cause)
	cause.Log, cause.Changes = telling(log), q.setup.Changes(a.RanWell, a.Booted)
	cause.Said = all.source(cause)
	return cause
}

func newInquiry(h *host.Host, listeners func() ([]host.Listener, error), a Attempt) inquiry {
	launch := setup.Launch{
		Name: a.Name, Program: a.Program, CommandLine: a.CommandLine,
		Definition: a.Definition, Declared: a.Declared, MayOpen: a.MayOpen,
	}
	// The host's time limit bounds each query, as it does each read of a file.
	return inquiry{Attempt: a, host: h, listeners: listeners, setup: setup.Of(context.Background(), h, launch)}
}

func (q inquiry) try(tests ...test) Cause {
	for _, test := range tests {
		if cause, ok := test(q); ok {
			return cause
		}
	}
	return Cause{Because: cmp.Or(q.Reported, finding.UnknownCause)}
}

func because(word finding.Because, clause, advice, detail string) Cause {
	return Cause{Because: word, Clause: clause, Advice: finding.Advice(advice, detail)}
}

// said is a cause for which there is only the daemon's word.
func said(r *reason.Reason) Cause { return because(r.Because, r.Says, r.Advice, r.Detail).untested() }

func (c Cause) untested() Cause {
	c.Untested = true
	return c
}

// over is a cause that the host shows to have gone.
func (c Cause) over(clause string) Cause {
	c.Clause, c.Over = clause, true
	return c
}
