package systemd

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/parallel"

	"github.com/hostmend/hostmend/internal/host"
)

// Survey returns the named units, every failed unit, and every service that runs, is
// wanted or may have left something behind. Running holds the names of the programs that run.
//
// To show a unit takes systemd milliseconds, and far more the first time. So one that
// is plainly well, and that is not named, is known only from the list and its file.
func Survey(
	ctx context.Context, h *host.Host, installed Files, links func() Links, names []string, running map[string]bool,
) ([]*Unit, error) {
	var named, shown, plain []*Unit
	var namedErr error
	showing := parallel.Go(func() { named, namedErr = Show(ctx, h, names...) })
	const kinds = "--type=service,socket,mount,automount,swap,timer,path"
	list, err := systemctl(ctx, h, "list-units", "--all", kinds, "--full", "--plain", "--no-legend")
	if err == nil {
		var others []string
		plain, others = installed.triage(h, links(), slices.DeleteFunc(parseList(list), (*Unit).harmless), running)
		others = slices.DeleteFunc(append(others, installed.forgotten(h, running)...), func(name string) bool { return slices.Contains(names, name) })
		shown, err = Show(ctx, h, others...)
	}
	showing.Wait()
	if err := cmp.Or(namedErr, err); err != nil {
		return nil, err
	}
	units := slices.Concat(named, shown, plain) // what was shown comes first, and is kept
	slices.SortStableFunc(units, func(a, b *Unit) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(units, func(a, b *Unit) bool { return a.ID == b.ID }), nil
}

// triage returns the listed units whose files say enough, and the names of those that have to
// be shown. It leaves out any that is stopped and unwanted, as systemd itself may do at any time.
func (f Files) triage(
	h *host.Host, links Links, listed []*Unit, running map[string]bool,
) (plain []*Unit, others []string) {
	reloaded := LastReload(h)
	// Otherwise a stopped one may be waiting for the one that has.
	noneFailed := !slices.ContainsFunc(listed, func(u *Unit) bool { return u.Failed() && !u.Plumbing() })
	for _, l := range listed {
		file, resting := f.fileOf(l), l.Inactive() && noneFailed
		if !l.Found() || resting && l.LoadState == "masked" {
			continue
		}
		if l.Plumbing() { // that it has failed is all that is said of it
			l.Brief, plain = true, append(plain, l)
			continue
		}
		settled := l.LoadState == "loaded" && (l.Active() || resting)
		if !settled || !f.Has(file) || f.ChangedSince(h, file, reloaded) {
			others = append(others, l.ID)
			continue
		}
		unit := f.read(h, file)
		unit.ID, unit.LoadState, unit.ActiveState, unit.SubState, unit.Brief = l.ID, l.LoadState, l.ActiveState, l.SubState, true
		switch {
		case unit.plain() && !mayBeLooping(h, unit):
			plain = append(plain, unit)
		case !resting || links.Has(unit.ID) || !unit.leftNothing(running):
			others = append(others, unit.ID)
		}
	}
	return plain, others
}

// leftNothing reports whether a stopped unit is a package's, with no pidfile and no process of its program.
func (u *Unit) leftNothing(running map[string]bool) bool {
	return !u.Local() && u.PIDFile == "" && !running[path.Base(u.Program)]
}

// forgotten names the stopped units that may have left a pidfile, or whose daemon may have
// been started by hand. systemd does not list a stopped unit that nothing wants.
func (f Files) forgotten(h *host.Host, running map[string]bool) (names []string) {
	for _, unit := range f.stopped(h) {
		if unit.PIDFile != "" || unit.Local() && running[path.Base(unit.Program)] {
			names = append(names, unit.ID)
		}
	}
	return names
}

// harmless reports whether u is no service, and has not failed.
func (u *Unit) harmless() bool { return path.Ext(u.ID) != ".service" && !u.Failed() }

// Plumbing reports whether u is one of systemd's own sockets, or mounts a file system of the kernel's.
// Those fail in many a healthy container.
func (u *Unit) Plumbing() bool {
	first, _, _ := strings.Cut(u.ID, "-")
	ext := path.Ext(u.ID)
	kernels := strings.HasSuffix(ext, "mount") && slices.Contains([]string{"dev", "proc", "sys"}, first)
	return kernels || ext == ".socket" && first == "systemd"
}

// fileOf names the file that says enough of a listed unit: for an instance at rest, its template.
func (f Files) fileOf(u *Unit) string {
	if template, _, instance := strings.Cut(u.ID, "@"); instance && !u.Active() && !f.Has(u.ID) && !f.Has(u.ID+".d") {
		return template + "@.service"
	}
	return u.ID
}

// plain reports whether systemd's word for a unit can be taken as it is. Only `show` tells of a failed reload.
func (u *Unit) plain() bool {
	watched := u.SubState == "running" && u.Type != "forking" && !u.Reloads
	job := u.Type == "oneshot" && !u.MayWrap()
	return u.PIDFile == "" && (watched || job)
}

// mayBeLooping reports whether a unit may be up only because it has just been restarted.
func mayBeLooping(h *host.Host, u *Unit) bool {
	if !u.Respawns {
		return false
	}
	started, err := h.Files.Lstat(h.System("/run/systemd/units/invocation:" + u.ID)) // an old systemd makes no such link
	return err != nil || h.Since(started.ModTime()) < LongestPeriod
}

// parseList reads the columns UNIT, LOAD, ACTIVE and SUB of `systemctl list-units`.
func parseList(output string) (units []*Unit) {
	for line := range strings.Lines(output) {
		if field := strings.Fields(strings.TrimLeft(line, "●* ")); len(field) >= 4 {
			units = append(units, &Unit{ID: field[0], LoadState: field[1], ActiveState: field[2], SubState: field[3]})
		}
	}
	return units
}
