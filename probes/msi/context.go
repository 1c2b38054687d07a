package msi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// judgeContext asks for whom the package is installed.
func (h *hearing) judgeContext() {
	if len(h.found) == 0 && h.source.known() {
		// Another version under another name, which an upgrade would leave behind.
		h.found = only(h.byFamily[h.source.UpgradeCode], func(i *install) bool { return !i.forMachine() })
	}
	machine := only(h.found, (*install).forMachine)
	users := only(h.found, func(i *install) bool { return !i.forMachine() })
	switch {
	case len(machine) > 0 && h.pkg.Ensure == "absent":
	case len(machine) > 0:
		if !slices.ContainsFunc(machine, func(i *install) bool { return i.seen }) {
			h.foundUnlisted(machine[0])
		}
		// Any other installer's two copies know nothing of each other.
		if users = only(users, func(i *install) bool { return i.product != nil }); len(users) > 0 {
			h.foundBoth(machine[0], users)
		}
	case len(users) == 0:
	case h.match(h.pkg.Name) == nil:
		h.foundPerUser(users)
	case h.pkg.Ensure != "absent" && !h.deliberate():
		h.foundPerUser(users)
	}
}

// deliberate reports whether the agent runs as a person and was told to install for them.
func (h *hearing) deliberate() bool {
	allUsers, given := h.options.Get("ALLUSERS")
	perUser, _ := h.options.Get("MSIINSTALLPERUSER")
	return !h.agent.BuiltIn() && (given && allUsers == "" || perUser == "1")
}

func (h *hearing) foundPerUser(users []*install) {
	f := h.start(perUser, finding.Error)
	f.Wrong, f.Tables = finding.Seen, h.table(h.found)
	installed := fmt.Sprintf("%s is installed only for %s", h.pkg.Name, h.owners(users))
	switch {
	case h.pkg.Ensure == "absent":
		f.Severity = finding.Warning
		f.Summary = fmt.Sprintf("%s, so the agent, as %s, takes it for absent and never removes it.", installed, h.agent.Name)
		f.Fixes = append(f.Fixes, h.removalAdvice(users))
		h.Found(f)
		return
	case slices.ContainsFunc(users, func(i *install) bool { return i.seen }):
		f.Severity, f.Wrong = finding.Warning, finding.Actual
		f.Summary = installed + ", in that account's own profile: the agent is content, and other users do not have it."
	default:
		f.Summary = fmt.Sprintf("%s, so the agent, as %s, takes it for absent and tries to install it on every run.", installed, h.agent.Name)
	}
	if e := users[0].entry; e != nil && e.Hive == "" {
		f.Evidence = append(f.Evidence, "its Uninstall key is under HKLM, which says nothing about its context")
	}
	f.Evidence = append(f.Evidence, h.contextEvidence()...)

	if move, obstacle := h.move(users); obstacle == "" {
		f.Fixes = append(f.Fixes, move)
		// After the move, the command that removes the moved install would remove the machine's.
		users = h.leftByMove(users)
	} else {
		advice := h.allUsersAdvice()
		advice.Title = "Install it for the machine, once its owner has removed it"
		advice.Detail = "hostmend refuses to move it, and removes nothing: " + obstacle + " " + advice.Detail
		f.Fixes = append(f.Fixes, advice)
	}
	if len(users) > 0 {
		f.Fixes = append(f.Fixes, h.removalAdvice(users))
	}
	h.Found(f)
}

// leftByMove returns the installs that a move does not remove: all but our own of the source's product.
func (h *hearing) leftByMove(users []*install) []*install {
	return only(users, func(i *install) bool { return i.owner != h.self || i.code() != h.origin.Code })
}

func (h *hearing) owners(installs []*install) string {
	var names []string
	for _, i := range installs {
		names = append(names, h.user(i.owner))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " and ")
}

// move returns the fix that installs for the machine, or the sentence that says why there is none.
func (h *hearing) move(users []*install) (fix finding.Fix, obstacle string) {
	const nameOne = " Name the package with --source NAME=FILE, or as source in the config file."
	same := only(users, func(i *install) bool { return i.code() == h.origin.Code })
	switch {
	case !slices.ContainsFunc(users, func(i *install) bool { return i.product != nil }):
		return fix, "Windows Installer did not install it. Use its vendor's installer for the whole machine."
	case slices.ContainsFunc(users, func(i *install) bool { return i.product != nil && i.product.Context == msi.Managed }):
		return fix, "Group Policy assigned it to the user. Assign it to the computer instead."
	case h.origin.path == "":
		return fix, "no .msi file is declared as its source, and a user's recorded source or cache is never trusted." + nameOne
	case h.origin.err != nil:
		return fix, "its source " + h.origin.trouble() + "." + nameOne
	case len(same) == 0:
		return fix, fmt.Sprintf("its source %s is another product, %s %s with the product code %s, and an upgrade never crosses contexts.%s",
			h.origin.path, h.origin.Name, h.origin.Version, h.origin.Code, nameOne)
	case h.origin.Loose:
		return fix, "its source keeps its files loose beside it, not in cabinets, so no copy of it can be proven whole."
	case h.optionsErr != nil:
		return fix, "its install_options cannot be passed on, since " + h.optionsErr.Error() + "."
	}

	step := finding.InstallPerMachine{Name: h.pkg.Name, Code: h.origin.Code, Source: h.origin.path, Properties: h.options.Portable()}
	fix = finding.Fix{Title: "Install " + h.pkg.Name + " for the machine", Risk: finding.Disruptive, Undoable: true}
	detail := []string{"Undo removes the machine's install."}
	others := h.leftByMove(users)
	if len(others) < len(users) {
		step.Replace, fix.Title = h.self, "Move "+h.pkg.Name+" from your account to the machine"
		detail = []string{"Settings that it keeps for you may be lost. Undo is a reinstall for you from the kept copy, and does not bring them back.",
			"If the install for the machine fails, yours is put back."}
	}
	// A silent install always uses Restart Manager ("Using Windows Installer with Restart Manager").
	detail = append(detail, "Close the application first: Windows Installer ends programs that use its files, without asking.")
	if h.origin.Unprivileged && h.origin.AllUsers == "" {
		detail = append(detail, "This package is built for one user, so its files may go into your profile even with ALLUSERS=1: prefer its vendor's package for the machine.")
	}
	if same[0].version != h.origin.Version {
		detail = append(detail, fmt.Sprintf("The source is version %s, where %s is installed.", h.origin.Version, same[0].version))
	}
	for _, i := range only(h.byFamily[h.origin.UpgradeCode], (*install).forMachine) {
		detail = append(detail, fmt.Sprintf("It may replace %s (version %s), which is installed for the machine; undo does not bring that back.", i.name, i.version))
	}
	for _, i := range only(others, func(i *install) bool { return i.product != nil }) {
		detail = append(detail, fmt.Sprintf("Windows lets only %s remove their own install, which stays; they may lose its settings when they run, in a Command Prompt, `msiexec /x %s /qn /norestart`.",
			h.user(i.owner), i.code()))
	}
	if !h.elevated {
		detail = append(detail, "It needs an elevated prompt.")
	}
	fix.Steps, fix.Detail = finding.Steps{step}, strings.Join(append(detail, "Correct the manifest too, or the next host goes the same way."), " ")
	return fix.WithSnippet("puppet", h.allUsersAdvice().Snippet), ""
}

func (h *hearing) allUsersAdvice() finding.Fix {
	attribute := "install_options => [{'ALLUSERS' => '1'}],"
	if slices.ContainsFunc(h.options, func(p finding.Property) bool { return p.Name != "ALLUSERS" }) {
		attribute += " # and its other options"
	}
	return h.manifestAdvice("Declare ALLUSERS=1", "With ALLUSERS=1 a package installs for the machine, whoever runs the agent.", attribute)
}

// manifestAdvice gives one attribute of the package's resource to paste.
func (h *hearing) manifestAdvice(title, detail, attribute string) finding.Fix {
	return finding.Advice(title, detail).WithSnippet("puppet",
		fmt.Sprintf("package { %s:\n  %s\n}", quote.Puppet(cmp.Or(h.pkg.Title, h.pkg.Name)), attribute))
}

// removalAdvice gives each owner's command. It never repeats an UninstallString,
// which a user may have written.
func (h *hearing) removalAdvice(users []*install) finding.Fix {
	var lines []string
	for _, i := range users {
		lines = append(lines, "# As "+quote.Line(h.user(i.owner))+":")
		if i.product == nil {
			lines = append(lines, "# remove "+quote.Line(i.name)+" in Settings, Apps")
		} else {
			lines = append(lines, fmt.Sprintf(`msiexec /x "%s" /qn /norestart`, i.code()))
		}
	}
	return finding.Advice("Have the owner remove the per-user install",
		"Windows lets only its owner remove it; for a service account that takes a scheduled task or psexec. Its settings may be lost. "+
			"Run by anybody else, or a second time, msiexec /x removes the machine's install of that product, if there is one.").
		WithSnippet("powershell", strings.Join(lines, "\n"))
}

func repairCommand(code string) string {
	return fmt.Sprintf(`msiexec /fomus "%s" /qn /norestart`, code)
}

func (h *hearing) foundBoth(machine *install, users []*install) {
	f := h.start(bothContexts, finding.Warning)
	f.Summary = fmt.Sprintf("%s is installed for the machine and also per user for %s, whom the agent's upgrades will never reach.", h.pkg.Name, h.owners(users))
	f.Wrong, f.Tables = finding.Actual, h.table(h.found)
	advice := h.removalAdvice(users)
	if machine.product != nil {
		advice.Snippet += "\n# Then as an administrator, since the two may share files and their Uninstall key:\n" + repairCommand(machine.code())
	}
	f.Fixes = append(f.Fixes, advice, h.allUsersAdvice())
	h.Found(f)
}

func (h *hearing) foundUnlisted(i *install) {
	f := h.start(unlisted, finding.Warning)
	f.Summary = h.pkg.Name + " is installed for the machine but has no Uninstall key, so the agent takes it for absent."
	f.Wrong, f.Tables = finding.Seen, h.table(h.found)
	f.Fixes = append(f.Fixes, finding.Advice("Repair the product", "A repair registers it again.").WithSnippet("powershell", repairCommand(i.code())))
	h.Found(f)
}
