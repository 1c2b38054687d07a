package check

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
)

var (
	errPattern = errors.New("its pattern uses a part of Ruby's regular expressions that Go's lack")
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
