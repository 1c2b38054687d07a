//go:build lab && linux

package atomicfile

import (
	"os"
	"syscall"
	"testing"
)

const nobody = 65534

func TestLabRootKeepsTheOwnerAndRefusesOthersLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("report", nil, 0o640))
	must(t, os.Chown("report", nobody, nobody))
	must(t, Write("report", []byte("kept"), 0o644))
	info, err := os.Stat("report")
	must(t, err)
	if now := info.Sys().(*syscall.Stat_t); now.Uid != nobody || now.Gid != nobody {
		t.Errorf("the owner became %d:%d", now.Uid, now.Gid)
	}

	for link, target := range map[string]string{"file": "report", "folder": "."} {
		must(t, os.Symlink(target, link))
		must(t, os.Lchown(link, nobody, nobody))
	}
	for _, path := range []string{"file", "folder/report"} {
		if Write(path, []byte("misled"), 0o644) == nil {
			t.Errorf("root followed %s", path)
		}
	}
	holds(t, "report", "kept")
}
