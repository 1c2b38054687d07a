package fixers

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/text/quote"
)

const (
	// jobLimit covers systemd's own default limits for a stop and a start.
	jobLimit = 200 * time.Second
	// unitSettles is how long a restarted unit has to stay up to count.
	unitSettles = 2500 * time.Millisecond
)

func systemctl(ctx context.Context, at site, args ...string) error {
	command := []string{systemd.Tool(at.host, "systemctl"), "--no-ask-password"}
	return mustRun(ctx, at, "systemctl "+args[0], append(command, args...)...)
}

// A systemdReload has nothing to take back: it changes only what systemd knows.
type systemdReload struct{}

func (*systemdReload) prepare(_ context.Context, at site) error { return mayCommandInit(at) }
func (*systemdReload) canUndo(context.Context, site) error      { return nil }
func (*systemdReload) revert(context.Context, site) error       { return nil }

func (*systemdReload) apply(ctx context.Context, at site) error {
	return systemctl(ctx, at, "daemon-reload")
}

// A dropIn is one step, so that systemd is reloaded after the file both ways.
type dropIn struct {
	Folder *newFolder `json:"folder,omitempty"`
	File   fileChange `json:"file"`

	step finding.AddDropIn
}

func addDropIn(step finding.AddDropIn) *dropIn {
	d := &dropIn{File: *writeFile(finding.CreateFile(step.Path, step.Content)), step: step}
	if step.NewFolder {
		d.Folder = makeFolder(finding.MakeFolder{Path: path.Dir(step.Path), Mode: 0o755})
	}
	return d
}

func (d *dropIn) prepare(ctx context.Context, at site) error {
	err := mayCommandInit(at)
	if err == nil && d.Folder != nil {
		err = d.Folder.prepare(ctx, at)
	}
	if err != nil {
		return err
	}
	return d.File.prepare(ctx, at)
}

func (d *dropIn) apply(ctx context.Context, at site) error {
	if d.Folder != nil {
		if err := d.Folder.apply(ctx, at); err != nil {
			return err
		}
	}
	if err := d.File.apply(ctx, at); err != nil {
		return err
	}
	if err := systemctl(ctx, at, "daemon-reload"); err != nil {
		return err
	}
	return d.inEffect(ctx, at)
}

// inEffect asks systemd for each setting, since any drop-in with a later name overrides this one.
func (d *dropIn) inEffect(ctx context.Context, at site) error {
	var names []string
	for _, setting := range d.step.Settings {
		name, _, _ := strings.Cut(setting, "=")
		names = append(names, name)
	}
	if len(names) == 0 {
		return nil
	}
	shown, err := systemd.Settings(ctx, at.host, d.step.Unit, names...)
	if err != nil {
		return err
	}
	for _, setting := range d.step.Settings {
		name, want, _ := strings.Cut(setting, "=")
		if got, known := shown[name]; known && got != want { // an older systemd does not show them all
			return fmt.Errorf("%s still has %s=%s: another of its files overrides the drop-in; `systemctl cat` shows them", d.step.Unit, name, got)
		}
	}
	return nil
}

func (d *dropIn) canUndo(ctx context.Context, at site) error { return d.File.canUndo(ctx, at) }

func (d *dropIn) tidy(at site) error { return d.File.tidy(at) }

func (d *dropIn) revert(ctx context.Context, at site) error {
	err := d.File.revert(ctx, at)
	if err == nil && d.Folder != nil {
		at.epilogue = new(epilogue) // that it stays for other drop-ins is not worth telling
		err = d.Folder.revert(ctx, at)
	}
	if err != nil {
		return err
	}
	return systemctl(ctx, at, "daemon-reload")
}

func restartUnit(verb, unit string, last finding.LastLife) *unitRestart {
	return &unitRestart{Unit: unit, verb: verb, watch: watch{last: last}}
}

// A unitRestart that worked is not reverted: no undo stops a daemon that has come
// to be relied on. One that failed must not leave an active unit down.
type unitRestart struct {
	Unit string `json:"unit"`
	// WasActive is how the unit stood before the fix's first step.
	WasActive bool `json:"was_active,omitempty"`
	// Up says that the restart worked.
	Up bool `json:"up"`

	// verb is "restart", "start" or "reload", and tried says that it was given.
	verb  string
	tried bool
	watch
	// begun says that the step had begun when it was taken back, perhaps in a run that was killed.
	begun bool
	// rivals are the units that were up, and that systemd stops for this one to start.
	rivals []string
}

func (u *unitRestart) look(ctx context.Context, at site) (*systemd.Unit, error) {
	units, err := systemd.Show(ctx, at.host, u.Unit)
	if err != nil || len(units) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("systemd does not know %s", u.Unit))
	}
	return units[0], nil
}

func (u *unitRestart) prepare(ctx context.Context, at site) error {
	if err := mayCommandInit(at); err != nil {
		return err
	}
	unit, err := u.look(ctx, at)
	if err != nil {
		return err
	}
	u.WasActive = unit.Active()
	u.last = cmp.Or(u.last, unit.LastLife()) // a step holds none for a unit in a loop
	return nil
}

func (u *unitRestart) apply(ctx context.Context, at site) error {
	if u.tried = true; u.verb != "reload" {
		_, u.rivals, _ = systemd.ReachOfStart(ctx, at.host, u.Unit) // they only word a rollback
	}
	if err := u.command(ctx, at, u.verb); err != nil {
		return err
	}
	started, err := u.look(ctx, at)
	if err != nil {
		return err
	}
	settles := unitSettles
	if u.verb == "start" {
		settles = startSettles(at)
	}
	needed := u.needed(settles)
	if u.last.Lasted > settles && needed > settles {
		at.say("Watching it for " + plain.Roughly(needed) + ", which is longer than it lasted last time")
	}
	for u.held < needed {
		pause := min(needed-u.held, time.Second)
		pauseFor(ctx, at, pause)
		if err := u.stillUp(ctx, at, started); err != nil {
			return err
		}
		if u.held += pause; u.held >= settles && at.toldToStop() {
			break
		}
	}
	u.Up = true
	return nil
}

func (u *unitRestart) stillUp(ctx context.Context, at site, started *systemd.Unit) error {
	switch unit, err := u.look(ctx, at); {
	case err != nil:
		return err
	case unit.ConditionFailed:
		return fmt.Errorf("%s was not started, since one of its conditions is not met", u.Unit)
	case !unit.Active() || unit.Restarts > 0 || unit.Entered != started.Entered: // an old systemd counts no restarts
		return fmt.Errorf("%s did not stay up", u.Unit)
	}
	return nil
}

func (u *unitRestart) attempt(ctx context.Context, at site) (failure.Attempt, bool) {
	if !u.tried || u.Up {
		return failure.Attempt{}, false
	}
	unit, err := u.look(ctx, at)
	if err != nil {
		return failure.Attempt{}, false
	}
	return systemd.ReadJournal(ctx, at.host, unit).LastAttempt(unit), true
}

// command starts or restarts the unit, whatever its start limit says.
func (u *unitRestart) command(ctx context.Context, at site, verb string) error {
	_ = systemctl(ctx, at, "reset-failed", "--", u.Unit) // it fails for a unit that is not loaded, which has nothing to clear
	return systemctl(ctx, at, verb, "--", u.Unit)
}

func (*unitRestart) canUndo(context.Context, site) error { return nil }

// revert starts no rival again: that would stop this unit, should it come up after all.
func (u *unitRestart) revert(ctx context.Context, at site) error {
	u.begun = true
	now, _ := systemd.Show(ctx, at.host, u.rivals...) // with no answer, each is taken to have obeyed
	for _, rival := range u.rivals {
		up := func(r *systemd.Unit) bool { return r.ID == rival && (r.Active() || r.ActiveState == "activating") }
		if !slices.ContainsFunc(now, up) {
			at.leave(rival + " was stopped to make way for " + u.Unit + ", and is still stopped")
		}
	}
	return nil
}

// restore starts a unit that the fix has brought down, now that it has its old
// settings again. The reload for a drop-in is enough to bring one down.
func (u *unitRestart) restore(ctx context.Context, at site) error {
	unit, err := u.look(ctx, at)
	switch {
	case err != nil && !u.Up:
		return err
	case err != nil: // there is nothing to put back, so it is no failure if systemd does not answer
	case u.Up && unit.Active() && unit.SubState != "exited":
		at.leave(u.Unit + " is left running; the fault will show again when it next stops")
	case u.Up:
		at.leave(u.Unit + " is left as it is now, " + unit.State())
	case u.WasActive && !unit.Active():
		at.say("Starting " + u.Unit + " again")
		unstarted := u.command(ctx, at, "start")
		if unit, err = u.look(ctx, at); err != nil {
			return err
		}
		if u.tellOfStart(at, unit); !unit.Active() {
			return fmt.Errorf("%s was active, and does not start again", u.Unit)
		}
		return unstarted
	case !u.begun && !unit.Active():
		at.remind(fmt.Sprintf("%s was not started, and is %s.", u.Unit, unit.State()))
	case u.begun && (u.verb != "reload" || !unit.Active()):
		u.tellOfStart(at, unit)
	}
	return nil
}

func (u *unitRestart) tellOfStart(at site, unit *systemd.Unit) {
	if unit.Active() {
		at.leave(u.Unit + " was started afresh, and is " + unit.State())
	} else {
		at.remind(fmt.Sprintf("The service is down: %s is %s; see `%s`.",
			u.Unit, unit.State(), quote.Shell("journalctl", "-u", u.Unit)))
	}
}
