package patch

import (
	"errors"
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
	s := analyse(t, head+tail)
	list, err := edits(s, []byte(head+tail))
	must(t, err)
	const test = "hostmend_status || { code=$?; echo 'app is not running'; exit $code; }\n    "
	function := check{s, true}.function()
	for i, want := range []string{
		head + strings.Replace(tail, "# surely\n", "# surely\n    exit $?\n", 1),
		head + function + strings.Replace(tail, "echo fine", test+"echo fine", 1),
		head + function + strings.Replace(tail, "echo fine # surely", test+"echo 'app is running'\n    exit 0", 1),
	} {
		if got := string(list[i].content); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", list[i].title, got, want)
		}
	}
	if !strings.Contains(function, "pidfile=$PIDFILE\n") {
		t.Errorf("the check does not follow the script's variable:\n%s", function)
	}
}

func TestScriptsThatCannotBeChecked(t *testing.T) {
	for start, want := range map[string]string{
		"/sbin/load-rules":                                     "no daemon",
		"start_daemon /a; start_daemon /b":                     "several daemons",
		"start_daemon -p /a.pid /a; start_daemon -p /b.pid /a": "several instances",
		"start_daemon /usr/bin/java org.App":                   "could not be worked out",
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
