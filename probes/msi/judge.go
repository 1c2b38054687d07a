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
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// A hearing is the judging of one declared package.
type hearing struct {
	*facts
	finding.Result
	state *declared.State
	pkg   declared.Package
	// source is the declared one, and origin the one that a fix would install from.
	source, origin source
	options        msi.Options
	optionsErr     error
	// found is what the declaration is about, under whatever name and for whomever.
	found []*install
}

func judge(f facts, state *declared.State) finding.Result {
	var result finding.Result
	packages := forInstaller(state.Packages)
	claimed := map[*install]declared.Package{}
	for _, pkg := range packages {
		for _, i := range f.called(pkg.Name) {
			claimed[i] = pkg
		}
	}
	for _, pkg := range packages {
		h := hearing{facts: &f, state: state, pkg: pkg, source: f.sources[msi.Path(pkg.Source)], origin: f.sources[f.origins[pkg.Name]]}
		h.options, h.optionsErr = msi.ParseOptions(pkg.Options)
		h.hear(claimed)
		result.Add(h.Result)
	}
	f.judgeRest(&result, claimed)
	return result
}

func (h *hearing) hear(claimed map[*install]declared.Package) {
	h.found = h.called(h.pkg.Name)
	if h.pkg.TitleOnly && h.pkg.Ensure == "" && len(h.found) == 0 {
		h.Skip(h.pkg.Name, "only the last report speaks of it, which gives its title and not its name")
		return
	}
	if len(h.found) == 0 {
		h.judgeName(claimed)
	}
	if h.agent.SID == "" && slices.ContainsFunc(h.found, func(i *install) bool { return !i.forMachine() }) {
		h.CannotCheck(h.pkg.Name, "it is installed per user, and Windows could not look up the agent's account, "+h.agent.Name,
			"try again when a domain controller is in reach")
		return
	}
	h.judgeContext()
	h.judgeVersion()
	h.judgeCache()
	if len(h.Findings) == 0 {
		h.judgeNextInstall()
	}
	h.judgeLastRun()
	h.judgeRenames()

	switch why := h.blindSpot(); {
	case len(h.found) == 0 && why != "":
		h.CannotCheck(h.pkg.Name, why, "run it from an elevated prompt, while the agent's service is running")
	case len(h.Findings)+len(h.Unchecked) > 0:
	case len(h.found) == 0 && h.pkg.Ensure == "absent":
		h.Healthy(h.pkg.Name, "not installed, as declared")
	case len(h.found) == 0 && slices.ContainsFunc(h.pkg.Events, func(e declared.Event) bool { return !e.Failed && !e.Noop && e.To != "absent" }):
		h.CannotCheck(h.pkg.Name, "the last run installed it, yet nothing answers to that name: it registers another name, or has been removed since",
			"compare the declared name with those in Settings, Apps")
	case len(h.found) == 0:
		h.Healthy(h.pkg.Name, "not installed yet, and the agent sees that")
	default:
		h.Healthy(h.pkg.Name, fmt.Sprintf("%s; %s sees it as %s", h.describe(h.found...), h.agent.Name, h.seen()))
	}
}

// blindSpot says why a package that was not found may be installed all the same.
func (f *facts) blindSpot() string {
	switch {
	case len(f.DeniedProducts)+len(f.DeniedHives) > 0:
		return "it is not installed for the machine or for you, but other users' installs could not all be read"
	case !slices.Contains(f.Hives, f.agent.SID):
		return "it is not installed for the machine, but the profile of the agent's account, " + f.agent.Name + ", is not loaded"
	}
	return ""
}

// start begins a finding with the three accounts of the package.
func (h *hearing) start(rule finding.Rule, severity finding.Severity) finding.Finding {
	f := rule.On(h.pkg.Name, severity)
	f.Resource = h.pkg.Resource
	f.Declared = cmp.Or(h.pkg.Ensure, "present")
	if origin := h.pkg.String(); origin != "" {
		f.Declared += " (" + origin + ")"
	}
	f.Seen = h.seen() + " for " + h.agent.Name
	f.Actual = cmp.Or(h.describe(h.found...), "not installed")
	f.Evidence = append(f.Evidence, h.agent.String())
	return f
}

// seen is the agent's answer for the package.
func (h *hearing) seen() string {
	if found := h.match(h.pkg.Name); found != nil {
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
		if i.product != nil && i.product.Context == msi.Managed {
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
func (f *facts) table(installs []*install) []finding.Table {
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
		if i.seen {
			seen = "yes"
		}
		t.Rows = append(t.Rows, finding.Row{
			Cells: []string{i.name, cmp.Or(i.code(), "not an MSI"), f.describe(i), key, seen}, Wrong: !i.forMachine() || !i.seen,
		})
	}
	return []finding.Table{t}
}

// judgeNextInstall looks at the install that the agent is about to make.
func (h *hearing) judgeNextInstall() {
	if h.source.path == "" || h.inSync(h.pkg) {
		return
	}
	if h.source.err != nil {
		if !errors.Is(h.source.err, fs.ErrNotExist) || !h.delivered() {
			h.CannotCheck(h.pkg.Name, "what its source would install is unknown: "+h.source.trouble(),
				"correct the source, or run hostmend as a user who can read it")
		}
		return
	}
	context, sure := h.source.Context(h.options)
	_, explicit := h.options.Get("ALLUSERS")
	switch {
	case context == msi.PerMachine || h.source.Wrapper || h.deliberate():
	case !sure || !explicit && errors.Is(h.optionsErr, msi.ErrWithheld):
		h.CannotCheck(h.pkg.Name, "a transform, a custom action or a Sensitive option may decide whether it installs per user",
			"put ALLUSERS=1 in its install_options")
	default:
		f := h.start(defaultsPerUser, finding.Warning)
		f.Summary = fmt.Sprintf("%s would be installed per user, for whichever account runs the agent, and not for the machine.", h.pkg.Name)
		f.Wrong = finding.Declared
		f.Evidence = append(f.Evidence, h.contextEvidence()...)
		f.Fixes = append(f.Fixes, h.allUsersAdvice())
		h.Found(f)
	}
}

// delivered reports whether the agent itself puts the source in place.
func (h *hearing) delivered() bool {
	for path := range h.state.Files {
		if within(h.source.path, strings.ReplaceAll(path, "/", `\`)) {
			return true
		}
	}
	return false
}

// trouble says why a source could not be read.
func (s source) trouble() string {
	switch {
	case errors.Is(s.err, fs.ErrNotExist):
		return s.path + " does not exist"
	case errors.Is(s.err, fs.ErrPermission):
		return s.path + " cannot be read: access is denied"
	case strings.Contains(s.err.Error(), s.path):
		return s.err.Error()
	}
	return s.path + ": " + s.err.Error()
}

// contextEvidence shows the two properties that choose the context.
func (h *hearing) contextEvidence() []string {
	if !h.source.known() {
		return nil
	}
	say := func(name, table string) string {
		inTable, inOptions := "does not set it", "do not"
		if table != "" {
			inTable = "sets it to " + table
		}
		// Only the documented values are shown: any other could be a secret.
		if value, ok := h.options.Get(name); ok && slices.Contains([]string{"", "0", "1", "2"}, value) {
			inOptions = fmt.Sprintf("set it to %q", value)
		} else if ok {
			inOptions = "set it to something else"
		}
		return fmt.Sprintf("%s: the Property table of %s %s, and the install_options %s", name, h.source.path, inTable, inOptions)
	}
	evidence := []string{say("ALLUSERS", h.source.AllUsers)}
	if _, given := h.options.Get("MSIINSTALLPERUSER"); given || h.source.InstallPerUser != "" {
		evidence = append(evidence, say("MSIINSTALLPERUSER", h.source.InstallPerUser))
	}
	return evidence
}

// judgeLastRun decodes a failure, while the package is still not as declared.
// Where a finding already explains the attempt, the failure is its evidence.
func (h *hearing) judgeLastRun() {
	exit, failed := h.lastFailure()
	if !failed || h.inSync(h.pkg) {
		return
	}
	meaning := "its report holds no exit code that hostmend knows"
	if exit.Code != 0 {
		meaning = exit.String()
	}
	if i := slices.IndexFunc(h.Findings, func(f finding.Finding) bool { return f.Rule != defaultsPerUser.Code }); i >= 0 {
		h.Findings[i].Severity = finding.Error
		h.Findings[i].Evidence = append(h.Findings[i].Evidence, strings.TrimSpace("the agent's last attempt failed: "+meaning+". "+exit.Remedy))
		return
	}
	f := h.start(installFailed, finding.Error)
	f.Summary = fmt.Sprintf("The agent's last attempt on %s failed: %s.", h.pkg.Name, meaning)
	f.Wrong = finding.Actual
	if exit.Code != 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%d is %s", exit.Code, exit.Name))
	}
	if h.pkg.Source != "" {
		f.Evidence = append(f.Evidence, "its source is "+h.pkg.Source)
	}
	f.Fixes = append(f.Fixes, finding.Advice("Mend the cause, and let the agent try again",
		cmp.Or(exit.Remedy, "Read the agent's own log, or install the package once with a verbose log (/l*v FILE).")))
	h.Found(f)
}

func (h *hearing) lastFailure() (exit msi.Exit, failed bool) {
	var messages []string
	for _, e := range h.pkg.Events {
		if e.Failed {
			messages = append(messages, e.Message)
		}
	}
	if run := h.state.LastRun; run != nil && h.pkg.Resource != "" && len(messages) > 0 {
		messages = append(messages, slices.DeleteFunc(slices.Clone(run.Errors), func(m string) bool { return !strings.Contains(m, h.pkg.Resource) })...)
	}
	exit, _ = msi.Decode(strings.Join(messages, "\n"))
	return exit, len(messages) > 0
}
