package guard

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// A killSwitch has the kernel kill a process group when this process ends,
// however it ends.
//
// It is a pipe whose two ends ask for signal-driven I/O (fcntl(2)), with SIGKILL
// as the signal and the group as its receiver. Whichever end is closed first
// sets off the other. The kernel remembers the group itself, not its number, so
// a stranger that comes to have the number is safe.
type killSwitch [2]int

func newKillSwitch(group int) (killSwitch, error) {
	var s killSwitch
	if err := unix.Pipe2(s[:], unix.O_CLOEXEC); err != nil {
		return s, os.NewSyscallError("pipe", err)
	}
	set := func(command, value int) error {
		_, first := unix.FcntlInt(uintptr(s[0]), command, value)
		_, second := unix.FcntlInt(uintptr(s[1]), command, value)
		return cmp.Or(first, second)
	}
	if err := cmp.Or(set(unix.F_SETOWN, -group), set(unix.F_SETSIG, int(unix.SIGKILL)), set(unix.F_SETFL, unix.O_ASYNC)); err != nil {
		s.close()
		return s, os.NewSyscallError("fcntl", err)
	}
	return s, nil
}

// close kills what is left of the group.
func (s killSwitch) close() {
	unix.Close(s[0])
	unix.Close(s[1])
}
