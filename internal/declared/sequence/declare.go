package sequence

import (
	"cmp"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
)

// Declare gives state what the steps leave declared. For each property, the last step that sets it wins.
func Declare(state *declared.State, steps []Step) {
	services, packages := map[string]declared.Service{}, map[string]declared.Package{}
	var serviceKeys, packageKeys []string
	listed := map[string]bool{}
	state.Files = map[string]*declared.Origin{}
	markRestarts(steps)
	for _, step := range steps {
		if !listed[step.Ref()] {
			listed[step.Ref()], state.Resources = true, append(state.Resources, new(step.Resource))
		}
		if step.Kind == declared.FileKind && step.Name != "" {
			state.Files[step.Name] = new(step.Origin)
		}
		key := declared.Service{Name: step.Name}.Key()
		if s, declares := step.amend(services[key]); declares {
			services[key], serviceKeys = s, append(serviceKeys, key)
		}
		var list []declared.Member
		for _, p := range step.Packages {
			list = append(list, declared.Member{Name: p.Name, Ensure: p.Ensure})
		}
		for _, p := range step.Packages {
			if p.List == nil && len(list) > 1 {
				p.List = list
			}
			// Which of several packages changed is not told.
			if p.Origin = step.Origin; len(list) == 1 || step.Result == Failed {
				p.Events = step.events()
			}
			p.Content = step.Result == Unchanged
			packages[p.Key()], packageKeys = p, append(packageKeys, p.Key())
			if p.Ensure == "absent" && step.Result != Failed {
				delete(services, p.Name) // a service goes with the package of its name
			}
		}
	}
	state.Services, state.Packages = drain(services, serviceKeys), drain(packages, packageKeys)
}

// amend returns the step's service, given what earlier steps declared of it, and whether the step has a say in it.
func (s Step) amend(earlier declared.Service) (declared.Service, bool) {
	unmasks := s.Unmasks && earlier.Enable == declared.Masked
	if unmasks {
		earlier.Enable = ""
	}
	service := s.Service
	if service.Name == "" {
		return earlier, unmasks
	}
	service.Origin, service.Events, service.Unreported = s.Origin, s.events(), s.Result == Unknown
	service.Restarted = s.Refresh && service.Ensure == declared.Running
	if earlier.Name != "" {
		service = followedBy(earlier, service)
	}
	return service, true
}

// drain empties a table, and returns its rows in the order in which their keys first came.
func drain[T any](table map[string]T, keys []string) (rows []T) {
	for _, key := range keys {
		if row, there := table[key]; there {
			rows = append(rows, row)
			delete(table, key)
		}
	}
	return rows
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
