package unc

import (
	"errors"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	python := Path{"fs01", "pkgs", `tools\python.msi`}
	for text, want := range map[string]Source{
		`\\fs01\pkgs\tools\python.msi`:            {Path: python},
		`"\\fs01\pkgs\tools\python.msi"`:          {Path: python},
		`\\?\unc\fs01\pkgs\tools\python.msi`:      {Path: python},
		`\\fs01\\pkgs\\tools\\python.msi`:         {Path: python},
		`\\fs01\pkgs\..\..\a\..\tools\python.msi`: {Path: python},
		`\\fs01\c$\`:                            {Path: Path{"fs01", "c$", ""}},
		`\\nas@SSL\été\日本 語.msi`:                {Path: Path{"nas@SSL", "été", "日本 語.msi"}},
		`\fs01\pkgs\tools\python.msi`:           {Path: python, Flaw: OneBackslash},
		`\\\\fs01\\pkgs\\tools\\python.msi`:     {Path: python, Flaw: ManyBackslashes},
		`fs01\pkgs\tools\python.msi`:            {Path: python, Flaw: NoBackslash},
		`//fs01/pkgs/tools/python.msi`:          {Path: python, Flaw: ForwardSlashes},
		`\\fs01\pkgs/tools/python.msi`:          {Path: python, Flaw: ForwardSlashes},
		"\\fs01\\pkgs\tools\\python.msi":        {Path: python, Flaw: Escaped},
		`\\fs01`:                                {Flaw: NoShare},
		`\\fs01\..\a`:                           {Flaw: NoShare},
		`\\fs01\pkgs\*.msi`:                     {Flaw: BadCharacter},
		`\\fs01\c:\a.msi`:                       {Flaw: BadCharacter},
		`\\a\` + strings.Repeat("b", maxLength): {Flaw: TooLong},
		`s:/tools/python.msi`:                   {Drive: "S:", OnDrive: `tools\python.msi`},
		`\\?\C:\a.msi`:                          {Drive: "C:", OnDrive: `a.msi`},
		"C:\temp\\a.msi":                        {Drive: "C:", OnDrive: `temp\a.msi`, Flaw: Escaped},
	} {
		if got, err := Parse(text); got != want || err != nil {
			t.Errorf("Parse(%.50q) = %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestParseLeavesOtherSourcesAlone(t *testing.T) {
	for _, text := range []string{
		"", "/tmp/a.deb", "https://example.test/a.msi", "puppet:///modules/a/a.msi", "a.msi", `\a.msi`, `.\a\b.msi`, `%TEMP%\a\b.msi`, "chocolatey", "a:b", `\\.\pipe\a`,
	} {
		if got, err := Parse(text); !errors.Is(err, ErrNotWindows) {
			t.Errorf("Parse(%q) = %+v, %v", text, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`\\a\b\c`, "\\a\tb", `//a/b/../c`, `"C:\a"`, `\\?\UNC\a\b`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if err != nil || s.Path == (Path{}) || len(text) > maxLength/2 {
			return
		}
		if again, err := Parse(s.Path.String()); err != nil || again != (Source{Path: s.Path}) {
			t.Errorf("%q was mended to %q, which reads as %+v, %v", text, s.Path, again, err)
		}
	})
}

func TestReferred(t *testing.T) {
	p := Path{"corp.test", "dfs", `apps\python\a.msi`}
	if got, want := p.Referred(`\CORP\dfs\apps`, `fs02\pkgs\win`), (Path{"fs02", "pkgs", `win\python\a.msi`}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := p.Referred(`\corp.test\dfs`, `CORP.TEST\dfs`); got != (Path{}) {
		t.Errorf("a path that refers to itself has the target %v", got)
	}
}
