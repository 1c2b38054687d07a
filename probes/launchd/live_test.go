package launchd

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd/launchdtest"
	"github.com/hostmend/hostmend/internal/probe"
)

const (
	target = "system/" + app

	intelOnly = "\xcf\xfa\xed\xfe\x07\x00\x00\x01"
	universal = "\xca\xfe\xba\xbe\x00\x00\x00\x02" + "\x01\x00\x00\x07................" + "\x01\x00\x00\x0c................"
)

// answer has the commands that start with prefix say something else.
func (s *scene) answer(prefix string, answer host.Answer) {
	s.Intercept = func(command string) (host.Answer, bool) { return answer, strings.HasPrefix(command, prefix) }
}

func (s *scene) leftDisabled() {
	s.Daemon(app, alive)
	s.Launchctl("disable", target)
	s.puppet(app, declared.Running, declared.Enabled)
}

func TestBringingBack(t *testing.T) {
	const found = "error left-disabled:" + target
	play(t, launchdtest.Running, map[string]func(*scene){
		"A01 A13 an override outlived the uninstall": func(s *scene) {
			s.leftDisabled()
			s.Drain = 3 * time.Second
			for _, s.OldWording = range []bool{false, true} {
				s.mentions(s.want(found), "stopped: it is not in `launchctl list`; disabled")
				undo := s.fix()
				s.is(target, "enabled, running")
				s.want()
				undo()
				s.is(target, "disabled, not loaded")
				s.mentions(strings.Join(s.said, "\n"), "row stays")
			}
		},
		"A02 in the user's own domain": func(s *scene) {
			s.LogIn("ann", 501)
			s.LogIn("bob", 502)
			s.Install("/Users/ann"+appAgent, app, alive)
			s.Launchctl("disable", "gui/501/"+app)
			s.Launchctl("disable", "gui/502/"+app)
			s.want("note left-disabled:gui/501/" + app)
			s.fix()
			s.is("gui/501/"+app, "enabled, running")
			s.is("gui/502/"+app, "disabled, not loaded")
		},
		"it needs a kickstart": func(s *scene) {
			s.leftDisabled()
			s.Lazy = true
			s.fix()
			s.is(target, "enabled, running")
		},
		"it does not stay up": func(s *scene) {
			s.leftDisabled()
			s.Lifetime = 3 * time.Second
			s.mentions(s.apply(s.preview(), finding.RolledBack).Message, "did not stay up")
			s.is(target, "disabled, not loaded")
		},
		"bootstrap exits 0 and loads nothing": func(s *scene) {
			s.leftDisabled()
			s.answer("launchctl bootstrap", host.Answer{})
			s.mentions(s.apply(s.preview(), finding.RolledBack).Message, "not loaded")
		},
		"declared only enabled": func(s *scene) {
			s.leftDisabled()
			s.told.Services[0].Ensure = ""
			s.fix()
			s.is(target, "enabled, not loaded")
		},
		"a file that others can write is not started": func(s *scene) {
			s.leftDisabled()
			s.chmod(appFile, 0o666)
			s.want(found, "error plist-permissions:"+target)
			s.fix()
			s.is(target, "enabled, not loaded")
			s.fix()
			s.want("error not-running:" + target)
			undo := s.fix()
			s.is(target, "enabled, running")
			undo()
			s.is(target, "enabled, not loaded")
		},
		"the file is edited after the preview": func(s *scene) {
			s.leftDisabled()
			req := s.preview()
			s.Daemon(app, alive, launchdtest.Key("Note", "new"))
			s.apply(req, finding.Refused)
			s.is(target, "disabled, not loaded")
		},
		"loaded but never started": func(s *scene) {
			s.Lazy = true
			s.Load(s.Daemon(app, alive))
			s.want()
			s.expect(app)
			s.want("error not-running:" + target)
			s.fix()
			s.is(target, "enabled, running")
		},
	})
}

func TestARunningMac(t *testing.T) {
	play(t, launchdtest.Running, map[string]func(*scene){
		"A12 idle jobs are healthy, and nobody is questioned": func(s *scene) {
			s.Load(s.Daemon(app, "<key>StartInterval</key><integer>60</integer>"))
			s.Load(s.Daemon("other", alive)).Status = -9
			s.puppet(app, declared.Running, declared.Enabled)
			s.puppet("other", declared.Running, declared.Enabled)
			s.Calls()
			s.want()
			if calls := s.Calls(); !slices.Equal(calls, []string{"launchctl list", "launchctl print-disabled system"}) {
				s.t.Errorf("it ran %q", calls)
			}
		},
		"a label with a space fools Puppet's own check, and no other": func(s *scene) {
			s.Load(s.Daemon("Acme Helper", alive))
			s.want()
			service := s.puppet("Acme Helper", declared.Running, declared.Enabled)
			s.mentions(s.want("warning label-misread:system/Acme Helper"), `status =\u003e '/bin/launchctl list \\'Acme Helper\\''`)
			service.Status = "/bin/launchctl list 'Acme Helper'"
			s.want()
			service.Status, service.Manager = "", declared.Ansible
			s.want()
		},
		"A07 nobody is at the desktop": func(s *scene) {
			s.Users["ann"] = 501
			s.Install("/Users/ann"+appAgent, app, alive)
			s.expect(app)
			s.mentions(s.want(), "not logged in")
			s.LogIn("ann", 501)
			s.want("error not-running:gui/501/" + app)
		},
		"the file was written behind launchd's back": func(s *scene) {
			s.Load(s.Daemon(app, alive))
			s.Write(store, launchdtest.Overrides(app, "removed", "com.apple.nfsd"), 0o644)
			s.mentions(s.want("warning override-drift:"+target), `"title":"Disable `)
			s.expect(app)
			s.mentions(s.want("warning override-drift:"+target), "disabled on disk but enabled in launchd's memory")
			s.fix()
			s.is(target, "enabled, running")
			s.want()
		},
		"Puppet enabled it on disk alone": func(s *scene) {
			s.leftDisabled()
			s.Write(store, launchdtest.Overrides(), 0o644)
			s.mentions(s.want("error left-disabled:"+target), `"wrong":"seen"`)
		},
		"a save that is about to happen is no drift": func(s *scene) {
			s.Load(s.Daemon(app, alive))
			s.Write(store, launchdtest.Overrides(app), 0o644)
			time.AfterFunc(400*time.Millisecond, func() { s.Launchctl("enable", target) })
			s.want()
		},
		"a damaged store gets advice only": func(s *scene) {
			s.Launchctl("disable", "system/secured")
			s.Write(store, "", 0o644)
			s.mentions(s.want("error store-unreadable:system"), `["secured","disabled"]`, "do not reboot")
			s.apply(s.preview(), finding.Advised)
		},
		"A13 an unknown wording is not fine": func(s *scene) {
			s.Load(s.Daemon(app, alive))
			s.expect(app)
			s.answer("launchctl print-disabled", launchdtest.Says("disabled services = {\n\t\""+app+"\" => off\n}\n"))
			s.want("unchecked system", "unchecked "+target)
			s.answer("launchctl list", launchdtest.Says(""))
			s.want("unchecked system", "unchecked "+target)
		},
		"a crash loop": func(s *scene) {
			job := s.Load(s.Daemon(app, alive))
			job.PID, job.Status, job.Waiting = 0, 1, true
			s.want()
			s.puppet(app, declared.Running, "")
			s.want("unchecked " + target)
			job.Runs = 900
			s.mentions(s.want("error crash-loop:"+target), `"seen":"running`, "900 times")
			job.Status = 0
			s.mentions(s.want("error crash-loop:"+target), "background")
		},
		"it failed, and nothing starts it again": func(s *scene) {
			const atLoad = "<key>RunAtLoad</key><true/>"
			job := s.Load(s.Daemon(app, atLoad))
			job.PID, job.Status = 0, -11
			s.want()
			s.puppet(app, declared.Running, "")
			job.Status = 0
			s.want()
			job.Status = -11
			s.Daemon(app, atLoad, "<key>StartInterval</key><integer>60</integer>")
			s.want()
			s.Daemon(app, atLoad)
			s.mentions(s.want("error not-running:"+target), `"seen":"running`, "status -11")
			s.fix()
			s.is(target, "enabled, running")
		},
		"loaded, with no job file in sight": func(s *scene) {
			s.Install("/Applications/App.app/job.plist", app, alive)
			job := s.Load("/Applications/App.app/job.plist")
			s.expect(app)
			s.want()
			job.PID, job.Status, job.Runs, job.Waiting = 0, 1, 900, true
			s.want("unchecked " + target)
			s.Launchctl("kickstart", target)
			s.Must(os.Remove(job.Path))
			s.mentions(s.want("warning job-missing:"+target), "next boot")
		},
		"KeepAlive as a timer": func(s *scene) {
			job := s.Load(s.Daemon(app, alive, "<key>ThrottleInterval</key><integer>600</integer>"))
			job.PID, job.Runs, job.Waiting = 0, 900, true
			s.expect(app)
			s.want()
		},
		"a missing program explains its loop": func(s *scene) {
			job := s.Load(s.Daemon(app, alive))
			job.PID, job.Status, job.Runs, job.Waiting = 0, 78, 900, true
			s.Must(os.Remove(s.Dir + "/opt/bin/" + app))
			s.expect(app)
			s.mentions(s.want("error cannot-spawn:"+target), "does not exist")
			s.Daemon(app, alive)
			s.mentions(s.want("error cannot-spawn:"+target), "last ended with 78")
			s.fix()
			s.is(target, "enabled, running")
		},
		"an unknown user": func(s *scene) {
			s.Daemon(app, launchdtest.Key("UserName", "_app"))
			s.want("warning cannot-spawn:" + target)
			s.Users["_app"] = 300
			s.want()
		},
		"A10 Rosetta is gone": func(s *scene) {
			s.Daemon(app)
			s.Write("/opt/bin/"+app, intelOnly, 0o755)
			s.answer("sysctl", launchdtest.Says(""))
			s.want()
			s.answer("sysctl", launchdtest.Says("1\n"))
			s.mentions(s.want("warning cannot-spawn:"+target), "--install-rosetta")
			s.Write("/opt/bin/"+app, universal, 0o755)
			s.want()
			s.Write("/opt/bin/"+app, intelOnly, 0o755)
			s.Write("/Library/Apple/usr/libexec/oah/libRosettaRuntime", "", 0o755)
			s.want()
		},
		"A06 switched off under Login Items": func(s *scene) {
			s.Daemon(app, alive)
			s.expect(app)
			s.mentions(s.want("error not-running:"+target), "--login-items")
			if slices.Contains(s.Calls(), "sfltool dumpbtm") {
				s.t.Error("it asked unbidden")
			}
			s.options.LoginItems = true
			s.want("error not-running:"+target, "unchecked Login Items")
			s.answer("sfltool", launchdtest.Says("Disposition: [enabled, disallowed] (0x9)\nURL: file://"+s.Path(appFile)+"\n"))
			s.want("error login-item-blocked:" + target)
		},
		"launchd kept the other file": func(s *scene) {
			s.Daemon(app)
			s.Install("/Library/LaunchDaemons/a.plist", app)
			s.Load("/Library/LaunchDaemons/a.plist")
			s.mentions(s.want("warning label-duplicate:"+target), "from "+s.Path("/Library/LaunchDaemons/a.plist"))
		},
	})
}

func TestA11AProcessOlderThanItsProgram(t *testing.T) {
	s := &scene{Mac: launchdtest.Running(t), t: t}
	s.Install("/Library/LaunchDaemons/agent.plist", app)
	s.Load("/Library/LaunchDaemons/agent.plist").PID = os.Getpid()
	s.expect(app)
	date := func(when time.Time) {
		s.Must(os.Chtimes(s.Dir+"/opt/bin/"+app, when, when))
		s.Must(os.Chtimes(s.Dir+"/Library/LaunchDaemons/agent.plist", when, when))
	}
	date(time.Now().Add(-24 * time.Hour))
	s.want()
	date(time.Now().Add(time.Hour))
	s.mentions(s.want("note outdated-process:"+target), `"bootout","`+target+`"`)

	s.Write("/run.lock", "1", 0o644)
	s.told.Agent = &declared.Agent{RunLock: s.Path("/run.lock")}
	s.mentions(s.want("note outdated-process:"+target), "when the Puppet run has ended")
}

func TestNoFalseFindingWhileTheStoreIsRewritten(t *testing.T) {
	s := &scene{Mac: launchdtest.Running(t), t: t}
	s.Load(s.Daemon(app, alive))
	s.puppet(app, declared.Running, declared.Enabled)
	s.Daemon("off")
	s.Launchctl("disable", "system/off") // an empty store would make this one drift
	s.puppet("off", declared.Stopped, declared.Disabled)
	s.Storm()

	h := s.Host()
	var scans sync.WaitGroup
	for range 20 {
		scans.Go(func() {
			for range 50 {
				if r := Probe.Run(t.Context(), probe.NewScan(h, &s.told, s.options)); len(r.Findings)+len(r.Unchecked) > 0 {
					t.Errorf("%+v", r)
					return
				}
			}
		})
	}
	scans.Wait()
}

func BenchmarkThousandJobs(b *testing.B) {
	s := &scene{Mac: launchdtest.Running(b), t: b}
	for i := range 1000 {
		s.Load(s.Daemon(fmt.Sprint(app, i), alive, launchdtest.Key("StandardOutPath", "/var/log/app.log")))
		if i%10 == 0 {
			s.expect(fmt.Sprint(app, i))
		}
	}
	image, err := host.Image(s.Dir, time.Minute)
	s.Must(err)
	s.Folder(s.Dir) // so that the programs' paths hold in the image too
	s.Must(os.Symlink("/opt", s.Dir+s.Dir+"/opt"))
	for name, h := range map[string]*host.Host{"running": s.Host(), "image": image} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if r := Probe.Run(b.Context(), probe.NewScan(h, &s.told, s.options)); len(r.Checked) != 1001 {
					b.Fatalf("%d healthy, and %v", len(r.Checked), r.Findings)
				}
			}
		})
	}
}
