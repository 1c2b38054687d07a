//go:build lab && linux

package lab

import (
	"flag"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var bracketed = regexp.MustCompile(`\([^()]*\)`)

// again returns the -test.run pattern that runs t, and those of its subtests
// that were asked for.
func again(t *testing.T) string {
	var levels []string
	for level := range strings.SplitSeq(t.Name(), "/") {
		levels = append(levels, "^"+regexp.QuoteMeta(level)+"$")
	}
	pattern := flag.Lookup("test.run").Value.String()
	// In "A/x|B/y" the bar parts whole patterns, and which is t's is not known here.
	if asked := strings.Split(pattern, "/"); len(asked) > len(levels) && !strings.Contains(bracketed.ReplaceAllString(pattern, ""), "|") {
		levels = append(levels, asked[len(levels):]...)
	}
	return strings.Join(levels, "/")
}

// rerun runs cmd, which runs t again with -test.v on a disposable host, and reports its result.
func rerun(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	printed, err := cmd.CombinedOutput()
	out := string(printed)
	if err != nil {
		t.Fatalf("%s: %v\n%s", filepath.Base(cmd.Path), err, failures(out))
	}
	if !strings.Contains(out, "--- PASS: "+t.Name()) || strings.Contains(out, "--- SKIP") {
		t.Fatalf("the test did not run whole on the disposable host:\n%s", out)
	}
	t.Log(out)
}

// failures returns a run's failed verdicts and then their causes, without the
// tests that passed, so that the end of a log shows what went wrong.
func failures(out string) string {
	var verdicts, causes strings.Builder
	speakerPassed := false
	for line := range strings.Lines(out) {
		words := strings.Fields(line)
		switch {
		case len(words) == 3 && words[0] == "===":
			speakerPassed = strings.Contains(out, "--- PASS: "+words[2]+" (")
		case len(words) == 4 && words[0] == "---":
			speakerPassed = false
			if words[1] != "PASS:" {
				verdicts.WriteString(line)
			}
		case !speakerPassed || !strings.HasPrefix(line, " "): // a panic is not indented
			causes.WriteString(line)
		}
	}
	return verdicts.String() + causes.String()
}
