package tui

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/fleet"
	"github.com/hostmend/hostmend/internal/report/render"
)

func TestAFleetIsGroupedByFindingDownToEachHost(t *testing.T) {
	dir, err := os.MkdirTemp("", "") // t.TempDir's name is so long that a path could break on screen
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	save := func(name string, content []byte) {
		if err := os.WriteFile(filepath.Join(dir, name+".json"), content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for i := range 10 {
		r := reportOf()
		r.Host.Name = fmt.Sprint("web", i)
		switch {
		case i < 2:
			r.Findings = []finding.Finding{stranger("app"), incident()}
		case i < 6:
			r.Found(incident())
		case i == 6:
			r.Unchecked = []finding.Unchecked{{Probe: "pidfile", Subject: "/run/x", Reason: "permission denied"}}
		}
		var content bytes.Buffer
		if err := render.JSON(&content, r); err != nil {
			t.Fatal(err)
		}
		save(r.Host.Name, content.Bytes())
	}
	save("broken", []byte("{"))
	f, err := fleet.Load(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}

	u := sit(t, standard, func(a *app) { openFleet(a, f, Options{}) })
	u.sees("10 hosts", "2 ■■■■■■ ", "6 ■■■■■■■■■■■■■■■■■■ ", "6 with faults", "1 not fully checked", "3 clean", "1 file skipped")
	u.presses("j")
	u.sees("6 of 10 hosts", "stopped (Service[puppet], site.pp:12)", "web0, web1, web2")
	u.presses("enter", "j", "enter")
	u.sees("web1", "(saved report)", "2 of 2", "+status_of_proc") // on that finding, not the host's worst
	u.presses("f")
	u.sees("This is a saved report")
	u.presses("esc", "esc", "3")
	u.sees("broken.json", "pidfile: permission denied")

	if err := os.Remove(filepath.Join(dir, "web0.json")); err != nil {
		t.Fatal(err)
	}
	u.presses("2", "enter")
	u.sees("web0.json", "[2 Hosts]")
}
