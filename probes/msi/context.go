package msi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// judgeContext asks for whom the package is installed.
func (c *packageCheck) judgeContext() {
	if len(c.found) == 0 && c.source.known() {
		// Another version under another name, which an upgrade would leave behind.
		c.found = lists.Where(c.byFamily[c.source.UpgradeCode], (*install).forUser)
	}
	machine := lists.Where(c.found, (*install).forMachine)
	users := lists.Where(c.found, (*install).forUser)
	living := lists.Where(users, func(i *install) bool { return !i.ownerGone })
	switch {
	case len(machine) > 0:
		c.judgeRegistration(machine)
		// Any other installer's two copies know nothing of each other.
		if users = lists.Where(living, (*install).isMSI); len(users) > 0 && c.pkg.Ensure != "absent" {
			c.foundBoth(machine[0], users)
		}
	case len(users) == 0:
	case len(living) == 0:
		f := c.fault(perUser, "", "%s was installed for %s, whose profile has been deleted. "+
			"The agent rightly takes it for absent.", c.pkg.Name, c.owners(users))
		f.Severity, f.Tables = finding.Note, c.table()
		f.Fixes = append(f.Fixes, finding.Advice("Leave it",
			"Nobody has this install, and nobody can remove it: "+
				"msiexec /x would remove the machine's, if there is one."))
	case c.match() == nil || c.pkg.Ensure != "absent" && !c.meantForUser() && !c.servesMachine(c.match()):
		c.foundPerUser(living)
	}
}

// judgeRegistration is for what is installed for the machine, which the agent should see.
func (c *packageCheck) judgeRegistration(machine []*install) {
	switch i := machine[0]; {
	case slices.ContainsFunc(machine, c.sees):
	case i.broken():
		c.foundBroken(i)
	case c.pkg.Ensure == "absent":
	case slices.ContainsFunc(c.Unread, func(u msi.Unread) bool { return u.Owner == "" }):
		c.reportGaps(&c.Result, c.pkg.Name, "it is installed for the machine, but its Uninstall key was not found")
	default:
		f := c.fault(unlisted, finding.Seen,
			"%s is installed for the machine but has no Uninstall key, so the agent takes it for absent.", c.pkg.Name)
		f.Tables = c.table()
		f.Fixes = append(f.Fixes, finding.Advice("Repair the product",
			"A repair registers it again, and may restart the product's own services.").
			WithSnippet("powershell", msi.RepairCommand(i.code())))
	}
}

// meantForUser reports whether the agent runs as a person and was told to install for them.
func (c *packageCheck) meantForUser() bool {
	allUsers, given := c.options.Get("ALLUSERS")
	perUser, _ := c.options.Get("MSIINSTALLPERUSER")
	askedForUser := given && allUsers == "" || perUser == "1"
	return askedForUser && !c.agent.BuiltIn()
}

func (c *packageCheck) foundPerUser(users []*install) {
	f := c.fault(perUser, finding.Seen, "%s is installed only for %s, ", c.pkg.Name, c.owners(users))
	f.Tables = c.table()
	overlooked := "so the agent, as " + c.agent.Name + ", takes it for absent"
	switch {
	case c.pkg.Ensure == "absent":
		f.Summary += overlooked + " and never removes it."
		f.Fixes = append(f.Fixes, c.removalAdvice(users))
		return
	case slices.ContainsFunc(users, c.sees):
		f.Wrong = finding.Actual
		f.Summary += "in that account's own profile: the agent finds it, but other users do not have it."
	default:
		f.Severity = finding.Error
		f.Summary += overlooked + " and tries to install it on every run."
	}
	if e := users[0].entry; e != nil && e.Hive == "" {
		f.Evidence = append(f.Evidence, "its Uninstall key is under HKLM, which says nothing about its context")
	}
	if c.servesMachine(users[0]) {
		f.Summary = fmt.Sprintf("%s is registered only for %s, %s.", c.pkg.Name, c.owners(users), overlooked)
		f.Evidence = append(f.Evidence, "its parts are installed for the machine, but its setup program lists itself only for whoever ran it")
	}
	f.Evidence = append(f.Evidence, c.contextEvidence()...)

	if !slices.ContainsFunc(users, (*install).isMSI) {
		f.Fixes = append(f.Fixes, c.setupAdvice(users[0]))
	} else if obstacle := c.obstacleToMove(users); obstacle != "" {
		advice := c.machineAdvice(c.origin)
		advice.Detail = "hostmend refuses to move it, and removes nothing: " + obstacle + " " + advice.Detail
		f.Fixes = append(f.Fixes, advice)
	} else {
		f.Fixes = append(f.Fixes, c.move(users))
		// After the move, the command that removes the moved install would remove the machine's.
		users = c.leftByMove(users)
	}
	if len(users) > 0 && !c.servesMachine(users[0]) {
		f.Fixes = append(f.Fixes, c.removalAdvice(users))
	}
}

// machineAdvice says how to have the agent install an MSI for the machine. ALLUSERS=1
// does that, unless the package is known to be built for one user.
func (c *packageCheck) machineAdvice(from source) finding.Fix {
	if obstacle := from.ForMachine(c.options).Obstacle; obstacle != "" {
		return finding.Advice("Use the vendor's package for the machine",
			"No option makes this package serve every user. If the vendor has no other, have each user install it, for example at logon.")
	}
	return c.optionAdvice("Declare ALLUSERS=1", "With ALLUSERS=1 a package installs for the machine, whoever runs the agent.",
		declared.Option{Name: "ALLUSERS", Value: "1", HasValue: true})
}

func (c *packageCheck) optionAdvice(title, detail string, option declared.Option) finding.Fix {
	advice := c.manifestAdvice(title, detail, declared.Change{Option: option})
	hasOthers := slices.ContainsFunc(c.pkg.Options, func(o declared.Option) bool { return !strings.EqualFold(o.Name, option.Name) })
	if hasOthers && advice.Language != "text" {
		advice.Snippet += "# Keep its other options too.\n"
	}
	return advice
}

// manifestAdvice gives the changed declaration to paste, in its manager's language.
func (c *packageCheck) manifestAdvice(title, detail string, change declared.Change) finding.Fix {
	snippet := managers.Of(c.pkg.Manager).PackageSnippet(c.pkg, change)
	if value := cmp.Or(change.Name, change.Ensure, change.Option.Word()); snippet.Text == "" && value != "" {
		snippet = declared.Snippet{Language: "text", Text: value + "\n"}
	}
	return finding.Advice(title, detail).WithSnippet(snippet.Language, snippet.Text)
}

// removalAdvice gives each owner's command. It never repeats an UninstallString,
// which a user may have written.
func (c *packageCheck) removalAdvice(users []*install) finding.Fix {
	if c.UserInstallsDisabled && slices.ContainsFunc(users, (*install).isMSI) {
		return finding.Advice("Lift the policy DisableUserInstalls while the owner removes it",
			"Under that policy Windows Installer acts only on the machine's installs: whoever removes this product, even its owner, removes the machine's.")
	}
	var lines []string
	for _, i := range users {
		lines = append(lines, "# As "+quote.Line(c.user(i.owner))+":")
		if i.product == nil {
			lines = append(lines, "# remove "+quote.Line(i.name)+" in Settings, Apps")
		} else {
			lines = append(lines, msi.CommandLine("/x", `"`+i.code()+`"`))
		}
	}
	detail := "Windows lets only its owner remove it; for a service account that takes a scheduled task or psexec. Its settings may be lost."
	if slices.ContainsFunc(users, (*install).isMSI) {
		detail += " Run by anybody else, or a second time, msiexec /x removes the machine's install of that product, if there is one."
	}
	return finding.Advice("Have the owner remove the per-user install", detail).WithSnippet("powershell", strings.Join(lines, "\n"))
}

func (c *packageCheck) foundBoth(machine *install, users []*install) {
	f := c.fault(bothContexts, finding.Actual, "%s is installed for the machine and also per user for %s, "+
		"whom the agent's upgrades will never reach.", c.pkg.Name, c.owners(users))
	f.Tables = c.table()
	advice := c.removalAdvice(users)
	if machine.isMSI() && advice.Snippet != "" {
		advice.Snippet += "\n# Then as an administrator, since the two may share files and their Uninstall key:\n" +
			msi.RepairCommand(machine.code())
	}
	f.Fixes = append(f.Fixes, advice, c.machineAdvice(c.source))
}

func (c *packageCheck) foundBroken(i *install) {
	f := c.fault(registrationBroken, finding.Seen, "%s was installed for the machine, but Windows Installer has "+
		"lost its product key, so the agent takes it for absent.", c.pkg.Name)
	f.Tables = c.table()
	f.Evidence = append(f.Evidence, "the installer's UserData key still holds "+i.code()+", which Windows Installer does not list")
	original := `C:\path\to\original.msi`
	if c.origin.known() && c.origin.Code == i.code() {
		original = c.origin.path
	}
	f.Fixes = append(f.Fixes, finding.Advice("Install the original package again",
		"Use the exact package of version "+i.version+", with the same options. "+
			"Until then it can be neither repaired nor removed.").
		WithSnippet("powershell", msi.CommandLine("/i", quote.PowerShell(original), "ALLUSERS=1")))
}

// python is the name of Python's own setup program, a bundle of hidden MSIs.
var python = lazy.Regexp(`^(Python \d+\.\d+\S*)( \([^()]+\))$`)

// machineSwitches are the arguments with which setup programs install for every
// user, by their own manuals. An MSI's properties mean nothing to them.
var machineSwitches = []struct {
	name, key lazy.Pattern // of its Uninstall entry; nil is any
	argument  string
	caveat    string
}{
	{name: python, argument: "InstallAllUsers=1"},
	{name: lazy.Regexp(`^(Anaconda|Miniconda|Miniforge)\d`), argument: "/InstallationType=AllUsers"},
	{key: lazy.Regexp(`_is1$`), argument: "/ALLUSERS", // Inno Setup
		caveat: " That holds only if its vendor allows the switch; some have a separate installer for the machine."},
}

// setupAdvice is for an install that Windows Installer did not make.
func (c *packageCheck) setupAdvice(i *install) finding.Fix {
	const noMove = "Windows Installer did not install it, so hostmend cannot move it. "
	matches := func(pattern lazy.Pattern, text string) bool { return pattern == nil || pattern().MatchString(text) }
	for _, s := range machineSwitches {
		if matches(s.name, i.name) && matches(s.key, i.entry.Key) {
			return c.optionAdvice("Declare "+s.argument, noMove+"With "+s.argument+" its setup program installs for the machine."+s.caveat,
				declared.Option{Name: s.argument})
		}
	}
	return finding.Advice("Install it for the machine with its vendor's installer",
		noMove+"Its vendor's manual names the switch, or the separate installer, for all users.")
}

// servesMachine reports whether an entry in a user's hive stands for an install that every user
// has. Python's setup program lists itself per user even when its MSIs are for the machine.
func (x *index) servesMachine(i *install) bool {
	parts := python().FindStringSubmatch(i.name)
	if parts == nil || i.isMSI() {
		return false
	}
	return slices.ContainsFunc(x.byName[strings.Join(parts[1:], " Core Interpreter")], (*install).forMachine)
}
