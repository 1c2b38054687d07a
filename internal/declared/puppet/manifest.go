package puppet

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// `puppet apply` caches no catalog, and its report holds no parameters. But the
// manifest that the report names is on this host, and what it spells out
// literally needs no Puppet to read. Everything else there stays unknown.

// A manifest is the resource declarations of one file.
type manifest struct {
	bodies []body
	// arrows are its `~>` relationships.
	arrows []declared.Refresh
	// edited says that it has changed since the run, so that lines have moved.
	edited bool
}

// A library is the manifests that have been read.
type library struct {
	host      *host.Host
	ran       time.Time
	manifests map[string]manifest
	// A resource default reaches whatever its scope includes, in any file.
	defaultChecks, defaultGuards bool
	// amendsPackages says that a collector or a default may give a package another name or version than its resource
	// does.
	amendsPackages bool
}

func (lib *library) open(file string) manifest {
	m, seen := lib.manifests[file]
	if !seen && source.IsAbs(file) && lib.host.Files.Trusted(file) == nil {
		data, _ := lib.host.Files.ReadFile(file, maxSettings) // an agent's manifests are on its server
		tokens := tokenize(string(textfile.Decode(data)))
		m = parseManifest(tokens)
		m.edited = source.File{Name: file}.Modified(lib.host).After(lib.ran)
		lib.defaultChecks = lib.defaultChecks || setsDefault(tokens, "Service", "true", "hasstatus", "status")
		lib.amendsPackages = lib.amendsPackages || setsDefault(tokens, "Package", "", "ensure", "name")
		lib.defaultGuards = lib.defaultGuards || setsDefault(tokens, "Exec", "false", "creates", "unless", "onlyif", "refreshonly", "schedule")
	}
	lib.manifests[file] = m
	return m
}

// find returns o's declaration. One whose file is unknown is looked for by title in all that are open.
func (lib *library) find(kind string, o declared.Origin) (r resource, edited, ok bool) {
	if o.File != "" {
		m := lib.open(o.File)
		r, ok = m.find(kind, o)
		return r, m.edited, ok
	}
	found := 0
	for file, m := range lib.manifests {
		o.File, m.edited = file, true
		if candidate, ok := m.find(kind, o); ok {
			r, found = candidate, found+1
		}
	}
	return r, true, found == 1
}

// manifestsOf lists the files that some reports name. With them comes each module's
// init.pp, which may declare no resource and yet have one class notify another.
func manifestsOf(reports ...*report) []string {
	files := map[string]bool{}
	for _, rep := range reports {
		for _, r := range rep.all {
			files[r.File] = true
			if module, _, ok := strings.Cut(r.File, "/manifests/"); ok && strings.Contains(module, "/modules/") {
				files[module+"/manifests/init.pp"] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(files))
}

// readManifests fills in a report's resources from their manifests.
func (l *loader) readManifests(rep *report) {
	lib := &library{host: l.Host, ran: rep.Time, manifests: map[string]manifest{}}
	files := manifestsOf(rep)
	if l.Agent != nil && slices.ContainsFunc(rep.services, func(s declared.Service) bool { return s.File == "" }) {
		files = manifestsOf(append(slices.Collect(l.earlier(rep)), rep)...) // a run that changed it named its file
	}
	for _, file := range files {
		m := lib.open(file)
		rep.refreshes = append(rep.refreshes, m.arrows...)
		for _, b := range m.bodies { // classes and defined types have no status in a report
			for _, title := range texts(b.title) {
				if r, ok := referred(reference(b.kind, title)); ok {
					r.Parameters = parameters{Notify: b.attributes["notify"], Subscribe: b.attributes["subscribe"]}
					rep.relate(r)
				}
			}
		}
	}
	eventful := map[string]bool{}
	for _, o := range rep.Outcomes {
		eventful[o.Ref()] = true
	}
	for i, ran := range rep.all {
		if wanted := ran.Kind == declared.ServiceKind || eventful[ran.Ref()] && ran.File != ""; !wanted {
			continue
		}
		if r, _, ok := lib.find(ran.Type, ran.Origin); ok {
			r.partial = lib.defaultGuards
			rep.all[i] = new(r.declaration())
			rep.relate(r)
		}
	}
	rep.resolve()

	// What the run did is proof, and beats a reading of the manifest that it ran.
	prefer := func(edited bool, read, proven string) string {
		if edited {
			return cmp.Or(read, proven)
		}
		return cmp.Or(proven, read)
	}
	for i, ran := range rep.services {
		if r, edited, ok := lib.find("Service", ran.Origin); ok {
			s := r.service(r.File)
			s.TitleOnly, s.Events = opaque(r.Parameters.Name, r.Parameters.HasStatus), ran.Events
			s.Ensure = declared.Ensure(prefer(edited, string(s.Ensure), string(ran.Ensure)))
			s.Enable = declared.Enable(prefer(edited, string(s.Enable), string(ran.Enable)))
			s.Provider = prefer(edited, s.Provider, ran.Provider)
			s.CheckUnknown, s.Settled = opaque(r.Parameters.HasStatus), ran.Settled && opaque(r.Parameters.Ensure)
			rep.services[i] = s
		}
	}
	if lib.defaultChecks {
		for i := range rep.services {
			rep.services[i].CheckUnknown = true
		}
	}
	for i, ran := range rep.packages {
		if r, edited, ok := lib.find("Package", ran.Origin); ok && (!lib.amendsPackages || len(ran.Events) > 0) {
			p := r.pkg()
			p.TitleOnly, p.Events = opaque(r.Parameters.Name), ran.Events
			p.Ensure, p.Provider = prefer(edited, p.Ensure, ran.Ensure), prefer(edited, p.Provider, ran.Provider)
			p.Source = cmp.Or(p.Source, ran.Source)
			rep.packages[i] = p
		}
	}
}

// opaque reports whether any of these parameters is given, but not literally.
func opaque(parameters ...value) bool {
	return slices.ContainsFunc(parameters, func(v value) bool { _, secret := scalar(v); return secret })
}

// find returns the one declaration that can be o's.
func (m manifest) find(kind string, o declared.Origin) (resource, bool) {
	var candidates []body
	for _, b := range m.bodies {
		titles, ok := b.title.([]any)
		if !ok {
			titles = []any{b.title}
		}
		named := slices.ContainsFunc(titles, func(title any) bool { text, _ := scalar(title); return text == o.Title })
		fits := named
		if !m.edited { // so its lines are still those of the run
			here := b.first <= o.Line && o.Line <= b.last
			fits = here && (named || opaque(titles...))
		}
		if fits && strings.EqualFold(b.kind, kind) {
			candidates = append(candidates, b)
		}
	}
	if len(candidates) != 1 || candidates[0].attributes["*"] != nil {
		return resource{}, false
	}
	r := resource{Type: kind, Title: o.Title, File: o.File, Line: o.Line}
	r.Parameters = parametersFrom(func(name string) value { return candidates[0].attributes[name] })
	if m.edited {
		r.Line = candidates[0].first
	}
	return r, true
}
