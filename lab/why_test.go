//go:build lab && linux

package lab_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/testkit/lab"
)

func TestLabWhyAndExplainOwnUpToAFailedUnit(t *testing.T) {
	if !(lab.Host{Systemd: true, Programs: []string{"./cmd/hostmend"}}).Enter(t) {
		return
	}
	// The broken one is neither enabled nor declared, so a report passes over it.
	shell(t, `printf '[Service]\nExecStart=/bin/sleep 9999\n[Install]\nAlias=nickname.service\n' >/etc/systemd/system/well.service
		printf '[Service]\nType=exec\nExecStart=/usr/bin/absent\n' >/etc/systemd/system/broken.service
		printf '[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true\n' >/etc/systemd/system/group.service
		printf '[Service]\nType=exec\nExecStart=/usr/bin/absent\n[Install]\nWantedBy=group.service\n' >/etc/systemd/system/group@.service
		systemctl daemon-reload; systemctl enable --now well; systemctl enable group@one; systemctl start group; ! systemctl start broken group@one`)
	pid := strings.TrimSpace(lab.Run(t, exec.Command("systemctl", "show", "--property=MainPID", "--value", "well")))
	for _, c := range []struct {
		command, want string
		code          int
	}{
		{"hostmend why nickname", "PID " + pid, 0},
		{"hostmend why broken", "program-missing", 1},
		{"hostmend why group", "systemd-start-fails:group@one.service", 1},
		{"hostmend why brokn", "the nearest is broken", 2},
		{`hostmend explain "broken.service: Failed with result 'exit-code'."`, "program-missing", 1},
		{`hostmend explain "well.service: Failed with result 'exit-code'."`, "none of the causes", 0},
	} {
		if r := lab.Finish(t, exec.Command("sh", "-c", c.command)); r.Code != c.code || !strings.Contains(r.Stdout+r.Stderr, c.want) {
			t.Errorf("%s: want exit code %d and %q, got %+v", c.command, c.code, c.want, r)
		}
	}
}

func TestCompareWhy(t *testing.T) {
	if !(lab.Host{Systemd: true, Programs: []string{"./cmd/hostmend"}}).Enter(t) {
		return
	}
	for _, units := range []int{10, 500} {
		startUnits(t, units)
		status, why := race(tool{command: "systemctl status unit1"}, tool{command: "hostmend why unit1"})
		if !strings.Contains(why.output, "sleep") {
			t.Errorf("the unit's process is not named:\n%s", why.output)
		}
		fmt.Printf("| one of %d running units  hostmend why %.3f s  systemctl status %.3f s  ratio %.1f\n",
			units, why.wall.Seconds(), status.wall.Seconds(), why.wall.Seconds()/status.wall.Seconds())
	}
}
