package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/hostmend/hostmend/fixers"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/config"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/packages"
	"github.com/hostmend/hostmend/internal/report/atomicfile"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/logs"
)

// survey looks afresh at one service.
func (e *engine) survey(ctx context.Context, name string) (survey *service.Survey, svc *service.Service, err error) {
	scan, err := e.newScan()
	if err != nil {
		return nil, nil, err
	}
	scan.Subject = name
	survey = scan.Services(ctx)
	if svc = survey.Find(name); svc == nil {
		err = cmp.Or(survey.InitErr, fmt.Errorf("there is no longer a service named %s", name))
	}
	return survey, svc, err
}

// Details implements [tui.Workbench].
func (e *engine) Details(ctx context.Context, name string) (finding.Details, error) {
	survey, svc, err := e.survey(ctx, name)
	if err != nil {
		return finding.Details{}, err
	}
	return survey.Details(ctx, svc), nil
}

// Offers implements [tui.Workbench].
func (e *engine) Offers(ctx context.Context, name string) (offers []finding.Offer, _ error) {
	survey, svc, err := e.survey(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, action := range finding.Actions {
		offer := survey.Offer(ctx, svc, action)
		offer.Fix = e.marked(ctx, []finding.Fix{offer.Fix})[0]
		offers = append(offers, offer)
	}
	return offers, nil
}

// lookForAction is how a fixer checks an action that the user has asked for. The first
// look finds the offer as it is now, and a later one whatever it has failed to bring about.
func (e *engine) lookForAction(req finding.Request) fixers.Look {
	var before *service.Service
	return func(ctx context.Context) (r finding.Result, _ error) {
		asked := req.Finding
		survey, svc, err := e.survey(ctx, asked.Subject)
		if err != nil {
			return r, err
		}
		if before == nil {
			before = svc
			asked.Actual, asked.Fixes = svc.Actual.Says, []finding.Fix{survey.Offer(ctx, svc, req.Asked).Fix}
			r.Found(asked)
		} else if asked.Summary = svc.Unmet(req.Asked, before); asked.Summary != "" {
			r.Found(asked)
		}
		return r, nil
	}
}

// Follow implements [tui.Workbench].
func (e *engine) Follow(ctx context.Context, log finding.Log, line func(string)) error {
	return logs.Follow(ctx, e.host, log, line)
}

// Owner implements [tui.Workbench].
func (e *engine) Owner(ctx context.Context, file string) string {
	resolved, _ := e.host.Files.Resolve(file) // the edit tells of any failure
	if told, err := managers.Load(e.host, e.sources); err == nil {
		if origin, managed := told.Writer(file, resolved); managed {
			return fmt.Sprintf("%s manages this file, and its next run may undo your edit. "+
				"Make the same change where it is declared: %s.", origin.Manager, origin)
		}
	}
	if e.host.OS == "linux" && !host.Within(resolved, e.host.System("/etc")) {
		if name, _ := packages.Owner(ctx, e.host, resolved); name != "" {
			return "It belongs to the package " + name + ", whose next upgrade will undo your edit. " +
				"A change that is to last belongs under /etc."
		}
	}
	return ""
}

// Edit implements [tui.Workbench].
func (e *engine) Edit(ctx context.Context, edit finding.Edit, run func(*exec.Cmd) error) finding.Outcome {
	outcome := e.Fixer.Edit(ctx, edit.File, func(draft string) error {
		editor, err := findEditor()
		if err != nil {
			return err
		}
		args := slices.Concat(editor[1:], editorArgs(editor[0], draft, edit.Line))
		if err := run(exec.Command(editor[0], args...)); err != nil {
			return fmt.Errorf("the editor %s failed: %w", editor[0], err)
		}
		return nil
	}, func(string) {})
	if outcome.Status.Held() && edit.Service != "" {
		e.testSettings(ctx, edit.Service, &outcome)
	}
	return outcome
}

// testSettings adds to the outcome of an edit what the service's own test says of it.
func (e *engine) testSettings(ctx context.Context, name string, outcome *finding.Outcome) {
	var test service.Test
	survey, svc, err := e.survey(ctx, name)
	if test.Err = err; err == nil {
		test = survey.TestSettings(ctx, svc)
	}
	switch cause := test.Rejection; {
	case test.Passed:
		outcome.Message += " The settings pass the test of " + test.By + "."
	case test.Err != nil:
		outcome.Message += " The settings were not tested: " + test.Err.Error() + "."
	case test.By == "":
		outcome.Message += " No test of its settings is known."
	default:
		outcome.Message += " But the settings fail the test of " + test.By + ": " +
			cmp.Or(cause.Clause, "it gives no cause") + "."
		outcome.Because, outcome.Next = finding.ConfigRejected, &finding.Finding{File: cause.File, Line: cause.Line}
	}
}

// Ignore sets a finding aside from now on, and returns the config file that says so.
func (e *engine) Ignore(id, reason string) (file string, err error) {
	told, err := managers.Load(e.host, e.sources)
	if err != nil {
		return "", err
	}
	file = told.ConfigFile
	if file == "" {
		return "", errors.New("there is no config file that hostmend can both read and write: name one with --config")
	}
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(filepath.Dir(file), 0o755)
	}
	if err != nil {
		return "", err
	}
	if content, err = config.WithIgnore(content, declared.Ignore{ID: id, Reason: reason}); err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	return file, atomicfile.Write(file, content, 0o644)
}

// whyNoIgnore says that the config file is closed to this user; empty if it is not known to be.
func (e *engine) whyNoIgnore() string {
	if host.Privileged() {
		return ""
	}
	told, err := managers.Load(e.host, e.sources)
	if err != nil || told.ConfigFile == "" || host.MayCreate(told.ConfigFile) {
		return ""
	}
	return "Writing " + told.ConfigFile + " " + host.NeedsElevation
}
