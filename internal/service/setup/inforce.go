package setup

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// InForce finds only the settings that a service does read: its main file, and what that includes. The main file is
// on its command line, or among the usual ones, or is named after it. Unlike [Of], it asks no package database.
func InForce(h *host.Host, l Launch, usual ...string) *Files {
	f := &Files{Launch: l, host: h}
	f.addGiven()
	if len(f.Given) == 0 {
		for _, file := range append(f.mainFiles(), usual...) {
			f.add(h.System(file), 0)
		}
	}
	for _, file := range f.mentioned() {
		f.add(file, 0)
	}
	f.findLogs(nil)
	return f
}

func (f *Files) mainFiles() (files []string) {
	for _, name := range f.Names() {
		main := regexp.MustCompile(`^(` + regexp.QuoteMeta(name) + `|main|server|config)(\.\w+|_config)$`)
		for _, etc := range []string{"/etc/", "/usr/local/etc/"} {
			files = append(files, etc+name+".conf", etc+name+"/conf/"+name+".conf")
			for _, file := range f.list(f.host.System(etc + name)) {
				if base := path.Base(file); main.MatchString(base) && !unused().MatchString(base) {
					files = append(files, etc+name+"/"+base)
				}
			}
		}
	}
	return files
}

// LastChanged returns the file or folder of its settings that changed last, and when. A folder changes
// when a file is removed from it.
func (f *Files) LastChanged() (latest string, at time.Time) {
	places := slices.Concat(f.Settings, f.Folders)
	for _, file := range f.Settings {
		if dir := path.Dir(file); path.Base(dir) != "etc" && !holdsDefaults(dir) {
			places = append(places, dir)
		}
	}
	for _, place := range unique(places) {
		if info, err := f.host.Files.Stat(place); err == nil && host.ChangeTime(info).After(at) {
			latest, at = place, host.ChangeTime(info)
		}
	}
	return latest, at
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
	return slices.Concat(f.Lines, f.DefinitionLines(), []Setting{{Value: f.CommandLine}})
}
