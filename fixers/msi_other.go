//go:build !windows

package fixers

import (
	"errors"

	"github.com/hostmend/hostmend/internal/windows/msi"
)

var errNoInstaller = errors.New("only Windows has Windows Installer")

// windowsInstaller refuses everything: a journal may have been copied from another system.
type windowsInstaller struct{}

func (windowsInstaller) user() (string, bool, error)            { return "", false, errNoInstaller }
func (windowsInstaller) installs(string) ([]msi.Product, error) { return nil, errNoInstaller }
func (windowsInstaller) busy() bool                             { return false }
func (windowsInstaller) run([]string) (msi.Code, error)         { return 0, errNoInstaller }
func (windowsInstaller) readPackage(string) (msi.Package, error) {
	return msi.Package{}, errNoInstaller
}
func (windowsInstaller) checkEmbedded(string) error { return errNoInstaller }
