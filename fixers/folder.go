package fixers

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
)

// fileLimit bounds a file that a fix backs up.
const fileLimit = 16 << 20

var (
	errLink     = errors.New("it is a link now, and a fix follows none")
	errFrozen   = errors.New("marked immutable or append-only, which hostmend does not overrule")
	errChanged  = errors.New("it has changed since")
	errReplaced = fmt.Errorf("%w hostmend looked: something else has taken its place", errChanged)
)

// A folder is an open directory. What is done in it stays in it, whatever
// happens to its path meanwhile.
type folder struct{ *os.Root }

func openFolder(path string) (folder, error) {
	root, err := os.OpenRoot(path)
	return folder{root}, err
}

// inFolder calls do with the folder that holds one of the host's files, reached
// without following any link, and names the file in any error.
func inFolder(h *host.Host, path exactPath, do func(dir folder, name string) error) error {
	volume := filepath.VolumeName(string(path))
	top := volume + string(filepath.Separator)
	if !h.Live() {
		top = h.Root()
	}
	names := strings.FieldsFunc(filepath.ToSlash(string(path)[len(volume):]), func(r rune) bool { return r == '/' })
	if len(names) == 0 {
		return fmt.Errorf("%q names no file", path)
	}

	dir, err := openFolder(top)
	for i := 0; err == nil && i < len(names)-1; i++ {
		parent := dir
		dir, err = parent.enter(names[i])
		_ = parent.Close()
	}
	if err == nil {
		defer dir.Close()
		err = do(dir, names[len(names)-1])
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, host.Cause(err))
	}
	return nil
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// enter opens a subfolder, making sure that it is the very one that was no link.
func (d folder) enter(name string) (folder, error) {
	seen, err := d.Lstat(name)
	if err != nil {
		return folder{}, err
	}
	if !seen.IsDir() || isLink(seen) {
		return folder{}, fmt.Errorf("the folder %s: %w", name, kindError(seen))
	}
	root, err := d.OpenRoot(name)
	if err != nil {
		return folder{}, err
	}
	if opened, err := root.Stat("."); err != nil || !os.SameFile(seen, opened) {
		_ = root.Close()
		return folder{}, fmt.Errorf("the folder %s: %w", name, errReplaced)
	}
	return folder{root}, nil
}

// opened calls do with the folder itself as an open file.
func (d folder) opened(do func(self *os.File) error) error {
	self, err := d.Open(".")
	if err != nil {
		return err
	}
	defer self.Close()
	return do(self)
}

// isLink counts Windows' junctions and other reparse points too.
func isLink(info fs.FileInfo) bool { return info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 }

func kindError(info fs.FileInfo) error {
	if isLink(info) {
		return errLink
	}
	return errReplaced
}

// get returns a regular file as it is now, or nil if there is none.
func (d folder) get(name string) (*snapshot, error) {
	seen, err := d.Lstat(name)
	if err != nil {
		return nil, ignoreMissing(err)
	}
	if !seen.Mode().IsRegular() {
		return nil, kindError(seen)
	}
	file, err := d.OpenFile(name, os.O_RDONLY|host.NoWait, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !os.SameFile(seen, info) {
		return nil, cmp.Or(err, errReplaced)
	}
	s := &snapshot{Mode: info.Mode(), Modified: info.ModTime()}
	if owner, ok := host.OwnerOf(info); ok {
		s.Owner = &owner
	}
	if s.Content, err = host.ReadAll(file, file.Name(), fileLimit); err != nil {
		return nil, err
	}
	return s, getAttributes(file, s)
}

// replaceable says why we may not change a file of d, which is now as given.
func (d folder) replaceable(now *snapshot) error {
	if now != nil && now.frozen {
		return fmt.Errorf("it is %w", errFrozen)
	}
	return d.writable()
}

// put makes a file be s, or be absent for nil, in one durable step.
func (d folder) put(name string, s *snapshot) error {
	if err := d.tidy(name); err != nil {
		return err
	}
	if s == nil {
		if err := d.Remove(name); err != nil {
			return err
		}
		return d.sync()
	}
	err := d.create(temporary(name), s)
	if err == nil {
		err = d.Rename(temporary(name), name)
	}
	if err != nil {
		_ = d.tidy(name) // the first error is the one to tell
		return err
	}
	return d.sync()
}

func (d folder) create(name string, s *snapshot) error {
	file, err := d.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(s.Content); err != nil {
		return err
	}
	if err := setAttributes(file, s); err != nil {
		return err
	}
	if err := d.Chtimes(name, time.Time{}, s.Modified); err != nil { // a zero time changes nothing
		return err
	}
	return file.Sync()
}

// temporary names the file that becomes name. It is hidden from whatever scans
// the folder, and the same in every run, so that a killed run's can be found.
func temporary(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s%x~", temporaryPrefix, sum[:6])
}

const temporaryPrefix = ".hostmend-"

func (d folder) tidy(name string) error {
	if _, err := d.Lstat(temporary(name)); err != nil {
		return nil // none was left, and a read-only folder would refuse even so
	}
	return d.Remove(temporary(name))
}
