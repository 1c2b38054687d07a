package launchd

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/plist"
)

// A place says whose jobs a folder holds. A label is unique within one.
type place struct {
	agents bool
	// home is nil for daemons, and for the agents that every user gets.
	home *home
}

// A folder is one that launchd loads jobs from.
type folder struct {
	place
	path   string
	apples bool
	// keeper is who its files should belong to. In an image that was unpacked
	// without its owners, that is whoever unpacked it.
	keeper host.Owner
	// loose holds the write bits that a copy or a mount gave to everything.
	loose fs.FileMode
}

// A jobFile is a file in such a folder.
type jobFile struct {
	launchd.Job
	*folder
	path string
	// unread is why the file could not be read, and rejected why launchd refuses it.
	unread, rejected error
	digest           finding.Digest
	owner            host.Owner
	mode             fs.FileMode
	modified         time.Time
	// quarantine is the name of that attribute, if the file has it.
	quarantine string
	// exact is its path for a fix, with no links; empty if one is not to be trusted.
	exact string
	// rivals are the other files with its label.
	rivals []*jobFile
	// twin marks an agent for other sessions than those of the file that counts
	// for its label. Only its file is judged.
	twin bool
	// puppets is the one of them all that Puppet takes; nil in a home.
	puppets *jobFile

	// programExists is known of valid files; programErr is why it could not be told.
	programExists bool
	programErr    error

	wish wish
	// jobs holds one job for a daemon, and one for each user for an agent.
	jobs      []*job
	obstacles []obstacle
}

func (f *jobFile) loadable() bool { return strings.HasSuffix(f.path, ".plist") }

func (f *jobFile) stem() string { return strings.TrimSuffix(path.Base(f.path), ".plist") }

const othersWrite = 0o022

func (f *jobFile) badMode() fs.FileMode { return f.mode & othersWrite &^ f.loose }

func (f *jobFile) badOwner() bool {
	if f.home != nil && (f.home.uid == noUID || f.owner.UID == f.home.uid) {
		return false
	}
	return f.owner.UID != 0 && f.owner.UID != f.keeper.UID
}

// loginWindow is the session before anybody has logged in. Its agents run as root.
const loginWindow = "LoginWindow"

// loadsIn reports whether an agent is loaded in a kind of session.
func (f *jobFile) loadsIn(session string) bool {
	return slices.Contains(f.Sessions, session) || len(f.Sessions) == 0 && session == "Aqua"
}

// domainFor returns where an agent runs for one user.
func (f *jobFile) domainFor(uid int) launchd.Domain {
	if f.loadsIn("Background") && !f.loadsIn("Aqua") {
		return launchd.User(uid)
	}
	return launchd.GUI(uid)
}

// subject names a file by its job. An agent that is no one user's has no UID.
func (f *jobFile) subject() string {
	switch {
	case !f.agents:
		return launchd.Target{Domain: launchd.System, Label: f.Label}.String()
	case f.twin && f.loadsIn(loginWindow):
		return "login/" + f.Label
	case f.twin:
		return "user/" + f.Label
	case f.home != nil && f.home.uid != noUID:
		return launchd.Target{Domain: f.domainFor(f.home.uid), Label: f.Label}.String()
	}
	return "gui/" + f.Label
}

// folders come in the order in which Puppet reads them. Apple's 900 jobs matter
// only when one of them may be declared.
func (c *collector) folders(withApples bool) []*folder {
	all := []*folder{
		{path: c.wellKnown("/Library/LaunchAgents"), place: place{agents: true}},
		{path: c.wellKnown("/Library/LaunchDaemons")},
	}
	if withApples {
		all = append(all,
			&folder{path: c.wellKnown("/System/Library/LaunchAgents"), apples: true, place: place{agents: true}},
			&folder{path: c.wellKnown("/System/Library/LaunchDaemons"), apples: true})
	}
	for _, h := range c.homes {
		all = append(all, &folder{path: path.Join(h.path, "Library/LaunchAgents"), place: place{true, h}})
	}
	for _, f := range all {
		f.keeper = c.ownerOf(c.wellKnown("/"))
		if !c.live {
			f.keeper, f.loose = c.ownerOf(f.path), c.modeOf(f.path)&c.modeOf(path.Dir(f.path))
		}
	}
	return all
}

func (c *collector) modeOf(path string) fs.FileMode {
	info, err := c.host.Files.Stat(path)
	if err != nil {
		return 0
	}
	return info.Mode().Perm()
}

func (c *collector) readJobFiles(ctx context.Context, wishes []wish) {
	var all []*jobFile
	for _, folder := range c.folders(len(wishes) > 0) {
		entries, ok := c.list(folder.path)
		c.unread = c.unread || !ok
		c.hasApples = c.hasApples || folder.apples && len(entries) > 0
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") && !entry.IsDir() {
				all = append(all, &jobFile{folder: folder, path: path.Join(folder.path, entry.Name())})
			}
		}
	}
	host.Each(all, atOnce, func(f *jobFile) { c.readJobFile(ctx, f) })

	named := map[string]bool{}
	for _, w := range wishes {
		named[w.label] = true
	}
	c.choose(slices.DeleteFunc(all, func(f *jobFile) bool { return !c.counts(f, named[f.Label]) }))
}

func (c *collector) readJobFile(ctx context.Context, f *jobFile) {
	type snapshot struct {
		content    []byte
		info       fs.FileInfo
		quarantine string
	}
	got, err := inspect(ctx, c.host, f.path, func(file host.File) (s snapshot, err error) {
		if s.info, err = file.Stat(); err == nil {
			s.content, err = host.ReadAll(file, f.path, plist.MaxSize)
		}
		s.quarantine = quarantineOf(file)
		return s, err
	})
	if f.unread = host.Cause(err); err != nil {
		return
	}
	f.Job, f.rejected = launchd.ParseJob(got.content)
	if f.Label == "" && f.loadable() {
		f.Label = f.stem()
	}
	f.digest, f.modified, f.quarantine = finding.DigestOf(got.content), got.info.ModTime(), got.quarantine
	if owner, ok := host.OwnerOf(got.info); ok {
		f.owner, f.mode = owner, got.info.Mode().Perm()
	}
	if f.badOwner() || f.badMode() != 0 || f.quarantine != "" {
		f.exact, _ = c.host.Files.ResolveTrusted(f.path) // without it there is only advice
	}
}

// counts reports whether a file is to be judged, and records why not if that is worth knowing.
func (c *collector) counts(f *jobFile, declared bool) bool {
	switch {
	case isMissing(f.unread) || errors.Is(f.unread, host.ErrNotRegular):
		c.gaps.Skip(f.path, "it leads to no regular file")
	case f.unread != nil && !f.loadable() && errors.Is(f.unread, host.ErrTooLarge):
	case f.unread != nil:
		c.unread = true
		c.cannotCheck(f.path, f.unread)
	case errors.Is(f.rejected, launchd.ErrPlaceholder) && !declared && !f.apples:
		c.gaps.Skip(f.path, "it is an empty dictionary, as some updaters leave in place of a job")
	case !f.loadable():
		// Puppet takes whatever plutil can read, but looks in no home.
		return f.Label != "" && f.home == nil && !errors.Is(f.rejected, plist.ErrCutShort) && !errors.Is(f.rejected, plist.ErrCorrupt)
	default:
		return !f.apples || declared
	}
	return false
}

// choose picks the file that counts for each label in each place: a valid one
// before an invalid, then an agent for the desktop, then the one named for its label.
func (c *collector) choose(all []*jobFile) {
	type key struct {
		place
		label string
	}
	groups := map[key][]*jobFile{}
	for _, f := range all {
		k := key{f.place, f.Label}
		groups[k] = append(groups[k], f)
	}
	merit := func(f *jobFile) (score int) {
		for _, good := range []bool{f.loadable(), f.rejected == nil, f.agents && f.loadsIn("Aqua"), f.stem() == f.Label} {
			if score *= 2; good {
				score++
			}
		}
		return score
	}
	for _, first := range all {
		group := groups[key{first.place, first.Label}]
		if first != group[0] {
			continue
		}
		best := slices.MaxFunc(group, func(a, b *jobFile) int { return merit(a) - merit(b) })
		if !best.loadable() {
			c.strays = append(c.strays, best)
			continue
		}
		if best.home == nil {
			best.puppets = group[len(group)-1]
		}
		c.files = append(c.files, best)
		for _, other := range group {
			switch {
			case other == best:
			case !best.agents || !other.loadable() || sharesSession(best, other):
				best.rivals = append(best.rivals, other)
			default:
				other.twin = true
				c.files = append(c.files, other)
			}
		}
	}
}

// sharesSession is false for the pairs that run one agent at the login window and after it.
func sharesSession(a, b *jobFile) bool {
	return a.loadsIn("Aqua") && b.loadsIn("Aqua") || slices.ContainsFunc(a.Sessions, b.loadsIn)
}
