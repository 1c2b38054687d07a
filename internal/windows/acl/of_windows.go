package acl

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Of reads a file's descriptor, which whoever may read the file may do.
func Of(path string) (Descriptor, error) {
	sd, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return Descriptor{}, fmt.Errorf("reading its access list: %w", err)
	}
	if sd == nil { // its file system keeps none
		return Descriptor{Open: true}, nil
	}
	return Parse(unsafe.Slice((*byte)(unsafe.Pointer(sd)), sd.Length()))
}
