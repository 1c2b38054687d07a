// Package msi explains why the agent takes an installed package for absent, or
// installs one for the wrong account.
package msi

import (
	"context"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
)

// Probe compares declared packages with what Windows Installer holds.
var Probe = probe.Probe{
	Name:   "msi",
	Title:  "Windows Installer packages",
	System: "windows",
	Stage:  finding.MendPackages,
	Rules: []finding.Rule{
		perUser, bothContexts, defaultsPerUser, userOnly, misquoted, nameMismatch, nameShared, versionMismatch,
		neverRegisters, staleEntry, unlisted, registrationBroken, installFailed, cacheMissing, busy, rebootPending,
	},
	Run: run,
}

func run(ctx context.Context, scan *probe.Scan) (result finding.Result) {
	if scan.Host.OS != "windows" {
		result.Skip("", "Windows Installer is for Windows")
		return result
	}
	facts, err := collect(ctx, scan)
	if err != nil {
		result.Blocked("msi", err.Error(), err)
		return result
	}
	result = judge(facts, scan.Declared)
	for _, f := range result.Findings {
		if _, moves := f.Recommended(); moves {
			f.Fixes[0] = unlessAtWork(f.Fixes[0], scan.Services(ctx).Work)
		}
	}
	for name := range scan.Sources {
		if !slices.ContainsFunc(scan.Declared.Packages, func(p declared.Package) bool { return p.Name == name }) {
			result.CannotCheck("--source "+name, "no package is declared under that name",
				"give the name as the report shows it")
		}
	}
	return result
}

var (
	perUser = finding.Rule{
		Code:  "msi-per-user",
		Title: "A declared package is installed for one user only",
		Explanation: `Without ALLUSERS=1 many packages install for whoever runs them. The entry in
Programs and Features may lie under HKLM all the same, but Windows Installer tells every
other account that the product is absent. So after one Puppet run by hand, the service
tries to install it again on every run.

When the service itself installs such a package, it lands in the service's own profile.
The agent then reports success, but no user has the application.

hostmend can move an MSI to the machine, unless its package is built for one user. Add
ALLUSERS=1 to install_options as well; a setup program has a switch of its own. What a
deleted profile has left behind is only a note.`,
	}
	bothContexts = finding.Rule{
		Code:  "msi-both-contexts",
		Title: "A package is installed for the machine and for a user",
		Explanation: `The agent sees the machine's install. The user gets their own, which upgrades of the
machine's never reach, since a major upgrade does not cross contexts.

Only its owner can remove a per-user install. The two may share files and their Uninstall
key, so repair the machine's install afterwards.`,
	}
	defaultsPerUser = finding.Rule{
		Code:  "msi-defaults-per-user",
		Title: "A package is about to be installed per user",
		Explanation: `The package's Property table and the declared install_options together give a per-user
install: ALLUSERS is unset or empty, or it is 2 and MSIINSTALLPERUSER is 1. Some packages
set ALLUSERS from a dialog, which a silent install never shows. Puppet never adds it.

Add ALLUSERS=1 to install_options before the agent runs.`,
	}
	userOnly = finding.Rule{
		Code:  "msi-user-only",
		Title: "A package cannot be installed for the machine",
		Explanation: `The package is declared for the machine, but is built for one user. Either a launch condition
refuses ALLUSERS=1, and every run fails with 1603, or its files go to a folder such as
AppData, and only the agent's own account gets them.

Use the vendor's package for the machine, or install this one as each user.`,
	}
	misquoted = finding.Rule{
		Code:  "msi-options-misquoted",
		Title: "Puppet's quoting breaks an install option",
		Explanation: `Puppet puts quotes round each of install_options that holds a space. So 'A=1 ALLUSERS=1' reaches
msiexec as one word, and ALLUSERS is never set; and a value with quotes of its own gets a
second pair. This is a note while the package is installed as declared.

Give each switch as one string, and each property as a hash, with no quotes inside.`,
	}
	neverRegisters = finding.Rule{
		Code:  "msi-never-registers",
		Title: "An installer leaves no entry for the agent to find",
		Explanation: `Puppet finds a package by its Uninstall key. A self-extracting archive, a patch or a
wrapped script writes none, so no name would match, and it is run again on every run.

Run it as a command that is guarded by a file which it creates.`,
	}
	staleEntry = finding.Rule{
		Code:  "msi-stale-entry",
		Title: "A removed program is still in the list of programs",
		Explanation: `The program's folder and its uninstaller are both gone, but its Uninstall key is still there.
The manager goes by that key, so it takes the program for installed and never installs it again.

Save the key and delete it. The next run then installs the program.`,
	}
	registrationBroken = finding.Rule{
		Code:  "msi-registration-broken",
		Title: "Windows Installer has lost a product's registration",
		Explanation: `The product was installed for the machine, but its key under
HKLM\Software\Classes\Installer\Products is gone or damaged, as registry cleaners leave it.
Windows Installer then calls it absent, and can neither repair, upgrade nor remove it.

Install the exact same package again, which registers it anew. Do not delete its other keys.`,
	}
	nameMismatch = finding.Rule{
		Code:  "msi-name-mismatch",
		Title: "The declared name is not the registered one",
		Explanation: `Puppet finds a package by its exact display name, letter case and invisible characters
included, or by its product code or package code. With any other name it runs the
installer on every run. So does Chef for a setup program, Salt with a wrong full_name in the
package's definition, and Ansible with a wrong product_id, creates_path or creates_service.

Correct the declaration. A name edited in the registry is undone by the next upgrade.`,
	}
	nameShared = finding.Rule{
		Code:  "msi-name-shared",
		Title: "Two products share the declared name",
		Explanation: `Puppet compares the declared version with only one of the products that have the name,
so it may install the other on every run. With no version declared this is a note.

Declare the product code as the name. Do not remove the other product: applications may
need each of two runtimes.`,
	}
	versionMismatch = finding.Rule{
		Code:  "msi-version-mismatch",
		Title: "The declared version is not the registered one",
		Explanation: `Puppet compares versions as strings, so 3.11.4 is not 3.11.4.0, and it runs the installer
until they are equal. An upgrade that the declared source will bring is no fault; a
source that is older than what is installed is one. Where the source cannot be read,
an upgrade that failed is msi-install-failed, and one that noop held back is not checked.

Declare the registered version, or a source that has the declared one. Editing
DisplayVersion would only falsify the inventory.`,
	}
	unlisted = finding.Rule{
		Code:  "msi-unlisted",
		Title: "An installed product has no Uninstall entry",
		Explanation: `Puppet finds packages by walking the Uninstall keys. This product is installed, but its
key is gone, as happens when a per-user install of the same product is removed. A repair
writes the key again.`,
	}
	installFailed = finding.Rule{
		Code:  "msi-install-failed",
		Title: "The agent's last attempt on a package failed",
		Explanation: `The last report shows a failure, and the package is still not as declared. Older agents
cut msiexec's exit code to its low byte and print the text of an unrelated error: "Fail on
INT 24" is 83, the low byte of 1619, "the package could not be opened". The finding gives
the whole code and what it means.`,
	}
	cacheMissing = finding.Rule{
		Code:  "msi-cache-missing",
		Title: "A product's cached package and its source are gone",
		Explanation: `Windows Installer keeps a copy of each package, and needs it or the original to upgrade or
remove the product. With both gone these fail with 1612, or with 1714 inside a 1603. This
is a note for a product that nobody declared, and for a source on a share that was not checked.

Cache it again from the exact original package. A newer version will not do, and deleting
the installer's keys orphans the product's files.`,
	}
	busy = finding.Rule{
		Code:  "msi-busy",
		Title: "Another install is in progress",
		Explanation: `Windows Installer runs one install at a time, and any other fails with 1618. This is a note
until it has lasted an hour.

Wait and try again. Ending msiexec leaves half an install.`,
	}
	rebootPending = finding.Rule{
		Code:  "msi-reboot-pending",
		Title: "A product's files wait for a reboot",
		Explanation: `Files of a declared product were in use, and the next boot will replace or remove them.
Until then another install of it may fail. This is a note.

Only renames inside the product's own folder count: the list is seldom empty, and clearing
it would break other updates.`,
	}
)
