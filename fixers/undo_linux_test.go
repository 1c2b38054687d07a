package fixers_test

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/testkit/scratch"
)

func (w *workshop) holds(file, want string) {
	w.t.Helper()
	if got, err := os.ReadFile(file); string(got) != want || err != nil {
		w.t.Fatalf("%s holds %q, %v; want %q", file, got, err, want)
	}
}

func TestRemovingAPidfileAndPuttingItBack(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	req := w.stale()
	w.adorn(w.app.Pidfile, 0o640)
	unchanged := w.unchanged()
	fixed := w.apply(req)
	if w.want(fixed, finding.Fixed, ""); w.tree()[w.app.Pidfile] != "" {
		t.Error("the pidfile is still there")
	}
	w.want(w.undo(fixed.Run), finding.Undone, "the fault is back")
	unchanged()
	w.preview("pidfile-stale")
}

func TestAdoptingADaemonAndLettingItGo(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.Track(w.app, scratch.Dead)
	w.adorn(w.app.Pidfile, 0o644)
	req, pid := w.untracked()
	unchanged := w.unchanged()
	fixed := w.apply(req)
	w.want(fixed, finding.Fixed, "")
	w.holds(w.app.Pidfile, fmt.Sprintln(pid))

	w.editJournal(host.BootID(), "an earlier boot")
	w.want(w.undo(fixed.Run), finding.Refused, "after a reboot")
	w.editJournal("an earlier boot", host.BootID())
	w.want(w.undo(fixed.Run), finding.Undone, "")
	unchanged()
}

func TestMakingAFolderForEveryBootAndRemovingIt(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	w.app.Pidfile = w.Dir + "/run/app/sub/app.pid"
	w.Script(w.app, scratch.Trusting)
	w.Declare(declared.Service{Name: "app", Ensure: declared.Running})
	w.Write("/bin/systemd-tmpfiles", "", 0o755)
	w.Write("/etc/tmpfiles.d/other.conf", "", 0o644)
	req := w.preview("pidfile-folder-missing")
	unchanged := w.unchanged()

	fixed := w.apply(req)
	w.want(fixed, finding.Fixed, "")
	w.holds(req.Fix.Steps.Previews()[2].Path, "d "+w.Dir+"/run/app/sub 0755 root root -\n")
	w.want(w.undo(fixed.Run), finding.Undone, "the fault is back")
	unchanged()

	fixed = w.apply(req)
	w.Write(w.app.Pidfile, "in use", 0o644)
	w.want(w.undo(fixed.Run), finding.Undone, "/run/app/sub stays")
	w.holds(w.app.Pidfile, "in use")
}

func TestAReplacedFileKeepsAllButItsContent(t *testing.T) {
	w := newWorkshop(t)
	file := w.Write("/etc/caf\xe9 \"x\"\n", "old\x00\xff", 0o644)
	w.adorn(file, fs.ModeSetuid|fs.ModeSetgid|0o751)
	before, unchanged := strings.Fields(w.tree()[file]), w.unchanged()
	fixed := w.steps(1, replace(file, "old\x00\xff", "new"))
	w.holds(file, "new")
	if after := strings.Fields(w.tree()[file]); fmt.Sprint(after[:3], after[5]) != fmt.Sprint(before[:3], before[5]) {
		t.Errorf("it was %s, and is %s", before, after)
	}
	w.want(w.undo(fixed.Run), finding.Undone, "")
	unchanged()
}

func TestUndoLeavesAFileThatHasChanged(t *testing.T) {
	for name, change := range map[string]func(file string) error{
		"content":   func(file string) error { return os.WriteFile(file, []byte("newer"), 0o644) },
		"mode":      func(file string) error { return os.Chmod(file, 0o600) },
		"attribute": func(file string) error { return unix.Setxattr(file, noteAttribute, []byte("added"), 0) },
		"removed":   os.Remove,
		"link":      func(file string) error { _ = os.Rename(file, file+"2"); return os.Symlink(file+"2", file) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkshop(t)
			first, second := w.Write("/etc/a", "old", 0o644), w.Write("/etc/b", "old", 0o644)
			run := w.steps(1, replace(first, "old", "new"), replace(second, "old", "new")).Run
			if err := change(first); err == unix.ENOTSUP { //nolint:errorlint // straight from the kernel
				t.Skip("this file system has no extended attributes")
			}
			defer w.unchanged()() // the other file too: half a fix is worse than either
			w.want(w.undo(run), finding.Refused, first)
		})
	}
}

func TestUndoPutsNoPidfileBack(t *testing.T) {
	for why, since := range map[string]func(w *workshop){
		"after a reboot":         func(w *workshop) { w.editJournal(host.BootID(), "an earlier boot") },
		"its daemon has started": func(w *workshop) { w.Daemon(w.app.Daemon) },
		"changed since the fix":  func(w *workshop) { w.Track(w.app, 4242) },
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			run := w.apply(w.stale()).Run
			since(w)
			defer w.unchanged()()
			w.want(w.undo(run), finding.Refused, why)
		})
	}
}

func TestAFixThatAPowerCutInterruptedIsClosedWithoutItsPidfile(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t)
	run := w.apply(w.stale()).Run
	w.editJournal(`"status": "fixed"`, `"status": "interrupted"`)
	w.editJournal(host.BootID(), "an earlier boot")
	defer w.unchanged()()
	w.want(w.undo(run), finding.Undone, "Nothing to roll back")
}

func TestADamagedOrNewerJournalIsNamedAndNeverActedOn(t *testing.T) {
	for _, tt := range []struct{ old, with, want string }{
		{`"version": 1`, `"version": 2`, "from a newer hostmend"},
		{`"version": 1`, `"version": `, "damaged"},
		{`"kind": "file"`, `"kind": "fyle"`, `unknown kind of step "fyle"`},
		{`"status": "fixed"`, `"status": "\u001b[2J"`, "damaged"},
		{`"steps"`, `"stops"`, "parts of it are missing"},
		{`"b2xk"`, `"b2xl"`, "backup in the journal is damaged"},
		{`"mode": 420`, `"mode": 438`, "backup in the journal is damaged"},
		{`"path": "`, `"path": "/x`, "backup in the journal is damaged"},
	} {
		w := newWorkshop(t)
		w.steps(1, replace(w.Write("/etc/conf", "old", 0o644), "old", "new"))
		w.editJournal(tt.old, tt.with)
		unchanged := w.unchanged()
		if undone, err := w.Undo(t.Context(), "1", w.say); !strings.Contains(fmt.Sprint(undone, err), tt.want) {
			t.Errorf("%s: got %+v, %v", tt.with, undone, err)
		}
		unchanged()
		if next := w.steps(1, finding.CreateFile(w.Dir+"/next", "")); next.Status != finding.Fixed || next.Run != "2" {
			t.Errorf("%s: the next fix: %+v", tt.with, next)
		}
	}
}

func TestStrayFilesInTheJournalAreNoRuns(t *testing.T) {
	w := newWorkshop(t)
	w.steps(1, finding.CreateFile(w.Dir+"/first", ""))
	for _, name := range []string{"01.json", "+1.json", "99999999999999999999.json", ".json", "1.json~"} {
		w.must(os.WriteFile(w.state+"/journal/"+name, nil, 0o600))
	}
	if runs, err := w.History(); len(runs) != 1 || w.steps(1, finding.CreateFile(w.Dir+"/second", "")).Run != "2" {
		t.Errorf("got %+v, %v", runs, err)
	}
}

// Two processes may both find a run interrupted; the slower must not undo the rest of it.
func TestRecoveryLeavesFinishedFixes(t *testing.T) {
	w := newWorkshop(t)
	run := w.steps(1, finding.CreateFile(w.Dir+"/first", "")).Run
	defer w.unchanged()()
	if recovered, err := w.Recover(t.Context(), run, w.say); len(recovered.Fixes) > 0 || err != nil {
		t.Errorf("got %+v, %v", recovered, err)
	}
}
