// Package msi reads Windows Installer: its products, its packages and its exit
// codes. It changes nothing. Only the system calls need Windows.
package msi

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/windows/hive"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

// A Context says for whom a product is installed. The values are MSIINSTALLCONTEXT's.
type Context uint32

// The contexts.
const (
	Managed    Context = 1 // per user, by Group Policy
	PerUser    Context = 2
	PerMachine Context = 4
)

func (c Context) String() string {
	switch c {
	case PerMachine:
		return "per machine"
	case Managed:
		return "per user, managed"
	}
	return "per user"
}

// A Product is one install of a product. The same product may be installed for
// the machine and for any number of users.
type Product struct {
	// Code is the product code, in upper case and braces.
	Code          string
	Name, Version string
	Context       Context
	// Owner is a SID; empty for the machine.
	Owner string
	// PackageCode is empty for another user's product: it lies in their hive.
	PackageCode string
	// UpgradeCode is shared by the versions of a product.
	UpgradeCode string
	// Cache is the installer's own copy of the package, which removal needs.
	Cache string
	// Source is the folder that it was installed from. A user can change it, so
	// nothing is ever installed from there.
	Source string
	// Folder is where its files went, if the package says.
	Folder string
	// Broken says that it was installed for the machine, but that Windows Installer
	// no longer knows it: only its UserData key is left.
	Broken bool
}

// An Inventory is what is installed on a computer.
type Inventory struct {
	Products []Product
	// Entries come in the order in which Puppet walks them.
	Entries []Entry
	// Loaded holds the SID of each user whose hive is loaded. Entries has no other user's.
	Loaded []string
	// Profiles are those that Windows lists; nil if that list could not be read.
	Profiles []Profile
	// Unread is what could not be read. Any program may be installed there.
	Unread []Unread
	// UserInstallsDisabled is the policy DisableUserInstalls, under which Windows
	// Installer acts as if no product were installed per user.
	UserInstallsDisabled bool
}

// A Profile is a user's folder, which holds their hive.
type Profile struct{ SID, Folder string }

// An Unread is a part of the inventory that is missing.
type Unread struct {
	// Place is a registry key or a hive's file.
	Place string
	// Owner is the SID of the user whose installs it holds; empty if it is not one user's.
	Owner string
	// InHive says that it is in that user's own hive, which holds no product of Windows Installer.
	InHive bool
	Err    error
}

// HasForMachine reports whether every account's agent finds a package of that name
// or product code installed. An empty version stands for any.
func (inv Inventory) HasForMachine(name, version string) bool {
	return slices.ContainsFunc(inv.Entries, func(e Entry) bool {
		if e.Hive != "" || e.Version != cmp.Or(version, e.Version) {
			return false
		}
		if !e.MSI {
			return e.Name == name && e.Removable && !e.Update
		}
		named := e.Name == name || strings.EqualFold(e.Key, name)
		return named && slices.ContainsFunc(inv.Products, func(p Product) bool {
			return p.Context == PerMachine && !p.Broken && strings.EqualFold(p.Code, e.Key)
		})
	})
}

var guid = lazy.Regexp(`^\{[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}\}$`)

// IsGUID reports whether s has the form of a product or package code.
func IsGUID(s string) bool { return guid().MatchString(s) }

// Unpack returns the product code for the name of one of the installer's
// registry keys, or "" for any other name. Packing reverses the first three
// fields of a GUID, and each byte of the rest.
func Unpack(packed string) string {
	if len(packed) != 32 {
		return ""
	}
	b := []byte(packed)
	slices.Reverse(b[:8])
	slices.Reverse(b[8:12])
	slices.Reverse(b[12:16])
	for i := 16; i < len(b); i += 2 {
		b[i], b[i+1] = b[i+1], b[i]
	}
	s := string(b)
	if code := "{" + s[:8] + "-" + s[8:12] + "-" + s[12:16] + "-" + s[16:20] + "-" + s[20:] + "}"; IsGUID(code) {
		return strings.ToUpper(code)
	}
	return ""
}

const uninstallKey = `Software\Microsoft\Windows\CurrentVersion\Uninstall`

// An Entry is an Uninstall key: a line of Programs and Features. Where it lies
// says nothing about an MSI's context.
type Entry struct {
	// Key is the key's own name; an MSI's is its product code.
	Key string
	// Hive is the SID of the user whose hive holds it; empty for HKLM.
	Hive string
	// X86 is set for the 32-bit view of HKLM.
	X86           bool
	Name, Version string
	// MSI is the value WindowsInstaller, and Hidden is SystemComponent.
	MSI, Hidden bool
	// Removable says that it has an UninstallString, and Update that it is
	// marked as a patch to another entry.
	Removable, Update bool
	// Uninstaller is the program in that string, without its arguments, and Folder its InstallLocation.
	// Either is empty if it is unknown, or depends on the environment.
	Uninstaller, Folder string
	// Written is when the key last changed.
	Written time.Time
}

// A key is in the live registry, or in a hive's file.
type key interface {
	Text(name string) string
	IsOne(name string) bool
	Has(name string) bool
}

var (
	updateMarks = []string{"ParentKeyName", "Security Update", "Update Rollup", "Hotfix"}
	// entryValues are all that [Entry.with] reads.
	entryValues = append([]string{
		"DisplayName", "QuietDisplayName", "DisplayVersion", "WindowsInstaller", "SystemComponent",
		"UninstallString", "InstallLocation",
	}, updateMarks...)
)

// with returns e with what its key holds.
func (e Entry) with(k key, written time.Time) Entry {
	e.Name, e.Version = cmp.Or(k.Text("DisplayName"), k.Text("QuietDisplayName")), k.Text("DisplayVersion")
	e.MSI, e.Hidden = k.IsOne("WindowsInstaller"), k.IsOne("SystemComponent")
	e.Removable, e.Update = k.Text("UninstallString") != "", slices.ContainsFunc(updateMarks, k.Has)
	e.Uninstaller, e.Folder = literal(scm.ProgramOf(k.Text("UninstallString"))), literal(k.Text("InstallLocation"))
	e.Written = written
	return e
}

func literal(path string) string {
	if strings.Contains(path, "%") {
		return ""
	}
	return strings.Trim(path, `" `)
}

// MachineKey returns the full name of an entry that lies in HKLM.
func (e Entry) MachineKey() string {
	path := `HKLM\` + uninstallKey + `\` + e.Key
	if e.X86 {
		return strings.Replace(path, `\Microsoft`, `\Wow6432Node\Microsoft`, 1)
	}
	return path
}

// EntriesInHive returns the entries in a user's NTUSER.DAT. With [hive.ErrDirty] there may be more.
func EntriesInHive(file io.ReaderAt, sid string) ([]Entry, error) {
	keys, err := hive.Subkeys(file, uninstallKey, entryValues...)
	entries := make([]Entry, len(keys))
	for i, k := range keys {
		entries[i] = Entry{Key: k.Name, Hive: sid}.with(k, k.Written)
	}
	return entries, err
}
