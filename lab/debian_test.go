//go:build lab && linux

package lab_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/testkit/lab"
)

// TestLabDebianServices puts all of Debian's scripts in one state at a time, and
// wants a warning for exactly those that are at fault.
func TestLabDebianServices(t *testing.T) {
	if !(lab.Host{Layers: lab.DebianPackages, Programs: []string{"./cmd/hostmend"}}).Enter(t) {
		return
	}
	for _, state := range []lab.State{lab.Stopped, lab.Running, lab.Foreign, lab.Stale, lab.Removed} {
		t.Run(string(state), func(t *testing.T) {
			var staged []lab.Service
			for _, svc := range lab.DebianServices() {
				shared := slices.ContainsFunc(staged, func(other lab.Service) bool { return other.Daemon == svc.Daemon })
				if _, applies := svc.Codes[state]; applies && !shared {
					svc.Put(t, state)
					staged = append(staged, svc)
				}
			}
			report, err := scan()
			if err != nil {
				t.Fatal(err)
			}
			for _, svc := range staged {
				dir, _ := filepath.EvalSymlinks(filepath.Dir(svc.Pidfile))
				subjects := []string{svc.Name, filepath.Join(dir, filepath.Base(svc.Pidfile))}
				var got []string
				for _, f := range report.Findings {
					if f.Matters() && slices.Contains(subjects, f.Subject) {
						got = append(got, f.Rule)
					}
				}
				for _, u := range report.Unchecked {
					if slices.Contains(subjects, u.Subject) {
						got = append(got, "unchecked")
						t.Logf("%s: %s", u.Subject, u.Reason)
					}
				}
				if slices.Sort(got); !slices.Equal(got, faults(svc, state)) {
					t.Errorf("%s: got %q, want %q", svc.Name, got, faults(svc, state))
				}
			}
		})
	}
}

// faults lists the rules that a service's measured answers deserve.
func faults(svc lab.Service, state lab.State) (rules []string) {
	has := func(trait string) bool { return strings.Contains(svc.Notes, trait) }
	switch {
	case state == lab.Foreign && svc.Name == "atop": // its script only searches for its daemon, so that is a guess
		return []string{"pidfile-reused", "unchecked"}
	case state == lab.Running && svc.Codes[state] != 0 && !has("no-status-action"):
		rules = append(rules, "init-false-stopped")
	case state != lab.Running && state != lab.Removed && has("zero-when-stopped"):
		rules = append(rules, "init-false-running")
	case state == lab.Foreign && has("kills-process"), state == lab.Stale && svc.Name == "memcached":
		rules = append(rules, "init-status-side-effect")
	}
	switch state {
	case lab.Foreign:
		rules = append(rules, "pidfile-reused")
	case lab.Stale:
		rules = append(rules, "pidfile-stale")
	}
	return rules
}
