package declared

import (
	"cmp"
	"slices"
	"strings"
)

// A Chain is the way by which a change to one resource reaches a service, or something that then fails.
type Chain struct {
	// Links are the resources and groups on the way, and End the one that is reached.
	Links []string
	End   string
	// Fails says that End could not be refreshed in the last run.
	Fails bool
}

// String gives "Class[Web] → Service[nginx]".
func (c Chain) String() string { return strings.Join(append(slices.Clip(c.Links), c.End), " → ") }

const (
	// maxEnds is how many chains, the shortest ones, are kept for one resource.
	maxEnds = 4
	// maxLinks is how many links of one are named.
	maxLinks = 5
)

// A step is a resource as it changes, or as it is told to refresh. For a group the two
// differ: a change leaves it from any member, and a refresh enters it for all.
type step struct {
	ref       string
	refreshed bool
}

// A route is the next step on the shortest way to an end.
type route struct {
	end  string
	next step
}

// Chains knows what each resource's changes lead to.
type Chains struct {
	routes map[step][]route
	fails  map[string]bool
}

// Chains follows the refreshes backwards from every service, so that the cost is
// that of one walk however many resources are asked about, and a cycle is no matter.
func (s *State) Chains() Chains {
	causes := map[step][]step{}
	link := func(from, to step) { causes[to] = append(causes[to], from) }
	for _, r := range s.Refreshes {
		link(step{ref: r.From}, step{r.To, true})
	}
	for _, m := range s.Memberships {
		link(step{ref: m.Member}, step{ref: m.Group})
		link(step{m.Group, true}, step{m.Member, true})
	}
	passOn := func(ref string) { link(step{ref, true}, step{ref: ref}) }
	for _, r := range s.Resources {
		if r.Kind == CommandKind || r.Kind == ServiceKind {
			passOn(r.Ref())
		}
	}

	c := Chains{routes: map[step][]route{}, fails: map[string]bool{}}
	type visit struct {
		at  step
		end string
	}
	var queue []visit
	reach := func(at step, end string, next step) {
		known := c.routes[at]
		if len(known) < maxEnds && !slices.ContainsFunc(known, func(r route) bool { return r.end == end }) {
			c.routes[at], queue = append(known, route{end, next}), append(queue, visit{at, end})
		}
	}
	for _, run := range s.Runs {
		for _, o := range run.Outcomes {
			if o.Refreshed {
				passOn(o.Ref())
			}
			if o.Notified {
				reach(step{o.Ref(), true}, o.Ref(), step{})
			}
			if o.Refreshed && o.Failed() {
				c.fails[o.Ref()] = true
				reach(step{o.Ref(), true}, o.Ref(), step{})
			}
		}
	}
	for _, service := range s.Services {
		if service.Ensure != Stopped && service.Resource != "" { // a stopped one is not restarted
			reach(step{service.Resource, true}, service.Resource, step{})
		}
	}
	for i := 0; i < len(queue); i++ {
		for _, cause := range causes[queue[i].at] {
			reach(cause, queue[i].end, queue[i].at)
		}
	}
	return c
}

// From returns the chains that start with a change to a resource, shortest first.
func (c Chains) From(ref string) (chains []Chain) {
	for _, first := range c.routes[step{ref: ref}] {
		if first.end == ref {
			continue
		}
		chain := Chain{End: first.end, Fails: c.fails[first.end]}
		for at := first.next; at.ref != first.end; at = c.next(at, first.end) {
			if len(chain.Links) == maxLinks {
				chain.Links = append(chain.Links, "…")
				break
			}
			chain.Links = slices.Compact(append(chain.Links, at.ref))
		}
		chains = append(chains, chain)
	}
	return chains
}

func (c Chains) next(at step, end string) step {
	routes := c.routes[at]
	return routes[slices.IndexFunc(routes, func(r route) bool { return r.end == end })].next
}

// Effect words what a chain does: "Class[Web] → Service[nginx] restarts".
func (c Chain) Effect() string {
	if c.Fails {
		return c.String() + " fails to refresh"
	}
	return c.String() + " restarts"
}

// Tell finishes a sentence about a resource that changes on every run with where that
// leads. More has a sentence for each further chain.
func Tell(root string, chains []Chain) (sentence string, more []string) {
	for _, c := range chains {
		if sentence != "" {
			more = append(more, "Also → "+c.Effect()+".")
		}
		sentence = cmp.Or(sentence, root+" → "+c.Effect()+" on every run.")
	}
	return cmp.Or(sentence, root+", so every run makes a change."), more
}
