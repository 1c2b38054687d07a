package systemd

import (
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// A dropIn is a fix that adds settings to the unit's [Service] section.
type dropIn struct {
	name, title, detail string
	settings            []string
	// restart goes on to restart the unit, unless it is declared stopped.
	restart bool
}

func (d dropIn) file() string { return "hostmend-" + d.name + ".conf" }

func (d dropIn) text() string {
	lines := []string{"[Service]"}
	for _, setting := range d.settings {
		lines = append(lines, unitValue(setting))
	}
	return strings.Join(lines, "\n") + "\n"
}

// dropInFolder is how a unit's drop-ins stand.
type dropInFolder struct {
	// path is where a new one goes; empty if that cannot be used.
	path   string
	exists bool
	// keys holds what each of those that it has sets, wherever that lies.
	keys map[string][]string
}

func (c *collector) dropInFolder(unit *systemd.Unit) dropInFolder {
	folder := dropInFolder{keys: map[string][]string{}}
	folder.path, _ = c.host.Files.ResolveTrusted(c.host.System("/etc/systemd/system/" + unit.ID + ".d"))
	_, err := c.host.Files.Stat(folder.path)
	folder.exists = err == nil
	for _, file := range unit.DropInPaths {
		folder.keys[file] = systemd.Keys(c.host, file)
	}
	return folder
}

// overridingDropIn returns the drop-in that would have the last word on one of d's settings, or that
// has d's name; "" if none. They apply in the order of their names, whatever their folders.
// Taking a later name is no way out: `systemctl edit` would then seem not to work.
func (f facts) overridingDropIn(d dropIn) (last string) {
	for _, file := range f.Unit.DropInPaths {
		contests := slices.ContainsFunc(d.settings, func(setting string) bool {
			key, _, _ := strings.Cut(setting, "=")
			return slices.Contains(f.dropIns.keys[file], key)
		})
		name := path.Base(file)
		if overrides := contests && name > d.file(); overrides || name == d.file() {
			last = file
		}
	}
	return last
}

func (f facts) canAdd(d dropIn) bool {
	return f.dropIns.path != "" && f.overridingDropIn(d) == "" && !slices.ContainsFunc(d.settings, func(s string) bool { return quote.Shell(s) != s })
}

// suggest leaves d to the administrator.
func (f facts) suggest(d dropIn) finding.Fix {
	how := "Add this with `systemctl edit " + f.Unit.ID + "`."
	if file := f.overridingDropIn(d); file != "" {
		how = "Put this in " + file + ", which would override a new drop-in. Then run `systemctl daemon-reload`."
	}
	return finding.Advice(d.title, how).WithSnippet("ini", d.text())
}

// add returns the fix that adds d, or advice if it cannot be added.
func (f facts) add(d dropIn) finding.Fix {
	if !f.canAdd(d) {
		return f.suggest(d)
	}
	fix := finding.Fix{
		Title: d.title, Detail: d.detail, Risk: finding.Disruptive, Undoable: true,
		Steps: finding.Steps{finding.AddDropIn{
			Unit: f.Unit.ID, Path: path.Join(f.dropIns.path, d.file()), NewFolder: !f.dropIns.exists,
			Content: "# Added by hostmend; `hostmend undo` removes it.\n" + d.text(), Settings: d.settings,
		}},
	}
	if d.restart && f.Wants() != declared.Stopped {
		// The reload may stop the unit, so the pidfile goes before it.
		var ok bool
		if fix.Steps, ok = f.restartSteps(fix.Steps...); !ok {
			return seeToPidfile
		}
		fix.Detail = strings.TrimSpace(d.detail + " Undo removes the drop-in, and leaves the daemon running.")
	}
	return fix
}
