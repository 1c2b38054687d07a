package scm

import "testing"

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
