package initscript

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service"
)

// A search is what a manager finds when it looks through ps in place of asking the script.
type search struct {
	err     error
	matches []host.Process
	// agent says that the pattern matches Puppet's own run.
	agent bool
	// ranQuietly says that there was a last run, and that it left the service alone.
	ranQuietly bool
}

func (s *search) wrong(truth reading) bool {
	return s.err == nil && truth != unsure && runningIf(len(s.matches) > 0) != truth
}

// searchesPS reports whether the manager looks through ps.
func (f *facts) searchesPS() bool {
	return f.Declared != nil && !f.hasOwnCheck() && f.check().Search != nil
}

// check is how the manager checks the service, which is declared.
func (f *facts) check() declared.Check {
	d := *f.Declared
	d.Name = cmp.Or(d.Name, f.Name)
	return managers.Of(d.Manager).Check(d, f.systemd)
}

// ownRuns adds the run that applies the service's own manifest, unless the last
// run found the service stopped, and so cannot have matched.
func (c collector) ownRuns(f *facts, by *declared.Search) []string {
	if by.Applying == "" || f.lastRunStarted() {
		return by.OwnRuns
	}
	if _, err := c.Host.Files.Stat(f.Declared.File); err != nil {
		return by.OwnRuns // it is on a server
	}
	return append(slices.Clip(by.OwnRuns), by.Applying)
}

func (c collector) searchPS(f *facts) *search {
	by := f.check().Search
	matcher, err := regexp.Compile(by.Pattern)
	if err != nil {
		return &search{err: errPattern} // the error would quote it
	}
	if c.survey.TableErr != nil {
		return &search{err: c.survey.TableErr}
	}
	line := func(user string, pid int, command string) string {
		return fmt.Sprintf("%-8s %7d       1  0 00:00 ?        00:00:00 %s", user, pid, command)
	}
	s := &search{agent: slices.ContainsFunc(c.ownRuns(f, by), func(command string) bool {
		return matcher.MatchString(line("root", 1, command))
	})}
	s.ranQuietly = c.Declared.RunOf(f.Declared.Manager) != nil && len(f.Declared.Events) == 0 && !f.Declared.Unreported
	users := c.Host.UserNames()
	for p := range c.survey.Others() {
		if matcher.MatchString(line(users[p.UID], p.PID, cmp.Or(strings.Join(p.Args, " "), "["+p.Name+"]"))) {
			s.matches = append(s.matches, p)
		}
	}
	return s
}

var errPattern = errors.New("its pattern uses a part of Ruby's regular expressions that Go's lack")

// judgeOverride judges the check that the manager was told to make in the script's place.
func (f *facts) judgeOverride(r *finding.Result) {
	switch {
	case f.Declared != nil && f.Declared.Opaque && f.live:
		r.CannotCheck(f.Name, "its status command or pattern is Sensitive, Deferred or a variable, so the manager's check cannot be repeated", "")
	case f.command != nil:
		f.judgeCommand(r)
	case f.search != nil && f.search.err != nil:
		cannotCheck(r, f.Name, f.search.err)
	case f.search != nil:
		f.judgeSearch(r)
	case f.mayBeBypassed() && !slices.ContainsFunc(r.Findings, finding.Finding.Matters):
		r.CannotCheck(f.Name, "the last run changed it, and its manifest leaves to a variable or a default whether Puppet asks the script",
			"give the service its `status` command, or `hasstatus: false`, in the config file, and scan again")
	}
}

// mayBeBypassed reports whether a run that changed the service could have gone by another check than the script's.
func (f *facts) mayBeBypassed() bool {
	changed := f.lastRunStopped() || f.lastRunStarted()
	scriptsAnswer := f.live && !f.systemd
	return changed && scriptsAnswer && f.Declared.CheckUnknown
}

// asksUnusedScript reports whether the manager runs a script that systemd passes over for a unit.
// One that loads the system's functions is left out, as those hand status to systemd.
func (f *facts) asksUnusedScript() bool {
	sc := f.UnusedScript
	if sc == nil || f.Unfit != nil || !f.check().AsksScript {
		return false
	}
	return !slices.ContainsFunc(sc.Sourced, func(file string) bool { return strings.HasSuffix(file, "functions") })
}

// commandName says what the manager runs to check the service, to follow "the".
func (f *facts) commandName() string {
	if f.Declared.Status == "" {
		return "`status` of its old init script"
	}
	return "declared status command"
}

func (f *facts) judgeCommand(r *finding.Result) {
	if f.command.Err != nil {
		cannotCheck(r, f.Name, f.command.Err)
		return
	}
	var own finding.Result
	f.judgeConduct(&own, *f.command, "The "+f.commandName())
	if seen := readingOf(f.command); f.contradicts(seen) {
		if !f.asManager {
			r.CannotCheck(f.Name, "its status command answers wrongly for this user; root may be told otherwise", host.Elevate)
			return
		}
		if seen != readsRunning && f.daemonHidden() {
			r.Blocked(f.Name, "its status command says stopped though it is running, but "+shortOfRights, fs.ErrPermission)
			return
		}
		if f.command.HeldBack {
			f.withholdVerdict(&own, *f.command, "The "+f.commandName())
			r.Add(own)
			return
		}
		rule := falseStopped
		if seen == readsRunning {
			rule = falseRunning
		}
		found := f.Finding(rule, f.Name, finding.Warning)
		found.Summary = fmt.Sprintf("%s is %s, but the %s exits %d, so %s.", f.Name, f.truth(), f.commandName(), f.command.Code, f.consequence(seen))
		found.Seen, found.Wrong = fmt.Sprintf("%s: its status command exits %d", seen, f.command.Code), finding.Seen
		if f.keptWrong() {
			found.Severity = finding.Error
		}
		found.Fixes, found.Explains = f.manifestFixes(), []string{f.Cause()}
		if f.Declared.Status == "" {
			found.Seen = f.command.Seen()
			found.Fixes = []finding.Fix{finding.Advice("Take the provider out of the declaration", "It runs the init script, though systemd has a unit for the service.")}
		}
		if p := f.Pidfile(); p != nil && p.Faulty() || f.Untracked() {
			found.Cause = f.Cause()
		}
		own.Found(found)
	} else if !f.command.TimedOut {
		r.Healthy(f.Name, fmt.Sprintf("the %s exits %d", f.commandName(), f.command.Code))
	}
	// What the manager really runs outranks the script that it does not.
	r.Findings = slices.DeleteFunc(r.Findings, func(script finding.Finding) bool { _, same := own.Find(script.ID); return same })
	r.Add(own)
}

func (f *facts) judgeSearch(r *finding.Result) {
	found := f.Finding(patternMisleads, f.Name, finding.Warning)
	found.Wrong, found.Explains = finding.Seen, []string{f.Cause()}
	how, matches := f.check().Search.How, f.search.matches
	// A run that left a stopped service alone shows that its own line does not match.
	quietRun := f.search.ranQuietly && f.Wants() == declared.Stopped
	rightAnyway := f.State == service.Running && f.Wants() != declared.Stopped

	switch {
	case f.search.agent && !quietRun && !rightAnyway:
		found.Summary = fmt.Sprintf("%s and finds its own run, so %s.", how, f.consequence(readsRunning))
		found.Seen = "running: the pattern matches " + f.manager() + "'s own command line"
	case f.search.wrong(f.truth()) && len(matches) > 0:
		found.Summary = fmt.Sprintf("%s and finds another process, so %s.", how, f.consequence(readsRunning))
		found.Seen = fmt.Sprintf("running: the pattern matches PID %d, %s", matches[0].PID, daemon.Describe(matches[0]))
	case f.search.wrong(f.truth()):
		found.Summary = fmt.Sprintf("%s, which the daemon does not match, so %s.", how, f.consequence(readsStopped))
		found.Seen = "stopped: the pattern matches no line of `ps`"
	default:
		r.Healthy(f.Name, fmt.Sprintf("the manager searches `ps`, where its pattern matches %d processes", len(matches)))
		return
	}
	if f.lastRunStopped() {
		found.Evidence = []string{"The last run logged: ensure changed 'running' to 'stopped'."}
	}
	found.Fixes = f.manifestFixes()
	r.Found(found)
}
