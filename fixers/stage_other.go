//go:build !windows

package fixers

import (
	"errors"
	"os"
)

// cabinetsOf needs Windows Installer to read a package.
func cabinetsOf(string) ([]string, error) { return nil, nil }

func renameFolder(from, to string) error { return os.Rename(from, to) }

func diskSpace(string) (free, total uint64, err error) { return 0, 0, errors.ErrUnsupported }
