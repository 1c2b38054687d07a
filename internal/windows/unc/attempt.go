package unc

import (
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/windows/acl"
)

// An Attempt is what came of one account's trying to read a path. The temporary
// service hands one back as JSON.
type Attempt struct {
	// File is the answer to opening the path and reading from it.
	File Code `json:"file"`
	// Root is the answer of the share itself, which is asked only if File failed.
	Root Code `json:"root"`
	// Target is where a DFS namespace sent the path, and AtTarget the same
	// attempt made there if File failed. They are zero without DFS.
	Target   Path     `json:"target,omitzero"`
	AtTarget *Attempt `json:"at_target,omitempty"`
}

// Failure returns the error that stopped the attempt, at the stage where it did.
// Its Code is 0 if the path was read.
func (a Attempt) Failure() Error {
	switch {
	case a.File == 0:
		return Error{}
	case a.AtTarget != nil && a.AtTarget.File != 0:
		return a.AtTarget.Failure()
	case a.Root.Missing():
		e := BadNetName.Explain()
		e.Code = a.Root
		return e
	case a.Root.Denied() && a.File.Denied():
		// Windows gives the same code for both. What refuses the share's root as
		// well is the share's own list, or that of its top folder.
		e := a.Root.Explain()
		e.Stage = AtShare
		return e
	case a.Root != 0 && !a.Root.Denied():
		return a.Root.Explain()
	}
	return a.File.Explain()
}

// FailureAt is like [Attempt.Failure], for a server that was asked about too. Windows
// reports a guest logon that it has blocked as if the server were not there.
func (a Attempt) FailureAt(s Server) Error {
	e := a.Failure()
	if e.Code == BadNetPath && s.Answers && a.AtTarget == nil {
		e.Stage, e.AnyAccount = AtLogon, false
		e.Cause = "the server answers on TCP port 445 and Windows still finds no network path, which is how it reports a blocked guest logon"
		e.Remedy = "look for event 31017 in the log Microsoft-Windows-SMBClient/Security; if it is there, " + noGuests
	}
	return e
}

// A ServiceAttempt is an attempt made by the temporary service.
type ServiceAttempt struct {
	// SID is the one in the service's own token, whatever was asked for.
	SID     string  `json:"sid"`
	Attempt Attempt `json:"attempt"`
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
	Attempt Attempt
	// Server is looked at only when an attempt failed on the way to it.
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
	// Answers says that something does. With none of the three, it was not asked.
	Answers bool
	// Canonical is the name for which this one is an alias; empty if it is none.
	Canonical string
}

// A Trustee is a user or a group that an access list names.
type Trustee struct {
	Name string
	User bool
}

// FirstLabel returns a host's name without its domain.
func FirstLabel(name string) string {
	label, _, _ := strings.Cut(name, ".")
	return label
}
