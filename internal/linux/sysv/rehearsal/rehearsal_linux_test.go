package rehearsal_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
	"github.com/hostmend/hostmend/internal/linux/sysv/rehearsal"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const template = `#!/bin/sh
DIR=%s
DAEMON=$DIR/sbin/appd
PIDFILE=$DIR/run/appd.pid
test -x $DAEMON || exit 0
case "$1" in
start) start-stop-daemon --start --pidfile $PIDFILE --exec $DAEMON ;;
stop) start-stop-daemon --stop --pidfile $PIDFILE ;;
status) %s ;;
esac
`

// honest is right in every state for a binary daemon.
const honest = `[ -s $PIDFILE ] || exit 3; read pid <$PIDFILE; [ /proc/$pid/exe -ef $DAEMON ] || exit 1`

// checkout writes a script as a packager has it: not executable, and with no daemon installed.
func checkout(t testing.TB, status string) (dir string, s rehearsal.Subject) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	s.Script = dir + "/app.init"
	must(t, os.WriteFile(s.Script, fmt.Appendf(nil, template, dir, status), 0o644))
	return dir, s
}

func install(t testing.TB, name, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, []byte(content), 0o755))
}

// codes rehearses s, and spells the answers in the order of States: "-" does not apply, "?" is inconclusive, "!" marks a lie.
func codes(t testing.TB, s rehearsal.Subject) string {
	t.Helper()
	result, err := rehearsal.Run(t.Context(), s)
	if errors.Is(err, rehearsal.ErrNoSandbox) {
		t.Skip(err)
	}
	must(t, err)
	var words []string
	for _, state := range rehearsal.States {
		answer := result.Answers[state]
		code := strconv.Itoa(answer.Code)
		words = append(words, map[rehearsal.Verdict]string{
			rehearsal.Right: code, rehearsal.Wrong: code + "!", rehearsal.NotApplicable: "-", rehearsal.Inconclusive: "?",
		}[answer.Verdict])
	}
	if _, isTest := t.(*testing.T); isTest {
		t.Log(result.Remarks())
	}
	return strings.Join(words, " ")
}

func wantCodes(t testing.TB, s rehearsal.Subject, want string) {
	t.Helper()
	if got := codes(t, s); got != want {
		t.Errorf("%s: %v give %q, want %q", s.Script, rehearsal.States, got, want)
	}
}

func TestAnswers(t *testing.T) {
	for name, test := range map[string]struct{ status, want string }{
		"honest":                 {honest, "3 1 1 3 0 3"},
		"always 0":               {`exit 0`, "0! 0! 0! 0! 0 0!"},
		"1 when stopped":         {`(` + honest + `) || exit 1`, "1! 1 1 1 0 1"},
		"always 3":               {`exit 3`, "3 3 3 3 3! 3"},
		"trusts any PID":         {`[ -s $PIDFILE ] || exit 3; kill -0 $(cat $PIDFILE) || exit 1`, "3 1 0! 3 0 3"},
		"trusts the file":        {`[ -e $PIDFILE ] || exit 3`, "3 0! 0! 3 0 0!"},
		"matches by name":        {`grep -qx appd /proc/[0-9]*/comm || exit 3`, "3 3 3 0! 0 3"},
		"checks its config":      {`$DAEMON --test || exit 6; ` + honest, "3 1 1 3 0 3"},
		"asks its daemon":        {`$DAEMON --ping || exit 3`, "? ? ? ? ? ?"},
		"asks past the pidfile":  {`[ -s $PIDFILE ] && $DAEMON --ping || exit 3`, "3 ? ? 3 0 3"},
		"asks a missing client":  {`appctl ping || exit 3`, "? ? ? ? ? ?"},
		"asks a client":          {`cmp -s $DIR/a $DIR/b || exit 3`, "? ? ? ? ? ?"},
		"looks for a socket":     {`[ -S /run/app/control ] || exit 3`, "? ? ? ? ? ?"},
		"leaves children":        {`sleep 600 & ` + honest, "3 1 1 3 0 3"},
		"removes the pidfile":    {`trap 'rm -f $PIDFILE $DAEMON $0' EXIT; ` + honest, "3 1 1 3 0 3"},
		"wants a device we hide": {`[ -e /dev/ptmx ] || exit 0; ` + honest, "? ? ? ? ? ?"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if err := guard.Available(); err != nil {
				t.Skip(err) // without a trace, more is inconclusive
			}
			_, s := checkout(t, test.status)
			wantCodes(t, s, test.want)
		})
	}
}

func TestContentTakesTheScriptsPlace(t *testing.T) {
	t.Parallel()
	dir, s := checkout(t, "exit 0")
	s.Content = fmt.Appendf(nil, template, dir, honest)
	wantCodes(t, s, "3 1 1 3 0 3")
	s.Content = nil
	wantCodes(t, s, "0! 0! 0! 0! 0 0!")
}

func TestStandInLooksLikeAnInterpretedDaemon(t *testing.T) {
	for shebang, look := range map[string]string{
		"#!/bin/sh -e":                    "appd /bin/sh -e $DAEMON ",
		"#!/usr/bin/env sh":               "sh sh $DAEMON ",
		"#!/usr/bin/env -S A=b sh -e":     "sh sh -e $DAEMON ",
		"#!/usr/bin/not-installed-python": "appd /usr/bin/not-installed-python $DAEMON ",
	} {
		t.Run(strings.ReplaceAll(shebang, "=", " "), func(t *testing.T) { // the folder is named for it, and a path with = is taken for an option
			t.Parallel()
			dir, s := checkout(t, `[ -s $PIDFILE ] || exit 3; read pid <$PIDFILE; [ ! /proc/$pid/exe -ef $DAEMON ] || exit 9
				[ "$(cat /proc/$pid/comm) $(tr '\0' ' ' </proc/$pid/cmdline)" = "`+look+`" ] && grep -q sleeping /proc/$pid/status || exit 1`)
			install(t, dir+"/sbin/appd", shebang+"\nexit 1\n")
			if strings.Contains(shebang, "not-installed") && os.Geteuid() != 0 {
				wantCodes(t, s, "3 1 1 ? ? 3") // /usr/bin is not ours to write in, even there
				return
			}
			wantCodes(t, s, "3 1 1 3 0 3")
		})
	}
}

func TestHostIsOutOfReach(t *testing.T) {
	t.Parallel()
	const daemon = "#!/bin/sh\nexit 9\n"
	dir, s := checkout(t, `echo x >$DIR/new; rm -f $DIR/kept; $DAEMON || exit 9; [ $PPID = 1 ] || exit 8; [ -e $PIDFILE ] || exit 3; exit 1`)
	live := fmt.Sprintln(os.Getpid())
	files := map[string]string{dir + "/sbin/appd": daemon, dir + "/run/appd.pid": live, dir + "/kept": "kept"}
	for name, content := range files {
		install(t, name, content)
	}
	wantCodes(t, s, "3 1 1 ? ? 1")
	for name, want := range files {
		if got, err := os.ReadFile(name); string(got) != want {
			t.Errorf("%s now holds %q (%v)", name, got, err)
		}
	}
	if _, err := os.Stat(dir + "/new"); err == nil {
		t.Error("the script made a file on the host")
	}
}

func TestHangEndsTheRehearsal(t *testing.T) {
	t.Parallel()
	_, s := checkout(t, "sleep 600")
	s.Timeout = time.Second // the limit for the whole sandbox grows with it
	wantCodes(t, s, "? ? ? ? ? ?")
}

func TestScriptsWithLessToGoBy(t *testing.T) {
	for content, want := range map[string]string{
		"case $1 in start) start-stop-daemon --start --exec /opt/appd;; status) grep -qx appd /proc/[0-9]*/comm || exit 3;; esac": "3 - - 0 0 -",
		"case $1 in start) start-stop-daemon --start --exec /opt/appd;; *) echo Usage; exit 2;; esac":                             "2! - - 2! 2! -",
		"case $1 in start) mkdir -p /run/x;; status) exit 0;; esac":                                                               "- - - - - -",
	} {
		_, s := checkout(t, "")
		s.Content = []byte(content)
		wantCodes(t, s, want)
	}
}

func TestRefusals(t *testing.T) {
	const service = "#!/bin/sh\ncase $1 in status) exit 3;; esac\n"
	for name, content := range map[string]string{
		"/etc/init.d/halt": service, "/tmp/umountfs.orig": service, "/tmp/reboot~": service,
		"/etc/init.d/deaf": "#!/bin/sh\nstart-stop-daemon --start --exec /opt/appd\n",
	} {
		if _, err := rehearsal.Run(t.Context(), rehearsal.Subject{Script: name, Content: []byte(content)}); !errors.Is(err, rehearsal.ErrRefused) {
			t.Errorf("%s gives the error %v", name, err)
		}
	}
}

func BenchmarkRehearsal(b *testing.B) {
	_, s := checkout(b, honest)
	for b.Loop() {
		wantCodes(b, s, "3 1 1 3 0 3")
	}
}

func TestEarlyExitIsExplained(t *testing.T) {
	t.Parallel()
	dir, s := checkout(t, honest)
	install(t, dir+"/sbin/appd", "")
	s.Content = []byte(strings.Replace(fmt.Sprintf(template, dir, honest), "case", "[ -f /etc/missing-app.conf ] || exit 0\ncase", 1))
	wantCodes(t, s, "0! 0! 0! 0! 0 0!")
	if result, _ := rehearsal.Run(t.Context(), s); !strings.Contains(result.Hint, "/etc/missing-app.conf is missing") {
		t.Errorf("the hint is %q", result.Hint)
	}
}

func TestWhatNoHostCanRunIsAnError(t *testing.T) {
	for content, want := range map[string]string{
		"":                        "/srv/app is empty",
		"#!/bin/sh\r\nexit 3\r\n": "/srv/app has carriage returns",
		"#!/bin/sh\rexit 3\r":     "/srv/app has carriage returns",
		"#!/bin/sh\nif then\n":    "/srv/app: shell syntax error at line 2",
	} {
		if _, err := rehearsal.Run(t.Context(), rehearsal.Subject{Script: "/srv/app", Content: []byte(content)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives the error %v", content, err)
		}
	}
}
