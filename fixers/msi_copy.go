package fixers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/adminonly"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// A packageCopy is a package with its cabinets and transforms, in a folder that
// users may read and not change. It stays after the fix: Windows Installer records
// it as the product's source, from which each user's self-repair reads, and undo installs from it.
type packageCopy struct {
	Dir string `json:"dir"`
	// Logs is the folder of msiexec's logs, which is closed to users; Dir if empty.
	Logs string `json:"logs,omitempty"`
	// Name is the source's own, by which Windows Installer knows a package.
	Name string    `json:"name"`
	Sums checksums `json:"sums,omitempty"`
}

func (c packageCopy) path() string { return filepath.Join(c.Dir, c.Name) }

// newLog names a log that is not there yet. A verbose log shows every property.
func (c packageCopy) newLog() string {
	for n := 1; ; n++ {
		if log := filepath.Join(cmp.Or(c.Logs, c.Dir), fmt.Sprintf("msiexec-%d.log", n)); !exists(log) || n == 999 {
			return log
		}
	}
}

func (c packageCopy) intact() error {
	err := adminonly.Check(c.Dir)
	if err == nil {
		err = c.Sums.verify(c.Dir)
	}
	if err != nil {
		return fmt.Errorf("the kept copy of its package: %w", err)
	}
	return nil
}

func (c packageCopy) makeFolders() error {
	users := adminonly.Grant{SID: "S-1-5-32-545"}
	if err := adminonly.Make(filepath.Dir(c.Dir), users); err != nil {
		return err
	}
	return errors.Join(adminonly.Make(c.Dir, users), adminonly.Make(c.Logs))
}

func (c packageCopy) discard() error {
	if c.Logs == "" {
		return removeFolder(c.Dir)
	}
	if adminonly.Check(filepath.Dir(c.Dir)) != nil {
		return nil // then makeFolders stopped there, and what it holds is somebody else's
	}
	err := errors.Join(removeFolder(c.Dir), removeFolder(c.Logs))
	_ = os.Remove(filepath.Dir(c.Dir)) // it stays if it holds other copies
	return err
}

// inspect checks that a package is the product's, and returns what it says.
func (m *machineInstall) inspect(ctx context.Context, at site, path string) (msi.Package, error) {
	p, err := host.Await(ctx, at.host.Timeout, func() (msi.Package, error) { return m.system.readPackage(path) })
	switch {
	case err != nil:
		return p, fmt.Errorf("the source %s cannot be read: %w", m.source, host.Cause(err))
	case p.Code != m.Code:
		return p, fmt.Errorf("the source %s is another product: %s, not %s", m.source, p.Code, m.Code)
	case p.Loose:
		return p, fmt.Errorf("the source %s keeps its files loose, so no copy of it can be proven whole", m.source)
	}
	if obstacle := p.ForMachine(m.Properties).Obstacle; obstacle != "" {
		return p, errors.New(obstacle)
	}
	if i := slices.IndexFunc(p.Cabinets, func(name string) bool { return !beside(name) }); i >= 0 {
		return p, fmt.Errorf("the source %s names the cabinet %q, which does not lie beside it", m.source, p.Cabinets[i])
	}
	return p, nil
}

func beside(name string) bool { return filepath.IsLocal(name) && filepath.Base(name) == name }

// keepCopy copies the source, and proves the copy: the source may change at any time.
func (m *machineInstall) keepCopy(ctx context.Context, at site) error {
	if err := m.Copy.makeFolders(); err != nil {
		return err
	}
	m.Copy.Sums = checksums{}
	fetch := func(name string) error {
		return m.Copy.Sums.fetch(ctx, at, filepath.Join(filepath.Dir(m.source), name), filepath.Join(m.Copy.Dir, name))
	}
	if err := fetch(m.Copy.Name); err != nil {
		return err
	}
	p, err := m.inspect(ctx, at, m.Copy.path())
	if err != nil {
		return err
	}
	m.DualPurpose = p.DualPurpose()
	if err := m.system.checkEmbedded(m.Copy.path()); err != nil {
		return fmt.Errorf("the copy of %s is damaged: %w", m.source, err)
	}
	for _, name := range p.Cabinets {
		if err = fetch(name); err == nil {
			err = checkCabinet(filepath.Join(m.Copy.Dir, name))
		}
		if err != nil {
			return fmt.Errorf("its cabinet %s cannot be read: %w", name, err)
		}
	}
	for _, name := range m.Properties.Transforms() {
		if beside(name) {
			err = fetch(name)
		} else {
			_, err = at.host.Files.Stat(name)
		}
		if err != nil {
			return errors.New("a file in its TRANSFORMS cannot be read") // an option's value is not for the journal's message
		}
	}
	return nil
}

func checkCabinet(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return msi.CheckCabinet(file)
}
