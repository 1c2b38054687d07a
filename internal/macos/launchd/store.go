package launchd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/plist"
)

// Where the override stores lie: from macOS 10.10, and in 10.6 to 10.9.
const (
	StoreFolder       = "/var/db/com.apple.xpc.launchd"
	LegacyStoreFolder = "/var/db/launchd.db"
)

// Overrides says of each label that has a row whether it is disabled.
type Overrides map[string]bool

// Disables reports whether a job is disabled, given its own Disabled key. An
// override beats that key both ways.
func (o Overrides) Disables(label string, byItsFile bool) bool {
	if disabled, ok := o[label]; ok {
		return disabled
	}
	return byItsFile
}

// A Store is the file in which launchd keeps the overrides of the system or of one user.
type Store struct {
	Path string
	// Legacy stores give each label a dictionary, and have keys that are no labels.
	Legacy bool
}

// Parse reads a store's content. An empty file is an error, never "no overrides".
func (s Store) Parse(data []byte) (Overrides, error) {
	doc, err := plist.Decode(data)
	if err != nil {
		return nil, err
	}
	overrides := Overrides{}
	for label, row := range doc.Root {
		if s.Legacy {
			settings, _ := row.(plist.Dict)
			row = settings["Disabled"]
		}
		if disabled, ok := row.(bool); ok {
			overrides[label] = disabled
		} else if row != nil {
			return nil, fmt.Errorf("%w: a row is neither true nor false", plist.ErrCorrupt)
		}
	}
	return overrides, nil
}

// Enable returns a store's content with label enabled, and all else kept.
func (s Store) Enable(data []byte, label string) ([]byte, error) {
	if _, err := s.Parse(data); err != nil {
		return nil, err
	}
	if s.Legacy {
		return plist.SetBool(data, false, label, "Disabled")
	}
	return plist.SetBool(data, false, label)
}

// Damage is a store that stayed unreadable while nothing wrote to it.
type Damage struct{ Cause error }

func (d *Damage) Error() string { return d.Cause.Error() }
func (d *Damage) Unwrap() error { return d.Cause }

const (
	// saveTime is how long after its last write a store may still be in the
	// middle of a save. It is as long as Puppet waits.
	saveTime = 2 * time.Second
	// secondLook is how long any damage is watched, whatever the file's date.
	secondLook = 150 * time.Millisecond
)

// Read returns the overrides on disk; a store that does not exist has none.
// launchd saves by truncating and rewriting, so a store that does not parse is
// read again until it does, or until it has lain still and is [Damage].
func (s Store) Read(ctx context.Context, h *host.Host) (Overrides, error) {
	var last fs.FileInfo
	var stillSince time.Time
	giveUp := h.Clock.Now().Add(h.Timeout)
	for {
		data, err := h.Files.ReadFile(s.Path, plist.MaxSize)
		if errors.Is(err, fs.ErrNotExist) {
			return Overrides{}, nil
		} else if err != nil {
			return nil, err
		}
		overrides, damage := s.Parse(data)
		if damage == nil {
			return overrides, nil
		} else if errors.Is(damage, plist.ErrEncoding) {
			return nil, damage
		}
		info, err := h.Files.Stat(s.Path)
		if err != nil {
			return nil, err
		}
		if last == nil || !info.ModTime().Equal(last.ModTime()) || info.Size() != last.Size() {
			last, stillSince = info, h.Clock.Now()
		} else if outlastsASave(damage, h.Since(stillSince), h.Since(info.ModTime())) {
			return nil, &Damage{damage}
		}
		if h.Clock.Now().After(giveUp) {
			return nil, fmt.Errorf("%s is being written, and was incomplete each time: %w", s.Path, host.ErrNoAnswer)
		}
		// An uneven pause cannot fall into step with the writer. It grows once the file lies still.
		if err := h.Clock.Sleep(ctx, rand.N(time.Millisecond)+max(0, h.Since(stillSince)-secondLook)/16); err != nil {
			return nil, err
		}
	}
}

func outlastsASave(damage error, watched, age time.Duration) bool {
	couldBeSaving := errors.Is(damage, plist.ErrEmpty) || errors.Is(damage, plist.ErrCutShort)
	return watched >= secondLook && (!couldBeSaving || max(watched, age) >= saveTime)
}
