package systemd

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

// This file works out what else a start or a stop would do, by the dependencies of systemd.unit(5).

var (
	// pulledIn are started with a unit, conflicting are stopped for it, and dependent are stopped with it.
	pulledIn    = []string{"Requires", "BindsTo", "Wants", "Upholds"}
	conflicting = []string{"Conflicts", "ConflictedBy"}
	dependent   = []string{"RequiredBy", "RequisiteOf", "BoundBy", "ConsistsOf", "PropagatesStopTo"}
	// needing keep a unit with StopWhenUnneeded=yes up.
	needing = []string{"WantedBy", "RequiredBy", "BoundBy", "UpheldBy"}
)

// ReachOfStart returns the other units that a start of these would start, and those that it would stop.
func ReachOfStart(ctx context.Context, h *host.Host, names ...string) (starts, stops []string, err error) {
	// What an active target wants is the whole system's start-up, and no part of this one.
	counts := func(b block) bool { return path.Ext(b.id()) != ".target" || !b.up() }
	started, err := follow(ctx, h, names, pulledIn, counts)
	if err != nil {
		return nil, nil, err
	}
	var rivals []string
	for _, b := range started {
		rivals = append(rivals, b.lists(conflicting)...)
	}
	started = slices.DeleteFunc(started, func(b block) bool { return b.up() || b.text("LoadState") != "loaded" })
	stopped, err := follow(ctx, h, rivals, dependent, block.up)
	return namesOf(started, names...), namesOf(stopped, names...), err
}

// ReachOfRestart returns the other units that are restarted with this one.
func ReachOfRestart(ctx context.Context, h *host.Host, name string) ([]string, error) {
	restarted, err := dependents(ctx, h, name)
	return namesOf(restarted, name), err
}

// ReachOfStop returns the other units that are stopped with this one, or because nothing needs them any more.
func ReachOfStop(ctx context.Context, h *host.Host, name string) ([]string, error) {
	stopped, err := dependents(ctx, h, name)
	if err != nil {
		return nil, err
	}
	var needed []string
	for _, b := range stopped {
		needed = append(needed, b.lists(pulledIn)...)
	}
	spare, err := follow(ctx, h, needed, pulledIn, func(b block) bool {
		return b.up() && b.text("StopWhenUnneeded") == "yes"
	})
	for _, b := range spare {
		users, usersErr := follow(ctx, h, b.lists(needing), nil, block.up)
		if err = cmp.Or(err, usersErr); len(namesOf(users, namesOf(stopped)...)) == 0 {
			stopped = append(stopped, b)
		}
	}
	return namesOf(stopped, name), err
}

func dependents(ctx context.Context, h *host.Host, name string) ([]block, error) {
	return follow(ctx, h, []string{name}, dependent, func(b block) bool { return b.up() || b.id() == name })
}

// follow returns the units that count, from some first ones along some dependencies, to the end.
// It makes one query for each remove.
func follow(
	ctx context.Context, h *host.Host, names, along []string, counts func(block) bool,
) (reached []block, _ error) {
	asked := map[string]bool{}
	wanted := "--property=Id,LoadState,ActiveState,StopWhenUnneeded," +
		strings.Join(slices.Concat(pulledIn, conflicting, dependent, needing), ",")
	for {
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		names = slices.DeleteFunc(names, func(name string) bool { return asked[name] || !validName(name) })
		if len(names) == 0 {
			return reached, nil
		}
		for _, name := range names {
			asked[name] = true
		}
		shown, err := systemctl(ctx, h, append([]string{"show", wanted, "--"}, names...)...)
		if err != nil {
			return nil, err
		}
		names = nil
		for text := range strings.SplitSeq(shown, "\n\n") {
			if b := parseBlock(text); b.id() != "" && counts(b) {
				reached, names = append(reached, b), append(names, b.lists(along)...)
			}
		}
	}
}

func (b block) id() string { return b.text("Id") }

// up reports whether the unit is active, or on its way there.
func (b block) up() bool {
	return b.text("ActiveState") != "inactive" && b.text("ActiveState") != "failed"
}

func (b block) lists(keys []string) (names []string) {
	for _, key := range keys {
		names = append(names, b.list(key)...)
	}
	return names
}

func namesOf(units []block, except ...string) (names []string) {
	for _, b := range units {
		if !slices.Contains(except, b.id()) {
			names = append(names, b.id())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Also returns the other units that are enabled and disabled with this one, to the end.
func (f Files) Also(h *host.Host, name string) []string {
	units := []string{name}
	for i := 0; i < len(units); i++ {
		for _, file := range f.paths(h, units[i]) {
			for key, value := range assignments(text(h, file), "Install") {
				for also := range strings.FieldsSeq(value) {
					if key == "Also" && !slices.Contains(units, also) {
						units = append(units, also)
					}
				}
			}
		}
	}
	return units[1:]
}

// Conditional reports whether the unit has a Condition…=, an Assert…= or an ExecCondition=.
func (u *Unit) Conditional(h *host.Host) bool {
	for _, file := range append([]string{u.FragmentPath}, u.DropInPaths...) {
		for _, key := range Keys(h, file) {
			if strings.Contains(key, "Condition") || strings.HasPrefix(key, "Assert") {
				return true
			}
		}
	}
	return false
}
