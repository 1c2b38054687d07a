//go:build unix

package patch

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/host"
)

func TestOwner(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, text := range map[string]string{
		dpkgInfo + "/app:amd64.conffiles": "/etc/app.conf\n/etc/init.d/app\n",
		dpkgInfo + "/aaa.list":            "/.\n/etc/init.d\n/etc/init.d/app-extra\n",
		"/var/lib/dpkg/status":            "Package: app\n",
		"/rpm/usr/bin/rpm": "#!/bin/sh\nfor last; do :; done\n" +
			"[ \"$last\" = /etc/init.d/httpd ] && echo httpd && exit\necho not owned; exit 1\n",
	} {
		must(t, os.MkdirAll(filepath.Dir(dir+name), 0o755))
		must(t, os.WriteFile(dir+name, []byte(text), 0o755))
	}
	live := host.Scratch(dir+"/rpm", time.Minute)
	rpmImage, err := host.Image(dir+"/rpm", time.Minute)
	must(t, err)
	image, err := host.Image(dir, time.Minute)
	must(t, err)
	for _, c := range []struct {
		host   *host.Host
		script string
		want   Package
	}{
		{image, "app", Package{"app", true}},
		{image, "app-extra", Package{"aaa", false}},
		{rpmImage, "httpd", Package{}}, // an image's programs are never run
		{live, "httpd", Package{"httpd", false}},
		{live, "local", Package{}},
	} {
		if got, ok := Owner(t.Context(), c.host, "/etc/init.d/"+c.script); got != c.want || ok != (c.want.Name != "") {
			t.Errorf("%s: got %+v, %v; want %+v", c.script, got, ok, c.want)
		}
	}
}
