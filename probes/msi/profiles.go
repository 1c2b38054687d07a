package msi

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// readProfiles adds what users' profiles tell: their programs, their names, and which are gone.
func (c *collector) readProfiles(ctx context.Context, packages []declared.Package) {
	// The inventory is shared with other probes.
	c.Entries, c.Unread = slices.Clip(c.Entries), slices.Clone(c.Unread)
	if slices.ContainsFunc(packages, c.mayBeInAHive) {
		for _, p := range c.Profiles {
			if !slices.Contains(c.Loaded, p.SID) && !c.onNetwork(p.Folder) {
				c.readHive(ctx, p)
			}
		}
		c.index = newIndex(c.Inventory, c.agent.SID)
	} else {
		c.Unread = slices.DeleteFunc(c.Unread, func(u msi.Unread) bool { return u.InHive })
	}

	gone := map[string]bool{}
	for _, i := range lists.Where(c.all, (*install).forUser) {
		if _, asked := c.users[i.owner]; !asked {
			c.users[i.owner], gone[i.owner] = c.userName(ctx, i.owner), c.profileDeleted(i.owner)
		}
		i.ownerGone = gone[i.owner]
	}
}

// mayBeInAHive reports whether a package is wanted, and nothing that has been read answers to it or vouches for it.
func (c *collector) mayBeInAHive(pkg declared.Package) bool {
	if source := c.sources[msi.Path(pkg.Source)]; source.known() && !source.Wrapper {
		return false // Windows Installer lists every user's products under HKLM
	}
	l := c.lookUp(pkg)
	byEntry := l.basis == onName || l.basis == onNames || l.basis == onKey
	return byEntry && pkg.Ensure != "absent" && pkg.Ensure != "" && len(l.answers) == 0
}

func (c *collector) readHive(ctx context.Context, p msi.Profile) {
	files, path := c.scan.Host.Files, strings.TrimRight(p.Folder, `\`)+`\NTUSER.DAT`
	entries, err := host.Await(ctx, c.scan.Host.Timeout, func() ([]msi.Entry, error) {
		// Its user could have made it a link to another host.
		if info, err := files.Lstat(path); err == nil && !info.Mode().IsRegular() {
			return nil, host.ErrNotRegular
		}
		file, err := c.scan.Windows.Installer.Hive(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return msi.EntriesInHive(file, p.SID)
	})
	c.Entries = append(c.Entries, entries...)
	if err != nil && !unc.NotThere(err) {
		c.Unread = append(c.Unread, msi.Unread{Place: path, Owner: p.SID, InHive: true, Err: err})
	}
}

// profileDeleted reports whether Windows no longer lists a user's profile, or its folder is gone.
func (c *collector) profileDeleted(sid string) bool {
	if len(c.Profiles) == 0 || slices.Contains(c.Loaded, sid) {
		return false
	}
	return !slices.ContainsFunc(c.Profiles, func(p msi.Profile) bool {
		return p.SID == sid && (c.onNetwork(p.Folder) || !unc.NotThere(c.stat(p.Folder)))
	})
}

// userName falls back on the name of the user's profile folder, which outlives the account.
func (c *collector) userName(ctx context.Context, sid string) string {
	if !c.noDirectory {
		name, err := host.Await(ctx, c.scan.Host.Timeout, func() (string, error) { return c.scan.Windows.Accounts.Name(sid) })
		if err == nil {
			return name
		}
		c.noDirectory = errors.Is(err, host.ErrNoAnswer)
	}
	for _, p := range c.Profiles {
		if p.SID == sid {
			return p.Folder[strings.LastIndexByte(p.Folder, '\\')+1:]
		}
	}
	return ""
}
