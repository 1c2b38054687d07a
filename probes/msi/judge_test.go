package msi

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/testkit/scene"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// The verdicts are in testdata/scenes. These tests are for what a scene does not
// show, such as steps and snippets, and for tables of many small variations.

const (
	testdata = "../../testdata"
	onShare  = `\\fs01\pkgs\app.msi`
	admin    = "S-1-5-21-1-2-3-500"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func scanOf(file string) *probe.Scan { return must(must(scene.Read(file, testdata+"/hosts")).Scan()) }

// scanOfText prepares a scan of a Windows host. Text goes on from the words of its `host` section.
func scanOfText(t testing.TB, text string) *probe.Scan {
	file := filepath.Join(t.TempDir(), "scene.txtar")
	if err := os.WriteFile(file, []byte("-- host --\nlike=windows "+text+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return scanOf(file)
}

// described prepares a scan of a Windows host with these sections, for which packages are declared.
func described(t testing.TB, sections string, packages ...declared.Package) *probe.Scan {
	scan := scanOfText(t, "\n"+sections)
	scan.Declared.Packages = packages
	return scan
}

func programs(lines ...string) string { return "-- programs --\n" + strings.Join(lines, "\n") + "\n" }
func sourceIs(words string) string    { return "-- package " + onShare + " --\n" + words + "\n" }

// app declares App from the share, with options written as NAME=VALUE.
func app(options ...string) declared.Package {
	p := declared.Package{Name: "App", Ensure: "present", Source: onShare}
	for _, o := range options {
		name, value, _ := strings.Cut(o, "=")
		p.Options = append(p.Options, declared.Option{Name: name, Value: value, HasValue: true})
	}
	return p
}

// verdicts gives "severity rule" for each finding, and "unchecked" for each gap.
func verdicts(r finding.Result) string {
	var all []string
	for _, f := range r.Findings {
		all = append(all, f.Severity.String()+" "+f.Rule)
	}
	return strings.Join(append(all, slices.Repeat([]string{"unchecked"}, len(r.Unchecked))...), ", ")
}

func TestWhatTheAdviceSays(t *testing.T) {
	const allUsers = "install_options => [{'ALLUSERS' => '1'}]"
	for name, texts := range map[string][]string{ // one that starts with "!" it must not say
		"msi-per-user/installed-by-hand":                {allUsers, "may be lost", "Close the application first", "!another package"},
		"msi-per-user/another-users-by-product-code":    {`msiexec /x "` + scene.GUID(1), "--source"},
		"msi-per-user/older-version":                    {"never crosses contexts", scene.GUID(2)},
		"msi-per-user/python-of-a-logged-off-user":      {"install_options => ['InstallAllUsers=1']", "!ALLUSERS", "!msiexec"},
		"msi-per-user/setup-program-in-systems-profile": {"!ALLUSERS", "!msiexec"},
		"msi-per-user/files-in-the-profile":             {"1 of its 1 files under LocalAppDataFolder", "!" + allUsers},
		"msi-per-user/launch-condition":                 {"NOT ALLUSERS", "!" + allUsers},
		"msi-per-user/user-installs-disabled":           {"DisableUserInstalls", "!msiexec /x"},
		"msi-both-contexts/machine-and-user": {"REINSTALLMODE=omus", "MSIRESTARTMANAGERCONTROL=Disable",
			"Run by anybody else"},
		"msi-both-contexts/user-installs-disabled":     {"!msiexec /x"},
		"msi-defaults-per-user/built-for-one-user":     {"!" + allUsers},
		"msi-registration-broken/product-key-lost":     {"msiexec /i '" + onShare + "' ALLUSERS=1"},
		"msi-options-misquoted/two-in-one-string":      {"!hunter2"},
		"msi-name-mismatch/wrapped-installer":          {"name => 'Mozilla Firefox (x64 en-US)'"},
		"msi-name-shared/one-name-for-two":             {"name => '" + scene.GUID(1)},
		"msi-version-mismatch/fourth-field":            {"ensure => '7.64.1.0'"},
		"msi-version-mismatch/updated-past-its-source": {"ensure => 'present'"},
		"msi-cache-missing/source-gone-too":            {"msiexec /fv"},
	} {
		fixes := run(t.Context(), scanOf(testdata+"/scenes/"+name+".txtar")).Findings[0].Fixes
		said := strings.Join(strings.Fields(fmt.Sprintf("%+v", fixes)), " ")
		for _, text := range texts {
			if text, never := strings.CutPrefix(text, "!"); strings.Contains(said, text) == never {
				t.Errorf("%s says %q: %t\n%s", name, text, never, said)
			}
		}
	}
}

func TestTheMoveSaysWhatItRisks(t *testing.T) {
	const mine = "App 1.0 msi=1 user=admin package=7"
	for says, sections := range map[string]string{
		"built for one user":                        programs(mine) + sourceIs("package=7 unprivileged"),
		"Of its files, 1 go into your profile":      programs(mine) + sourceIs(`package=7 file=A\a.exe file=A\b.dll file=AppDataFolder\c.ini`),
		"may replace App 0.9":                       programs(mine, "'App 0.9' 0.9 msi=2 family=9") + sourceIs("package=7 family=9"),
		"same product: version 1.1, where 1.0":      programs(mine) + sourceIs("version=1.1"),
		"same product: its package code is {000000": programs(mine) + sourceIs("package=8"),
	} {
		if fix := run(t.Context(), described(t, sections, app())).Findings[0].Fixes[0]; fix.Risk != finding.Disruptive || !strings.Contains(fix.Detail, says) {
			t.Errorf("%q is not in %+v", says, fix)
		}
	}
}

// Once an install has been moved, its removal command would remove the machine's.
func TestRemovalIsAdvisedOnlyForWhatTheMoveLeaves(t *testing.T) {
	const mine, hers = "App 1.0 msi=1 user=admin", "App 1.0 msi=1 user=alice"
	for name, c := range map[string]struct{ sections, want string }{
		"mine is moved":                     {programs(mine) + sourceIs(""), ""},
		"mine cannot be moved":              {programs(mine), `CORP\admin`},
		"another's stays":                   {programs(hers) + sourceIs(""), `CORP\alice`},
		"mine is moved and another's stays": {programs(mine, hers) + sourceIs(""), `CORP\alice`},
	} {
		var asked strings.Builder
		for _, fix := range run(t.Context(), described(t, c.sections, app("ALLUSERS=1"))).Findings[0].Fixes {
			for line := range strings.Lines(fix.Snippet) {
				if who, ok := strings.CutPrefix(line, "# As "); ok {
					asked.WriteString(strings.Fields(who)[0])
				}
			}
		}
		if asked.String() != c.want {
			t.Errorf("%s: removal is asked of %q, want %q", name, asked.String(), c.want)
		}
	}
}

func TestWhichContextAnInstallWouldHave(t *testing.T) {
	const warns = "warning msi-defaults-per-user"
	for _, c := range []struct{ allUsers, perUser, options, want string }{
		{"", "", "", warns}, {"1", "", "", ""}, {"2", "", "", ""}, {"2", "1", "", warns}, {"1", "1", "", ""},
		{"", "", "allusers=1", ""}, {"2", "1", "ALLUSERS=1", ""}, {"2", "1", `MSIINSTALLPERUSER=""`, ""},
		{"1", "", `ALLUSERS=""`, warns}, {"", "", "ALLUSERS=2 MSIINSTALLPERUSER=1", warns}, {"", "", "TRANSFORMS=a.mst", "unchecked"},
	} {
		scan := described(t, sourceIs("property=ALLUSERS="+c.allUsers+" property=MSIINSTALLPERUSER="+c.perUser), app(strings.Fields(c.options)...))
		if got := verdicts(run(t.Context(), scan)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestWhichNamesAreAlike(t *testing.T) {
	for name, c := range map[string]struct{ declared, registered, marked string }{
		"letter case":           {"python", "Python", `"[P]ython"`},
		"a trailing space":      {"App", "App ", `"App[ ]"`},
		"a no-break space":      {"My App", "My\u00a0App", `"My[\u00a0]App"`},
		"a zero-width space":    {"App", "A\u200bpp", `"A[\u200b]pp"`},
		"a decomposed accent":   {"Café", "Cafe\u0301", `"Caf[e\u0301]"`},
		"a trademark":           {"Intel Driver", "Intel(R) Driver", `"Intel[(R)] Driver"`},
		"side by side":          {"Python 3.12", "Python 3.11", ""},
		"another architecture":  {"Runtime (x64)", "Runtime (x86)", ""},
		"another product":       {"Git", "Git LFS", ""},
		"another Japanese word": {"バス", "パス", ""},
	} {
		var marked string
		for _, f := range run(t.Context(), described(t, programs("'"+c.registered+"' 1"), declared.Package{Name: c.declared})).Findings {
			marked = strings.TrimPrefix(f.Evidence[len(f.Evidence)-1], "registered: ")
		}
		if marked != c.marked {
			t.Errorf("%s: got %s, want %s", name, marked, c.marked)
		}
	}
}

func TestWhereTheMoveInstallsFrom(t *testing.T) {
	const elsewhere, staged = `C:\elsewhere\app.msi`, `C:\ProgramData\hostmend-staged\app.msi`
	for name, c := range map[string]struct {
		installed, sections string
		change              func(*probe.Scan, *declared.Package)
		from                string
	}{
		"declared": {sections: sourceIs(""), from: onShare},
		"named":    {from: elsewhere, change: func(s *probe.Scan, _ *declared.Package) { s.Sources = map[string]string{"App": elsewhere} }},
		"staged": {sections: "-- package " + staged + " --", from: staged, change: func(s *probe.Scan, _ *declared.Package) {
			s.Windows.Shares.Staged = func(string) (string, bool) { return staged, true }
		}},
		"never the recorded":   {installed: "source=" + elsewhere, change: func(_ *probe.Scan, p *declared.Package) { p.Source = "" }},
		"junk":                 {sections: "-- " + onShare + " --"},
		"another product":      {sections: sourceIs("msi=2")},
		"loose files":          {sections: sourceIs("loose")},
		"assigned by a policy": {installed: "managed", sections: sourceIs("")},
		"a withheld option":    {sections: sourceIs(""), change: func(_ *probe.Scan, p *declared.Package) { p.Options[0] = declared.Option{Sensitive: true} }},
	} {
		t.Run(name, func(t *testing.T) {
			scan := described(t, programs("App 1.0 msi=1 user=admin "+c.installed)+"-- package "+elsewhere+" --\n"+c.sections, app("KEY=hunter2", "ALLUSERS=2"))
			if c.change != nil {
				c.change(scan, &scan.Declared.Packages[0])
			}
			result := run(t.Context(), scan)
			var want finding.Steps
			if c.from != "" {
				want = finding.Steps{finding.InstallPerMachine{
					Name: "App", Code: scene.GUID(1), Source: c.from, Replace: admin, Properties: []finding.Property{{Name: "KEY", Value: "hunter2"}},
				}}
			}
			if fix := result.Findings[0].Fixes[0]; !reflect.DeepEqual(fix.Steps, want) || !strings.Contains(fix.Snippet, "ALLUSERS") {
				t.Errorf("got %+v, want the steps %+v", fix, want)
			}
			if saved := must(json.Marshal(result)); strings.Contains(string(saved), "hunter2") {
				t.Errorf("an option's value is saved: %s", saved)
			}
		})
	}
}

func TestASourceNamedForNothingIsNotChecked(t *testing.T) {
	scan := described(t, "")
	scan.Sources = map[string]string{"Ap": onShare}
	if got := run(t.Context(), scan).Unchecked; len(got) != 1 || got[0].Subject != "--source Ap" {
		t.Errorf("got %+v", got)
	}
}

func TestServersAreLeftInPeace(t *testing.T) {
	scan := described(t, programs(`App 1.0 msi=1 no-cache source=\\stranger\share\`)+`-- \\stranger\share/ --`, app(),
		declared.Package{Name: "A", Source: `\\dead\a.msi`}, declared.Package{Name: "B", Source: `\\DEAD\b.msi`},
		declared.Package{Name: "C", Source: "https://example.test/c.msi"})
	var asked []string
	scan.Windows.Installer.Package = func(path string) (msi.Package, error) {
		asked = append(asked, path)
		return msi.Package{}, host.ErrNoAnswer
	}
	// Had the stranger been asked, the source would have been found, and there would be no note.
	if got := verdicts(run(t.Context(), scan)); got != "note msi-cache-missing, unchecked, unchecked" || len(asked) != 1 {
		t.Errorf("got %q after asking %q", got, asked)
	}
}

func FuzzNames(f *testing.F) {
	f.Add("7-Zip", "7-Zip 19.00 (x64)")
	f.Add("", "(\x1b")
	f.Fuzz(func(t *testing.T, a, b string) {
		x, y := contrast(a, b)
		nameless := likeness(a) == "" && b == ""
		if strings.ContainsAny(x+y, "\x1b\n") || nameless && likenesses(a, b)[0] != "" {
			t.Errorf("%q and %q give %q and %q", a, b, x, y)
		}
	})
}

// BenchmarkScan collects and judges 2000 products, and 50 logged-off users with 40 programs in
// each hive. One product in five is declared, with faults of each kind.
func BenchmarkScan(b *testing.B) {
	for _, profiles := range []int{50, 500} {
		products := 40 * profiles
		b.Run(fmt.Sprintf("%d products in %d profiles", products, profiles), func(b *testing.B) { benchmarkScan(b, products, profiles) })
	}
}

func benchmarkScan(b *testing.B, products, profiles int) {
	accounts, lines := "-- accounts --\n", []string{}
	for n := range profiles {
		accounts += fmt.Sprintf(`CORP\user%d S-1-5-21-1-2-3-%d profile=C:\Users\user%[1]d`+"\n", n, 2000+n)
	}
	var packages []declared.Package
	for n := range products {
		name, user := fmt.Sprintf("Vendor Product%d Tools", n), fmt.Sprint("user=user", n%profiles)
		lines = append(lines, fmt.Sprintf("'%s 2.1 (x64)' 2.1 msi=%d %s", name, n+1, []string{"", "", user}[n%3]), fmt.Sprintf("'Own App%d' 1.0 %s", n, user))
		if n%10 == 0 {
			packages = append(packages, declared.Package{Name: name, Ensure: "present"})
		} else if n%5 == 0 {
			packages = append(packages, declared.Package{Name: name + " 2.1 (x64)", Ensure: "2.1.0"})
		}
	}
	scan := described(b, accounts+programs(lines...), packages...)
	b.ReportAllocs()
	for b.Loop() {
		if found := len(run(b.Context(), scan).Findings); found < len(packages) {
			b.Fatalf("%d findings", found)
		}
	}
}
