package systemd

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

// This file finds ordering cycles before a boot meets them. To ask systemd for the whole order would
// take a second, so the files of the enabled units raise the suspicion, and systemd confirms it.

// An order maps each unit to those that it starts after.
type order map[string][]string

// bootOrder is that of the targets in bootup(7).
var bootOrder = order{
	"graphical.target": {"multi-user.target"}, "multi-user.target": {"basic.target"},
	"basic.target": {"sysinit.target", "sockets.target"}, "sockets.target": nil,
	"sysinit.target": {"local-fs.target"}, "local-fs.target": nil, "network-online.target": {"network.target"},
}

// Cycles returns, for each unit that a boot would have to start after itself, the units on the way round.
// The unit comes first, and each starts after the next.
func (f Files) Cycles(ctx context.Context, h *host.Host, links Links) map[string][]string {
	after, pulled := f.bootOrder(h, links)
	cycles := map[string][]string{}
	for _, name := range pulled {
		if path.Ext(name) == ".target" || cycles[name] != nil {
			continue
		}
		if cycle := after.wayTo(name, name, map[string]bool{}); cycle != nil && confirmed(ctx, h, cycle, pulled) {
			for i, member := range cycle {
				cycles[member] = slices.Concat(cycle[i:], cycle[:i])
			}
		}
	}
	return cycles
}

// bootOrder reads the units that are enabled and those that they pull in, which it also returns.
func (f Files) bootOrder(h *host.Host, links Links) (after order, pulled []string) {
	after = order{}
	for target, earlier := range bootOrder {
		after[target] = slices.Clone(earlier)
	}
	for _, name := range slices.Sorted(maps.Keys(links)) {
		enables := func(folder string) bool {
			_, boots := bootOrder[wanter(folder)]
			return boots && strings.HasPrefix(folder, "/etc/")
		}
		if slices.ContainsFunc(links[name], enables) {
			pulled = append(pulled, name)
		}
	}
	for i := 0; i < len(pulled); i++ {
		name, said := pulled[i], block{}
		for _, file := range f.paths(h, name) {
			for key, value := range assignments(text(h, file), "Unit") {
				said[key] = append(said[key], strings.Fields(value)...)
			}
		}
		after[name] = append(after[name], said["After"]...)
		for _, later := range said["Before"] {
			after[later] = append(after[later], name)
		}
		for _, other := range slices.Concat(said["Wants"], said["Requires"], said["BindsTo"]) {
			if !slices.Contains(pulled, other) {
				pulled = append(pulled, other)
			}
		}
		masked := len(said) == 0 && text(h, f[name]) == ""
		if masked || said.text("DefaultDependencies") == "no" || path.Ext(name) == ".target" {
			continue
		}
		if after[name] = append(after[name], "sysinit.target"); path.Ext(name) == ".service" {
			after[name] = append(after[name], "basic.target")
		}
		for _, folder := range links[name] { // a target waits for what it wants, unless that waits for it
			if by := wanter(folder); path.Ext(by) == ".target" && !slices.Contains(said["After"], by) {
				after[by] = append(after[by], name)
			}
		}
	}
	return after, pulled
}

// wayTo returns the units from one on, up to that which starts after the goal; nil if there is no way.
func (o order) wayTo(from, goal string, seen map[string]bool) []string {
	seen[from] = true
	for _, earlier := range o[from] {
		if earlier == goal && from != goal {
			return []string{from}
		}
		if seen[earlier] {
			continue
		}
		if rest := o.wayTo(earlier, goal, seen); rest != nil {
			return append([]string{from}, rest...)
		}
	}
	return nil
}

// confirmed reports whether systemd has each step of a cycle, and a boot starts each of its units.
func confirmed(ctx context.Context, h *host.Host, cycle, pulled []string) bool {
	units, _ := Show(ctx, h, cycle...) // unanswered, nothing is confirmed
	for i, name := range cycle {
		_, boots := bootOrder[name]
		next := cycle[(i+1)%len(cycle)]
		follows := func(u *Unit) bool {
			starts := slices.Contains(pulled, name) || u.Active() || boots && !strings.HasPrefix(name, "network")
			return u.ID == name && u.LoadState == "loaded" && starts && slices.Contains(u.After, next)
		}
		if !slices.ContainsFunc(units, follows) {
			return false
		}
	}
	return true
}
