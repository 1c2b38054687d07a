package host

import (
	"errors"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// zombie is SZOMB in sys/proc.h.
const zombie = 5

func readProcesses() (*Processes, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	all := make([]Process, len(infos))
	for i := range infos {
		all[i] = describe(&infos[i])
	}
	table := NewProcesses(all...)
	if boot, err := unix.SysctlTimeval("kern.boottime"); err == nil {
		table.Uptime = time.Since(time.Unix(boot.Unix()))
	}
	return table, nil
}

func readProcess(pid int) (Process, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.pid", pid)
	if errors.Is(err, unix.ESRCH) || err == nil && len(infos) == 0 {
		return Process{}, ErrGone
	} else if err != nil {
		return Process{}, err
	}
	return describe(&infos[0]), nil
}

func describe(info *unix.KinfoProc) Process {
	started := time.Unix(info.Proc.P_starttime.Unix())
	p := Process{
		PID: int(info.Proc.P_pid), Parent: int(info.Eproc.Ppid), UID: int(info.Eproc.Ucred.Uid),
		Name:  unix.ByteSliceToString(info.Proc.P_comm[:]),
		Start: uint64(started.UnixMicro()), Age: max(0, time.Since(started)),
		Terminal: info.Eproc.Tdev != -1, Zombie: info.Proc.P_stat == zombie, Kernel: info.Proc.P_pid == 0,
	}
	p.Session, _ = unix.Getsid(p.PID)
	if raw, err := unix.SysctlRaw("kern.procargs2", p.PID); err == nil {
		p.Exe, p.Args = parseProcArgs(raw)
	} else {
		p.ExeDenied = !p.Zombie && !p.Kernel
	}
	return p
}

// BootID is the same until the machine starts again. Empty is unknown.
func BootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// remoteMount goes by the kernel's own list, as asking a dead server would hang.
func remoteMount(path string) string {
	count, _ := unix.Getfsstat(nil, unix.MNT_NOWAIT)
	mounts := make([]unix.Statfs_t, max(count, 0))
	count, _ = unix.Getfsstat(mounts, unix.MNT_NOWAIT) // unread, it lists none
	home, remote := "", false
	for _, m := range mounts[:max(count, 0)] {
		// What is mounted on the Data volume is listed under that volume's own path.
		point := strings.TrimPrefix(unix.ByteSliceToString(m.Mntonname[:]), "/System/Volumes/Data")
		if len(point) > len(home) && (Within(path, point) || Within("/private"+path, point)) {
			home, remote = point, m.Flags&unix.MNT_LOCAL == 0
		}
	}
	if !remote || home == "/" || home == "/dev" {
		return ""
	}
	return home
}

// flocked has nothing to add: on macOS, F_GETLK sees flock's locks too.
func flocked(*os.File) bool { return false }
