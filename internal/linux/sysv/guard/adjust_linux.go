package guard

import "golang.org/x/sys/unix"

// This file answers the calls that change how another process runs.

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
