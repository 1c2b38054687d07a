package msi

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/windows/hive"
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
	// entryValues are all that [Entry.fill] reads.
	entryValues = append([]string{"DisplayName", "QuietDisplayName", "DisplayVersion", "WindowsInstaller", "SystemComponent", "UninstallString"}, updateMarks...)
)

func (e *Entry) fill(k key) {
	e.Name, e.Version = cmp.Or(k.Text("DisplayName"), k.Text("QuietDisplayName")), k.Text("DisplayVersion")
	e.MSI, e.Hidden = k.IsOne("WindowsInstaller"), k.IsOne("SystemComponent")
	e.Removable, e.Update = k.Text("UninstallString") != "", slices.ContainsFunc(updateMarks, k.Has)
}

// EntriesInHive returns the entries in a user's NTUSER.DAT. With [hive.ErrDirty] there may be more.
func EntriesInHive(file io.ReaderAt, sid string) ([]Entry, error) {
	keys, err := hive.Subkeys(file, uninstallKey, entryValues...)
	entries := make([]Entry, len(keys))
	for i, k := range keys {
		entries[i] = Entry{Key: k.Name, Hive: sid, Written: k.Written}
		entries[i].fill(k)
	}
	return entries, err
}
