// Package setup works out which files a service reads and logs to, and what has changed in
// them. It goes by the host's own conventions, and knows no product by name.
package setup

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/packages"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A Launch is how a service is started. Any field may be empty.
type Launch struct {
	// Name has no ".service". CommandLine starts with the Program, and is never shown.
	Name, Program, CommandLine string
	// Definition holds its unit's file and drop-ins, its init script, or its job file.
	Definition []string
	// Declared tells which files a manager restarts it for, and which a run wrote.
	Declared *declared.State
	// MayOpen, if not nil, can refuse the opening of a file.
	MayOpen func(path string) error
}

// MayRead reports whether a file or folder may be opened.
func (l Launch) MayRead(file string) bool { return l.MayOpen == nil || l.MayOpen(file) == nil }

// Files are those of one service.
type Files struct {
	Launch
	// Packages ship its definition or its program.
	Packages []string
	// Settings are the files that configure it, and Given those of them that its command line names.
	Settings, Given []string
	// Folders hold its settings. Only their times tell that one was removed.
	Folders []string
	// Lines are all that its Settings say, and DefinitionLines all that its Definition does.
	Lines, DefinitionLines []Setting
	// Logs need not exist. One that its settings name comes first.
	Logs []string

	host *host.Host
}

// Of finds a service's files: from its command line, its definition, its package, its
// name and what its manager restarts it for, and from what those files include.
func Of(ctx context.Context, h *host.Host, l Launch) *Files {
	f := given(h, l)
	f.add(1, append(f.notifiers(), f.mentioned()...)...)
	shipped := f.findPackages(ctx)
	const depth = 3 // as in /etc/postgresql/15/main
	f.add(depth, append(f.shippedSettings(shipped), f.namedSettings()...)...)
	f.findLogs(shipped)
	return f
}

// given returns Files with only the definition, and the settings that the command line names.
func given(h *host.Host, l Launch) *Files {
	f := &Files{Launch: l, host: h}
	for _, file := range l.Definition {
		f.DefinitionLines = append(f.DefinitionLines, f.read(file)...)
	}
	f.add(1, lists.Where(Paths(l.CommandLine), IsConfig)...)
	f.Given = lists.Where(Paths(l.CommandLine), func(file string) bool { return slices.Contains(f.Settings, file) })
	return f
}

// Names returns what its files may be named after. Without a package to tell, redis-server's may be redis's.
func (f *Files) Names() []string {
	template, _, _ := strings.Cut(f.Name, "@")
	names := []string{template}
	if len(f.Packages) == 0 {
		stem, _, _ := strings.Cut(template, "-")
		names = append(names, stem)
	}
	if path.IsAbs(f.Program) {
		names = append(names, path.Base(f.Program))
	}
	return unique(slices.DeleteFunc(names, func(name string) bool { return name == "" || name == "systemd" }))
}

func (f *Files) namedSettings() (places []string) {
	for _, name := range f.Names() {
		for _, etc := range []string{"/etc/", "/usr/local/etc/", "/opt/homebrew/etc/"} {
			base := f.host.System(etc + name)
			places = append(places, base+".conf", base+".d", base)
		}
		places = append(places, f.host.System("/etc/default/"+name), f.host.System("/etc/sysconfig/"+name))
	}
	return places
}

// notifiers returns the files for whose change a manager restarts the service.
func (f *Files) notifiers() (files []string) {
	if f.Declared == nil {
		return nil
	}
	chains, key := f.Declared.Chains(), declared.Service{Name: f.Name}.Key()
	restartsIt := func(c declared.Chain) bool {
		return slices.ContainsFunc(f.Declared.Services, func(s declared.Service) bool {
			return s.Resource == c.End && s.Key() == key
		})
	}
	for _, r := range f.Declared.Resources {
		if writesFile(r.Kind) && slices.ContainsFunc(chains.From(r.Ref()), restartsIt) {
			files = append(files, r.Name)
		}
	}
	return files
}

func writesFile(kind declared.Kind) bool {
	return kind == declared.FileKind || kind == declared.EditKind
}

// mentioned returns the settings that its definition names, or a script that is its program.
func (f *Files) mentioned() (files []string) {
	for _, s := range append(f.read(f.Program), f.DefinitionLines...) {
		for _, file := range Paths(s.Value) {
			if s.Key == "EnvironmentFile" || hasConfigExtension(file) || holdsDefaults(path.Dir(file)) {
				files = append(files, file)
			}
		}
	}
	return files
}

func holdsDefaults(dir string) bool { return dir == "/etc/default" || dir == "/etc/sysconfig" }

// local matches the places that are the administrator's own.
var local = lazy.Regexp(`^/(usr/local|home|srv|run|etc/systemd)/`)

// findPackages returns all that they ship.
func (f *Files) findPackages(ctx context.Context) (shipped []string) {
	for _, file := range append(slices.Clip(f.Definition[:min(len(f.Definition), 1)]), f.Program) {
		if f.host.OS != "linux" || !path.IsAbs(file) || local().MatchString(file) || slices.Contains(shipped, file) {
			continue
		}
		if name, paths := packages.Owner(ctx, f.host, file); name != "" {
			f.Packages = append(f.Packages, name)
			// A program from another package than the definition is mostly an interpreter, with settings of its own.
			if shipped == nil && (file != f.Program || strings.Contains(name+path.Base(file), f.Name)) {
				shipped = paths
			}
		}
	}
	return shipped
}

// shippedSettings returns a package's own places in /etc. It also drops files into those of cron, logrotate
// and the like.
func (f *Files) shippedSettings(shipped []string) (places []string) {
	for _, file := range shipped {
		below, inEtc := strings.CutPrefix(file, "/etc/")
		parts := strings.Split(below, "/")
		shared := strings.Contains(parts[0], ".") || slices.Contains([]string{"init", "security", "systemd"}, parts[0])
		switch dir := path.Dir(file); {
		case !inEtc || !f.isFile(file) || !inUse(dir):
		case len(parts) == 1 || holdsDefaults(dir):
			places = append(places, file)
		case !shared && (len(parts) == 2 || strings.HasPrefix(f.Packages[0], parts[0])):
			places = append(places, dir)
		}
	}
	return places
}

var (
	logSetting = lazy.Regexp(`(?i)log|^Standard(Out|Err)`)
	// Clients fill an access log, and the others tell of the work and not of the daemon.
	otherLog = lazy.Regexp(`(?i)access|custom|slow|general|relay|bin\b|login|audit`)
)

func (f *Files) findLogs(shipped []string) {
	places := lists.Where(Paths(f.CommandLine), func(file string) bool { return path.Ext(file) == ".log" })
	for _, s := range slices.Concat(f.Lines, f.DefinitionLines) {
		if logSetting().MatchString(s.Key) && !otherLog().MatchString(s.Key) {
			places = append(places, slices.DeleteFunc(Paths(s.Value), IsConfig)...)
		}
	}
	places = append(places, lists.Where(shipped, func(file string) bool { return path.Dir(file) == "/var/log" })...)
	for _, name := range f.Names() {
		base := f.host.System("/var/log/" + name)
		places = append(places, slices.DeleteFunc([]string{base + ".log", base}, f.absent)...)
	}
	for _, place := range unique(places) {
		if f.isFile(place) || f.absent(place) && !host.Within(place, "/dev") {
			f.Logs = append(f.Logs, place)
		}
		f.Logs = append(f.Logs, lists.Where(f.list(place), IsLog)...)
	}
	f.Logs = unique(f.Logs)
}

var logName = lazy.Regexp(`(log|\.err|\.out)$`)

// IsLog reports whether a file's name is that of a log in which a daemon tells of itself.
func IsLog(file string) bool {
	return logName().MatchString(file) && !otherLog().MatchString(path.Base(file))
}

func (f *Files) absent(file string) bool {
	_, err := f.host.Files.Stat(file)
	return err != nil
}

func (f *Files) isFile(file string) bool {
	info, err := f.host.Files.Stat(file)
	return err == nil && info.Mode().IsRegular()
}

// unique drops each repeat, and keeps the order.
func unique(items []string) (kept []string) {
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// InForce finds only the settings that a service does read: its main file, and what that includes. The main file is
// on its command line, or among the usual ones, or is named after it. Unlike [Of], it asks no package database.
func InForce(h *host.Host, l Launch, usual ...string) *Files {
	f := given(h, l)
	if len(f.Given) == 0 {
		for _, file := range append(f.mainFiles(), usual...) {
			f.add(0, h.System(file))
		}
	}
	f.add(0, f.mentioned()...)
	f.findLogs(nil)
	return f
}

func (f *Files) mainFiles() (files []string) {
	for _, name := range f.Names() {
		main := regexp.MustCompile(`^(` + regexp.QuoteMeta(name) + `|main|server|config)(\.\w+|_config)$`)
		for _, etc := range []string{"/etc/", "/usr/local/etc/"} {
			files = append(files, etc+name+".conf", etc+name+"/conf/"+name+".conf")
			for _, file := range f.list(f.host.System(etc + name)) {
				if base := path.Base(file); main.MatchString(base) && inUse(base) {
					files = append(files, etc+name+"/"+base)
				}
			}
		}
	}
	return files
}
