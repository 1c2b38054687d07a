package declared

import "slices"

// Traits are what sets one manager apart, beyond its files, checks and snippets.
type Traits struct {
	Name Manager
	// Account is a system account that may own its state, and so is as good as root; empty if none.
	Account string
	// LogsIn says that it works through a remote login, with no agent on the host.
	LogsIn bool
	// TurnsSlashes says that it gives msiexec a path's forward slashes as backslashes.
	TurnsSlashes bool
	// KnowsDisplayNames says that it finds a Windows service by its display name too.
	KnowsDisplayNames bool
	// TellsDelayed says that to it a delayed start is not an automatic one.
	TellsDelayed bool
	// Finds is how it tells that a program is installed on Windows.
	Finds Finder
	// QuotesOptions says that it puts quotes round each install option that holds a space.
	QuotesOptions bool
	// NeedsRealPackageName says that with dpkg it does not see a package that only provides the declared name.
	NeedsRealPackageName bool
	// TakesActivating says that to it a unit runs while it is activating, as one does that is restarted over and over.
	TakesActivating bool
	// TakesShortVersions says that it can take a version with no epoch or release for the whole one.
	TakesShortVersions bool
	// IgnoresEpoch says that it compares the epoch of an exact version only if one is declared.
	IgnoresEpoch bool
	// ListsLaunchd says that it knows only launchd's system domain, where it finds a job by
	// its label and takes any that `launchctl list` shows for running.
	ListsLaunchd bool
	// FindsJobByFile says that it finds a launchd job by its file's name, and takes only one with a PID for running.
	FindsJobByFile bool
}

// A Check is how a manager finds out whether one service is running.
type Check struct {
	// By names the part of the manager that makes it: "Ansible's sysvinit module".
	By string
	// Read returns what the manager makes of an init script's `status`; "" if it cannot tell.
	Read func(Answer) Ensure
	// ReadsWords says that Read goes by more than whether the exit code is zero.
	ReadsWords bool
	// AsksScript says that it runs an init script, where there is one, even under systemd.
	AsksScript bool
	// Search is nil unless it looks through ps in place of asking.
	Search *Search
}

// An Answer is what `status` gave.
type Answer struct {
	Code   int
	Stdout []byte
}

// ByExitCode is the usual reading of an answer: zero is running, and all else is stopped.
func ByExitCode(a Answer) Ensure {
	if a.Code == 0 {
		return Running
	}
	return Stopped
}

// A Search is a manager's look through the lines of `ps -ef`.
type Search struct {
	// Pattern is a regular expression. It may hold secrets.
	Pattern string
	// How starts a sentence: "Ansible searches `ps` for the service's pattern".
	How string
	// OwnRuns are the command lines that the manager's own run has meanwhile.
	OwnRuns []string
	// Applying is one more, for a run that is handed the declaration's own file on this
	// host; empty if that file cannot be run so.
	Applying string
}

// A Change is what a snippet sets in a declaration. What is empty stays as it is.
type Change struct {
	Name string
	// Ensure is a service's state, or a package's state or version.
	Ensure string
	// Status is a shell command by which to check a service.
	Status string
	// AskScript has a service checked by its script's `status`, in place of a search or a command.
	AskScript bool
	// Source is a package's. Option is one install option to add, which holds no secret.
	Source string
	Option Option
}

// An Amendment is a change to a resource of any type that lets its runs settle.
type Amendment struct {
	// OnRefresh has a command run only when something that it subscribes to changes.
	OnRefresh bool
	// Unmanage lists the properties of a file that are to be left to others.
	Unmanage []string
	// Ignore is the name of a file that a recursive folder is to leave alone.
	Ignore string
}

// LeavesContent reports whether a file's content is all that is to be left to others.
func (a Amendment) LeavesContent() bool { return slices.Equal(a.Unmanage, []string{"content"}) }

// StopsUpdating is the comment, in any manager's language, on a snippet that leaves a file's content to others.
func (m Manager) StopsUpdating() string {
	return "# " + string(m) + " then only creates the file: later changes to its declared content no longer reach " +
		"this host.\n"
}

// A Snippet is text to paste into a manifest. It is empty if the manager's language cannot say it.
type Snippet struct{ Language, Text string }

// A Finder is a manager's way of telling that a program is installed on Windows.
type Finder int

// The finders, each read from its manager's source.
const (
	// ByName goes by the display name, the product code or the package code: Puppet's windows provider.
	ByName Finder = iota
	// BySourceOrName goes by the product code of an MSI source, or else by the display name: Chef's windows_package.
	BySourceOrName
	// BySourceOrKey goes by that product code too, or else by [Program.Key]: Ansible's win_package.
	BySourceOrKey
	// ByDefinition goes by [Program.Names]: Salt's winrepo.
	ByDefinition
)

// A Program is what a package's manager looks for on Windows, beside its name and source.
type Program struct {
	// Key is the name of an Uninstall key, which for an MSI is its product code.
	Key string
	// Names are the display names that the package's definition gives; nil if that was not read.
	Names []string
	// Service, or else Path, is all that the manager looks for, if it is set.
	Service, Path string
}

// CommandLine returns install options that are declared as one string.
func CommandLine(text string) []Option {
	if text == "" {
		return nil
	}
	return []Option{{Name: text}}
}
