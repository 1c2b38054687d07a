package fixers

import (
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
// no ordinary user can read or change. It stays after the fix: Windows Installer
// records it as the product's source, and undo installs from it.
type packageCopy struct {
	Dir string `json:"dir"`
	// Name is the source's own, by which Windows Installer knows a package.
	Name string `json:"name"`
	// Sums holds each file's SHA-256 by name.
	Sums map[string]string `json:"sums,omitempty"`
}

func (c packageCopy) path() string { return filepath.Join(c.Dir, c.Name) }

// newLog names a log that is not there yet. A verbose log shows every property,
// so it lies with the copy.
func (c packageCopy) newLog() string {
	for n := 1; ; n++ {
		if log := filepath.Join(c.Dir, fmt.Sprintf("msiexec-%d.log", n)); !exists(log) || n == 999 {
			return log
		}
	}
}

func (c packageCopy) intact() error {
	if err := adminonly.Check(c.Dir); err != nil {
		return fmt.Errorf("the kept copy of its package: %w", err)
	}
	for name, want := range c.Sums {
		if sum, err := sumOfFile(filepath.Join(c.Dir, name)); err != nil {
			return fmt.Errorf("the kept copy of its package: %w", err)
		} else if sum != want {
			return fmt.Errorf("%s: %w the fix", filepath.Join(c.Dir, name), errChanged)
		}
	}
	return nil
}

func (c packageCopy) discard() error { return removeFolder(c.Dir) }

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
	if i := slices.IndexFunc(p.Cabinets, func(name string) bool { return !beside(name) }); i >= 0 {
		return p, fmt.Errorf("the source %s names the cabinet %q, which does not lie beside it", m.source, p.Cabinets[i])
	}
	return p, nil
}

func beside(name string) bool { return filepath.IsLocal(name) && filepath.Base(name) == name }

// keepCopy copies the source, and proves the copy: the source may change at any time.
func (m *machineInstall) keepCopy(ctx context.Context, at site) error {
	if err := adminonly.Make(m.Copy.Dir); err != nil {
		return err
	}
	m.Copy.Sums = map[string]string{}
	fetch := func(name string) (err error) {
		if m.Copy.Sums[name] == "" {
			m.Copy.Sums[name], err = fetchFile(ctx, at, filepath.Join(filepath.Dir(m.source), name), filepath.Join(m.Copy.Dir, name))
		}
		return err
	}
	if err := fetch(m.Copy.Name); err != nil {
		return err
	}
	p, err := m.inspect(ctx, at, m.Copy.path())
	if err != nil {
		return err
	}
	m.DualPurpose = p.AllUsers == "2" && p.InstallPerUser == "1"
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
