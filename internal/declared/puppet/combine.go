package puppet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
)

// combine makes one account of a catalog and a report, either of which may be
// nil. Where they disagree the catalog wins, unless it is outdated.
func (l *loader) combine(cat *catalog, rep *report, outdated bool) {
	if cat != nil {
		l.Services, l.Packages, l.Files = cat.services, cat.packages, cat.files
	}
	if rep == nil {
		return
	}
	l.Runs = []*declared.Run{&rep.Run}
	l.Services = merge(l.Services, rep.services, func(s declared.Service) string { return s.Resource }, func(s *declared.Service, ran declared.Service) {
		s.Events, s.Provider = ran.Events, cmp.Or(s.Provider, ran.Provider)
		if outdated && !ran.TitleOnly {
			*s = ran
		} else if outdated {
			s.Ensure, s.Enable = cmp.Or(ran.Ensure, s.Ensure), cmp.Or(ran.Enable, s.Enable)
			s.Origin, s.Provider = ran.Origin, cmp.Or(ran.Provider, s.Provider)
		}
	})
	l.Packages = merge(l.Packages, rep.packages, func(p declared.Package) string { return p.Resource }, func(p *declared.Package, ran declared.Package) {
		p.Events, p.Provider = ran.Events, cmp.Or(p.Provider, ran.Provider)
		if outdated && !ran.TitleOnly {
			*p = ran
		} else if outdated {
			p.Origin, p.Ensure = ran.Origin, cmp.Or(ran.Ensure, p.Ensure)
		}
	})
	if cat == nil {
		l.Files = rep.files
	} else if outdated {
		maps.Copy(l.Files, rep.files)
	}
}

// merge updates the members of base that more has too, and appends the rest.
func merge[T any](base, more []T, key func(T) string, update func(*T, T)) []T {
	base = slices.Clip(base)
	index := make(map[string]int, len(base))
	for i, member := range base {
		index[key(member)] = i
	}
	for _, member := range more {
		if i, ok := index[key(member)]; ok {
			update(&base[i], member)
		} else {
			index[key(member)] = len(base)
			base = append(base, member)
		}
	}
	return base
}
