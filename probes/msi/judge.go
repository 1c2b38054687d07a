package msi

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// A judging is what the checks of all packages share.
type judging struct {
	facts
	state *declared.State
	// claimed holds each install that some declaration names.
	claimed map[*install]declared.Package
	// gapsTold says that something is "not checked" for what could not be read of the inventory.
	gapsTold bool
}

// A packageCheck is the judging of one declared package.
type packageCheck struct {
	*judging
	finding.Result
	lookup
	// agent is who makes the manager's test.
	agent account.Agent
	// source is the declared one, and origin the one that a fix would install from.
	source, origin source
	options        msi.Options
	optionsErr     error
	// found is what the declaration is about, under whatever name and for whomever.
	found []*install
	// guessed says that found is only what the package probably is.
	guessed bool
	last    attempt
}

func judge(f facts, state *declared.State) (result finding.Result) {
	j := &judging{facts: f, state: state, claimed: map[*install]declared.Package{}}
	var lookups []lookup
	for _, pkg := range forInstaller(state.Packages) {
		l := f.lookUp(pkg)
		lookups = append(lookups, l)
		for _, i := range l.answers {
			j.claimed[i] = pkg
		}
	}
	for _, l := range lookups {
		c := packageCheck{judging: j, lookup: l, agent: f.agent, found: l.answers}
		if c.traits.LogsIn {
			c.agent = account.Agent{Account: account.Account{Name: string(c.traits.Name) + "'s login", SID: f.self}}
		}
		c.source, c.origin = f.sources[msi.Path(l.pkg.Source)], f.sources[f.origins[l.pkg.Name]]
		c.options, c.optionsErr = msi.ParseOptions(l.pkg.Options)
		c.last = c.lastAttempt()
		c.judge()
		result.Add(c.Result)
	}
	j.judgeRest(&result)
	return result
}

const titleOnly = "only the last report mentions it, by its title, which may not be its name"

func (c *packageCheck) judge() {
	switch {
	case c.pkg.TitleOnly && c.pkg.Ensure == "" && len(c.found) == 0:
		c.Skip(c.pkg.Name, titleOnly)
		return
	case c.basis == onCreated:
		c.judgeCreated()
		return
	case len(c.found) > 0:
		if c.judgeStale() {
			c.excuseUnfinished()
			return
		}
	case c.basis == onUnknown:
		c.judgeUnmapped()
		return
	case c.basis == onName:
		c.judgeName()
	case c.basis == onNames && c.last.agentFailed:
		c.judgeDefinition()
	}
	switch forUser := slices.ContainsFunc(c.found, (*install).forUser); {
	case forUser && c.agent.Err != nil:
		c.Blocked(c.pkg.Name, "it is installed per user, and "+c.agent.String(), c.agent.Err)
		return
	case forUser && c.agent.SID == "":
		c.CannotCheck(c.pkg.Name, "it is installed per user, and Windows could not look up the agent's account, "+c.agent.Name,
			"try again when a domain controller is in reach")
		return
	}
	c.judgeContext()
	c.judgeVersion()
	c.judgeCache()
	c.judgeQuoting()
	if !c.Reaches(finding.Warning) {
		c.judgeNextInstall()
	}
	c.judgeLastRun()
	c.judgeRenames()
	c.excuseUnfinished()

	missing := len(c.found) == 0
	switch {
	case missing && len(c.Unread) > 0:
		c.reportGaps(&c.Result, c.pkg.Name, "it was not found, but may be installed")
	case len(c.Findings)+len(c.Unchecked) > 0:
	case missing && c.pkg.Ensure == "absent":
		c.Healthy(c.pkg.Name, "not installed, as declared")
	case missing && slices.ContainsFunc(c.pkg.Events, installedIt):
		c.judgeUnregistered()
	case missing:
		c.Healthy(c.pkg.Name, "not installed yet, and the agent sees that")
	default:
		c.Healthy(c.pkg.Name, fmt.Sprintf("%s; %s sees it as %s", c.describe(c.found...), c.agent.Name, c.seen()))
	}
}

func installedIt(e declared.Event) bool { return !e.Failed && !e.Noop && e.To != "absent" }

// reportGaps gives one "not checked" for all that could not be read of the inventory.
func (j *judging) reportGaps(result *finding.Result, subject, consequence string) {
	j.gapsTold = true
	var gaps []string
	for _, u := range j.Unread {
		gaps = append(gaps, fmt.Sprintf("%s (%v)", u.Place, host.Cause(u.Err)))
	}
	reason := consequence + "; this could not be read in full: " + plain.List(gaps, 3)
	if first := j.Unread[0]; first.InHive && !host.Obstructed(first.Err) {
		result.CannotCheck(subject, reason, "scan again while that user is logged on")
	} else {
		result.Blocked(subject, reason, first.Err)
	}
}

// judgeNextInstall looks at the install that the agent is about to make.
func (c *packageCheck) judgeNextInstall() {
	if c.source.path == "" || c.inSync() {
		return
	}
	if c.source.err != nil {
		if !unc.NotThere(c.source.err) || !c.delivered() {
			c.CannotCheck(c.pkg.Name, "what its source would install is unknown: "+c.source.trouble(),
				"correct the source, or run hostmend as a user who can read it")
		}
		return
	}
	context, sure := c.source.Context(c.options)
	_, explicit := c.options.Get("ALLUSERS")
	forecast := c.source.ForMachine(c.options)
	var f *finding.Finding
	switch forMachine := context == msi.PerMachine; {
	case c.source.Wrapper || c.meantForUser():
	case forMachine && forecast.Sure && len(c.options.Transforms()) == 0:
		f = c.fault(userOnly, finding.Declared, "%s is declared for every user, but %s.", c.pkg.Name, forecast.Obstacle)
	case forMachine:
	case !sure || !explicit && errors.Is(c.optionsErr, msi.ErrWithheld):
		c.CannotCheck(c.pkg.Name, "a transform, a custom action or a Sensitive option may decide whether it installs per user",
			"put ALLUSERS=1 in its install_options")
	default:
		f = c.fault(defaultsPerUser, finding.Declared,
			"%s would be installed per user, for whichever account runs the agent, and not for the machine.",
			c.pkg.Name)
	}
	if f != nil {
		f.Evidence = append(f.Evidence, c.contextEvidence()...)
		f.Fixes = append(f.Fixes, c.machineAdvice(c.source))
	}
}

// judgeQuoting looks for options that the installer would not get as they are meant.
func (c *packageCheck) judgeQuoting() {
	spoilt := msi.Misquoted(c.pkg.Options)
	if len(spoilt) == 0 || c.pkg.Ensure == "absent" || !c.traits.QuotesOptions {
		return
	}
	f := c.fault(misquoted, finding.Declared, "Puppet puts quotes round each of the install_options of %s that "+
		"holds a space, so the installer does not get what they mean.", c.pkg.Name)
	if c.inSync() {
		f.Severity = finding.Note // until the next upgrade
	}
	for _, s := range spoilt { // by their places, since values may be secrets
		how := "has quotes of its own, which arrive behind backslashes"
		if s.Joined {
			how = "holds several in one string, which arrive as one"
		}
		f.Evidence = append(f.Evidence, fmt.Sprintf("option %d %s", s.Place, how))
	}
	f.Fixes = append(f.Fixes, finding.Advice("Declare each option on its own",
		"Give each switch as one string and each property as a hash, with no quotes inside, in this form:").
		WithSnippet("puppet", `install_options => ['/norestart', {'ALLUSERS' => '1'}, {'INSTALLDIR' => 'C:\Program Files\App'}],`))
}

// delivered reports whether the agent itself puts the source in place.
func (c *packageCheck) delivered() bool {
	for path := range c.state.Files {
		if unc.Within(c.source.path, strings.ReplaceAll(path, "/", `\`)) {
			return true
		}
	}
	return false
}
