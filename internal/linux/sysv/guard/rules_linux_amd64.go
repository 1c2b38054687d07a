package guard

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// olderRules has the calls from before openat and its kin.
var olderRules = map[uintptr]rule{
	unix.SYS_OPEN:  {filter: ifWriting(1), looksUp: true, answer: func(c *call) error { return c.open(c.plain(0), c.int(1), c.mode(2)) }},
	unix.SYS_CREAT: trap(func(c *call) error { return c.open(c.plain(0), unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, c.mode(1)) }),

	unix.SYS_MKDIR:   trap(func(c *call) error { return c.mkdir(c.plain(0), c.mode(1)) }),
	unix.SYS_MKNOD:   trap(func(c *call) error { return c.mknod(c.plain(0), c.mode(1)) }),
	unix.SYS_SYMLINK: trap(func(c *call) error { return c.symlink(c.args[0], c.plain(1)) }),
	unix.SYS_LINK:    trap(func(c *call) error { return c.link(c.plain(0), c.plain(1), 0) }),
	unix.SYS_UNLINK:  trap(func(c *call) error { return c.remove(c.plain(0), false) }),
	unix.SYS_RMDIR:   trap(func(c *call) error { return c.remove(c.plain(0), true) }),
	unix.SYS_RENAME:  trap(func(c *call) error { return c.rename(c.plain(0), c.plain(1), 0) }),

	unix.SYS_CHMOD:     trap(func(c *call) error { return c.chmod(c.plain(0), c.mode(1)) }),
	unix.SYS_CHOWN:     trap(func(c *call) error { return c.chown(c.plain(0), c.int(1), c.int(2)) }),
	unix.SYS_LCHOWN:    trap(func(c *call) error { return c.chown(c.plain(0).itself(), c.int(1), c.int(2)) }),
	unix.SYS_UTIME:     trap(func(c *call) error { return c.touch(c.plain(0)) }),
	unix.SYS_UTIMES:    trap(func(c *call) error { return c.touch(c.plain(0)) }),
	unix.SYS_FUTIMESAT: trap(func(c *call) error { return c.touchAt(0) }),

	unix.SYS_STAT:     lookUp(func(c *call) error { return c.stat(c.plain(0), c.args[1]) }),
	unix.SYS_LSTAT:    lookUp(func(c *call) error { return c.stat(c.plain(0).itself(), c.args[1]) }),
	unix.SYS_ACCESS:   lookUp(func(c *call) error { return c.access(c.plain(0), c.mode(1)) }),
	unix.SYS_READLINK: lookUp(func(c *call) error { return c.readlink(c.plain(0), c.args[1], c.int(2)) }),
}
