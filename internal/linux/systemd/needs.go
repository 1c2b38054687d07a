package systemd

import (
	"context"
	"path"
	"slices"

	"github.com/hostmend/hostmend/internal/host"
)

// Needs holds units by each of their names.
type Needs map[string]*Unit

// ShowNeeds returns what the units cannot start without, and what those in turn cannot,
// as far as the ones that are active. It makes one query for each remove.
func ShowNeeds(ctx context.Context, h *host.Host, units []*Unit) (_ Needs, err error) {
	needs := Needs{}
	for len(units) > 0 {
		var names []string
		for _, u := range units {
			for _, name := range slices.Concat(u.Requires, u.Requisite) {
				if _, asked := needs[name]; !asked && !u.Active() {
					names, needs[name] = append(names, name), nil
				}
			}
		}
		if units, err = Show(ctx, h, names...); err != nil {
			return nil, err
		}
		for _, u := range units {
			for _, name := range append([]string{u.ID}, u.Names...) {
				needs[name] = u
			}
		}
	}
	return needs, nil
}

// Obstacle returns a unit that keeps u from starting; nil if none is known to.
func (n Needs) Obstacle(u *Unit) *Unit { return n.obstacle(u, map[*Unit]bool{}) }

func (n Needs) obstacle(u *Unit, seen map[*Unit]bool) *Unit {
	for _, name := range slices.Concat(u.Requires, u.Requisite) {
		needed := n[name]
		if needed == nil || needed.Active() || seen[needed] {
			continue
		}
		seen[needed] = true
		// A start waits only for what it is ordered after: see Requires= in systemd.unit(5).
		waits := slices.Contains(u.After, name)
		// systemd starts neither a requisite nor a device.
		staysDown := needed.Failed() || slices.Contains(u.Requisite, name) || path.Ext(name) == ".device"
		if blocks := waits && staysDown; blocks || needed.LoadState != "loaded" {
			return needed
		}
		if further := n.obstacle(needed, seen); further != nil && (waits || further.LoadState != "loaded") {
			return further
		}
	}
	return nil
}
