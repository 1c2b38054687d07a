package guard

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A name is a path as a system call gives it.
type name struct {
	dir     int    // a descriptor, or AT_FDCWD
	address uint64 // of the text
	text    string // empty until it has been read
	flags   int    // AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH count
}

// plain is the path in an argument.
func (c *call) plain(arg int) name { return name{dir: unix.AT_FDCWD, address: c.args[arg]} }

// at is a folder's descriptor in an argument, and the path in the next.
func (c *call) at(arg int) name { return name{dir: c.int(arg), address: c.args[arg+1]} }

// descriptor is the open file in the first argument.
func (c *call) descriptor() name { return name{dir: c.int(0), flags: unix.AT_EMPTY_PATH} }

func (n name) with(flags int) name {
	n.flags |= flags
	return n
}

func (n name) itself() name { return n.with(unix.AT_SYMLINK_NOFOLLOW) }

// A place is where a name leads, in the host as the command believes it to be.
type place struct {
	path string // absolute, without links; empty for a pipe, a socket or a deleted file
	file string // what holds the content: path, or its stand-in; empty if nothing is there
	stat unix.Stat_t
	// diverted says that the way here crossed a pretended change, so that the
	// kernel would not find the same.
	diverted bool
}

func (p *place) exists() bool        { return p.file != "" }
func (p *place) pretended() bool     { return p.exists() && p.file != p.path }
func (p *place) is(kind uint32) bool { return p.exists() && p.stat.Mode&unix.S_IFMT == kind }

// find resolves a name as path_resolution(7) does. The last part may be missing.
func (c *call) find(n name) (_ place, err error) {
	mayBeEmpty := n.flags&unix.AT_EMPTY_PATH != 0
	if n.text == "" && (n.address != 0 || !mayBeEmpty) {
		if n.text, err = c.readString(n.address); err != nil {
			return place{}, err
		}
	}
	if n.text == "" && !mayBeEmpty {
		return place{}, unix.ENOENT
	}
	// Asking /proc is dear, and nearly every command comes here just to open /dev/null.
	root := place{path: "/"}
	if c.mayHaveOwnRoot {
		if root, err = c.procLink("root"); err != nil {
			return place{}, err
		}
	}
	start := place{path: root.path}
	switch {
	case path.IsAbs(n.text):
	case n.dir == unix.AT_FDCWD:
		start, err = c.workingFolder()
	default:
		start, err = c.procLink("fd", strconv.Itoa(n.dir))
	}
	if err != nil || start.path == "" {
		return start, err
	}
	return c.walk(root.path, start, n.text, n.flags&unix.AT_SYMLINK_NOFOLLOW == 0)
}

func (c *call) walk(root string, here place, rest string, follow bool) (place, error) {
	const maxLinks = 40
	var err error
	// Until a step is taken, only here.path is known.
	move := func(to string) {
		diverted := here.diverted
		here, err = c.overlay.look(to)
		here.diverted = here.diverted || diverted
	}
	if strings.Trim(rest, "/") == "" {
		move(here.path)
	}
	for links := 0; err == nil && strings.Trim(rest, "/") != ""; {
		part, after, slash := strings.Cut(strings.TrimLeft(rest, "/"), "/")
		folder, last := here.path, strings.Trim(after, "/") == ""
		rest = after
		switch {
		case part == ".." && folder == root:
			part = "."
		case folder == "/proc" && (part == "self" || part == "thread-self"):
			part = strconv.Itoa(c.thread)
		}
		move(path.Join(folder, part))
		switch {
		case err != nil:
		case here.is(unix.S_IFLNK) && (follow || slash):
			if links++; links > maxLinks {
				return here, unix.ELOOP
			}
			var target string
			if target, err = os.Readlink(here.file); err != nil {
				break
			}
			if pid, _ := processOf(folder); pid != 0 { // a magic link, which no root confines
				linked := c.linkedPlace(target)
				if linked.path == "" {
					return linked, nil
				}
				folder, target, here.diverted = linked.path, ".", here.diverted || linked.diverted
			} else if path.IsAbs(target) {
				folder, target = root, "."+target
			}
			here.path = folder
			if rest = target; slash {
				rest += "/" + after
			}
		case !here.exists() && !last:
			here.path, err = path.Join(here.path, rest), unix.ENOENT
		case here.exists() && slash && !here.is(unix.S_IFDIR):
			err = unix.ENOTDIR
		}
	}
	return here, err
}

// processOf returns the PID in a path under /proc/PID, or 0, and what follows it.
func processOf(path string) (pid int, rest string) {
	if inside, ok := strings.CutPrefix(path, "/proc/"); ok {
		inside, rest, _ = strings.Cut(inside, "/")
		pid, _ = strconv.Atoi(inside)
	}
	return pid, rest
}

// procLink follows one of the caller's links in /proc. Only the path is filled in.
func (c *call) procLink(elem ...string) (place, error) {
	target, err := os.Readlink(procPath(c.thread, elem...))
	switch {
	case errors.Is(err, fs.ErrPermission):
		return place{}, errUnreadable
	case err != nil:
		return place{}, unix.EBADF
	}
	return c.linkedPlace(target), nil
}

func (c *call) linkedPlace(target string) place {
	if original, ok := c.overlay.originals[target]; ok {
		return place{path: original, diverted: true}
	}
	if !path.IsAbs(target) || strings.HasSuffix(target, " (deleted)") {
		return place{}
	}
	return place{path: target}
}

func (c *call) changeRoot() error {
	c.mayHaveOwnRoot = true
	return errProceed
}

// A pretendedFolder is where a process believes that it is, while it stays in actual.
type pretendedFolder struct{ believed, actual string }

func (c *call) workingFolder() (place, error) {
	actual, err := c.procLink("cwd")
	if err != nil || len(c.folders) == 0 {
		return actual, err
	}
	for id := c.caller(); c.family.has(id.process); id = identify(id.parent) { // children inherit it
		if folder, ok := c.folders[id.process]; ok {
			if folder.actual == actual.path {
				return place{path: folder.believed, diverted: true}, nil
			}
			break
		}
	}
	return actual, nil
}

// private says that a place is the command's own, so that changing it leaves the host alone.
func (c *call) private(p place) bool {
	if p.path == "" {
		return true
	}
	if c.temp != "" && strings.HasPrefix(p.path+"/", c.temp+"/") {
		c.usedTemp = true
		return true
	}
	pid, rest := processOf(p.path)
	return pid != 0 && !strings.HasPrefix(rest, "net/") && c.family.has(pid)
}

// allowed returns the error that the kernel would give the caller for an access
// made of R_OK, W_OK and X_OK.
func (c *call) allowed(p place, access uint32) error {
	caller := c.caller()
	if !p.pretended() {
		// Our own access tells of read-only mounts, immutable files and ACLs.
		if err := unix.Access(p.path, access); err != nil || caller.user() == os.Getuid() {
			return err
		}
	}
	for caller.permits(&p.stat, access) {
		if p.path == "/" {
			return nil
		}
		p, _ = c.overlay.look(path.Dir(p.path))
		access = unix.X_OK
	}
	return unix.EACCES
}

// mayChangeEntry returns why the caller could not add or remove a name.
func (c *call) mayChangeEntry(p place) error {
	folder, err := c.overlay.look(path.Dir(p.path))
	if err = cmp.Or(err, c.allowed(folder, unix.W_OK|unix.X_OK)); err != nil {
		return err
	}
	onlyOwnersMay := p.exists() && folder.stat.Mode&unix.S_ISVTX != 0
	if onlyOwnersMay && !c.caller().owns(&p.stat) && !c.caller().owns(&folder.stat) {
		return unix.EPERM
	}
	return nil
}
