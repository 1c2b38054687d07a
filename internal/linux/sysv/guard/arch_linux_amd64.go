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

// registers are a stopped thread's. See "Architecture calling conventions" in syscall(2).
type registers struct{ unix.PtraceRegs }

func (r *registers) load(thread int) error { return unix.PtraceGetRegs(thread, &r.PtraceRegs) }

func (r *registers) stackPointer() uint64 { return r.Rsp }

func (r *registers) call() (number uintptr, args [6]uint64) {
	return uintptr(r.Orig_rax), [6]uint64{r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9}
}

// result is what a call returned. Until it has ended, the kernel keeps ENOSYS there.
func (r *registers) result() (value int, ended bool) {
	return int(r.Rax), int(r.Rax) != -int(unix.ENOSYS)
}

// storeCall gives the thread these registers, but with another call to make.
func (r *registers) storeCall(thread int, number uintptr, first, second, third uint64) error {
	changed := r.PtraceRegs
	changed.Orig_rax, changed.Rdi, changed.Rsi, changed.Rdx = uint64(number), first, second, third
	return unix.PtraceSetRegs(thread, &changed)
}

// storeResult gives the thread these registers, with a result in place of the call.
func (r *registers) storeResult(thread, value int) error {
	const noCall = ^uint64(0)
	changed := r.PtraceRegs
	changed.Orig_rax, changed.Rax = noCall, uint64(value)
	return unix.PtraceSetRegs(thread, &changed)
}
