package selftest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
)

func written(t *testing.T, content string) string {
	file := filepath.Join(t.TempDir(), "definition")
	if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestOnlyWhatIsKnownToBeATestIsFound(t *testing.T) {
	for _, c := range []struct{ start, lines, want string }{
		{"/bin/shopd", "ExecStartPre=/bin/shopd -t -g 'a; b;'", "/bin/shopd|-t|-g|a; b;"},
		{"/bin/shopd", "Environment=\"OPTS=-c /x\"\nExecReload=+/bin/shopd --check $OPTS", "/bin/shopd|--check|-c|/x"},
		{"/bin/shopd", "ExecStartPre=/bin/mkdir /run/x\nExecStartPre=/bin/shopctl configtest",
			"/bin/shopctl|configtest"},
		{"/bin/shopd", "ExecStartPre=/bin/shop-checkconf", "/bin/shop-checkconf"},
		{"/bin/shopd", "ExecStartPre=/bin/install -t /srv /etc/x", ""},
		{"/bin/shopd", "ExecStartPre=/bin/shopd migrate", ""},
		{"/bin/shopd", "ExecStartPre=/bin/shopd -t 30 migrate", ""},
		{"/bin/shopd", "ExecStartPre=-/bin/shopd -t", ""},
		{"/bin/shopd", "ExecStartPre=/bin/shopd -t\nExecStartPre=", ""},
		{"/bin/shopd", "ExecStartPre=/bin/shopd -t -c /etc/%i.conf", ""},
		{"/bin/shopd", "ExecStartPre=/bin/shopd -t\nRootDirectory=/srv", ""},
		{"/bin/shopd", "ExecStartPre=/bin/sh -c configtest", ""},
		{"/bin/shopd", "ExecStartPre=/bin/rm -r /tmp/x/ configtest", ""},
		{"/bin/shopd -t", "ExecStartPre=/bin/shopd -t --init", ""},
		{"/bin/nginx -c /srv/n.conf -s quit", "", "/bin/nginx|-t|-c|/srv/n.conf"},
		{"/bin/php-fpm8.2 --fpm-config=/etc/f.conf", "", "/bin/php-fpm8.2|-t|--fpm-config|/etc/f.conf"},
		{"/bin/haproxy -f $CONFIG", "", ""},
		{"/bin/postgres", "", ""},
	} {
		words := strings.Fields(c.start)
		unit := &systemd.Unit{ID: "shop.service", FragmentPath: written(t, "[Service]\n"+c.lines+"\n")}
		test, _ := Find(host.Running(time.Minute), Subject{Program: words[0], Args: words[1:], Unit: unit})
		if got := strings.Join(test.Words, "|"); got != c.want {
			t.Errorf("%s with %q: got %q, want %q", c.start, c.lines, got, c.want)
		}
	}
}

func TestAScriptsActionMustDoNothingElse(t *testing.T) {
	for branch, want := range map[string]bool{"configtest|testconfig)": true, "configtest|restart)": false,
		"reload)": false} {
		sc := &script.Script{Path: written(t, "case $1 in\n  "+branch+" ;;\nesac\n")}
		if _, found := Find(host.Running(time.Minute), Subject{Program: "/bin/shopd", Script: sc}); found != want {
			t.Errorf("%s: found is %t", branch, found)
		}
	}
}
