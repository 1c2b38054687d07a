package fixers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// newFolder creates one folder.
type newFolder struct {
	Path  exactPath   `json:"path"`
	Mode  fs.FileMode `json:"mode"`
	Owner *host.Owner `json:"owner,omitempty"`

	// forestalled says that apply made no folder, so that one there is somebody else's.
	forestalled bool
}

func makeFolder(step finding.MakeFolder) *newFolder {
	return &newFolder{Path: exactPath(step.Path), Mode: step.Mode, Owner: step.Owner}
}

func (n *newFolder) prepare(_ context.Context, at site) error {
	return ignoreMissing(inFolder(at.host, n.Path, func(dir folder, name string) error {
		if _, err := dir.Lstat(name); err == nil {
			return fmt.Errorf("%w the preview", errChanged)
		}
		if !mayGive(n.Owner) {
			return fmt.Errorf("giving it to another user: %w", fs.ErrPermission)
		}
		return dir.writable()
	}))
}

func (n *newFolder) apply(_ context.Context, at site) error {
	n.forestalled = true
	return inFolder(at.host, n.Path, func(dir folder, name string) error {
		if err := dir.Mkdir(name, 0o700); err != nil {
			return err
		}
		n.forestalled = false
		made, err := dir.enter(name)
		if err != nil {
			return err
		}
		defer made.Close()
		return made.opened(func(self *os.File) error {
			return errors.Join(setAttributes(self, &snapshot{Mode: n.Mode, Owner: n.Owner}), dir.sync())
		})
	})
}

func (n *newFolder) canUndo(context.Context, site) error { return nil }

// revert leaves a folder that has come into use.
func (n *newFolder) revert(_ context.Context, at site) error {
	if n.forestalled {
		return nil
	}
	return ignoreMissing(inFolder(at.host, n.Path, func(dir folder, name string) error {
		if info, err := dir.Lstat(name); err != nil {
			return err
		} else if !info.IsDir() {
			return kindError(info)
		}
		if err := dir.Remove(name); errors.Is(err, fs.ErrExist) || errors.Is(err, syscall.ENOTEMPTY) {
			at.leave(string(n.Path) + " stays, since it is no longer empty")
			return nil
		} else if err != nil {
			return err
		}
		return dir.sync()
	}))
}
