package scene

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// units hold what `systemctl show` says of each: the values of each property.
type units map[string]map[string][]string

// readUnit reads a unit's properties. They replace those of the same names that it has already.
func (s *Scene) readUnit(name, content string) error {
	if s.units == nil {
		s.units = units{}
	}
	if s.units[name] == nil {
		s.units[name] = map[string][]string{"Id": {name}, "Names": {name}, "LoadState": {"loaded"}, "Result": {"success"}}
	}
	given := map[string][]string{}
	for line := range strings.Lines(strings.TrimSpace(content)) {
		key, value, ok := strings.Cut(strings.TrimSpace(line), "=")
		if !ok && strings.Contains(key, " ") {
			return fmt.Errorf("%q is no Property=value", line)
		} else if !ok {
			given[key] = nil // as an older systemd lacks it
			continue
		}
		given[key] = append(given[key], value)
	}
	maps.Copy(s.units[name], given)
	return s.readFile("/run/systemd/system/", "")
}

// answer is systemctl's, to list-units and show.
func (u units) answer(args []string) (said string, known bool) {
	var b strings.Builder
	switch {
	case slices.Contains(args, "list-units"):
		b.WriteString("\n")
		for _, name := range slices.Sorted(maps.Keys(u)) {
			if !strings.HasSuffix(name, ".target") && !strings.HasSuffix(name, ".device") {
				fmt.Fprintln(&b, name, strings.Join(slices.Concat(u[name]["LoadState"], u[name]["ActiveState"], u[name]["SubState"]), " "))
			}
		}
	case slices.Contains(args, "show"):
		for _, name := range args[slices.Index(args, "--")+1:] {
			unit := u.named(name)
			for _, key := range slices.Sorted(maps.Keys(unit)) {
				for _, value := range unit[key] {
					fmt.Fprintf(&b, "%s=%s\n", key, value)
				}
			}
			b.WriteString("\n")
		}
	default:
		return "", false
	}
	return b.String(), true
}

func (u units) named(name string) map[string][]string {
	for id, unit := range u {
		if id == name || slices.Contains(strings.Fields(unit["Names"][0]), name) {
			return unit
		}
	}
	return map[string][]string{"Id": {name}, "LoadState": {"not-found"}, "ActiveState": {"inactive"}, "SubState": {"dead"}}
}
