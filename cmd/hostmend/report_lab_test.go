//go:build lab && linux

package main

import (
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/testkit/lab"
)

func TestLabReportsAreSavedAndViewedUnderWine(t *testing.T) {
	windows := lab.Wine(t, "./cmd/hostmend")
	if windows == nil {
		return
	}
	windows.Must(t, "cmd", "/c", "mkdir", `C:\saved`)
	// The third replaces the first, and the last is a device.
	for _, output := range []string{`C:\saved\a.json`, `saved\b.json`, `saved/a.json`, "NUL"} {
		windows.Must(t, "hostmend", "report", "--probe", "pidfile", "--format", "json", "--output", output)
	}
	for _, reports := range []string{`C:\saved`, `saved\*.json`} {
		if out := windows.Must(t, "hostmend", "view", reports); !strings.HasPrefix(out, "2 hosts: ") {
			t.Errorf("view %s:\n%s", reports, out)
		}
	}
}
