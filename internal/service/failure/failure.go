// Package failure says why a service did not start: from what its init system
// recorded, what it logged, and how the host stands now. It knows the words that
// many daemons share, and no product by name.
//
// A log may hold secrets, so only numbers, account names, and paths that the host
// really has are taken from it.
package failure

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// An Attempt is what is known of one failed start. Any field may be empty.
type Attempt struct {
	// Name is the service's, and Began when it was started. With both, the
	// daemon's own file under /var/log is read if Log gives no cause.
	Name  string
	Began time.Time
	// Ended is when it failed. A change to its files after that may have mended it.
	Ended time.Time
	// Log is what the service wrote during it, oldest line first.
	Log []string
	// Reported is the cause that the init system's own codes give.
	Reported finding.Because
	// Killed says that it was ended from outside, so that its log does not say why.
	Killed bool
	// Program and User are what was to be run, and as whom.
	Program, User string
	// CommandLine is searched for the script, the settings and the port that the log does not name. It is never shown.
	CommandLine string
	// Files are those that the init system reads before it runs the program.
	Files []string
	// Setting is one that the init system could not apply: "StandardOutput=".
	Setting string
	// Folder is the one that it was to be run in, and FolderFailed says that the init system could not enter it.
	Folder       string
	FolderFailed bool
	// MayOpen, if not nil, can refuse the opening of a file that the log names.
	MayOpen func(path string) error
}

// A Cause is why an attempt failed. All of it but the Log may be shown anywhere.
type Cause struct {
	Because finding.Because
	// Clause gives the facts: "port 80 is held by PID 412 (/usr/bin/ruby)". It is
	// empty for an unknown cause, and so is Advice.
	Clause string
	Advice finding.Fix
	// Port is the one that was taken; 0 if none is known.
	Port uint16
	// File is the one that is rejected, denied or missing; empty if none is known.
	File string
	// Holders have that port, or the lock, now.
	Holders []host.Process
	// Over says that what stood in the way has gone, so another start may succeed.
	Over bool
	// Log is the end of what the service said. It may hold secrets.
	Log []string
}

// Known reports whether there is more to say than that the start failed.
func (c Cause) Known() bool { return c.Clause != "" }

// Explain adds the cause to the finding about a failed start: its word, a sentence,
// and its advice, which comes first unless the cause is over.
func (c Cause) Explain(f *finding.Finding) {
	f.Because, f.Log = c.Because, c.Log
	if !c.Known() {
		return
	}
	f.Summary += " The cause: " + c.Clause + "."
	if !c.Over {
		f.Fixes = slices.Insert(f.Fixes, 0, c.Advice)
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
}

// Diagnose returns the cause of a failed start. It calls listeners only if a port is in question.
func Diagnose(h *host.Host, listeners func() ([]host.Listener, error), a Attempt) Cause {
	q := inquiry{Attempt: a, host: h, listeners: listeners}
	if a.Killed {
		q.Log = nil
	}
	cause := q.cause()
	if !cause.Known() && !a.Killed {
		if q.Log = q.ownLog(); len(q.Log) > 0 {
			cause, a.Log = q.cause(), slices.Concat(a.Log, q.Log)
		}
	}
	cause = q.mayBeMended(cause)
	const shown = 14
	cause.Log = a.Log[max(len(a.Log)-shown, 0):]
	return cause
}

func (q inquiry) cause() Cause {
	// A daemon that meets any of the others often ends by saying that its
	// configuration failed, so those words are believed last.
	for _, find := range []func() (Cause, bool){
		q.cannotExecute, q.scriptMissing, q.folderUnusable, q.outOfMemory, q.userMissing, q.diskFull, q.portTaken,
		q.lockHeld, q.helperMissing, q.lineRejected, q.permissionDenied, q.fileTooOpen, q.fileMissing,
		q.addressAbsent, q.settingFailed, q.configRejected,
	} {
		if cause, ok := find(); ok {
			return cause
		}
	}
	return Cause{Because: cmp.Or(q.Reported, finding.UnknownCause)}
}

func because(word finding.Because, clause, advice, detail string) Cause {
	return Cause{Because: word, Clause: clause, Advice: finding.Advice(advice, detail)}
}
