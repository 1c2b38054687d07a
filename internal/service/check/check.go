// Package check asks after a service as its manager does: by its script's `status`, by a declared
// command, or by a search through ps. What comes of that is what the manager sees, and no more.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
)

// A Checker makes the checks of one scan, side by side.
type Checker struct {
	host      *host.Host
	declared  *declared.State
	unguarded bool
	began     time.Time
	// A check holds one of working while it is likely to use the processor, and one
	// of open until it ends. So a few that hang hold nobody up.
	working, open chan struct{}
	trusted       sync.Map // path → error
}

// MaxOpen is how many checks may be under way at once.
const MaxOpen = 64

// New returns a Checker. Unguarded lets a command run where the kernel cannot guard it.
func New(h *host.Host, d *declared.State, unguarded bool) *Checker {
	return &Checker{
		host: h, declared: d, unguarded: unguarded, began: h.Clock.Now(),
		working: make(chan struct{}, runtime.NumCPU()+1), open: make(chan struct{}, MaxOpen),
	}
}

// An Answer is what comes of the check that a manager was given in place of its usual one.
type Answer struct {
	// Says is empty if Err is why the check could not be repeated.
	Says declared.Ensure
	Err  error
	// How is "its status command exits 3", or the like.
	How string

	// Command is nil unless the check is one.
	Command *Status
	// Matches are the processes that a search has found, and OwnRun says that it finds the manager's own run too.
	Matches []host.Process
	OwnRun  bool
	// Daemons are the Matches that pass for the service's. Doubt says that another of them may be.
	Daemons []host.Process
	Doubt   error
}

// ErrWithheld says that a declaration hides its check.
var ErrWithheld = errors.New(
	"its status command or pattern is Sensitive, Deferred or a variable, so the manager's check cannot be repeated")

// Repeat makes the check that d gives its manager, which goes about it as how says. It returns
// nil if d gives none. Table is called only for a search.
func (c *Checker) Repeat(
	ctx context.Context, d *declared.Service, how declared.Check, table func() (*host.Processes, error),
) *Answer {
	switch {
	case d.Opaque:
		return &Answer{Err: ErrWithheld}
	case d.Status != "":
		return AnswerOf(c.runDeclared(ctx, d))
	case how.Search != nil:
		return c.Search(d, how.Search, table)
	}
	return nil
}

// AnswerOf reads s by its exit code, as every manager reads a status command.
func AnswerOf(s Status) *Answer {
	answer := &Answer{Command: &s, Err: s.Failure()}
	if answer.Err == nil {
		answer.Says, answer.How = s.ByCode(), fmt.Sprintf("its status command exits %d", s.Code)
	}
	return answer
}

var (
	errPattern = errors.New("its pattern uses regular expression syntax that hostmend does not support")
	errHidden  = fmt.Errorf("other users' command lines cannot be searched for its pattern: %w", fs.ErrPermission)
)

// Search holds a manager's pattern against each line that ps would print.
func (c *Checker) Search(d *declared.Service, by *declared.Search, read func() (*host.Processes, error)) *Answer {
	pattern, err := regexp.Compile(by.Pattern)
	if err != nil {
		return &Answer{Err: errPattern} // the error would quote it
	}
	table, err := read()
	if err != nil {
		return &Answer{Err: err}
	}
	answer := &Answer{Says: declared.Running}
	answer.OwnRun = slices.ContainsFunc(c.ownRuns(d, by), func(command string) bool {
		return pattern.MatchString(c.psLine("root", 1, command))
	})
	users := c.host.UserNames()
	for p := range c.Others(table) {
		command := cmp.Or(strings.Join(p.Args, " "), "["+p.Name+"]")
		if pattern.MatchString(c.psLine(cmp.Or(users[p.UID], "root"), p.PID, command)) {
			answer.Matches = append(answer.Matches, p)
		}
	}
	answer.Daemons, answer.Doubt = daemonsAmong(answer.Matches, pattern, d.Name)

	argumentsHidden := table.Partial || c.host.OS == "darwin" && !c.host.Self.Privileged
	switch {
	case len(answer.Matches) > 0:
		first := answer.Matches[0]
		answer.How = fmt.Sprintf("the pattern matches PID %d, %s", first.PID, daemon.Describe(first))
	case answer.OwnRun:
		answer.How = "the pattern matches the manager's own command line"
	case argumentsHidden:
		return &Answer{Err: errHidden}
	default:
		answer.Says, answer.How = declared.Stopped, "the pattern matches no line of `ps`"
	}
	return answer
}

// daemonsAmong returns the matches that show a service to be running. A program with a longer
// name than the pattern may be its daemon or its watchdog, and so shows nothing either way.
func daemonsAmong(matches []host.Process, pattern *regexp.Regexp, name string) (daemons []host.Process, doubt error) {
	for _, p := range matches {
		switch {
		case p.Zombie, daemon.IsViewer(p):
		case daemon.HasLongerName(p, pattern) && !daemon.NamedAfter(p, name):
			doubt = fmt.Errorf("its pattern matches only a part of the name of PID %d, %s, which may be another "+
				"program; declare a `pattern` with its daemon's whole name", p.PID, daemon.Describe(p))
		default:
			daemons = append(daemons, p)
		}
	}
	return daemons, doubt
}

// psLine follows `ps -ef`, or on a Mac `ps auxwww`.
func (c *Checker) psLine(user string, pid int, command string) string {
	if c.host.OS == "darwin" {
		return fmt.Sprintf("%s %d 0.0 0.0 0 0 ?? Ss 0:00 0:00.00 %s", user, pid, command)
	}
	return fmt.Sprintf("%-8s %7d       1  0 00:00 ?        00:00:00 %s", user, pid, command)
}

// ownRuns returns the command lines that the manager may have while it searches. The last
// run rules out those that it cannot have had, if it found the service stopped.
func (c *Checker) ownRuns(d *declared.Service, by *declared.Search) []string {
	ranQuietly := c.declared.RunOf(d.Manager) != nil && len(d.Events) == 0 && !d.Unreported
	if ranQuietly && d.Ensure == declared.Stopped {
		return nil
	}
	if by.Applying == "" || d.WasChangedTo(declared.Running) {
		return by.OwnRuns
	}
	if _, err := c.host.Files.Stat(d.File); err != nil {
		return by.OwnRuns // the manifest is on a server
	}
	return append(slices.Clip(by.OwnRuns), by.Applying)
}

// Others yields every process but this one, what it started, and what started
// it: our own command line may well name a service.
func (c *Checker) Others(table *host.Processes) iter.Seq[host.Process] {
	return func(yield func(host.Process) bool) {
		if table == nil {
			return
		}
		self, _ := table.Get(c.host.Self.PID)
		ours := map[int]bool{self.PID: true}
		for ancestor := range table.Ancestors(self) {
			ours[ancestor.PID] = daemon.Mentions(ancestor, "hostmend")
		}
		for _, p := range table.All() {
			if !ours[p.PID] && !c.Spawned(table, p) && !yield(p) {
				return
			}
		}
	}
}

// Spawned reports whether p is something that this scan started.
func (c *Checker) Spawned(table *host.Processes, p host.Process) bool {
	startedSince := !table.Taken.Add(-p.Age).Before(c.began)
	return startedSince && table.Below(p, c.host.Self.PID)
}
