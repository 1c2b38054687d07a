package main

import (
	"time"

	"golang.org/x/sys/windows"
)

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
