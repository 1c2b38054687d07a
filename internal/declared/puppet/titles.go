package puppet

import (
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
)

// cutTitles puts what may be shown of each title in its place. That comes last, since
// catalogs, reports and manifests refer to a resource by its whole title.
func (l *loader) cutTitles() {
	resources := slices.Clone(l.Resources)
	var outcomes []*declared.Outcome
	for _, last := range l.Runs {
		for _, run := range append([]*declared.Run{last}, last.Earlier...) {
			for i := range run.Outcomes {
				outcomes, resources = append(outcomes, &run.Outcomes[i]), append(resources, &run.Outcomes[i].Resource)
			}
		}
	}
	t := titles{}
	for _, r := range resources {
		if r.TitleIsCommand {
			t[r.Ref()] = declared.AsCommand
		}
	}

	for _, r := range resources {
		t.cut(&r.Origin)
	}
	for i := range l.Packages {
		p := &l.Packages[i]
		t.cut(&p.Origin)
		p.Name = declared.Title(p.Name, declared.AsName)
	}
	for i, r := range l.Refreshes {
		l.Refreshes[i] = declared.Refresh{From: t.shown(r.From), To: t.shown(r.To)}
	}
	for i, m := range l.Memberships {
		l.Memberships[i] = declared.Membership{Group: t.shown(m.Group), Member: t.shown(m.Member)}
	}
	for _, o := range outcomes {
		if o.Kind == declared.PackageKind {
			o.Name = declared.Title(o.Name, declared.AsName)
		}
		for i, ref := range o.SkippedFor {
			o.SkippedFor[i] = t.shown(ref)
		}
	}
}

// titles has the references whose titles are known to be commands.
type titles map[string]declared.TitleUse

func (t titles) cut(o *declared.Origin) {
	if ref := t.shown(o.Resource); ref != o.Resource {
		r, _ := referred(ref)
		o.Resource, o.Title = ref, r.Title
	}
}

func (t titles) shown(ref string) string {
	r, ok := referred(ref)
	if !ok || !strings.ContainsAny(r.Title, " \t\n=:'\"$|;<>&") {
		return ref // most titles are one word
	}
	use := max(t[ref], kinds[r.Type].TitleUse())
	return r.Type + "[" + declared.Title(r.Title, use) + "]"
}

// Reference returns what may be shown of a reference in a log: "Exec[render]".
func Reference(ref string) string { return titles{}.shown(ref) }
