//go:build lab && linux

package lab_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/hostmend/hostmend/internal/testkit/lab"
)

const serverManifest = `
package { ['procps', 'dbus', 'iproute2']: ensure => installed }
file { '/etc/nginx/conf.d/site.conf': content => "# managed\n" }
~> service { 'nginx': ensure => running, enable => true }
service { ['redis-server', 'cron']: ensure => running, enable => true }
exec { '/bin/cp /etc/hostname /etc/motd': creates => '/etc/motd' }
`

// TestCompareNoop times a whole report of the real server beside Puppet's own dry run.
func TestCompareNoop(t *testing.T) {
	if !(lab.Host{Systemd: true, Layers: realDaemons, Programs: []string{"./cmd/hostmend"}}).Enter(t) {
		return
	}
	story, err := txtar.ParseFile("testdata/server-systemd/daemons.txtar")
	if err != nil {
		t.Fatal(err)
	}
	setUp := story.Files[slices.IndexFunc(story.Files, func(f txtar.File) bool { return f.Name == "usr/sbin/set-up" })]
	if err := os.WriteFile("/root/site.pp", []byte(serverManifest), 0o644); err != nil {
		t.Fatal(err)
	}
	shell(t, string(setUp.Data)+`
		systemctl daemon-reload; for run in 1 2; do puppet apply --catalog_cache_terminus json /root/site.pp; done`)

	noop, ours := race(tool{command: "puppet apply --noop --lastrunreport /tmp/report --lastrunfile /tmp/summary /root/site.pp"}, hostmend)
	if !strings.Contains(ours.output, "Service[nginx]") || !strings.Contains(ours.output, `"findings": []`) {
		t.Errorf("the server was not judged healthy by its catalog:\n%s", ours.output)
	}
	fmt.Printf("| the real server  hostmend %.3f s, %d MiB  puppet apply --noop %.2f s, %d MiB  %.0f times faster\n",
		ours.wall.Seconds(), ours.memory>>10, noop.wall.Seconds(), noop.memory>>10, noop.wall.Seconds()/ours.wall.Seconds())
}
