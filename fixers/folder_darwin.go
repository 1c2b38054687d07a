package fixers

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// frozen reports whether chflags(1) has made a file immutable or append-only.
func frozen(file *os.File) bool {
	var stat unix.Stat_t
	return unix.Fstat(int(file.Fd()), &stat) == nil && stat.Flags&(unix.UF_IMMUTABLE|unix.SF_IMMUTABLE|unix.UF_APPEND|unix.SF_APPEND) != 0
}

// The names under which a snapshot keeps what macOS does not list among a file's extended attributes.
const (
	aclAttribute   = "com.apple.system.Security"
	flagsAttribute = "chflags"
)

// keptFlags are those that chflags(1) sets, but for the ones that freeze a file. The rest are the kernel's.
const keptFlags = unix.UF_NODUMP | unix.UF_OPAQUE | unix.UF_HIDDEN | unix.SF_ARCHIVED

// unlistedAttributes returns a file's ACL and flags, where it has any.
func unlistedAttributes(file *os.File) (attributes []attribute, err error) {
	acl, err := readACL(file)
	if err != nil {
		return nil, fmt.Errorf("reading its ACL: %w", err)
	}
	if acl != nil {
		attributes = append(attributes, attribute{Name: aclAttribute, Value: acl})
	}
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return nil, fmt.Errorf("reading its flags: %w", err)
	}
	if flags := stat.Flags & keptFlags; flags != 0 {
		attributes = append(attributes, attribute{
			Name: flagsAttribute, Value: binary.LittleEndian.AppendUint32(nil, flags),
		})
	}
	return attributes, nil
}

func setAttribute(file *os.File, a attribute) error {
	switch {
	case a.Name == aclAttribute:
		return writeACL(file, a.Value)
	case a.Name == flagsAttribute && len(a.Value) == 4:
		return unix.Fchflags(int(file.Fd()), int(binary.LittleEndian.Uint32(a.Value)))
	}
	return unix.Fsetxattr(int(file.Fd()), a.Name, a.Value, 0)
}

func dropInheritedACL(file *os.File) error {
	if acl, err := readACL(file); acl == nil {
		return err
	}
	return writeACL(file, nil)
}

// A filesecHeader is the kauth_filesec of <sys/kauth.h>, without the entries that follow it.
type filesecHeader struct {
	Magic        uint32
	Owner, Group [16]byte
	Count, Flags uint32
}

const (
	filesecMagic = 0x012cc16d
	// noACL is the Count of a file that has none.
	noACL = 0xffffffff
)

// An attrReference locates a value of varying length, counting from itself; see getattrlist(2).
type attrReference struct{ Offset, Length uint32 }

// readACL returns a file's kauth_filesec; nil if it has no ACL, or its volume has none.
func readACL(file *os.File) ([]byte, error) {
	reply := make([]byte, attributeLimit)
	err := attrlist(fgetattrlist, file, reply)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINVAL) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	reply = reply[4:] // its length
	var at attrReference
	if _, err := binary.Decode(reply, binary.LittleEndian, &at); err != nil || at.Length == 0 {
		return nil, err
	}
	end := int(at.Offset) + int(at.Length)
	if end > len(reply) {
		return nil, unix.ERANGE
	}
	var header filesecHeader
	if _, err := binary.Decode(reply[at.Offset:end], binary.LittleEndian, &header); err != nil ||
		header.Count == noACL {
		return nil, err
	}
	return bytes.Clone(reply[at.Offset:end]), nil
}

// writeACL gives a file what readACL returned, and believes only a second reading that it did.
func writeACL(file *os.File, acl []byte) error {
	value := acl // binary.Append fails only for a type of no fixed size
	if acl == nil {
		value, _ = binary.Append(nil, binary.LittleEndian, filesecHeader{Magic: filesecMagic, Count: noACL})
	}
	at := attrReference{Offset: 8, Length: uint32(len(value))} //nolint:gosec // the value follows, and is short
	request, _ := binary.Append(nil, binary.LittleEndian, at)
	if err := attrlist(fsetattrlist, file, append(request, value...)); err != nil {
		return err
	}
	now, err := readACL(file)
	if err == nil && !bytes.Equal(now, acl) {
		err = errors.New("the new file did not take it")
	}
	return err
}

//nolint:staticcheck // package unix wraps neither call, and cgo is ruled out
const fgetattrlist, fsetattrlist = unix.SYS_FGETATTRLIST, unix.SYS_FSETATTRLIST

// attrlist makes one of those calls for a file's ACL.
func attrlist(call uintptr, file *os.File, buffer []byte) error {
	list := unix.Attrlist{Bitmapcount: unix.ATTR_BIT_MAP_COUNT, Commonattr: unix.ATTR_CMN_EXTENDED_SECURITY}
	//nolint:gosec // the pointers are converted within the call, as package unsafe requires
	_, _, errno := syscall.Syscall6(call, file.Fd(),
		uintptr(unsafe.Pointer(&list)), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}
