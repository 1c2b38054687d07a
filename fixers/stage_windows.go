package fixers

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"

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

func renameFolder(from, to string) error {
	return outwaitScanner(func() error { return os.Rename(from, to) })
}

// diskSpace returns how many bytes the disk of a folder has free, and in all.
func diskSpace(dir string) (free, total uint64, err error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, &total, nil)
	}
	return free, total, err
}
