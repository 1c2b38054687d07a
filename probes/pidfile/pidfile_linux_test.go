package pidfile

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/testkit/scratch"
)

// A story sets up one service, which starts out installed and stopped.
type story struct {
	name string
	want string
	play func(t *testing.T, s *scratch.Scene, svc *scratch.Service)
}

// tell plays each story on a service of its own, and scans once: a scan waits
// for daemons that have only just started.
func tell(t *testing.T, stories []story) {
	s := scratch.New(t)
	services := make([]scratch.Service, len(stories))
	for i, story := range stories {
		services[i] = s.Service(fmt.Sprintf("svc%c%c", 'a'+i/26, 'a'+i%26), scratch.Trusting)
		story.play(t, s, &services[i])
	}
	result := s.Scan(Probe)
	for i, story := range stories {
		t.Run(story.name, func(t *testing.T) {
			if got := scratch.Verdict(result, services[i].Pidfile); got != story.want {
				t.Errorf("got %q, want %q\n%+v", got, story.want, result.Unchecked)
			}
		})
	}
}

func holds(content string) func(*testing.T, *scratch.Scene, *scratch.Service) {
	return func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) { s.Write(svc.Pidfile, content, 0o644) }
}

func runsAs(format string) func(*testing.T, *scratch.Scene, *scratch.Service) {
	return func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
		s.Write(svc.Pidfile, fmt.Sprintf(format, s.Daemon(svc.Daemon)), 0o644)
	}
}

func backdate(t *testing.T, file string, by time.Duration) {
	scratch.Must(t, os.Chtimes(file, time.Time{}, time.Now().Add(-by)))
}

func move(s *scratch.Scene, svc *scratch.Service, pidfile string) {
	svc.Pidfile = s.Dir + pidfile
	s.Script(*svc, scratch.Trusting)
}

// startWith gives a service a script whose start action is this.
func startWith(s *scratch.Scene, svc *scratch.Service, start string) {
	s.Write(svc.Script, fmt.Sprintf("#!/bin/sh\nDAEMON=%s\nPIDFILE=%s\ncase $1 in\nstart) %s;;\nstatus) %s;;\nesac\n",
		svc.Daemon, svc.Pidfile, start, scratch.Trusting), 0o755)
}

// handOver starts a service's daemon as a wrapper that becomes engine.
func handOver(s *scratch.Scene, svc *scratch.Service, engine string) int {
	engine = s.Binary(engine)
	pid := s.Start(s.Write(svc.Daemon, fmt.Sprintf("#!/bin/sh\nBIN=%s\nexec \"$BIN\" -c '%s'\n", engine, scratch.Wait), 0o755))
	s.Until(func() bool { p, _ := s.Host.Process(pid); return p.Exe == engine })
	return pid
}

// launch compiles another program's path into a service's daemon, and starts that program.
func launch(t *testing.T, s *scratch.Scene, svc *scratch.Service) int {
	engine := s.Binary("/opt/turbine")
	launcher, err := os.ReadFile(svc.Daemon)
	scratch.Must(t, err)
	s.Write(svc.Daemon, string(launcher)+"\x00"+engine+"\x00", 0o755)
	return s.Daemon(engine)
}

// respawn starts a service whose pidfile names a subshell of its script, with the daemon below it.
func respawn(s *scratch.Scene, svc *scratch.Service) {
	startWith(s, svc, "(while $DAEMON -c ': >$0.up; "+scratch.Wait+"'; do :; done) & echo $! >$PIDFILE")
	// By its own path, a script this young would count as still starting.
	link := s.Write("/etc/rc2.d/S01"+svc.Name, ". "+svc.Script+"\n", 0o755)
	s.Start("/bin/sh", "-c", "sh "+link+" start; : >"+svc.Daemon+".started; "+scratch.Wait)
	s.Until(func() bool { files, _ := filepath.Glob(svc.Daemon + ".*"); return len(files) == 2 })
}

func TestFaults(t *testing.T) {
	tell(t, []story{
		{"dead", "warning pidfile-stale (safe)", holds(fmt.Sprintln(scratch.Dead))},
		{"zombie", "warning pidfile-stale (safe)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) { s.Track(*svc, s.Zombie()) }},
		{"stranger", "error pidfile-reused (safe)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) { s.Track(*svc, s.Stranger()) }},
		{"stranger that was given the program's path", "error pidfile-reused (safe)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Track(*svc, s.Daemon(s.Binary("/bin/pager"), svc.Daemon))
		}},
		{"another script of the same interpreter", "error pidfile-reused (safe)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Write(svc.Daemon, "#!/bin/sh\n"+scratch.Wait, 0o755)
			s.Track(*svc, s.Start(s.Write("/bin/backup", "#!/bin/sh\n"+scratch.Wait, 0o755)))
		}},
		{"namesake that may be another build", "warning pidfile-reused (manual)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Track(*svc, s.Daemon(s.Binary("/opt/"+filepath.Base(svc.Daemon))))
		}},
		{"C05 from before the boot, on disk", "error pidfile-reused (safe)", func(t *testing.T, s *scratch.Scene, svc *scratch.Service) {
			move(s, svc, "/var/lib/c05/app.pid")
			s.Track(*svc, s.Stranger())
			backdate(t, svc.Pidfile, 1000*24*time.Hour)
		}},
		{"empty", "warning pidfile-invalid (safe)", holds("")},
		{"junk", "warning pidfile-invalid (safe)", holds("12ab\n")},
		{"zero", "warning pidfile-invalid (safe)", holds("0\n")},
		{"negative", "warning pidfile-invalid (safe)", holds("-1\n")},
		{"FIFO", "warning pidfile-invalid (manual)", func(t *testing.T, _ *scratch.Scene, svc *scratch.Service) {
			scratch.Must(t, syscall.Mkfifo(svc.Pidfile, 0o644))
		}},
		{"gigabyte", "warning pidfile-invalid (manual)", func(t *testing.T, s *scratch.Scene, svc *scratch.Service) {
			scratch.Must(t, os.Truncate(s.Write(svc.Pidfile, "", 0o644), 1<<30))
		}},
		{"link to another file", "warning pidfile-invalid (manual)", func(t *testing.T, s *scratch.Scene, svc *scratch.Service) {
			scratch.Must(t, os.Symlink(s.Write("/etc/precious", "secret\n", 0o600), svc.Pidfile))
		}},
		{"link in a folder that anybody can write", "unchecked", func(t *testing.T, s *scratch.Scene, svc *scratch.Service) {
			move(s, svc, "/run/open/app.pid")
			scratch.Must(t, os.Chmod(filepath.Dir(s.Write("/run/open/x", "", 0o644)), 0o777))
			scratch.Must(t, os.Symlink("x", svc.Pidfile))
		}},
		{"a path that is no pidfile at all", "warning pidfile-invalid (manual)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			svc.Pidfile = s.Write("/etc/passwd", "root:x:0:0\n", 0o644)
			s.Declared.Pidfiles = append(s.Declared.Pidfiles, declared.Pidfile{Path: svc.Pidfile})
		}},
		{"leftover that nothing claims", "note pidfile-stale (safe)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			svc.Pidfile = s.Write("/run/sub/left.pid", fmt.Sprintln(scratch.Dead), 0o644)
		}},
		{"leftover of a removed package", "note pidfile-stale (safe)", func(t *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Track(*svc, scratch.Dead)
			scratch.Must(t, os.Remove(svc.Daemon))
		}},
		{"C14 postmaster.pid", "warning pidfile-stale (manual)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			move(s, svc, "/var/lib/pg/postmaster.pid")
			s.Write(svc.Pidfile, fmt.Sprintf("%d\n/var/lib/pg\n1700000000\n5432\n", scratch.Dead), 0o600)
		}},
		{"C15 mongod.lock", "warning pidfile-stale (manual)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			move(s, svc, "/var/lib/mongo/mongod.lock")
			s.Track(*svc, scratch.Dead)
		}},

		{"lost pidfile", "error pidfile-untracked (disruptive)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) { s.Daemon(svc.Daemon) }},
		{"live daemon behind a stranger's PID", "error pidfile-untracked (disruptive)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Daemon(svc.Daemon)
			s.Track(*svc, s.Stranger())
		}},
		{"master with workers", "error pidfile-untracked (disruptive)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			const forks = "(" + scratch.Wait + ") & (" + scratch.Wait + ") & wait"
			startWith(s, svc, "$DAEMON -c '"+forks+"' & echo $! >$PIDFILE")
			s.Start(svc.Daemon, "-c", forks)
		}},
		{"two candidates", "error pidfile-untracked (manual)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Daemon(svc.Daemon)
			s.Daemon(svc.Daemon)
		}},
		{"a script started by a relative path", "error pidfile-untracked (disruptive)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			dir, name := filepath.Split(s.Write(svc.Daemon, "#!/bin/sh\n"+scratch.Wait, 0o755))
			s.Start("env", "-C", dir, "sh", name)
			s.Track(*svc, scratch.Dead)
		}},
		{"an instance with another configuration is not adopted", "error pidfile-untracked (manual)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			startWith(s, svc, "$DAEMON --config /etc/ours.conf & echo $! >$PIDFILE")
			s.Daemon(svc.Daemon, "--config", "/etc/theirs.conf")
		}},
		{"nor is one on another port", "error pidfile-untracked (manual)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			startWith(s, svc, "$DAEMON -c '"+scratch.Wait+"' --port 8080 & echo $! >$PIDFILE")
			s.Daemon(svc.Daemon, "--port", "8081")
		}},
		{"nor a detached run with an option of its own", "error pidfile-untracked (manual)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			startWith(s, svc, "$DAEMON $(cat /etc/options) -c '"+scratch.Wait+"' & echo $! >$PIDFILE")
			s.Daemon(svc.Daemon, "--reindex")
		}},
		{"but one with a computed value is", "error pidfile-untracked (disruptive)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			startWith(s, svc, "$DAEMON -c '"+scratch.Wait+"' --name $(hostname) & echo $! >$PIDFILE")
			s.Daemon(svc.Daemon, "--name", "web7")
		}},
		{"and one that has split its arguments", "error pidfile-untracked (disruptive)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			startWith(s, svc, "$DAEMON -c '"+scratch.Wait+"' -I a,b & echo $! >$PIDFILE")
			s.Daemon(svc.Daemon, "-I", "a", "b")
		}},
		{"a daemon that its script restarts is not adopted", "error pidfile-untracked (manual)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			respawn(s, svc)
			s.Write(svc.Pidfile, fmt.Sprintln(scratch.Dead), 0o644)
		}},
		{"lost by a wrapper that hands over", "unchecked", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) { handOver(s, svc, "/opt/motor") }},
		{"a launcher's program, but younger than the file", "warning pidfile-reused (manual)", func(t *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Track(*svc, launch(t, s, svc))
			backdate(t, svc.Pidfile, 10*time.Second)
		}},
		{"a utility with the service's own arguments", "error pidfile-untracked (disruptive)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			svc.Daemon = s.Binary("/bin/socat")
			startWith(s, svc, "$DAEMON -c '"+scratch.Wait+"' ours & echo $! >$PIDFILE")
			s.Daemon(svc.Daemon, "ours")
			s.Daemon(svc.Daemon, "theirs")
		}},
		{"a unit's, with no systemd to ask", "warning pidfile-stale (safe)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			svc.Pidfile = s.Write("/run/of-a-unit.pid", fmt.Sprintln(scratch.Dead), 0o644)
			s.Write("/lib/systemd/system/idle.service", "[Service]\nPIDFile=/run/overridden.pid\nExecStart=-"+svc.Daemon+"\n", 0o644)
			s.Write("/etc/systemd/system/idle.service.d/pid.conf", "[Service]\nPIDFile = "+svc.Pidfile+"\n", 0o644)
		}},
		{"folder gone for a script that writes the file itself", "warning pidfile-folder-missing (safe)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			svc.Pidfile = s.Dir + "/run/echoed/app.pid"
			startWith(s, svc, "$DAEMON & echo $! >$PIDFILE")
		}},
		{"the helpers' default, which the script never names", "error pidfile-reused (safe)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Write(svc.Script, fmt.Sprintf("#!/bin/sh\n. %s\ncase $1 in start) start_daemon %s;; status) status_of_proc %[2]s app;; esac\n",
				s.Write("/lib/lsb/init-functions", "", 0o644), svc.Daemon), 0o755)
			svc.Pidfile = s.Write("/var/run/"+filepath.Base(svc.Daemon)+".pid", fmt.Sprintln(s.Stranger()), 0o644)
		}},
		{"C09 two paths", "warning pidfile-path-mismatch (manual)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Write("/run/c09/server.pid", fmt.Sprintln(s.Daemon(svc.Daemon)), 0o644)
		}},
		{"C13 folder gone with /run", "warning pidfile-folder-missing (safe)", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			move(s, svc, "/run/c13/app.pid")
			s.Write("/bin/systemd-tmpfiles", "", 0o755)
			s.Declare(declared.Service{Name: svc.Name, Ensure: declared.Running, Events: []declared.Event{{Property: "ensure", To: "running", Failed: true}}})
		}},
	})
}

func TestHealthyLookalikes(t *testing.T) {
	tell(t, []story{
		{"stopped", "healthy", func(*testing.T, *scratch.Scene, *scratch.Service) {}},
		{"running", "healthy", runsAs("%d\n")},
		{"no newline", "healthy", runsAs("%d")},
		{"CRLF and a BOM", "healthy", runsAs("\ufeff%d\r\n")},
		{"padding", "healthy", runsAs("\n%10d \n\x00\x00")},
		{"several lines", "healthy", runsAs("%d\n/usr/sbin/sendmail -bd -q1h\n")},
		{"a dead first worker", "healthy", runsAs(fmt.Sprint(scratch.Dead, "\n%d\n"))},
		{"B10 rewritten title", "healthy", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Track(*svc, s.Start(svc.Daemon, "-c", "printf /usr/local/lib/x >/proc/self/comm; "+scratch.Wait))
		}},
		{"name longer than 15 characters", "healthy", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			svc.Daemon = s.Binary("/usr/sbin/a-daemon-with-a-very-long-name")
			s.Script(*svc, scratch.Trusting)
			s.Track(*svc, s.Daemon(svc.Daemon))
		}},
		{"env shebang", "healthy", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Track(*svc, s.Start(s.Write(svc.Daemon, "#!/usr/bin/env sh\n"+scratch.Wait, 0o755)))
		}},
		{"wrapper that hands over", "healthy", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Track(*svc, handOver(s, svc, "/opt/engine"))
		}},
		{"compiled launcher", "healthy", func(t *testing.T, s *scratch.Scene, svc *scratch.Service) { s.Track(*svc, launch(t, s, svc)) }},
		{"the script's own loop that restarts it", "healthy", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) { respawn(s, svc) }},
		{"the shell that runs it, as after su -c", "healthy", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Track(*svc, s.Start("/bin/sh", "-c", svc.Daemon+" -c ': >"+svc.Daemon+".up; "+scratch.Wait+"'; :"))
			s.Until(func() bool { _, err := os.Stat(svc.Daemon + ".up"); return err == nil })
		}},
		{"binary replaced by an upgrade", "healthy", func(t *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Track(*svc, s.Daemon(svc.Daemon))
			scratch.Must(t, os.Rename(s.Binary(svc.Daemon+".new"), svc.Daemon))
		}},
		{"link moved on to a newer version", "healthy", func(t *testing.T, s *scratch.Scene, svc *scratch.Service) {
			point := func(to string) {
				scratch.Must(t, os.Remove(svc.Daemon))
				scratch.Must(t, os.Symlink(s.Binary(to), svc.Daemon))
			}
			point("/opt/v1/server")
			s.Track(*svc, s.Daemon(svc.Daemon))
			point("/opt/v2/server")
		}},
		{"C16 stepped clock", "healthy", func(t *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Track(*svc, s.Daemon(svc.Daemon))
			backdate(t, svc.Pidfile, time.Hour)
		}},
		{"empty file held by a lock", "healthy", func(t *testing.T, s *scratch.Scene, svc *scratch.Service) {
			file, err := os.Open(s.Write(svc.Pidfile, "", 0o644))
			scratch.Must(t, err)
			t.Cleanup(func() { _ = file.Close() })
			scratch.Must(t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
		}},
		{"mongod.lock after a clean shutdown", "healthy", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			move(s, svc, "/var/lib/mongo/mongod.lock")
			s.Write(svc.Pidfile, "", 0o644)
		}},
		{"one-off run under cron", "healthy", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Start(s.Binary("/usr/sbin/cron"), "-c", svc.Daemon+" -c '"+scratch.Wait+"'; :")
		}},
		{"one-off run that holds the run lock", "healthy", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Declared.Agent = &declared.Agent{RunLock: s.Write("/state/agent_catalog_run.lock", fmt.Sprint(s.Daemon(svc.Daemon)), 0o644)}
		}},
		{"another instance with its own pidfile", "healthy", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			own := s.Dir + "/srv/second.pid"
			s.Write(own, fmt.Sprintln(s.Daemon(svc.Daemon, "--pidfile="+own)), 0o644)
		}},
		{"another script's instance", "healthy", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			twin := scratch.Service{Name: "twin", Daemon: svc.Daemon, Pidfile: s.Dir + "/run/twin.pid"}
			s.Script(twin, scratch.Trusting)
			s.Track(twin, s.Daemon(svc.Daemon))
		}},
		{"a utility that is being used for something else", "healthy", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			svc.Daemon = s.Binary("/bin/rsync")
			startWith(s, svc, "$DAEMON --daemon & echo $! >$PIDFILE")
			s.Daemon(svc.Daemon)
		}},
		{"folder that a packaged daemon makes", "healthy", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			move(s, svc, "/run/packaged/app.pid")
			s.Write("/lib/systemd/system/"+svc.Name+".service", "", 0o644)
		}},
		{"folder that tmpfiles.d makes", "healthy", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			move(s, svc, "/run/made/app.pid")
			s.Write("/usr/lib/tmpfiles.d/made.conf", "d "+s.Dir+"/run/made 0755 root root -\n", 0o644)
		}},
		{"unclaimed, alive, and from before a clock step", "healthy", func(t *testing.T, s *scratch.Scene, svc *scratch.Service) {
			svc.Pidfile = s.Write("/run/mystery.pid", fmt.Sprintln(s.Stranger()), 0o644)
			backdate(t, svc.Pidfile, 10000*24*time.Hour)
		}},
		{"still starting", "healthy", func(_ *testing.T, s *scratch.Scene, svc *scratch.Service) {
			s.Start(svc.Daemon, "-c", ": >"+svc.Pidfile+"; sleep 1; echo $$ >"+svc.Pidfile+"; "+scratch.Wait)
		}},
	})
}

func TestTheSameFileCountsOnce(t *testing.T) {
	s := scratch.New(t)
	scratch.Must(t, os.Mkdir(s.Dir+"/var", 0o755))
	scratch.Must(t, os.Symlink("../run", s.Dir+"/var/run"))
	svc := s.Service("app", scratch.Trusting)
	s.Track(svc, scratch.Dead)
	scratch.Must(t, os.Symlink("app.pid", s.Dir+"/run/alias.pid"))
	move(s, &svc, "/var/run/app.pid")

	found := s.Scan(Probe).Findings
	if want := "pidfile-stale:" + s.Dir + "/run/app.pid"; len(found) != 1 || found[0].ID != want {
		t.Errorf("got %+v, want only %s", found, want)
	}
}

// The number in a stopped container's pidfile says nothing about this host's processes.
func TestC02AnImageIsNotJudgedAgainstTheHost(t *testing.T) {
	s := scratch.New(t)
	s.Write("/var/lib/app/app.pid", fmt.Sprintln(os.Getpid()), 0o644)
	s.Declared.Pidfiles = []declared.Pidfile{{Path: "/var/lib/app/app.pid"}}
	var err error
	s.Host, err = host.Image(s.Dir, time.Minute)
	scratch.Must(t, err)

	if got := scratch.Verdict(s.Scan(Probe), "/var/lib/app/app.pid"); got != "warning pidfile-stale (safe)" {
		t.Errorf("got %q", got)
	}
}
