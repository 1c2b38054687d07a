package puppet

import (
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
)

// cutTitles puts what may be shown of each title in its place. That comes last, since
// catalogs, reports and manifests refer to a resource by its whole title.
func (l *loader) cutTitles() {
	t := titles{}
	var runs []*declared.Run
	for _, last := range l.Runs {
		runs = append(append(runs, last), last.Earlier...)
	}
	for _, r := range l.Resources {
		t.learn(*r)
	}
	for _, run := range runs {
		for _, o := range run.Outcomes {
			t.learn(o.Resource)
		}
	}

	for _, r := range l.Resources {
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
	for _, run := range runs {
		for i := range run.Outcomes {
			o := &run.Outcomes[i]
			if t.cut(&o.Origin); o.Kind == declared.PackageKind {
				o.Name = declared.Title(o.Name, declared.AsName)
			}
			for j, ref := range o.SkippedFor {
				o.SkippedFor[j] = t.shown(ref)
			}
		}
	}
}

// titles has the references whose titles are known to be commands.
type titles map[string]declared.TitleUse

func (t titles) learn(r declared.Resource) {
	if r.TitleIsCommand {
		t[r.Ref()] = declared.AsCommand
	}
}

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
