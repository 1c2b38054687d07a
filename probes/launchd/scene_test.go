package launchd

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hostmend/hostmend/fixers"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd/launchdtest"
	"github.com/hostmend/hostmend/internal/probe"
)

const (
	app      = "com.example.app"
	appFile  = "/Library/LaunchDaemons/" + app + ".plist"
	appAgent = "/Library/LaunchAgents/" + app + ".plist"
	store    = launchdtest.Store
	alive    = launchdtest.KeepAlive
	secret   = launchdtest.Secret
)

// A scene is a scratch Mac, and what its manager was told.
type scene struct {
	*launchdtest.Mac
	t       testing.TB
	told    declared.State
	options probe.Options
	fixer   *fixers.Fixer
	said    []string
}

// puppet declares a service as a catalog would.
func (s *scene) puppet(name string, ensure declared.Ensure, enable declared.Enable) *declared.Service {
	origin := declared.Origin{Manager: declared.Puppet, Resource: "Service[" + name + "]", Title: name, File: "site.pp", Line: 3}
	s.told.Services = append(s.told.Services, declared.Service{Origin: origin, Name: name, Ensure: ensure, Enable: enable})
	return &s.told.Services[len(s.told.Services)-1]
}

// expect declares a service running, as --expect would.
func (s *scene) expect(name string) {
	s.told.Services = append(s.told.Services, declared.Service{Origin: declared.Origin{File: "--expect"}, Name: name, Ensure: declared.Running})
}

func (s *scene) look(ctx context.Context) (finding.Result, error) {
	result := Probe.Run(ctx, probe.NewScan(s.Host(), &s.told, s.options))
	result.Sort()
	return result, nil
}

// want scans, and compares "SEVERITY ID" of each finding and "unchecked SUBJECT"
// of each gap, leaving out the rules' prefix. It returns the report's JSON.
func (s *scene) want(want ...string) string {
	s.t.Helper()
	result, _ := s.look(s.t.Context())
	var got []string
	for _, f := range result.Findings {
		got = append(got, fmt.Sprint(f.Severity, " ", strings.TrimPrefix(f.ID, "launchd-")))
		if f.Summary == "" || f.Actual == "" || len(f.Fixes) == 0 || !slices.ContainsFunc(Probe.Rules, func(r finding.Rule) bool { return r.Code == f.Rule }) {
			s.t.Errorf("incomplete finding: %+v", f)
		}
		if slices.ContainsFunc(result.Checked, func(c finding.Check) bool { return c.Subject == f.Subject }) {
			s.t.Errorf("%s is called healthy too", f.ID)
		}
	}
	for _, u := range result.Unchecked {
		got = append(got, "unchecked "+strings.TrimPrefix(u.Subject, s.Dir))
	}
	report, err := json.Marshal(result)
	s.Must(err)
	for i := range result.Findings {
		result.Findings[i].Log, result.Findings[i].Said = nil, "" // these alone may hold one
	}
	if !slices.Equal(got, want) || strings.Contains(fmt.Sprint(result), secret) {
		s.t.Fatalf("got %q, want %q and no secret:\n%s", got, want, report)
	}
	return string(report)
}

func (s *scene) mentions(text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// preview returns the request for the recommended fix of the worst finding.
func (s *scene) preview() finding.Request {
	result, _ := s.look(s.t.Context())
	return finding.Request{Finding: result.Findings[0], Fix: result.Findings[0].Fixes[0]}
}

func (s *scene) say(line string) { s.said = append(s.said, line) }

func (s *scene) apply(req finding.Request, want finding.Status) finding.Outcome {
	s.t.Helper()
	if s.fixer == nil {
		s.fixer = fixers.New(s.Host(), s.t.TempDir()+"/state")
	}
	outcome := s.fixer.Apply(s.t.Context(), req, s.look, s.say)
	if outcome.Status != want {
		s.t.Fatalf("got %+v, want %s", outcome, want)
	}
	return outcome
}

// fix applies the recommended fix, and returns the function that undoes it.
func (s *scene) fix() (undo func()) {
	s.t.Helper()
	outcome := s.apply(s.preview(), finding.Fixed)
	return func() {
		s.t.Helper()
		run, err := s.fixer.Undo(s.t.Context(), outcome.Run, s.say)
		if err != nil || len(run.Fixes) != 1 || run.Fixes[0].Status != finding.Undone {
			s.t.Fatalf("undo: %+v, %v", run, err)
		}
	}
}

func (s *scene) is(target, want string) {
	s.t.Helper()
	if got := s.State(target); got != want {
		s.t.Fatalf("%s is %s, want %s", target, got, want)
	}
}

func (s *scene) needsUnix() {
	if runtime.GOOS == "windows" {
		s.t.Skip("it needs Unix modes and links")
	}
}

func (s *scene) chmod(path string, mode os.FileMode) {
	s.needsUnix()
	s.Must(os.Chmod(s.Dir+path, mode))
}

// play runs each story on a Mac of its own, with a clock that skips every wait.
func play(t *testing.T, mac func(testing.TB) *launchdtest.Mac, stories map[string]func(*scene)) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { story(&scene{Mac: mac(t), t: t}) })
		})
	}
}
