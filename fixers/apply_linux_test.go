package fixers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hostmend/hostmend/fixers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/testkit/scratch"
)

func TestTheHostChangesBetweenPreviewAndApply(t *testing.T) {
	for _, tt := range []struct {
		name   string
		meddle func(w *workshop)
		status finding.Status
		why    string
	}{
		{"the daemon starts", func(w *workshop) { w.Track(w.app, w.Daemon(w.app.Daemon)) }, finding.Gone, "no longer there"},
		{"the PID is a stranger's", func(w *workshop) { w.Reuse(w.app) }, finding.Refused, "is now pidfile-reused"},
		{"the file is edited", func(w *workshop) { w.Track(w.app, scratch.Dead+1) }, finding.Refused, "has changed since the preview"},
		{"the file is removed", func(w *workshop) { w.must(os.Remove(w.app.Pidfile)) }, finding.Gone, "no longer there"},
		{"the file becomes a link", func(w *workshop) {
			w.must(os.Rename(w.app.Pidfile, w.Dir+"/precious"), os.Symlink("../precious", w.app.Pidfile))
		}, finding.Refused, "has changed since the preview"},
		{"its folder becomes a link", func(w *workshop) {
			w.must(os.Rename(w.Dir+"/run", w.Dir+"/precious"), os.Symlink("precious", w.Dir+"/run"))
		}, finding.Refused, "link"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			req := w.stale()
			tt.meddle(w)
			defer w.unchanged()()
			w.want(w.apply(req), tt.status, tt.why)
			if runs, err := w.History(); len(runs) > 0 || err != nil {
				t.Errorf("the journal holds %+v, %v", runs, err)
			}
		})
	}
}

// The last look has passed, and the step has been announced.
func TestTheHostChangesAtTheLastMoment(t *testing.T) {
	for name, meddle := range map[string]func(w *workshop){
		"the daemon writes its PID": func(w *workshop) { w.Track(w.app, w.Daemon(w.app.Daemon)) },
		"somebody else removes it":  func(w *workshop) { w.must(os.Remove(w.app.Pidfile)) },
		"it becomes a link": func(w *workshop) {
			w.must(os.Rename(w.app.Pidfile, w.Dir+"/precious"), os.Symlink("../precious", w.app.Pidfile))
		},
		"its folder becomes a link": func(w *workshop) {
			w.must(os.Rename(w.Dir+"/run", w.Dir+"/precious"), os.Symlink("precious", w.Dir+"/run"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			var unchanged func()
			w.say = func(line string) {
				if strings.HasPrefix(line, "Remove") {
					meddle(w)
					unchanged = w.unchanged()
				}
			}
			w.want(w.apply(w.stale()), finding.RolledBack, w.app.Pidfile)
			unchanged()
		})
	}
}

func TestAFolderThatSomebodyElseMadeIsNotRolledBack(t *testing.T) {
	w := newWorkshop(t)
	theirs := w.Dir + "/run/app"
	w.say = func(line string) {
		if strings.HasPrefix(line, "Create") {
			w.must(os.Mkdir(theirs, 0o750))
		}
	}
	w.want(w.steps(1, finding.MakeFolder{Path: theirs, Mode: 0o755}), finding.RolledBack, "exists")
	w.must(os.Remove(theirs))
}

func TestRollback(t *testing.T) {
	w := newWorkshop(t)
	file := w.Write("/etc/conf", "old", 0o640)
	w.adorn(file, 0o640)
	unchanged := w.unchanged()
	steps := []finding.Step{
		replace(file, "old", "new"), finding.MakeFolder{Path: w.Dir + "/run/a", Mode: 0o755}, finding.CreateFile(w.Dir+"/run/a/b", "b"),
	}
	w.want(w.steps(2, steps...), finding.RolledBack, "did not hold: still broken")
	unchanged()
	w.want(w.steps(1, append(steps, finding.CreateFile(w.Dir+"/absent/c", "c"))...), finding.RolledBack, "/absent/c: no such file")
	unchanged()
}

func TestARollbackThatWouldLoseAnEditSaysSo(t *testing.T) {
	w := newWorkshop(t)
	file := w.Write("/etc/conf", "old", 0o644)
	var unchanged func()
	w.say = func(line string) {
		if line == "Checking the result" {
			w.Write(file, "theirs", 0o644)
			unchanged = w.unchanged()
		}
	}
	w.want(w.steps(2, replace(file, "old", "new")), finding.Failed, "could not be wholly rolled back")
	unchanged()
}

func TestAFaultThatIsOnlyOutOfSightIsNotFixed(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	req := w.stale()
	defer w.unchanged()()
	for blindFrom, want := range []finding.Status{finding.Refused, finding.RolledBack} {
		w.want(w.Apply(t.Context(), req, func(ctx context.Context) (finding.Result, error) {
			if blindFrom--; blindFrom >= 0 {
				return w.look(ctx)
			}
			return finding.Result{Unchecked: []finding.Unchecked{{Probe: "pidfile", Subject: w.Dir + "/run", Reason: "it hangs"}}}, nil
		}, w.say), want, "it hangs")
	}
}

func TestAFileWithTwoNamesIsNotReplaced(t *testing.T) {
	w := newWorkshop(t)
	file := w.Write("/etc/conf", "old", 0o644)
	w.must(os.Link(file, file+"2"))
	defer w.unchanged()()
	w.want(w.steps(1, replace(file, "old", "new")), finding.Refused, "hard links")
}

func TestAFileTooLargeToBackUpIsLeft(t *testing.T) {
	w := newWorkshop(t)
	file := w.Write("/etc/conf", "", 0o644)
	w.must(os.Truncate(file, 1<<36))
	w.want(w.steps(1, finding.RemoveFile{Path: file}), finding.Refused, "the limit is 16 MiB")
}

func TestTheStepsOfASavedReportAreNeverExecuted(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	saved, err := json.Marshal(w.stale().Finding)
	var f finding.Finding
	w.must(err, json.Unmarshal(saved, &f))
	defer w.unchanged()()
	w.want(w.apply(finding.Request{Finding: f, Fix: f.Fixes[0]}), finding.Refused, "scan again")
	w.want(w.steps(1, f.Fixes[0].Steps...), finding.Refused, "not a step that can be carried out")
}

func TestAStopIsHeededOnlyBeforeTheFirstStep(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	for _, tt := range []struct {
		at     string
		status finding.Status
		words  string
	}{{"Checking that", finding.Refused, "told to stop"}, {"Remove", finding.Fixed, ""}} {
		ctx, stop := context.WithCancel(t.Context())
		w.want(w.Apply(ctx, w.stale(), func(context.Context) (finding.Result, error) { return w.look(t.Context()) }, func(line string) {
			if strings.HasPrefix(line, tt.at) {
				stop()
			}
		}), tt.status, tt.words)
		stop()
	}
}

func TestASecondFixerWaitsAndThenRefuses(t *testing.T) {
	w := newWorkshop(t)
	second := *w
	second.Fixer = fixers.New(w.Host, w.state)
	w.say = func(line string) {
		if line != "Checking the result" {
			return
		}
		defer w.unchanged()()
		w.want(second.steps(1, finding.CreateFile(w.Dir+"/second", "")), finding.Refused, "another hostmend")
		if runs, err := second.History(); len(runs) > 0 || err != nil {
			t.Errorf("a fix under way shows as %+v, %v", runs, err)
		}
	}
	synctest.Test(t, func(t *testing.T) {
		w.t, second.t = t, t
		w.want(w.steps(1, finding.CreateFile(w.Dir+"/first", "")), finding.Fixed, "")
	})
}

func TestOfManyFixersAtOnceOneFixes(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	req := w.stale()
	outcomes := make([]finding.Status, 4)
	var all sync.WaitGroup
	for i := range outcomes {
		all.Go(func() { outcomes[i] = fixers.New(w.Host, w.state).Apply(t.Context(), req, w.look, w.say).Status })
	}
	all.Wait()
	if runs, _ := w.History(); strings.Count(fmt.Sprint(outcomes), "fixed") != 1 || len(runs) != 1 {
		t.Errorf("outcomes %v; journal %+v", outcomes, runs)
	}
}

func TestTheJournalIsItsOwnersAlone(t *testing.T) {
	w := newWorkshop(t)
	run := w.steps(1, finding.CreateFile(w.Dir+"/first", "")).Run
	w.must(filepath.Walk(w.state, func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))

	defer w.unchanged()()
	for dir, mode := range map[string]os.FileMode{w.state: 0o777, w.state + "/journal": 0o755, filepath.Dir(w.state): 0o777} {
		w.must(os.Chmod(dir, mode))
		w.want(w.steps(1, finding.CreateFile(w.Dir+"/second", "")), finding.Refused, dir)
		_, unread := w.History()
		if _, err := w.Undo(t.Context(), run, w.say); err == nil || unread == nil {
			t.Errorf("with %s open to others, undo gives %v and history %v", dir, err, unread)
		}
		w.must(os.Chmod(dir, 0o700))
	}
}

func TestNoJournalIsMadeThroughAnotherUsersLink(t *testing.T) {
	w := newWorkshop(t)
	open := filepath.Dir(w.state)
	w.must(os.Chmod(open, 0o777), os.Symlink(w.Dir+"/run", w.state))
	defer w.unchanged()()
	w.want(w.steps(1, finding.CreateFile(w.Dir+"/first", "")), finding.Refused, "another user controls it")
}

// untracked starts the daemon with no pidfile that names it, and returns the fix for that.
func (w *workshop) untracked() (finding.Request, int) {
	w.Host.Timeout = 3 * time.Second // half of it is a new daemon's time to write its pidfile
	pid := w.Daemon(w.app.Daemon)
	return w.preview("pidfile-untracked"), pid
}
