package systemd

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/parallel"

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

// Show returns all that is known of the named units.
func Show(ctx context.Context, h *host.Host, names ...string) ([]*Unit, error) {
	// One name that systemd rejects, or takes for a pattern, would spoil the answer for all.
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return !validName(name) })
	// systemctl and systemd work by turns, so two queries at once take half the time of one.
	const worthAQuery = 10
	batches := slices.Collect(slices.Chunk(names, max(worthAQuery, (len(names)+1)/2)))
	units := make([][]*Unit, len(batches))
	failures := make([]error, len(batches))
	var queries parallel.Group
	for i, batch := range batches {
		queries.Go(func() { units[i], failures[i] = show(ctx, h, batch) })
	}
	queries.Wait()
	return slices.Concat(units...), cmp.Or(failures...)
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
	return slices.DeleteFunc(units, func(u *Unit) bool { return u.ID != name && u.harmless() }), err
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
