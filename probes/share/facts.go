package share

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// Facts are all that judging needs. Off Windows there are only Sources, and only
// what was declared of them.
type Facts struct {
	Agent    account.Agent
	Computer account.Computer
	// You is who hostmend runs as. Remote says that its session is a network
	// logon, as WinRM's is.
	You    account.Account
	Remote bool
	// LastRun is zero if the agent left no report.
	Now, Booted, LastRun time.Time
	// StagingRoot is the folder of staged copies.
	StagingRoot string

	Sources []Source

	messages msi.Messages
	// unidentified says why it is unknown who the agent is to a file server.
	unidentified error
}

// A Source is a declared source, and what was found there.
type Source struct {
	declared.Package
	// Drive is for a source on a drive.
	Drive Drive
	// Local says that this computer's own disk has a file of that name.
	Local bool
	// Idle says that all that is declared from it is installed, so that no run opens it.
	Idle bool
	Sight
	// Testimony is what a temporary service got when it tried the path; nil if none did.
	Testimony *unc.ServiceAttempt

	// hasCopy says that a staged copy is there, whether or not it is up to date.
	hasCopy bool
}

type (
	// A Drive is what a drive letter stands for.
	Drive = unc.Drive
	// DriveKind says who has a drive letter.
	DriveKind = unc.DriveKind
	// A Sight is what you, and not the agent, see of a path on a share.
	Sight = unc.Sight
	// A Server is what the network says of a server's name.
	Server = unc.Server
	// A Trustee is a user or a group that an access list names.
	Trustee = unc.Trustee
)

// The kinds of drive.
const (
	NoDrive      = unc.NoDrive
	Disk         = unc.Disk
	Mapped       = unc.Mapped
	MappedForAll = unc.MappedForAll
)

// declaredSources returns each Windows path that an install would read, once.
func declaredSources(system string, packages []declared.Package, messages msi.Messages) []Source {
	var sources []Source
	index := map[string]int{}
	for _, p := range oneSourceEach(packages) {
		if _, err := unc.Parse(p.Source); err != nil || p.Ensure == "absent" || p.Ensure == "purged" {
			continue
		}
		// On Unix, //srv/a.deb is a local path with a slash to spare.
		if system != "windows" && strings.HasPrefix(p.Source, "/") && !forWindows(p) {
			continue
		}
		s := Source{Package: p}
		if i, listed := index[p.Source]; !listed {
			index[p.Source] = len(sources)
			sources = append(sources, s)
		} else if _, failed := s.failedToOpen(messages); failed {
			sources[i] = s
		}
	}
	return sources
}

// oneSourceEach repeats a package for each of its sources: Chocolatey takes a list, parted by semicolons.
func oneSourceEach(packages []declared.Package) (each []declared.Package) {
	for _, p := range packages {
		sources := []string{p.Source}
		if p.Provider == "chocolatey" {
			sources = strings.Split(strings.ReplaceAll(p.Source, "; ", ";"), ";")
		}
		for _, p.Source = range sources {
			each = append(each, p)
		}
	}
	return each
}

// markIdle finds the sources of which every package is installed as declared.
func markIdle(sources []Source, packages []declared.Package, installed msi.Inventory) {
	packages = oneSourceEach(packages)
	for i, s := range sources {
		sources[i].Idle = !slices.ContainsFunc(packages, func(p declared.Package) bool {
			version := p.Ensure
			if version == "present" {
				version = ""
			}
			return p.Source == s.Source && p.Ensure != "absent" && !p.Content &&
				!installed.HasForMachine(p.Name, version)
		})
	}
}

func forWindows(p declared.Package) bool {
	return p.Provider == "windows" || slices.Contains([]string{".msi", ".msp", ".msu", ".exe"}, strings.ToLower(path.Ext(p.Source)))
}

// failedToOpen says how the last run failed, if it was for want of the source.
func (s Source) failedToOpen(messages msi.Messages) (string, bool) {
	for _, e := range s.Events {
		if !e.Failed {
			continue
		}
		if strings.Contains(e.Message, "The source does not exist") {
			return "the source does not exist", true // Puppet's own check, for an .exe
		}
		if exit, ok := messages.Decode(e.Message); ok && exit.Code == msi.CannotOpen {
			return exit.String(), true
		}
	}
	return "", false
}

// share returns the path on a share that the agent would open; zero if there is none.
func (s Source) share() unc.Path {
	parsed, _ := unc.Parse(s.Source) // what is no Windows path has no Path
	if parsed.Flaw != 0 && parsed.Flaw != unc.ForwardSlashes {
		return unc.Path{}
	}
	return parsed.Path
}

// serviceAttempt returns what a temporary service got; zero if none tried.
func (s Source) serviceAttempt() unc.Attempt {
	if s.Testimony == nil {
		return unc.Attempt{}
	}
	return s.Testimony.Attempt
}
