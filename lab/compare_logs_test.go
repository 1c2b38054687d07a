//go:build lab && linux

package lab_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/testkit/lab"
)

// fillJournal adds about 10 MB for each round: other programs' lines, then thirty tasks of Ansible's.
const fillJournal = `for round in $(seq %d); do
	base64 -w 400 /dev/urandom | head -n 15000 | systemd-cat -t app
	seq -f 'Invoked with name=unit%%g state=started daemon_reload=False' 30 | systemd-cat -t ansible-ansible.legacy.systemd
done; journalctl --sync`

// TestCompareJournals gives what finding Ansible's lines adds to a scan.
func TestCompareJournals(t *testing.T) {
	if !(lab.Host{Systemd: true, Programs: []string{"./cmd/hostmend"}}).Enter(t) {
		return
	}
	startUnits(t, 30)
	shell(t, `printf '[Journal]\nRateLimitBurst=0\nSystemMaxUse=2G\nRuntimeMaxUse=2G\n' >/etc/systemd/journald.conf; systemctl restart systemd-journald
		seq -f "$(date -Iseconds) node1 ansible-systemd: Invoked with name=unit%g state=started" 30 >/tmp/run.txt`)
	// Given the same declarations in a copy of the log, a scan leaves the journal alone.
	without := tool{command: hostmend.command + " --last-run /tmp/run.txt"}
	for _, rounds := range []int{10, 90} {
		shell(t, fmt.Sprintf(fillJournal, rounds))
		base, ours := race(without, hostmend)
		if !strings.Contains(ours.output, "service[unit30], the journal") || strings.Contains(base.output, "the journal") {
			t.Errorf("the journal was not read in just the one scan:\n%s", ours.output)
		}
		size := tool{command: "du -smc /run/log/journal /var/log/journal | tail -1 | cut -f1"}.measure().output
		fmt.Printf("| a journal of %s MiB  hostmend %.2f s, %d MiB  Ansible's lines add %.2f s, %.2f s of processor time\n",
			strings.TrimSpace(size), ours.wall.Seconds(), ours.memory>>10, (ours.wall - base.wall).Seconds(), (ours.processor - base.processor).Seconds())
	}
}
