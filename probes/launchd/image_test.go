package launchd

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	library "howett.net/plist"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd/launchdtest"
)

const legacyStore = "/var/db/launchd.db/com.apple.launchd/overrides.plist"

func legacy(disabled bool) string {
	return launchdtest.Plist(fmt.Sprintf("<key>%s</key><dict><key>Disabled</key><%t/></dict>", app, disabled), "<key>_bookmarks</key><dict/>")
}

// flips checks that the fix changes one row of the store at path, and that undo restores it.
func (s *scene) flips(path, after, found string) {
	s.t.Helper()
	before := s.Read(path)
	s.want(found)
	undo := s.fix()
	if s.want(); s.Read(path) != after {
		s.t.Errorf("the store is now:\n%s", s.Read(path))
	}
	undo()
	if s.want(found); s.Read(path) != before {
		s.t.Errorf("undo left:\n%s", s.Read(path))
	}
}

func TestOverridesInAnImage(t *testing.T) {
	const found = "error left-disabled:system/" + app
	disabled := launchdtest.Overrides(app)
	enabled := strings.Replace(disabled, app+"</key><true/>", app+"</key><false/>", 1)
	setUp := func(s *scene, path, content string) {
		s.Daemon(app, alive)
		s.Write(path, content, 0o644)
		s.puppet(app, declared.Running, declared.Enabled)
	}
	play(t, launchdtest.Image, map[string]func(*scene){
		"declared running": func(s *scene) {
			setUp(s, store, disabled)
			if report := s.want(found); strings.Contains(report, "race") {
				s.t.Errorf("no report, yet the race is blamed: %s", report)
			}
			s.flips(store, enabled, found)
		},
		"var is a link": func(s *scene) {
			s.needsUnix()
			setUp(s, "/private"+store, disabled)
			s.Must(os.Symlink("/private/var", s.Dir+"/var"))
			s.flips("/private"+store, enabled, found)
		},
		"a Data volume has no var": func(s *scene) {
			setUp(s, "/private"+store, disabled)
			s.flips("/private"+store, enabled, found)
		},
		"binary stays binary": func(s *scene) {
			binary := func(disabled bool) string {
				data, err := library.Marshal(map[string]bool{app: disabled, "other": true}, library.BinaryFormat)
				s.Must(err)
				return string(data)
			}
			setUp(s, store, binary(true))
			s.flips(store, binary(false), found)
		},
		"legacy store": func(s *scene) {
			setUp(s, legacyStore, legacy(true))
			s.flips(legacyStore, legacy(false), found)
		},
		"an upgraded host keeps its old store": func(s *scene) {
			setUp(s, legacyStore, legacy(true))
			s.Write(store, launchdtest.Overrides(), 0o644)
			s.want()
			s.Release("10.9.5")
			s.want(found)
			s.Release("10.10")
			s.Must(os.Remove(s.Dir + store))
			s.want()
		},
		"a user's override": func(s *scene) {
			const path = "/var/db/com.apple.xpc.launchd/disabled.501.plist"
			s.Install("/Users/ann"+appAgent, app)
			s.Write(path, disabled, 0o644)
			s.want("note left-disabled:gui/501/" + app)
			s.expect(app)
			s.flips(path, enabled, "error left-disabled:gui/501/"+app)
		},
		"a user's legacy override of a background agent": func(s *scene) {
			const path = "/var/db/launchd.db/com.apple.launchd.peruser.502/overrides.plist"
			s.Install(appAgent, app, launchdtest.Key("LimitLoadToSessionType", "Background"))
			s.Write(path, legacy(true), 0o644)
			s.expect("user/502/" + app)
			s.flips(path, legacy(false), "error left-disabled:user/502/"+app)
		},
		"an override beats the Disabled key": func(s *scene) {
			s.Daemon(app, "<key>Disabled</key><true/>")
			s.Folder(filepath.Dir(store))
			s.want()
			s.expect(app)
			s.mentions(s.want(found), "says Disabled")
			undo := s.fix()
			s.want()
			undo()
			if _, err := os.Stat(s.Dir + store); err == nil {
				s.t.Error("undo left the store that the fix made")
			}
		},
		"two jobs previewed together": func(s *scene) {
			setUp(s, store, launchdtest.Overrides(app, "other"))
			s.Daemon("other")
			result, _ := s.look(s.t.Context())
			for _, f := range result.Findings {
				s.apply(finding.Request{Finding: f, Fix: f.Fixes[0]}, finding.Fixed)
			}
			s.want()
		},
		"the store is damaged after the preview": func(s *scene) {
			setUp(s, store, disabled)
			req := s.preview()
			s.Write(store, "", 0o644)
			s.apply(req, finding.Refused)
		},
		"damaged stores": func(s *scene) {
			setUp(s, store, "")
			for content, cause := range map[string]string{
				"": "is empty", "\n": "is empty", disabled[:120]: "cut short", "bpl": "cut short", "word": "malformed", "{}": "OpenStep",
				legacy(true): "neither true nor false",
			} {
				s.Write(store, content, 0o644)
				s.mentions(s.want("error store-unreadable:system", "unchecked system/"+app), cause)
				s.apply(s.preview(), finding.Advised)
			}
			s.Write(store, launchdtest.Plist(), 0o644)
			s.want()
		},
	})
}

func TestTheRaceIsNamedWithItsCure(t *testing.T) {
	stories := map[string]func(*scene){}
	for i, message := range []string{
		"Cannot parse a NULL or zero-length data", "undefined method `[]=' for nil:NilClass", "undefined method '[]=' for nil",
		"Unable to read overrides plist, too many attempts",
	} {
		stories[fmt.Sprint(i)] = func(s *scene) {
			s.Daemon(app)
			s.Daemon("other")
			s.Write(store, launchdtest.Overrides(app, "other"), 0o644)
			s.puppet("other", declared.Running, "")
			s.puppet(app, "", "").Events = []declared.Event{{Failed: true, Message: secret + message}}
			s.told.LastRun = &declared.Run{Errors: []string{secret + message}}
			s.mentions(s.want("error left-disabled:system/"+app, "error left-disabled:system/other"),
				"restart race left "+app, "An override disables other", "'/bin/launchctl kickstart -k system/"+app+"'", "refreshonly")
			s.Write(store, launchdtest.Overrides(), 0o644)
			s.want() // an old report alone keeps no finding alive
		}
	}
	play(t, launchdtest.Image, stories)
}

func TestJobFilesInAnImage(t *testing.T) {
	key := launchdtest.Key
	play(t, launchdtest.Image, map[string]func(*scene){
		"invalid": func(s *scene) {
			good := launchdtest.Job(app, "/bin/sh", alive, key("Token", secret))
			for content, cause := range map[string]string{
				"": "empty", good[:len(good)-12]: "cut short",
				strings.Replace(good, "<true/>", "<true></true>", 1):                        "plutil -convert xml1",
				`{"Label": "` + app + `", "Program": "` + secret + `"}`:                     "plutil -convert xml1",
				launchdtest.Plist(key("label", app), key("Program", "/a")):                  "missing its Label",
				launchdtest.Plist(key("Label", app)):                                        "missing both Program",
				launchdtest.Plist(key("Label", app), key("ProgramArguments", "/a "+secret)): "needs an array",
			} {
				s.Write(appFile, content, 0o644)
				s.mentions(s.want("warning plist-invalid:system/"+app), cause)
			}
		},
		"writable by others": func(s *scene) {
			s.Write("/opt/app", "", 0o755)
			s.Write(appFile, launchdtest.Plist(key("Label", app),
				"<key>ProgramArguments</key><array><string>/opt/app</string><string>"+secret+"</string></array>",
				"<key>EnvironmentVariables</key><dict>"+key("TOKEN", secret)+"</dict>"), 0o600)
			s.want()
			s.chmod(appFile, 0o664)
			s.mentions(s.want("warning plist-permissions:system/"+app), "its group (mode 0664)", "It runs /opt/app, with 1 argument, as root", `"risk":"disruptive"`)
			undo := s.fix()
			s.want()
			undo()
			s.mentions(s.want("warning plist-permissions:system/"+app), "0664")

			req := s.preview()
			s.Write(appFile, launchdtest.Job(app, "/bin/sh"), 0o664)
			s.apply(req, finding.Refused)
		},
		"both files of a pair for two sessions are judged": func(s *scene) {
			const desktop = "/Library/LaunchAgents/desktop.plist"
			s.Install(appAgent, app, key("LimitLoadToSessionType", "LoginWindow"))
			s.Install(desktop, app)
			s.chmod(appAgent, 0o666)
			s.chmod(desktop, 0o666)
			s.want("warning plist-permissions:gui/"+app, "warning plist-permissions:login/"+app)
			s.fix()
			s.mentions(s.want("warning plist-permissions:login/"+app), "as root")
			s.fix()
			s.want()
		},
		"a name that need be no label": func(s *scene) {
			s.puppet("title", declared.Running, "").TitleOnly = true
			s.puppet("script", declared.Running, "").Provider = "base"
			s.expect("com.apple.screensharing")
			s.want()
		},
	})
}

func TestSpawningInAnImage(t *testing.T) {
	const found = "error cannot-spawn:system/" + app
	key := launchdtest.Key
	account := func(s *scene, name, uid string) {
		s.Write("/var/db/dslocal/nodes/Default/users/"+name+".plist", launchdtest.Plist(
			"<key>uid</key><array><string>"+uid+"</string></array>",
			"<key>name</key><array><string>"+strings.TrimPrefix(name, "_")+"</string></array>"), 0o600)
	}
	play(t, launchdtest.Image, map[string]func(*scene){
		"programs": func(s *scene) {
			s.needsUnix()
			s.Daemon("other")
			s.expect(app)
			s.Release("15.1")
			s.Write("/opt/text", "", 0o644)
			s.Write("/opt/My App/app", "", 0o755)
			s.Write("/opt/script", "#!/opt/python -u\n", 0o755)
			s.Write("/opt/dos", "#!/bin/sh\r\n", 0o755)
			s.Write("/opt/old", "\xce\xfa\xed\xfe\x07\x00\x00\x00", 0o755)
			for program, cause := range map[string]string{
				"/opt/gone": "does not exist", "/opt/gone " + secret: "does not exist", "/opt/text": "not executable", "/opt/My App": "is a folder",
				"/opt/bin/other " + secret: "one string", "/opt/gone --token=" + secret: "one string", "~/app": "not a full path",
				"/opt/script": "needs /opt/python", "/opt/old": "built for i386", "/opt/dos": "Windows line end",
			} {
				s.Write(appFile, launchdtest.Job(app, program), 0o644)
				s.mentions(s.want(found), cause)
			}
			for _, program := range []string{"/opt/My App/app", "sh", "/usr/bin/log", "/Volumes/Tools/app"} {
				s.Write(appFile, launchdtest.Job(app, program), 0o644)
				s.want()
			}
			s.Write("/sbin/launchd", "", 0o755)
			s.Write(appFile, launchdtest.Job(app, "node"), 0o644)
			s.mentions(s.want(found), "is not in /usr/bin")
		},
		"an image of job files alone": func(s *scene) {
			s.Write(appFile, launchdtest.Job(app, "/usr/local/bin/app", key("UserName", "_app"), key("WorkingDirectory", "/srv/app"),
				key("StandardOutPath", "/var/log/app/log")), 0o644)
			s.want()
			s.expect(app)
			s.want("note cannot-spawn:system/" + app)
		},
		"folders": func(s *scene) {
			s.expect(app)
			s.Daemon(app, key("WorkingDirectory", "/tmp"), key("StandardOutPath", "/var/log/new/log"), key("StandardErrorPath", "/dev/null"))
			s.want()
			for keys, cause := range map[string]string{
				key("WorkingDirectory", "/srv/app"): "working folder", key("StandardOutPath", "/opt/bin"): "is a folder",
				key("StandardErrorPath", appFile+"/log"): "not a folder", key("WorkingDirectory", appFile): "is a file",
			} {
				s.Daemon(app, keys)
				s.mentions(s.want(found), cause)
			}
		},
		"users": func(s *scene) {
			s.expect(app)
			s.Daemon(app, key("UserName", "www"))
			s.want()
			account(s, "root", "0")
			s.mentions(s.want(found), "there is no user www")
			account(s, "_www", "70")
			s.want()
		},
		"a log folder that only root can make": func(s *scene) {
			s.needsUnix()
			s.expect(app)
			account(s, "_www", "70")
			s.Folder("/var/log")
			s.Daemon(app, key("UserName", "_www"), key("StandardOutPath", "/var/log/app/log"))
			s.mentions(s.want(found), "_www cannot write /var/log")
			s.Folder("/var/log/app") // whose it was is lost
			s.want()
		},
	})
}

func TestRealJobsRaiseNoAlarm(t *testing.T) {
	for _, file := range launchdtest.Samples(t, "jobs/*/*.plist") {
		content, err := os.ReadFile(file)
		s := &scene{Mac: launchdtest.Image(t), t: t}
		s.Must(err)
		s.Write(appFile, string(content), 0o644)
		s.Write(appAgent, string(content), 0o644)
		s.Write("/var/db/com.apple.xpc.launchd/disabled.501.plist", launchdtest.Overrides(), 0o644)
		s.want()
	}
}

func TestWhatAnImageAndAReportProve(t *testing.T) {
	firstLook := func(message string) func(*scene) {
		return func(s *scene) {
			s.Daemon(app, alive)
			s.Write(store, launchdtest.Overrides(app), 0o644)
			s.puppet(app, "", "").Events = []declared.Event{{Failed: true, Message: message}}
			s.mentions(s.want("note left-disabled:system/"+app), "met the race")
		}
	}
	const gaveUp = "Unable to read overrides plist, too many attempts"
	play(t, launchdtest.Image, map[string]func(*scene){
		"a failed first look is no restart": firstLook(gaveUp),
		"nor in an old report's log":        firstLook("Could not evaluate: " + gaveUp),
		"no fix is offered for a store that has no folder": func(s *scene) {
			s.Daemon(app, "<key>Disabled</key><true/>")
			s.Must(os.RemoveAll(s.Dir + "/var"))
			s.expect(app)
			s.mentions(s.want("error left-disabled:system/"+app), "the image lacks its folder", `"risk":"manual"`)
		},
		"10.9 expands a program that asks for it": func(s *scene) {
			s.Write(appFile, launchdtest.Plist(launchdtest.Key("Label", app),
				"<key>EnableGlobbing</key><true/><key>ProgramArguments</key><array><string>~/bin/app</string></array>"), 0o644)
			s.want("warning cannot-spawn:system/" + app)
			s.Write("/System/Library/CoreServices/SystemVersion.plist", launchdtest.Plist(launchdtest.Key("ProductVersion", "10.9.5")), 0o644)
			s.want()
		},
		"what only launchd can work out is not fine": func(s *scene) {
			s.expect(app)
			s.Daemon(app, launchdtest.Key("RootDirectory", "/srv/jail"))
			s.mentions(s.want("unchecked "+target), "RootDirectory")
			s.Daemon(app, "<key>Disabled</key><dict><key>#Then</key><true/></dict>")
			s.mentions(s.want("unchecked "+target), "condition")
			s.Write(store, launchdtest.Plist("<key>"+app+"</key><false/>"), 0o644)
			s.want()
		},
		"other software makes a missing program count": func(s *scene) {
			s.Write(appFile, launchdtest.Job(app, "/opt/gone/app", alive), 0o644)
			s.expect(app)
			s.want("note cannot-spawn:system/" + app)
			s.Write("/Applications/Other.app/Contents/Info.plist", "", 0o644)
			s.want("error cannot-spawn:system/" + app)
		},
	})
}
