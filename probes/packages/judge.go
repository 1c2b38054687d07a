package packages

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// facts are all that is known of one declared package.
type facts struct {
	declared.Package
	record
	db database
	// ran says that its manager's last run is known.
	ran bool
	// wasRemoved says that the host's logs show that it once had the package.
	wasRemoved bool
	// rivals are the other declared packages that take its place.
	rivals []declared.Package
	// result takes what is made of it.
	result *finding.Result
}

func (f facts) judge() {
	installed := len(f.versions) > 0
	if f.pinned.Name != "" && f.Ensure == "absent" {
		installed = false // any other version may stay
	} else if f.pinned.Name != "" {
		f.List, f.Name, f.Ensure = f.Others(), f.pinned.Name, f.pinned.Ensure
	}
	switch {
	case f.err != nil:
		f.result.Blocked(f.Name, fmt.Sprintf("its record in %s cannot be read: %v", f.db.name, f.err), f.err)
	case f.skip != "":
		f.result.Skip(f.Name, f.skip)
	case f.unfinished != "":
		f.halfInstalled()
	case !installed:
		f.judgeAbsent()
	case !f.wantsChange():
		f.result.Healthy(f.Name, f.actual())
	case f.release != "" && leftOut(f.Ensure, f.versions[0]) == "": // or the hold keeps the very version that is meant
		f.held()
	case f.Ensure == "absent":
		found := f.report(notRemoved, "%s is declared absent, but is installed.", f.Name)
		found.Fixes = []finding.Fix{finding.Advice("Find what needs it", "If a run removes it and it comes back, another declared package depends on it: declare only one of the two.")}
	default:
		f.versionDiffers()
	}
}

func (f facts) judgeAbsent() {
	switch {
	case f.Ensure == "absent", len(f.providers) > 0 && !f.needsRealName():
		f.result.Healthy(f.Name, f.actual())
	case len(f.providers) > 0:
		f.virtualName()
	case f.Ensure == "":
		f.result.Skip(f.Name, "it is not installed, and no source says whether it should be")
	case len(f.rivals) > 0:
		f.displacedBy(f.rivals[0])
	case f.TitleOnly && !f.failed():
		f.result.Skip(f.Name, "only a report names it, by a title that need not be the system's name")
	default:
		f.missing()
	}
}

// needsRealName reports whether the manager is blind to a provider. One whose last run was content is not.
func (f facts) needsRealName() bool {
	byDefault := f.exactNames && managers.Of(f.Manager).Traits().NeedsRealPackageName
	allowed := f.AllowVirtual == declared.Enabled && f.plainlyProvided // Puppet's pattern misses "name (= 1.0)"
	blind := f.AllowVirtual == declared.Disabled || byDefault && !allowed
	return blind && (!f.ran || len(f.Events) > 0)
}

func (f facts) failed() bool {
	return slices.ContainsFunc(f.Events, func(e declared.Event) bool { return e.Failed })
}

// wantsChange reports whether the package, which is installed, is not as declared.
func (f facts) wantsChange() bool {
	switch f.Ensure {
	case "", "present":
		return false
	case "absent":
		return true
	case "latest":
		order, ok := f.db.compare(f.versions[0], f.candidate)
		outdated := f.candidate != "" && ok && order < 0
		return outdated || f.release != "" && f.failed()
	}
	traits, part := managers.Of(f.Manager).Traits(), leftOut(f.Ensure, f.versions[0])
	if traits.TakesShortVersions && len(f.Events) == 0 && part != "" || traits.IgnoresEpoch && part == "epoch" {
		return false
	}
	// A run that set out from the version that is still there did not take it for the declared one.
	inVain := slices.ContainsFunc(f.Events, func(e declared.Event) bool { return e.To == f.Ensure && slices.Contains(f.versions, e.From) })
	return inVain || !slices.ContainsFunc(f.versions, f.satisfies)
}

var bound = lazy.Regexp(`([<>!=]?=?)\s*([^\s,<>!=]+)`)

// satisfies reports whether a version is the declared one, fits its pattern, or lies in its range: ">=1.2 <2".
func (f facts) satisfies(version string) bool {
	if fits, _ := path.Match(f.Ensure, version); fits {
		return true
	}
	for _, m := range bound().FindAllStringSubmatch(f.Ensure, -1) {
		order, ok := f.db.compare(version, m[2])
		allowed := strings.Replace(cmp.Or(m[1], "="), "!=", "<>", 1)
		relation := [...]string{"<", "=", ">"}[cmp.Compare(order, 0)+1]
		if !ok || !strings.Contains(allowed, relation) {
			return false
		}
	}
	return true
}

func (f facts) actual() string {
	switch {
	case f.unfinished != "":
		return fmt.Sprintf("%s: %s", f.unfinished, f.versions[0])
	case f.release != "":
		return "held at " + strings.Join(f.versions, ", ")
	case len(f.versions) > 0:
		return "installed: " + strings.Join(f.versions, ", ")
	case len(f.providers) > 0:
		return "provided by " + strings.Join(f.providers, ", ")
	}
	return "not installed"
}

func (f facts) manager() string { return string(cmp.Or(f.Manager, "the manager")) }

// report records a finding about the package, for the caller to complete.
func (f facts) report(rule finding.Rule, summary string, args ...any) *finding.Finding {
	found := lists.Add(&f.result.Findings, rule.On(f.Name, finding.Warning))
	if f.failed() {
		found.Severity = finding.Error
	}
	found.Summary, found.Resource = fmt.Sprintf(summary, args...), f.Resource
	found.Declared, found.Actual, found.Wrong = fmt.Sprintf("%s (%s)", cmp.Or(f.Ensure, "managed"), f.Origin), f.actual(), finding.Actual
	for _, e := range f.Events {
		if e.Property == "ensure" && e.From != "" {
			found.Seen = e.From + ", at the start of the last run"
		}
	}
	return found
}

// redeclare is the advice to change the declaration.
func (f facts) redeclare(title, detail string, change declared.Change) finding.Fix {
	snippet := managers.Of(f.Manager).PackageSnippet(f.Package, change)
	return finding.Advice(title, detail).WithSnippet(snippet.Language, snippet.Text)
}

func (f facts) virtualName() {
	provider := f.providers[0]
	found := f.report(virtualName,
		"%s is only a name that %s provides, so %s never finds it, and installs it on every run.",
		f.Name, provider, f.manager())
	found.Seen, found.Wrong = fmt.Sprintf("absent: %s has no package of that name", f.db.name), finding.Declared
	if f.AllowVirtual == declared.Enabled {
		found.Evidence = []string{"allow_virtual does not find a name that is provided with a version."}
	}
	found.Fixes = []finding.Fix{f.redeclare("Declare "+provider, "Keep the resource's other attributes.", declared.Change{Name: provider})}
}

func (f facts) missing() {
	found := f.report(missing, "%s is declared, but is not installed.", f.Name)
	advice := finding.Advice("Have "+f.manager()+" run, or install it", "If it was removed on purpose, declare it absent.")
	switch {
	case f.failed():
		found.Summary = fmt.Sprintf("%s is not installed, and the last run failed to install it.", f.Name)
		advice = finding.Advice("Install it by hand, to see why that fails",
			"Check what this distribution calls it, and that its repository is set up and its lists are updated before the package is managed.")
	case slices.ContainsFunc(f.Events, func(e declared.Event) bool { return !e.Noop }):
		found.Summary = fmt.Sprintf("The last run installed %s, and yet no package of that name is there.", f.Name)
		advice = finding.Advice("Declare it by its real name, or find what removes it",
			"A package file may install under another name.")
	case f.Optional && !f.wasRemoved:
		found.Severity = finding.Note
		found.Evidence = []string{"No log shows that this host ever had it. A guard may leave it out, or it may be " +
			"allowed to fail: " + f.manager() + "'s record does not say."}
	}
	found.Fixes = []finding.Fix{advice}
}

func (f facts) displacedBy(rival declared.Package) {
	found := f.report(missing, "%s and %s are both declared, and cannot both be installed, so each run removes "+
		"one to install the other.", f.Name, rival.Name)
	found.Declared, found.Wrong = found.Declared+", and "+rival.String(), finding.Declared
	found.Actual, found.Covers = "not installed: "+rival.Name+" has taken its place", []string{rival.Resource}
	found.Fixes = []finding.Fix{finding.Advice("Declare only one of "+f.Name+" and "+rival.Name,
		"Running "+f.manager()+" again only swaps them.")}
}

func (f facts) versionDiffers() {
	version := f.versions[len(f.versions)-1]
	found := f.report(versionDiffers, "%s is declared at %s, but %s is installed.", f.Name, f.Ensure, version)
	title, detail := "Declare the installed version, or make the declared one available",
		"A repository often keeps only its newest version."
	if part := leftOut(f.Ensure, version); part != "" {
		found.Summary = fmt.Sprintf("%s is declared at %s, which leaves out the %s of the installed %s, so the two never match.", f.Name, f.Ensure, part, version)
		found.Wrong = finding.Declared
		title, detail = "Declare the version in full", "Keep the resource's other attributes."
	}
	found.Fixes = []finding.Fix{f.redeclare(title, detail, declared.Change{Ensure: version})}
}

// leftOut names the part of the full version that a declared one lacks; "" if it is another version.
func leftOut(wanted, full string) string {
	withoutEpoch := func(v string) string { return v[strings.IndexByte(v, ':')+1:] }
	withoutRelease := full
	if i := strings.LastIndexByte(full, '-'); i >= 0 {
		withoutRelease = full[:i]
	}
	switch wanted {
	case withoutEpoch(full):
		return "epoch"
	case withoutRelease:
		return "release"
	case withoutEpoch(withoutRelease):
		return "epoch and release"
	}
	if fits, _ := path.Match(wanted, full); fits || full == wanted+".0" || full == wanted+".0.0" {
		return "end"
	}
	return ""
}

func (f facts) held() {
	found := f.report(held, "%s is held at %s, but is declared %s.", f.Name, f.versions[0], f.Ensure)
	if f.candidate != "" {
		found.Evidence = []string{f.candidate + " is available."}
	}
	found.Fixes = []finding.Fix{
		f.redeclare("Declare the held version", "Somebody set the hold on purpose. A run either fails on it, or lifts it.", declared.Change{Ensure: f.versions[0]}),
		finding.Advice("Lift the hold", "Ask whoever set it first.").WithSnippet("sh", f.release),
	}
}

func (f facts) halfInstalled() {
	found := f.report(halfInstalled, "%s is %s: its install or removal stopped half way.", f.Name, f.unfinished)
	found.Severity = finding.Error
	found.Fixes = []finding.Fix{finding.Advice("Finish the install",
		"If one of its scripts fails, this shows why. Until it is finished, installs of other packages may fail too.").WithSnippet("sh", f.finish)}
}
