package msi

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hostmend/hostmend/internal/windows/win32"
)

var (
	dll = windows.NewLazySystemDLL("msi.dll") // which Nano Server lacks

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

	queryMutant     = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtQueryMutant")
	enumUILanguages = windows.NewLazySystemDLL("kernel32.dll").NewProc("EnumUILanguagesW")
)

// Installing reports whether an install holds the _MSIExecute mutex, so that
// another would fail with 1618. It never takes the mutex: that could cause one.
func Installing() bool {
	const queryState = 1 // MUTANT_QUERY_STATE
	mutex, err := windows.OpenMutex(queryState, false, windows.StringToUTF16Ptr(`Global\_MSIExecute`))
	if err != nil {
		return errors.Is(err, windows.ERROR_ACCESS_DENIED) // then it exists, at least
	}
	defer windows.CloseHandle(mutex) //nolint:errcheck // it was only read
	var basic struct {               // MUTANT_BASIC_INFORMATION
		count int32 // 1 when nobody owns it
		_     [4]byte
	}
	return win32.Call(queryMutant, mutex, 0, &basic, unsafe.Sizeof(basic), 0) != nil || basic.count < 1
}

// Transaction returns the file that records the install in progress, or "".
func Transaction() string { return installerKey.Sub("InProgress").Text("") }

// PendingRenames returns the files that the next boot will replace or remove.
func PendingRenames() (paths []string, err error) {
	err = win32.Machine.Sub(`System\CurrentControlSet\Control\Session Manager`).Read(func(v win32.Values) {
		names, _, _ := v.GetStringsValue("PendingFileRenameOperations") // mostly there is none
		for _, name := range names {
			if _, path, ok := strings.Cut(name, `\??\`); ok {
				paths = append(paths, path)
			}
		}
	})
	return paths, err
}

// languages are those that Windows has installed: the agent's need not be ours.
var languages = sync.OnceValue(func() []uint32 {
	const ownChoice, asNumbers, goOn = 0, 4, 1 // MUI_LANGUAGE_ID
	all := []uint32{ownChoice}
	_, _, _ = enumUILanguages.Call(windows.NewCallback(func(hex *uint16, _ uintptr) uintptr {
		if id, err := strconv.ParseUint(windows.UTF16PtrToString(hex), 16, 16); err == nil {
			all = append(all, uint32(id))
		}
		return goOn
	}), asNumbers, 0) // without the list, Windows' own choice is left
	return all
})

// systemMessages returns Windows' message for an error in each installed language.
func systemMessages(code uint32) (messages []string) {
	buffer := make([]uint16, 1024)
	for _, language := range languages() {
		n, err := windows.FormatMessage(windows.FORMAT_MESSAGE_FROM_SYSTEM|windows.FORMAT_MESSAGE_IGNORE_INSERTS, 0, code, language, buffer, nil)
		if message := windows.UTF16ToString(buffer[:n]); err == nil && !slices.Contains(messages, message) {
			messages = append(messages, message)
		}
	}
	return messages
}
