package fixers_test

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/testkit/scratch"
)

// check is quick and the same every time, unless -rapid.checks or -rapid.seed say otherwise.
func check(t *testing.T, checks string, property func(*rapid.T, *workshop)) {
	settings := map[string]string{"rapid.checks": checks, "rapid.seed": "1", "rapid.nofailfile": "true"}
	flag.Visit(func(given *flag.Flag) {
		if given.Value.String() != given.DefValue {
			delete(settings, given.Name)
		}
	})
	for name, value := range settings {
		scratch.Must(t, flag.Lookup(name).Value.Set(value))
	}
	rapid.Check(t, func(r *rapid.T) { property(r, newWorkshop(trial{t, r})) })
}

// A trial reports a failure to rapid, which then looks for a smaller case.
type trial struct {
	testing.TB
	rapid *rapid.T
}

func (t trial) Fatal(args ...any)                 { t.rapid.Fatal(args...) }
func (t trial) Fatalf(format string, args ...any) { t.rapid.Fatalf(format, args...) }
func (t trial) Cleanup(f func())                  { t.rapid.Cleanup(f) }

var (
	anyName = rapid.Custom(func(r *rapid.T) string {
		return string(rapid.SliceOfN(rapid.Byte().Filter(func(b byte) bool { return b != 0 && b != '/' }), 0, 240).Draw(r, "name"))
	})
	anyMode = rapid.Map(rapid.Uint32Range(0, 0o777), func(bits uint32) fs.FileMode { return fs.FileMode(bits) | 0o400 })
	// spellings are the ways in which a PID is found written.
	spellings = rapid.SampledFrom([]string{"%d", "%d\n", "%d\r\n", "%10d\n", "\ufeff%d\n", "\n%d\n\n", "%d\n/var/lib/app\n5432\n", "%d\x00"})
)

func TestPropertyStepsThenUndoIsTheIdentity(t *testing.T) {
	check(t, "25", func(r *rapid.T, w *workshop) {
		var steps []finding.Step
		for i, name := range rapid.SliceOfN(anyName, 1, 4).Draw(r, "names") {
			file := fmt.Sprint(w.Dir, "/run/", i, name)
			old, with := string(rapid.SliceOf(rapid.Byte()).Draw(r, "old")), rapid.String().Draw(r, "new")
			kind := rapid.IntRange(0, 3).Draw(r, "kind")
			if kind < 2 {
				w.adorn(w.Write(file, old, 0o600), anyMode.Draw(r, "mode"))
			}
			steps = append(steps, [][]finding.Step{
				{replace(file, old, with+old+"!")},
				{finding.RemoveFile{Path: file, Was: finding.DigestOf([]byte(old))}},
				{finding.CreateFile(file, with)},
				{finding.MakeFolder{Path: file, Mode: 0o755}, finding.CreateFile(file+"/inner", with)},
			}[kind]...)
		}
		unchanged := w.unchanged()
		fixed := w.steps(1, steps...)
		w.want(fixed, finding.Fixed, "")
		w.want(w.undo(fixed.Run), finding.Undone, "the fault is back")
		unchanged()
	})
}

func TestPropertyASecondFixChangesNothingAndUndoAll(t *testing.T) {
	check(t, "4", func(r *rapid.T, w *workshop) {
		for i := range rapid.IntRange(1, 2).Draw(r, "services") {
			content := fmt.Sprintf(spellings.Draw(r, "spelling"), rapid.SampledFrom([]int{scratch.Dead, 0, -1, w.Stranger()}).Draw(r, "pid"))
			pidfile := w.Write(w.Service(fmt.Sprint("svc", i), scratch.Trusting).Pidfile, content, 0o600)
			w.adorn(pidfile, anyMode.Draw(r, "mode"))
			w.must(os.Chtimes(pidfile, time.Time{}, time.Now().Add(-time.Hour))) // from before the stranger
		}
		original := w.unchanged()
		found, _ := w.look(t.Context())
		fixAll := func(want finding.Status) (run string) {
			for _, f := range found.Findings {
				outcome := w.apply(finding.Request{Finding: f, Fix: f.Fixes[0], Run: run})
				w.want(outcome, want, "")
				run = outcome.Run
			}
			return run
		}
		run := fixAll(finding.Fixed)
		mended := w.unchanged()
		fixAll(finding.Gone)
		mended()
		_, err := w.Undo(t.Context(), run, w.say)
		w.must(err)
		original()
	})
}

func TestPropertyAHealthySceneNeverWarns(t *testing.T) {
	check(t, "15", func(r *rapid.T, w *workshop) {
		for i := range rapid.IntRange(1, 4).Draw(r, "services") {
			svc := w.Service(rapid.StringMatching(`[a-z][a-z0-9_-]{0,20}`).Draw(r, "name")+fmt.Sprint(i), scratch.Honest)
			if rapid.Bool().Draw(r, "running") {
				pid := w.Daemon(svc.Daemon, rapid.SliceOfN(rapid.StringMatching(`[ -~]{0,12}`), 0, 3).Draw(r, "args")...)
				w.Write(svc.Pidfile, fmt.Sprintf(spellings.Draw(r, "spelling"), pid), anyMode.Draw(r, "mode"))
				if rapid.Bool().Draw(r, "upgraded") {
					w.must(os.Remove(svc.Daemon))
					w.Binary(svc.Daemon)
				}
			} else if rapid.Bool().Draw(r, "paged") {
				w.Daemon(w.Binary(fmt.Sprint("/bin/pager", i)), svc.Daemon, svc.Pidfile)
			}
		}
		if result, _ := w.look(t.Context()); slices.ContainsFunc(result.Findings, finding.Finding.Matters) || len(result.Checked) == 0 {
			r.Fatalf("got %+v", result)
		}
	})
}
