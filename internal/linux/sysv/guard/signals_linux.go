package guard

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// signal lets a command signal its own family, as timeout(1) must. Any other
// target gets the answer that signal 0 would get. The target is as in kill(2).
func (c *call) signal(target, number int) error {
	const lastSignal = 64
	if number < 0 || number > lastSignal {
		return unix.EINVAL
	}
	if err := c.reach(target, unix.CAP_KILL); err != nil {
		return err
	}
	name := cmp.Or(unix.SignalName(unix.Signal(number)), "signal "+strconv.Itoa(number))
	c.record(Effect{Kind: Signal, PID: target, Signal: name})
	return nil
}

// reach returns errProceed for a target in the command's own family, nil for
// another that the caller could act on, or else the kernel's refusal. The target
// is as in kill(2), and the capability is the one for other users' processes.
func (c *call) reach(target, capability int) error {
	switch {
	case target == 0, target > 0 && c.family.has(target), target < -1 && c.family.hasGroup(-target):
		return errProceed
	}
	if err := unix.Kill(target, 0); err != nil {
		return err
	}
	if caller := c.caller(); target > 0 && !caller.can(capability) {
		users := identify(target).users
		if !slices.Contains(caller.users[:2], users[0]) && !slices.Contains(caller.users[:2], users[2]) {
			return unix.EPERM
		}
	}
	return nil
}

// signalOne is signal for the calls that know no groups.
func (c *call) signalOne(target, number int) error {
	if target <= 0 {
		return unix.EINVAL
	}
	return c.signal(target, number)
}

// signalDescriptor answers pidfd_send_signal, which takes a pidfd or an open /proc/PID.
func (c *call) signalDescriptor() error {
	if c.int(0) < 0 { // PIDFD_SELF
		return errProceed
	}
	fd := strconv.Itoa(c.int(0))
	opened, err := c.procLink("fd", fd)
	if err != nil {
		return err
	}
	target, _ := processOf(opened.path)
	info, _ := os.ReadFile(procPath(c.thread, "fdinfo", fd))
	for line := range strings.Lines(string(info)) {
		if value, ok := strings.CutPrefix(line, "Pid:"); ok {
			target, _ = strconv.Atoi(strings.TrimSpace(value))
		}
	}
	if target <= 0 {
		return unix.ESRCH
	}
	return c.signal(target, c.int(1))
}

// newGroup notes the process group that setsid or setpgid may be about to make.
func (c *call) newGroup(leader int) error {
	if leader == 0 {
		leader = c.caller().process
	}
	if c.family.has(leader) {
		c.family.addGroup(leader)
	}
	return errProceed
}
