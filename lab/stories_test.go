//go:build lab && linux

package lab_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/testkit/lab"
)

// TestLabStories plays each story in testdata on a host of its own. A story's
// files are laid over the host's root; those in a bin or init.d folder are executable.
func TestLabStories(t *testing.T) {
	stories, err := filepath.Glob("testdata/*/*.txtar")
	if err != nil || len(stories) == 0 {
		t.Fatal("no stories", err)
	}
	for _, story := range stories {
		kind := filepath.Base(filepath.Dir(story))
		t.Run(kind+"-"+strings.TrimSuffix(filepath.Base(story), ".txtar"), func(t *testing.T) {
			t.Parallel()
			h := lab.Host{Systemd: strings.HasSuffix(kind, "systemd"), Programs: []string{"./cmd/hostmend", "./lab/daemon"}}
			switch strings.TrimSuffix(kind, "-systemd") {
			case "server":
				h.Layers = realDaemons
			case "ansible":
				h.Layers = realAnsible
			case "rpm":
				h.Layers = func(t testing.TB) []string { return []string{lab.Unpacked(t, "rpm")} }
			}
			if h.Enter(t) {
				testscript.Run(t, testscript.Params{Files: []string{story}, Setup: install, Cmds: commands})
			}
		})
	}
}

// realDaemons is the layer of a server. Its packages are only unpacked, so a story does what their installation would.
func realDaemons(t testing.TB) []string {
	t.Helper()
	return []string{lab.Unpacked(t, "nginx", "redis-server", "cron")}
}

// realAnsible is the layer that the playbook's test has too, so that it is fetched once.
func realAnsible(t testing.TB) []string {
	t.Helper()
	return []string{lab.Unpacked(t, "ansible-core", "openssh-server", "bubblewrap")}
}

func install(env *testscript.Env) error {
	env.Setenv("HOME", "/root")
	env.Setenv("LANG", "C.UTF-8")
	env.Setenv("TMPDIR", "/tmp")
	const lay = `find . -type f -exec chmod 644 {} + && find . -type f \( -path '*bin/*' -o -path '*/init.d/*' \) -exec chmod 755 {} + &&
		for dir in etc usr; do [ ! -d $dir ] || tar -c $dir | tar -x --no-overwrite-dir --keep-directory-symlink -C /; done`
	cmd := exec.Command("sh", "-c", lay)
	cmd.Dir = env.WorkDir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

var commands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	// sh CODE... runs shell code, which must succeed.
	"sh": func(ts *testscript.TestScript, negated bool, args []string) {
		if err := ts.Exec("bash", "-ec", strings.Join(args, " ")); (err != nil) != negated {
			ts.Fatalf("got %v", err)
		}
	},
	// until CODE... waits for shell code to succeed.
	"until": func(ts *testscript.TestScript, _ bool, args []string) {
		for deadline := time.Now().Add(time.Minute); exec.Command("bash", "-ec", strings.Join(args, " ")).Run() != nil; time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				ts.Fatalf("it never came true")
			}
		}
	},
	// exits CODE PROGRAM ARGS... wants exactly that exit code.
	"exits": func(ts *testscript.TestScript, _ bool, args []string) { wantExit(ts, args[0], args[1], args[2:]...) },
	// puppet CODE MANIFEST applies a manifest: 0 is no change, 2 a change.
	"puppet": func(ts *testscript.TestScript, _ bool, args []string) {
		wantExit(ts, args[0], "puppet", "apply", "--detailed-exitcodes", ts.MkAbs(args[1]))
	},
	// finds [ID...] [-- FLAGS...] scans, and wants exactly these warnings and
	// errors, and nothing unchecked. It saves the first one's snippet as suggested.pp or suggested.yml.
	"finds": func(ts *testscript.TestScript, _ bool, args []string) {
		want, flags, _ := strings.Cut(strings.Join(args, " ")+" ", "-- ")
		report, err := scan(strings.Fields(flags)...)
		ts.Check(err)
		var got []string
		for _, f := range report.Findings {
			fmt.Fprintln(ts.Stdout(), f.Severity, f.ID, f.Summary, f.Seen, f.Actual, f.Evidence)
			for _, fix := range f.Fixes {
				fmt.Fprintln(ts.Stdout(), "  fix:", fix.Risk, fix.Title, fix.Detail)
				if file := map[string]string{"puppet": "suggested.pp", "yaml": "suggested.yml"}[fix.Language]; file != "" && got == nil {
					ts.Check(os.WriteFile(ts.MkAbs(file), []byte(fix.Snippet), 0o644))
				}
			}
			if f.Matters() {
				got = append(got, f.ID)
			}
		}
		if strings.Join(got, " ") != strings.TrimSpace(want) || len(report.Unchecked) > 0 {
			ts.Fatalf("found %q, and left unchecked %v", got, report.Unchecked)
		}
	},
}

func wantExit(ts *testscript.TestScript, want, program string, args ...string) {
	got := 0
	err := ts.Exec(program, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(got) != want {
		ts.Fatalf("exit code %d, want %s", got, want)
	}
}

func scan(flags ...string) (report finding.Report, err error) {
	cmd := exec.Command("hostmend", append([]string{"report", "--format", "json"}, flags...)...)
	cmd.Stderr = os.Stderr
	out, _ := cmd.Output() // the exit code only repeats what the report says
	return report, json.Unmarshal(out, &report)
}
