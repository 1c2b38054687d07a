package inventory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"sync"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A Domain is the system's, or both of one user's: these share one store.
type Domain struct {
	// UID is NoUID for the system.
	UID   int
	Store launchd.Store
	// Exact is the store's path for a fix on an image, or else NoEdit says why there is none.
	Exact  string
	NoEdit error

	// Disk and Memory are nil where they are unknown, and the errors say why.
	Disk, Memory       launchd.Overrides
	DiskErr, MemoryErr error
	// Loaded holds the jobs of each of launchd's domains that answered. One that
	// is neither here nor in Failed does not exist now.
	Loaded map[launchd.Domain]map[string]launchd.Listed
	Failed map[launchd.Domain]error
}

// Name is "system" or "user/UID".
func (d *Domain) Name() launchd.Domain { return d.names()[0] }

func (d *Domain) names() []launchd.Domain {
	if d.UID == NoUID {
		return []launchd.Domain{launchd.System}
	}
	return []launchd.Domain{launchd.User(d.UID), launchd.GUI(d.UID)}
}

func (d *Domain) is(name launchd.Domain) bool { return slices.Contains(d.names(), name) }

// holding returns the domain in which a label is loaded, trying the usual one first.
// Homebrew loads an agent into user/UID when it is run under sudo, or over SSH.
func (d *Domain) holding(label string, usual launchd.Domain) (name launchd.Domain, loaded bool) {
	for _, name := range append([]launchd.Domain{usual}, d.names()...) {
		if _, loaded := d.Loaded[name][label]; loaded {
			return name, true
		}
	}
	return usual, false
}

// Domains returns the system's and then the users'.
func (m *Mac) Domains() []*Domain { return append([]*Domain{m.System}, m.Users...) }

var (
	userStore       = lazy.Regexp(`^disabled\.(\d+)\.plist$`)
	legacyUserStore = lazy.Regexp(`^com\.apple\.launchd\.peruser\.(\d+)$`)
	userDomain      = lazy.Regexp(`/(\d+)$`)
)

func (r *reader) readDomains(ctx context.Context, declarations []Declaration) {
	folder, userName, legacy := r.Host.System(launchd.StoreFolder), userStore, r.isLegacy()
	if legacy {
		folder, userName = r.Host.System(launchd.LegacyStoreFolder), legacyUserStore
	}
	newDomain := func(uid int) *Domain {
		name := "disabled.plist"
		switch {
		case legacy && uid == NoUID:
			name = "com.apple.launchd/overrides.plist"
		case legacy:
			name = fmt.Sprintf("com.apple.launchd.peruser.%d/overrides.plist", uid)
		case uid != NoUID:
			name = fmt.Sprintf("disabled.%d.plist", uid)
		}
		return &Domain{UID: uid, Store: launchd.Store{Path: path.Join(folder, name), Legacy: legacy}}
	}

	uids := map[int]bool{}
	note := func(form lazy.Pattern, name string) {
		if match := form().FindStringSubmatch(name); match != nil {
			if uid, err := strconv.Atoi(match[1]); err == nil {
				uids[uid] = true
			}
		}
	}
	entries, _ := r.list(folder)
	for _, entry := range entries {
		note(userName, entry.Name())
	}
	for _, d := range declarations {
		note(userDomain, string(d.domain))
	}
	for _, h := range r.Homes {
		uids[h.UID] = true
	}
	delete(uids, NoUID)

	r.System = newDomain(NoUID)
	for _, uid := range slices.Sorted(maps.Keys(uids)) {
		r.Users = append(r.Users, newDomain(uid))
	}
	present := sync.OnceValues(func() ([]int, error) { return r.launchctl.Users(ctx) })
	host.Each(r.Domains(), AtOnce, func(d *Domain) {
		if r.Live {
			r.readLoaded(ctx, d, present)
		} else if d.Exact, d.NoEdit = r.Host.Files.ResolveTrusted(d.Store.Path); d.NoEdit == nil && r.Absent(path.Dir(d.Store.Path)) {
			d.NoEdit = errors.New("the image lacks its folder")
		}
		r.readOverrides(ctx, d)
	})
}

// isLegacy reports whether the stores of 10.6 to 10.9 are the ones in force.
// Upgraded hosts keep those, so they count only where there are no newer ones.
func (r *reader) isLegacy() bool {
	if r.Release != (Release{}) || r.Live {
		return r.Release.Before(10, 10)
	}
	newer, err := r.Host.Files.ReadDir(r.Host.System(launchd.StoreFolder))
	hasNewer := err != nil && !IsMissing(err) || slices.ContainsFunc(newer, func(e fs.DirEntry) bool {
		return e.Name() == "disabled.plist" || userStore().MatchString(e.Name())
	})
	return !hasNewer && !r.Absent(launchd.LegacyStoreFolder)
}

// readLoaded asks about a user only if they are present: the question would create their domain.
func (r *reader) readLoaded(ctx context.Context, d *Domain, present func() ([]int, error)) {
	d.Loaded, d.Failed = map[launchd.Domain]map[string]launchd.Listed{}, map[launchd.Domain]error{}
	if d.UID != NoUID {
		if d.UID < firstPerson {
			return // a service account runs Apple's agents alone
		}
		uids, err := present()
		if err != nil {
			d.Failed[d.Name()] = err
		}
		if !slices.Contains(uids, d.UID) {
			return
		}
	}
	for _, name := range d.names() {
		var jobs map[string]launchd.Listed
		var err error
		if name == launchd.System && r.Host.Self.Privileged {
			jobs, err = r.launchctl.List(ctx) // stable in form, and what the managers read
		} else {
			jobs, err = r.launchctl.Jobs(ctx, name)
		}
		if err == nil {
			d.Loaded[name] = jobs
		} else if name == launchd.System || !launchd.IsAbsent(err) {
			d.Failed[name] = err
		}
	}
}

func (r *reader) readOverrides(ctx context.Context, d *Domain) {
	d.Disk, d.DiskErr = d.Store.Read(ctx, r.Host)
	if exists := len(d.Loaded) > 0 || d.UID == NoUID; exists && r.Live {
		d.Memory, d.MemoryErr = r.launchctl.Overrides(ctx, d.Name())
	}
}
