// Package adminonly makes and checks folders that no ordinary user can write.
// On Windows any user may create a folder in ProgramData, so one that is
// already there proves nothing until it has been checked.
package adminonly

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// ErrOpen says that somebody else could have put a folder's content there.
var ErrOpen = errors.New("an ordinary user may write to it; look at what it holds, then remove it")

// Make creates dir for Administrators and SYSTEM alone, closed from its first
// moment, or checks one that exists. Each grant lets one more account in.
func Make(dir string, grants ...Grant) error {
	if err := create(dir, grants); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Check(dir)
}

// A Grant lets an account read and run what is in a folder, or also add files to it.
type Grant struct {
	SID      string
	AddFiles bool
}

// Check fails unless dir is a real folder that only administrators can change.
func Check(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if info.Mode().Type() != fs.ModeDir {
		return fmt.Errorf("%s is a link or a file, not a folder", dir)
	}
	if err := closed(dir, info); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	return nil
}
