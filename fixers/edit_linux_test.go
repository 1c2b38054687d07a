package fixers_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/finding"
)

func (w *workshop) settings() string {
	file := filepath.Join(w.Dir, "app.conf")
	w.must(os.WriteFile(file, []byte("password hunter2\nroott /x\n"), 0o644))
	w.adorn(file, 0o640)
	return file
}

func corrects(draft string) error { return os.WriteFile(draft, []byte("root /x\n"), 0o600) }

func TestAnEditGoesThroughAPrivateCopyAndIsUndoneExactly(t *testing.T) {
	w := newWorkshop(t)
	file := w.settings()
	unchanged := w.unchanged()
	var given string
	outcome := w.Edit(t.Context(), file, func(draft string) error { given = draft; return corrects(draft) }, w.say)
	w.want(outcome, finding.Done, "Saved "+file)
	content, err := os.ReadFile(file)
	if _, left := os.Stat(given); err != nil || left == nil || string(content) != "root /x\n" ||
		!strings.HasPrefix(given, w.state) {
		t.Errorf("the editor got %s, and the file holds %q: %v", given, content, err)
	}
	w.want(w.undo(outcome.Run), finding.Undone, "Undone: Edit")
	unchanged()
}

func TestAnEditThatChangesNothingIsNoRun(t *testing.T) {
	w := newWorkshop(t)
	w.want(w.Edit(t.Context(), w.settings(), func(string) error {
		return nil
	}, w.say), finding.Skipped, "was not changed")
	if runs, err := w.History(); len(runs) > 0 || err != nil {
		t.Errorf("got %v, %v", runs, err)
	}
}

func TestAnEditThatCannotBeSavedKeepsTheUsersText(t *testing.T) {
	for name, mishap := range map[string]func(file string) error{
		"the editor fails":     func(string) error { return errors.New("exit status 1") },
		"another writes first": func(file string) error { return os.WriteFile(file, []byte("theirs\n"), 0o644) },
		"a link takes its place": func(file string) error {
			return errors.Join(os.Rename(file, file+"2"), os.Symlink(file+"2", file))
		},
	} {
		w := newWorkshop(t)
		file := w.settings()
		outcome := w.Edit(t.Context(), file, func(draft string) error {
			return errors.Join(corrects(draft), mishap(file))
		}, w.say)
		w.want(outcome, finding.Refused, "Your text is kept in ")
		_, draft, _ := strings.Cut(outcome.Message, "kept in ")
		kept, _ := os.ReadFile(draft)
		if now, _ := os.ReadFile(file); string(kept) != "root /x\n" || string(now) == string(kept) {
			t.Errorf("%s: the draft holds %q, and the file %q", name, kept, now)
		}
	}
}

func TestNoEditorIsOpenedOnWhatCouldNotBeSaved(t *testing.T) {
	w := newWorkshop(t)
	open, program := filepath.Join(w.Dir, "open"), filepath.Join(w.Dir, "program")
	w.must(os.Mkdir(open, 0o777), os.Chmod(open, 0o777), os.Symlink(w.settings(), open+"/link"),
		os.WriteFile(program, []byte("\x7fELF\x00"), 0o755))
	for file, why := range map[string]string{open + "/link": "another user controls it", program: "not a text file"} {
		w.want(w.Edit(t.Context(), file, func(string) error { panic("opened") }, w.say), finding.Refused, why)
	}
}
