package msi

import (
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/windows"
)

var enumUILanguages = windows.NewLazySystemDLL("kernel32.dll").NewProc("EnumUILanguagesW")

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
