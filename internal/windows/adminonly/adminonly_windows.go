package adminonly

import (
	"fmt"
	"io/fs"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/acl"
)

func create(dir string, grants []Grant) error {
	// Only an elevated token may name Administrators as the owner. Wine would make
	// the folder all the same, and administrators would then refuse it.
	if !windows.GetCurrentProcessToken().IsElevated() {
		return &fs.PathError{Op: "mkdir", Path: dir, Err: windows.ERROR_ACCESS_DENIED}
	}
	// P keeps out what ProgramData would hand down to Users.
	sddl := []byte("O:BAD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)")
	for _, g := range grants {
		if _, err := windows.StringToSid(g.SID); err != nil {
			return fmt.Errorf("%q is not a SID", g.SID)
		}
		sddl = fmt.Appendf(sddl, "(A;OICI;FRFX;;;%s)", g.SID)
		if g.AddFiles {
			sddl = fmt.Appendf(sddl, "(A;;%#x;;;%s)", windows.FILE_WRITE_DATA, g.SID)
		}
	}
	descriptor, err := windows.SecurityDescriptorFromString(string(sddl))
	if err != nil {
		return err
	}
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return err
	}
	attributes := windows.SecurityAttributes{SecurityDescriptor: descriptor}
	attributes.Length = uint32(unsafe.Sizeof(attributes))
	if err := windows.CreateDirectory(name, &attributes); err != nil {
		return &fs.PathError{Op: "mkdir", Path: dir, Err: err}
	}
	return nil
}

func closed(dir string, _ fs.FileInfo) error {
	const (
		administrators = "S-1-5-32-544"
		deleteChild    = 0x40
		change         = windows.FILE_WRITE_DATA | windows.FILE_APPEND_DATA | deleteChild | windows.DELETE |
			windows.WRITE_DAC | windows.WRITE_OWNER | windows.GENERIC_WRITE | windows.GENERIC_ALL
	)
	d, err := acl.Of(dir)
	if err != nil {
		return err
	}
	trusted := []string{account.SystemSID, administrators}
	if me, err := account.Current(); err == nil && windows.GetCurrentProcessToken().IsElevated() {
		trusted = append(trusted, me.SID)
	}
	admitsOthers := slices.ContainsFunc(d.Entries, func(e acl.Entry) bool {
		return !e.Deny && e.Rights&change != 0 && !slices.Contains(trusted, e.SID)
	})
	if d.Open || admitsOthers || !slices.Contains(trusted, d.Owner) {
		return ErrOpen
	}
	return nil
}
