package msi

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

const (
	machine = ""
	me      = "S-1-5-21-1-2-3-500"
	alice   = "S-1-5-21-1-2-3-1105"
	system  = account.SystemSID
	onShare = `\\fs01\pkgs\app.msi`
)

// A scene is a computer with what was declared for it.
type scene struct {
	facts    survey
	state    declared.State
	named    map[string]string
	packages map[string]msi.Package
	staged   map[string]string
	// broken holds the paths that fail, and asked those that were tried.
	broken map[string]error
	asked  []string
}

func newScene() *scene {
	return &scene{
		facts: survey{
			Inventory: msi.Inventory{Hives: []string{system, me}},
			agent:     account.Agent{Account: account.System, Service: "puppet"}, self: me, elevated: true,
		},
		packages: map[string]msi.Package{}, broken: map[string]error{},
	}
}

func code(n int) string { return fmt.Sprintf("{%08X-ABCD-4148-AFA5-46732F23D8A3}", n) }

// install adds product n, with its Uninstall key under HKLM as in every context.
func (s *scene) install(n int, name, version, owner string) (*msi.Product, *msi.Entry) {
	p := msi.Product{
		Code: code(n), Name: name, Version: version, Owner: owner, Context: msi.PerUser,
		Cache: fmt.Sprintf(`C:\Windows\Installer\%d.msi`, n), Source: `C:\Temp\`,
	}
	if owner == machine {
		p.Context = msi.PerMachine
	}
	s.facts.Products = append(s.facts.Products, p)
	s.facts.Entries = append(s.facts.Entries, msi.Entry{Key: p.Code, Name: name, Version: version, MSI: true})
	return &s.facts.Products[len(s.facts.Products)-1], &s.facts.Entries[len(s.facts.Entries)-1]
}

// program adds what another installer put there.
func (s *scene) program(name, version, hive string) *msi.Entry {
	s.facts.Entries = append(s.facts.Entries, msi.Entry{Key: name, Name: name, Version: version, Hive: hive, Removable: true})
	return &s.facts.Entries[len(s.facts.Entries)-1]
}

// declare takes options as NAME=VALUE.
func (s *scene) declare(name, ensure string, options ...string) *declared.Package {
	p := declared.Package{Origin: declared.Origin{Resource: "Package[" + name + "]", Title: name}, Name: name, Ensure: ensure}
	for _, o := range options {
		name, value, has := strings.Cut(o, "=")
		p.Options = append(p.Options, declared.Option{Name: name, Value: value, HasValue: has})
	}
	s.state.Packages = append(s.state.Packages, p)
	return s.last()
}

func (s *scene) last() *declared.Package { return &s.state.Packages[len(s.state.Packages)-1] }

// from gives the last declaration a source.
func (s *scene) from(p msi.Package) { s.last().Source, s.packages[onShare] = onShare, p }

func (s *scene) failed(message string) {
	s.last().Events = []declared.Event{{Property: "ensure", Failed: true, Message: "Failed to install:  " + message}}
}

func (s *scene) survey(context.Context) (survey, error)           { return s.facts, nil }
func (s *scene) stagedCopy(_ context.Context, path string) string { return s.staged[path] }
func (s *scene) onNetwork(path string) bool                       { return strings.HasPrefix(path, `\\`) }
func (s *scene) sourcesOf(p msi.Product) []string                 { return []string{p.Source} }

func (s *scene) userName(_ context.Context, sid string) string {
	return map[string]string{me: `CORP\admin`, alice: `CORP\alice`}[sid]
}

func (s *scene) stat(path string) error {
	if s.onNetwork(path) {
		s.asked = append(s.asked, path)
	}
	return s.broken[path]
}

func (s *scene) readPackage(_ context.Context, path string) (msi.Package, error) {
	p, ok := s.packages[path]
	if err := s.stat(path); err != nil || ok {
		return p, err
	}
	return p, fs.ErrNotExist
}

func (s *scene) scan(t testing.TB) finding.Result {
	t.Helper()
	f, err := collect(t.Context(), s, &s.state, s.named)
	if err != nil {
		t.Fatal(err)
	}
	return judge(f, &s.state)
}

// verdicts gives "severity rule" for each finding, and "unchecked" for each gap.
func verdicts(r finding.Result) string {
	var all []string
	for _, f := range r.Findings {
		all = append(all, f.Severity.String()+" "+f.Rule)
	}
	slices.Sort(all)
	return strings.Join(append(all, slices.Repeat([]string{"unchecked"}, len(r.Unchecked))...), ", ")
}
