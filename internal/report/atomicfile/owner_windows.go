package atomicfile

import (
	"io/fs"
	"os"
)

// keepOwner does nothing: a new file inherits its folder's access list.
func keepOwner(*os.File, fs.FileInfo) {}

// refuseOthersLinks does nothing: making a symbolic link takes a privilege.
func refuseOthersLinks(string) error { return nil }
