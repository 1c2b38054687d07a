package daemon

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/host"
)

func TestMatch(t *testing.T) {
	root := t.TempDir()
	for name, content := range map[string]string{
		"appd": "\x7fELF", "agent": "#!/usr/bin/env ruby\n", "app.jar": "PK",
		"loop": "#!/bin/sh\nwhile :; do sleep 1; done\n", "wrap": "#!/bin/sh\nexec $JAVA Main\n",
		"fork": "#!/bin/sh\nsleep 900 &\necho $! >/run/p\n", "trap": "#!/bin/sh\nwhile :; do sleep 9 & wait $!; done\n",
		"glob": "#!/bin/sh\nexec tail -f /log/*\n",
		"idle": "#!/bin/sh\nexec sleep 900\n",
	} {
		if err := os.WriteFile(filepath.Join(root, name), []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	h, err := host.Image(root, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	runs := func(exe, name, command string) host.Process {
		return host.Process{PID: 9, Exe: exe, ExeDenied: exe == "", Name: name, Args: strings.Split(command, "|")}
	}
	for _, tt := range []struct {
		name, program string
		process       host.Process
		want          Match
	}{
		{"a binary", "/appd", runs("/appd", "appd", "appd: master process"), Sure},
		{"replaced by dpkg", "/appd", runs("/appd.dpkg-new", "appd", "/appd"), Sure},
		{"replaced by rpm", "/appd", runs("/appd;5f3a9c01", "appd", "/appd"), Sure},
		{"a namesake", "/appd", runs("/opt/appd", "appd", "/opt/appd"), Doubtful},
		{"a pager of its log", "/appd", runs("/bin/tail", "tail", "tail|/var/log/appd"), Stranger},
		{"another user's, by name", "/appd", runs("", "appd", "appd"), Likely},
		{"another user's, by no sign", "/appd", runs("", "sleep", "sleep"), Hidden},
		{"a script", "/agent", runs("/usr/bin/ruby3.1", "ruby", "ruby|-w|/agent"), Sure},
		{"a retitled script", "/agent", runs("/usr/bin/ruby3.1", "ruby", "agent: applying"), Likely},
		{"a script retitled beyond knowing", "/agent", runs("/usr/bin/ruby3.1", "ruby", "master"), Unproven},
		{"another script", "/agent", runs("/usr/bin/ruby3.1", "ruby", "ruby|/other"), Stranger},
		{"an editor of the script", "/agent", runs("/usr/bin/vim", "vim", "vim|/agent"), Stranger},
		{"a jar", "/app.jar", runs("/jvm/bin/java", "java", "java|-Xmx1g|-jar|/app.jar"), Sure},
		{"a shell that was told to run it", "/loop", runs("/bin/dash", "sh", "sh|-c|/loop"), Stranger},
		{"a sleep like the one it runs", "/loop", runs("/bin/sleep", "sleep", "sleep|1"), Stranger},
		{"what a wrapper may have launched", "/wrap", runs("/jvm/bin/java", "java", "java|Main"), Unproven},
		{"the very command that a wrapper becomes", "/idle", runs("/bin/sleep", "sleep", "sleep|900"), Likely},
		{"that utility with other arguments", "/idle", runs("/bin/sleep", "sleep", "sleep|5"), Stranger},
		{"that utility, where the shell expands its arguments", "/glob", runs("/bin/tail", "tail", "tail|-f|/log/a"), Unproven},
		{"what a script left running, and noted the PID of", "/fork", runs("/bin/sleep", "sleep", "sleep|900"), Unproven},
		{"what a script only waits for", "/trap", runs("/bin/sleep", "sleep", "sleep|9"), Stranger},
		{"a script by its bare name", "worker", runs("/bin/bash", "bash", "bash|/opt/worker"), Sure},
		{"a bare name and a rewritten title", "worker", runs("/usr/bin/perl", "busy", "busy"), Unproven},
		{"a bare name and another script", "worker", runs("/bin/bash", "bash", "bash|/opt/backup"), Stranger},
		{"a Windows program by its bare name", "App.exe", runs(`C:\Tools\APP.EXE`, "APP.EXE", ""), Sure},
	} {
		index := NewIndex(h, host.NewProcesses(tt.process))
		if got := index.Match(tt.program, tt.process); got != tt.want {
			t.Errorf("%s: got %d, want %d", tt.name, got, tt.want)
		}
		if found := len(index.Running(tt.program)) == 1; found != (tt.want >= Likely) {
			t.Errorf("%s: Running finds it: %v", tt.name, found)
		}
	}
}

func TestDisguises(t *testing.T) {
	engine := host.Process{PID: 9, Exe: "/opt/engine", Name: "engine", Args: []string{"/opt/engine"}}
	sleep := host.Process{PID: 9, Exe: "/bin/sleep", Name: "sleep", Args: []string{"sleep", "9"}}
	interpreted := func(args ...string) host.Process {
		return host.Process{PID: 9, Exe: "/usr/bin/perl", Name: "perl", Args: args}
	}
	for _, tt := range []struct {
		name, content      string
		process            host.Process
		becomes, disguised bool
	}{
		{"Perl's exec", "#!/usr/bin/perl\nexec '/opt/engine', @ARGV;\n", engine, true, true},
		{"Ruby's exec of a setting", "#!/usr/bin/ruby\nKernel.exec(ENV['BIN'])\n", engine, true, false},
		{"Python's execv", "#!/usr/bin/python3\nos.execv('/opt/engine', sys.argv)\n", engine, true, true},
		{"Python's own exec", "#!/usr/bin/python3\nexec(code)\n", engine, false, false},
		{"a launcher of something else", "#!/usr/bin/perl\nexec '/opt/other';\n", engine, false, false},
		{"a daemon that runs itself again", "#!/usr/bin/perl\n$SIG{HUP} = sub {\n  exec($0, @ARGV);\n};\n", engine, false, false},
		{"a daemon whose children exec", "#!/usr/bin/perl\nunless (fork) {\n  exec $plugin;\n}\n", engine, false, false},
		{"exec in a string", "#!/usr/bin/perl\nwarn \"cannot exec $it\";\n", engine, false, false},
		{"exec in a comment", "#!/usr/bin/perl\n# exec it later\n", engine, false, false},
		{"a sleep is anybody's", "#!/usr/bin/perl\nexec '/opt/engine';\n", sleep, false, false},
		{"a compiled launcher", "\x7fELF\x00%s/engine\x00", engine, true, false},
		{"a binary with a longer word", "\x7fELF\x00engineer\x00", engine, false, false},
		{"a binary that sleeps", "\x7fELF\x00sleep\x00", sleep, false, false},
		{"a wrapper's variable", "#!/bin/sh\nBIN=/opt/engine\nexec \"$BIN\"\n", engine, false, true},
		{"a script that only runs it", "#!/bin/sh\nwhile :; do /opt/engine; done\n", engine, false, false},
		{"a title of its own", "#!/usr/bin/perl\n$0 = 'master';\n", interpreted("master"), false, true},
		{"a title that begins with the interpreter", "#!/usr/bin/perl\n$0 = 'perl master';\n", interpreted("perl master"), false, true},
		{"somebody else's title", "#!/usr/bin/perl\nsleep;\n", interpreted("master"), false, false},
		{"another script of its interpreter", "#!/usr/bin/perl\n$0 = 'master';\n", interpreted("/usr/bin/perl", "/opt/backup"), false, false},
	} {
		root := t.TempDir()
		if err := os.WriteFile(filepath.Join(root, "appd"), []byte(tt.content), 0o755); err != nil {
			t.Fatal(err)
		}
		h, err := host.Image(root, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		index := NewIndex(h, host.NewProcesses(tt.process))
		if becomes, disguised := index.mayBecome(index.program("/appd"), tt.process), len(index.UnderOtherNames(&Spec{Programs: []string{"/appd"}})) > 0; becomes != tt.becomes || disguised != tt.disguised {
			t.Errorf("%s: may become it: %v, is disguised as it: %v", tt.name, becomes, disguised)
		}
	}
}

func TestHandsOver(t *testing.T) {
	for text, want := range map[string]bool{
		"#!/usr/bin/perl\nfork and exit;\nexec '/opt/engine';\n":              true,
		"#!/usr/bin/env python3\ndef main():\n  os.execv(engine, args)\n":     true,
		"#!/usr/bin/perl\nwhile (1) {\n  fork or exec '/opt/plugin';\n}\n":    false,
		"#!/usr/bin/python3\ndef hup():\n  os.execv(sys.argv[0], sys.argv)\n": false,
		"#!/usr/bin/ruby\nsleep\n":                                            false,
	} {
		if got := HandsOver([]byte(text)); got != want {
			t.Errorf("got %v for %q", got, text)
		}
	}
}

func TestAPatternThatIsOnlyAPartOfAProgramsName(t *testing.T) {
	for _, tt := range []struct {
		pattern, command string
		longer           bool
	}{
		{"mailer", "mailer-watchdog", true},
		{"[m]ailer", "/opt/mailer/bin/mailer-watchdog|--for|mailer", true},
		{"/opt/mailer", "/opt/mailer_exporter", true},
		{"mailer", "/usr/bin/remailer", true},
		{"mailer", "/usr/bin/python3|-u|/opt/mailer_watchdog.py", true},
		{"mailer", "/bin/sh|-c|cd /; mailer-watchdog -q", true},
		{"mailer", "/usr/bin/java|-jar|/opt/mailer-watchdog.jar", true},

		{"nginx", "nginx: master process /usr/sbin/nginx", false},
		{"nginx: master", "nginx: master process /usr/sbin/nginx", false},
		{"java.*tomcat", "/usr/bin/java|-Dcatalina.home=/opt/apache-tomcat-9|Bootstrap", false},
		{"tomcat", "/usr/bin/java|-cp|/opt/lib/tomcat-juli.jar|Bootstrap", false},
		{"opt/mailer", "/opt/mailer/bin/run", false},
		{"bin/mailer", "/opt/bin/mailer", false},
		{"mysql", "/usr/sbin/mysqld", false},
		{"redis", "/usr/bin/redis-server 127.0.0.1:6379", false},
		{"php-fpm", "/usr/sbin/php-fpm8.2", false},
		{"mailer", "/usr/bin/python3|/opt/mailer.py", false},
		{"mailer", "/usr/bin/java|-jar|mailer-1.2-SNAPSHOT.jar", false},
	} {
		args := strings.Split(tt.command, "|")
		p := host.Process{Exe: args[0], Args: args}
		if got := HasLongerName(p, regexp.MustCompile(tt.pattern)); got != tt.longer {
			t.Errorf("%s in %s: got %v", tt.pattern, tt.command, got)
		}
	}
}
