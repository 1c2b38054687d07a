package scm

import (
	"slices"
	"testing"
)

func TestTheProgramComesWithoutItsArguments(t *testing.T) {
	for command, want := range map[string]string{
		`"C:\Program Files\App\app.exe" --password hunter2`: `C:\Program Files\App\app.exe`,
		`C:\Program Files\App\APP.EXE hunter2 other.exe`:    `C:\Program Files\App\APP.EXE`,
		`C:\app.exe.d\app.exe`:                              `C:\app.exe.d\app.exe`,
		`C:\bin\wrapper -p hunter2 app.exe`:                 "",
		`C:\bin\wrapper hunter2 C:\app.exe`:                 "",
		`"C:\app.exe hunter2`:                               "",
		"":                                                  "",
	} {
		if got := ProgramOf(command); got != want {
			t.Errorf("%s gives %q, want %q", command, got, want)
		}
	}
}

func TestWinSWsSettingsGiveItsProgramAndLogs(t *testing.T) {
	const settings = `<?xml version="1.0" encoding="windows-1252"?>
<service><id>app</id><executable>%BASE%\bin\app.exe</executable><logpath>%base%\logs\</logpath></service>`
	got := ReadWinSW(Service{Program: `C:\App\svc.exe`}.WinSWSettings(), []byte(settings))
	if got.Program != `C:\App\bin\app.exe` || got.Logs[0] != `C:\App\logs\svc.err.log` {
		t.Errorf("got %+v", got)
	}
	if got := ReadWinSW(`C:\App\svc.xml`, []byte("<doc><assembly/></doc>")); got.Program != "" {
		t.Errorf("another kind of file gives %+v", got)
	}
}

func TestARebootIsFoundAmongTheFailureActions(t *testing.T) {
	header, restart, reboot := make([]byte, 20), []byte{1, 0, 0, 0, 2, 0, 0, 0}, []byte{2, 0, 0, 0, 0, 0, 0, 0}
	if reboots(nil) || reboots(slices.Concat(header, restart)) || !reboots(slices.Concat(header, restart, reboot)) {
		t.Error("only the last of the three has a reboot")
	}
}
