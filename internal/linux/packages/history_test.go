package packages

import (
	"slices"
	"testing"
	"time"
)

func TestEachLogGivesBothVersions(t *testing.T) {
	dpkg := dpkgHistory(`2026-03-01 12:00:00 install a-b:amd64 <none> 1:1.4-1
2026-03-01 12:00:01 configure a-b:amd64 1:1.4-1 <none>
2026-03-01 12:00:02 upgrade a-b:amd64 1:1.4-1 1:2.0-1
2026-03-01 12:00:03 remove a-b:amd64 1:2.0-1 <none>
`, time.UTC)
	dnf := dnfHistory(`2026-03-01T12:00:00+0000 SUBDEBUG Installed: a-b-1:1.4-1.x86_64
2026-03-01T12:00:01Z INFO --- logging initialized ---
2026-03-01T13:00:02+0100 SUBDEBUG Upgrade: a-b-1:2.0-1.x86_64
2026-03-01T13:00:03+0100 SUBDEBUG Upgraded: a-b-1:1.4-1.x86_64
2026-03-01T12:00:03Z SUBDEBUG Erase: a-b-1:2.0-1.x86_64
`)
	want := []string{
		"12:00:00 package a-b 1:1.4-1 was installed", "12:00:02 package a-b went from 1:1.4-1 to 1:2.0-1",
		"12:00:03 package a-b 1:2.0-1 was removed",
	}
	var got []string
	for _, c := range slices.Concat(dpkg, dnf) {
		got = append(got, c.Time.UTC().Format(time.TimeOnly)+" "+c.String())
	}
	if !slices.Equal(got, slices.Concat(want, want)) {
		t.Errorf("got %q", got)
	}
}
