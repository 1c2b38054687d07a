package declaredtest

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/host"
)

// Given is the name under which [Files] hold the one that is given with --last-run.
const Given = "/given"

// Node is [Files.Host] for node1, on the day after the files in testdata/managers were written.
func (f Files) Node(t testing.TB) *host.Host {
	t.Helper()
	h, now := f.Host(t), time.Date(2026, 12, 28, 12, 0, 0, 0, time.UTC)
	h.Name, h.Clock = "node1", stoppedClock{h.Clock, now}
	for name := range f {
		Must(t, os.Chtimes(h.Prefix+name, now, now))
	}
	return h
}

type stoppedClock struct {
	host.Clock
	now time.Time
}

func (c stoppedClock) Now() time.Time { return c.now }

// A Case is some files, and the [Summary] of what a manager reads in them.
type Case struct {
	Files Files
	Want  []string
}

// Play runs each case as a subtest.
func Play(t *testing.T, read func(*host.Host, source.Given) *declared.State, cases map[string]Case) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			h := c.Files.Node(t)
			var given source.Given
			if _, has := c.Files[Given]; has {
				given.LastRun = source.File{Name: h.Prefix + Given, Given: true}
			}
			Equal(t, Summary(read(h, given)), c.Want)
		})
	}
}

// Summary has a line for each declaration, each outcome of the last run, and each file that was not read.
func Summary(state *declared.State) (lines []string) {
	add := func(words ...string) {
		lines = append(lines, strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " "))
	}
	when := func(yes bool, word string) string { return map[bool]string{true: word}[yes] }
	for _, s := range state.Services {
		add("service", s.Name, string(s.Ensure), when(s.Enable != "", "enable="+string(s.Enable)),
			when(s.Trust == declared.Hearsay, "hearsay"),
			when(s.NoStatus || s.Pattern != "", "search="+cmp.Or(s.Pattern, s.Name)), when(s.Status != "", "status="+s.Status), s.JobFile)
	}
	for _, p := range state.Packages {
		add("package", p.Name, p.Ensure)
	}
	for _, run := range state.Runs {
		for _, o := range run.Outcomes {
			add(when(run.Noop, "noop"), when(len(o.Changes()) > 0, "changed"), when(o.Refreshed, "refreshed"), when(o.Failed(), "failed"), when(o.Skipped, "skipped"), o.Ref())
		}
		for _, message := range run.Errors {
			add("error:", message)
		}
		for _, r := range run.Repeats() {
			add(fmt.Sprint(r.Runs, " times"), r.Ref())
		}
	}
	for _, u := range state.Unread {
		add(u.Reason)
	}
	return lines
}
