package inventory

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"syscall"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/plist"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A Disk reads a Mac's files without raising a dialog on its screen.
type Disk struct{ Host *host.Host }

// ErrNeedsConsent is why a file was left unopened.
var ErrNeedsConsent = errors.New("opening it could raise a consent dialog on the Mac's screen")

// needsConsent matches what macOS guards even from root: other volumes, and these folders of any home.
var needsConsent = lazy.Regexp(`(?i)^(/System/Volumes/Data)?(/Volumes|/Network|/net|/home|` +
	`/[^/]+(/[^/]+)+?/Library/(Mobile Documents|CloudStorage|Containers|Group Containers|Mail|Messages|Safari)|` +
	`(/private)?/(Users|var|opt)(/[^/]+){1,2}/(Desktop|Documents|Downloads|Movies|Music|Pictures|\.Trash))/`)

// MayOpen fails with [ErrNeedsConsent] for a path that leads to a guarded place.
// Asking for a file's owner and mode needs no consent.
func (d Disk) MayOpen(path string) error {
	if !d.Host.Live() {
		return nil
	}
	resolved, err := d.Host.Files.Resolve(path)
	if err == nil && d.guardedPart(resolved) != "" {
		return ErrNeedsConsent
	}
	return err
}

// Guarded returns the protected folder that a path leads into; "" if none.
func (d Disk) Guarded(path string) string {
	if folder := d.guardedPart(path); folder != "" || !strings.HasPrefix(path, "/") {
		return folder
	}
	return d.guardedPart(d.resolved(path))
}

// resolved follows the links in a path, and leaves it as it is if they cannot be followed.
func (d Disk) resolved(path string) string {
	if resolved, err := d.Host.Files.Resolve(path); err == nil {
		return resolved
	}
	return path
}

func (d Disk) sameFile(a, b string) bool { return a == b || d.resolved(a) == d.resolved(b) }

func (d Disk) guardedPart(path string) string {
	return strings.TrimSuffix(needsConsent().FindString(strings.TrimPrefix(path, d.Host.Prefix)+"/"), "/")
}

// ScriptLimit is the longest script whose commands are looked at.
const ScriptLimit = 256 << 10

// Head returns the start of a file; nothing if it cannot be read, as a program need not be.
func (d Disk) Head(ctx context.Context, file string, size int64) string {
	if d.MayOpen(file) != nil {
		return ""
	}
	head, _ := inspect(ctx, d, file, func(f host.File) ([]byte, error) { return io.ReadAll(io.LimitReader(f, size)) })
	return string(head)
}

// shown leaves out whatever in a program's path may be arguments.
func (d Disk) shown(program string) string {
	if words := strings.Fields(program); len(words) > 1 && d.ModeOf(program) == 0 {
		return words[0] + " …"
	}
	return program
}

// inspect opens a regular file for look, and gives up on a mount that hangs at either.
func inspect[T any](ctx context.Context, d Disk, path string, look func(host.File) (T, error)) (result T, err error) {
	file, err := d.Host.Files.Open(path)
	if err != nil {
		return result, err
	}
	return host.Await(ctx, d.Host.Timeout, func() (T, error) {
		defer file.Close()
		return look(file)
	})
}

// ReadDict reads one of the system's own property lists.
func (d Disk) ReadDict(path string) (plist.Dict, error) {
	data, err := d.Host.Files.ReadFile(path, plist.MaxSize)
	if err != nil {
		return nil, err
	}
	doc, err := plist.Decode(data)
	return doc.Root, err
}

// Absent is false for a path that cannot be looked at.
func (d Disk) Absent(path string) bool {
	_, err := d.Host.Files.Stat(path)
	return IsMissing(err)
}

// IsMissing reports whether err proves that a path leads nowhere.
func IsMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// OwnerOf gives the UID [NoUID] for a path whose owner cannot be told.
func (d Disk) OwnerOf(path string) host.Owner {
	if info, err := d.Host.Files.Stat(path); err == nil {
		if owner, ok := host.OwnerOf(info); ok {
			return owner
		}
	}
	return host.Owner{UID: NoUID}
}

// ModeOf gives 0 for a path that cannot be looked at.
func (d Disk) ModeOf(path string) fs.FileMode {
	info, err := d.Host.Files.Stat(path)
	if err != nil {
		return 0
	}
	return info.Mode().Perm()
}

// notRead records a gap. What is never opened leaves no scan incomplete, as nothing would help.
func (r *reader) notRead(path string, err error) {
	if errors.Is(err, ErrNeedsConsent) {
		r.Gaps.Skip(path, err.Error())
	} else {
		r.Gaps.Blocked(path, err.Error(), err)
	}
}
