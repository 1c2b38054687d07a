package patch

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func analyse(t testing.TB, text string) *script.Script {
	t.Helper()
	s, err := script.Analyse(host.Running(time.Minute).Files, "/etc/init.d/app", []byte(text))
	must(t, err)
	return s
}

// prologue shows its reader a daemon, though running start only prints.
const prologue = `set -eu
DAEMON=/nonexistent/appd
start() { echo started; if [ -e /run/no/such/file ]; then start_daemon -p "$PIDFILE" $DAEMON; fi; }
stop() { killproc -p "$PIDFILE" $DAEMON; }
`

var shapes = map[string]string{
	"usual":             "# Dispatch.\ncase \"$1\" in\n  start)\n    start\n    ;;\n  stop)\n    stop\n    ;;\n  status)\n    echo fine # surely\n    ;;\nesac\nexit 0\n",
	"one line":          `:; case $1 in start) start;; stop) stop;; status) true;; esac`,
	"no last ;;":        "case $1 in\nstart) start;;\nstop) stop;;\n'status') true\nesac\n",
	"empty branch":      "case $1 in\n(start) start;;\n(stop) stop;;\n(status)\n;;\nesac\n",
	"empty last branch": "case $1 in start) start;; stop) stop;; status) esac\n",
	"here-document":     "case $1 in\nstart) start;;\nstop) stop;;\nstatus)\ncat <<E\nfine\nE\n;;\nesac\n",
	"no status":         "case $1 in\n  (start) start;;\n  (stop) stop;;\n  (*) exit 2;;\nesac\n",
	"no default either": "case $1 in start) start;; stop) stop;; esac\n",
	"shared branch":     "status() { :; }\ncase $1 in\nstart|stop|status) $1;;\nesac\n",
	"an earlier case":   "case $1 in stop|status) : ;; esac\ncase $1 in\nstart) start;;\nstop) stop;;\nstatus) :;;\nesac\n",
	"in a function":     "main() {\n\tcase $1 in\n\tstart) start;;\n\tstop) stop;;\n\tesac\n}\nmain \"$@\"\n",
	"if and elif":       "if [ $1 = start ]; then start\nelif [ $1 = stop ]; then stop\nelif [ $1 = status ]; then :\nfi\n",
	"a renamed action":  "action=$1\nshift\nif [ $action = start ]; then start; elif [ $action = stop ]; then stop; fi\n",
}

func TestAnEditKeepsTheRestByteForByte(t *testing.T) {
	head, tail := "#!/bin/sh\n# by G\xfcnther  \nPIDFILE=/run/app.pid\n"+prologue, shapes["usual"]
	list, err := edits(analyse(t, head+tail), []byte(head+tail))
	must(t, err)
	const test = `# Added by hostmend: status must fail unless the daemon really runs.
    [ -e "$PIDFILE" ] || { echo 'app is not running'; exit 3; }
    procdir=/proc/$(awk '{ print +$1; exit }' "$PIDFILE") || exit 4
    grep -qs '(appd) [^Z]' "$procdir/stat" || [ "$procdir/exe" -ef "$DAEMON" ] ||
      { echo 'app is not running'; exit 1; }
    `
	for i, want := range []string{
		head + strings.Replace(tail, "# surely\n", "# surely\n    exit $?\n", 1),
		head + strings.Replace(tail, "echo fine", test+"echo fine", 1),
		head + strings.Replace(tail, "echo fine # surely", test+"echo 'app is running'; exit 0", 1),
	} {
		if got := string(list[i].content); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", list[i].title, got, want)
		}
	}
}

func TestEditsAndStatusCommandsAreShort(t *testing.T) {
	const long = "PIDFILE=/var/run/some-vendor/some-product.pid\n"
	for _, start := range []string{
		prologue,
		`start() { start-stop-daemon -S -p $PIDFILE -x /opt/some-vendor/sbin/some-productd; }` + "\n",
		`start() { start_daemon -p $PIDFILE /usr/bin/java -jar /opt/some-vendor/product.jar; }` + "\n",
		`start() { start_daemon /usr/bin/java com.example.product.Main; }` + "\n",
	} {
		for name, shape := range shapes {
			text := long + start + shape
			list, err := edits(analyse(t, text), []byte(text))
			must(t, err)
			had := strings.Split(text, "\n")
			for _, e := range list {
				added := slices.DeleteFunc(strings.Split(string(e.content), "\n"), func(line string) bool { return slices.Contains(had, line) })
				for _, lines := range [][]string{added, strings.Split(e.command, "\n")} {
					if len(lines) > 10 || slices.ContainsFunc(lines, func(line string) bool { return len(line) > 100 }) {
						t.Errorf("%s, %s:\n%s", name, e.title, strings.Join(lines, "\n"))
					}
				}
			}
		}
	}
}

func TestTheScriptsOwnHelperIsTriedFirst(t *testing.T) {
	for start, want := range map[string]string{
		"start-stop-daemon -S -p /a.pid -x /a":                  "start-stop-daemon --status --pidfile /a.pid --exec /a",
		"startproc /a;; stop) checkproc /a":                     "checkproc -p /a.pid /a",
		"start-stop-daemon -S -p /a.pid -x /a -c app":           "[ -e /a.pid ]", // root may not see another user's executable
		"start-stop-daemon -S -p /a.pid -x /usr/bin/perl -- /a": "[ -e /a.pid ]",
	} {
		if got := checks(analyse(t, "case $1 in start) "+start+";; status) cat /a.pid;; esac"))[0].command(); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", start, got, want)
		}
	}
}

func TestAnEditedScriptIsReadAsBeforeAndNotEditedAgain(t *testing.T) {
	text := "PIDFILE=/run/app.pid\n" + prologue + shapes["usual"]
	list, err := edits(analyse(t, text), []byte(text))
	must(t, err)
	firstRelease, err := os.ReadFile("testdata/edited-by-the-first-release")
	must(t, err)
	for _, content := range [][]byte{list[1].content, list[2].content, firstRelease} {
		s := analyse(t, string(content))
		why, _ := errors.AsType[Declined](editable(s, content))
		if s.Daemon != "/nonexistent/appd" || s.Pidfile != "/run/app.pid" || !strings.Contains(string(why), "already edited") {
			t.Errorf("%q, %+v, from\n%s", why, s, content)
		}
	}
}

func TestScriptsThatCannotBeChecked(t *testing.T) {
	for start, want := range map[string]string{
		"/sbin/load-rules":                                     "no daemon",
		"start_daemon /a; start_daemon /b":                     "several daemons",
		"start_daemon -p /a.pid /a; start_daemon -p /b.pid /a": "several instances",
		"start_daemon /usr/bin/python3 -m app":                 "could not be worked out",
		"start_daemon -p $(appconf) /a":                        "what a command prints",
		"start_daemon -p /a.pid /a --pidfile /b.pid":           "different pidfiles",
		"/opt/appctl start":                                    "only a launcher",
	} {
		_, err := StatusCommand(analyse(t, "case $1 in start) "+start+";; stop) /opt/appctl stop;; esac"))
		if why, ok := errors.AsType[Declined](err); !ok || !strings.Contains(string(why), want) {
			t.Errorf("%s: got %v, want %q", start, err, want)
		}
	}
}

func FuzzEdits(f *testing.F) {
	for _, text := range shapes {
		f.Add(text)
	}
	s := analyse(f, "PIDFILE=/run/app.pid\n"+prologue+shapes["usual"])
	f.Fuzz(func(t *testing.T, text string) {
		list, _ := edits(s, []byte(text))
		for _, e := range list {
			if _, err := script.Parse("edited", e.content); err != nil {
				t.Errorf("%s: %v\n%s", e.title, err, e.content)
			}
		}
	})
}
