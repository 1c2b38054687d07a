package fixers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// A bootChange enables or disables a service. Undo puts back the very links that changed: the
// opposite command would lose a linked unit, and disable an Also= unit that was enabled before.
type bootChange struct {
	Tool   string `json:"tool"`
	Name   string `json:"name"`
	Enable bool   `json:"enable"`
	// Links is nil in a run of a release that kept none. That is taken back by the opposite command.
	Links *bootLinks `json:"links,omitempty"`
}

// bootLinks has the links that a command changed. Until that is known, as in a
// run that was killed, Before has all that it might change and After is nil.
type bootLinks struct {
	Before links `json:"before"`
	After  links `json:"after"`
}

// links has the target of each, by its path. A link that is absent has none.
type links map[exactPath]exactPath

// bootFolders hold the links of systemctl, update-rc.d, chkconfig and rc-update.
var bootFolders = []string{"/etc/systemd/system", "/etc/rc?.d", "/etc/rc.d/rc?.d", "/etc/runlevels"}

func readBootLinks(at site) (links, error) {
	found := links{}
	var failures []error
	for _, pattern := range bootFolders {
		tops, _ := filepath.Glob(at.host.System(pattern)) // the patterns are well formed
		for _, top := range tops {
			failures = append(failures, filepath.WalkDir(top, func(name string, file fs.DirEntry, err error) error {
				if err != nil || file.Type() != fs.ModeSymlink {
					return err
				}
				target, err := os.Readlink(name)
				found[exactPath(name)] = exactPath(target)
				return err
			}))
		}
	}
	return found, errors.Join(failures...)
}

// differing returns the links that are not the same in l and other.
func (l links) differing(other links) []exactPath {
	either := slices.AppendSeq(slices.Collect(maps.Keys(l)), maps.Keys(other))
	slices.Sort(either)
	return slices.DeleteFunc(slices.Compact(either), func(name exactPath) bool { return l[name] == other[name] })
}

func setBoot(step finding.SetBoot) *bootChange {
	return &bootChange{Tool: step.Tool, Name: step.Name, Enable: step.Enable}
}

func (*bootChange) prepare(_ context.Context, at site) error { return mayCommandInit(at) }

func (b *bootChange) apply(ctx context.Context, at site) error {
	before, err := readBootLinks(at)
	if err != nil {
		return err
	}
	b.Links = &bootLinks{Before: before}
	if err := at.record(); err != nil {
		return err
	}
	failure := b.command(ctx, at, b.Enable)
	if failure == nil {
		failure = b.keepLinkedUnit(ctx, at)
	}
	after, err := readBootLinks(at)
	if err == nil {
		b.Links = &bootLinks{Before: links{}, After: links{}}
		for _, name := range before.differing(after) {
			b.Links.Before[name], b.Links.After[name] = before[name], after[name]
		}
	}
	return errors.Join(failure, err)
}

// keepLinkedUnit puts back the link to a unit file that lies elsewhere. `systemctl
// disable` removes that too, and the service could then not be started at all.
func (b *bootChange) keepLinkedUnit(ctx context.Context, at site) error {
	own := exactPath(at.host.System("/etc/systemd/system/" + b.Name))
	target := b.Links.Before[own]
	if b.Enable || path.Base(string(target)) != b.Name {
		return nil
	}
	if err := setLink(at, own, target); err != nil {
		return err
	}
	return b.announce(ctx, at)
}

func (b *bootChange) canUndo(_ context.Context, at site) error {
	if err := mayCommandInit(at); err != nil || b.Links == nil {
		return err
	}
	now, err := readBootLinks(at)
	for name, left := range b.Links.After {
		if err == nil && now[name] != left && now[name] != b.Links.Before[name] {
			return fmt.Errorf("%s: %w the fix", name, errChanged)
		}
	}
	return err
}

func (b *bootChange) revert(ctx context.Context, at site) error {
	if b.Links == nil {
		return b.command(ctx, at, !b.Enable)
	}
	now, err := readBootLinks(at)
	if err != nil {
		return err
	}
	killed := b.Links.After == nil
	var doubtful []string
	for _, name := range b.Links.Before.differing(now) {
		_, changedByFix := b.Links.After[name]
		target := b.Links.Before[name]
		switch {
		case changedByFix, killed && slices.ContainsFunc([]exactPath{name, target, now[name]}, b.isNamedBy):
			if err := setLink(at, name, target); err != nil {
				return err
			}
		case killed: // somebody else may have changed it since
			doubtful = append(doubtful, string(name))
		}
	}
	if doubtful != nil {
		at.leave("links of other services have changed too, and are left as they are: " + plain.List(doubtful, 5))
	}
	return b.announce(ctx, at)
}

func (b *bootChange) isNamedBy(link exactPath) bool { return path.Base(string(link)) == b.Name }

// setLink points a link at target, or removes it if that is empty. Like
// systemctl, it makes a .wants folder for the first link and removes it with the last.
func setLink(at site, name, target exactPath) error {
	parent := path.Dir(string(name))
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	err := inFolder(at.host, name, func(dir folder, base string) error {
		if seen, err := dir.Lstat(base); err == nil && !isLink(seen) {
			return errReplaced
		}
		if err := ignoreMissing(dir.Remove(base)); err != nil || target == "" {
			return err
		}
		return dir.Symlink(string(target), base)
	})
	if strings.HasSuffix(parent, ".wants") || strings.HasSuffix(parent, ".requires") {
		_ = os.Remove(parent) // which fails unless it is empty
	}
	return err
}

// announce has whatever keeps its own record of the links read them again.
func (b *bootChange) announce(ctx context.Context, at site) error {
	if path.Base(b.Tool) == "systemctl" {
		return systemctl(ctx, at, "daemon-reload")
	}
	if _, err := at.host.Files.Stat(at.host.System("/etc/init.d/.depend.start")); err == nil {
		return mustRun(ctx, at, "insserv", at.host.System("/sbin/insserv"))
	}
	return nil
}

func (b *bootChange) command(ctx context.Context, at site, enable bool) error {
	if path.Base(b.Tool) == "update-rc.d" && enable {
		// It only renames links. This makes them for a script that has none, and does nothing otherwise.
		_, _ = at.host.Run(ctx, jobLimit, b.Tool, b.Name, "defaults")
	}
	return mustRun(ctx, at, path.Base(b.Tool), finding.SetBoot{Tool: b.Tool, Name: b.Name, Enable: enable}.Command()...)
}

// mustRun runs a command, and takes any exit code but 0 for a failure of what it names.
func mustRun(ctx context.Context, at site, name string, command ...string) error {
	answer, err := at.host.Run(ctx, jobLimit, command[0], command[1:]...)
	if err == nil && answer.Code != 0 {
		said, _, _ := strings.Cut(string(answer.Stderr), "\n")
		err = fmt.Errorf("%s exited %d: %s", name, answer.Code, strings.TrimSuffix(said, "."))
	}
	return err
}
