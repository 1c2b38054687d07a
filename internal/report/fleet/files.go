package fleet

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

// A listing is the files that the user's paths stand for, each once.
type listing struct {
	files      []string
	skipped    []Skipped
	passedOver int
	seen       map[string]bool
}

func list(paths []string) listing {
	l := listing{seen: map[string]bool{}}
	for _, path := range paths {
		for _, path := range expand(path) {
			if info, err := os.Stat(path); path != "-" && err == nil && info.IsDir() {
				l.addFolder(path)
			} else {
				l.add(path) // reading it will say what is wrong
			}
		}
	}
	return l
}

// expand matches wildcards, which the shells of Windows leave to the program.
func expand(path string) []string {
	if _, err := os.Lstat(path); err != nil {
		if matches, _ := filepath.Glob(path); matches != nil {
			return matches
		}
	}
	return []string{path}
}

func (l *listing) add(path string) {
	key, err := filepath.Abs(path)
	if err != nil {
		key = path
	}
	if !l.seen[key] {
		l.seen[key] = true
		l.files = append(l.files, path)
	}
}

func (l *listing) skip(path, reason string) { l.skipped = append(l.skipped, Skipped{path, reason}) }

// addFolder takes every *.json below folder that is not hidden.
func (l *listing) addFolder(folder string) {
	empty := true
	// The separator makes the walk enter a folder that is itself a link.
	root := folder + string(filepath.Separator)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		hidden := err == nil && path != root && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil:
			empty = false
			l.skip(filepath.Clean(path), host.Cause(err).Error())
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
		case !strings.EqualFold(filepath.Ext(path), ".json"):
			l.passedOver++
		case entry.Type().IsRegular() || !special(path):
			empty = false
			l.add(path)
		default:
			empty = false
			l.skip(path, "it is not a plain file") // reading a pipe could wait for ever
		}
		return nil
	})
	if empty {
		l.skip(folder, "it holds no .json files")
	}
}

func special(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}
