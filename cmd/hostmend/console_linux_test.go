package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/testkit/vterm"
)

// A desk is the real command on a real terminal, with an image to repair and a
// temporary folder of its own.
type desk struct {
	testing.TB
	*vterm.Terminal
	cmd              *exec.Cmd
	dir, image, temp string
	options          vterm.Options
	env              []string
}

// newDesk has a stale pidfile in its image for each name.
func newDesk(t testing.TB, names ...string) *desk {
	d := &desk{TB: t, dir: t.TempDir(), options: vterm.Options{Columns: 80, Rows: 24}}
	d.image, d.temp = filepath.Join(d.dir, "image"), filepath.Join(d.dir, "tmp")
	d.must(os.MkdirAll(filepath.Join(d.image, "run"), 0o755), os.Mkdir(d.temp, 0o755))
	config := []byte("pidfiles:\n")
	for _, name := range names {
		config = fmt.Appendf(config, "  - path: /run/%s.pid\n", name)
		d.must(os.WriteFile(d.pidfile(name), []byte("4121\n"), 0o644))
	}
	d.must(os.WriteFile(filepath.Join(d.dir, "config.yaml"), config, 0o644))
	return d
}

func (d *desk) pidfile(name string) string { return filepath.Join(d.image, "run", name+".pid") }

func (d *desk) must(errs ...error) {
	d.Helper()
	if err := errors.Join(errs...); err != nil {
		d.Fatal(err)
	}
}

func (d *desk) run(args ...string) {
	d.Helper()
	d.cmd = exec.Command("hostmend", args...) // TestMain has put it on the path
	d.cmd.Dir = d.dir
	d.cmd.Env = append([]string{"TERM=xterm-256color", "TMPDIR=" + d.temp, "HOSTMEND_STATE_DIR=" + filepath.Join(d.dir, "state")}, d.env...)
	var err error
	d.Terminal, err = vterm.Start(d.cmd, d.options)
	d.must(err)
	d.Cleanup(d.Close)
}

func (d *desk) onImage(args ...string) {
	d.Helper()
	d.run(append(args, "--root", d.image, "--config", "config.yaml", "--probe", "pidfile")...)
}

// step types keys, and waits for texts.
func (d *desk) step(keys string, texts ...string) {
	d.Helper()
	d.must(d.Type(keys), d.Await(texts...))
}

func (d *desk) ends(want int) {
	d.Helper()
	code, err := d.Wait()
	d.must(err, d.Restored())
	if code != want {
		d.Errorf("exit code %d, want %d:\n%s", code, want, d.Screen())
	}
}

func (d *desk) wantFile(path string, there bool) {
	d.Helper()
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) == there {
		d.Errorf("%s should be there: %t; stat says %v", path, there, err)
	}
}

func TestConsoleFixesAndUndoesThroughResizes(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "app")
	d.onImage()
	d.step("", "actual", "Remove /run/app.pid", "scanned")
	d.step("f", "Fixed: a fresh check")
	d.wantFile(d.pidfile("app"), false)

	d.must(d.Resize(160, 50), d.Await("Probes", "u undo"))
	d.step("u", "Undone", "f fix")
	d.wantFile(d.pidfile("app"), true)

	d.must(d.Resize(20, 5))
	d.step("g", "? help  q quit", "/run/app.pid")
	d.step("q", "Undone") // left in the scrollback
	d.ends(1)
}

func TestConsoleGuidesSavesAndIgnores(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "a", "b", "c")
	d.onImage()
	d.step("", "f fix")
	d.step("F", "Guided repair", "1 of 3", "y apply")
	d.step("y", "2 of 3", "y apply")
	d.step("n", "3 of 3", "y apply")
	d.step("y", "Fixed: 2", "Skipped: 1")
	d.wantFile(d.pidfile("a"), false)
	d.wantFile(d.pidfile("b"), true)

	d.step("qr", "1 of 1", "f fix")
	d.step("s\x15saved.json\r", "Saved the report")
	d.step("iretired\r", "Ignored pidfile-stale:/run/b.pid", "No findings")
	d.step("q")
	d.ends(0)

	d.run("view", "saved.json")
	d.step("", "(saved report)", "Remove /run/b.pid")
	d.step("q")
	d.ends(1)
}

func TestReadOnlyInPlainDressOnATerminalThatNeverAnswers(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "app")
	d.options.Mute, d.env = true, []string{"NO_COLOR=please"}
	d.onImage("--read-only", "--ascii")
	d.step("", "Remove /run/app.pid")
	d.step("f", "opened with --read-only")
	d.step("q")
	d.ends(1)
	d.wantFile(d.pidfile("app"), true)
	d.wantFile(filepath.Join(d.dir, "state"), false)
	if found := regexp.MustCompile(`\x1b\[([0-9]+;)*(3|4|9|10)[0-8][;m]|[^\x00-\x7f]`).FindString(d.Raw()); found != "" {
		t.Errorf("the terminal got %q", found)
	}
}

func TestPlainOutputSendsNoQueries(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*desk){
		"report": func(d *desk) { d.onImage("report") },
		"help":   func(d *desk) { d.run("--help") },
		"dumb":   func(d *desk) { d.env = []string{"TERM=dumb"}; d.onImage() },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.options.Mute = true
			start(d)
			d.ends(0)
			if text := regexp.MustCompile(`\x1b\[[0-9;]*m`).ReplaceAllString(d.Raw(), ""); strings.Contains(text, "\x1b") {
				t.Errorf("the terminal got more than text and colour: %q", text)
			}
		})
	}
}

func TestTheLinuxDemoRepairsItsScratchHost(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.options = vterm.Options{Columns: 160, Rows: 50}
	d.run("demo", "linux")
	d.step("", "(demo)", "f fix")
	d.step("/webapp.pid\r", "scanned", "1 of 1", "running (Service[webapp], site.pp:4)", "is backup", "safe")
	pidfiles, _ := filepath.Glob(filepath.Join(d.temp, "*", "run", "webapp.pid"))
	if len(pidfiles) != 1 {
		t.Fatalf("the stage has the pidfiles %q", pidfiles)
	}
	d.step("f", "Fixed: a fresh check")
	d.wantFile(pidfiles[0], false)
	d.step("u", "Undone")
	d.wantFile(pidfiles[0], true)
	d.step("q")
	d.ends(0)
	d.leftNothing()
}

func TestTheLinuxDemoStartsADaemonThatEndsWithIt(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.options = vterm.Options{Columns: 160, Rows: 50}
	d.run("demo", "linux")
	d.step("", "(demo)", "F guided repair")
	d.step("F", "1 of 4", "y apply")
	d.step("y", "2 of 5", "Start webapp", "y apply")
	d.step("y", "3 of 5") // a fix, or advice where this user gets no sandbox
	d.step("q", "Fixed: 1", "Started, to be checked again: 1")
	d.step("qq")
	d.ends(0)
	d.leftNothing()
}

func TestTheLinuxDemoShowsAWholeIncident(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	editor := filepath.Join(d.dir, "editor")
	d.must(os.WriteFile(editor, []byte("#!/bin/sh\n[ $1 = +2 ] && sed -i s/hots/host/ \"$2\"\n"), 0o755))
	d.options, d.env = vterm.Options{Columns: 240, Rows: 50}, []string{"EDITOR=" + editor, "PATH=" + os.Getenv("PATH")}
	d.run("demo", "linux")
	d.step("", "(demo)", "f fix")
	d.step("/mailer\r", "scanned", "1 of 1", "L log")
	d.step("L", "relayed 14 messages", `▌ mailer: unknown directive "relay_hots"`)
	d.step("e", "Saved ")
	d.step("a", "What to do with mailer")
	d.step("\r", "Go ahead?")
	d.step("y", "It stayed up")
	d.step("q", "relayed 14 messages")
	d.step("q", "u undo")
	d.step("u", "This takes back: Edit ")
	d.step("y", "Undone: Edit ")
	settings, _ := filepath.Glob(filepath.Join(d.temp, "*", "etc", "mailer.conf"))
	if content, err := os.ReadFile(settings[0]); !strings.Contains(string(content), "relay_hots") {
		t.Errorf("after the undo the settings are %q: %v", content, err)
	}
	d.step("q")
	d.ends(0)
	d.leftNothing()
}

func TestTheMacDemoRepairsItsScratchImage(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.run("demo", "macos")
	d.step("", "restart race left com.example.backup", "declared", "seen", "actual", "f fix")
	d.step("f", "Apply this fix?")
	d.step("y", "Fixed: a fresh check")
	d.step("u", "Undone", "f fix")
	d.step("q")
	d.ends(0)
	d.leftNothing()
}

func TestTheWindowsDemoIsAReadOnlyRecording(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.run("demo", "windows")
	d.step("", "(recorded in a test)", "declared", "seen", "actual", "Fix")
	d.step("f", "no host to change")
	d.step("q")
	d.ends(0)
}

func TestADemoCleansUpHoweverItEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*desk){
		"term": func(d *desk) { d.must(d.cmd.Process.Signal(syscall.SIGTERM)); d.ends(0) },
		"hup":  func(d *desk) { d.must(d.cmd.Process.Signal(syscall.SIGHUP)); d.ends(0) },
		"lost": func(d *desk) { d.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.run("demo", "linux")
			d.step("", "(demo)")
			end(d)
			d.leftNothing()
		})
	}
}

// leftNothing checks that no file or process of a demo has outlived it.
func (d *desk) leftNothing() {
	d.Helper()
	d.wantFile(filepath.Join(d.dir, "state"), false)
	if left, _ := os.ReadDir(d.temp); len(left) > 0 {
		d.Errorf("the temporary folder still holds %v", left)
	}
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	deadline := time.Now().Add(20 * time.Second) // a daemon that a fix started is nobody's child, and ends in its own time
	for _, file := range commands {
		for command, _ := os.ReadFile(file); strings.Contains(string(command), d.temp); command, _ = os.ReadFile(file) {
			if time.Now().After(deadline) {
				d.Fatalf("%q still runs", command)
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// The first frame is due within 100 ms of the start, whatever the terminal answers.
func BenchmarkFirstFrame(b *testing.B) {
	d := newDesk(b, "app")
	d.options.Mute = true
	for b.Loop() {
		b.StopTimer() // making the emulator is not the program's time
		d.onImage()
		b.StartTimer()
		d.step("", "Findings", "q quit")
		b.StopTimer()
		d.Close()
		b.StartTimer()
	}
}
