package msi

import (
	"errors"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

var queryMutant = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtQueryMutant")

// Installing reports whether an install holds the _MSIExecute mutex, so that
// another would fail with 1618. It never takes the mutex: that could cause one.
func Installing() bool {
	const queryState = 1 // MUTANT_QUERY_STATE
	mutex, err := windows.OpenMutex(queryState, false, wide(`Global\_MSIExecute`))
	if err != nil {
		return errors.Is(err, windows.ERROR_ACCESS_DENIED) // then it exists, at least
	}
	defer windows.CloseHandle(mutex) //nolint:errcheck // it was only read
	var basic struct {               // MUTANT_BASIC_INFORMATION
		count int32 // 1 when nobody owns it
		_     [4]byte
	}
	status, _, _ := queryMutant.Call(uintptr(mutex), 0, uintptr(unsafe.Pointer(&basic)), unsafe.Sizeof(basic), 0)
	return status != 0 || basic.count < 1
}

// Transaction returns the file that records the install in progress, or "".
func Transaction() (path string) {
	_ = readKey(registry.LOCAL_MACHINE, `Software\Microsoft\Windows\CurrentVersion\Installer\InProgress`, registry.WOW64_64KEY,
		func(v values) { path = v.Text("") }) // it is only evidence
	return path
}

// PendingRenames returns the files that the next boot will replace or remove.
func PendingRenames() (paths []string, err error) {
	err = readKey(registry.LOCAL_MACHINE, `System\CurrentControlSet\Control\Session Manager`, 0, func(v values) {
		names, _, _ := v.GetStringsValue("PendingFileRenameOperations") // mostly there is none
		for _, name := range names {
			if _, path, ok := strings.Cut(name, `\??\`); ok {
				paths = append(paths, path)
			}
		}
	})
	return paths, err
}
