//go:build lab && linux

package safety

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/testkit/lab"
)

var (
	plainHost   = lab.Host{Programs: []string{"./cmd/hostmend"}}
	systemdHost = lab.Host{Programs: []string{"./cmd/hostmend"}, Systemd: true}
)

// An admin is root on the disposable host, with a folder and a journal of their own.
type admin struct {
	*testing.T
	dir, state string
}

func newAdmin(t *testing.T) *admin {
	dir, err := os.MkdirTemp("/srv", "")
	a := &admin{T: t, dir: dir, state: dir + "/state"}
	a.must(err, os.Chmod(dir, 0o755))
	return a
}

func (a *admin) must(errs ...error) {
	a.Helper()
	if err := errors.Join(errs...); err != nil {
		a.Fatal(err)
	}
}

func (a *admin) command(ctx context.Context, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env = a.dir, append(os.Environ(), "HOSTMEND_STATE_DIR="+a.state)
	return cmd
}

// try runs shell code, and returns what it printed and its exit code.
func (a *admin) try(code string) (stdout, stderr string, exit int) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	var out, errs bytes.Buffer
	cmd := a.command(ctx, "sh", "-ec", code)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &errs, time.Second
	_ = cmd.Run() // the exit code tells
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// exits runs shell code, and wants an exit code and some words in what it prints.
func (a *admin) exits(want int, code string, words ...string) string {
	a.Helper()
	stdout, stderr, got := a.try(code)
	if got != want {
		a.Fatalf("%s\nexited %d, want %d:\n%s%s", code, got, want, stdout, stderr)
	}
	unwrapped := strings.Join(strings.Fields(stdout+stderr), " ")
	for _, word := range words {
		if !strings.Contains(unwrapped, word) {
			a.Fatalf("%s\ndid not say %q:\n%s%s", code, word, stdout, stderr)
		}
	}
	return stdout
}

func (a *admin) sh(code string) string {
	a.Helper()
	return strings.TrimSpace(a.exits(0, code))
}

func (a *admin) until(code string) {
	a.Helper()
	a.sh("until " + code + "; do sleep .02; done")
}

func (a *admin) write(path, content string, mode fs.FileMode) {
	a.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(a.dir, path)
	}
	syscall.ForkLock.RLock() // a fork while it is open would make it "text file busy"
	defer syscall.ForkLock.RUnlock()
	a.must(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode), os.Chmod(path, mode))
}

// scan runs `hostmend report`, behind a wrapper such as setpriv, and wants an exit code.
func (a *admin) scan(want int, wrapper, flags string) (report finding.Report) {
	a.Helper()
	a.must(json.Unmarshal([]byte(a.exits(want, wrapper+" hostmend report --format json "+flags)), &report))
	return report
}

// Status actions for [admin.service].
const (
	honest = `start-stop-daemon --status --pidfile "$PIDFILE" --exec "$DAEMON"`
	lying  = `echo "$NAME is running"`
)

// service installs a stopped one, whose daemon is sleep by another name, for as long as the test lasts.
func (a *admin) service(name, daemon, pidfile, status string) {
	a.Helper()
	a.write("/etc/init.d/"+name, initScript(name, daemon, pidfile, status), 0o755)
	a.sh("install -D /usr/bin/sleep " + daemon)
	a.Cleanup(func() { a.sh("rm /etc/init.d/" + name) })
}

// start starts a service, until the test ends.
func (a *admin) start(name, pidfile string) {
	a.Helper()
	a.sh("/etc/init.d/" + name + " start")
	a.until(`[ -s ` + pidfile + ` ] && ! grep -q start-stop "/proc/$(cat ` + pidfile + `)/comm"`)
	pid := a.sh("cat " + pidfile)
	a.Cleanup(func() { a.sh("kill " + pid + "; rm -f " + pidfile) })
}

func initScript(name, daemon, pidfile, status string) string {
	return fmt.Sprintf(`#!/bin/sh
### BEGIN INIT INFO
# Provides: %[1]s
# Default-Start: 2 3 4 5
### END INIT INFO
NAME=%[1]s
DAEMON=%s
PIDFILE=%s
[ -r /etc/default/$NAME ] && . /etc/default/$NAME
case "$1" in
start)
	start-stop-daemon --start --background --make-pidfile --pidfile "$PIDFILE" --exec "$DAEMON" -- 1d
	;;
stop)
	start-stop-daemon --stop --oknodo --retry 5 --remove-pidfile --pidfile "$PIDFILE" --exec "$DAEMON"
	;;
status)
	%s
	;;
esac
`, name, daemon, pidfile, status)
}

// A tree describes each file under some folders, by all that undo restores.
type tree map[string]file

type file struct {
	Content, Labels string
	Modified        time.Time
	Folder          bool
}

func (a *admin) tree(dirs ...string) tree {
	a.Helper()
	files := tree{}
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(a.dir, dir)
		}
		a.must(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
			if err != nil {
				return err
			}
			stat, note := info.Sys().(*syscall.Stat_t), make([]byte, 64)
			n, _ := unix.Lgetxattr(path, noteAttribute, note) // most have none
			f := file{Labels: fmt.Sprint(info.Mode(), stat.Uid, stat.Gid, string(note[:max(n, 0)])), Folder: info.IsDir()}
			if info.Mode().IsRegular() {
				var content []byte
				content, err = os.ReadFile(path)
				f.Content, f.Modified = string(content), info.ModTime()
			}
			files[path] = f
			return err
		}))
	}
	return files
}

// noteAttribute is in the one namespace that every kernel's tmpfs stores.
const noteAttribute = "trusted.note"

func (a *admin) same(when string, want, got tree) {
	a.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		a.Fatalf("%s (-want +got):\n%s", when, diff)
	}
}

const (
	// The stores of a Mac's image, and the fix that edits it.
	macStore  = "mac/var/db/com.apple.xpc.launchd/disabled.plist"
	enableJob = "fix launchd-left-disabled:system/app --yes --root mac --expect app=running"
)

// mac makes an image whose one job is disabled.
func (a *admin) mac() {
	a.write("mac/opt/app", "", 0o755)
	a.write("mac/Library/LaunchDaemons/app.plist", `<plist version="1.0"><dict><key>Label</key><string>app</string>
<key>Program</key><string>/opt/app</string></dict></plist>`, 0o644)
	a.write(macStore, `<plist version="1.0"><dict><key>app</key><true/></dict></plist>`, 0o644)
	a.must(unix.Setxattr(filepath.Join(a.dir, macStore), noteAttribute, []byte("kept"), 0))
}
