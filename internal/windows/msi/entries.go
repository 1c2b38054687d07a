package msi

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/windows/hive"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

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
