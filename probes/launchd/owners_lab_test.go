//go:build lab && linux

package launchd

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd/launchdtest"
	"github.com/hostmend/hostmend/internal/testkit/lab"
)

func (s *scene) chown(top string, uid int) {
	s.Must(filepath.WalkDir(s.Dir+top, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, uid, 20) }))
}

func (s *scene) owner(path string) host.Owner {
	info, err := os.Stat(s.Dir + path)
	s.Must(err)
	owner, _ := host.OwnerOf(info)
	return owner
}

func TestLabOwners(t *testing.T) {
	play(t, launchdtest.Image, map[string]func(*scene){
		"a daemon that is not root's": func(s *scene) {
			s.chown(s.Daemon(app), 501)
			s.mentions(s.want("warning plist-permissions:"+target), "belongs to UID 501")
			undo := s.fix()
			if s.want(); s.owner(appFile) != (host.Owner{}) {
				s.t.Errorf("its owner is %v", s.owner(appFile))
			}
			if undo(); s.owner(appFile) != (host.Owner{UID: 501, GID: 20}) {
				s.t.Errorf("undo left the owner %v", s.owner(appFile))
			}
		},
		"unpacked by an ordinary user": func(s *scene) {
			s.Daemon(app, launchdtest.Key("UserName", "_www"), launchdtest.Key("StandardOutPath", "/opt/bin/log"))
			s.Install("/Users/ann/Library/LaunchAgents/com.example.helper.plist", "com.example.helper")
			s.Write(store, launchdtest.Overrides(), 0o644)
			for _, top := range []string{"/Library", "/Users", "/opt", "/var", "/"} {
				s.chown(top, 1000)
				s.want()
			}
		},
		"a home tells whose its agents are": func(s *scene) {
			s.Install("/Users/ann"+appAgent, app)
			s.chown("/Users/ann", 502)
			s.Write("/var/db/com.apple.xpc.launchd/disabled.501.plist", launchdtest.Overrides(app), 0o644)
			s.want()
			s.chown("/Users/ann"+appAgent, 501)
			s.want("warning plist-permissions:gui/502/" + app)
		},
		"a link that a user controls": func(s *scene) {
			s.Install("/opt/job.plist", app)
			s.chmod("/opt/job.plist", 0o666)
			s.Folder("/Users/ann/Library/LaunchAgents")
			s.Must(os.Symlink("/opt/job.plist", s.Dir+"/Users/ann"+appAgent))
			s.chown("/Users/ann", 501)
			s.apply(s.preview(), finding.Advised)
		},
		"quarantine": func(s *scene) {
			s.Must(unix.Setxattr(s.Dir+s.Daemon(app), "user.com.apple.quarantine", []byte("0081;0;Safari;"), 0))
			s.Release("26.1")
			s.want("note plist-quarantined:" + target)
			s.Release("27.0")
			s.mentions(s.want("warning plist-quarantined:"+target), "It runs /opt/bin/"+app)
			undo := s.fix()
			s.want()
			undo()
			s.want("warning plist-quarantined:" + target)
		},
	})
}

func TestLabTheLogFolderIsMadeForItsUser(t *testing.T) {
	s := &scene{Mac: launchdtest.Running(t), t: t}
	s.Users["_app"] = 300
	s.Folder("/var/log")
	s.Daemon(app, launchdtest.Key("UserName", "_app"), launchdtest.Key("StandardOutPath", s.Path("/var/log/app/log")))
	s.want("warning cannot-spawn:" + target)
	undo := s.fix()
	if s.want(); s.owner("/var/log/app").UID != 300 || s.owner("/var/log").UID != 0 {
		t.Error("the wrong folder is the user's")
	}
	undo()
	s.want("warning cannot-spawn:" + target)
	s.chown("/var/log", 300) // launchd makes the folder where the user may
	s.want()
}

func TestLabTheRunningStoreIsNoImage(t *testing.T) {
	if !(lab.Host{}).Enter(t) {
		return
	}
	s := &scene{Mac: launchdtest.Image(t), t: t}
	s.Daemon(app)
	s.Write(store, launchdtest.Overrides(app), 0o644)
	req := s.preview()
	s.Must(os.MkdirAll(filepath.Dir(store), 0o755))
	s.Must(os.Link(s.Dir+store, store))
	s.mentions(s.apply(req, finding.Refused).Message, "running system's own store")

	// As with /System/Volumes/Data. Taken for an image, a live Puppet run's lock would be removed as stale.
	s.Folder("/private/var")
	s.Must(os.Symlink(s.Dir+"/private", "/private"))
	if _, err := host.Image(s.Dir, time.Minute); err == nil || !strings.Contains(err.Error(), "is the running system") {
		t.Errorf("the running Mac's Data volume gave %v", err)
	}
}

func TestLabWhoAJobRunsAs(t *testing.T) {
	const found = "warning cannot-spawn:gui/" + app
	key := launchdtest.Key
	play(t, launchdtest.Running, map[string]func(*scene){
		"an agent of the login window is root's": func(s *scene) {
			s.LogIn("ann", 501)
			s.Folder("/var/log")
			log := key("StandardOutPath", s.Path("/var/log/app.log"))
			s.Install(appAgent, app, log)
			s.want(found)
			s.Install(appAgent, app, log, key("LimitLoadToSessionType", "LoginWindow"))
			s.want()
			s.chmod(appAgent, 0o666)
			s.mentions(s.want("warning plist-permissions:gui/"+app), "as root, at the login window")
		},
		"a program or a working folder that is root's alone": func(s *scene) {
			s.Users["_app"] = 300
			s.Folder("/srv/app")
			s.Daemon(app, key("UserName", "_app"), key("WorkingDirectory", s.Path("/srv/app")))
			for path, cause := range map[string]string{"/opt/bin/" + app: "_app may not run", "/srv/app": "_app may not enter"} {
				s.chmod(path, 0o744)
				s.mentions(s.want("warning cannot-spawn:"+target), cause)
				s.chown(path, 300)
				s.want()
			}
		},
		"a log that is closed only to somebody who is away": func(s *scene) {
			s.Users["ann"], s.Users["admin"] = 501, 502
			s.Folder("/Users/ann")
			s.Folder("/Users/admin")
			s.Write("/tmp/app.log", "", 0o644)
			s.Install(appAgent, app, key("StandardOutPath", s.Path("/tmp/app.log")))
			s.want(found)
			s.chown("/tmp/app.log", 501)
			s.want()
			s.LogIn("admin", 502)
			s.mentions(s.want(found), "user 502 cannot write")
		},
	})
}
