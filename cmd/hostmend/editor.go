package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/shell"
)

// findEditor returns the user's editor, with its own arguments.
func findEditor() ([]string, error) {
	named := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	if named == "" {
		for _, usual := range []string{"editor", "vi", "nano", "notepad"} {
			if _, err := exec.LookPath(usual); err == nil {
				return []string{usual}, nil
			}
		}
		return nil, errors.New("no editor was found: set EDITOR to one")
	}
	if _, err := exec.LookPath(named); err == nil { // a path with spaces or backslashes
		return []string{named}, nil
	}
	words, err := shell.Fields(named, nil)
	if err == nil && len(words) > 0 {
		_, err = exec.LookPath(words[0])
	}
	if err != nil || len(words) == 0 {
		return nil, fmt.Errorf("the editor %q cannot be run: check VISUAL and EDITOR", named)
	}
	return words, nil
}

// editorArgs has an editor open a file at a line, and stay until that is closed.
func editorArgs(editor, file string, line int) []string {
	n := strconv.Itoa(max(line, 1))
	switch strings.ToLower(strings.TrimSuffix(filepath.Base(editor), filepath.Ext(editor))) {
	case "code", "codium":
		return []string{"--wait", "--goto", file + ":" + n}
	case "subl", "zed":
		return []string{"--wait", file + ":" + n}
	case "hx", "helix":
		return []string{file + ":" + n}
	case "kate":
		return []string{"--block", "--line", n, file}
	case "mate":
		return []string{"--wait", "--line", n, file}
	case "gvim", "mvim":
		return []string{"--nofork", "+" + n, file}
	case "notepad++":
		return []string{"-multiInst", "-nosession", "-n" + n, file}
	case "notepad", "ed":
		return []string{file}
	}
	if line == 0 {
		return []string{file}
	}
	return []string{"+" + n, file}
}
