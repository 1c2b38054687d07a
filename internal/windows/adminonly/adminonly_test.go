//go:build unix

package adminonly

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestMakeTrustsOnlyAClosedFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "made")
	if err := errors.Join(Make(dir), Make(dir), os.Symlink(dir, dir+".link")); err != nil {
		t.Fatal(err)
	}
	if Make(dir+".link") == nil {
		t.Error("a link was taken for the folder")
	}
	if err := errors.Join(os.Chmod(dir, 0o777), Make(dir)); !errors.Is(err, ErrOpen) {
		t.Errorf("a folder open to all gave %v", err)
	}
}
