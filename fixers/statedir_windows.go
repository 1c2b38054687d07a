package fixers

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/windows"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/acl"
	"github.com/hostmend/hostmend/internal/windows/adminonly"
)

func defaultStateDir() string {
	return filepath.Join(cmp.Or(os.Getenv("ProgramData"), `C:\ProgramData`), "hostmend")
}

// makePrivate creates dir, inside stateDir, for Administrators and SYSTEM alone.
// Any user may create a folder in ProgramData, so one that exists is checked.
func makePrivate(stateDir, dir string) error {
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(stateDir)), 0o755); err != nil {
		return err
	}
	for _, folder := range []string{stateDir, dir} {
		if err := adminonly.Make(folder); errors.Is(err, fs.ErrPermission) && host.Privileged() {
			return fmt.Errorf("%w; an ordinary user may have made it in advance", err)
		} else if err != nil {
			return err
		}
	}
	return checkPrivate(dir)
}

// checkPrivate refuses a journal that an ordinary user could read, or could have
// written: undo puts whatever it holds wherever it says.
func checkPrivate(dir string) error {
	if err := cmp.Or(adminonly.Check(filepath.Dir(dir)), adminonly.Check(dir)); err != nil {
		return err
	}
	self, err := account.Current()
	if err != nil {
		return err
	}
	list, err := acl.Of(dir)
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	const administrators, read = "S-1-5-32-544", windows.FILE_READ_DATA | windows.GENERIC_READ | windows.GENERIC_ALL
	for _, e := range list.Entries {
		if !e.Deny && e.Rights&read != 0 && !slices.Contains([]string{account.SystemSID, administrators, self.SID}, e.SID) {
			return fmt.Errorf("%s is open to other users (%s); review it, then leave it to Administrators and SYSTEM", dir, e.SID)
		}
	}
	return nil
}
