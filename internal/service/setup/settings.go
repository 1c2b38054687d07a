package setup

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/plain"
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

// add takes in files and what they include, or folders down to some depth.
func (f *Files) add(depth int, places ...string) {
	for _, place := range places {
		switch {
		case !path.IsAbs(place) || len(f.Settings) == maxFiles:
		case slices.Contains(f.Settings, place) || slices.Contains(f.Definition, place) || place == f.Program:
		case f.isFile(place):
			lines := f.read(place)
			f.Settings, f.Lines = append(f.Settings, place), append(f.Lines, lines...)
			for _, s := range lines {
				f.include(s)
			}
		case depth > 0 && !f.absent(place):
			f.Folders = unique(append(f.Folders, place))
			f.add(depth-1, lists.Where(f.list(place), inUse)...)
		}
	}
}

func inUse(file string) bool { return !unused().MatchString(path.Base(file)) }

// include takes in what a setting includes, if it does.
func (f *Files) include(s Setting) {
	if !includes().MatchString(s.Key) {
		return
	}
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
	f.add(1, pattern)
	if dir := path.Dir(pattern); strings.Contains(path.Base(pattern), "*") {
		f.Folders = unique(append(f.Folders, dir))
		for _, file := range f.list(dir) {
			if matches, _ := path.Match(pattern, file); matches {
				f.add(0, file)
			}
		}
	}
}

// list returns the paths in a folder; none for anything else.
func (f *Files) list(dir string) (files []string) {
	if !f.MayRead(dir) {
		return nil
	}
	entries, _ := f.host.Files.ReadDir(dir)
	for _, entry := range entries {
		files = append(files, path.Join(dir, entry.Name()))
	}
	return files
}

// Content returns what a file holds; nothing if it may not be opened, or if another user's link leads to it.
func (f *Files) Content(file string) []byte {
	if !path.IsAbs(file) || !f.MayRead(file) {
		return nil
	}
	resolved, err := f.host.Files.ResolveTrusted(file)
	if err != nil {
		return nil
	}
	content, _ := f.host.Files.ReadFile(resolved, maxSize) // one that is closed to us is known by its name and time
	return content
}

// read returns a text file's lines without the comments.
func (f *Files) read(file string) (lines []Setting) {
	content := textfile.Decode(f.Content(file))
	if bytes.IndexByte(content, 0) >= 0 {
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

var (
	certificateSetting = lazy.Regexp(`(?i)([\w.-]*(?:cert|crt|pemfile)[\w.-]*)["']?[\s=:<"']+(/[^\s;,"']+)`)
	// Others' certificates may expire with no harm, as the older roots of a bundle do.
	othersCertificate = lazy.Regexp(
		`(?i)(^|[_.-]|ssl|tls)ca|trust|client|peer|chain|root|issuer|proxy|key$|dir|verify`)
	tlsOff = lazy.Regexp(`(?i)^((ssl|tls)([_.-]?(enabled?|port))?) ["']?(off|no|none|false|0)\b`)
)

// Certificates returns the settings that name a certificate of the service's own, each with that file for
// its Value. It returns none if a setting switches TLS off.
func (f *Files) Certificates() (named []Setting) {
	for _, s := range append(slices.Clip(f.Lines), Setting{Value: f.CommandLine}) {
		line := s.Key + " " + s.Value
		if plain.Mentions(s.Key, "ssl", "tls") && tlsOff().MatchString(line) {
			return nil
		}
		if !plain.Mentions(line, "cert", "crt", "pemfile") || path.Ext(s.File) == ".xml" { // whose comments span lines
			continue
		}
		for _, match := range certificateSetting().FindAllStringSubmatch(line, -1) {
			if !othersCertificate().MatchString(match[1]) {
				named = append(named, Setting{File: s.File, Line: s.Line, Key: match[1], Value: match[2]})
			}
		}
	}
	return named
}

// Tells reports whether a path or a port is a whole word of its settings, its definition or its command line.
func (f *Files) Tells(word string) bool {
	whole := regexp.MustCompile(`(^|[^\w.])` + regexp.QuoteMeta(word) + `($|[^\w.])`)
	return slices.ContainsFunc(f.told(), func(s Setting) bool { return whole.MatchString(s.Key + " " + s.Value) })
}

// PathsBelow returns the paths that it is told of which lead through a folder.
func (f *Files) PathsBelow(dir string) (paths []string) {
	for _, s := range f.told() {
		if strings.Contains(s.Value, dir+"/") {
			paths = append(paths, Paths(s.Value)...)
		}
	}
	return paths
}

func (f *Files) told() []Setting {
	return slices.Concat(f.Lines, f.DefinitionLines, []Setting{{Value: f.CommandLine}})
}
