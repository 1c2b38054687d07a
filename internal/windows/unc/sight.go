package unc

import (
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/windows/acl"
)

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
