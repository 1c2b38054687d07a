//go:build unix

package adminonly

import (
	"io/fs"
	"os"

	"github.com/hostmend/hostmend/internal/host"
)

func create(dir string, _ []Grant) error { return os.Mkdir(dir, 0o700) }

func closed(_ string, info fs.FileInfo) error {
	if owner, _ := host.OwnerOf(info); owner.UID != 0 && owner.UID != os.Geteuid() || info.Mode()&0o022 != 0 {
		return ErrOpen
	}
	return nil
}
