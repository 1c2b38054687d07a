// Package why gathers all that a report says of one service or package.
package why

import (
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/lists"
)

// A Page is a report that holds only what bears on one name. Its Services are
// that name's: one, or several where a unit has instances or launchd has a label in several domains.
type Page struct {
	// Name is the service's own, which need not be the one that was asked for.
	Name    string          `json:"name"`
	Verdict finding.Verdict `json:"verdict"`
	// Declared is what the manager was told; empty if it was told nothing.
	Declared string `json:"declared"`
	finding.Report
}

// A Declaration is a service or package that a manager was told of. A report
// need not mention it: an image has no running state, and not every provider is examined.
type Declaration struct {
	Name, Title string
	// Resource is the reference that findings about it carry: "Package[nginx]".
	Resource string
	// Says is the declared account: "present (Package[nginx], site.pp:3)".
	Says string
	// Source is a package's installer, which findings about its share have as their subject.
	Source string
}

// About returns the page on name, and whether the report or the declarations know it.
// Shipped are the services of a package of that name.
func About(name string, r finding.Report, declarations []Declaration, shipped ...string) (Page, bool) {
	t := newTarget(r.Host.OS, append(shipped, name)...)
	page := Page{Name: name, Report: r}
	for _, d := range declarations {
		if t.is(d.Name) || t.is(d.Title) || t.is(d.Resource) {
			page.Name, page.Declared = d.Name, d.Says
			t.add(d.Name, d.Resource, d.Source)
		}
	}
	services := lists.Where(r.Services, func(s finding.Service) bool {
		return t.isService(s) || slices.ContainsFunc(s.Pidfiles, t.is)
	})
	for _, whole := range services {
		isNewPart := func(s finding.Service) bool {
			return !t.is(s.Name) && systemd.IsPart(s.Name, strings.TrimSuffix(whole.Name, "@"))
		}
		services = append(services, lists.Where(r.Services, isNewPart)...)
	}
	own, declared := page.Name, page.Declared
	known := page.narrow(t, services)
	if len(shipped) > 0 && (declared != "" || !newTarget(r.Host.OS, name).is(page.Name)) {
		page.Name, page.Declared = own, declared // the package heads the page
	}
	return page, known || page.Declared != ""
}

// Of returns the page on one of a report's services.
func Of(s finding.Service, r finding.Report) Page {
	page := Page{Report: r}
	page.narrow(newTarget(r.Host.OS), []finding.Service{s})
	return page
}

// Idle reports whether the page is about one service, with no process, and no finding but notes.
func (p *Page) Idle() bool {
	return len(p.Services) == 1 && len(p.Services[0].Processes)+len(p.Ignored) == 0 && !p.Reaches(finding.Warning)
}

// narrow drops what is about neither t nor its services, and reports whether anything is.
func (p *Page) narrow(t target, services []finding.Service) (known bool) {
	var ids []string
	for _, s := range slices.Backward(services) {
		p.Name, p.Declared, ids = s.Name, s.Declared, append(ids, s.Findings...)
		t.add(slices.Concat([]string{s.Name, s.Resource}, s.Aliases, s.Pidfiles)...)
	}
	isAbout := func(f finding.Finding) bool {
		return slices.Contains(ids, f.ID) || t.is(f.Subject) || t.is(f.Resource)
	}
	inspects := func(c finding.Check) bool { return t.is(c.Subject) }

	p.Services = append([]finding.Service{}, services...) // nil would leave the field out of the JSON
	p.Findings = lists.Where(p.Findings, isAbout)
	p.Ignored = lists.Where(p.Ignored, func(i finding.Ignored) bool { return isAbout(i.Finding) })
	p.Checked, p.Skipped = lists.Where(p.Checked, inspects), lists.Where(p.Skipped, inspects)
	inspected := p.Inspected()
	named := slices.ContainsFunc(p.Unchecked, func(u finding.Unchecked) bool { return t.is(u.Subject) })
	// With no word on the name itself, whatever could not be checked may hide it.
	unheardOf := !inspected && !named
	p.Unchecked = lists.Where(p.Unchecked, func(u finding.Unchecked) bool {
		return unheardOf || t.is(u.Subject) || u.Probe == finding.Declarations
	})
	p.Verdict = p.verdict()
	return inspected || named || len(p.Skipped) > 0
}

// Inspected reports whether any probe had a look at the page's subject.
func (p *Page) Inspected() bool {
	return len(p.Services)+len(p.Findings)+len(p.Ignored)+len(p.Checked) > 0
}

func (p *Page) verdict() finding.Verdict {
	ignoredFault := slices.ContainsFunc(p.Ignored, finding.Ignored.Matters)
	switch {
	case p.Reaches(finding.Warning), ignoredFault, p.CountServices(finding.Fault) > 0:
		return finding.Fault
	case len(p.Unchecked) > 0, p.CountServices(finding.NotChecked) > 0, !p.Inspected():
		return finding.NotChecked
	}
	return finding.OK
}

// A target is the names that one service or package goes by.
type target struct {
	os    string
	names map[string]bool
}

func newTarget(os string, names ...string) target {
	t := target{os: os, names: map[string]bool{}}
	t.add(names...)
	return t
}

func (t target) add(names ...string) {
	for _, name := range names {
		if name != "" {
			t.names[t.key(name)] = true
		}
	}
}

// is also takes a job's DOMAIN/LABEL for its label.
func (t target) is(name string) bool {
	return t.names[t.key(name)] || t.os == "darwin" && t.names[label(name)]
}

func (t target) isService(s finding.Service) bool {
	return t.is(s.Name) || t.is(s.Resource) || slices.ContainsFunc(s.Aliases, t.is)
}

// key gives one spelling to a script and its unit, and to what Windows takes for one name.
func (t target) key(name string) string {
	if t.os == "windows" {
		return strings.ToLower(name)
	}
	if rest, ok := strings.CutPrefix(name, "/var/run/"); ok {
		return "/run/" + rest
	}
	return strings.TrimSuffix(strings.TrimPrefix(name, "/etc/init.d/"), ".service")
}

// label returns that of a job's subject, "gui/501/LABEL", and a path as it is.
func label(subject string) string {
	if subject == "" || path.IsAbs(subject) {
		return subject
	}
	return path.Base(subject)
}

// OwnID returns the report's spelling of an ID that names its subject by another of
// its names: a script for its unit, a service for its pidfile. Any other ID is returned as it is.
func OwnID(id string, r finding.Report) string {
	rule, subject, _ := strings.Cut(id, ":")
	ignored := lists.Map(r.Ignored, func(i finding.Ignored) finding.Finding { return i.Finding })
	var ids []string
	for _, f := range slices.Concat(r.Findings, ignored) {
		ids = append(append(ids, f.ID), f.Symptoms...)
	}
	for _, u := range r.Unchecked {
		ids = append(ids, rule+":"+u.Subject)
	}
	if slices.Contains(ids, id) {
		return id
	}

	// A pidfile, or a job in one domain, is not its service's other pidfiles or jobs.
	asked, related := newTarget(r.Host.OS, subject), newTarget(r.Host.OS)
	for _, s := range r.Services {
		if asked.isService(s) {
			related.add(s.Names()...)
		} else if slices.ContainsFunc(s.Pidfiles, asked.is) {
			related.add(append([]string{s.Name}, s.Aliases...)...)
		}
	}
	if bare := label(subject); r.Host.OS == "darwin" && bare != subject {
		delete(related.names, bare) // which would stand for the job of every domain
	}
	for _, t := range []target{asked, related} {
		for _, other := range ids {
			if subject, sameRule := strings.CutPrefix(other, rule+":"); sameRule && t.is(subject) {
				return other
			}
		}
	}
	return id
}

// Names returns those that a report has a page on, with repeats.
func Names(r finding.Report) []string {
	var names []string
	for _, s := range r.Services {
		names = append(append(names, s.Name), s.Aliases...)
	}
	for _, f := range r.Findings {
		names = append(names, f.Subject)
	}
	for _, c := range r.Checked {
		names = append(names, c.Subject)
	}
	if r.Host.OS == "darwin" {
		names = lists.Map(names, label)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// longestName bounds the work of comparing: no system allows a longer one.
const longestName = 256

// Nearest returns the name that was most likely meant by typed: a slip of the
// keys away, or else one that holds it. It is empty only if there are no names.
func Nearest(typed string, names []string) string {
	bare := func(name string) string {
		return strings.TrimSuffix(strings.ToLower(name[:min(len(name), longestName)]), ".service")
	}
	typed = bare(typed)
	var nearest string
	var least float64
	for _, name := range slices.Sorted(slices.Values(names)) {
		other := bare(name)
		// The share of letters that differ. "redis" is near "redis-server", though most do.
		distance := float64(levenshtein.ComputeDistance(typed, other)) / float64(max(len(typed), len(other), 1))
		if min(len(typed), len(other)) > 2 && (strings.Contains(other, typed) || strings.Contains(typed, other)) {
			distance /= 3
		}
		if nearest == "" || distance < least {
			nearest, least = name, distance
		}
	}
	return nearest
}
