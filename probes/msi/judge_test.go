package msi

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

var app = msi.Package{Code: code(1), Name: "App", Version: "1.0"}

func with(p msi.Package, change func(*msi.Package)) msi.Package { change(&p); return p }

// A story is a scene, its verdicts, and texts that the result must hold.
type story struct {
	name, want string
	set        func(s *scene)
	says       []string
}

func tell(t *testing.T, stories []story) {
	for _, st := range stories {
		t.Run(st.name, func(t *testing.T) {
			s := newScene()
			st.set(s)
			result := s.scan(t)
			said := fmt.Sprintf("%+v", result)
			if got := verdicts(result); got != st.want {
				t.Fatalf("got %q, want %q\n%s", got, st.want, said)
			}
			for _, text := range st.says {
				if !strings.Contains(said, text) {
					t.Errorf("%q is not in\n%s", text, said)
				}
			}
		})
	}
}

func TestContexts(t *testing.T) {
	asAlice := account.Agent{Account: account.Account{Name: `CORP\alice`, SID: alice, Kind: account.DomainUser}, Service: "puppet"}
	tell(t, []story{
		{"the incident", "error msi-per-user", func(s *scene) {
			s.install(1, "App", "1.0", me)
			s.declare("App", "present")
			s.from(app)
			s.failed("Fail on INT 24.")
		}, []string{`CORP\admin`, "1619", "83", "install_options => [{'ALLUSERS' => '1'}]", "may be lost", "Undo is a reinstall"}},
		{"D08 an HKLM key says nothing", "error msi-per-user", func(s *scene) {
			s.install(1, "App", "1.0", alice)
			s.declare(strings.ToLower(code(1)), "present")
		}, []string{`CORP\alice`, "under HKLM", `msiexec /x "` + code(1), "--source"}},
		{"D07 an older version per user", "error msi-per-user", func(s *scene) {
			p, _ := s.install(2, "App 0.9", "0.9", alice)
			p.UpgradeCode = code(9)
			s.declare("App", "1.0", "ALLUSERS=1")
			s.from(with(app, func(p *msi.Package) { p.UpgradeCode = code(9) }))
		}, []string{"never crosses contexts", code(2)}},
		{"D10 SYSTEM's own profile", "warning msi-per-user", func(s *scene) { s.install(1, "App", "1.0", system); s.declare("App", "present") }, []string{"own profile"}},
		{"D10 and not an MSI", "warning msi-per-user", func(s *scene) { s.program("App", "1.0", system); s.declare("App", "present") }, []string{"vendor's installer"}},
		{"both contexts", "warning msi-both-contexts", func(s *scene) {
			s.install(1, "App", "1.0", machine)
			s.install(1, "App", "1.0", alice)
			s.declare("App", "present")
		}, []string{"/fomus", "Run by anybody else"}},
		{"declared absent", "warning msi-per-user", func(s *scene) { s.install(1, "App", "1.0", alice); s.declare("App", "absent") }, []string{"never removes"}},
		{"no Uninstall key", "warning msi-unlisted", func(s *scene) {
			s.install(1, "App", "1.0", machine)
			s.facts.Entries = nil
			s.declare("App", "present")
		}, nil},
		{"the agent's own, on purpose", "", func(s *scene) {
			s.facts.agent = asAlice
			s.install(1, "App", "1.0", alice)
			s.declare("App", "present", "ALLUSERS=")
		}, nil},
		{"and before it is installed", "", func(s *scene) {
			s.facts.agent, s.facts.Hives = asAlice, []string{alice}
			s.declare("App", "present", "ALLUSERS=")
			s.from(app)
		}, nil},
		{"an agent with no SID", "unchecked", func(s *scene) {
			s.facts.agent, s.facts.agent.SID = asAlice, ""
			s.install(1, "App", "1.0", alice)
			s.declare("App", "present")
		}, nil},
		{"the agent's hive is not loaded", "unchecked", func(s *scene) { s.facts.agent = asAlice; s.declare("App", "present") }, nil},
		{"not elevated", "unchecked", func(s *scene) {
			s.facts.elevated, s.facts.DeniedHives = false, []string{alice}
			s.declare("App", "present")
		}, []string{"elevated prompt would add"}},
		{"D13 in the 32-bit view", "", func(s *scene) { s.program("App", "1.0", machine).X86 = true; s.declare("App", "1.0") }, nil},
		{"a stock host", "", func(s *scene) {
			s.install(1, "Teams", "1.6", alice)
			s.program("Zoom", "5.1", alice)
			s.install(2, "Runtime", "10.0", machine)
			s.install(3, "Runtime", "12.0", machine)
			s.declare("git", "present").Provider = "chocolatey"
		}, []string{`1.6, per user for CORP\alice`}},
	})
}

// Once an install has been moved, its removal command would remove the machine's.
func TestRemovalIsAdvisedOnlyForWhatTheMoveLeaves(t *testing.T) {
	for _, c := range []struct {
		name   string
		owners []string
		source bool
		want   []string
	}{
		{"mine is moved", []string{me}, true, nil},
		{"mine cannot be moved", []string{me}, false, []string{`CORP\admin`}},
		{"another's stays", []string{alice}, true, []string{`CORP\alice`}},
		{"mine is moved and another's stays", []string{me, alice}, true, []string{`CORP\alice`}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene()
			for _, owner := range c.owners {
				s.install(1, "App", "1.0", owner)
			}
			s.declare("App", "present", "ALLUSERS=1")
			if c.source {
				s.from(app)
			}
			var asked []string
			for _, fix := range s.scan(t).Findings[0].Fixes {
				for line := range strings.Lines(fix.Snippet) {
					if who, ok := strings.CutPrefix(line, "# As "); ok {
						asked = append(asked, strings.Fields(who)[0])
					}
				}
			}
			if !reflect.DeepEqual(asked, c.want) {
				t.Errorf("removal is asked of %q, want %q", asked, c.want)
			}
		})
	}
}

func TestWhatAnInstallWouldDo(t *testing.T) {
	const warns = "warning msi-defaults-per-user"
	var stories []story
	for _, c := range []struct{ allUsers, perUser, options, want string }{
		{"", "", "", warns}, {"1", "", "", ""}, {"2", "", "", ""}, {"2", "1", "", warns}, {"1", "1", "", ""},
		{"", "", "allusers=1", ""}, {"2", "1", "ALLUSERS=1", ""}, {"2", "1", `MSIINSTALLPERUSER=""`, ""},
		{"1", "", `ALLUSERS=""`, warns}, {"", "", "ALLUSERS=2 MSIINSTALLPERUSER=1", warns}, {"", "", "TRANSFORMS=a.mst", "unchecked"},
	} {
		stories = append(stories, story{fmt.Sprint(c), c.want, func(s *scene) {
			s.declare("App", "present", c.options)
			s.from(with(app, func(p *msi.Package) { p.AllUsers, p.InstallPerUser = c.allUsers, c.perUser }))
		}, nil})
	}
	tell(t, append(stories,
		story{"a missing source", "unchecked", func(s *scene) { s.declare("App", "present").Source = `C:\app.msi` }, []string{"does not exist"}},
		story{"a source named for nothing", "unchecked", func(s *scene) { s.named = map[string]string{"Ap": onShare} }, []string{"--source Ap"}},
		story{"a source that Puppet delivers", "", func(s *scene) {
			s.declare("App", "present").Source = `C:/app.msi`
			s.state.Files = map[string]declared.Origin{`c:/app.msi`: {}}
		}, nil},
	))
}

func TestNamesAndVersions(t *testing.T) {
	var stories []story
	for _, c := range []struct{ name, declared, registered, marked string }{
		{"D01 a versioned name", "7-Zip", "7-Zip 19.00 (x64 edition)", `"7-Zip[ 19.00 (x64 edition)]"`},
		{"letter case", "python", "Python", `"[P]ython"`},
		{"a trailing space", "App", "App ", `"App[ ]"`},
		{"a no-break space", "My App", "My\u00a0App", `"My[\u00a0]App"`},
		{"a zero-width space", "App", "A\u200bpp", `"A[\u200b]pp"`},
		{"a decomposed accent", "Café", "Cafe\u0301", `"Caf[e\u0301]"`},
		{"a trademark", "Intel Driver", "Intel(R) Driver", `"Intel[(R)] Driver"`},
		{"side by side", "Python 3.12", "Python 3.11", ""},
		{"another architecture", "Runtime (x64)", "Runtime (x86)", ""},
		{"another product", "Git", "Git LFS", ""},
		{"another Japanese word", "バス", "パス", ""},
	} {
		st := story{name: c.name, says: []string{c.marked}, set: func(s *scene) { s.program(c.registered, "1", machine); s.declare(c.declared, "present") }}
		if c.marked != "" {
			st.want = "warning msi-name-mismatch"
		}
		stories = append(stories, st)
	}
	twins := func(s *scene) *msi.Entry {
		s.install(1, "Runtime", "1.0", machine)
		_, e := s.install(2, "Runtime", "2.0", machine)
		return e
	}
	tell(t, append(stories, []story{
		{"known by its source, and per user too", "error msi-per-user, warning msi-name-mismatch", func(s *scene) {
			s.install(1, "App", "1.0", me)
			s.declare("our tool", "present")
			s.from(app)
		}, []string{"name => 'App'"}},
		{"before it is installed", "warning msi-name-mismatch", func(s *scene) { s.declare("our tool", "present"); s.from(app) }, []string{"will register"}},
		{"D02 a wrapper", "warning msi-name-mismatch", func(s *scene) {
			s.program("Mozilla Firefox (x64 en-US)", "115.0", machine)
			s.declare(code(1), "present")
			s.from(msi.Package{Code: code(1), Name: "Mozilla Firefox 115.0 x64 en-US", Wrapper: true})
		}, []string{"name => 'Mozilla Firefox (x64 en-US)'", "wraps"}},
		{"a lookalike that is declared itself", "", func(s *scene) {
			s.program("Tool 2", "2", machine)
			s.declare("Tool 2", "present")
			s.declare("Tool", "present")
		}, nil},
		{"D03 one name for two", "warning msi-name-shared", func(s *scene) { twins(s); s.declare("Runtime", "1.0") }, []string{"name => '" + code(1)}},
		{"D03 mended", "", func(s *scene) { twins(s); s.declare(code(1), "1.0") }, nil},
		{"one name and no version", "note msi-name-shared", func(s *scene) { twins(s); s.declare("Runtime", "present") }, nil},
		{"a hidden component", "", func(s *scene) { twins(s).Hidden = true; s.declare("Runtime", "2.0") }, nil},
		{"D04 a fourth field", "warning msi-version-mismatch", func(s *scene) {
			s.install(1, "Agent", "7.64.1.0", machine)
			s.declare("Agent", "7.64.1.1")
		}, []string{`"7.64.1.[1]"`, `"7.64.1.[0]"`, "ensure => '7.64.1.0'"}},
		{"it has updated itself past its source", "warning msi-version-mismatch", func(s *scene) {
			s.install(2, "App", "1.10", machine)
			s.declare("App", "1.9", "ALLUSERS=1")
			s.from(with(app, func(p *msi.Package) { p.Version = "1.9" }))
		}, []string{"older than", "ensure => 'present'"}},
		{"the upgrade is there, under another name", "warning msi-name-mismatch", func(s *scene) {
			s.install(2, "App 0.9", "0.9", machine)
			s.install(1, "App", "1.0", machine)
			s.declare("App 0.9", "1.0", "ALLUSERS=1")
			s.from(app)
		}, []string{"name => 'App'"}},
		{"an upgrade on its way", "", func(s *scene) {
			s.install(2, "App", "0.9", machine)
			s.declare("App", "1.0", "ALLUSERS=1")
			s.from(app)
		}, nil},
	}...))
}

func TestAnUpgradeWhoseSourceCannotBeRead(t *testing.T) {
	const setup = `C:\pkgs\setup.exe`
	upgrade := func(s *scene, source string, lastRun ...declared.Event) {
		s.install(2, "App", "0.9", machine)
		p := s.declare("App", "1.0", "ALLUSERS=1")
		p.Source, p.Events = source, lastRun
	}
	tell(t, []story{
		{"the share refused the agent", "error msi-install-failed, unchecked", func(s *scene) {
			upgrade(s, onShare)
			s.broken[onShare] = fs.ErrPermission
			s.failed("Fail on INT 24.")
		}, []string{"1619"}},
		{"its installer failed", "error msi-install-failed", func(s *scene) {
			upgrade(s, setup)
			s.failed("Fatal error during installation.")
		}, []string{"1603"}},
		{"its installer found another version", "error msi-version-mismatch", func(s *scene) {
			upgrade(s, setup)
			s.failed("Another version of this product is already installed.")
		}, []string{"1638"}},
		{"the agent runs with noop", "unchecked", func(s *scene) { upgrade(s, setup, declared.Event{Property: "ensure", Noop: true}) }, nil},
		{"its installer ran, and the version stayed", "warning msi-version-mismatch", func(s *scene) {
			upgrade(s, setup, declared.Event{Property: "ensure", To: "1.0"})
		}, nil},
		{"no run tells of it", "warning msi-version-mismatch", func(s *scene) { upgrade(s, setup) }, []string{"is unknown"}},
	})
}

func TestTheInstaller(t *testing.T) {
	lose := func(s *scene, source string) *msi.Product {
		p, _ := s.install(2, "App", "0.9", machine)
		p.Source, s.broken[p.Cache], s.broken[source] = source, fs.ErrNotExist, fs.ErrNotExist
		return p
	}
	pending := func(s *scene, rename string) {
		p, _ := s.install(1, "App", "1.0", machine)
		p.Folder, s.facts.renames = `C:\Program Files\App\`, []string{rename}
		s.declare("App", "present")
	}
	tell(t, []story{
		{"D11 cache and source gone", "warning msi-cache-missing", func(s *scene) { lose(s, `C:\gone`); s.declare("App", "present") }, []string{"/fv"}},
		{"D12 the old version's are gone", "error msi-cache-missing", func(s *scene) {
			lose(s, `\\fs01\pkgs\`)
			s.declare("App", "1.0", "ALLUSERS=1")
			s.from(app)
			s.failed("Fatal error during installation.")
		}, []string{"1603", "version 0.9"}},
		{"the source is left", "", func(s *scene) { lose(s, `C:\gone`).Source = `C:\here`; s.declare("App", "present") }, nil},
		{"nobody declared it", "note msi-cache-missing", func(s *scene) { lose(s, `C:\gone`) }, nil},
		{"D14 unrelated renames", "", func(s *scene) { pending(s, `C:\Program Files\Apple\a.dll`) }, nil},
		{"D14 its own files", "note msi-reboot-pending", func(s *scene) { pending(s, `c:\program files\app\a.dll`) }, nil},
		{"D15 busy", "note msi-busy", func(s *scene) { s.facts.installing = &transaction{record: "a.ipi", age: time.Minute} }, []string{"a.ipi", "1m0s"}},
		{"D15 for hours", "warning msi-busy", func(s *scene) { s.facts.installing = &transaction{age: 3 * time.Hour} }, nil},
		{"installed by the last run, and nowhere to be seen", "unchecked", func(s *scene) {
			s.program("Microsoft Visual Studio Code", "1.90", machine)
			s.declare("vscode", "present").Events = []declared.Event{{Property: "ensure", From: "absent", To: "present"}}
		}, []string{"another name"}},
		{"a run that removed it", "", func(s *scene) {
			s.declare("vscode", "present").Events = []declared.Event{{Property: "ensure", From: "1.90", To: "absent"}}
		}, nil},
		{"a run that only would have", "", func(s *scene) {
			s.declare("vscode", "present").Events = []declared.Event{{Property: "ensure", From: "absent", To: "present", Noop: true}}
		}, nil},
		{"a cut code", "error msi-install-failed", func(s *scene) { s.declare("App", "present"); s.failed("Fail on INT 24.") }, []string{"1619"}},
		{"an old report alone", "", func(s *scene) {
			s.install(1, "App", "1.0", machine)
			s.declare("App", "present")
			s.failed("Fail on INT 24.")
		}, nil},
	})
}

func TestWhereTheMoveInstallsFrom(t *testing.T) {
	const elsewhere = `C:\elsewhere\app.msi`
	for name, c := range map[string]struct {
		set  func(s *scene)
		from string
	}{
		"declared":             {func(*scene) {}, onShare},
		"named":                {func(s *scene) { s.named = map[string]string{"App": elsewhere} }, elsewhere},
		"staged":               {func(s *scene) { s.broken[onShare], s.staged = fs.ErrPermission, map[string]string{onShare: elsewhere} }, elsewhere},
		"never the recorded":   {func(s *scene) { s.last().Source, s.facts.Products[0].Source = "", `C:\elsewhere\` }, ""},
		"junk":                 {func(s *scene) { s.broken[onShare] = msi.ErrNotPackage }, ""},
		"another product":      {func(s *scene) { s.from(msi.Package{Code: code(2)}) }, ""},
		"loose files":          {func(s *scene) { s.from(msi.Package{Code: code(1), Loose: true}) }, ""},
		"a withheld option":    {func(s *scene) { s.last().Options[0] = declared.Option{Sensitive: true} }, ""},
		"assigned by a policy": {func(s *scene) { s.facts.Products[0].Context = msi.Managed }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			s.install(1, "App", "1.0", me)
			s.declare("App", "present", "KEY=hunter2", "ALLUSERS=2")
			s.from(app)
			s.packages[elsewhere] = app
			c.set(s)
			result := s.scan(t)
			var want finding.Steps
			if c.from != "" {
				want = finding.Steps{finding.InstallPerMachine{
					Name: "App", Code: code(1), Source: c.from, Replace: me, Properties: []finding.Property{{Name: "KEY", Value: "hunter2"}},
				}}
			}
			if fix := result.Findings[0].Fixes[0]; !reflect.DeepEqual(fix.Steps, want) || !strings.Contains(fix.Snippet, "ALLUSERS") {
				t.Errorf("got %+v, want the steps %+v", fix, want)
			}
			if saved, err := json.Marshal(result); err != nil || strings.Contains(string(saved), "hunter2") {
				t.Errorf("an option's value is saved: %s, %v", saved, err)
			}
		})
	}
}

func TestServersAreLeftInPeace(t *testing.T) {
	s := newScene()
	p, _ := s.install(1, "App", "1.0", machine)
	p.Source, s.broken[p.Cache] = `\\stranger\share\`, fs.ErrNotExist
	s.declare("App", "present").Source = onShare
	s.declare("A", "present").Source = `\\dead\a.msi`
	s.declare("B", "present").Source = `\\DEAD\b.msi`
	s.declare("C", "present").Source = "https://example.test/c.msi"
	s.broken[`\\dead\a.msi`] = host.ErrNoAnswer
	if got := verdicts(s.scan(t)); got != "note msi-cache-missing, unchecked, unchecked" || len(s.asked) != 1 {
		t.Errorf("got %q after asking %q", got, s.asked)
	}
}

func FuzzNames(f *testing.F) {
	f.Add("7-Zip", "7-Zip 19.00 (x64)")
	f.Add("", "(\x1b")
	f.Fuzz(func(t *testing.T, a, b string) {
		x, y := contrast(a, b)
		if strings.ContainsAny(x+y, "\x1b\n") || likenesses(a, b)[0] != "" && likeness(a) == "" && b == "" {
			t.Errorf("%q and %q give %q and %q", a, b, x, y)
		}
	})
}

// BenchmarkJudge has one declaration for every five products, with faults of each kind.
func BenchmarkJudge(b *testing.B) {
	for _, products := range []int{200, 2000} {
		b.Run(fmt.Sprint(products), func(b *testing.B) {
			s := newScene()
			for n := range products {
				name := fmt.Sprintf("Vendor Product%d Tools", n)
				s.install(n, name+" 2.1 (x64)", "2.1", []string{machine, machine, alice}[n%3])
				if n%10 == 0 {
					s.declare(name, "present")
				} else if n%5 == 0 {
					s.declare(name+" 2.1 (x64)", "2.1.0")
				}
			}
			for b.Loop() {
				s.scan(b)
			}
		})
	}
}

func TestTheMoveSaysWhatItRisks(t *testing.T) {
	tell(t, []story{{name: "a package for one user", want: "error msi-per-user", set: func(s *scene) {
		s.install(1, "App", "1.0", me)
		s.declare("App", "present")
		s.from(with(app, func(p *msi.Package) { p.Unprivileged = true }))
	}, says: []string{"Close the application first", "built for one user"}}, {name: "another version for the machine", want: "error msi-per-user", set: func(s *scene) {
		p, _ := s.install(2, "App 0.9", "0.9", machine)
		p.UpgradeCode = code(9)
		s.install(1, "App", "1.0", me)
		s.declare("App", "present")
		s.from(with(app, func(p *msi.Package) { p.UpgradeCode = code(9) }))
	}, says: []string{"may replace App 0.9"}}})
}

func TestATitleIsNotTakenForTheName(t *testing.T) {
	titled := func(owner string) func(*scene) {
		return func(s *scene) {
			s.install(1, "App", "1.0", owner)
			s.declare("app", "present").TitleOnly = true
		}
	}
	tell(t, []story{
		{name: "per user", want: "error msi-per-user", set: titled(me)},
		{name: "per machine", want: "warning msi-name-mismatch", set: titled(machine), says: []string{"Unless its resource sets", "--catalog"}},
	})
}
