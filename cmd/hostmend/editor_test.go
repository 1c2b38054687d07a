package main

import (
	"strings"
	"testing"
)

func TestEachEditorIsToldTheLineInItsOwnForm(t *testing.T) {
	for editor, want := range map[string]string{
		"/usr/bin/vi": "+3 a.conf", "nano": "+3 a.conf", "code": "--wait --goto a.conf:3", "hx": "a.conf:3",
		"Notepad.exe": "a.conf",
	} {
		if got := strings.Join(editorArgs(editor, "a.conf", 3), " "); got != want {
			t.Errorf("%s gets %q, want %q", editor, got, want)
		}
	}
}

func TestVisualComesBeforeEditorAndMayHaveArguments(t *testing.T) {
	t.Setenv("EDITOR", "no-such-editor")
	t.Setenv("VISUAL", "hostmend -u 'my rc'") // TestMain has put it on the path
	if got, err := findEditor(); err != nil || strings.Join(got, "|") != "hostmend|-u|my rc" {
		t.Errorf("got %q, %v", got, err)
	}
	t.Setenv("VISUAL", "")
	if _, err := findEditor(); err == nil || !strings.Contains(err.Error(), "no-such-editor") {
		t.Errorf("got %v", err)
	}
}
