//go:build unix

package fixers

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd/launchdtest"
)

// frozenRuns returns the runs in testdata, by id. They are what hosts keep from
// an earlier release: add to them, but never change one.
func frozenRuns(t testing.TB) map[string]string {
	files, _ := filepath.Glob("../testdata/formats/journal-v1/*.json")
	runs := map[string]string{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		runs[strings.TrimSuffix(filepath.Base(file), ".json")] = string(data)
	}
	return runs
}

func TestVersion1IsReadWholeAndHoldsEveryKind(t *testing.T) {
	frozen := map[string]bool{}
	for id, stored := range frozenRuns(t) {
		r, err := parseRun([]byte(stored))
		if err != nil {
			t.Fatalf("run %s: %v", id, err)
		}
		again, _ := json.MarshalIndent(r, "", " ")
		if diff := cmp.Diff(stored, string(again)+"\n"); diff != "" {
			t.Errorf("run %s is not written back as it was (-stored +written):\n%s", id, diff)
		}
		for _, e := range r.Fixes {
			for _, s := range e.Steps {
				frozen[s.Kind] = true
			}
		}
	}
	for _, k := range kinds {
		if !frozen[k.name] {
			t.Errorf("no run in testdata has a step of the kind %s", k.name)
		}
	}
}

// undoFrozen undoes a frozen run whose files lay under scene, and wants these statuses, last fix first.
func undoFrozen(t *testing.T, h *host.Host, scene, id string, want ...finding.Status) {
	t.Helper()
	f := New(h, filepath.Join(t.TempDir(), "state"))
	err := os.MkdirAll(f.journal.dir(), 0o700)
	if err == nil {
		err = os.WriteFile(f.journal.path(id), []byte(strings.ReplaceAll(frozenRuns(t)[id], "SCENE", scene)), 0o600)
	}
	undone, failed := f.Undo(t.Context(), id, func(string) {})
	var got []finding.Status
	for _, outcome := range undone.Fixes {
		got = append(got, outcome.Status)
	}
	if err != nil || failed != nil || !cmp.Equal(got, want) {
		t.Fatalf("run %s: %v, %v, %+v", id, err, failed, undone.Fixes)
	}
}

func TestVersion1FilesAndUnitsAreUndone(t *testing.T) {
	m := launchdtest.Image(t) // as good a folder as any
	m.Write("/etc/init.d/app", "new\n", 0o755)
	m.Write("/etc/systemd/system/web.service.d/hostmend-watch.conf", "[Service]\n", 0o644)
	m.Folder("/run/db")
	h, reloads := m.Host(), 0
	h.Run = func(_ context.Context, _ time.Duration, _ string, args ...string) (host.Answer, error) {
		if slices.Contains(args, "daemon-reload") {
			reloads++
		}
		return host.Answer{}, nil
	}
	undoFrozen(t, h, h.Root(), "1", finding.Undone, finding.Undone, finding.Undone, finding.Undone)

	for path, want := range map[string]string{
		"/run/app.pid": "-rw-r----- 1000000000 812\n", "/etc/init.d/app": "-rwxr-xr-x 1000000000 old\n",
		"/run/db": "", "/run/web.pid": "", "/etc/systemd/system/web.service.d": "",
	} {
		got := ""
		if info, err := h.Files.Stat(path); err == nil {
			got = fmt.Sprint(info.Mode(), " ", info.ModTime().Unix(), " ", m.Read(path))
		}
		if got != want || reloads != 1 {
			t.Errorf("%s is %q, want %q; systemd was reloaded %d times", path, got, want, reloads)
		}
	}
}

func TestVersion1JobsAreUndone(t *testing.T) {
	m := launchdtest.Running(t)
	m.Load(m.Daemon("app", launchdtest.KeepAlive))
	m.Launchctl("enable", "system/app")
	m.Daemon("web", launchdtest.KeepAlive)
	synctest.Test(t, func(t *testing.T) {
		undoFrozen(t, m.Host(), m.Host().Prefix, "2", finding.Undone)
		undoFrozen(t, m.Host(), m.Host().Prefix, "3", finding.Undone)
	})
	if app, web := m.State("system/app"), m.State("system/web"); !strings.HasPrefix(app, "disabled") || web != "enabled, running" {
		t.Errorf("app is %s, and web %s", app, web)
	}
}

func TestVersion1StagingIsUndoneAndTheRestIsAnswered(t *testing.T) {
	m := launchdtest.Image(t)
	m.Write("/staged/app/app.msi", "new", 0o644)
	m.Write("/staged/app.older-x/app.msi", "older", 0o644)
	h := host.Running(time.Minute)
	if undoFrozen(t, h, m.Host().Root(), "4", finding.Undone); m.Read("/staged/app/app.msi") != "older" {
		t.Error("the older copy is not back")
	}
	undoFrozen(t, h, "", "5", finding.Failed)  // a signal cannot be taken back,
	undoFrozen(t, h, "", "6", finding.Failed)  // and a service
	undoFrozen(t, h, "", "7", finding.Refused) // or an install only on Windows
}

func FuzzParseRun(f *testing.F) {
	for _, stored := range frozenRuns(f) {
		f.Add([]byte(strings.Join(strings.Fields(stored), "")))
	}
	f.Add([]byte(`{"version":1,"root":"\\xff\\n","fixes":[{"status":"fixed","steps":[{"kind":"file","action":null}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := parseRun(data)
		if err != nil {
			return
		}
		written, err := json.Marshal(r)
		if err != nil {
			return // a time that Go reads but will not write: undo then refuses before it acts
		}
		again, err := parseRun(written)
		if err != nil || again.Root != r.Root || !cmp.Equal(again.summary().Fixes, r.summary().Fixes) {
			t.Errorf("written back, it reads as %+v, %v", again, err)
		}
	})
}
