//go:build unix

package main

import (
	"os"
	"syscall"
	"time"
)

// processorTime is what hostmend, and the programs that it has run, have used so far.
func processorTime() (used time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it fails only for wrong arguments
		used += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return used
}

func takesEscapes(*os.File) bool { return true }
