//go:build lab && linux

package lab_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/hostmend/hostmend/internal/testkit/lab"
)

// The comparisons are benchmarks that need a disposable host, which only a test
// can enter. They report times and assert none. lab/bench runs them.

const initScript = `#!/bin/sh
### BEGIN INIT INFO
# Provides: %[1]s
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
NAME=%[1]s
DAEMON=/usr/sbin/${NAME}d
PIDFILE=/run/$NAME.pid
[ -x "$DAEMON" ] || exit 0
[ -r /etc/default/$NAME ] && . /etc/default/$NAME
. /lib/lsb/init-functions
case "$1" in
start) start-stop-daemon --start --background --make-pidfile --pidfile "$PIDFILE" --exec "$DAEMON" -- 9999 ;;
stop) start-stop-daemon --stop --pidfile "$PIDFILE" ;;
status) %[2]s ;;
*) echo "Usage: $0 {start|stop|status}" >&2; exit 2 ;;
esac
`

const usualStatus = `status_of_proc -p "$PIDFILE" "$DAEMON" "$NAME"`

func addService(t *testing.T, name, status string) {
	t.Helper()
	program, err := os.ReadFile("/bin/sleep")
	if err = cmp.Or(err, os.WriteFile("/usr/sbin/"+name+"d", program, 0o755),
		os.WriteFile("/etc/init.d/"+name, fmt.Appendf(nil, initScript, name, status), 0o755)); err != nil {
		t.Fatal(err)
	}
}

func shell(t *testing.T, code string) { lab.Run(t, exec.Command("bash", "-ec", code)) }

// A fault is a service whose true state is easy to get wrong.
type fault struct {
	name, status, plant string
	running             bool
}

var faultsToPlant = []fault{
	{name: "stranger", status: usualStatus, plant: `setsid sleep 9999 >/dev/null 2>&1 & echo $! >/run/stranger.pid; touch -d yesterday /run/stranger.pid`},
	{name: "lost", status: usualStatus, running: true, plant: `/etc/init.d/lost start; until [ -s /run/lost.pid ]; do sleep .1; done; rm /run/lost.pid`},
	{name: "always", status: `echo "$NAME is not running"`, plant: ":"},
	{name: "silent", status: `:`, plant: ":"},
	{name: "oneoff", status: `status_of_proc "$DAEMON" "$NAME"`, plant: `cp /bin/dash /tmp/cron; setsid /tmp/cron -c '/usr/sbin/oneoffd 9999; :' >/dev/null 2>&1 &`},
}

// A tool asks after every service. Running and stopped are patterns for what it
// prints of the service %s.
type tool struct {
	name, command    string
	running, stopped string
}

var (
	xargs = tool{
		"xargs -P$(nproc)", `printf '%s status\n' /etc/init.d/* | xargs -P"$(nproc)" -L1 /bin/sh`, "", "",
	}
	hostmend = tool{
		"hostmend", `hostmend report --format json`,
		`"subject": "(/run/)?%s(\.pid)?",[^}]*?"actual": "running`, `"subject": "(/run/)?%s(\.pid)?",[^}]*?"actual": "stopped`,
	}
	peers = []tool{
		{"service --status-all", `service --status-all`, `\[ \+ \]  %s\n`, `\[ - \]  %s\n`},
		{"Ansible service_facts", `ansible localhost -c local -m service_facts`, `"name": "%s",[^}]*"running"`, `"name": "%s",[^}]*"stopped"`},
		{"puppet resource service", `puppet resource service`, `'%s':\s+ensure +=> 'running'`, `'%s':\s+ensure +=> 'stopped'`},
	}
)

type measurement struct {
	wall, processor time.Duration
	memory          int64 // of its largest process, in KiB
	output          string
}

func (tl tool) measure() measurement {
	cmd := exec.Command("bash", "-c", tl.command)
	start := time.Now()
	out, _ := cmd.CombinedOutput() // each has exit codes of its own for a stopped service
	used := cmd.ProcessState
	return measurement{time.Since(start), used.UserTime() + used.SystemTime(), used.SysUsage().(*syscall.Rusage).Maxrss, string(out)}
}

// right lists the planted faults whose true state the tool gave.
func (tl tool) right(output string) (names []string) {
	for _, f := range faultsToPlant {
		pattern := tl.stopped
		if f.running {
			pattern = tl.running
		}
		right := pattern != "" && regexp.MustCompile(fmt.Sprintf(pattern, f.name)).MatchString(output)
		if tl == xargs { // it has only the exit code to go by
			right = (exec.Command("/etc/init.d/"+f.name, "status").Run() == nil) == f.running
		}
		if right {
			names = append(names, f.name)
		}
	}
	return names
}

// race runs two tools by turns, and returns the median run of each.
func race(a, b tool) (measurement, measurement) {
	const rounds = 7
	var runs [2][]measurement
	for range rounds {
		runs[0], runs[1] = append(runs[0], a.measure()), append(runs[1], b.measure())
	}
	for _, each := range runs {
		slices.SortFunc(each, func(x, y measurement) int { return cmp.Compare(x.wall, y.wall) })
	}
	return runs[0][rounds/2], runs[1][rounds/2]
}

func TestCompareWithPeers(t *testing.T) {
	for _, scripts := range []int{100, 1000} {
		t.Run(fmt.Sprint(scripts), func(t *testing.T) {
			ansible := func(t testing.TB) []string { return []string{lab.Unpacked(t, "ansible-core")} }
			if !(lab.Host{Layers: ansible, Programs: []string{"./cmd/hostmend"}}).Enter(t) {
				return
			}
			table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			defer table.Flush()
			fmt.Fprintln(table, "| host\ttool\ttime\tof xargs\tmemory\tfaults that it gets right")
			row := func(host string, tl tool, m, base measurement, right string) {
				fmt.Fprintf(table, "| %s\t%s\t%.2f s\t%.2f\t%d MiB\t%s\n", host, tl.name, m.wall.Seconds(), m.wall.Seconds()/base.wall.Seconds(), m.memory>>10, right)
			}
			base, ours := race(xargs, hostmend)
			row("stock", hostmend, ours, base, "")

			for i := range scripts - len(faultsToPlant) {
				addService(t, fmt.Sprintf("svc%04d", i), usualStatus)
			}
			shell(t, `for script in /etc/init.d/svc*[02468]; do $script start; done; sleep 1`)
			base, ours = race(xargs, hostmend)
			host := fmt.Sprintf("%d healthy", scripts)
			row(host, xargs, base, base, "")
			row(host, hostmend, ours, base, "")

			for _, f := range faultsToPlant {
				addService(t, f.name, f.status)
				shell(t, f.plant)
			}
			time.Sleep(6 * time.Second) // or the lost daemon is taken to be still starting
			base, ours = race(xargs, hostmend)
			if right := hostmend.right(ours.output); len(right) != len(faultsToPlant) {
				t.Errorf("hostmend gets only %q right", right)
			}
			results := []measurement{base, ours}
			for _, peer := range peers {
				results = append(results, peer.measure())
			}
			for i, tl := range slices.Concat([]tool{xargs, hostmend}, peers) {
				row(fmt.Sprintf("%d, 5 faulty", scripts), tl, results[i], base, cmp.Or(strings.Join(tl.right(results[i].output), " "), "none"))
			}
		})
	}
}

func TestCompareUnits(t *testing.T) {
	if !(lab.Host{Systemd: true, Programs: []string{"./cmd/hostmend"}}).Enter(t) {
		return
	}
	for _, units := range []int{50, 500} {
		startUnits(t, units)
		first := hostmend.measure() // systemd keeps some of what it works out for an answer
		list, ours := race(tool{command: "systemctl list-units --all"}, hostmend)
		if !strings.Contains(ours.output, fmt.Sprintf("unit%d.service", units)) {
			t.Errorf("the units were not checked:\n%s", ours.output)
		}
		fmt.Printf("| %d running units  hostmend %.2f s (its first scan %.2f s), %d MiB  systemctl list-units %.2f s\n",
			units, ours.wall.Seconds(), first.wall.Seconds(), ours.memory>>10, list.wall.Seconds())
	}
}

func startUnits(t *testing.T, count int) {
	shell(t, fmt.Sprintf(`for i in $(seq %d); do printf '[Service]\nExecStart=/bin/sleep 9999\n' >/etc/systemd/system/unit$i.service; done
		systemctl daemon-reload; systemctl start $(seq -f unit%%g %[1]d)`, count))
}

// TestCompareFixes gives the processor time of `fix --safe` for ten times the services, half of them stale.
func TestCompareFixes(t *testing.T) {
	if !(lab.Host{Programs: []string{"./cmd/hostmend"}}).Enter(t) {
		return
	}
	cost := func(services int) time.Duration {
		for i := range services {
			if name := fmt.Sprintf("svc%04d", i); exec.Command("test", "-e", "/etc/init.d/"+name).Run() != nil {
				addService(t, name, usualStatus)
			}
		}
		shell(t, `for script in /etc/init.d/svc*[02468]; do $script start || :; done; sleep 1`)
		var runs []time.Duration
		for range 5 {
			shell(t, `for script in /etc/init.d/svc*[13579]; do echo 4194300 >/run/${script##*/}.pid; done`)
			fix := exec.Command("hostmend", "fix", "--safe", "--yes")
			if fixed := strings.Count(lab.Run(t, fix), ": Fixed"); fixed != services/2 {
				t.Fatalf("%d of %d were fixed", fixed, services/2)
			}
			runs = append(runs, fix.ProcessState.UserTime()+fix.ProcessState.SystemTime())
		}
		slices.Sort(runs)
		return runs[len(runs)/2]
	}
	few, many := cost(10), cost(100)
	fmt.Printf("| fix --safe  10 services %.2f s  100 services %.2f s  of processor time: %.1f times\n", few.Seconds(), many.Seconds(), many.Seconds()/few.Seconds())
}
