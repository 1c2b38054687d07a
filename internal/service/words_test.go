package service

import "testing"

func TestWhatAnAnswerSays(t *testing.T) {
	for output, want := range map[string]State{
		"appd is running (PID: 812).":         Running,
		"Status: running":                     Running,
		"run: app: (pid 812) 5s":              Running,
		"app    RUNNING   pid 812, uptime 1":  Running,
		"App status:\nappd is not running.":   Stopped,
		"appd 812 was not running.":           Stopped,
		"Checking app [stopped]":              Stopped,
		"STOPPED":                             Stopped,
		"down: app: 5s; run: log: (pid 9) 5s": Stopped,
		"/service/app: down 5 seconds":        Stopped,
		"app    FATAL   Exited too quickly":   Stopped,
		"workers: 4 busy, 0 stopped":          Unknown,
		"web is running, mail is not running": Unknown,
		"web is running\nmail is stopped":     Unknown,
		"Welcome\nappd is stopped":            Unknown,
		"":                                    Unknown,
	} {
		var status Status
		if status.Output = []byte(output); status.Says() != want {
			t.Errorf("%q says %v, want %v", output, status.Says(), want)
		}
	}
}
