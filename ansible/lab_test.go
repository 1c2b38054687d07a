//go:build lab && linux

package ansible_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/report/fleet"
	"github.com/hostmend/hostmend/internal/testkit/lab"
)

// controller is a disposable host with Ansible, and the playbook beside a release as in a checkout.
var controller = lab.Host{
	Programs: []string{"./cmd/hostmend"},
	Layers: func(t testing.TB) []string {
		layer := t.TempDir()
		lab.Run(t, exec.Command("cp", "-r", lab.Checkout("ansible"), layer))
		return []string{layer, lab.Unpacked(t, "ansible-core", "openssh-server", "bubblewrap")}
	},
}

const prepare = `
rm -rf /ansible/reports
install -D /io/bin/hostmend /dist/hostmend-linux-` + runtime.GOARCH + `
echo 'sshd:x:990:65534::/run/sshd:/usr/sbin/nologin' >>/etc/passwd
mkdir -p /root/.ssh /etc/ansible
ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
cp /root/.ssh/id_ed25519.pub /root/.ssh/authorized_keys
echo "[127.0.0.1]:* $(cat /root/.ssh/id_ed25519.pub)" >/root/.ssh/known_hosts
printf '%s\n' 'HostKey /root/.ssh/id_ed25519' 'PidFile none' 'Subsystem sftp internal-sftp' >/etc/ssh/lab_config
printf '%s\n' '[defaults]' 'interpreter_python = /usr/bin/python3' '[connection]' 'pipelining = true' >/etc/ansible/ansible.cfg
`

func sh(t *testing.T, script string) string {
	t.Helper()
	return lab.Run(t, exec.Command("sh", "-ec", script))
}

// startNode returns the node's line in the inventory, once its sshd listens.
func startNode(t *testing.T, name string, port int, fault string) string {
	t.Helper()
	node := exec.Command("testdata/node", name, fmt.Sprint(port), fault)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	node.Stdout, node.Stderr = log, log
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- node.Wait() }()
	for {
		if conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			conn.Close()
			return inventoryLine(name, port)
		}
		select {
		case err := <-ended:
			t.Fatalf("%s: %v\n%s", name, err, sh(t, "cat "+log.Name()))
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func inventoryLine(name string, port int) string {
	return fmt.Sprintf("%s ansible_user=root ansible_host=127.0.0.1 ansible_port=%d\n", name, port)
}

var recapLine = regexp.MustCompile(`(?m)^(\w+) +: ok=\d+ +changed=(\d+) +unreachable=(\d+) +failed=(\d+)`)

// play runs the playbook, and compares each host's changed/unreachable/failed counts.
func play(t *testing.T, want string, args ...string) {
	t.Helper()
	out, _ := exec.Command("ansible-playbook", append([]string{"-i", "/etc/ansible/hosts", "/ansible/hostmend.yml"}, args...)...).CombinedOutput()
	var got []string
	for _, m := range recapLine.FindAllStringSubmatch(string(out), -1) {
		got = append(got, m[1]+" "+strings.Join(m[2:], "/"))
	}
	if strings.Join(got, ", ") != want {
		t.Fatalf("%v: want %s, got:\n%s", args, want, out)
	}
}

// collected compares the standing and the findings of each saved report.
func collected(t *testing.T, want ...string) {
	t.Helper()
	f, err := fleet.Load(t.Context(), "/ansible/reports")
	if err != nil || len(f.Skipped) > 0 {
		t.Fatal(err, f)
	}
	var got []string
	for _, h := range f.Hosts {
		line := []string{h.Name, string(h.Standing)}
		r, _ := h.Report() // it was read just now
		for _, found := range r.Findings {
			if found.Matters() {
				line = append(line, found.ID)
			}
		}
		got = append(got, strings.Join(line, " "))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("collected %q, want %q:\n%s", got, want, sh(t, "hostmend view /ansible/reports || true"))
	}
}

// oddPidfile has a name that Ansible or a shell could take for more than text.
const oddPidfile = "/run/{{ 1+1 }} $HOME.pid"

func TestLabPlaybook(t *testing.T) {
	if !controller.Enter(t) {
		return
	}
	sh(t, prepare)
	inventory := startNode(t, "reused", 2201, "(sleep 600 & echo $! >/run/app.pid); touch -d yesterday /run/app.pid; echo 99999 >'"+oddPidfile+"'") +
		startNode(t, "unreviewed", 2202, "echo '{{ 6 * 7 }}' >/run/app.pid") +
		startNode(t, "untracked", 2203, "/etc/init.d/app start; until pidof app; do sleep .05; done; rm /run/app.pid") +
		inventoryLine("vanished", 2204)
	if err := os.WriteFile("/etc/ansible/hosts", []byte(inventory), 0o644); err != nil {
		t.Fatal(err)
	}
	ids := `hostmend_fix: !unsafe ["pidfile-reused:/run/app.pid", "pidfile-untracked:/run/app.pid", "pidfile-stale:` + oddPidfile + `"]`
	if err := os.WriteFile("/reviewed.yml", []byte(ids), 0o644); err != nil {
		t.Fatal(err)
	}
	const (
		reviewed = "@/reviewed.yml"
		invalid  = "unreviewed faulty pidfile-invalid:/run/app.pid"
	)
	// The copy is one change and a fix another; nothing else counts.
	const changes = "reused 2/0/0, unreviewed 1/0/0, untracked 2/0/0, vanished 0/1/0"

	play(t, changes, "-e", reviewed, "--check")
	collected(t, "reused faulty pidfile-reused:/run/app.pid", invalid, "untracked faulty pidfile-untracked:/run/app.pid", "vanished incomplete")
	sh(t, "grep -F '"+oddPidfile+"' /ansible/reports/reused.json")
	if left := sh(t, "find /run/nodes/*/up -name 'hostmend*'"); left != "" {
		t.Errorf("check mode left:\n%s", left)
	}

	play(t, changes, "-e", reviewed)
	collected(t, "reused clean", invalid, "untracked clean", "vanished incomplete")
	sh(t, "ssh -p 2201 127.0.0.1 '! ls /run | grep pid$'; ssh -p 2202 127.0.0.1 test -e /run/app.pid; ssh -p 2203 127.0.0.1 /etc/init.d/app status")

	play(t, "reused 0/0/0, unreviewed 0/0/0, untracked 0/0/0, vanished 0/1/0", "-e", reviewed)
	// The host's own variables: an emptied list is nothing to fix, and a single word needs no list.
	sh(t, `mkdir /etc/ansible/host_vars; cd /etc/ansible/host_vars
		printf '%s\n' 'hostmend_fix:' 'hostmend_flags: --probe=pidfile' >reused
		echo 'hostmend_fix: misspelt-rule:app' >unreviewed`)
	play(t, "reused 0/0/0, unreviewed 0/0/1", "--limit", "reused,unreviewed")
}
