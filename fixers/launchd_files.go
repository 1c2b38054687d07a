package fixers

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/plist"
)

// A storeEdit enables one job in an image's override store. It works out the
// new content from the store as it is now, and is stored as any file's change.
type storeEdit struct {
	fileChange
	store launchd.Store
	label string
}

func enableInStore(step finding.EnableInStore) *storeEdit {
	return &storeEdit{store: launchd.Store{Path: step.Path, Legacy: step.Legacy}, label: step.Label}
}

func (e *storeEdit) prepare(ctx context.Context, at site) error {
	if at.host.Live() {
		return fmt.Errorf("%s: on a running Mac only launchctl may change it", e.store.Path)
	}
	if isRunningStore(at.host, e.store) {
		return fmt.Errorf("%s: it is the running system's own store, which only launchctl may change; leave --root out", e.store.Path)
	}
	step := finding.WriteFile{Path: e.store.Path, Mode: 0o644}
	err := inFolder(at.host, exactPath(step.Path), func(dir folder, name string) error {
		now, err := dir.get(name)
		if err != nil {
			return err
		}
		content := []byte(plist.Empty)
		if now != nil {
			content = now.Content
		}
		step.Was = now.digest()
		step.Content, err = e.store.Enable(content, e.label)
		return err
	})
	if err != nil {
		return err
	}
	e.fileChange = *writeFile(step)
	return e.fileChange.prepare(ctx, at)
}

// isRunningStore reports whether an image's store is this machine's own under another path.
func isRunningStore(image *host.Host, store launchd.Store) bool {
	same := func(a, b string) bool {
		infoA, errA := os.Stat(a)
		infoB, errB := os.Stat(b)
		return errA == nil && errB == nil && os.SameFile(infoA, infoB)
	}
	onDisk, running := image.Files.OnDisk(store.Path), launchd.StoreFolder
	if store.Legacy {
		running = path.Join(launchd.LegacyStoreFolder, path.Base(path.Dir(store.Path)))
	}
	return same(filepath.Dir(onDisk), running) || same(onDisk, path.Join(running, path.Base(store.Path)))
}

// A relabelling changes a file's owner, mode or attributes. It replaces the
// file, so that whoever still has the old one open cannot write to the new.
type relabelling struct{ fileChange }

func relabel(path string, was finding.Digest, change func(*snapshot)) *relabelling {
	return &relabelling{fileChange{Path: exactPath(path), was: was, edit: func(before *snapshot) *snapshot {
		after := *before
		change(&after)
		return &after
	}}}
}

func setPermissions(step finding.SetPermissions) *relabelling {
	return relabel(step.Path, step.Was, func(s *snapshot) {
		s.Owner, s.Mode = &step.Owner, step.Mode
	})
}

func removeAttribute(step finding.RemoveAttribute) *relabelling {
	return relabel(step.Path, step.Was, func(s *snapshot) { s.Attributes = without(s.Attributes, step.Name) })
}

func without(attributes []attribute, name string) []attribute {
	return slices.DeleteFunc(slices.Clone(attributes), func(a attribute) bool { return a.Name == name })
}

func (r *relabelling) prepare(ctx context.Context, at site) error {
	if err := r.fileChange.prepare(ctx, at); err != nil {
		return err
	}
	if before := r.Before.Owner; before != nil && *before != *r.After.Owner && !at.host.Self.Privileged {
		return fmt.Errorf("%s: changing its owner: %w", r.Path, fs.ErrPermission)
	}
	return nil
}
