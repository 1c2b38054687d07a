package guard

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// maxChanges is how many paths a command can change before its disk seems full.
	maxChanges = 10_000
	// maxCopy is the largest file whose content a stand-in starts out with.
	maxCopy = 16 << 20
)

// An overlay holds a command's pretended changes to files. Stand-ins lie side by
// side, so that no link made by the command is ever followed. Their names are
// random: a traced command opens them itself, as whichever user it has become.
type overlay struct {
	folder    *tempFolder // made on first use
	changes   map[string]*change
	order     []string          // the changed paths, earliest first
	originals map[string]string // from a stand-in to the path that it stands for
	made      int
	broken    error // why a stand-in could not be made
}

// A change is what has become of one path.
type change struct {
	existed bool
	standIn string // empty if the path has been removed
	// kind is empty for a faithful copy, which counts as written only if its
	// modification time moves from copied.
	kind   EffectKind
	copied unix.Timespec
}

func (o *overlay) empty() bool { return len(o.changes) == 0 }

// look returns what is at a path that has no links before its last part.
func (o *overlay) look(path string) (place, error) {
	p := place{path: path, file: path}
	if change, ok := o.changes[path]; ok {
		p.file, p.diverted = change.standIn, true
	}
	err := unix.Lstat(p.file, &p.stat)
	if err != nil {
		p.file = ""
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		err = nil
	}
	return p, err
}

// set makes standIn the content of p, or removes p if standIn is empty.
func (o *overlay) set(p place, standIn string, kind EffectKind) {
	if o.changes == nil {
		o.changes, o.originals = map[string]*change{}, map[string]string{}
	}
	if o.changes[p.path] == nil {
		o.changes[p.path], o.order = &change{existed: p.exists()}, append(o.order, p.path)
	}
	o.changes[p.path].standIn, o.changes[p.path].kind = standIn, kind
	if standIn != "" {
		o.originals[standIn] = p.path
	}
}

// add has create make a new stand-in for p.
func (o *overlay) add(p place, kind EffectKind, create func(standIn string) error) (string, error) {
	if o.made++; o.made > maxChanges {
		return "", unix.ENOSPC
	}
	if o.folder == nil {
		if o.folder, o.broken = makeTemp(0o711); o.broken != nil {
			return "", o.broken
		}
	}
	standIn := path.Join(o.folder.path, rand.Text())
	if o.broken = create(standIn); o.broken != nil {
		return "", o.broken
	}
	o.set(p, standIn, kind)
	return standIn, nil
}

// copyUp returns the stand-in of an existing file or link, making it if need be.
func (o *overlay) copyUp(p place) (string, error) {
	if p.pretended() {
		return p.file, nil
	}
	standIn, err := o.add(p, "", func(standIn string) error { return duplicate(p, standIn) })
	if err == nil {
		copied, _ := o.look(p.path)
		o.changes[p.path].copied = copied.stat.Mtim
	}
	return standIn, err
}

func duplicate(p place, to string) error {
	if p.is(unix.S_IFLNK) {
		target, _ := os.Readlink(p.file)
		return os.Symlink(target, to)
	}
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer copied.Close()
	if p.is(unix.S_IFREG) && p.stat.Size > 0 && p.stat.Size <= maxCopy {
		// A file that we may write but not read starts out empty.
		if original, err := os.OpenFile(p.file, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0); err == nil {
			defer original.Close()
			if _, err := io.CopyN(copied, original, p.stat.Size); errors.Is(err, unix.ENOSPC) {
				return err
			}
		}
	}
	_ = copied.Chown(int(p.stat.Uid), int(p.stat.Gid)) // only root can
	_ = copied.Chmod(os.FileMode(p.stat.Mode) & os.ModePerm)
	// A nanosecond back, because a write in the same clock tick would get the same time.
	modified := unix.NsecToTimespec(p.stat.Mtim.Nano() - 1)
	return unix.UtimesNano(to, []unix.Timespec{p.stat.Atim, modified})
}

// isEmptyFolder counts pretended entries and leaves out removed ones.
func (o *overlay) isEmptyFolder(p place) bool {
	for changed, change := range o.changes {
		if change.standIn != "" && path.Dir(changed) == p.path {
			return false
		}
	}
	folder, err := os.Open(p.file)
	if err != nil {
		return true
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(len(o.changes) + 1)
	return !slices.ContainsFunc(names, func(name string) bool { return o.changes[path.Join(p.path, name)] == nil })
}

// move renames something pretended, with all that is in it.
func (o *overlay) move(from, to place, kind EffectKind) {
	for _, changed := range o.order {
		if inside, ok := strings.CutPrefix(changed, from.path+"/"); ok && o.changes[changed].standIn != "" {
			old := *o.changes[changed]
			o.set(place{path: changed}, "", Remove)
			o.set(place{path: path.Join(to.path, inside)}, old.standIn, old.kind)
		}
	}
	standIn := o.changes[from.path].standIn
	o.set(from, "", Rename)
	o.set(to, standIn, kind)
}

// effects says how the pretended host differs from the real one.
func (o *overlay) effects() (effects []Effect) {
	for _, path := range o.order {
		change := o.changes[path]
		kind := change.kind
		if kind == "" {
			if now, _ := o.look(path); now.stat.Mtim != change.copied {
				kind = Write
			}
		}
		if kind != "" && (change.existed || change.standIn != "") {
			effects = append(effects, Effect{Kind: kind, Path: path, Existed: change.existed})
		}
	}
	return effects
}
