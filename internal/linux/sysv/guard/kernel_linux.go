package guard

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// This file answers the calls that change the kernel's own state.

// networkRequests are the ioctls with which ifconfig, route, arp and brctl make changes. See netdevice(7).
var networkRequests = []uint32{
	unix.SIOCSIFFLAGS, unix.SIOCSIFADDR, unix.SIOCDIFADDR, unix.SIOCSIFDSTADDR, unix.SIOCSIFBRDADDR, unix.SIOCSIFNETMASK,
	unix.SIOCSIFMTU, unix.SIOCSIFHWADDR, unix.SIOCSIFNAME, unix.SIOCSIFTXQLEN, unix.SIOCADDRT, unix.SIOCDELRT,
	unix.SIOCSARP, unix.SIOCDARP, unix.SIOCBRADDBR, unix.SIOCBRDELBR, unix.SIOCBRADDIF, unix.SIOCBRDELIF,
}

// kernelLogChanges are the actions of syslog(2) that clear the log or redirect it.
var kernelLogChanges = []uint32{
	unix.SYSLOG_ACTION_READ_CLEAR, unix.SYSLOG_ACTION_CLEAR,
	unix.SYSLOG_ACTION_CONSOLE_OFF, unix.SYSLOG_ACTION_CONSOLE_ON, unix.SYSLOG_ACTION_CONSOLE_LEVEL,
}

func (c *call) reconfigure(capability int) error {
	if !c.caller().can(capability) {
		return unix.EPERM
	}
	c.record(Effect{Kind: Reconfigure})
	return nil
}

// adjustClock answers adjtimex(2), which also serves to ask whether the clock is in step.
func (c *call) adjustClock(timex uint64) error {
	var modes uint32 // the struct's first field
	if c.read(timex, bytesOf(&modes)) != nil || modes == 0 || modes == unix.ADJ_OFFSET_SS_READ {
		return errProceed
	}
	return c.reconfigure(unix.CAP_SYS_TIME)
}

// An ipcKind is a kind of System V object. See sysvipc(7).
type ipcKind struct{ list, description string }

var (
	sharedMemory = ipcKind{"/proc/sysvipc/shm", "a shared memory segment"}
	semaphores   = ipcKind{"/proc/sysvipc/sem", "a semaphore set"}
	messageQueue = ipcKind{"/proc/sysvipc/msg", "a message queue"}
)

// SETVAL and SETALL of semctl(2).
const setSemaphore, setAllSemaphores = 16, 17

// existing lists the objects' IDs.
func (k ipcKind) existing() (ids []int) {
	table, _ := os.ReadFile(k.list)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			if id, err := strconv.Atoi(fields[1]); err == nil {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// create notes which objects are the host's, before the command makes one of its own.
func (k ipcKind) create(c *call) error {
	if _, noted := c.hostIPC[k]; !noted {
		c.hostIPC[k] = k.existing()
	}
	return errProceed
}

// change lets the command set up and remove its own objects only.
func (k ipcKind) change(c *call) error {
	hosts, noted := c.hostIPC[k]
	if !noted {
		hosts = k.existing()
	}
	if !slices.Contains(hosts, c.int(0)) {
		return errProceed
	}
	c.record(Effect{Kind: ChangeIPC, Detail: k.description})
	return nil
}
