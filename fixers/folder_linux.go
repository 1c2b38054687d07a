package fixers

import (
	"os"

	"golang.org/x/sys/unix"
)

// frozen reports whether chattr(1) has made a file immutable or append-only.
func frozen(file *os.File) bool {
	const immutable, appendOnly = 0x10, 0x20
	flags, err := unix.IoctlGetUint32(int(file.Fd()), unix.FS_IOC_GETFLAGS)
	return err == nil && flags&(immutable|appendOnly) != 0
}

// unlistedAttributes finds none: Linux lists a file's ACL among its extended attributes.
func unlistedAttributes(*os.File) ([]attribute, error) { return nil, nil }

func setAttribute(file *os.File, a attribute) error {
	return unix.Fsetxattr(int(file.Fd()), a.Name, a.Value, 0)
}

func dropInheritedACL(file *os.File) error {
	_ = unix.Fremovexattr(int(file.Fd()), "system.posix_acl_access") // it fails where there is none
	return nil
}
