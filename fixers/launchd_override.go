package fixers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/plist"
)

// An overrideChange has launchd enable or disable a job. The store itself is
// never written: launchd would not notice, and may be saving it.
type overrideChange struct {
	Target   launchd.Target `json:"target"`
	Disabled bool           `json:"disabled"`
	Was      bool           `json:"was"`
}

func setOverride(step finding.SetOverride) *overrideChange {
	return &overrideChange{launchd.Target{Domain: launchd.Domain(step.Domain), Label: step.Label}, step.Disabled, step.Was}
}

func (o *overrideChange) prepare(_ context.Context, at site) error { return mayControl(at, o.Target) }

func (o *overrideChange) apply(ctx context.Context, at site) error { return o.set(ctx, at, o.Disabled) }

func (o *overrideChange) canUndo(_ context.Context, at site) error { return mayControl(at, o.Target) }

func (o *overrideChange) revert(ctx context.Context, at site) error {
	now, err := launchd.Launchctl{Host: at.host}.Overrides(ctx, o.Target.Domain)
	if err == nil && now.Disables(o.Target.Label, o.Was) == o.Was {
		return nil
	}
	if err := o.set(ctx, at, o.Was); err != nil {
		return err
	}
	at.say(fmt.Sprintf("%s is %sd again. Its row stays in the store: no command removes one",
		o.Target, overrideVerb(o.Was)))
	return nil
}

func (o *overrideChange) set(ctx context.Context, at site, disabled bool) error {
	return launchctl(ctx, at, o.Target, overrideVerb(disabled), o.Target.String())
}

func overrideVerb(disabled bool) string {
	if disabled {
		return "disable"
	}
	return "enable"
}

// mayControl says why we cannot change a job.
func mayControl(at site, target launchd.Target) error {
	if _, err := launchd.ParseTarget(target.String()); err != nil {
		return err
	}
	if !at.host.Live() || at.host.OS != "darwin" {
		return errors.New("this is not a running Mac")
	}
	self := at.host.Self
	ours := target.Domain == launchd.GUI(self.UID) || target.Domain == launchd.User(self.UID)
	if !ours && !self.Privileged {
		return fmt.Errorf("%s: %w", target, fs.ErrPermission)
	}
	return nil
}

// launchctl runs a verb that changes a job. Every such call passes here, so that
// none is ever made for a domain alone.
func launchctl(ctx context.Context, at site, target launchd.Target, args ...string) error {
	if err := mayControl(at, target); err != nil {
		return err
	}
	answer, err := at.host.Run(ctx, at.host.Timeout, launchd.Program, args...)
	if err != nil {
		return err
	}
	return launchd.Failure(args[0], answer)
}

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
