package launchd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
)

// A domain is the system's, or all of one user's: these share one store.
type domain struct {
	// uid is noUID for the system.
	uid   int
	store launchd.Store
	// exact is the store's path for a fix on an image, or else noEdit says why there is none.
	exact  string
	noEdit error

	// disk and memory are nil where they are unknown, and the errors say why.
	disk, memory       launchd.Overrides
	diskErr, memoryErr error
	// loaded holds the jobs of each of launchd's domains that answered. One that
	// is neither here nor in silent does not exist now.
	loaded map[launchd.Domain]map[string]launchd.Listed
	silent map[launchd.Domain]error
}

func (d *domain) name() launchd.Domain {
	if d.uid == noUID {
		return launchd.System
	}
	return launchd.User(d.uid)
}

func (d *domain) is(name launchd.Domain) bool {
	return name == d.name() || d.uid != noUID && name == launchd.GUI(d.uid)
}

var (
	userStore       = regexp.MustCompile(`^disabled\.(\d+)\.plist$`)
	legacyUserStore = regexp.MustCompile(`^com\.apple\.launchd\.peruser\.(\d+)$`)
	userDomain      = regexp.MustCompile(`/(\d+)$`)
)

func (c *collector) readDomains(ctx context.Context, wishes []wish) {
	folder, userName, legacy := c.wellKnown(launchd.StoreFolder), userStore, c.isLegacy()
	if legacy {
		folder, userName = c.wellKnown(launchd.LegacyStoreFolder), legacyUserStore
	}
	newDomain := func(uid int) *domain {
		name := "disabled.plist"
		switch {
		case legacy && uid == noUID:
			name = "com.apple.launchd/overrides.plist"
		case legacy:
			name = fmt.Sprintf("com.apple.launchd.peruser.%d/overrides.plist", uid)
		case uid != noUID:
			name = fmt.Sprintf("disabled.%d.plist", uid)
		}
		return &domain{uid: uid, store: launchd.Store{Path: path.Join(folder, name), Legacy: legacy}}
	}

	uids := map[int]bool{}
	note := func(form *regexp.Regexp, name string) {
		if match := form.FindStringSubmatch(name); match != nil {
			if uid, err := strconv.Atoi(match[1]); err == nil {
				uids[uid] = true
			}
		}
	}
	entries, _ := c.list(folder)
	for _, entry := range entries {
		note(userName, entry.Name())
	}
	for _, w := range wishes {
		note(userDomain, string(w.domain))
	}
	for _, h := range c.homes {
		uids[h.uid] = true
	}
	delete(uids, noUID)

	c.system = newDomain(noUID)
	for _, uid := range slices.Sorted(maps.Keys(uids)) {
		c.users = append(c.users, newDomain(uid))
	}
	host.Each(c.domains(), atOnce, func(d *domain) {
		if c.live {
			c.readLoaded(ctx, d)
		} else if d.exact, d.noEdit = c.host.Files.ResolveTrusted(d.store.Path); d.noEdit == nil {
			d.noEdit = launchd.Store{Path: d.exact, Legacy: legacy}.Idle(c.host)
			if d.noEdit == nil && c.absent(path.Dir(d.store.Path)) {
				d.noEdit = errors.New("the image lacks its folder")
			}
		}
		c.readOverrides(ctx, d)
	})
}

func (s *survey) domains() []*domain { return append([]*domain{s.system}, s.users...) }

// isLegacy reports whether the stores of 10.6 to 10.9 are the ones in force.
// Upgraded hosts keep those, so they count only where there are no newer ones.
func (c *collector) isLegacy() bool {
	if c.release.known() || c.live {
		return c.release.before(10, 10)
	}
	newer, err := c.host.Files.ReadDir(c.wellKnown(launchd.StoreFolder))
	hasNewer := err != nil && !isMissing(err) || slices.ContainsFunc(newer, func(e fs.DirEntry) bool {
		return e.Name() == "disabled.plist" || userStore.MatchString(e.Name())
	})
	return !hasNewer && !c.absent(launchd.LegacyStoreFolder)
}

func (c *collector) readLoaded(ctx context.Context, d *domain) {
	d.loaded, d.silent = map[launchd.Domain]map[string]launchd.Listed{}, map[launchd.Domain]error{}
	names := []launchd.Domain{d.name()}
	if d.uid >= firstPerson {
		names = append(names, launchd.GUI(d.uid))
	} else if d.uid != noUID {
		return // a service account runs Apple's agents alone
	}
	for _, name := range names {
		var jobs map[string]launchd.Listed
		var err error
		if name == launchd.System && c.launchctl.IsRoot() {
			jobs, err = c.launchctl.List(ctx) // stable in form, and what Puppet reads
		} else {
			jobs, err = c.launchctl.Jobs(ctx, name)
		}
		if code := launchd.CodeOf(err); err == nil {
			d.loaded[name] = jobs
		} else if name == launchd.System || code != launchd.NoSuchDomain && code != launchd.UnsupportedAction {
			d.silent[name] = err
		}
	}
}

func (c *collector) readOverrides(ctx context.Context, d *domain) {
	d.disk, d.diskErr = d.store.Read(ctx, c.host)
	if len(d.loaded)+len(d.silent) > 0 {
		d.memory, d.memoryErr = c.launchctl.Overrides(ctx, d.name())
	}
}
