package patch

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/text/quote"
)

// A copy of the test binary serves as a daemon.
func TestMain(m *testing.M) {
	if os.Getenv("PLAY_DAEMON") != "" {
		fmt.Println("ready")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	os.Exit(m.Run())
}

// start runs a program, under title if there is one, until the test ends.
func start(t *testing.T, program, title string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(program, args...)
	if title != "" {
		cmd.Args[0] = title
	}
	cmd.Env = append(os.Environ(), "PLAY_DAEMON=1")
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { stdin.Close(); _ = cmd.Wait() })
	_, err = bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	return cmd
}

func exitCode(t *testing.T, args ...string) (int, string) {
	t.Helper()
	cmd := exec.Command("/bin/sh", args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if cmd.ProcessState == nil || stderr.Len() > 0 {
		t.Fatalf("%v: %s", err, &stderr)
	}
	return cmd.ProcessState.ExitCode(), string(out)
}

func TestStatusCommand(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	binary, err := os.ReadFile(self)
	must(t, err)
	const interpreted = "#!/usr/bin/env sh\nwhile :; do echo ready; read -r _ || exit; done\n"

	for _, c := range []struct {
		name, program string
		// stage returns what the pidfile is to hold; "-" for no pidfile.
		stage             func(t *testing.T, daemon string) string
		byPidfile, byName int
	}{
		{"stopped", string(binary), func(*testing.T, string) string { return "-" }, 3, 3},
		{"empty", string(binary), func(*testing.T, string) string { return "" }, 1, 3},
		{"junk", string(binary), func(*testing.T, string) string { return "* 0 -1 $(x)\n" }, 1, 3},
		{"running", string(binary), func(t *testing.T, d string) string { return fmt.Sprintf(" %d\r\nmore\n", start(t, d, "").Process.Pid) }, 0, 0},
		{"untracked", string(binary), func(t *testing.T, d string) string { start(t, d, ""); return "-" }, 3, 0},
		{"retitled", string(binary), func(t *testing.T, d string) string { return fmt.Sprint(start(t, d, "master").Process.Pid) }, 0, 0},
		{"upgraded", string(binary), func(t *testing.T, d string) string {
			pid := start(t, d, "master").Process.Pid
			must(t, os.Remove(d))
			must(t, os.WriteFile(d, binary, 0o755))
			return fmt.Sprint(pid)
		}, 0, 0},
		{"a stranger that mentions it", string(binary), func(t *testing.T, d string) string { return fmt.Sprint(start(t, self, "", d).Process.Pid) }, 1, 3},
		{"zombie", string(binary), func(t *testing.T, d string) string {
			process := start(t, d, "").Process
			must(t, process.Kill())
			must(t, unix.Waitid(unix.P_PID, process.Pid, &unix.Siginfo{}, unix.WEXITED|unix.WNOWAIT, nil))
			return fmt.Sprint(process.Pid)
		}, 1, 3},
		{"interpreted", interpreted, func(t *testing.T, d string) string { return fmt.Sprint(start(t, d, "").Process.Pid) }, 0, 0},
		{"another script of that interpreter", interpreted, func(t *testing.T, _ string) string {
			return fmt.Sprint(start(t, "/bin/sh", "", "-c", interpreted).Process.Pid)
		}, 1, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), `it's $a "dir"`)
			must(t, os.Mkdir(dir, 0o755))
			daemon, pidfile := filepath.Join(dir, fmt.Sprint("a-rather-long-name-", os.Getpid())), filepath.Join(dir, "app.pid")
			must(t, os.WriteFile(daemon, []byte(c.program), 0o755))
			if content := c.stage(t, daemon); content != "-" {
				must(t, os.WriteFile(pidfile, []byte(content), 0o644))
			}
			for option, want := range map[string]int{"-p " + quote.Shell(pidfile): c.byPidfile, "": c.byName} {
				s := analyse(t, fmt.Sprintf("case $1 in start) start_daemon %s %s;; stop) killproc %[1]s %[2]s;; esac", option, quote.Shell(daemon)))
				command, err := StatusCommand(s)
				must(t, err)
				if got, _ := exitCode(t, "-c", command); got != want {
					t.Errorf("exit %d, want %d, from %s", got, want, command)
				}
			}
		})
	}
}

// Whatever a script's shape, the edit of last resort must answer status and leave start alone.
func TestEditsRun(t *testing.T) {
	dir := t.TempDir()
	for name, text := range shapes {
		t.Run(name, func(t *testing.T) {
			text = "PIDFILE=" + quote.Shell(dir+"/app.pid") + "\n" + prologue + text
			list, err := edits(analyse(t, text), []byte(text))
			must(t, err)
			file := filepath.Join(dir, "app")
			for i, e := range list {
				must(t, os.WriteFile(file, e.content, 0o644))
				if code, out := exitCode(t, file, "start"); code != 0 || out != "started\n" {
					t.Errorf("start: exit %d, %q, from\n%s", code, out, e.content)
				}
				if code, out := exitCode(t, file, "status"); i == len(list)-1 && (code != 3 || out != "app is not running\n") {
					t.Errorf("status: exit %d, %q, from\n%s", code, out, e.content)
				}
			}
		})
	}
}
