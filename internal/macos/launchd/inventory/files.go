package inventory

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
	Agent bool
	// Home is nil for daemons, and for the agents that every user gets.
	Home *Home
}

// A folder is one that launchd loads jobs from.
type folder struct {
	place
	path string
	// Apples says that it lies in /System.
	Apples bool
	// RightOwner is who its files should belong to. In an image that was unpacked
	// without its owners, that is whoever unpacked it.
	RightOwner host.Owner
	// loose holds the write bits that a copy or a mount gave to everything.
	loose fs.FileMode
}

// A File is a job file.
type File struct {
	launchd.Job
	*folder
	Path string
	// Rejected is why launchd refuses its content.
	Rejected error
	Digest   finding.Digest
	Owner    host.Owner
	Mode     fs.FileMode
	// Quarantine is the name of that attribute, if the file has it.
	Quarantine string
	// Exact is its path for a fix, with no links; empty if one is not to be trusted.
	Exact string
	// ShownProgram leaves out whatever in Program may be arguments.
	ShownProgram string
	// Rivals are the other files with its label.
	Rivals []*File
	// Indexed is the one of them all that a manager takes which goes by labels; nil in a home.
	Indexed *File

	// Start is what stands in its way.
	Start Start
	// Twins are the users' own agents that have a daemon's label, or for such an agent that daemon.
	Twins []*File
	// Shunned says that this release of macOS refuses it for its Quarantine.
	Shunned bool

	Declared Declaration
	// Jobs holds one job for a daemon, and one for each user for an agent.
	Jobs []*Job

	link     bool
	unread   error
	modified time.Time
	// otherSession marks an agent for other sessions than those of the file that
	// counts for its label. It has no Jobs.
	otherSession bool
}

func (f *File) loadable() bool { return strings.HasSuffix(f.Path, ".plist") }

// Stem is its name without ".plist".
func (f *File) Stem() string { return strings.TrimSuffix(path.Base(f.Path), ".plist") }

// OthersWrite are the mode bits that launchd allows no job file.
const OthersWrite = 0o022

// BadMode returns the bits of its mode for which launchd refuses it.
func (f *File) BadMode() fs.FileMode { return f.Mode & OthersWrite &^ f.loose }

// BadOwner reports whether launchd refuses it for its owner.
func (f *File) BadOwner() bool {
	if f.Home != nil && (f.Home.UID == NoUID || f.Owner.UID == f.Home.UID) {
		return false
	}
	return f.Owner.UID != 0 && f.Owner.UID != f.RightOwner.UID
}

// Acceptable reports whether launchd accepts its content, owner and mode.
func (f *File) Acceptable() bool { return f.Rejected == nil && !f.BadOwner() && f.BadMode() == 0 }

// BareName reports whether launchd looks for its program on the default PATH.
func (f *File) BareName() bool { return f.OnPath && !strings.Contains(f.Program, "/") }

// The kinds of session, as LimitLoadToSessionType has them.
const (
	Desktop    = "Aqua"
	Background = "Background"
	// LoginWindow is the session before anybody has logged in. Its agents run as root.
	LoginWindow = "LoginWindow"
)

// LoadsIn reports whether an agent is loaded in a kind of session.
func (f *File) LoadsIn(session string) bool {
	return slices.Contains(f.Sessions, session) || len(f.Sessions) == 0 && session == Desktop
}

// Loadable is false of an agent for none of a user's own sessions.
func (f *File) Loadable() bool { return !f.Agent || f.LoadsIn(Desktop) || f.LoadsIn(Background) }

// domainFor returns where launchd loads an agent for one user.
func (f *File) domainFor(uid int) launchd.Domain {
	if f.LoadsIn(Background) && !f.LoadsIn(Desktop) {
		return launchd.User(uid)
	}
	return launchd.GUI(uid)
}

// Subject names a file by its job. An agent that is no one user's has no UID.
func (f *File) Subject() string {
	switch {
	case !f.Agent:
		return launchd.Target{Domain: launchd.System, Label: f.Label}.String()
	case f.otherSession && f.LoadsIn(LoginWindow):
		return "login/" + f.Label
	case f.otherSession:
		return "user/" + f.Label
	case f.Home != nil && f.Home.UID != NoUID:
		return launchd.Target{Domain: f.domainFor(f.Home.UID), Label: f.Label}.String()
	}
	return "gui/" + f.Label
}

// folders come in the order in which Puppet reads them. Apple's 900 jobs matter
// only when one of them may be declared.
func (r *reader) folders(withApples bool) []*folder {
	all := []*folder{
		{path: r.Host.System("/Library/LaunchAgents"), place: place{Agent: true}},
		{path: r.Host.System("/Library/LaunchDaemons")},
	}
	if withApples {
		all = append(all,
			&folder{path: r.Host.System("/System/Library/LaunchAgents"), Apples: true, place: place{Agent: true}},
			&folder{path: r.Host.System("/System/Library/LaunchDaemons"), Apples: true})
	}
	for _, h := range r.Homes {
		all = append(all, &folder{path: path.Join(h.Path, "Library/LaunchAgents"), place: place{true, h}})
	}
	for _, f := range all {
		f.RightOwner = r.OwnerOf(r.Host.System("/"))
		if !r.Live {
			f.RightOwner, f.loose = r.OwnerOf(f.path), r.ModeOf(f.path)&r.ModeOf(path.Dir(f.path))
		}
	}
	return all
}

func (r *reader) readJobFiles(ctx context.Context, declarations []Declaration) {
	var all []*File
	for _, folder := range r.folders(len(declarations) > 0) {
		entries, ok := r.list(folder.path)
		r.Incomplete = r.Incomplete || !ok
		r.HasApples = r.HasApples || folder.Apples && len(entries) > 0
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") && !entry.IsDir() {
				all = append(all, &File{folder: folder, Path: path.Join(folder.path, entry.Name()), link: entry.Type()&fs.ModeSymlink != 0})
			}
		}
	}
	host.Each(all, AtOnce, func(f *File) { r.readJobFile(ctx, f) })

	named := map[string]bool{}
	for _, d := range declarations {
		named[d.label] = true
	}
	r.choose(slices.DeleteFunc(all, func(f *File) bool { return !r.counts(f, named[f.Label] || named[f.Stem()]) }))
}

func (r *reader) readJobFile(ctx context.Context, f *File) {
	type snapshot struct {
		content    []byte
		info       fs.FileInfo
		quarantine string
	}
	if f.link { // its folder needs no consent, so only a link can lead where it is needed
		if f.unread = host.Cause(r.MayOpen(f.Path)); f.unread != nil {
			return
		}
	}
	got, err := inspect(ctx, r.Disk, f.Path, func(file host.File) (s snapshot, err error) {
		if s.info, err = file.Stat(); err == nil {
			s.content, err = host.ReadAll(file, f.Path, plist.MaxSize)
			s.quarantine = quarantineOf(file, s.info)
		}
		return s, err
	})
	if f.unread = host.Cause(err); err != nil {
		return
	}
	f.Job, f.Rejected = launchd.ParseJob(got.content)
	if errors.Is(f.Rejected, plist.ErrEncoding) {
		f.unread = f.Rejected
	}
	if f.Label == "" && f.loadable() {
		f.Label = f.Stem()
	}
	f.ShownProgram = r.shown(f.Program)
	f.Digest, f.modified, f.Quarantine = finding.DigestOf(got.content), got.info.ModTime(), got.quarantine
	if owner, ok := host.OwnerOf(got.info); ok {
		f.Owner, f.Mode = owner, got.info.Mode().Perm()
	}
	f.Shunned = f.Quarantine != "" && !r.Release.Before(27, 0)
	if f.BadOwner() || f.BadMode() != 0 || f.Quarantine != "" {
		f.Exact, _ = r.Host.Files.ResolveTrusted(f.Path) // without it there is only advice
	}
}

// quarantineOf returns the name under which file has the quarantine attribute,
// or "". Linux's drivers for Apple's file systems, and its tar, add a namespace.
func quarantineOf(file host.File, info fs.FileInfo) string {
	given, _ := info.Sys().(host.Metadata)
	for _, name := range []string{"com.apple.quarantine", "user.com.apple.quarantine", "osx.com.apple.quarantine"} {
		if given.Attribute == name || hasAttribute(file, name) {
			return name
		}
	}
	return ""
}

// counts reports whether a file is to be judged, and records why not if that is worth knowing.
func (r *reader) counts(f *File, declared bool) bool {
	switch {
	case IsMissing(f.unread) || errors.Is(f.unread, host.ErrNotRegular):
		r.Gaps.Skip(f.Path, "it is not a regular file, or a link to one")
	case !f.loadable() && errors.Is(f.unread, host.ErrTooLarge):
	case errors.Is(f.unread, plist.ErrEncoding):
		r.Incomplete = true
		r.Gaps.CannotCheck(f.Path, f.unread.Error(), "convert it with `plutil -convert xml1`")
	case f.unread != nil:
		r.Incomplete = true
		r.notRead(f.Path, f.unread)
	case errors.Is(f.Rejected, launchd.ErrPlaceholder) && !declared && !f.Apples:
		r.Gaps.Skip(f.Path, "it is an empty dictionary, as some updaters leave in place of a job")
	case !f.loadable():
		// Puppet takes whatever plutil can read, but looks in no home.
		damaged := errors.Is(f.Rejected, plist.ErrCutShort) || errors.Is(f.Rejected, plist.ErrCorrupt)
		return f.Label != "" && f.Home == nil && !damaged
	default:
		return !f.Apples || declared
	}
	return false
}

// choose picks the file that counts for each label in each place: a valid one
// before an invalid, then an agent for the desktop, then the one named for its label.
func (r *reader) choose(all []*File) {
	type key struct {
		place
		label string
	}
	groups := map[key][]*File{}
	for _, f := range all {
		k := key{f.place, f.Label}
		groups[k] = append(groups[k], f)
	}
	merit := func(f *File) (score int) {
		for _, good := range []bool{f.loadable(), f.Rejected == nil, f.Agent && f.LoadsIn(Desktop), f.Stem() == f.Label} {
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
		best := slices.MaxFunc(group, func(a, b *File) int { return merit(a) - merit(b) })
		if !best.loadable() {
			r.Strays = append(r.Strays, best)
			continue
		}
		if best.Home == nil {
			best.Indexed = group[len(group)-1]
		}
		r.Files = append(r.Files, best)
		for _, other := range group {
			switch {
			case other == best:
			case !best.Agent || !other.loadable() || sharesSession(best, other):
				best.Rivals = append(best.Rivals, other)
			default:
				other.otherSession = true
				r.Files = append(r.Files, other)
			}
		}
	}
}

// sharesSession is false for the pairs that run one agent at the login window and after it.
func sharesSession(a, b *File) bool {
	return a.LoadsIn(Desktop) && b.LoadsIn(Desktop) || slices.ContainsFunc(a.Sessions, b.LoadsIn)
}
