//go:build amd64 || arm64

package guard

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

// Requests of ioctl_iflags(2) and ioctl_xfs_fssetxattr(2), which work on a read-only descriptor.
const (
	setFlags      = unix.FS_IOC_SETFLAGS
	setAttributes = 0x401c5820
)

func trap(answer func(*call) error) rule   { return rule{answer: answer} }
func lookUp(answer func(*call) error) rule { return rule{filter: allow, looksUp: true, answer: answer} }

func privileged(capability int) rule {
	return trap(func(c *call) error { return c.reconfigure(capability) })
}

// adjusts is the rule for a call that changes a setting of the process in its first argument.
func adjusts(setting string) rule {
	return rule{filter: unlessZero(0), answer: func(c *call) error { return c.adjust(c.int(0), setting) }}
}

func (c *call) ioctl() error {
	if slices.Contains(networkRequests, uint32(c.args[1])) {
		return c.reconfigure(unix.CAP_NET_ADMIN)
	}
	return c.touch(c.descriptor())
}

// mode returns an argument of the C type mode_t.
func (c *call) mode(arg int) uint32 { return uint32(c.args[arg]) }

// rules has every call that the guard cares about, by number.
var rules = func() map[uintptr]rule {
	all := map[uintptr]rule{
		unix.SYS_KILL:              {filter: unlessZero(1), answer: func(c *call) error { return c.signal(c.int(0), c.int(1)) }},
		unix.SYS_TKILL:             {filter: unlessZero(1), answer: func(c *call) error { return c.signalOne(c.int(0), c.int(1)) }},
		unix.SYS_TGKILL:            {filter: unlessZero(2), answer: func(c *call) error { return c.signalOne(c.int(0), c.int(2)) }},
		unix.SYS_RT_SIGQUEUEINFO:   {filter: unlessZero(1), answer: func(c *call) error { return c.signalOne(c.int(0), c.int(1)) }},
		unix.SYS_RT_TGSIGQUEUEINFO: {filter: unlessZero(2), answer: func(c *call) error { return c.signalOne(c.int(0), c.int(2)) }},
		unix.SYS_PIDFD_SEND_SIGNAL: {filter: unlessZero(1), answer: (*call).signalDescriptor},
		unix.SYS_SETSID:            trap(func(c *call) error { return c.newGroup(0) }),
		unix.SYS_SETPGID:           trap(func(c *call) error { return c.newGroup(c.int(0)) }),
		unix.SYS_CHROOT:            trap((*call).changeRoot),
		unix.SYS_SETNS:             trap((*call).changeRoot),

		unix.SYS_EXECVE:   trap(func(c *call) error { return c.execute(c.plain(0), c.args[1]) }),
		unix.SYS_EXECVEAT: trap(func(c *call) error { return c.execute(c.at(0).with(c.int(4)), c.args[2]) }),
		unix.SYS_CONNECT:  trap((*call).connect),

		unix.SYS_SETPRIORITY:        trap(func(c *call) error { return c.adjustMany(c.int(0), "priority") }),
		unix.SYS_IOPRIO_SET:         trap(func(c *call) error { return c.adjustMany(c.int(0)-1, "I/O priority") }),
		unix.SYS_PRLIMIT64:          {filter: unlessZero(0), answer: (*call).prlimit},
		unix.SYS_SCHED_SETPARAM:     adjusts("scheduling"),
		unix.SYS_SCHED_SETSCHEDULER: adjusts("scheduling"),
		unix.SYS_SCHED_SETATTR:      adjusts("scheduling"),
		unix.SYS_SCHED_SETAFFINITY:  adjusts("CPU affinity"),
		unix.SYS_MIGRATE_PAGES:      adjusts("memory placement"),
		unix.SYS_MOVE_PAGES:         {filter: unlessZero(0), answer: (*call).movePages},

		unix.SYS_SHMGET: {filter: ifAnyBit(2, unix.IPC_CREAT), answer: sharedMemory.create},
		unix.SYS_SEMGET: {filter: ifAnyBit(2, unix.IPC_CREAT), answer: semaphores.create},
		unix.SYS_MSGGET: {filter: ifAnyBit(1, unix.IPC_CREAT), answer: messageQueue.create},
		unix.SYS_SHMCTL: {filter: ifOneOf(1, unix.IPC_RMID, unix.IPC_SET), answer: sharedMemory.change},
		unix.SYS_SEMCTL: {filter: ifOneOf(2, unix.IPC_RMID, unix.IPC_SET, setSemaphore, setAllSemaphores), answer: semaphores.change},
		unix.SYS_MSGCTL: {filter: ifOneOf(1, unix.IPC_RMID, unix.IPC_SET), answer: messageQueue.change},

		unix.SYS_OPENAT:   {filter: ifWriting(2), looksUp: true, answer: func(c *call) error { return c.open(c.at(0), c.int(2), c.mode(3)) }},
		unix.SYS_OPENAT2:  trap((*call).openat2),
		unix.SYS_TRUNCATE: trap(func(c *call) error { return c.truncate(c.plain(0), int64(c.args[1])) }),
		unix.SYS_FLOCK:    trap((*call).flock),
		unix.SYS_FCNTL: {
			filter: ifOneOf(1, unix.F_GETLK, unix.F_SETLK, unix.F_SETLKW, unix.F_OFD_GETLK, unix.F_OFD_SETLK, unix.F_OFD_SETLKW),
			answer: (*call).recordLock,
		},

		unix.SYS_MKDIRAT:   trap(func(c *call) error { return c.mkdir(c.at(0), c.mode(2)) }),
		unix.SYS_MKNODAT:   trap(func(c *call) error { return c.mknod(c.at(0), c.mode(2)) }),
		unix.SYS_SYMLINKAT: trap(func(c *call) error { return c.symlink(c.args[0], c.at(1)) }),
		unix.SYS_LINKAT:    trap(func(c *call) error { return c.link(c.at(0), c.at(2), c.int(4)) }),
		unix.SYS_UNLINKAT:  trap(func(c *call) error { return c.remove(c.at(0), c.int(2)&unix.AT_REMOVEDIR != 0) }),
		unix.SYS_RENAMEAT:  trap(func(c *call) error { return c.rename(c.at(0), c.at(2), 0) }),
		unix.SYS_RENAMEAT2: trap(func(c *call) error { return c.rename(c.at(0), c.at(2), c.int(4)) }),
		unix.SYS_BIND:      trap((*call).bind),

		unix.SYS_FCHMOD:        trap(func(c *call) error { return c.chmod(c.descriptor(), c.mode(1)) }),
		unix.SYS_FCHMODAT:      trap(func(c *call) error { return c.chmod(c.at(0), c.mode(2)) }),
		unix.SYS_FCHMODAT2:     trap(func(c *call) error { return c.chmod(c.at(0).with(c.int(3)), c.mode(2)) }),
		unix.SYS_FCHOWN:        trap(func(c *call) error { return c.chown(c.descriptor(), c.int(1), c.int(2)) }),
		unix.SYS_FCHOWNAT:      trap(func(c *call) error { return c.chown(c.at(0).with(c.int(4)), c.int(2), c.int(3)) }),
		unix.SYS_UTIMENSAT:     trap(func(c *call) error { return c.touchAt(c.int(3)) }),
		unix.SYS_SETXATTR:      trap(func(c *call) error { return c.touch(c.plain(0)) }),
		unix.SYS_REMOVEXATTR:   trap(func(c *call) error { return c.touch(c.plain(0)) }),
		unix.SYS_LSETXATTR:     trap(func(c *call) error { return c.touch(c.plain(0).itself()) }),
		unix.SYS_LREMOVEXATTR:  trap(func(c *call) error { return c.touch(c.plain(0).itself()) }),
		unix.SYS_FSETXATTR:     trap(func(c *call) error { return c.touch(c.descriptor()) }),
		unix.SYS_FREMOVEXATTR:  trap(func(c *call) error { return c.touch(c.descriptor()) }),
		unix.SYS_SETXATTRAT:    trap(func(c *call) error { return c.touchAt(c.int(2)) }),
		unix.SYS_REMOVEXATTRAT: trap(func(c *call) error { return c.touchAt(c.int(2)) }),
		unix.SYS_FILE_SETATTR:  trap(func(c *call) error { return c.touchAt(c.int(4)) }),
		unix.SYS_IOCTL:         {filter: ifOneOf(1, append(networkRequests, setFlags, setAttributes)...), answer: (*call).ioctl},

		unix.SYS_MOUNT:           trap(func(c *call) error { return c.mount(c.plain(1)) }),
		unix.SYS_UMOUNT2:         trap(func(c *call) error { return c.mount(c.plain(0)) }),
		unix.SYS_PIVOT_ROOT:      trap(func(c *call) error { return c.mount(c.plain(0)) }),
		unix.SYS_SWAPON:          privileged(unix.CAP_SYS_ADMIN),
		unix.SYS_SWAPOFF:         privileged(unix.CAP_SYS_ADMIN),
		unix.SYS_SETHOSTNAME:     privileged(unix.CAP_SYS_ADMIN),
		unix.SYS_SETDOMAINNAME:   privileged(unix.CAP_SYS_ADMIN),
		unix.SYS_ACCT:            privileged(unix.CAP_SYS_PACCT),
		unix.SYS_INIT_MODULE:     privileged(unix.CAP_SYS_MODULE),
		unix.SYS_FINIT_MODULE:    privileged(unix.CAP_SYS_MODULE),
		unix.SYS_DELETE_MODULE:   privileged(unix.CAP_SYS_MODULE),
		unix.SYS_SETTIMEOFDAY:    privileged(unix.CAP_SYS_TIME),
		unix.SYS_CLOCK_SETTIME:   privileged(unix.CAP_SYS_TIME),
		unix.SYS_ADJTIMEX:        trap(func(c *call) error { return c.adjustClock(c.args[0]) }),
		unix.SYS_CLOCK_ADJTIME:   trap(func(c *call) error { return c.adjustClock(c.args[1]) }),
		unix.SYS_SYSLOG:          {filter: ifOneOf(0, kernelLogChanges...), answer: func(c *call) error { return c.reconfigure(unix.CAP_SYSLOG) }},
		unix.SYS_REBOOT:          privileged(unix.CAP_SYS_BOOT),
		unix.SYS_KEXEC_LOAD:      privileged(unix.CAP_SYS_BOOT),
		unix.SYS_KEXEC_FILE_LOAD: privileged(unix.CAP_SYS_BOOT),

		// Ways round the calls above. Programs fall back on those when these seem not to exist.
		unix.SYS_IO_URING_SETUP:    {filter: refuse(unix.ENOSYS)},
		unix.SYS_FSOPEN:            {filter: refuse(unix.ENOSYS)},
		unix.SYS_FSPICK:            {filter: refuse(unix.ENOSYS)},
		unix.SYS_OPEN_TREE:         {filter: refuse(unix.ENOSYS)},
		unix.SYS_OPEN_TREE_ATTR:    {filter: refuse(unix.ENOSYS)},
		unix.SYS_MOVE_MOUNT:        {filter: refuse(unix.ENOSYS)},
		unix.SYS_MOUNT_SETATTR:     {filter: refuse(unix.ENOSYS)},
		unix.SYS_OPEN_BY_HANDLE_AT: {filter: refuse(unix.EPERM)},
		unix.SYS_PTRACE:            {filter: refuse(unix.EPERM)},
		unix.SYS_PROCESS_VM_WRITEV: {filter: refuse(unix.EPERM)},
		unix.SYS_PROCESS_MADVISE:   {filter: refuse(unix.EPERM)},
		unix.SYS_PIDFD_GETFD:       {filter: refuse(unix.EPERM)},

		// An offline command is run at the level that traps these.
		unix.SYS_SENDTO:   lookUp(func(c *call) error { return c.contact(c.args[4], c.int(5)) }),
		unix.SYS_SENDMSG:  lookUp((*call).sendMessage),
		unix.SYS_SENDMMSG: lookUp((*call).sendMessages),

		unix.SYS_NEWFSTATAT: lookUp(func(c *call) error { return c.stat(c.at(0).with(c.int(3)), c.args[2]) }),
		unix.SYS_STATX:      lookUp((*call).statx),
		unix.SYS_FACCESSAT:  lookUp(func(c *call) error { return c.access(c.at(0), c.mode(2)) }),
		unix.SYS_FACCESSAT2: lookUp(func(c *call) error { return c.access(c.at(0).with(c.int(3)), c.mode(2)) }),
		unix.SYS_READLINKAT: lookUp(func(c *call) error { return c.readlink(c.at(0), c.args[2], c.int(3)) }),
		unix.SYS_GETXATTR:   lookUp(func(c *call) error { return c.noAttributes(c.plain(0)) }),
		unix.SYS_LISTXATTR:  lookUp(func(c *call) error { return c.noAttributes(c.plain(0)) }),
		unix.SYS_LGETXATTR:  lookUp(func(c *call) error { return c.noAttributes(c.plain(0).itself()) }),
		unix.SYS_LLISTXATTR: lookUp(func(c *call) error { return c.noAttributes(c.plain(0).itself()) }),
		unix.SYS_CHDIR:      lookUp((*call).chdir),
	}
	maps.Copy(all, olderRules)
	return all
}()
