package sequence

import (
	"cmp"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
)

// Declare adds to state what the steps leave declared. For each property, the last step that sets it wins.
func Declare(state *declared.State, steps []Step) {
	var services table[declared.Service]
	var packages table[declared.Package]
	listed := map[string]bool{}
	markRestarts(steps)
	for _, step := range steps {
		if !listed[step.Ref()] {
			listed[step.Ref()], state.Resources = true, append(state.Resources, new(step.Resource))
		}
		if step.Kind == declared.FileKind && step.Name != "" {
			if state.Files == nil {
				state.Files = map[string]*declared.Origin{}
			}
			state.Files[step.Name] = new(step.Origin)
		}
		step.declareService(&services)
		list := members(step.Packages)
		for _, p := range step.Packages {
			if p.List == nil {
				p.List = list
			}
			// Which of several packages changed is not told.
			if p.Origin = step.Origin; len(step.Packages) == 1 || step.Result == Failed {
				p.Events = step.events()
			}
			p.Content = step.Result == Unchanged
			packages.put(p.Key(), p)
			if p.Ensure == "absent" && step.Result != Failed {
				delete(services.rows, p.Name) // a service goes with the package of its name
			}
		}
	}
	state.Services, state.Packages = append(state.Services, services.inOrder()...), append(state.Packages, packages.inOrder()...)
}

// members returns the list that some packages make; nil for one alone.
func members(packages []declared.Package) (list []declared.Member) {
	if len(packages) == 1 {
		return nil
	}
	for _, p := range packages {
		list = append(list, declared.Member{Name: p.Name, Ensure: p.Ensure})
	}
	return list
}

func (s Step) declareService(services *table[declared.Service]) {
	key := declared.Service{Name: s.Name}.Key()
	earlier, known := services.rows[key]
	if s.Unmasks && earlier.Enable == declared.Masked {
		earlier.Enable = ""
		services.put(key, earlier)
	}
	service := s.Service
	if service.Name == "" {
		return
	}
	service.Origin, service.Events, service.Unreported = s.Origin, s.events(), s.Result == Unknown
	service.Restarted = s.Refresh && service.Ensure == declared.Running
	if known {
		service = followedBy(earlier, service)
	}
	services.put(key, service)
}

// A table keeps the last row of each key, in the order in which the keys first came.
type table[T any] struct {
	keys []string
	rows map[string]T
}

func (t *table[T]) put(key string, row T) {
	if t.rows == nil {
		t.rows = map[string]T{}
	}
	t.keys, t.rows[key] = append(t.keys, key), row
}

// inOrder empties the table.
func (t *table[T]) inOrder() (all []T) {
	for _, key := range t.keys {
		if row, there := t.rows[key]; there {
			all = append(all, row)
			delete(t.rows, key)
		}
	}
	return all
}

// followedBy takes the origin, and the way of checking, from the step that last set the state.
func followedBy(earlier, later declared.Service) declared.Service {
	s := later
	if later.Ensure == "" && earlier.Ensure != "" {
		s = earlier
	}
	if later.Ensure == "" || later.Enable == "" && earlier.Enable != "" { // both have a say
		s.Trust = max(earlier.Trust, later.Trust)
	}
	s.Enable, s.Events = cmp.Or(later.Enable, earlier.Enable), slices.Compact(slices.Concat(earlier.Events, later.Events))
	s.Restarted = s.Restarted && (earlier.Restarted || earlier.Ensure != declared.Running)
	s.Account = cmp.Or(later.Account, earlier.Account)
	s.TitleOnly, s.Optional = earlier.TitleOnly && later.TitleOnly, earlier.Optional && later.Optional
	return s
}
