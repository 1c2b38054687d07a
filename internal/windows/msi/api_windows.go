package msi

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	dll = windows.NewLazySystemDLL("msi.dll")

	enumProductsEx         = dll.NewProc("MsiEnumProductsExW")
	getProductInfoEx       = dll.NewProc("MsiGetProductInfoExW")
	sourceListEnumSources  = dll.NewProc("MsiSourceListEnumSourcesW")
	sourceListGetInfo      = dll.NewProc("MsiSourceListGetInfoW")
	openDatabase           = dll.NewProc("MsiOpenDatabaseW")
	isTablePersistent      = dll.NewProc("MsiDatabaseIsTablePersistentW")
	databaseOpenView       = dll.NewProc("MsiDatabaseOpenViewW")
	viewExecute            = dll.NewProc("MsiViewExecute")
	viewFetch              = dll.NewProc("MsiViewFetch")
	recordGetString        = dll.NewProc("MsiRecordGetStringW")
	recordReadStream       = dll.NewProc("MsiRecordReadStream")
	getSummaryInformation  = dll.NewProc("MsiGetSummaryInformationW")
	summaryInfoGetProperty = dll.NewProc("MsiSummaryInfoGetPropertyW")
	closeHandle            = dll.NewProc("MsiCloseHandle")
)

// call calls a function of msi.dll, all of which return their error. Nano
// Server has no such library.
//
//go:uintptrescapes
func call(proc *windows.LazyProc, args ...uintptr) error {
	if err := proc.Find(); err != nil {
		return fmt.Errorf("no Windows Installer: %w", err)
	}
	if code, _, _ := proc.Call(args...); uint32(code) != 0 {
		return windows.Errno(uint32(code))
	}
	return nil
}

// wide returns s for the API, and "" as NULL.
func wide(s string) *uint16 {
	if s == "" {
		return nil
	}
	p, err := windows.UTF16PtrFromString(s)
	if err != nil {
		return new(uint16) // it holds a NUL, and so names nothing
	}
	return p
}

// text calls get with a buffer, and again with a larger one if it asks for that.
func text(get func(buffer *uint16, size *uint32) error) (string, error) {
	for size := uint32(260); ; size++ { // the size that it asks for leaves out the NUL
		buffer := make([]uint16, size)
		if err := get(&buffer[0], &size); !errors.Is(err, windows.ERROR_MORE_DATA) || int(size) < len(buffer) {
			return windows.UTF16ToString(buffer), err
		}
	}
}

// productInfo returns one property of one install.
func productInfo(p Product, property string) (string, error) {
	return text(func(buffer *uint16, size *uint32) error {
		return call(getProductInfoEx, uintptr(unsafe.Pointer(wide(p.Code))), uintptr(unsafe.Pointer(wide(p.Owner))), uintptr(p.Context),
			uintptr(unsafe.Pointer(wide(property))), uintptr(unsafe.Pointer(buffer)), uintptr(unsafe.Pointer(size)))
	})
}
