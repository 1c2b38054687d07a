package main

import (
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// takesEscapes reports whether a console interprets escape sequences. A legacy one
// refuses the mode ("Console Virtual Terminal Sequences"). Wine's accepts it and
// prints them as text all the same, which shows in its cursor having moved.
func takesEscapes(console *os.File) bool {
	handle := windows.Handle(console.Fd())
	var mode uint32
	if windows.GetConsoleMode(handle, &mode) != nil ||
		windows.SetConsoleMode(handle, mode|windows.ENABLE_PROCESSED_OUTPUT|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) != nil {
		return false
	}
	defer func() { _ = windows.SetConsoleMode(handle, mode) }() // it had this mode a moment ago

	const resetColor = "\x1b[m"
	var before, after windows.ConsoleScreenBufferInfo
	_ = windows.GetConsoleScreenBufferInfo(handle, &before) // with no cursor to go by, the mode is believed
	_, _ = console.WriteString(resetColor)
	_ = windows.GetConsoleScreenBufferInfo(handle, &after)
	if after.CursorPosition.X == before.CursorPosition.X {
		return true
	}
	_, _ = console.WriteString("\r") // what comes next covers it
	return false
}

// processorTime is what hostmend has used so far.
func processorTime() (used time.Duration) {
	var created, ended, kernel, user windows.Filetime
	// Our own handle has every right.
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &ended, &kernel, &user)
	for _, t := range []windows.Filetime{kernel, user} {
		used += 100 * (time.Duration(t.HighDateTime)<<32 + time.Duration(t.LowDateTime))
	}
	return used
}
