package systemd

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// restart is the fix that restarts the unit, after the steps between. Its stop action goes by the pidfile, so
// one that names an unrelated process, or every process, is removed first. If it cannot be, there is only advice.
func (f facts) restart(title, detail string, between ...finding.Step) finding.Fix {
	var steps finding.Steps
	for _, p := range f.Pidfiles {
		switch {
		case p.Condition == service.Undecided, p.Misdirects() && !p.Removable():
			return finding.Fix{
				Title: "Correct its pidfile, then restart the unit", Risk: finding.Manual, Advises: finding.Restart,
				Detail: "A restart runs `stop`, which would signal whatever the pidfile names.",
			}
		case p.Faulty() && p.Removable():
			steps = append(steps, finding.RemovePidfile{Path: p.Path, Was: p.Digest, ForGood: true})
		}
	}
	steps = append(steps, between...)
	// A start that is cut short runs no stop action, and a generated unit leaves its other processes be.
	for _, d := range f.Candidates {
		if f.Unit.ActiveState == "activating" && f.Unit.Generated() && f.Unit.Holds(d.Cgroup) {
			steps = append(steps, finding.EndProcess{PID: d.PID, Start: d.Start, Name: d.Name, Gently: true, Restarted: true})
		}
	}
	steps = append(steps, finding.RestartUnit{Unit: f.Unit.ID, LastLife: f.Unit.RestingLife()})
	return finding.Fix{Title: title, Detail: detail, Risk: finding.Disruptive, Steps: steps}
}

var reloadSystemd = finding.Fix{
	Title: "Reload systemd", Risk: finding.Disruptive, Steps: finding.Steps{finding.ReloadSystemd{}},
	Detail: "Every other change to a unit that is waiting for a reload takes effect too. Nothing is started.",
}

func statusCommand(unit string) string { return quote.Shell("systemctl", "status", "--", unit) }

func journalCommand(unit string) string { return quote.Shell("journalctl", "--boot", "--unit="+unit) }

// unitValue keeps text on its line of a unit file, and free of specifiers.
func unitValue(s string) string { return strings.ReplaceAll(quote.Line(s), "%", "%%") }

// unitWord quotes one word of an Exec…= line.
func unitWord(s string) string {
	if quote.Shell(s) != s {
		s = strings.ReplaceAll(strconv.Quote(s), "$", "$$")
	}
	return unitValue(s)
}

// A dropIn is a fix that adds settings to the unit's [Service] section.
type dropIn struct {
	name, title, detail string
	settings            []string
	// restart goes on to restart the unit, unless it is declared stopped.
	restart bool
}

func (d dropIn) file() string { return "hostmend-" + d.name + ".conf" }

func (d dropIn) text() string {
	return "[Service]\n" + strings.Join(lists.Map(d.settings, unitValue), "\n") + "\n"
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
	folder.path, _ = c.Host.Files.ResolveTrusted(c.Host.System("/etc/systemd/system/" + unit.ID + ".d"))
	_, err := c.Host.Files.Stat(folder.path)
	folder.exists = err == nil
	for _, file := range unit.DropInPaths {
		folder.keys[file] = systemd.Keys(c.Host, file)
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
	step := finding.AddDropIn{
		Unit: f.Unit.ID, Path: path.Join(f.dropIns.path, d.file()), NewFolder: !f.dropIns.exists,
		Content: "# Added by hostmend; `hostmend undo` removes it.\n" + d.text(), Settings: d.settings,
	}
	fix := finding.Fix{Title: d.title, Detail: d.detail, Risk: finding.Disruptive, Steps: finding.Steps{step}}
	if d.restart && f.Wants() != declared.Stopped {
		// The reload may stop the unit, so the pidfile goes before it.
		detail := strings.TrimSpace(d.detail + " Undo removes the drop-in, and leaves the daemon running.")
		fix = f.restart(d.title, detail, step)
	}
	fix.Undoable = fix.Risk != finding.Manual
	return fix
}
