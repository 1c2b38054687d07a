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
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/launchdtest"
	"github.com/hostmend/hostmend/internal/probe"
)

const (
	target = "system/" + app
	atLoad = "<key>RunAtLoad</key><true/>"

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
		"an override outlived the uninstall": func(s *scene) {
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
		"in the user's own domain": func(s *scene) {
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
		"it is restarted after a failure, and fails after two seconds": func(s *scene) {
			s.leftDisabled()
			s.Daemon(app, "<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>", launchdtest.Key("StandardErrorPath", s.Path("/app.log")))
			s.Write("/app.log", "token "+secret+": no space left on device\n", 0o644)
			s.Lifetime = 2 * time.Second
			got := s.apply(s.preview(), finding.RolledBack)
			if got.Because != finding.DiskFull || len(got.Log) != 1 || strings.Contains(got.Message, secret) {
				s.t.Errorf("%+v", got)
			}
			s.is(target, "disabled, not loaded")
		},
		"any KeepAlive starts it at load, where it fails": func(s *scene) {
			s.leftDisabled()
			s.Daemon(app, "<key>KeepAlive</key><dict><key>Crashed</key><true/></dict>")
			s.Lifetime = 2 * time.Second
			s.mentions(s.apply(s.preview(), finding.RolledBack).Message, "did not stay up")
		},
		"a job that may run only once is enabled, and not run": func(s *scene) {
			s.leftDisabled()
			s.Daemon(app, atLoad, "<key>LaunchOnlyOnce</key><true/>")
			s.Lifetime = time.Millisecond
			s.fix()
			s.is(target, "enabled, not loaded")
			s.mentions(s.want("error not-running:"+target), "LaunchOnlyOnce")
			s.apply(s.preview(), finding.Advised)
		},
		"restarted after a failure, and never started": func(s *scene) {
			s.Lazy = true
			s.Load(s.Daemon(app, "<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>"))
			s.expect(app)
			s.want("error not-running:" + target)
			s.fix()
			s.is(target, "enabled, running")
		},
		"a one-shot that fails is not fixed, but a timed job gets another turn": func(s *scene) {
			s.leftDisabled()
			s.Lifetime = 8 * time.Second
			s.Daemon(app, atLoad)
			s.apply(s.preview(), finding.RolledBack)
			s.Daemon(app, atLoad, "<key>StartInterval</key><integer>60</integer>")
			s.fix()
		},
		"it has failed, and is restarted": func(s *scene) {
			job := s.Load(s.Daemon(app, "<key>KeepAlive</key><dict><key>Crashed</key><true/></dict>"))
			job.PID, job.Status, job.Runs = 0, 1, 1
			s.expect(app)
			s.want("error not-running:" + target)
			s.apply(s.preview(), finding.Started) // how long it had lived is unknown
			s.is(target, "enabled, running")
		},
		"its user logs out before the undo": func(s *scene) {
			s.LogIn("ann", 501)
			s.Install("/Users/ann"+appAgent, app, alive)
			s.expect(app)
			undo := s.fix()
			s.LogOut(501)
			s.mentions(s.want(), "not logged in")
			undo()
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
		"healthy jobs are not asked about one by one": func(s *scene) {
			s.Load(s.Daemon(app, "<key>StartInterval</key><integer>60</integer>"))
			s.Load(s.Daemon("other", alive)).Status = -9
			s.puppet("other", declared.Running, declared.Enabled)
			s.Calls()
			s.want()
			if calls := s.Calls(); !slices.Equal(calls, []string{"dscl . -list /Users NFSHomeDirectory", "launchctl list", "launchctl print-disabled system"}) {
				s.t.Errorf("it ran %q", calls)
			}
		},
		"a user who is away is not asked about": func(s *scene) {
			s.Users["ann"], s.Homes["ann"] = 501, "/srv/ann"
			s.Install("/srv/ann"+appAgent, app, alive)
			s.expect("user/501/" + app)
			s.mentions(s.want(), "not logged in") // the stand-in fails a test that creates a domain
		},
		"a loop is caught while it has a process": func(s *scene) {
			s.Lifetime = 6 * time.Second
			job := s.Load(s.Daemon(app, alive))
			job.Status, job.Runs = 1, 40
			s.want("warning crash-loop:" + target)
		},
		"the end of its log is a log, and no evidence": func(s *scene) {
			job := s.Load(s.Daemon(app, alive, launchdtest.Key("StandardErrorPath", s.Path("/app.log"))))
			job.PID, job.Status, job.Runs, job.Waiting = 0, 1, 40, true
			s.Write("/app.log", strings.Repeat("earlier\n", 100)+"bad token "+secret+"\n", 0o644)
			s.want("warning crash-loop:" + target)
			if log := s.preview().Finding.Log; len(log) == 0 || log[len(log)-1] != "bad token "+secret {
				s.t.Errorf("its log is %q", log)
			}
		},
		"a status command is run only when asked, and from a trusted file": func(s *scene) {
			s.Load(s.Daemon(app, alive))
			s.Write("/catalog.json", "", 0o644)
			service := s.puppet(app, declared.Running, "")
			service.Status, service.StatusFrom = "check "+secret, s.Path("/catalog.json")
			s.answer("sh -c exec check", host.Answer{Code: 1})
			s.mentions(s.want("unchecked "+target), "--unguarded")
			s.options.Unguarded = true
			s.mentions(s.want("warning check-misleads:"+target), "its status command exits 1")
			s.answer("sh -c exec check", host.Answer{})
			s.want()
			s.chmod("/catalog.json", 0o666)
			s.want("unchecked " + target)
		},
		"Ansible is told which file it is": func(s *scene) {
			s.Install("/Library/LaunchDaemons/agent.plist", app, alive)
			s.Load("/Library/LaunchDaemons/agent.plist")
			service := s.puppet(app, declared.Running, "")
			service.Manager = declared.Ansible
			s.mentions(s.want("warning label-misread:"+target), "plist: agent.plist")
			service.JobFile = "agent.plist"
			s.want()
		},
		"a job file changes after it is loaded": func(s *scene) {
			write := func(argument string, keys ...string) {
				s.Daemon(app)
				s.Write(appFile, strings.Replace(launchdtest.Job(app, s.Path("/opt/bin/"+app), append(keys, alive)...),
					"</array>", "<string>"+argument+"</string></array>", 1), 0o644)
			}
			write("--token=old")
			s.Load(appFile)
			s.expect(app)
			s.want()
			write("--token="+secret, launchdtest.Key("WorkingDirectory", s.Path("/srv/app")))
			s.Launchctl("kickstart", target) // a new process, of the old job
			s.mentions(s.want("warning cannot-spawn:"+target, "warning stale-definition:"+target), "other arguments",
				"Leave it as it is")
			s.Folder("/srv/app")
			req := s.preview()
			s.Must(os.Remove(s.Dir + "/srv/app"))
			s.apply(req, finding.Refused)
			s.is(target, "enabled, running")
			s.Folder("/srv/app")
			s.fix()
			s.is(target, "enabled, running")
			s.want()
		},
		"the job that hostmend runs in is not unloaded": func(s *scene) {
			s.Load(s.Daemon(app, alive)).PID = s.Host().Self.PID
			time.Sleep(time.Minute)
			s.Daemon(app, alive, "<key>StartInterval</key><integer>60</integer>")
			s.expect(app)
			s.mentions(s.apply(s.preview(), finding.Refused).Message, "another session")
			s.is(target, "enabled, running")
		},
		"a failure comes with what has changed": func(s *scene) {
			job := s.Load(s.Daemon(app, "<key>StartInterval</key><integer>60</integer>"))
			job.Status, job.Runs = 1, 40
			s.expect(app)
			s.mentions(s.want("warning last-run-failed:"+target),
				`"kind":"program","subject":"`+s.Path("/opt/bin/"+app))
		},
		"Login Items is not asked unbidden": func(s *scene) {
			s.mentions(s.want(), "--login-items")
			if slices.Contains(s.Calls(), "sfltool dumpbtm") {
				s.t.Error("it asked")
			}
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
		"a damaged store gets advice only": func(s *scene) {
			s.Launchctl("disable", "system/secured")
			s.Write(store, "", 0o644)
			s.mentions(s.want("error store-unreadable:system"), `["secured","disabled"]`, "do not reboot")
			s.apply(s.preview(), finding.Advised)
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
		"Rosetta is gone": func(s *scene) {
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
	})
}

// The listing is `launchctl list` of a Mac in use, published by github.com/r1o-ai/asmi. It has 500 of Apple's
// jobs, apps, and third parties' jobs that last ended with 1, 2 and -9. Each gets a file, as an on-demand job.
func TestAPublishedListingIsSilent(t *testing.T) {
	listing, err := os.ReadFile(launchdtest.Samples(t, "launchctl/list.gui.txt")[0])
	s := &scene{Mac: launchdtest.Running(t), t: t}
	s.Must(err)
	listed, err := launchd.ParseList(string(listing))
	s.Must(err)
	for label, row := range listed {
		job := s.Load(s.Daemon(label, "<key>MachServices</key><dict/>"))
		job.PID, job.Status, job.Runs = row.PID, int(row.Status), 1
	}
	s.answer("launchctl list", launchdtest.Says(string(listing)))
	s.want("note last-run-failed:system/com.example.job13", "note last-run-failed:system/com.example.job14",
		"note last-run-failed:system/com.example.job2")
	s.Must(os.RemoveAll(s.Dir + "/Library/LaunchDaemons")) // as on a stock Mac, where Apple's lie in /System
	s.want()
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
