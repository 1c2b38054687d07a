package win32

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// A Key is a place in the registry, which need not exist.
type Key struct {
	// Name starts with its root: `HKLM\Software`.
	Name string
	root registry.Key
	view uint32
}

// The roots. Machine32 is HKLM as a 32-bit program sees it.
var (
	Machine     = Key{"HKLM", registry.LOCAL_MACHINE, registry.WOW64_64KEY}
	Machine32   = Key{"HKLM", registry.LOCAL_MACHINE, registry.WOW64_32KEY}
	Users       = Key{"HKU", registry.USERS, 0}
	CurrentUser = Key{"HKCU", registry.CURRENT_USER, 0}
)

// Sub returns a key below k.
func (k Key) Sub(path ...string) Key {
	k.Name += `\` + strings.Join(path, `\`)
	return k
}

// Read calls read with k's values, if k exists.
func (k Key) Read(read func(Values)) error { return k.open(registry.QUERY_VALUE, read) }

// Subkeys lists k. A key that is missing has none.
func (k Key) Subkeys() (names []string, err error) {
	failed := k.open(registry.READ, func(v Values) { names, err = v.ReadSubKeyNames(0) })
	return names, errors.Join(failed, err)
}

// Text returns one of k's values, or "" if it cannot be read.
func (k Key) Text(name string) (text string) {
	_ = k.Read(func(v Values) { text = v.Text(name) })
	return text
}

func (k Key) open(access uint32, read func(Values)) error {
	_, path, _ := strings.Cut(k.Name, `\`)
	key, err := registry.OpenKey(k.root, path, access|k.view)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, windows.ERROR_KEY_DELETED) {
		return nil
	} else if err != nil {
		return err
	}
	defer key.Close()
	read(Values{key})
	return nil
}

// Values is an open key. A value that is missing, or of a strange type, is empty.
type Values struct{ registry.Key }

// Text returns a string, or a number in decimal.
func (v Values) Text(name string) string {
	s, _, err := v.GetStringValue(name)
	if errors.Is(err, registry.ErrUnexpectedType) {
		if n, _, err := v.GetIntegerValue(name); err == nil {
			return strconv.FormatUint(n, 10)
		}
	}
	return s
}

// Expanded returns a string with its environment variables filled in.
func (v Values) Expanded(name string) string {
	text, _, _ := v.GetStringValue(name)
	text, _ = registry.ExpandString(text) // empty is unknown
	return text
}

// IsOne reports whether a value is the number 1.
func (v Values) IsOne(name string) bool {
	n, _, err := v.GetIntegerValue(name)
	return err == nil && n == 1
}

// Has reports whether a value exists.
func (v Values) Has(name string) bool {
	_, _, err := v.GetValue(name, nil)
	return err == nil
}

// Written returns when the key last changed; zero if that is unknown.
func (v Values) Written() time.Time {
	if info, err := v.Stat(); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}
