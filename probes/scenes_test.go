package probes

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/testkit/scene"
)

const testdata = "../testdata"

// TestScenes plays every described host: see testdata/README.md.
func TestScenes(t *testing.T) {
	files, err := filepath.Glob(testdata + "/scenes/*/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatal("no scenes", err)
	}
	for _, file := range files {
		rule, name := filepath.Base(filepath.Dir(file)), strings.TrimSuffix(filepath.Base(file), ".txtar")
		t.Run(rule+"/"+name, func(t *testing.T) {
			t.Parallel()
			_, result := play(t, file, rule)
			if problem := belies(result, rule, name); problem != "" {
				t.Fatalf("%s:\n%s", problem, scene.Describe(result))
			}
			compare(t, file, scene.Describe(result))
		})
	}
}

func TestEveryRuleHasABrokenSceneAndAHealthyOne(t *testing.T) {
	for _, p := range All() {
		for _, rule := range p.Rules {
			files, _ := filepath.Glob(filepath.Join(testdata, "scenes", rule.Code, "*.txtar"))
			for _, want := range []sceneKind{broken, healthy} {
				if !slices.ContainsFunc(files, func(file string) bool { return kindOf(filepath.Base(file)) == want }) {
					t.Errorf("%s has no %s scene", rule.Code, want)
				}
			}
		}
	}
}

// A sceneKind is what a scene's name says must come of it.
type sceneKind string

const (
	broken    sceneKind = "broken"
	healthy   sceneKind = "healthy"
	unchecked sceneKind = "unchecked"
)

func kindOf(name string) sceneKind {
	if word, _, _ := strings.Cut(name, "-"); sceneKind(word) == healthy || sceneKind(word) == unchecked {
		return sceneKind(word)
	}
	return broken
}

func play(t *testing.T, file, rule string) (*probe.Scan, finding.Result) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	_, owner, known := Rule(rule)
	if !known {
		t.Fatalf("there is no rule %s", rule)
	}
	s, err := scene.Read(file, testdata+"/hosts")
	must(err)
	scan, err := s.Scan()
	must(err)
	result := Run(t.Context(), scan, All(), nil)
	must(s.Err())
	must(foreignSnippet(result, scan.Declared))
	must(disagreement(result))
	// What the other probes found in order would only bury what the scene is about.
	aside := func(c finding.Check) bool { return c.Probe != owner.Name }
	result.Checked, result.Skipped = slices.DeleteFunc(result.Checked, aside), slices.DeleteFunc(result.Skipped, aside)
	return scan, result
}

// disagreement tells of a finding whose account of what is true is not that of its service's row.
func disagreement(r finding.Result) error {
	for _, s := range r.Services {
		for _, f := range r.Findings {
			says := stateWord.FindString(f.Actual)
			if f.Service == s.ID && says != "" && (says == "stopped") != s.Down {
				return fmt.Errorf("%s says %q, and the row of %s says %q", f.ID, f.Actual, s.Name, s.Actual)
			}
		}
	}
	return nil
}

var stateWord = regexp.MustCompile(`^(running|stopped)\b`)

// foreignSnippet tells of advice in the language of a manager that the host does not have.
func foreignSnippet(r finding.Result, told *declared.State) error {
	speakers := map[string][]declared.Manager{"puppet": {declared.Puppet}, "ruby": {declared.Chef}, "yaml": {declared.Ansible, declared.Salt}}
	for _, f := range r.Findings {
		for _, fix := range f.Fixes {
			speaks := func(s finding.Source) bool {
				return slices.Contains(speakers[fix.Language], declared.Manager(s.Manager))
			}
			if speakers[fix.Language] != nil && !slices.ContainsFunc(told.Sources, speaks) {
				return fmt.Errorf("%s: %q is in %s, which no manager here speaks", f.ID, fix.Title, fix.Language)
			}
		}
	}
	return nil
}

// belies says how a result is at odds with its scene's name, which -update cannot change.
func belies(r finding.Result, rule, name string) string {
	found := slices.ContainsFunc(r.Findings, func(f finding.Finding) bool { return f.Rule == rule })
	if slices.ContainsFunc(r.Unchecked, func(u finding.Unchecked) bool {
		return strings.Contains(u.Reason, "crashed")
	}) {
		return "no check may crash"
	}
	switch kindOf(name) {
	case healthy:
		if found || r.Reaches(finding.Warning) || len(r.Unchecked) > 0 {
			return "a healthy scene must be quiet"
		}
	case unchecked:
		if found || len(r.Unchecked) == 0 {
			return "an unchecked scene must leave something unchecked, and not find its rule"
		}
	case broken:
		if !found {
			return "a broken scene must find its rule"
		}
	}
	return ""
}

func compare(t *testing.T, file, got string) {
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == "want" })
	if i < 0 {
		i, archive.Files = len(archive.Files), append(archive.Files, txtar.File{Name: "want"})
	}
	switch diff := cmp.Diff(string(archive.Files[i].Data), got); {
	case diff == "":
	case *update:
		archive.Files[i].Data = []byte(got)
		if err := os.WriteFile(file, txtar.Format(archive), 0o644); err != nil {
			t.Error(err)
		}
	default:
		t.Errorf("%s (-want +got; -update rewrites it):\n%s", file, diff)
	}
}
