package scene

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hostmend/hostmend/internal/host"
)

// A disk holds the described files. The folders above them need no describing.
type disk struct {
	clock *clock
	files []*file // of those with one path, the last counts

	// index is what was present at indexedAt. It lasts until the clock moves or a file is added.
	mu        sync.Mutex
	index     map[string]*file
	indexedAt moment
}

type moment struct {
	elapsed time.Duration
	files   int
}

type file struct {
	lifetime
	path, content, target string
	attribute             string
	mode                  fs.FileMode
	size                  int
	owner                 host.Owner
	written               time.Time

	absent, denied, locked, remote bool
	// full, noInodes and readOnly are said of the file system that is mounted here.
	full, noInodes, readOnly bool
}

func (f *file) Name() string       { return path.Base(f.path) }
func (f *file) Size() int64        { return int64(f.size) }
func (f *file) Mode() fs.FileMode  { return f.mode }
func (f *file) ModTime() time.Time { return f.written }
func (f *file) IsDir() bool        { return f.mode.IsDir() }
func (f *file) Sys() any           { return host.Metadata{Owner: f.owner, Attribute: f.attribute} }

func (s *Scene) readFile(name, content string) error {
	fields := words(name)
	a := parseAttributes(fields[1:])
	f := &file{
		lifetime: a.lifetime(), path: slashed(fields[0]), content: content, target: a.text("link"), attribute: a.text("xattr"),
		size: a.number("size", len(content)), written: Start.Add(-a.duration("age", usualAge)),
		absent: a.flag("absent"), denied: a.flag("denied"), locked: a.flag("locked"), remote: a.flag("remote"),
		full: a.flag("full"), noInodes: a.flag("no-inodes"), readOnly: a.flag("read-only"),
	}
	f.owner.UID = a.number("owner", 0)
	f.owner.GID = a.number("group", f.owner.UID)
	switch {
	case strings.HasSuffix(fields[0], "/"):
		f.mode = fs.ModeDir | 0o755
	case f.target != "":
		f.mode = fs.ModeSymlink | 0o777
	case a.flag("fifo"):
		f.mode = fs.ModeNamedPipe | 0o644
	case strings.HasPrefix(content, "#!") || strings.HasSuffix(path.Dir(f.path), "bin"):
		f.mode = 0o755
	default:
		f.mode = 0o644
	}
	f.mode = f.mode.Type() | fs.FileMode(a.number("mode", int(f.mode.Perm())))
	s.disk.files = append(s.disk.files, f)
	return a.err()
}

// slashed gives a path one spelling, whichever system the scene describes or is played on.
func slashed(name string) string {
	return path.Clean("/" + strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), imageRoot))
}

// present returns what is there now, by path.
func (d *disk) present() map[string]*file {
	d.mu.Lock()
	defer d.mu.Unlock()
	if now := (moment{d.clock.elapsed(), len(d.files)}); d.index == nil || d.indexedAt != now {
		d.index, d.indexedAt = d.list(), now
	}
	return d.index
}

func (d *disk) list() map[string]*file {
	all := map[string]*file{}
	for _, f := range d.files {
		if f.covers(d.clock) {
			all[f.path] = f
		}
	}
	maps.DeleteFunc(all, func(_ string, f *file) bool { return f.absent })
	for _, name := range append(slices.Collect(maps.Keys(all)), "/.") {
		for dir := path.Dir(name); all[dir] == nil; dir = path.Dir(dir) {
			all[dir] = &file{path: dir, mode: fs.ModeDir | 0o755, written: Start.Add(-usualAge)}
		}
	}
	return all
}

func (d *disk) find(name string, follow bool) (*file, error) {
	fail := func(err error) (*file, error) { return nil, &fs.PathError{Op: "stat", Path: name, Err: err} }
	all := d.present()
	at, todo := all["/"], strings.Split(slashed(name), "/")
	for links := 0; len(todo) > 0; {
		next := all[path.Join(at.path, todo[0])]
		switch todo = todo[1:]; {
		case at.denied:
			return fail(fs.ErrPermission)
		case next == nil:
			return fail(fs.ErrNotExist)
		case next.target == "" || len(todo) == 0 && !follow:
			at = next
		case links == 40:
			return fail(syscall.ELOOP)
		default:
			if links++; path.IsAbs(next.target) {
				at = all["/"]
			}
			todo = append(strings.Split(next.target, "/"), todo...)
		}
	}
	return at, nil
}

func (d *disk) info(name string, follow bool) (fs.FileInfo, error) {
	f, err := d.find(name, follow)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (d *disk) open(name string) (*file, error) {
	f, err := d.find(name, true)
	if err == nil && f.denied {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	return f, err
}

func (d *disk) Stat(name string) (fs.FileInfo, error)  { return d.info(name, true) }
func (d *disk) Lstat(name string) (fs.FileInfo, error) { return d.info(name, false) }
func (d *disk) HasACL(string) bool                     { return false }

func (d *disk) Readlink(name string) (string, error) {
	f, err := d.find(name, false)
	if err != nil || f.target == "" {
		return "", cmp.Or(err, error(&fs.PathError{Op: "readlink", Path: name, Err: syscall.EINVAL}))
	}
	return f.target, nil
}

func (d *disk) ReadDir(name string) (entries []fs.DirEntry, _ error) {
	dir, err := d.open(name)
	if err != nil {
		return nil, err
	}
	all := d.present()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if name != "/" && path.Dir(name) == dir.path {
			entries = append(entries, fs.FileInfoToDirEntry(all[name]))
		}
	}
	return entries, nil
}

func (d *disk) Open(name string) (host.File, error) {
	f, err := d.open(name)
	if err != nil {
		return nil, err
	}
	return openFile{strings.NewReader(f.content), f}, nil
}

func (d *disk) Locked(name string) bool {
	f, err := d.find(name, true)
	return err == nil && f.locked
}

func (d *disk) Space(name string) (host.Space, error) {
	space := host.Space{Bytes: 1 << 30}
	for _, f := range d.files {
		if host.Within(slashed(name), f.path) {
			space.NoInodes, space.ReadOnly = space.NoInodes || f.noInodes, space.ReadOnly || f.readOnly
			if f.full {
				space.Bytes = 0
			}
		}
	}
	_, err := d.find(name, true)
	return space, err
}

func (d *disk) RemoteMount(name string) string {
	for _, f := range d.files {
		if f.remote && host.Within(slashed(name), f.path) {
			return f.path
		}
	}
	return ""
}

type openFile struct {
	*strings.Reader
	info *file
}

func (o openFile) Stat() (fs.FileInfo, error) { return o.info, nil }
func (openFile) Close() error                 { return nil }
