package msi

import (
	"math/rand/v2"
	"strings"
	"testing"
)

var someProperties = properties{"ALLUSERS": "1", "Installed": "", "Zero": "0", "Name": "App"}

func TestConditions(t *testing.T) {
	for condition, want := range map[string]truth{
		"": yes, "1": yes, "0": no, "Zero": yes, "Unknown": maybe, "%PATH": maybe, "allusers": maybe,
		"NOT ALLUSERS": no, "not Installed": yes, `ALLUSERS=""`: no, "ALLUSERS<>1": no, `ALLUSERS = "1"`: yes, "ALLUSERS>=2": no,
		"Installed=1": no, "Installed<1": no, "Installed<>1": yes, `Name="app"`: no, `Name~="app"`: yes, `Name><"p"`: maybe,
		"Installed OR NOT ALLUSERS": no, "Unknown OR ALLUSERS": yes, "Unknown AND Installed": no, "Unknown OR Installed": maybe,
		"1 OR 1 AND 0": yes, "(1 OR 1) AND 0": no, "NOT ALLUSERS=2": yes, "1 XOR 1": no, "0 EQV 0": yes, "1 IMP 0": no,
		"(1": maybe, "1 AND": maybe, "0 0": maybe,
	} {
		if got := someProperties.holds(condition); got != want {
			t.Errorf("%s is %d, want %d", condition, got, want)
		}
	}
}

func TestLearningAPropertyNeverOverturnsAnAnswer(t *testing.T) {
	words := strings.Fields(`A B NOT AND OR XOR IMP ( ) = <> 1 0 "" "`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var condition strings.Builder
		for range random.IntN(7) {
			condition.WriteString(words[random.IntN(len(words))] + " ")
		}
		before := properties{"A": "1"}.holds(condition.String())
		for _, b := range []string{"", "1", "x"} {
			if after := (properties{"A": "1", "B": b}).holds(condition.String()); before != maybe && after != before {
				t.Fatalf("%s is %d, but %d once B is %q", condition.String(), before, after, b)
			}
		}
	}
}

func TestWhatStandsInTheWayOfAnInstallForTheMachine(t *testing.T) {
	const refuses, profile = "refuses", "profile"
	launch := func(condition string) []Action {
		return []Action{{Condition: condition, Requires: true}}
	}
	program, setting := File{Name: "app.exe", Folder: "INSTALLDIR"}, File{Name: "app.ini", Folder: "AppDataFolder"}
	for name, c := range map[string]struct {
		below   string
		actions []Action
		files   []File
		options Options
		want    string
	}{
		"a plain package":               {},
		"per user only":                 {actions: launch("Installed OR NOT ALLUSERS"), want: refuses},
		"per user, or something else":   {actions: launch("ALLUSERS<>1 OR FOUND"), want: refuses},
		"per user, or a declared word":  {actions: launch("ALLUSERS<>1 OR FORCE"), options: Options{{Name: "FORCE", Value: "1"}}},
		"never elevated":                {actions: launch("NOT Privileged"), want: refuses},
		"per user, or elevated":         {actions: launch("NOT ALLUSERS OR Privileged")},
		"for the machine only":          {actions: launch("ALLUSERS=1")},
		"a check of the host":           {actions: launch("VersionNT64 AND NOT NEWERFOUND")},
		"an error action":               {actions: []Action{{Condition: "ALLUSERS=1", Refuses: true}}, want: refuses},
		"it clears ALLUSERS":            {actions: []Action{{Sets: "ALLUSERS", To: "{}"}}, want: "clears"},
		"only for an ordinary user":     {actions: []Action{{Sets: "ALLUSERS", To: "{}", Condition: "NOT Privileged"}}},
		"below LocalAppDataFolder":      {below: "LocalAppDataFolder", want: profile},
		"below a merge module's":        {below: "AppDataFolder.0A1B", want: profile},
		"a declared folder":             {below: "LocalAppDataFolder", options: Options{{Name: "INSTALLDIR", Value: `C:\App`}}},
		"moved out for the machine":     {below: "LocalAppDataFolder", actions: []Action{{Sets: "INSTALLDIR", To: "[ProgramFilesFolder]App", Condition: "ALLUSERS"}}},
		"perhaps moved out":             {below: "LocalAppDataFolder", actions: []Action{{Sets: "INSTALLDIR", To: `C:\App`, Condition: "FOUND"}}, want: profile},
		"moved in":                      {actions: []Action{{Sets: "Mine", To: "[PersonalFolder]App"}, {Sets: "INSTALLDIR", To: "[Mine]"}}, want: profile},
		"moved in by the environment":   {actions: []Action{{Sets: "INSTALLDIR", To: `[%LocalAppData]\App`}}, want: profile},
		"moved in for a user":           {actions: []Action{{Sets: "INSTALLDIR", To: "[AppDataFolder]App", Condition: "NOT ALLUSERS"}}},
		"one setting among other files": {files: []File{program, setting}},
		"one library among other files": {files: []File{program, {Name: "a.DLL", Folder: "AppDataFolder"}}, want: profile},
		"a user's own component":        {files: []File{{Name: "a.exe", Folder: "AppDataFolder", Condition: "NOT ALLUSERS"}}},
		"a loop of folders":             {below: "INSTALLDIR"},
	} {
		p := Package{Actions: c.actions, Files: append(c.files, program), Folders: map[string]string{"INSTALLDIR": c.below}}
		if got := p.ForMachine(c.options).Obstacle; !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
