package msi

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// A packageCheck is the judging of one declared package.
type packageCheck struct {
	*facts
	finding.Result
	state *declared.State
	lookup
	// agent is who makes the manager's test.
	agent account.Agent
	// claimed holds each install that some declaration names.
	claimed map[*install]declared.Package
	// source is the declared one, and origin the one that a fix would install from.
	source, origin source
	options        msi.Options
	optionsErr     error
	// found is what the declaration is about, under whatever name and for whomever.
	found []*install
	// guessed says that found is only what the package probably is.
	guessed bool
	// toldOfGaps says that it is "not checked" for what could not be read of the inventory.
	toldOfGaps bool
}

func judge(f facts, state *declared.State) finding.Result {
	var result finding.Result
	packages := forInstaller(state.Packages)
	claimed := map[*install]declared.Package{}
	lookups := make([]lookup, len(packages))
	for n, pkg := range packages {
		lookups[n] = f.lookUp(pkg)
		for _, i := range lookups[n].answers {
			claimed[i] = pkg
		}
	}
	gapsTold := false
	for n, pkg := range packages {
		c := packageCheck{facts: &f, state: state, lookup: lookups[n], agent: f.agent, claimed: claimed}
		if c.traits.LogsIn {
			c.agent = account.Agent{Account: account.Account{Name: string(c.traits.Name) + "'s login", SID: f.self}}
		}
		c.source, c.origin = f.sources[msi.Path(pkg.Source)], f.sources[f.origins[pkg.Name]]
		c.options, c.optionsErr = msi.ParseOptions(pkg.Options)
		c.judge()
		result.Add(c.Result)
		gapsTold = gapsTold || c.toldOfGaps
	}
	if len(f.Unread) > 0 && !gapsTold {
		f.reportGaps(&result, "other installs", "some may be missing from this report")
	}
	f.judgeRest(&result, claimed)
	return result
}

func (c *packageCheck) judge() {
	c.found = c.answers
	if c.pkg.TitleOnly && c.pkg.Ensure == "" && len(c.found) == 0 {
		c.Skip(c.pkg.Name, "only the last report speaks of it, which gives its title and not its name")
		return
	}
	switch {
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
	case c.basis == onNames:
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
		c.cannotTell("it was not found, but may be installed")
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

func (c *packageCheck) cannotTell(what string) {
	c.reportGaps(&c.Result, c.pkg.Name, what)
	c.toldOfGaps = true
}

// reportGaps gives one "not checked" for all that could not be read of the inventory.
func (f *facts) reportGaps(result *finding.Result, subject, consequence string) {
	const most = 3
	var gaps []string
	for _, u := range f.Unread[:min(len(f.Unread), most)] {
		gaps = append(gaps, fmt.Sprintf("%s (%v)", u.Place, host.Cause(u.Err)))
	}
	if more := len(f.Unread) - most; more > 0 {
		gaps = append(gaps, fmt.Sprintf("%d more", more))
	}
	reason := fmt.Sprintf("%s; this could not be read in full: %s", consequence, strings.Join(gaps, ", "))
	if first := f.Unread[0]; first.InHive && !host.Obstructed(first.Err) {
		result.CannotCheck(subject, reason, "scan again while that user is logged on")
	} else {
		result.Blocked(subject, reason, first.Err)
	}
}

// start begins a finding with the three accounts of the package.
func (c *packageCheck) start(rule finding.Rule, severity finding.Severity) finding.Finding {
	f := rule.On(c.pkg.Name, severity)
	f.Resource = c.pkg.Resource
	f.Declared = cmp.Or(c.pkg.Ensure, "present")
	if origin := c.pkg.String(); origin != "" {
		f.Declared += " (" + origin + ")"
	}
	f.Seen = c.seen() + " for " + c.agent.Name
	f.Actual = cmp.Or(c.describe(c.found...), "not installed")
	if !c.traits.LogsIn {
		f.Evidence = append(f.Evidence, c.agent.String())
	}
	if c.guessed && len(c.found) == 0 {
		f.Seen, f.Actual = "", "unknown"
	} else if c.guessed {
		f.Actual = fmt.Sprintf("probably %q %s", c.found[0].name, f.Actual)
	}
	if c.guessed {
		f.Evidence = append(f.Evidence, c.whyUnmapped())
	}
	return f
}

// seen is the agent's answer for the package.
func (c *packageCheck) seen() string {
	if found := c.match(); found != nil {
		return cmp.Or(found.version, "present")
	}
	return "absent"
}

// describe gives "3.11.4, per user for CORP\alice (S-1-5-21-…)" for each install.
func (f *facts) describe(installs ...*install) string {
	var parts []string
	for _, i := range installs {
		context := "per machine"
		if !i.forMachine() {
			context = "per user for " + f.user(i.owner)
		}
		switch {
		case i.ownerGone:
			context += ", whose profile has been deleted"
		case i.broken():
			context += ", but unknown to Windows Installer"
		case i.managed():
			context += ", by Group Policy"
		}
		parts = append(parts, cmp.Or(i.version, "no version")+", "+context)
	}
	return strings.Join(parts, "; ")
}

func (f *facts) user(sid string) string {
	if sid == account.SystemSID {
		return "SYSTEM (" + sid + ")"
	}
	if name := f.users[sid]; name != "" {
		return name + " (" + sid + ")"
	}
	return sid
}

// table shows installs beside what the agent makes of each.
func (c *packageCheck) table(installs []*install) []finding.Table {
	t := finding.Table{Title: "Installs", Header: []string{"name", "product code", "installed", "Uninstall key", "agent sees it"}}
	for _, i := range installs {
		key, seen := "none", "no"
		switch e := i.entry; {
		case e == nil:
		case e.Hive != "":
			key = "HKU"
		case e.X86:
			key = "HKLM, 32-bit"
		default:
			key = "HKLM"
		}
		if c.sees(i) {
			seen = "yes"
		}
		t.Rows = append(t.Rows, finding.Row{
			Cells: []string{i.name, cmp.Or(i.code(), "not an MSI"), c.describe(i), key, seen},
			Wrong: !i.forMachine() || !c.sees(i),
		})
	}
	return []finding.Table{t}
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
	switch {
	case c.source.Wrapper || c.deliberate():
	case context == msi.PerMachine:
		if forecast.Sure && len(c.options.Transforms()) == 0 {
			c.foundUserOnly(forecast)
		}
	case !sure || !explicit && errors.Is(c.optionsErr, msi.ErrWithheld):
		c.CannotCheck(c.pkg.Name, "a transform, a custom action or a Sensitive option may decide whether it installs per user",
			"put ALLUSERS=1 in its install_options")
	default:
		f := c.start(defaultsPerUser, finding.Warning)
		f.Summary = fmt.Sprintf("%s would be installed per user, for whichever account runs the agent, and not for the machine.", c.pkg.Name)
		f.Wrong = finding.Declared
		f.Evidence = append(f.Evidence, c.contextEvidence()...)
		f.Fixes = append(f.Fixes, c.machineAdvice(c.source))
		c.Found(f)
	}
}

func (c *packageCheck) foundUserOnly(forecast msi.Forecast) {
	f := c.start(userOnly, finding.Warning)
	f.Summary = fmt.Sprintf("%s is declared for every user, but %s.", c.pkg.Name, forecast.Obstacle)
	f.Wrong, f.Evidence = finding.Declared, append(f.Evidence, c.contextEvidence()...)
	f.Fixes = append(f.Fixes, c.machineAdvice(c.source))
	c.Found(f)
}

// judgeQuoting looks for options that the installer would not get as they are meant.
func (c *packageCheck) judgeQuoting() {
	spoilt := msi.Misquoted(c.pkg.Options)
	if len(spoilt) == 0 || c.pkg.Ensure == "absent" || !c.traits.QuotesOptions {
		return
	}
	f := c.start(misquoted, finding.Warning)
	if c.inSync() {
		f.Severity = finding.Note // until the next upgrade
	}
	f.Summary = fmt.Sprintf("Puppet puts quotes round each of the install_options of %s that holds a space, so the installer does not get what they mean.", c.pkg.Name)
	f.Wrong = finding.Declared
	for _, s := range spoilt { // by their places, since values may be secrets
		if s.Joined {
			f.Evidence = append(f.Evidence, fmt.Sprintf("option %d holds several in one string, which arrive as one", s.Place))
		} else {
			f.Evidence = append(f.Evidence, fmt.Sprintf("option %d has quotes of its own, which arrive behind backslashes", s.Place))
		}
	}
	f.Fixes = append(f.Fixes, finding.Advice("Declare each option on its own",
		"Give each switch as one string and each property as a hash, with no quotes inside, in this form:").
		WithSnippet("puppet", `install_options => ['/norestart', {'ALLUSERS' => '1'}, {'INSTALLDIR' => 'C:\Program Files\App'}],`))
	c.Found(f)
}

// delivered reports whether the agent itself puts the source in place.
func (c *packageCheck) delivered() bool {
	for path := range c.state.Files {
		if within(c.source.path, strings.ReplaceAll(path, "/", `\`)) {
			return true
		}
	}
	return false
}

// trouble says why a source could not be read.
func (s source) trouble() string {
	switch {
	case unc.NotThere(s.err):
		return s.path + " does not exist"
	case errors.Is(s.err, fs.ErrNotExist):
		return s.path + " is on a server that cannot be reached"
	case errors.Is(s.err, fs.ErrPermission):
		return s.path + " cannot be read: access is denied"
	case strings.Contains(s.err.Error(), s.path):
		return s.err.Error()
	}
	return s.path + ": " + s.err.Error()
}

// contextEvidence shows the two properties that choose the context.
func (c *packageCheck) contextEvidence() []string {
	if !c.source.known() {
		return nil
	}
	say := func(name string) string {
		inTable, inOptions := "does not set it", "do not"
		if table := c.source.Properties[name]; table != "" {
			inTable = "sets it to " + table
		}
		// Only the documented values are shown: any other could be a secret.
		if value, ok := c.options.Get(name); ok && slices.Contains([]string{"", "0", "1", "2"}, value) {
			inOptions = fmt.Sprintf("set it to %q", value)
		} else if ok {
			inOptions = "set it to something else"
		}
		return fmt.Sprintf("%s: the Property table of %s %s, and the install_options %s", name, c.source.path, inTable, inOptions)
	}
	evidence := []string{say("ALLUSERS")}
	if _, given := c.options.Get("MSIINSTALLPERUSER"); given || c.source.Properties["MSIINSTALLPERUSER"] != "" {
		evidence = append(evidence, say("MSIINSTALLPERUSER"))
	}
	return evidence
}
