package systemd

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hostmend/hostmend/internal/testkit/property"
)

const (
	own    = "2026-03-02T11:00:00+00:00 node1 systemd[1]: "
	daemon = "2026-03-02T11:00:00+0000 node1 appd[70]: "

	started   = own + "Started app.service.\n"
	failed    = own + "app.service: Failed with result 'exit-code'.\n"
	restarted = own + "app.service: Scheduled restart job, restart counter is at 1.\n"
)

func TestTheLastAttemptHoldsTheDaemonsLastWords(t *testing.T) {
	for name, tt := range map[string]struct{ journal, want string }{
		"an earlier start is left out":         {started + daemon + "old\n" + failed + started + daemon + "new\n" + failed, "new"},
		"a silent start is not its forerunner": {started + daemon + "old\n" + failed + started + failed, ""},
		"but a silent restart is":              {started + daemon + "old\n" + failed + restarted + started + failed, "old"},
		"a run that has only begun":            {started + daemon + "old\n" + failed + restarted + started + daemon + "new\n", "old"},
		"words from before Started":            {failed + daemon + "early\n" + started + failed, "early"},
		"a message of two lines":               {started + daemon + "one\n        two\n" + failed, "one two"},
		"words from when it was well":          {strings.Replace(started+daemon+"old\n", "T11", "T09", 2) + daemon + "new\n" + failed, "new"},
	} {
		log := parseJournal(tt.journal).LastAttempt(&Unit{}).Log
		said := slices.DeleteFunc(log, func(line string) bool { return strings.Contains(line, "app.service") })
		if got := strings.Join(said, " "); got != tt.want {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
	}
}

func TestWhenItLastRanWell(t *testing.T) {
	at := func(hour, lines string) string { return strings.ReplaceAll(lines, "T11", "T"+hour) }
	stopping := own + "Stopping app.service...\n"
	for journal, hour := range map[string]int{
		at("08", started+stopping) + started + failed:                     8,
		at("08", started) + at("09", failed+restarted+started+failed):     8,
		at("08", started) + at("09", started) + started + failed:          9, // two boots that ended with no stop
		at("08", started+failed) + at("09", started+failed) + started:     0,
		at("08", own+"Finished app.service.\n") + own + "Starting app...": 8,
	} {
		if got := parseJournal(journal).ranWell(); got.Hour() != hour {
			t.Errorf("%s: got %s", journal, got)
		}
	}
}

func TestAnyJournalIsRead(t *testing.T) {
	lines := []string{started, failed, restarted, own + "Starting app.service...\n", daemon + "Started x\n", "  more\n", "-- Boot --\n", "2026- a b: \xff\n"}
	property.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(lines)).Draw(t, "journal"), "")
		journal := parseJournal(text)
		if loop := journal.Loop(); loop.Restarts > strings.Count(text, restarted) {
			t.Fatalf("got %+v", loop)
		}
		for _, line := range journal.LastAttempt(&Unit{}).Log {
			if !strings.Contains(text, line) {
				t.Fatalf("%q was never logged", line)
			}
		}
	})
}

// On a busy host, journald records them in this order about once in fifty starts.
func TestWordsThatAreRecordedAheadOfTheirStartOrReloadCount(t *testing.T) {
	const before = `2026-03-02T11:58:00+00:00 node1 web[70]: an old complaint
2026-03-02T11:59:00+00:00 node1 web[90]: unknown directive
`
	start := parseJournal(before + `2026-03-02T11:59:01+00:00 node1 systemd[1]: Starting web.service...
2026-03-02T11:59:01+00:00 node1 systemd[1]: Failed to start web.service.
`)
	if log := start.LastAttempt(&Unit{}).Log; !slices.Equal(log, []string{"unknown directive"}) {
		t.Errorf("the start said %q", log)
	}
	reload := parseJournal(before + `2026-03-02T11:59:00+00:00 node1 systemd[1]: Reloading web.service...
2026-03-02T11:59:00+00:00 node1 systemd[1]: Reload failed for web.service.
`)
	if log, _ := reload.LastReload(); !slices.Equal(log, []string{"unknown directive"}) {
		t.Errorf("the reload said %q", log)
	}
}
