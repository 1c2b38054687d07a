package setup

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// A Setting is one line of a file, split at its first word. That fits most formats well enough.
type Setting struct {
	File string
	Line int
	// Value may be a secret: it is searched, and never shown.
	Key, Value string
}

// No more settings are read than maxFiles, nor one that is larger than maxSize.
const maxFiles, maxSize = 400, 256 << 10

var (
	// unused are the names of backups, of what waits to be linked in, and of keys and certificates.
	unused = lazy.Regexp(`^\.|^README|(~|-available|_key|` +
		`\.(bak|old|orig|save|disabled|example|sample|(dpkg|ucf)-\w+|rpm\w+|key|pem|crt|pub))$`)
	includes = lazy.Regexp(`(?i)^[!$@.]?(include\w*|conf-(dir|file))$`)
	keyed    = lazy.Regexp(`^(?:export )?["<]?([^\s=:"]+)"?[\s=:]*(.*)`)
)

// add takes in a file and what it includes, or a folder down to some depth.
func (f *Files) add(place string, depth int) {
	switch {
	case !path.IsAbs(place) || len(f.Settings) == maxFiles:
	case slices.Contains(f.Settings, place) || slices.Contains(f.Definition, place) || place == f.Program:
	case f.isFile(place):
		lines := f.read(place)
		f.Settings, f.Lines = append(f.Settings, place), append(f.Lines, lines...)
		for _, s := range lines {
			if includes().MatchString(s.Key) {
				f.include(s)
			}
		}
	case depth > 0 && !f.absent(place):
		f.Folders = unique(append(f.Folders, place))
		for _, file := range f.list(place) {
			if !unused().MatchString(path.Base(file)) {
				f.add(file, depth-1)
			}
		}
	}
}

func (f *Files) include(s Setting) {
	words := strings.FieldsFunc(s.Value, func(r rune) bool { return strings.ContainsRune(" \t\"';,", r) })
	if len(words) == 0 {
		return
	}
	pattern := path.Clean(words[0])
	if !path.IsAbs(pattern) {
		// It starts from the file's own folder, or from the service's top one, which is above that.
		dir := path.Dir(s.File)
		if top, _, _ := strings.Cut(pattern, "/"); !strings.Contains(top, "*") && f.absent(path.Join(dir, top)) {
			dir = path.Dir(dir)
		}
		pattern = path.Join(dir, pattern)
	}
	f.add(pattern, 1)
	if dir := path.Dir(pattern); strings.Contains(path.Base(pattern), "*") {
		f.Folders = unique(append(f.Folders, dir))
		for _, file := range f.list(dir) {
			if matches, _ := path.Match(pattern, file); matches {
				f.add(file, 0)
			}
		}
	}
}

// list returns the paths in a folder; none for anything else.
func (f *Files) list(dir string) (files []string) {
	if f.MayOpen != nil && f.MayOpen(dir) != nil {
		return nil
	}
	entries, _ := f.host.Files.ReadDir(dir)
	for _, entry := range entries {
		files = append(files, path.Join(dir, entry.Name()))
	}
	return files
}

// DefinitionLines returns all that its definition says.
func (f *Files) DefinitionLines() (lines []Setting) {
	for _, file := range f.Definition {
		lines = append(lines, f.read(file)...)
	}
	return lines
}

// read returns a text file's lines without the comments; none if another user's link leads to it.
func (f *Files) read(file string) (lines []Setting) {
	if !path.IsAbs(file) || f.MayOpen != nil && f.MayOpen(file) != nil {
		return nil
	}
	resolved, err := f.host.Files.ResolveTrusted(file)
	if err != nil {
		return nil
	}
	content, _ := f.host.Files.ReadFile(resolved, maxSize) // one that is closed to us is known by its name and time
	if content = textfile.Decode(content); bytes.IndexByte(content, 0) >= 0 {
		return nil
	}
	for i, line := range strings.Split(string(content), "\n") {
		line, _, _ = strings.Cut(strings.TrimSpace(line), " #")
		if line == "" || line[0] == '#' || line[0] == ';' || strings.HasPrefix(line, "//") {
			continue
		}
		if field := keyed().FindStringSubmatch(line); field != nil {
			lines = append(lines, Setting{File: file, Line: i + 1, Key: field[1], Value: field[2]})
		}
	}
	return lines
}

var absolutePath = lazy.Regexp(`(?:^-?|[\s"'` + "`" + `‘(\[=<,]|\w:)(/[\w.+@%~-][\w.+@%~/-]*)`)

// Paths returns the absolute paths in a line.
func Paths(line string) (paths []string) {
	for _, match := range absolutePath().FindAllStringSubmatch(line, -1) {
		paths = append(paths, path.Clean(strings.TrimRight(match[1], ".")))
	}
	return paths
}

// IsConfig reports whether a path looks like that of a file of settings.
func IsConfig(file string) bool {
	return strings.Contains(file, "/etc/") && !strings.Contains(file, "/init.d/") || hasConfigExtension(file)
}

func hasConfigExtension(file string) bool {
	const extensions = ".cfg .cnf .conf .ini .json .properties .toml .xml .yaml .yml"
	return slices.Contains(strings.Fields(extensions), path.Ext(file))
}
