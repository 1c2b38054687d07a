//go:build !windows

package fixers

import (
	"context"
	"errors"
	"os"

	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

// errNotWindows is the answer to every step for Windows: a journal may have been copied from there.
var errNotWindows = errors.New("this needs Windows")

type windowsInstaller struct{}

func (windowsInstaller) user() (string, bool, error)             { return "", false, errNotWindows }
func (windowsInstaller) installs(string) ([]msi.Product, error)  { return nil, errNotWindows }
func (windowsInstaller) busy() bool                              { return false }
func (windowsInstaller) run([]string) (msi.Code, error)          { return 0, errNotWindows }
func (windowsInstaller) readPackage(string) (msi.Package, error) { return msi.Package{}, errNotWindows }
func (windowsInstaller) checkEmbedded(string) error              { return errNotWindows }

type windowsServices struct{}

func (windowsServices) query(string) scm.Service                 { return scm.Service{Err: errNotWindows} }
func (windowsServices) order(string, scm.State, scm.State) error { return errNotWindows }
func (windowsServices) setStartType(string, scm.StartType) error { return errNotWindows }
func (windowsServices) setDelayed(string, bool) error            { return errNotWindows }
func (windowsServices) list() ([]scm.Service, error)             { return nil, errNotWindows }
func (windowsServices) endProcess(int, func() error) error       { return errNotWindows }

func (*temporaryService) prepare(context.Context, site) error { return errNotWindows }
func (*temporaryService) apply(context.Context, site) error   { return errNotWindows }
func (*temporaryService) revert(context.Context, site) error  { return errNotWindows }

// ServeAttempt is for Windows.
func ServeAttempt([]string) error { return errNotWindows }

// cabinetsOf needs Windows Installer to read a package.
func cabinetsOf(string) ([]string, error) { return nil, nil }

func renameFolder(from, to string) error { return os.Rename(from, to) }

func diskSpace(string) (free, total uint64, err error) { return 0, 0, errors.ErrUnsupported }
