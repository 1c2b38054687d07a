package guard

import (
	"cmp"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// This file answers the calls that signal another process, or change how it runs.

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
	if target == 0 || target > 0 && c.family.has(target) || target < -1 && c.family.hasGroup(-target) {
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
	if target = readProc(c.thread, "fdinfo", fd).last("Pid", 10, target); target <= 0 {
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

// adjust lets a command change a setting of its own family only. The target is as in kill(2).
func (c *call) adjust(target int, setting string) error {
	if err := c.reach(target, unix.CAP_SYS_NICE); err != nil {
		return err
	}
	c.record(Effect{Kind: Adjust, PID: target, Detail: setting})
	return nil
}

// adjustMany is adjust for the calls whose second argument is a process, a group
// or a user. Which of them it is, is given as setpriority(2) takes it.
func (c *call) adjustMany(which int, setting string) error {
	const everyProcess = -1
	switch who := c.int(1); which {
	case unix.PRIO_PROCESS:
		return c.adjust(who, setting)
	case unix.PRIO_PGRP:
		return c.adjust(-who, setting)
	case unix.PRIO_USER:
		return c.adjust(everyProcess, setting)
	}
	return unix.EINVAL
}

func (c *call) prlimit() error {
	newLimit, oldLimit := c.args[2], c.args[3]
	if newLimit == 0 {
		return errProceed
	}
	if err := c.adjust(c.int(0), "limits"); err != nil || oldLimit == 0 {
		return err
	}
	var limit unix.Rlimit
	if err := unix.Prlimit(c.int(0), c.int(1), nil, &limit); err != nil {
		return err
	}
	return c.write(oldLimit, bytesOf(&limit))
}

func (c *call) movePages() error {
	if nodes := c.args[3]; nodes == 0 { // it only asks where they are
		return errProceed
	}
	return c.adjust(c.int(0), "memory placement")
}
