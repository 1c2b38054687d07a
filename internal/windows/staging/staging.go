// Package staging says where the local copy of a file on a share is kept. The
// share fix puts it there, and the per-machine fix may install from it.
package staging

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"

	"github.com/hostmend/hostmend/internal/windows/adminonly"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// Root returns the folder that holds every staged file. It does not move with
// the state folder, since manifests name it.
func Root() string { return cmp.Or(os.Getenv("ProgramData"), `C:\ProgramData`) + `\hostmend-staged` }

// Place returns where p is staged: the same on every host, and under its own
// name, by which Windows Installer knows a package.
func Place(root string, p unc.Path) string {
	sum := sha256.Sum256([]byte(strings.ToLower(p.String())))
	return root + `\` + hex.EncodeToString(sum[:6]) + `\` + p.Base()
}

// Find returns the staged copy of a source, with any cabinets beside it. There
// is none if it lies where an ordinary user could have put it, or if the share
// now has another file under that name. With a copy at hand it asks the share,
// so call it within a time limit.
func Find(source string) (string, bool) {
	parsed, _ := unc.Parse(source) // what is no share path has no Path
	if parsed.Path.File == "" {
		return "", false
	}
	place := Place(Root(), parsed.Path)
	staged, err := os.Lstat(place)
	if err != nil || adminonly.Check(Root()) != nil || adminonly.Check(filepath.Dir(place)) != nil {
		return "", false
	}
	if now, err := os.Stat(parsed.Path.String()); err == nil && (now.Size() != staged.Size() || !now.ModTime().Equal(staged.ModTime())) {
		return "", false
	}
	return place, true
}
