package guard

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A call is a trapped system call, whose caller waits for the answer.
type call struct {
	*watch
	suspended suspended
	thread    int
	number    uintptr
	args      [6]uint64
	foreign   bool // it is of another architecture
	result    int  // what the call returns if it succeeds

	cachedCaller *identity
}

// errProceed is the answer that has the kernel carry out the call after all.
var errProceed = errors.New("the call is harmless")

// errnoOf returns the error number with which a call fails for err.
func errnoOf(err error) unix.Errno {
	errno := unix.EIO
	errors.As(err, &errno)
	return errno
}

// errUnreadable means that the caller may not be inspected: it has changed user
// and we lack CAP_SYS_PTRACE. Its changes are then held back unseen.
var errUnreadable = errors.New("the caller's memory cannot be read")

// int returns an argument of the C type int.
func (c *call) int(arg int) int { return int(int32(c.args[arg])) }

func (c *call) read(address uint64, into []byte) error {
	return c.transfer(unix.ProcessVMReadv, address, into)
}

func (c *call) write(address uint64, from []byte) error {
	// The PID must still be the caller's, or a stranger's memory would be written.
	if err := c.suspended.stillWaiting(); err != nil {
		return err
	}
	return c.transfer(unix.ProcessVMWritev, address, from)
}

func (c *call) transfer(move func(int, []unix.Iovec, []unix.RemoteIovec, uint) (int, error), address uint64, data []byte) error {
	local := unix.Iovec{Base: unsafe.SliceData(data)}
	local.SetLen(len(data))
	n, err := move(c.thread, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	switch {
	case errors.Is(err, unix.EPERM):
		return errUnreadable
	case err == nil && n < len(data):
		return unix.EFAULT
	}
	return err
}

// bytesOf returns the memory of a struct that is laid out as the kernel's is.
func bytesOf[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }

func (c *call) readString(address uint64) (string, error) {
	const step = 256 // divides the page size, so no read strays into an unmapped page
	var text []byte
	for len(text) < unix.PathMax {
		piece := make([]byte, step-address%step)
		if err := c.read(address, piece); err != nil {
			return "", err
		}
		piece, _, ended := bytes.Cut(piece, []byte{0})
		if text = append(text, piece...); ended {
			return string(text), nil
		}
		address += uint64(len(piece))
	}
	return "", unix.ENAMETOOLONG
}

// readAddress returns the family of a socket's address, and for a Unix socket its path.
func (c *call) readAddress(at uint64, size int) (family uint16, path string, err error) {
	var address unix.RawSockaddrUnix
	raw := bytesOf(&address)
	err = c.read(at, raw[:min(max(size, 0), len(raw))])
	path, _, _ = strings.Cut(string(raw[2:]), "\x00")
	return address.Family, path, err
}

const pointerSize = 8

// readWords reads the start of a list of strings, such as execve's argv.
func (c *call) readWords(list uint64) []string {
	const maxWords = 64
	var words []string
	for at := list; len(words) < maxWords; at += pointerSize {
		var address uint64
		if c.read(at, bytesOf(&address)) != nil || address == 0 {
			break
		}
		word, _ := c.readString(address)
		words = append(words, word)
	}
	return words
}

// An identity is who a process is, from /proc/PID/status. See proc_pid_status(5).
type identity struct {
	process, parent int
	// users are the real, effective, saved and file system user IDs.
	users        [4]int
	group        int // the file system's
	groups       []int
	umask        uint32
	capabilities uint64
}

func identify(pid int) *identity {
	const usualUmask = 0o022 // kernels before 4.7 do not show it
	status := readProc(pid, "status")
	id := &identity{
		process: status.last("Tgid", 10, pid), parent: status.last("PPid", 10, 0),
		users: [4]int{-1, -1, -1, -1},
		group: status.last("Gid", 10, -1), groups: status.numbers("Groups", 10),
		umask:        uint32(status.last("Umask", 8, usualUmask)),
		capabilities: uint64(status.last("CapEff", 16, 0)),
	}
	copy(id.users[:], status.numbers("Uid", 10))
	return id
}

func procPath(pid int, elem ...string) string {
	return "/proc/" + strconv.Itoa(pid) + "/" + strings.Join(elem, "/")
}

// A procFile is the text of one of a process's files in /proc; empty if it cannot be read.
type procFile string

func readProc(pid int, elem ...string) procFile {
	text, _ := os.ReadFile(procPath(pid, elem...))
	return procFile(text)
}

// numbers returns those of a line such as "Uid: 0 0 0 0", other than the first line.
func (f procFile) numbers(name string, base int) (list []int) {
	_, line, _ := strings.Cut(string(f), "\n"+name+":")
	line, _, _ = strings.Cut(line, "\n")
	for field := range strings.FieldsSeq(line) {
		n, _ := strconv.ParseInt(field, base, 64)
		list = append(list, int(n))
	}
	return list
}

func (f procFile) last(name string, base, otherwise int) int {
	if list := f.numbers(name, base); len(list) > 0 {
		return list[len(list)-1]
	}
	return otherwise
}

func (c *call) caller() *identity {
	if c.cachedCaller == nil {
		c.cachedCaller = identify(c.thread)
	}
	return c.cachedCaller
}

func (id *identity) user() int { return id.users[3] }

func (id *identity) can(capability int) bool { return id.capabilities&(1<<capability) != 0 }

func (id *identity) inGroup(group int) bool {
	return id.group == group || slices.Contains(id.groups, group)
}

func (id *identity) owns(file *unix.Stat_t) bool {
	return id.user() == int(file.Uid) || id.can(unix.CAP_FOWNER)
}

// permits applies a file's mode to an access made of R_OK, W_OK and X_OK.
func (id *identity) permits(file *unix.Stat_t, access uint32) bool {
	mode := file.Mode
	switch {
	case id.can(unix.CAP_DAC_OVERRIDE):
		return true
	case id.user() == int(file.Uid):
		mode >>= 6
	case id.inGroup(int(file.Gid)):
		mode >>= 3
	}
	return mode&access == access
}
