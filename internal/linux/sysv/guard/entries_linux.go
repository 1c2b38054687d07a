package guard

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// This file answers the calls that add, remove and rename a folder's entries.

// findExisting finds what a call is about to change. It returns errProceed for what is private.
func (c *call) findExisting(n name) (place, error) {
	p, err := c.find(n)
	switch {
	case err != nil:
	case c.private(p):
		err = errProceed
	case !p.exists():
		err = unix.ENOENT
	}
	return p, err
}

// makeEntry answers a call that makes something new.
func (c *call) makeEntry(n name, kind EffectKind, mode uint32, create func(standIn string) error) error {
	p, err := c.find(n.itself())
	switch {
	case err != nil:
		return err
	case c.private(p):
		return errProceed
	case p.exists():
		return unix.EEXIST
	}
	return c.addEntry(p, kind, mode, create)
}

func (c *call) addEntry(p place, kind EffectKind, mode uint32, create func(standIn string) error) error {
	if err := c.mayChangeEntry(p); err != nil {
		return err
	}
	standIn, err := c.overlay.add(p, kind, create)
	if err != nil {
		return err
	}
	c.giveToCaller(standIn)
	p, _ = c.overlay.look(p.path)
	return setMode(p, mode&^c.caller().umask)
}

func (c *call) giveToCaller(standIn string) {
	_ = unix.Lchown(standIn, c.caller().user(), c.caller().group) // only root can, and only root needs to
}

func (c *call) mkdir(n name, mode uint32) error {
	return c.makeEntry(n, MakeDir, mode, func(standIn string) error { return unix.Mkdir(standIn, 0o700) })
}

func (c *call) mknod(n name, mode uint32) error {
	kind := mode & unix.S_IFMT
	if kind != unix.S_IFIFO && kind != unix.S_IFSOCK {
		kind = unix.S_IFREG // a stand-in is never a real device
	}
	return c.makeEntry(n, Write, mode, func(standIn string) error { return unix.Mknod(standIn, kind|0o600, 0) })
}

func (c *call) symlink(targetAddress uint64, n name) error {
	target, err := c.readString(targetAddress)
	if err != nil {
		return err
	}
	if target == "" {
		return unix.ENOENT
	}
	return c.makeEntry(n, Write, 0, func(standIn string) error { return os.Symlink(target, standIn) })
}

// bind holds back the file that a Unix socket's address makes. The socket gets
// an abstract address instead, so that a daemon's replies still reach it.
func (c *call) bind() error {
	family, path, err := c.readAddress(c.args[1], c.int(2))
	networkSizes := []int{unix.SizeofSockaddrNetlink, unix.SizeofSockaddrInet4, unix.SizeofSockaddrInet6}
	switch {
	case errors.Is(err, errUnreadable) && !slices.Contains(networkSizes, c.int(2)):
		return nil
	case c.offline && (family == unix.AF_INET || family == unix.AF_INET6):
		return c.cutOff(unix.EADDRINUSE)
	case err != nil || family != unix.AF_UNIX || path == "":
		return errProceed
	}
	if err = c.mknod(name{dir: unix.AT_FDCWD, text: path}, unix.S_IFSOCK|0o777); errors.Is(err, unix.EEXIST) {
		return unix.EADDRINUSE
	} else if err == nil {
		c.suspended.autobind()
	}
	return err
}

func (c *call) remove(n name, folder bool) error {
	p, err := c.findExisting(n.itself())
	if err != nil {
		return err
	}
	if err := cmp.Or(c.mayChangeEntry(p), c.mayReplace(p, folder)); err != nil {
		return err
	}
	c.overlay.set(p, "", Remove)
	return nil
}

// mayReplace returns why p cannot give way to a call that is about a folder, or is not.
func (c *call) mayReplace(p place, folder bool) error {
	switch {
	case !p.exists():
	case !folder && p.is(unix.S_IFDIR):
		return unix.EISDIR
	case folder && !p.is(unix.S_IFDIR):
		return unix.ENOTDIR
	case folder && !c.overlay.isEmptyFolder(p):
		return unix.ENOTEMPTY
	case len(c.overlay.changes) >= maxChanges:
		return unix.ENOSPC
	}
	return nil
}

// findPair finds the two ends of a rename or a link. The private folder seems
// to be a file system of its own, so mv copies, and no host file gets a name in it.
func (c *call) findPair(oldName, newName name) (from, to place, err error) {
	if from, err = c.find(oldName); err != nil {
		return from, to, err
	}
	if to, err = c.find(newName.itself()); err != nil {
		return from, to, err
	}
	switch fromPrivate, toPrivate := c.private(from), c.private(to); {
	case fromPrivate && toPrivate:
		err = errProceed
	case fromPrivate || toPrivate:
		err = unix.EXDEV
	case !from.exists():
		err = unix.ENOENT
	}
	return from, to, err
}

func (c *call) rename(oldName, newName name, flags int) error {
	from, to, err := c.findPair(oldName.itself(), newName)
	switch {
	case err != nil:
		return err
	case flags&^unix.RENAME_NOREPLACE != 0:
		return unix.EINVAL // as on a file system that cannot exchange
	case flags != 0 && to.exists():
		return unix.EEXIST
	case from.path == to.path:
		return nil
	}
	folder := from.is(unix.S_IFDIR)
	if err := cmp.Or(c.mayChangeEntry(from), c.mayChangeEntry(to), c.mayReplace(to, folder)); err != nil {
		return err
	}
	switch {
	case folder && !from.pretended(): // too much to copy
		c.record(Effect{Kind: Rename, Path: from.path, Existed: true})
	case folder:
		c.overlay.move(from, to, MakeDir)
	default:
		if _, err := c.overlay.copyUp(from); err != nil {
			return err
		}
		c.overlay.move(from, to, Write)
	}
	return nil
}

func (c *call) link(oldName, newName name, flags int) error {
	if flags&unix.AT_SYMLINK_FOLLOW == 0 {
		oldName = oldName.itself()
	}
	from, to, err := c.findPair(oldName.with(flags&unix.AT_EMPTY_PATH), newName)
	switch {
	case err != nil:
		return err
	case to.exists():
		return unix.EEXIST
	case from.is(unix.S_IFDIR):
		return unix.EPERM
	}
	if err := c.mayChangeEntry(to); err != nil {
		return err
	}
	original, err := c.overlay.copyUp(from)
	if err == nil {
		_, err = c.overlay.add(to, Write, func(standIn string) error { return os.Link(original, standIn) })
	}
	return err
}
