//go:build !linux

package guard

import (
	"context"
	"errors"
)

var errNotLinux = errors.New("commands can be guarded only on Linux")

// Available returns why this system cannot give the guard.
func Available() error { return errNotLinux }

// Run fails: there are no init scripts to run here.
func Run(context.Context, Command) (Result, error) { return Result{}, errNotLinux }
