// Package packages reads the package databases of Linux: dpkg's and rpm's.
package packages

// A Package is one entry of a database.
type Package struct {
	Name, Arch string
	// Version is in full: with its release, and with its epoch unless that is 0.
	Version string
	// Provides are the other names that it answers to.
	Provides []string
	// Versioned are those of them that dpkg gives a version, as in "mta (= 1.0)".
	Versioned []string
	// Conflicts are the names that dpkg will not have beside it, in any version.
	Conflicts []string
	// Held says that it is kept at this version, by a hold or a version lock.
	Held bool
	// Unfinished is dpkg's word for an install that stopped half way; empty if it is whole.
	Unfinished string
}
