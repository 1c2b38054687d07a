package fixers_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/fixers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/testkit/scratch"
	"github.com/hostmend/hostmend/probes"
	"github.com/hostmend/hostmend/probes/pidfile"
)

// A workshop is a scratch host with one stopped service, and a fixer for it.
type workshop struct {
	*scratch.Scene
	*fixers.Fixer
	t     testing.TB
	app   scratch.Service
	state string
	// say hears what a fix says, and so can meddle between its steps.
	say func(string)
}

func newWorkshop(t testing.TB) *workshop {
	w := &workshop{Scene: scratch.New(t), t: t, state: filepath.Join(t.TempDir(), "state"), say: func(string) {}}
	w.Fixer, w.app = fixers.New(w.Host, w.state), w.Service("app", scratch.Trusting)
	return w
}

func (w *workshop) must(errs ...error) {
	w.t.Helper()
	scratch.Must(w.t, errors.Join(errs...))
}

// look runs the real pidfile probe.
func (w *workshop) look(ctx context.Context) (finding.Result, error) {
	return probes.Run(ctx, probe.NewScan(w.Host, &w.Declared, probe.Options{}), []probe.Probe{pidfile.Probe}, nil), nil
}

// preview returns the recommended fix for the service's pidfile.
func (w *workshop) preview(rule string) finding.Request {
	w.t.Helper()
	result, _ := w.look(w.t.Context())
	f, found := result.Find(rule + ":" + w.app.Pidfile)
	fix, ok := f.Recommended()
	if !found || !ok {
		w.t.Fatalf("no fix for %s in %+v", rule, result)
	}
	return finding.Request{Finding: f, Fix: fix}
}

// stale leaves a dead PID in the pidfile, and returns the fix for that.
func (w *workshop) stale() finding.Request {
	w.Track(w.app, scratch.Dead)
	return w.preview("pidfile-stale")
}

func (w *workshop) apply(req finding.Request) finding.Outcome {
	return w.Apply(w.t.Context(), req, w.look, w.say)
}

// steps applies a made-up fix, for a fault that is there for so many looks.
func (w *workshop) steps(looks int, steps ...finding.Step) finding.Outcome {
	fix := finding.Fix{Title: "Mend it", Risk: finding.Disruptive, Undoable: true, Steps: steps}
	fault := finding.Finding{ID: "made:up", Subject: "up", Summary: "still broken", Fixes: []finding.Fix{fix}}
	return w.Apply(w.t.Context(), finding.Request{Finding: fault, Fix: fix}, func(context.Context) (r finding.Result, _ error) {
		if looks--; looks >= 0 {
			r.Found(fault)
		}
		return r, nil
	}, w.say)
}

func (w *workshop) undo(run string) finding.Outcome {
	w.t.Helper()
	undone, err := w.Undo(w.t.Context(), run, w.say)
	if err != nil || len(undone.Fixes) != 1 {
		w.t.Fatalf("undo: %+v, %v", undone, err)
	}
	return undone.Fixes[0]
}

func (w *workshop) want(got finding.Outcome, status finding.Status, words string) {
	w.t.Helper()
	if got.Status != status || !strings.Contains(got.Message, words) {
		w.t.Fatalf("got %s: %s\nwant %s: …%s…", got.Status, got.Message, status, words)
	}
}

// editJournal replaces text in the first run's file.
func (w *workshop) editJournal(old, with string) {
	w.t.Helper()
	file := w.state + "/journal/1.json"
	data, err := os.ReadFile(file)
	if !strings.Contains(string(data), old) {
		w.t.Fatalf("the journal lacks %q: %v\n%s", old, err, data)
	}
	w.must(os.WriteFile(file, []byte(strings.Replace(string(data), old, with, 1)), 0o600))
}

// tree describes all that undo promises to restore, for every file of the scene.
func (w *workshop) tree() map[string]string {
	w.t.Helper()
	files := map[string]string{}
	w.must(filepath.Walk(w.Dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		stat := info.Sys().(*syscall.Stat_t)
		files[path] = fmt.Sprint(info.Mode(), stat.Uid, stat.Gid)
		if info.Mode().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			note := make([]byte, 64)
			n, _ := unix.Getxattr(path, noteAttribute, note)
			files[path] += fmt.Sprintf(" %x %v %q", finding.DigestOf(content), info.ModTime().UnixNano(), note[:max(n, 0)])
		}
		return err
	}))
	return files
}

// unchanged returns a check that the scene is then as it is now.
func (w *workshop) unchanged() func() {
	before := w.tree()
	return func() {
		w.t.Helper()
		if diff := cmp.Diff(before, w.tree()); diff != "" {
			w.t.Fatalf("the host differs (-before +after):\n%s", diff)
		}
	}
}

const noteAttribute = "user.note"

// adorn gives a file a time, and where that is possible an owner and an attribute, that no new file has.
func (w *workshop) adorn(file string, mode fs.FileMode) {
	_ = os.Chown(file, 1234, 5678)
	_ = unix.Setxattr(file, noteAttribute, []byte("kept\x00\xff"), 0)
	w.must(os.Chmod(file, mode), os.Chtimes(file, time.Time{}, time.Unix(1e9, 123456789)))
}

func replace(file, old, with string) finding.WriteFile {
	return finding.WriteFile{Path: file, Was: finding.DigestOf([]byte(old)), Content: []byte(with), Text: "Edit " + file}
}
