package tui

import (
	"os"
	"regexp"
	"slices"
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

func TestTheManualsKeysAreTheConsoles(t *testing.T) {
	manual, err := os.ReadFile("../docs/console.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := regexp.MustCompile("(?m)^\\| `(\\S+)` \\| (.*) \\|").FindAllStringSubmatch(string(manual), -1)
	if len(rows) == 0 {
		t.Fatal("docs/console.md lists no keys")
	}
	bindings := everyKey(t)["console"]
	for _, row := range rows {
		if !slices.ContainsFunc(bindings, func(b binding) bool { return b.keys[0] == row[1] && b.help == row[2] }) {
			t.Errorf("docs/console.md has a key that the console lacks, or words otherwise: %s", row[0])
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
