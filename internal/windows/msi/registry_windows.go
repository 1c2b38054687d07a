package msi

import (
	"errors"
	"io/fs"
	"strconv"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// values is an open key. A value that is missing, or of a strange type, is empty.
type values struct{ registry.Key }

// readKey calls read with a key, if there is one.
func readKey(root registry.Key, path string, view uint32, read func(values)) error {
	key, err := registry.OpenKey(root, path, registry.READ|view)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, windows.ERROR_KEY_DELETED) {
		return nil
	} else if err != nil {
		return err
	}
	defer key.Close()
	read(values{key})
	return nil
}

// subkeys lists a key. One that is missing has none.
func subkeys(root registry.Key, path string, view uint32) (names []string, err error) {
	failed := readKey(root, path, view, func(v values) { names, err = v.ReadSubKeyNames(0) })
	return names, errors.Join(failed, err)
}

func (v values) Text(name string) string {
	s, _, err := v.GetStringValue(name)
	if errors.Is(err, registry.ErrUnexpectedType) {
		if n, _, err := v.GetIntegerValue(name); err == nil {
			return strconv.FormatUint(n, 10)
		}
	}
	return s
}

func (v values) IsOne(name string) bool {
	n, _, err := v.GetIntegerValue(name)
	return err == nil && n == 1
}

func (v values) Has(name string) bool {
	_, _, err := v.GetValue(name, nil)
	return err == nil
}
