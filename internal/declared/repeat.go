package declared

import (
	"cmp"
	"slices"
)

// A Repeat is a resource that run after run changes in the same way.
type Repeat struct {
	Resource
	// Changes are the last run's.
	Changes []Event
	// Runs is how many in a row are known to have done so, the last one included.
	Runs int
	// Varies says that it is a file whose declared content was another each time.
	Varies bool
}

// Streaks returns each change of the run, with how many runs in a row have made it.
// A run that left the resource alone ends the count.
func (r *Run) Streaks() []Repeat {
	earlier := make([]map[[2]string][]Event, len(r.Earlier))
	key := func(o Outcome) [2]string { // the files within one folder share a reference
		if o.Within {
			return [2]string{o.Ref(), o.Name}
		}
		return [2]string{cmp.Or(o.Ref(), o.Name)}
	}
	for i, run := range r.Earlier {
		earlier[i] = map[[2]string][]Event{}
		for _, o := range run.Outcomes {
			earlier[i][key(o)] = o.Changes()
		}
	}

	var streaks []Repeat
	for _, o := range r.Outcomes {
		streak := Repeat{Resource: o.Resource, Changes: o.Changes(), Runs: 1}
		for _, run := range earlier {
			if !anyPair(streak.Changes, run[key(o)], sameChange) {
				if !anyPair(streak.Changes, run[key(o)], bothContent) {
					break
				}
				streak.Varies = true
			}
			streak.Runs++
		}
		if len(streak.Changes) > 0 {
			streaks = append(streaks, streak)
		}
	}
	return streaks
}

// Repeats returns the changes that the run's history shows to be no chance.
func (r *Run) Repeats() []Repeat {
	return slices.DeleteFunc(r.Streaks(), func(streak Repeat) bool {
		// Twice may be chance, unless no run is known in which it did not happen.
		always := streak.Runs == 1+len(r.Earlier) && !streak.Varies
		return streak.Runs < 2 || streak.Runs == 2 && !always
	})
}

func anyPair(a, b []Event, match func(a, b Event) bool) bool {
	return slices.ContainsFunc(a, func(e Event) bool {
		return slices.ContainsFunc(b, func(other Event) bool { return match(e, other) })
	})
}

func bothContent(a, b Event) bool { return a.Property == "content" && b.Property == "content" }

// sameChange allows for a file that is found with other content each time.
func sameChange(a, b Event) bool {
	sameStart := a.From == b.From || bothContent(a, b)
	return a.Property == b.Property && a.To == b.To && sameStart
}
