package packages

import "github.com/hostmend/hostmend/internal/finding"

var (
	virtualName = finding.Rule{
		Code:  "package-virtual-name",
		Title: "A package is declared by a name that another only provides",
		Depth: finding.InManager,
		Explanation: `The package manager accepts the name and installs the package that provides it.
The configuration manager then looks for the name itself, finds nothing, and
reports "created" on every run, with a refresh of all that subscribes to it.

Declare the package that the finding names.`,
	}
	versionDiffers = finding.Rule{
		Code:    "package-version-differs",
		Title:   "The installed version is not the declared one",
		Pending: true, Depth: finding.InManager,
		Explanation: `Either another version is installed, or the declaration leaves out a part of
this one. dpkg knows a version only in full, with its epoch and release, as in
1:2.4.1-3. With rpm both may be left out. Chocolatey pads 1.2 to 1.2.0, which is a fault
only where a run has tried to change the one into the other.

Declare the version as the finding spells it, or make the declared one available.`,
	}
	missing = finding.Rule{
		Code:    "package-missing",
		Title:   "A declared package is not installed",
		Pending: true, Depth: finding.InAnswer,
		Explanation: `No installed package has the name or provides it. It is an error if the last run
failed to install it: the name may be another distribution's, or its repository
may be missing. If the last run did install it, it goes by another name, or
something removes it again: of two declared packages that conflict, each removes
the other.

It is a note where a log cannot tell whether a guard left it out, and the host
never had it.`,
	}
	held = finding.Rule{
		Code:  "package-held",
		Title: "A hold keeps a package from what is declared",
		Depth: finding.InManager,
		Explanation: `The package is held with apt-mark, or locked with yum's or dnf's versionlock, or pinned in Chocolatey, and
is declared absent, at another version, or latest while a newer one is on offer.
A run either fails on the hold or lifts it. A hold that agrees with the
declaration is no fault.

Declare the held version, or lift the hold. hostmend never lifts one.`,
	}
	halfInstalled = finding.Rule{
		Code:  "package-half-installed",
		Title: "A package's install stopped half way",
		Depth: finding.InManager,
		Explanation: `dpkg was interrupted, or one of the package's scripts failed. The manager takes
the package for absent, and installs of other packages may fail until it is
finished. The finding has the command that finishes it.`,
	}
	notRemoved = finding.Rule{
		Code:    "package-not-removed",
		Title:   "A package that is declared absent is installed",
		Pending: true, Depth: finding.InAnswer,
		Explanation: `It was installed since the last run, or that run could not remove it. If each run
removes it and it comes back, another declared package depends on it.`,
	}
)
