package declared

import (
	"cmp"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
)

// EveryRun is how many runs in a row show that a change is no chance.
const EveryRun = 3

// A Repeat is a resource that run after run changes.
type Repeat struct {
	Resource
	// Changes are the last run's.
	Changes []Event
	// Runs is how many in a row are known to have done so, the last one included.
	Runs int
	// Varies says that the change was not the same each time, as with a file whose declared content differs.
	Varies bool
	// Suspects is set for a service that is restarted each time. One of these repeats causes that,
	// and no source tells which.
	Suspects []string
}

// An outcomeKey tells apart the files that share a reference, as those within one folder do.
type outcomeKey struct{ ref, name string }

func (o Outcome) key() outcomeKey { return outcomeKey{o.Ref(), o.Name} }

// Streaks returns each change of the run, with how many runs in a row have made it.
// A run that left the resource alone ends the count.
func (r *Run) Streaks() []Repeat {
	earlier := make([]map[outcomeKey][]Event, len(r.Earlier))
	for i, run := range r.Earlier {
		earlier[i] = map[outcomeKey][]Event{}
		for _, o := range run.Outcomes {
			earlier[i][o.key()] = o.Changes()
		}
	}

	var streaks []Repeat
	for _, o := range r.Outcomes {
		streak := Repeat{Resource: o.Resource, Changes: o.Changes(), Runs: 1}
		if len(streak.Changes) == 0 {
			continue
		}
		for _, run := range earlier {
			before := run[o.key()]
			if len(before) == 0 {
				break
			}
			streak.Runs++
			streak.Varies = streak.Varies || !slices.ContainsFunc(streak.Changes, func(e Event) bool {
				return slices.ContainsFunc(before, e.repeats)
			})
		}
		streaks = append(streaks, streak)
	}
	return streaks
}

// Repeats returns the changes that the run's history shows to be no chance.
func (r *Run) Repeats() []Repeat {
	if len(r.Earlier) == 0 {
		return nil
	}
	return slices.DeleteFunc(r.Streaks(), func(streak Repeat) bool {
		// Twice may be chance, unless no run is known in which it did not happen.
		twice := streak.Runs == 2 && len(r.Earlier) == 1 && !streak.Varies
		return streak.Runs < EveryRun && !twice
	})
}

// Doubts returns the evidence that weakens what its history shows.
func (r *Run) Doubts() []string {
	if r.HistoryFrom == "" {
		return nil
	}
	return []string{"The earlier runs are known from " + r.HistoryFrom + ", which any user can write to."}
}

// UnlessQuiet returns a finding which foretells that every run changes the service.
// It is a note if the last run did not.
func (s Service) UnlessQuiet(f finding.Finding) finding.Finding {
	if s.Quiet {
		f.Severity = finding.Note
		f.Evidence = append(slices.Clip(f.Evidence), "But "+string(s.Manager)+"'s last run changed nothing on it.")
	}
	return f
}

// repeats allows for a file that is found with other content each time, and for a log that gives no values.
func (e Event) repeats(earlier Event) bool {
	sameStart := e.From == earlier.From || e.Property == "content"
	return e.Property == earlier.Property && (earlier.To == "" || e.To == earlier.To && sameStart)
}

// addRepeats records a run's, and blames them for each restart that every run makes for no known resource.
func (s *State) addRepeats(run *Run) {
	repeats := run.Repeats()
	s.Repeats = append(s.Repeats, repeats...)
	for _, o := range run.Outcomes {
		if !o.Notified || slices.ContainsFunc(s.Refreshes, func(r Refresh) bool { return r.To == o.Ref() }) {
			continue
		}
		restart := Repeat{Resource: o.Resource, Runs: run.timesNotified(o.Ref())}
		for _, r := range repeats {
			if r.Runs >= EveryRun && r.Kind != ServiceKind && !slices.Contains(restart.Suspects, r.Ref()) {
				restart.Suspects = append(restart.Suspects, r.Ref())
			}
		}
		switch {
		case restart.Runs < EveryRun, len(restart.Suspects) == 0:
		case len(restart.Suspects) == 1:
			s.Refreshes = append(s.Refreshes, Refresh{From: restart.Suspects[0], To: o.Ref()})
		default:
			s.Repeats = slices.Insert(s.Repeats, 0, restart)
		}
	}
}

// timesNotified counts the runs in a row, from this one back, in which a resource was.
func (r *Run) timesNotified(ref string) int {
	quiet := slices.IndexFunc(r.Earlier, func(run *Run) bool {
		return !slices.ContainsFunc(run.Outcomes, func(o Outcome) bool { return o.Notified && o.Ref() == ref })
	})
	return cmp.Or(quiet+1, len(r.Earlier)+1)
}
