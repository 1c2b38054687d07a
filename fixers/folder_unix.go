//go:build unix

package fixers

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// attributeLimit is Linux's own limit on an extended attribute, and on their list.
const attributeLimit = 64 << 10

// writable says why we may not change what is in d.
func (d folder) writable() error {
	return d.opened(func(self *os.File) error {
		if frozen(self) { // a temporary file might be made there, but never removed
			return fmt.Errorf("its folder is %w", errFrozen)
		}
		return unix.Faccessat(int(self.Fd()), ".", unix.W_OK, 0)
	})
}

// sync makes a change to d's entries survive a crash.
func (d folder) sync() error {
	if err := d.opened((*os.File).Sync); !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// getAttributes adds a file's extended attributes to s, which on Linux hold its ACL and SELinux label.
func getAttributes(file *os.File, s *snapshot) error {
	var stat unix.Stat_t
	s.shared = unix.Fstat(int(file.Fd()), &stat) == nil && stat.Nlink > 1
	s.frozen = frozen(file)

	var err error
	if s.Attributes, err = unlistedAttributes(file); err != nil {
		return err
	}
	buffer := make([]byte, attributeLimit)
	n, err := unix.Flistxattr(int(file.Fd()), buffer)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	} else if err != nil {
		return fmt.Errorf("listing its attributes: %w", err)
	}
	for name := range strings.FieldsFuncSeq(string(buffer[:n]), func(r rune) bool { return r == 0 }) {
		if name == "security.ima" || name == "security.evm" || name == "com.apple.provenance" {
			continue // the system works these out itself for each new file
		}
		n, err := unix.Fgetxattr(int(file.Fd()), name, buffer)
		if err != nil {
			return fmt.Errorf("reading its attribute %s: %w", name, err)
		}
		s.Attributes = append(s.Attributes, attribute{Name: name, Value: append([]byte{}, buffer[:n]...)})
	}
	slices.SortFunc(s.Attributes, func(a, b attribute) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

// setAttributes gives an open file all of s but its content.
func setAttributes(file *os.File, s *snapshot) error {
	if s.Owner != nil { // first, as it clears set-id bits and capabilities
		if err := file.Chown(s.Owner.UID, s.Owner.GID); err != nil {
			return err
		}
		if err := dropInheritedACL(file); err != nil {
			return fmt.Errorf("removing the ACL that it inherits: %w", err)
		}
	}
	for _, a := range s.Attributes {
		if err := setAttribute(file, a); err != nil {
			return fmt.Errorf("setting its attribute %s: %w", a.Name, err)
		}
	}
	return file.Chmod(s.Mode)
}
