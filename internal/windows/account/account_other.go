//go:build !windows

package account

import (
	"context"
	"errors"
	"time"
)

// FindAgent is for Windows.
func FindAgent(context.Context, time.Duration) (Agent, error) { return Agent{}, errors.ErrUnsupported }

// Current is for Windows.
func Current() (Account, error) { return Account{}, errors.ErrUnsupported }

// ThisComputer is for Windows.
func ThisComputer(context.Context, time.Duration) (Computer, error) {
	return Computer{}, errors.ErrUnsupported
}
