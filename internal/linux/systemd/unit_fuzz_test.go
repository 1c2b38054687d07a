package systemd

import (
	"strings"
	"testing"
)

// FuzzParse feeds in anything, and then the same text as a daemon's arguments,
// which must not pass for another field.
func FuzzParse(f *testing.F) {
	f.Add("Id=a.service\nMainPID=7\nExecStart={ path=/bin/a ; argv[]=/bin/a ; code=exited ; status=1 }\n\nId=b.service\n")
	f.Add("x ; path=/bin/other ; code=exited ; status=9 }")
	f.Fuzz(func(t *testing.T, text string) {
		for _, unit := range Parse(text) {
			if unit.ID == "" {
				t.Errorf("a unit with no name: %+v", unit)
			}
		}
		args := strings.ReplaceAll(text, "\n", " ")
		units := Parse("Id=a.service\nExecStart={ path=/bin/a ; argv[]=/bin/a " + args + " ; code=exited ; status=3/NOTIMPLEMENTED }\n")
		if len(units) != 1 || units[0].Program != "/bin/a" || units[0].Exit.Status != 3 {
			t.Errorf("got %+v", units[0])
		}
	})
}

func FuzzParseList(f *testing.F) {
	f.Add("● app.service loaded failed failed An app\n\ncron.service loaded\n")
	f.Fuzz(func(t *testing.T, output string) {
		for _, unit := range parseList(output) {
			if unit.ID == "" || unit.SubState == "" {
				t.Errorf("half a row was taken for a unit: %+v", unit)
			}
		}
	})
}
