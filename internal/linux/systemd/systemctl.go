package systemd

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hostmend/hostmend/internal/host"
)

// Boots reports whether systemd is h's init system: sd_booted(3) for a running
// host, and what /sbin/init leads to for an image.
func Boots(h *host.Host) bool {
	if h.Live() {
		_, err := h.Files.Stat(h.System("/run/systemd/system"))
		return err == nil
	}
	init, err := h.Files.Resolve("/sbin/init")
	return err == nil && path.Base(init) == "systemd"
}

// Tool returns the path of one of systemd's own commands.
func Tool(h *host.Host, name string) string {
	// NixOS keeps them in the last of these.
	for dir := range strings.SplitSeq(host.SystemPath+":/run/current-system/sw/bin", ":") {
		if _, err := h.Files.Stat(h.System(dir + "/" + name)); err == nil {
			return h.System(dir + "/" + name)
		}
	}
	return h.System("/bin/" + name)
}

// Survey returns every loaded service, every failed socket and each of the named units.
//
// The first time that systemd shows a unit it searches all unit folders, which
// takes seconds for hundreds. So a unit that is plainly well, and that is not
// named, is known only from the list and its file.
func Survey(ctx context.Context, h *host.Host, installed Files, names []string) ([]*Unit, error) {
	list, err := systemctl(ctx, h, "list-units", "--all", "--type=service,socket", "--full", "--plain", "--no-legend")
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	loaded, reloaded := parseList(list), LastReload(h)
	loaded = slices.DeleteFunc(loaded, (*Unit).harmlessSocket)
	// A job that has not run may be waiting for a unit that has failed.
	noneFailed := !slices.ContainsFunc(loaded, (*Unit).Failed)
	var plain []*Unit
	var others []string
	for _, listed := range loaded {
		_, named := slices.BinarySearch(names, listed.ID)
		resting := listed.Inactive() && noneFailed
		if file := installed.fileOf(listed); !named && (listed.Active() || resting) && installed.Has(file) {
			unit := installed.read(h, file)
			unit.ID, unit.LoadState, unit.ActiveState, unit.SubState, unit.Brief = listed.ID, listed.LoadState, listed.ActiveState, listed.SubState, true
			if unit.plain() && !mayBeLooping(h, unit) && !installed.ChangedSince(h, file, reloaded) {
				plain = append(plain, unit)
				continue
			}
		}
		if listed.Found() {
			others = append(others, listed.ID)
		}
	}
	shown, err := Show(ctx, h, slices.Concat(names, others)...)
	units := slices.Concat(shown, plain) // an alias may have led to a plain one: what was shown comes first
	slices.SortStableFunc(units, func(a, b *Unit) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(units, func(a, b *Unit) bool { return a.ID == b.ID }), err
}

// harmlessSocket reports whether u is a socket that has not failed, or one of systemd's own: those fail in many a healthy container.
func (u *Unit) harmlessSocket() bool {
	return path.Ext(u.ID) == ".socket" && (!u.Failed() || strings.HasPrefix(u.ID, "systemd-"))
}

// fileOf names the file that says enough of a listed unit: for an instance at rest, its template.
func (f Files) fileOf(u *Unit) string {
	if template, _, instance := strings.Cut(u.ID, "@"); instance && !u.Active() && !f.Has(u.ID) && !f.Has(u.ID+".d") {
		return template + "@.service"
	}
	return u.ID
}

// plain reports whether systemd's word for a unit can be taken as it is.
func (u *Unit) plain() bool {
	watched := u.SubState == "running" && u.Type != "forking"
	job := u.Type == "oneshot" && !u.MayWrap()
	return u.LoadState == "loaded" && u.PIDFile == "" && (watched || job)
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

// Show returns all that is known of the named units.
func Show(ctx context.Context, h *host.Host, names ...string) ([]*Unit, error) {
	// One name that systemd rejects, or takes for a pattern, would spoil the answer for all.
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return !validName(name) })
	// systemctl and systemd work by turns, so two queries at once take half the time of one.
	const worthAQuery = 8
	batches := slices.Collect(slices.Chunk(names, max(worthAQuery, (len(names)+1)/2)))
	units := make([][]*Unit, len(batches))
	var queries errgroup.Group
	for i, batch := range batches {
		queries.Go(func() (err error) {
			units[i], err = show(ctx, h, batch)
			return err
		})
	}
	err := queries.Wait()
	return slices.Concat(units...), err
}

// ShowWithParts returns one unit, its loaded instances, and its socket if that has failed.
func ShowWithParts(ctx context.Context, h *host.Host, installed Files, name string) ([]*Unit, error) {
	if !validName(name) {
		return nil, nil
	}
	names, stem := []string{name}, strings.TrimSuffix(name, ".service")
	if installed.Has(stem + "@.service") {
		names = append(names, stem+"@*.service")
	}
	if installed.Has(stem + ".socket") {
		names = append(names, stem+".socket")
	}
	units, err := show(ctx, h, names)
	return slices.DeleteFunc(units, func(u *Unit) bool { return u.ID != name && u.harmlessSocket() }), err
}

func show(ctx context.Context, h *host.Host, patterns []string) ([]*Unit, error) {
	shown, err := systemctl(ctx, h, append([]string{"show", "--all", "--property=" + properties, "--"}, patterns...)...)
	return Parse(shown), err
}

// Settings returns those of the named settings of a unit that this systemd shows.
func Settings(ctx context.Context, h *host.Host, unit string, names ...string) (map[string]string, error) {
	shown, err := systemctl(ctx, h, "show", "--all", "--property=Id,"+strings.Join(names, ","), "--", unit)
	settings := map[string]string{}
	for name, values := range parseBlock(shown) {
		settings[name] = values[0]
	}
	return settings, err
}

func systemctl(ctx context.Context, h *host.Host, args ...string) (string, error) {
	answer, err := h.Query(ctx, Tool(h, "systemctl"), append([]string{"--no-pager"}, args...)...)
	if err == nil && (answer.Code != 0 || len(answer.Stdout) == 0) {
		return "", fmt.Errorf("systemctl %s exited %d: %s", args[0], answer.Code, strings.TrimSpace(string(answer.Stderr)))
	}
	return string(answer.Stdout), err
}

// validName follows systemd.unit(5). A template is no unit until it has an instance.
func validName(name string) bool {
	const allowed = `abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:-_.\@`
	lacksAPart := strings.HasPrefix(name, "@") || strings.HasPrefix(name, ".") || strings.Contains(name, "@.")
	return len(name) < 256 && strings.Trim(name, allowed) == "" && !lacksAPart
}
