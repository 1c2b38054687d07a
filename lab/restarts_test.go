//go:build lab && linux

package lab_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/testkit/lab"
)

// starts are the ways in which scripts start a daemon, each with its own moment
// at which the pidfile and the process table disagree.
var starts = map[string]string{
	"helper":   `start-stop-daemon -S -b -m -p $PIDFILE -x $DAEMON`,
	"shell":    `start-stop-daemon -S -b -m -p $PIDFILE -x $DAEMON --startas /bin/sh -- -c "sleep .3; exec $DAEMON"`,
	"forks":    `$DAEMON $PIDFILE`,
	"nohup":    `nohup $DAEMON >/dev/null 2>&1 & echo $! >$PIDFILE`,
	"su":       `su root -c "setsid $DAEMON >/dev/null 2>&1 & echo \$! >$PIDFILE"`,
	"wrapper":  `start-stop-daemon -S -b -m -p $PIDFILE --startas /usr/sbin/await -- $DAEMON`,
	"detached": `: >$PIDFILE; setsid sh -c "sleep .3; exec $DAEMON $PIDFILE" >/dev/null 2>&1 &`,
}

const restartable = `#!/bin/sh
### BEGIN INIT INFO
# Provides: %[1]s
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
DAEMON=/usr/sbin/%[1]s-daemon
PIDFILE=/run/%[1]s.pid
. /lib/lsb/init-functions
case "$1" in
start) %[2]s
	;;
stop) start-stop-daemon -K -o -R 60 -p $PIDFILE; rm -f $PIDFILE ;;
restart) $0 stop; $0 start ;;
status) status_of_proc -p $PIDFILE $DAEMON %[1]s ;;
esac
`

func TestLabRestartsRaiseNoAlarm(t *testing.T) { scanDuringRestarts(t, 20, 4) }

func TestCompareRestarts(t *testing.T) {
	for _, half := range []string{"first", "second"} { // a host lasts eight minutes at most
		t.Run(half, func(t *testing.T) { scanDuringRestarts(t, 500, 10) })
	}
}

// scanDuringRestarts scans so many times without systemd, and as often with it.
func scanDuringRestarts(t *testing.T, scans, atOnce int) {
	for _, init := range []string{"sysv", "systemd"} {
		t.Run(init, func(t *testing.T) {
			t.Parallel()
			if !(lab.Host{Systemd: init == "systemd", Programs: []string{"./cmd/hostmend", "./lab/daemon"}}).Enter(t) {
				return
			}
			flags := restartForEver(t, init == "systemd")
			var scanners sync.WaitGroup
			for range atOnce {
				scanners.Go(func() {
					for range scans / atOnce {
						wantNoAlarm(t, flags)
					}
				})
			}
			scanners.Wait()
			fmt.Printf("| %d scans during restarts of %d kinds, %s  alarms: %v\n", scans, len(starts), init, t.Failed())
		})
	}
}

func wantNoAlarm(t *testing.T, flags []string) {
	report, err := scan(flags...)
	if err != nil {
		t.Error(err)
	}
	for _, f := range report.Findings {
		if f.Matters() {
			t.Errorf("%s: %s %s %q", f.ID, f.Summary, f.Actual, f.Evidence)
		}
	}
}

// restartForEver returns the flags that declare its services running.
func restartForEver(t *testing.T, systemd bool) (flags []string) {
	install := func(path, content string) {
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	install("/usr/sbin/await", "#!/bin/sh\nsleep .3\nexec \"$@\"\n")
	for name, start := range starts {
		install("/etc/init.d/"+name, fmt.Sprintf(restartable, name, start))
		shell(t, "cp /io/bin/daemon /usr/sbin/"+name+"-daemon")
		flags = append(flags, "--expect", name+"=running")
	}
	if systemd {
		shell(t, `echo DefaultStartLimitIntervalSec=0 >>/etc/systemd/system.conf; systemctl daemon-reexec`)
	}
	for name := range starts {
		shell(t, "service "+name+" start </dev/null >/dev/null 2>&1")
		go func() {
			for t.Context().Err() == nil {
				// A restart comes only once the last has worked: one that overtakes it does lose the daemon.
				if exec.Command("pgrep", "-F", "/run/"+name+".pid", "-x", name+"-daemon").Run() == nil {
					_ = exec.Command("service", name, "restart").Run() // the scans tell what came of it
				}
				time.Sleep(500*time.Millisecond + rand.N(2*time.Second))
			}
		}()
	}
	return flags
}
