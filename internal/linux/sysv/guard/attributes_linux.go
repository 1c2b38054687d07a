package guard

import (
	"errors"

	"golang.org/x/sys/unix"
)

func (c *call) chmod(n name, mode uint32) error {
	p, err := c.findExisting(n)
	switch {
	case err != nil:
		return err
	case !c.caller().owns(&p.stat):
		return unix.EPERM
	case p.stat.Mode&0o7777 == mode&0o7777:
		return nil
	}
	if err := c.attributesChanged(p); err != nil {
		return err
	}
	return setMode(p, mode)
}

// setMode sets the mode of a stand-in, and leaves a real file alone.
func setMode(p place, mode uint32) error {
	if !p.pretended() || p.is(unix.S_IFLNK) {
		return nil
	}
	return unix.Chmod(p.file, mode&0o7777)
}

func (c *call) chown(n name, user, group int) error {
	const unchanged = -1
	p, err := c.findExisting(n)
	if err != nil {
		return err
	}
	newUser := user != unchanged && uint32(user) != p.stat.Uid
	newGroup := group != unchanged && uint32(group) != p.stat.Gid
	switch caller := c.caller(); {
	case caller.can(unix.CAP_CHOWN), user == unchanged && group == unchanged:
	case newUser, !caller.owns(&p.stat), newGroup && !caller.inGroup(group):
		return unix.EPERM
	}
	if !newUser && !newGroup {
		return nil
	}
	if err := c.attributesChanged(p); err != nil || !p.pretended() {
		return err
	}
	return unix.Lchown(p.file, user, group)
}

// touch answers the calls that set times, extended attributes or flags. The command cannot read those back.
func (c *call) touch(n name) error {
	p, err := c.findExisting(n)
	if err != nil {
		return err
	}
	if !c.caller().owns(&p.stat) {
		if err := c.allowed(p, unix.W_OK); err != nil {
			return err
		}
	}
	if p.is(unix.S_IFCHR) { // touch /dev/null
		return nil
	}
	return c.attributesChanged(p)
}

// touchAt is touch for the calls in which a null path means the descriptor itself.
func (c *call) touchAt(flags int) error {
	if c.args[1] == 0 {
		return c.touch(c.descriptor())
	}
	return c.touch(c.at(0).with(flags))
}

func (c *call) attributesChanged(p place) error {
	if !p.pretended() && errors.Is(unix.Access(p.path, unix.W_OK), unix.EROFS) {
		return unix.EROFS
	}
	// For a file that is new or rewritten, the attributes are a detail of that.
	if change := c.overlay.changes[p.path]; change == nil || change.kind == "" {
		c.record(Effect{Kind: ChangeAttributes, Path: p.path, Existed: true})
	}
	return nil
}

func (c *call) mount(target name) error {
	p, err := c.find(target)
	switch {
	case err != nil:
		return err
	case !p.exists():
		return unix.ENOENT
	case !c.caller().can(unix.CAP_SYS_ADMIN):
		return unix.EPERM
	}
	c.record(Effect{Kind: Mount, Path: p.path, Existed: !p.pretended()})
	return nil
}
