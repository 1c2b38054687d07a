// Package source opens the files that declarations are read from, within limits of size and time.
package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// MaxOutput bounds a file that Ansible, Salt or Chef wrote.
const MaxOutput = 64 << 20

// Why a manager's output was not read. None quotes the file, which may hold secrets.
var (
	ErrEmpty    = errors.New("it is empty")
	ErrCutShort = errors.New("it is cut short")
)

// A File is one of the host's, or one that the user gave. The zero File is none.
type File struct {
	Name string
	// Given says that the user named it. It is then local, even where the host is an image.
	Given bool
	// Unrecognised says that no manager knows it for its own, so a fault in it is no one manager's.
	Unrecognised bool
	// Piped is its content, if it is a pipe that has been read.
	Piped []byte
}

// Given holds the files of --catalog and --last-run that are for one manager.
// Each takes the place of what that manager keeps on the host.
type Given struct{ Catalog, LastRun File }

// Absolute returns the name, from the root if the user gave it.
func (f File) Absolute() string {
	if !f.Given || IsAbs(f.Name) {
		return f.Name
	}
	abs, _ := filepath.Abs(f.Name) // with no working folder, the file cannot be read either
	return abs
}

// Stat describes the file.
func (f File) Stat(h *host.Host) (fs.FileInfo, error) {
	if f.Piped != nil || f.Given && !h.Live() {
		return os.Stat(f.Name)
	}
	return h.Files.Stat(f.Name)
}

// Modified returns when the file was written, or the zero time if it cannot be asked.
func (f File) Modified(h *host.Host) time.Time {
	info, err := f.Stat(h)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (f File) open(h *host.Host) (host.File, error) {
	if f.Given && !h.Live() {
		return os.Open(f.Name)
	}
	return h.Files.Open(f.Name)
}

// List returns the files of one of the host's folders that fit any of the patterns, in the order of their names.
func List(h *host.Host, dir string, patterns ...string) (files []File, _ error) {
	entries, err := h.Files.ReadDir(dir)
	for _, entry := range entries {
		if slices.ContainsFunc(patterns, func(p string) bool { fits, _ := path.Match(p, entry.Name()); return fits }) {
			files = append(files, File{Name: Join(h, dir, entry.Name())})
		}
	}
	return files, err
}

// Newest returns the file that was written last; the zero File if there are none.
func Newest(h *host.Host, files []File) File {
	if len(files) == 0 {
		return File{}
	}
	return slices.MaxFunc(files, func(a, b File) int { return a.Modified(h).Compare(b.Modified(h)) })
}

// Parse returns what parse makes of a file of at most limit bytes.
func Parse[T any](h *host.Host, file File, limit int64, parse func(io.Reader) (T, error)) (none T, _ error) {
	if file.Piped != nil {
		return parse(Limited(bytes.NewReader(file.Piped), limit))
	}
	f, err := file.open(h)
	if err != nil {
		return none, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		return none, tooLarge(limit)
	}
	return parse(Limited(patient{f, h}, limit))
}

// A patient reader gives each read the host's time limit, as a mount may hang
// after the file was opened.
type patient struct {
	file io.Reader
	host *host.Host
}

func (p patient) Read(buffer []byte) (int, error) {
	data, err := host.Await(context.Background(), p.host.Timeout, func() ([]byte, error) {
		own := make([]byte, min(len(buffer), 256<<10)) // a read that is given up on must not write to the caller's
		n, err := p.file.Read(own)
		return own[:n], err
	})
	return copy(buffer, data), err
}

func tooLarge(limit int64) error {
	return fmt.Errorf("it is %w: the limit is %d MiB", host.ErrTooLarge, limit>>20)
}

// Limited is like [io.LimitReader], but past the limit is an error, not the end.
func Limited(r io.Reader, limit int64) io.Reader { return &limitedReader{r: r, limit: limit} }

type limitedReader struct {
	r           io.Reader
	limit, read int64
}

func (l *limitedReader) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	if l.read += int64(n); l.read > l.limit {
		return 0, tooLarge(l.limit)
	}
	return n, err
}

// Absent reports whether err says that there is no such file.
func Absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// Join makes a path as h spells it, which for an image is not as this system does.
func Join(h *host.Host, elem ...string) string {
	if h.OS != "windows" {
		return path.Join(elem...)
	}
	joined := filepath.Join(elem...)
	if !strings.HasPrefix(joined, "/") {
		joined = strings.ReplaceAll(joined, "/", `\`)
	}
	return joined
}

var absolutePath = lazy.Regexp(`^(/|\\\\|[A-Za-z]:[\\/])`)

// IsAbs reports whether a path is absolute on any system, since a file may describe another.
func IsAbs(name string) bool { return absolutePath().MatchString(name) }

// WindowsFolder returns a well-known folder of Windows, such as ProgramData.
func WindowsFolder(prefix, name string) string {
	if prefix != "" {
		return prefix + "/" + name
	}
	return cmp.Or(os.Getenv(strings.ReplaceAll(name, " ", "")), `C:\`+name)
}
