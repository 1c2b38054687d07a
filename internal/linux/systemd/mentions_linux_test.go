package systemd_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/testkit/scratch"
)

func TestWhatSpeaksOfAFolderInRun(t *testing.T) {
	s := scratch.New(t)
	prepare := s.Write("/opt/prepare", "#!/bin/sh\nmkdir /var/run/app\n", 0o755)
	rcLocal := s.Write("/etc/rc.local", "install -d /run/app/cache\n", 0o755)
	for file, content := range map[string]string{
		"/lib/systemd/system/a.socket":            "ListenStream=%t/app/socket",
		"/lib/systemd/system/b.service":           "",
		"/etc/systemd/system/b.service.d/my.conf": "[Service]\nRuntimeDirectory=b app",
		"/etc/systemd/system/c.service":           "[Service]\nExecStart=-" + prepare,
		"/etc/systemd/system/namesake.service":    "[Service]\nPIDFile=/run/app.pid\nRuntimeDirectory=apple",
	} {
		s.Write(file, content, 0o644)
	}
	got := systemd.Installed(s.Host).Mentions(s.Host, rcLocal)["app"]
	want := []systemd.Mention{
		{By: "a.socket", Path: "/run/app/socket"}, {By: "b.service", Path: "/run/app"}, {By: "c.service", Path: "/run/app"}, {By: rcLocal, Path: "/run/app/cache"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
