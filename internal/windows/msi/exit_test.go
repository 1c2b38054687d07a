package msi

import (
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for _, tt := range []struct {
		message string
		code    Code
		cut     bool
	}{
		{"change from 'absent' to 'present' failed: Failed to install:  Fail on INT 24. ", 1619, true},
		{"Failed to install:  Fehler bei INT 24.", 1619, true},
		{"Failed to install:  The network name cannot be found.", 1603, true},
		{"Failed to install:  The directory or file cannot be created.", 1618, true},
		{"Failed to install:  Storage to process this request is not available.", 1620, true},
		{"Failed to install:  The previous ownership of this semaphore has ended.", 1641, true},
		{"Failed to install:  The operating system cannot run %1.", 3010, true},
		{"FormatMessageW could not format code 76", 1612, true},
		{"Failed to install:  Fatal error during installation.", 1603, false},
		{"This installation package could not be opened.  Verify that the package exists and that you can access it, or contact the application vendor", 1619, false},
		{"This installation package could not be opened.  Contact the application vendor to verify that this is a valid Windows Installer package.", 1620, false},
		{"Expected process to exit with [0], but received '1638'", 1638, false},
		{"Failed to install:  Installation suspended, incomplete.", 1604, false},
		{"Failed to install:  The language of this installation package is not supported by your system.", 1623, false},
		{"FormatMessageW could not format code 95", 1631, true},
		{"Failed to install:  The disk is in use or locked by another process.", 1644, true},
		{"msiexec returned 1654", 1654, false},
		{`"rc": 1618`, 1618, false},
		{"Failed to install: Access is denied.", 0, false},
		{"Failed to install Widget 1603", 0, false},
		{"exit code 16030", 0, false},
	} {
		exit, ok := Decode(tt.message)
		if exit.Code != tt.code || exit.Cut != tt.cut || ok != (tt.code != 0) {
			t.Errorf("Decode(%q) = %d, cut %t, %t; want %d, cut %t", tt.message, exit.Code, exit.Cut, ok, tt.code, tt.cut)
		}
	}
}

func TestMessagesAreDecodedInTheSystemsLanguages(t *testing.T) {
	messages := NewMessages(func(code uint32) []string {
		return map[uint32][]string{
			1603: {"Schwerwiegender Fehler\r\nbei der Installation.\r\n", "インストール中に致命的なエラーが発生しました。"},
			82:   {"Impossible de créer le répertoire ou le fichier."},
			1602: {"Fehler"},
		}[code]
	})
	for message, want := range map[string]Code{
		"Failed to install:  Schwerwiegender Fehler bei der Installation. ":    1603,
		"Failed to install:  インストール中に致命的なエラーが発生しました。":                          1603,
		"Failed to install:  Impossible de créer le répertoire ou le fichier.": 1618,
		"Failed to install:  Zugriff verweigert":                               0,
	} {
		if exit, _ := messages.Decode(message); exit.Code != want || exit.Cut != (want == Busy) {
			t.Errorf("%q gives %+v, want %d", message, exit, want)
		}
	}
}

func TestNoTwoCodesShareALowByte(t *testing.T) {
	for _, want := range exits {
		if got, _ := Lookup(want.LowByte()); got.Code != want.Code || !got.Cut {
			t.Errorf("Lookup(%d) = %v, want %d cut", want.LowByte(), got, want.Code)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("Failed to install:  Fail on INT 24.")
	f.Add("returned 1603")
	f.Fuzz(func(t *testing.T, message string) {
		if exit, _ := Decode(message + " PASSWORD=hunter2"); strings.Contains(exit.String()+exit.Remedy, "hunter2") {
			t.Errorf("the message shows in %v", exit)
		}
	})
}
