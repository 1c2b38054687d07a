package fixers

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// A snapshot is all of a file that undo restores. Nil is a file that is absent.
type snapshot struct {
	Content []byte      `json:"content"`
	Mode    fs.FileMode `json:"mode"`
	// A nil Owner is whoever writes the file, and a zero Modified is then.
	Owner      *host.Owner `json:"owner,omitempty"`
	Modified   time.Time   `json:"modified,omitzero"`
	Attributes []attribute `json:"attributes,omitempty"`

	// shared says that the file has other names: hard links.
	shared bool
	// frozen says that not even root may replace it.
	frozen bool
}

type attribute struct {
	Name  string `json:"name"`
	Value []byte `json:"value"`
}

func (s *snapshot) digest() finding.Digest {
	if s == nil {
		return finding.Digest{}
	}
	return finding.DigestOf(s.Content)
}

// is reports whether the file s is still what was written as want.
func (s *snapshot) is(want *snapshot) bool {
	if s == nil || want == nil {
		return s == want
	}
	if runtime.GOOS == "windows" { // which has neither modes nor numbered owners
		return bytes.Equal(s.Content, want.Content)
	}
	sameOwner := want.Owner == nil || *s.Owner == *want.Owner
	return bytes.Equal(s.Content, want.Content) && s.Mode == want.Mode && sameOwner
}

// labels is a digest of a file's owner and attributes, less those that the
// system adds or corrects unasked.
func (s *snapshot) labels() string {
	if s == nil {
		return ""
	}
	sum := sha256.New()
	if s.Owner != nil {
		fmt.Fprintf(sum, "%d:%d", s.Owner.UID, s.Owner.GID)
	}
	for _, a := range s.Attributes {
		if !slices.Contains([]string{"security.selinux", "com.apple.macl", "com.apple.lastuseddate#PS"}, a.Name) {
			fmt.Fprintf(sum, " %x=%x", a.Name, a.Value)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// A fileChange takes one file from Before to After, and back. Every step that
// writes, removes or relabels a file is one of these.
type fileChange struct {
	Path   exactPath `json:"path"`
	Before *snapshot `json:"before"`
	After  *snapshot `json:"after"`
	// Sum guards the path and the backup against a damaged journal.
	Sum string `json:"sum"`
	// Left is the labels of the file as it was left, which the system has a say
	// in. It is empty if the run was killed before it could look.
	Left string `json:"left,omitempty"`

	// was is the content that the preview showed, and edit works out After.
	was  finding.Digest
	edit func(before *snapshot) *snapshot
	// forestalled says that apply found somebody else's change, and made none.
	forestalled bool
}

func writeFile(step finding.WriteFile) *fileChange {
	return &fileChange{Path: exactPath(step.Path), was: step.Was, edit: func(before *snapshot) *snapshot {
		if before == nil {
			return &snapshot{Content: step.Content, Mode: step.Mode, Owner: step.Owner}
		}
		return &snapshot{Content: step.Content, Mode: before.Mode, Owner: before.Owner, Attributes: before.Attributes}
	}}
}

func removeFile(step finding.RemoveFile) *fileChange {
	return &fileChange{Path: exactPath(step.Path), was: step.Was, edit: func(*snapshot) *snapshot { return nil }}
}

// relabel changes a file's owner, mode or attributes. It replaces the
// file, so that whoever still has the old one open cannot write to the new.
func relabel(path string, was finding.Digest, change func(*snapshot)) *fileChange {
	return &fileChange{Path: exactPath(path), was: was, edit: func(before *snapshot) *snapshot {
		after := *before
		change(&after)
		return &after
	}}
}

func setPermissions(step finding.SetPermissions) *fileChange {
	return relabel(step.Path, step.Was, func(s *snapshot) { s.Owner, s.Mode = &step.Owner, step.Mode })
}

func removeAttribute(step finding.RemoveAttribute) *fileChange {
	return relabel(step.Path, step.Was, func(s *snapshot) {
		s.Attributes = slices.DeleteFunc(slices.Clone(s.Attributes), func(a attribute) bool {
			return a.Name == step.Name
		})
	})
}

func (c *fileChange) prepare(_ context.Context, at site) error {
	err := inFolder(at.host, c.Path, func(dir folder, name string) (err error) {
		if c.Before, err = dir.get(name); err != nil {
			return err
		}
		return dir.replaceable(c.Before)
	})
	if ignoreMissing(err) != nil { // an earlier step may be about to make the folder
		return err
	}
	if c.Before.digest() != c.was {
		return fmt.Errorf("%s: %w the preview", c.Path, errChanged)
	}
	c.After, c.Sum = c.edit(c.Before), c.sum()
	switch {
	case c.Before == nil:
	case c.Before.shared && c.After != nil:
		return fmt.Errorf("%s has other names (hard links), which a new file would not share", c.Path)
	case !mayGive(c.Before.Owner):
		return fmt.Errorf("%s is another user's, and could not be given back: %w", c.Path, fs.ErrPermission)
	case c.After != nil && c.Before.Owner != nil && *c.Before.Owner != *c.After.Owner && !at.host.Self.Privileged:
		return fmt.Errorf("%s: changing its owner: %w", c.Path, fs.ErrPermission)
	}
	return nil
}

// mayGive reports whether a file that we make can have this owner.
func mayGive(owner *host.Owner) bool {
	if owner == nil || host.Privileged() {
		return true
	}
	groups, _ := os.Getgroups() // unknown groups are none
	// On macOS a new file takes its folder's group, member or not.
	return owner.UID == os.Geteuid() && (runtime.GOOS == "darwin" || slices.Contains(append(groups, os.Getegid()), owner.GID))
}

func (c *fileChange) sum() string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%x", string(c.Path))
	if b := c.Before; b != nil {
		fmt.Fprintf(sum, " %x %o %s", b.digest(), uint32(b.Mode), b.labels())
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func (c *fileChange) apply(_ context.Context, at site) error {
	c.forestalled = true
	return inFolder(at.host, c.Path, func(dir folder, name string) error {
		if now, err := dir.get(name); err != nil {
			return err
		} else if !now.is(c.Before) {
			return fmt.Errorf("%w the preview", errChanged)
		}
		c.forestalled = false
		if err := dir.put(name, c.After); err != nil {
			return err
		}
		left, err := dir.get(name)
		c.Left = left.labels()
		return err
	})
}

func (c *fileChange) canUndo(_ context.Context, at site) error {
	return c.back(at, func(dir folder, _ string, now *snapshot) error { return dir.replaceable(now) })
}

func (c *fileChange) revert(_ context.Context, at site) error {
	if c.forestalled {
		return nil
	}
	if err := c.tidy(at); err != nil {
		return err
	}
	return c.back(at, func(dir folder, name string, _ *snapshot) error { return dir.put(name, c.Before) })
}

func (c *fileChange) tidy(at site) error {
	return ignoreMissing(inFolder(at.host, c.Path, folder.tidy))
}

// back calls restore if the file is as the fix left it, does nothing if it is as
// it was before, and refuses if it is anything else.
func (c *fileChange) back(at site, restore func(dir folder, name string, now *snapshot) error) error {
	if c.Sum != c.sum() {
		return fmt.Errorf("%s: its backup in the journal is damaged", c.Path)
	}
	err := inFolder(at.host, c.Path, func(dir folder, name string) error {
		now, err := dir.get(name)
		switch {
		case err != nil:
			return err
		case now.is(c.Before) && (now.labels() == c.Before.labels() || !now.is(c.After)):
			return nil
		case now.is(c.After) && (c.Left == "" || c.Left == now.labels()):
			return restore(dir, name, now)
		}
		return fmt.Errorf("%w the fix", errChanged)
	})
	if c.Before == nil {
		return ignoreMissing(err) // its folder is gone, and the file with it
	}
	return err
}
