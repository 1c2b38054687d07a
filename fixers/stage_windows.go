package fixers

import (
	"errors"

	"github.com/hostmend/hostmend/internal/windows/msi"
)

// cabinetsOf returns the files that an installer needs beside it.
func cabinetsOf(path string) ([]string, error) {
	if msi.Path(path) == "" {
		return nil, nil
	}
	p, err := msi.ReadPackage(path)
	switch {
	case errors.Is(err, msi.ErrNotPackage):
		return nil, nil // the copy is as good as its source, of which the msi probe tells
	case err == nil && p.Loose:
		return nil, errors.New("it installs files from the folders around it, so a copy of it alone would not install")
	}
	return p.Cabinets, err
}
