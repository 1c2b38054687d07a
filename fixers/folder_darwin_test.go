package fixers

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func outputOf(t *testing.T, words ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), words[0], words[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v: %s", words, err, out)
	}
	return string(out)
}

// chmod, chflags and ls are the independent writers and reader.
func TestAReplacedFileKeepsItsACLAndFlags(t *testing.T) {
	for name, mark := range map[string][]string{
		"an ACL":  {"/bin/chmod", "+a", "everyone deny execute"},
		"a flag":  {"/usr/bin/chflags", "hidden,nodump"},
		"neither": {"/bin/chmod", "644"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "job.plist")
			if err := os.WriteFile(path, []byte("x"), 0o644); err != nil {
				t.Fatal(err)
			}
			outputOf(t, append(mark, path)...)
			outputOf(t, "/bin/chmod", "+a", "everyone allow read,file_inherit", filepath.Dir(path))
			// The mark after the mode also shows attributes that macOS adds by itself.
			listing := func() string { return strings.SplitN(outputOf(t, "/bin/ls", "-leO", path), " 1 ", 2)[1] }
			want := listing()

			dir, err := openFolder(filepath.Dir(path))
			if err != nil {
				t.Fatal(err)
			}
			defer dir.Close()
			before, err := dir.get("job.plist")
			if err == nil {
				err = dir.put("job.plist", before)
			}
			if got := listing(); err != nil || got != want {
				t.Errorf("%v: got %s, want %s", err, got, want)
			}
		})
	}
}
