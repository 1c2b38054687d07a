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

func TestWhichJobsAreKeptAlive(t *testing.T) {
	for keys, want := range map[string]bool{
		"":                            false,
		launchdtest.KeepAlive:         true,
		"<key>OnDemand</key><false/>": true,
		"<key>OnDemand</key><false/><key>LaunchOnlyOnce</key><true/>":                           false,
		"<key>OnDemand</key><false/><key>KeepAlive</key><dict><key>Crashed</key><true/></dict>": false,
	} {
		job, err := launchd.ParseJob([]byte(launchdtest.Job("a", "/a", keys)))
		same(t, keys, job.KeptAlive, err, want)
	}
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
