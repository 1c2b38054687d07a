// Package why gathers all that a report says of one service or package.
package why

import (
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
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
	services := only(r.Services, func(s finding.Service) bool {
		return t.is(s.Name) || t.is(s.Resource) || slices.ContainsFunc(s.Aliases, t.is) || slices.ContainsFunc(s.Pidfiles, t.is)
	})
	for _, whole := range services {
		isNewPart := func(s finding.Service) bool {
			return !t.is(s.Name) && systemd.IsPart(s.Name, strings.TrimSuffix(whole.Name, "@"))
		}
		services = append(services, only(r.Services, isNewPart)...)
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

	p.Services = services
	p.Findings = only(p.Findings, isAbout)
	p.Ignored = only(p.Ignored, func(i finding.Ignored) bool { return isAbout(i.Finding) })
	p.Checked, p.Skipped = only(p.Checked, inspects), only(p.Skipped, inspects)
	inspected := p.Inspected()
	named := slices.ContainsFunc(p.Unchecked, func(u finding.Unchecked) bool { return t.is(u.Subject) })
	// With no word on the name itself, whatever could not be checked may hide it.
	unheardOf := !inspected && !named
	p.Unchecked = only(p.Unchecked, func(u finding.Unchecked) bool {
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
	has := func(v finding.Verdict) bool {
		return slices.ContainsFunc(p.Services, func(s finding.Service) bool { return s.Verdict == v })
	}
	ignoredFault := slices.ContainsFunc(p.Ignored, finding.Ignored.Matters)
	switch {
	case p.Reaches(finding.Warning), ignoredFault, has(finding.Fault):
		return finding.Fault
	case len(p.Unchecked) > 0, has(finding.NotChecked):
		return finding.NotChecked
	case p.Inspected():
		return finding.OK
	}
	return finding.NotChecked
}

// only returns a new list of the items that keep accepts. It is never nil.
func only[T any](items []T, keep func(T) bool) []T {
	kept := []T{}
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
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
