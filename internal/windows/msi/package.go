package msi

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// ErrNotPackage says that a file could be read, but is no package.
var ErrNotPackage = errors.New("not a Windows Installer package")

// A Package is what an .msi file says about itself.
type Package struct {
	// Code is the product code, in upper case.
	Code, PackageCode, UpgradeCode string
	Name, Version                  string
	// Properties is its Property table.
	Properties map[string]string
	// Actions are those of a silent install that refuse it or set a property, in order.
	Actions []Action
	// Folders holds the parent of each key of the Directory table.
	Folders map[string]string
	Files   []File
	// Wrapper says that it never registers its product: it only runs another installer.
	Wrapper bool
	// Hidden says that it hides its own entry, mostly to write another.
	Hidden bool
	// Unprivileged says that it is marked as needing no elevation: it is built for a user's profile.
	Unprivileged bool
	// Cabinets are the files that must lie beside it.
	Cabinets []string
	// Loose says that it installs files from the folders around it, uncompressed.
	Loose bool
}

// Context says for whom an administrator's silent install of p would be, by
// Microsoft's page on ALLUSERS. It is false if only running it would tell.
func (p Package) Context(options Options) (Context, bool) {
	allUsers, perUser := p.Properties["ALLUSERS"], p.Properties["MSIINSTALLPERUSER"]
	value, given := options.Get("ALLUSERS")
	if given {
		allUsers = value
	}
	if value, ok := options.Get("MSIINSTALLPERUSER"); ok {
		perUser = value
	}
	if allUsers == "" || allUsers == "2" && perUser == "1" {
		transforms, _ := options.Get("TRANSFORMS")
		mayChange := transforms != "" || slices.ContainsFunc(p.Actions, func(a Action) bool { return a.Sets == "ALLUSERS" })
		return PerUser, given || !mayChange
	}
	return PerMachine, true
}

// DualPurpose reports whether p asks for a per-user install with MSIINSTALLPERUSER.
func (p Package) DualPurpose() bool {
	return p.Properties["ALLUSERS"] == "2" && p.Properties["MSIINSTALLPERUSER"] == "1"
}

// Path returns the file that Puppet gives to msiexec for a source, or "" if the
// source is no package or is a URL.
func Path(source string) string {
	path := strings.Trim(source, `"`)
	if !strings.HasSuffix(strings.ToLower(path), ".msi") || strings.Contains(path[min(2, len(path)):], ":") {
		return ""
	}
	return strings.ReplaceAll(path, "/", `\`)
}

// CheckCabinet reads a cabinet to its end, and fails if it is none or is cut
// short. Its header is laid out in [MS-CAB] 2.1.
func CheckCabinet(r io.Reader) error {
	var header [12]byte
	if _, err := io.ReadFull(r, header[:]); err != nil || string(header[:4]) != "MSCF" {
		return errors.New("it is not a cabinet")
	}
	rest, err := io.Copy(io.Discard, r)
	if size, want := rest+int64(len(header)), int64(binary.LittleEndian.Uint32(header[8:])); err == nil && size < want {
		return fmt.Errorf("it is cut short: %d of %d bytes", size, want)
	}
	return err
}
