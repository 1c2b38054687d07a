package share

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/acl"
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
	// Testimony is nil unless a temporary service tried the path.
	Testimony *unc.Testimony
}

// A Drive is what a drive letter stands for.
type Drive struct {
	Kind DriveKind
	// Target is what a mapped letter leads to, a share or a folder; empty if unknown.
	Target string
}

// DriveKind says who has a drive letter.
type DriveKind int

// The kinds of drive.
const (
	NoDrive DriveKind = iota + 1
	Disk
	Mapped       // for one logon session
	MappedForAll // by New-SmbGlobalMapping, or by SYSTEM
)

// A Sight is what you, and not the agent, see of a path on a share.
type Sight struct {
	Attempt unc.Attempt
	// Server is looked at only when the attempt failed on the way to it.
	Server Server

	// The rest is for a path that you can read.
	Folder   bool
	Size     int64
	Modified time.Time
	// Staged says that this computer has an up-to-date copy.
	Staged bool
	// ACL is nil if it could not be read, and Unread says why.
	ACL    *acl.Descriptor
	Unread string
	// Trustees describes those SIDs of the ACL that Windows could look up.
	Trustees map[string]Trustee
}

// A Server is what the network says of a server's name.
type Server struct {
	// Unknown says that the name does not resolve, and Closed that nothing
	// answers on SMB's port.
	Unknown, Closed bool
	// Canonical is the name for which this one is an alias; empty if it is none.
	Canonical string
}

// A Trustee is a user or a group that an access list names.
type Trustee struct {
	Name string
	User bool
}

// declaredSources returns each Windows path that an install would read, once.
func declaredSources(system string, packages []declared.Package) []Source {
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
		} else if _, failed := s.failedToOpen(); failed {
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
			return p.Source == s.Source && p.Ensure != "absent" && !installed.HasForMachine(p.Name, version)
		})
	}
}

func forWindows(p declared.Package) bool {
	return p.Provider == "windows" || slices.Contains([]string{".msi", ".msp", ".msu", ".exe"}, strings.ToLower(path.Ext(p.Source)))
}

// failedToOpen says how the last run failed, if it was for want of the source.
func (s Source) failedToOpen() (string, bool) {
	for _, e := range s.Events {
		if !e.Failed {
			continue
		}
		if strings.Contains(e.Message, "The source does not exist") {
			return "the source does not exist", true // Puppet's own check, for an .exe
		}
		if exit, ok := msi.Decode(e.Message); ok && exit.Code == msi.CannotOpen {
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
