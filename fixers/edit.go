package fixers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// Edit has editor change a copy of a file, and puts that in the file's place as a fix that can be undone.
// The copy lies in a folder that is closed to other users, so none of them can redirect the editor.
func (f *Fixer) Edit(
	ctx context.Context, file string, editor func(draft string) error, say func(string),
) finding.Outcome {
	outcome := finding.Outcome{ID: "edit:" + file, Title: "Edit " + file, Status: finding.Refused}
	file, before, err := f.editable(ctx, file)
	var folder, draft string
	if err == nil {
		folder, draft, err = f.makeDraft(file, before)
	}
	if err != nil {
		outcome.Message = "It cannot be edited: " + explain(err)
		return outcome
	}

	failure := editor(draft)
	after, err := host.Running(f.host.Timeout).Files.ReadFile(draft, fileLimit)
	if err == nil && bytes.Equal(after, before) && failure == nil {
		outcome.Status, outcome.Message = finding.Skipped, file+" was not changed."
	} else if err = errors.Join(failure, err); err != nil {
		outcome.Message = "Nothing was changed: " + err.Error()
	} else {
		request := f.replacement(file, before, after)
		asked := true
		outcome = f.Apply(ctx, request, func(context.Context) (r finding.Result, _ error) {
			if asked {
				r.Found(request.Finding)
			}
			asked = false
			return r, nil
		}, say)
	}

	switch {
	case outcome.Status.Held():
		outcome.Message = "Saved " + file + "."
	case after != nil && !bytes.Equal(after, before):
		outcome.Message = followedBy(outcome.Message, "Your text is kept in "+draft)
		return outcome
	}
	_ = os.RemoveAll(folder) // it is closed to others, should it stay
	return outcome
}

// editable returns where a file really is and what it holds, or why an edit could not be saved.
func (f *Fixer) editable(ctx context.Context, file string) (resolved string, content []byte, err error) {
	if resolved, err = f.host.Files.ResolveTrusted(file); err != nil {
		return "", nil, err
	}
	if content, err = f.host.Files.ReadFile(resolved, fileLimit); err != nil {
		return "", nil, err
	}
	if bytes.IndexByte(textfile.Decode(content), 0) >= 0 {
		return "", nil, fmt.Errorf("%s is not a text file", file)
	}
	// This reads it again without following any link, and so proves that the content is that file's.
	trial := writeFile(finding.WriteFile{Path: resolved, Was: finding.DigestOf(content)})
	return resolved, content, trial.prepare(ctx, site{host: f.host})
}

// makeDraft copies a file into a new private folder, under its whole path: editors tell a file's language by that.
func (f *Fixer) makeDraft(file string, content []byte) (folder, draft string, err error) {
	if err := f.journal.create(); err != nil {
		return "", "", err
	}
	if folder, err = os.MkdirTemp(f.journal.dir(), "edit-"); err != nil {
		return "", "", elsewhere(err)
	}
	draft = filepath.Join(folder, strings.TrimPrefix(file[len(filepath.VolumeName(file)):], f.host.Prefix))
	if err = os.MkdirAll(filepath.Dir(draft), 0o700); err == nil {
		err = os.WriteFile(draft, content, 0o600)
	}
	if err != nil {
		return "", "", errors.Join(elsewhere(err), os.RemoveAll(folder))
	}
	return folder, draft, nil
}

// replacement is the fix that saves an edit. It has no diff, since settings hold secrets.
func (f *Fixer) replacement(file string, before, after []byte) finding.Request {
	write := finding.WriteFile{Path: file, Was: finding.DigestOf(before), Content: after, Text: "Save " + file}
	fix := finding.Fix{Title: "Edit " + file, Risk: finding.Disruptive, Undoable: true, Steps: finding.Steps{write}}
	definesUnit := strings.Contains(file, "/systemd/system/") || strings.Contains(file, "/init.d/")
	if definesUnit && f.host.Live() && systemd.Boots(f.host) {
		fix.Steps[0] = unitEdit{write}
	}
	return finding.Offer{Action: "edit", Fix: fix}.On(file)
}

// A unitEdit is the step that writes a file which systemd then has to read again.
type unitEdit struct{ finding.WriteFile }

func editUnit(step unitEdit) *dropIn { return &dropIn{File: *writeFile(step.WriteFile)} }
