package check

import (
	"testing"

	"github.com/hostmend/hostmend/internal/declared"
)

func TestWhatAnAnswerSays(t *testing.T) {
	for output, want := range map[string]declared.Ensure{
		"appd is running (PID: 812).":         declared.Running,
		"Status: running":                     declared.Running,
		"run: app: (pid 812) 5s":              declared.Running,
		"app    RUNNING   pid 812, uptime 1":  declared.Running,
		"App status:\nappd is not running.":   declared.Stopped,
		"appd 812 was not running.":           declared.Stopped,
		"Checking app [stopped]":              declared.Stopped,
		"STOPPED":                             declared.Stopped,
		"down: app: 5s; run: log: (pid 9) 5s": declared.Stopped,
		"/service/app: down 5 seconds":        declared.Stopped,
		"app    FATAL   Exited too quickly":   declared.Stopped,
		"workers: 4 busy, 0 stopped":          "",
		"web is running, mail is not running": "",
		"web is running\nmail is stopped":     "",
		"Welcome\nappd is stopped":            "",
		"":                                    "",
	} {
		var status Status
		if status.Output = []byte(output); status.ByWords() != want {
			t.Errorf("%q says %v, want %v", output, status.ByWords(), want)
		}
	}
}
