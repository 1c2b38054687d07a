package launchd_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/launchdtest"
	"github.com/hostmend/hostmend/internal/macos/plist"
)

func TestEveryRealJobReads(t *testing.T) {
	for _, file := range launchdtest.Samples(t, "jobs/*/*.plist") {
		if job, err := launchd.ParseJob([]byte(read(t, file))); err != nil || job.Label == "" || job.Program == "" {
			t.Errorf("%s: %+v, %v", file, job, err)
		}
	}
}

func TestOnlyWholeRealStoresRead(t *testing.T) {
	for _, file := range launchdtest.Samples(t, "overrides/*") {
		rows, err := launchd.Store{}.Parse([]byte(read(t, file)))
		if whole := strings.HasSuffix(file, ".plist"); whole != (err == nil) || whole != rows["com.apple.bootpd"] {
			t.Errorf("%s: %v, %v", file, rows, err)
		}
	}
}

func TestWhatKeepAliveStartsAgain(t *testing.T) {
	conditions := func(keys string) string { return "<key>KeepAlive</key><dict>" + keys + "</dict>" }
	for keys, want := range map[string]string{
		"":                            "",
		launchdtest.KeepAlive:         "load success failure crash term always",
		"<key>OnDemand</key><false/>": "load success failure crash term always",
		"<key>OnDemand</key><false/><key>LaunchOnlyOnce</key><true/>":                       "",
		"<key>OnDemand</key><false/>" + conditions("<key>Crashed</key><true/>"):             "load crash",
		conditions("<key>Crashed</key><false/>"):                                            "load success failure term",
		conditions("<key>SuccessfulExit</key><true/>"):                                      "load success",
		conditions("<key>SuccessfulExit</key><false/>"):                                     "load failure crash term",
		conditions("<key>SuccessfulExit</key><true/><key>Crashed</key><true/>"):             "load success crash",
		conditions("<key>SuccessfulExit</key><false/><key>AfterInitialDemand</key><true/>"): "failure crash term",
		conditions("<key>NetworkState</key><true/>"):                                        "",
		conditions("<key>PathState</key><dict><key>/there</key><true/></dict>"):             "always",
		conditions("<key>PathState</key><dict><key>/there</key><false/></dict>"):            "",
		conditions("<key>PathState</key><dict><key>/gone</key><false/></dict>"):             "always",
		conditions("<key>OtherJobEnabled</key><dict><key>loaded</key><true/></dict>"):       "always",
		conditions("<key>OtherJobEnabled</key><dict><key>unloaded</key><true/></dict>"):     "",
	} {
		job, err := launchd.ParseJob([]byte(launchdtest.Job("a", "/a", keys)))
		k := job.KeepAlive
		holds := k.Holds(func(path string) bool { return path == "/there" }, func(label string) bool { return label == "loaded" })
		var got []string
		for i, starts := range []bool{job.RunsAtLoad, k.RestartsAfter(0), k.RestartsAfter(1), k.RestartsAfter(-11), k.RestartsAfter(-15), holds} {
			if starts {
				got = append(got, strings.Fields("load success failure crash term always")[i])
			}
		}
		same(t, keys, strings.Join(got, " "), err, want)
	}
}

func TestOnlyCommandsThatAreCertainToRunCount(t *testing.T) {
	for script, want := range map[string]string{
		"app --token secret":                                    "app",
		"cd /srv && A=1 app | logger; exec last; no":            "app logger last",
		"set -e\nexport A=1\nexec >>/log\n/bin/a; /bin/made; b": "/bin/a b",
		"a; PATH=/opt/bin:$PATH; b":                             "a",
		"export PATH=/opt/bin; a":                               "",
		"export $(cat .env); a":                                 "",
		"path+=(/opt/bin); a":                                   "",
		". ~/.profile; a":                                       "",
		`eval "$(/opt/bin/brew shellenv)"; a`:                   "",
		"command -v a && a":                                     "",
		"a || b":                                                "",
		"cd /srv || exit; { a || exit 1; }; b":                  "a b",
		"which a || exit 0; a":                                  "",
		"a || exit 0":                                           "",
		"while true; do a; sleep 9; done; b":                    "a sleep",
		"while x; do a; done":                                   "",
		"a() { :; }; a":                                         "",
		"exec nice -n 5 a":                                      "nice a",
		"env PATH=/opt/bin a":                                   "env",
		"if x; then exit; fi; a":                                "",
		"$app; 'unclosed":                                       "",
	} {
		same(t, script, strings.Join(launchd.CommandsIn(script), " "), nil, want)
	}
	for line, want := range map[string]launchd.Launch{
		"/bin/sh -ec app":           {Shell: "sh", Commands: []string{"app"}},
		"/bin/zsh -l -c app":        {},
		"/bin/zsh -c -l app":        {},
		"/bin/bash /opt/run.sh":     {Shell: "bash", Script: "/opt/run.sh"},
		"/usr/bin/env node app.js":  {Commands: []string{"node"}},
		"/usr/bin/env PATH=/a node": {},
		"/opt/app -c secret":        {},
		"/usr/bin/env A=1 node":     {Commands: []string{"node"}},
		"/usr/bin/caffeinate -s a":  {Commands: []string{"a"}},
	} {
		same(t, line, launchd.ParseLaunch(strings.Fields(line)), nil, want)
	}
	same(t, "a script", launchd.ParseScript("#!/usr/bin/env bash\napp\n"), nil, launchd.Launch{Shell: "bash", Commands: []string{"bash", "app"}})
	same(t, "no shell script", launchd.ParseScript("#!/usr/bin/env node\napp\n"), nil, launchd.Launch{Commands: []string{"node"}})
}

func TestARejectedJobKeepsItsLabel(t *testing.T) {
	for _, file := range []string{
		`{"Label": "com.example.app", "Program": "/a"}`, `{ Label = com.example.app; }`,
		strings.TrimSuffix(launchdtest.Job("com.example.app", "/a"), "</plist>\n"),
	} {
		if job, err := launchd.ParseJob([]byte(file)); err == nil || job.Label != "com.example.app" {
			t.Errorf("%s: %q, %v", file, job.Label, err)
		}
	}
}

func TestLegacyStoreHasKeysThatAreNoLabels(t *testing.T) {
	rows, err := launchd.Store{Legacy: true}.Parse([]byte(launchdtest.Plist(
		"<key>a</key><dict><key>Disabled</key><true/></dict>", "<key>b</key><dict/>",
		"<key>_com.apple.SMLoginItemBookmarks</key><dict><key>c</key><data>AA==</data></dict>", "<key>Version</key><integer>1</integer>")))
	same(t, "rows", rows, err, launchd.Overrides{"a": true})
}

func TestReadWaitsOutASaveButNotDamage(t *testing.T) {
	for _, c := range []struct {
		name  string
		write func(m *launchdtest.Mac)
		want  error
	}{
		{"a slow save", func(m *launchdtest.Mac) {
			time.Sleep(1500 * time.Millisecond)
			m.Write(launchdtest.Store+".new", launchdtest.Overrides("a"), 0o644)
			m.Must(os.Rename(m.Dir+launchdtest.Store+".new", m.Dir+launchdtest.Store))
		}, nil},
		{"empty for good", func(*launchdtest.Mac) {}, plist.ErrEmpty},
		{"written for ever", func(m *launchdtest.Mac) {
			for i := range 5 {
				m.Write(launchdtest.Store, strings.Repeat(" ", i), 0o644)
				time.Sleep(time.Second)
			}
		}, host.ErrNoAnswer},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := launchdtest.Image(t)
				m.Write(launchdtest.Store, "", 0o644)
				written := make(chan struct{})
				go func() { c.write(m); close(written) }()
				h := m.Host()
				h.Timeout = 3 * time.Second
				rows, err := launchd.Store{Path: launchdtest.Store}.Read(t.Context(), h)
				<-written
				_, damaged := errors.AsType[*launchd.Damage](err)
				if !errors.Is(err, c.want) || rows["a"] != (c.want == nil) || damaged != errors.Is(c.want, plist.ErrEmpty) {
					t.Errorf("got %v, %v; want %v", rows, err, c.want)
				}
			})
		})
	}
}

func FuzzFiles(f *testing.F) {
	f.Add([]byte(launchdtest.Job("a", "/a", launchdtest.KeepAlive)))
	f.Add([]byte(launchdtest.Overrides("a")))
	f.Add([]byte(launchdtest.Plist(launchdtest.Key("Label", "a"),
		"<key>ProgramArguments</key><array><string>sh</string><string>-c</string><string>a | exec b</string></array>")))
	f.Fuzz(func(t *testing.T, data []byte) {
		if job, err := launchd.ParseJob(data); err == nil && job.Label == "" {
			t.Fatal("a valid job has no label")
		}
		for _, store := range []launchd.Store{{}, {Legacy: true}} {
			if edited, err := store.Enable(data, "a"); err == nil {
				if rows, err := store.Parse(edited); err != nil || rows.Disables("a", true) {
					t.Fatalf("%q: %v", edited, err)
				}
			}
		}
	})
}
