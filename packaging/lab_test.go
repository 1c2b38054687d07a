//go:build lab && linux

package packaging_test

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/testkit/lab"
)

// says runs a shell command, outside the checkout, and wants each pattern in its output.
func says(t *testing.T, command string, patterns ...string) {
	t.Helper()
	cmd := exec.Command("bash", "-o", "pipefail", "-ec", command)
	cmd.Dir = "/"
	out := lab.Run(t, cmd)
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(out) {
			t.Errorf("%s: no match for %s in:\n%s", command, pattern, out)
		}
	}
}

func findsAPlantedFault(t *testing.T, hostmend string) {
	t.Helper()
	says(t, hostmend+" report", "no errors or warnings(,|$)")
	says(t, `sleep 600 >/dev/null 2>&1 & echo $! >/run/app.pid; touch -d yesterday /run/app.pid
		printf '#!/bin/sh\n. /lib/lsb/init-functions\nDAEMON=/usr/sbin/app\nPIDFILE=/run/app.pid\n%s\n' \
			'case $1 in start) start-stop-daemon --start --pidfile $PIDFILE --exec $DAEMON ;; status) status_of_proc -p $PIDFILE $DAEMON app ;; esac' >/etc/init.d/app
		chmod +x /etc/init.d/app; cp /bin/cat /usr/sbin/app; touch -d '1 hour ago' /run/app.pid
		`+hostmend+` report || echo "exit $?"`, "pidfile-reused:/run/app.pid", "^exit 1$")
}

func TestLabPackages(t *testing.T) {
	release := func(t testing.TB) []string {
		layer := t.TempDir()
		cmd := exec.Command("packaging/release", "linux/"+runtime.GOARCH)
		cmd.Dir = lab.Checkout()
		// With its paths trimmed the build would share nothing with the other tests' builds.
		cmd.Env = append(os.Environ(), "VERSION=v1.2.3", "CDPATH=.", "DIST="+filepath.Join(layer, "dist"), "GOFLAGS=-trimpath=false")
		lab.Run(t, cmd)
		return []string{layer, lab.Unpacked(t, "rpm", "groff-base", "bash-completion")}
	}
	if !(lab.Host{Layers: release}).Enter(t) {
		return
	}
	says(t, "cd /dist; sha256sum --check SHA256SUMS", `\.deb: OK$`, `\.rpm: OK$`, "^hostmend-linux-.*: OK$")
	says(t, "rpm --query --package --info --list /dist/*.rpm",
		"^Version *: 1.2.3$", "^/usr/bin/hostmend$", "^/usr/share/man/man1/hostmend.1.gz$", "^/usr/share/zsh/site-functions/_hostmend$")

	says(t, "dpkg --install /dist/*.deb; hostmend --version", "^hostmend version 1.2.3$")
	binary, err := elf.Open("/usr/bin/hostmend")
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close()
	if binary.Section(".interp") != nil {
		t.Error("the binary is not static")
	}
	says(t, `zcat /usr/share/man/man1/hostmend.1.gz | groff -man -Tascii -P-cbou -ww 2>/tmp/warnings; ! grep . /tmp/warnings`,
		"hostmend 1.2.3", "--fail-on", "pidfile-reused")
	for line, want := range map[string]string{"report --probe pid": "pidfile", "fix pidfile-reu": "pidfile-reused:", "report --format ju": "junit"} {
		says(t, `set +e; . /usr/share/bash-completion/bash_completion; . /usr/share/bash-completion/completions/hostmend
			COMP_LINE="hostmend `+line+`"; COMP_WORDS=($COMP_LINE); COMP_POINT=${#COMP_LINE}; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
			__start_hostmend 2>/dev/null; echo "${COMPREPLY[@]}"`, "^"+want+"$")
	}
	findsAPlantedFault(t, "hostmend")
	says(t, "dpkg --purge hostmend; test ! -e /usr/bin/hostmend")
}

func TestLabGoInstallFromAFreshClone(t *testing.T) {
	install := func(t testing.TB) []string {
		layer, clone := t.TempDir(), t.TempDir()
		lab.Run(t, exec.Command("git", "clone", "--quiet", lab.Checkout(), clone))
		cmd := exec.Command("go", "install", "./cmd/hostmend")
		cmd.Dir, cmd.Env = clone, append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=-buildvcs=auto", "GOBIN="+filepath.Join(layer, "gobin"))
		lab.Run(t, cmd)
		commit := lab.Run(t, exec.Command("git", "-C", clone, "describe", "--tags", "--always", "--abbrev=12"))
		// Go gives a tag as it is, and an untagged commit as a version that ends in its hash.
		name := strings.TrimSpace(commit[strings.LastIndexAny(commit, "vg")+1:])
		if err := os.WriteFile(filepath.Join(layer, "commit"), []byte(name), 0o644); err != nil {
			t.Fatal(err)
		}
		return []string{layer}
	}
	if !(lab.Host{Layers: install}).Enter(t) {
		return
	}
	says(t, `/gobin/hostmend --version | grep -F "$(cat /commit)"`, `^hostmend version \d+\.\d+\.\d+`)
	findsAPlantedFault(t, "/gobin/hostmend")
}
