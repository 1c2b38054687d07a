package systemd

import (
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// unitFolders are where units are installed, the one that wins first.
func unitFolders(h *host.Host) []string {
	return append([]string{"/etc/systemd/system", "/run/systemd/system"}, inLib(h, "systemd/system")...)
}

// inLib returns the places of a folder that packages fill. Where /lib is a link to /usr/lib, that is given once.
func inLib(h *host.Host, name string) []string {
	folders := []string{"/usr/local/lib/" + name, "/usr/lib/" + name}
	if target, _ := h.Files.Readlink(h.System("/lib")); path.Join("/", target) == "/usr/lib" {
		return folders
	}
	return append(folders, "/lib/"+name)
}

// fileLimit is the size past which a unit's file is not read.
const fileLimit = 1 << 20

// Files maps the name of each unit's file, mask and drop-in folder to its path.
type Files map[string]string

// Installed lists what h's unit folders hold.
func Installed(h *host.Host) Files {
	installed := Files{}
	for _, folder := range slices.Backward(unitFolders(h)) {
		files, _ := h.Files.ReadDir(h.System(folder)) // most systems lack some
		for _, file := range files {
			installed[file.Name()] = path.Join(h.System(folder), file.Name())
		}
	}
	return installed
}

// Has reports whether a unit has a file, or a link that masks it.
func (f Files) Has(unit string) bool { return f[unit] != "" }

// Provides is like Has, but also counts the template of an instance.
func (f Files) Provides(unit string) bool {
	template, _, instance := strings.Cut(unit, "@")
	return f.Has(unit) || instance && f.Has(template+"@"+path.Ext(unit))
}

// stopped is Services without those that a running systemd has started.
func (f Files) stopped(h *host.Host) []*Unit {
	stopped := maps.Clone(f)
	started, _ := h.Files.ReadDir(h.System("/run/systemd/units")) // without it, all are read
	for _, link := range started {
		delete(stopped, strings.TrimPrefix(link.Name(), "invocation:"))
	}
	return stopped.Services(h)
}

// Services reads from each service's file and drop-ins what it starts, and its
// pidfile. That is far less than Show knows, but needs no systemd.
func (f Files) Services(h *host.Host) (units []*Unit) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if path.Ext(name) == ".service" && validName(name) {
			units = append(units, f.read(h, name))
		}
	}
	return units
}

// paths returns a unit's own file, and then its drop-ins.
func (f Files) paths(h *host.Host, name string) []string {
	files := []string{f[name]}
	if dir := f[name+".d"]; dir != "" {
		dropIns, _ := h.Files.ReadDir(dir)
		for _, file := range dropIns {
			if path.Ext(file.Name()) == ".conf" {
				files = append(files, path.Join(dir, file.Name()))
			}
		}
	}
	return files
}

func (f Files) read(h *host.Host, name string) *Unit {
	files := f.paths(h, name)
	u := &Unit{ID: name, FragmentPath: files[0], DropInPaths: files[1:]}
	for _, file := range files {
		u.apply(text(h, file))
	}
	return u
}

// LastReload returns about when systemd last read its units: it makes its generators' folders afresh each time.
func LastReload(h *host.Host) time.Time {
	for _, dir := range []string{"generator", "generator.late", "system"} {
		if info, err := h.Files.Stat(h.System("/run/systemd/" + dir)); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// ChangedSince reports whether one of a unit's files has been written, added or removed since then.
func (f Files) ChangedSince(h *host.Host, name string, then time.Time) bool {
	return slices.ContainsFunc(append(f.paths(h, name), f[name+".d"]), func(file string) bool {
		if file == "" {
			return false
		}
		info, err := h.Files.Stat(file)
		return err == nil && info.ModTime().After(then)
	})
}

// text returns a file's content, or nothing: a mask, for one, is no regular file.
func text(h *host.Host, file string) string {
	content, _ := h.Files.ReadFile(file, fileLimit)
	return string(textfile.Decode(content))
}

var expand = strings.NewReplacer("%t", "/run", "\\\n", " ")

// assignments yields each Key=Value in one section of a unit's file, or for "" in all.
func assignments(content, section string) iter.Seq2[string, string] {
	// systemd passes over a line that says nothing, where the library would stop.
	var kept strings.Builder
	continued := false
	for line := range strings.Lines(content) {
		start := strings.TrimSpace(line)
		comment := strings.HasPrefix(start, "#") || strings.HasPrefix(start, ";")
		if !comment && (continued || strings.HasPrefix(start, "[") || strings.Contains(line, "=")) {
			kept.WriteString(line)
			continued = strings.HasSuffix(start, `\`)
		}
	}
	options, _ := unit.DeserializeOptions(strings.NewReader(kept.String())) // those before a mistake still count
	return func(yield func(key, value string) bool) {
		for _, o := range options {
			if (section == "" || o.Section == section) && !yield(o.Name, expand.Replace(o.Value)) {
				return
			}
		}
	}
}

// Keys returns the names of the settings in one of a unit's files.
func Keys(h *host.Host, file string) (keys []string) {
	for key := range assignments(text(h, file), "") {
		keys = append(keys, key)
	}
	return keys
}

// Values returns those of a setting of the [Service] in some files. An empty one takes back those before it.
func Values(h *host.Host, files []string, setting string) (values []string) {
	for _, file := range files {
		for key, value := range assignments(text(h, file), "Service") {
			if key == setting && value == "" {
				values = nil
			} else if key == setting {
				values = append(values, value)
			}
		}
	}
	return values
}

// apply takes a few settings from a unit's file: see systemd.service(5).
func (u *Unit) apply(content string) {
	for key, value := range assignments(content, "Service") {
		switch key {
		case "Type":
			u.Type = value
		case "Restart":
			u.Respawns = respawns(value)
		case "RemainAfterExit":
			u.RemainAfterExit = slices.Contains([]string{"yes", "true", "on", "1"}, value)
		case "User":
			u.User = value
		case "Group":
			u.Group = value
		case "WorkingDirectory":
			u.WorkingDirectory = value
		case "EnvironmentFile":
			u.EnvironmentFiles = append(u.EnvironmentFiles, value)
		case "ExecReload":
			u.Reloads = value != ""
		case "RuntimeDirectory":
			u.RuntimeDirectory = append(u.RuntimeDirectory, strings.Fields(value)...)
		case "ExecStart":
			u.CommandLine = strings.TrimLeft(value, "@-:+!")
			u.Program, _, _ = strings.Cut(u.CommandLine, " ")
		case "PIDFile":
			switch {
			case value == "" || strings.Contains(value, "%"):
				u.PIDFile = ""
			case path.IsAbs(value):
				u.PIDFile = value
			default:
				u.PIDFile = path.Join("/run", value)
			}
		}
	}
}

// Local reports whether the unit is the administrator's own, and no package's.
func (u *Unit) Local() bool {
	return strings.HasSuffix(path.Dir(u.FragmentPath), "/etc/systemd/system") || path.Dir(u.FragmentPath) == "/run/systemd/system"
}

// MayWrap reports whether the unit could be a hand-written one that only launches a daemon.
func (u *Unit) MayWrap() bool {
	if path.Base(path.Dir(u.Script())) == "init.d" {
		return true
	}
	return u.Local() && (u.Script() != "" || u.NamedPidfile() != "" || u.Backgrounds())
}

var background = lazy.Regexp(`\b(nohup|setsid|daemonize|start-stop-daemon|screen -d\w*)\s|[^&]&[\s'"]*$|\s--(daemon|` +
	`fork)\b`)

// Backgrounds reports whether the unit's command plainly leaves a process running.
func (u *Unit) Backgrounds() bool { return background().MatchString(u.CommandLine) }
