package puppet

import (
	"cmp"

	"github.com/hostmend/hostmend/internal/declared"
)

// combine makes one account of a catalog and a report, either of which may be nil, and
// returns the resources of the last run. Where they disagree the catalog wins, unless it is outdated.
func (l *loader) combine(cat *catalog, rep *report, outdated bool) *graph {
	known := &graph{}
	if cat != nil {
		l.Services, l.Packages, known = cat.services, cat.packages, &cat.graph
		l.addFiles(known)
	}
	if rep != nil {
		if cat == nil || outdated {
			known = &rep.graph
			l.addFiles(known)
		}
		known.describe(rep.Outcomes)
		l.addRun(rep, outdated)
	}
	l.findLists()
	l.Resources, l.Refreshes, l.Memberships = known.all, known.refreshes, known.memberships
	return known
}

// findLists takes the packages that are declared on one line for the titles of one resource.
func (l *loader) findLists() {
	lists := map[declared.Origin][]declared.Member{}
	place := func(p declared.Package) declared.Origin { return declared.Origin{File: p.File, Line: p.Line} }
	for _, p := range l.Packages {
		lists[place(p)] = append(lists[place(p)], declared.Member{Name: p.Name, Ensure: p.Ensure})
	}
	for i, p := range l.Packages {
		if list := lists[place(p)]; len(list) > 1 && p.Line > 0 {
			l.Packages[i].List = list
		}
	}
}

func (l *loader) addFiles(g *graph) {
	if l.Files == nil {
		l.Files = make(map[string]*declared.Origin, len(g.all))
	}
	for _, r := range g.all {
		if r.Kind == declared.FileKind {
			l.Files[cmp.Or(r.Name, r.Title)] = &r.Origin
		}
	}
}

func (l *loader) addRun(rep *report, outdated bool) {
	type service = declared.Service
	type pkg = declared.Package
	l.Ran(&rep.Run)
	l.Services = declared.Merge(l.Services, rep.services, service.Ref, func(s, ran service) service {
		s.Events, s.Provider = ran.Events, cmp.Or(s.Provider, ran.Provider)
		if outdated && !ran.TitleOnly {
			return ran
		} else if outdated {
			s.Ensure, s.Enable = cmp.Or(ran.Ensure, s.Ensure), cmp.Or(ran.Enable, s.Enable)
			s.Origin, s.Provider = withFile(ran.Origin, s.Origin), cmp.Or(ran.Provider, s.Provider)
		}
		return s
	})
	l.Packages = declared.Merge(l.Packages, rep.packages, pkg.Ref, func(p, ran pkg) pkg {
		p.Events, p.Provider = ran.Events, cmp.Or(p.Provider, ran.Provider)
		if outdated && !ran.TitleOnly {
			return ran
		} else if outdated {
			p.Origin, p.Ensure = withFile(ran.Origin, p.Origin), cmp.Or(ran.Ensure, p.Ensure)
		}
		return p
	})
}

// withFile returns o, unless only other knows its file.
func withFile(o, other declared.Origin) declared.Origin {
	if o.File == "" {
		return other
	}
	return o
}
