//go:build !windows

package fixers

import (
	"errors"

	"github.com/hostmend/hostmend/internal/windows/scm"
)

var errNoServiceManager = errors.New("only Windows has a service control manager")

// windowsServices refuses everything: a journal may have been copied from another system.
type windowsServices struct{}

func (windowsServices) query(string) scm.Service                 { return scm.Service{Err: errNoServiceManager} }
func (windowsServices) order(string, scm.State, scm.State) error { return errNoServiceManager }
func (windowsServices) setStartType(string, scm.StartType) error { return errNoServiceManager }
func (windowsServices) setDelayed(string, bool) error            { return errNoServiceManager }
func (windowsServices) list() ([]scm.Service, error)             { return nil, errNoServiceManager }
func (windowsServices) endProcess(int, func() error) error       { return errNoServiceManager }
