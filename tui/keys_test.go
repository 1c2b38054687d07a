package tui

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// everyKey returns the console's bindings and the guided repair's.
func everyKey(t *testing.T) map[string][]binding {
	c := openConsole(newApp(t.Context(), false), hostWith(), Options{})
	return map[string][]binding{
		"console": c.bindings(), "log": (&logView{console: c}).bindings(),
		"guided repair": (&guide{bench: bench{console: c}}).bindings(),
	}
}

func TestTheManualListsEveryKey(t *testing.T) {
	manual, err := os.ReadFile("../docs/console.md")
	if err != nil {
		t.Fatal(err)
	}
	for name, bindings := range everyKey(t) {
		var table strings.Builder
		table.WriteString("| Key | Does |\n|---|---|\n")
		for _, b := range bindings {
			fmt.Fprintf(&table, "| `%s` | %s |\n", strings.Join(b.keys, "` `"), b.help)
		}
		if !strings.Contains(strings.ReplaceAll(string(manual), "\r\n", "\n"), table.String()+"\n") {
			t.Errorf("docs/console.md should list the keys of the %s as:\n%s", name, &table)
		}
	}
}

func TestNoKeyHasTwoMeanings(t *testing.T) {
	for name, bindings := range everyKey(t) {
		var seen []string
		for _, b := range bindings {
			for _, key := range b.keys {
				if slices.Contains(seen, key) {
					t.Errorf("the %s binds %s twice", name, key)
				}
				seen = append(seen, key)
			}
		}
	}
}

func TestHelpSaysWhyAKeyIsUnavailable(t *testing.T) {
	u := atConsole(t, hostWith(stranger("app")), Options{})
	u.sees("f fix")
	u.presses("?")
	u.sees("Apply the fix on screen", "not now: There is nothing to undo.")
}
