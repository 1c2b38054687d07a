package failure_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hostmend/hostmend/internal/testkit/property"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/testkit/scene"
)

func server(t *testing.T) *host.Host {
	t.Helper()
	s, err := scene.Read("testdata/server.txtar", "")
	if err != nil {
		t.Fatal(err)
	}
	return s.Host()
}

func TestTheCauseIsReadFromADaemonsWords(t *testing.T) {
	const (
		port80   = "port-taken: port 80 is held by PID 90 (/usr/sbin/webd, in web.service)"
		line12   = "config-rejected: it rejects its configuration at /etc/app/app.conf, line 12"
		noDeploy = "user-missing: the account deploy does not exist"
		unknown  = "unknown: "
	)
	h := server(t)
	for _, tt := range []struct{ log, want string }{
		{"[emerg] bind() to 0.0.0.0:80 failed (98: Address already in use)\nstill could not bind()", port80},
		{"(98)Address already in use: AH00072: make_sock: could not bind to address [::]:80", port80},
		{"07:01:02.123 UTC [55] LOG:  could not bind IPv4 address \"127.0.0.1\": Address already in use\nHINT:  Is another postmaster already running on port 80?", port80},
		{"Opening ipv4 listen socket on port 80.\nError: Address already in use", port80},
		{"OSError: [Errno 98] error while attempting to bind on address ('0.0.0.0', 80): address already in use", port80},
		{"Error: listen EADDRINUSE: address already in use :::80", port80},
		{"listen tcp :80: bind: address already in use", port80},
		{"failed to create listening socket for port 53: Address already in use", "port-taken: port 53 was taken, and is free now"},
		{"Bind to port 25 failed: Address already in use", "port-taken: port 25 is taken, by a process that cannot be seen from here"},
		{"12:00:80 bind: Address already in use", "port-taken: an address that it listens on is in use"},

		{`[emerg] unknown directive "hunter2" in /etc/app/app.conf:12` + "\nconfiguration file /etc/app/main.conf test failed", line12},
		{"/etc/app/app.conf: line 12: Bad configuration option: hunter2\n/etc/app/app.conf: terminating, 1 bad configuration options", line12},
		{"Syntax error on line 3 of /etc/app/main.conf: Syntax error on line 12 of /etc/app/app.conf:", line12},
		{"[ALERT] config : parsing [/etc/app/app.conf:12] : unknown keyword 'hunter2'", line12},
		{"[warn] the \"ssl\" directive is deprecated in /etc/app/main.conf:3\nError found at /etc/app/app.conf:12.", line12},
		{"open /var/lib/app/cache: Permission denied\nbad option at line 12 of /etc/app/app.conf", line12},
		{"*** FATAL CONFIG FILE ERROR ***\nReading the configuration file, at line 12\n>>> 'requirepas /hunter2/x'", "config-rejected: it rejects its configuration at line 12"},
		{"failed to load config /etc/app/app.conf: yaml: did not find expected key", "config-rejected: it rejects its configuration at /etc/app/app.conf"},

		{"FATAL:  lock file \"postmaster.pid\" already exists\nHINT:  Is another postmaster (PID 77) running in data directory \"/var/lib/app\"?",
			"lock-held: its lock /var/lib/app/postmaster.pid names PID 77 (/usr/bin/bystander)"},
		{"can't lock /run/app.pid, otherpid may be 5: Resource temporarily unavailable", "lock-held: its lock /run/app.pid names PID 812, which is gone"},
		{"app is already running (pid=77)", "lock-held: it names PID 77 (/usr/bin/bystander)"},

		{"/opt/run: line 3: /usr/bin/java: No such file or directory", "program-missing: /usr/bin/java is not installed"},
		{"/opt/run: 3: exec: hunter2: not found", "program-missing: a program that it runs is not installed"},
		{"error while loading shared libraries: libssl.so.1.1: cannot open shared object file", "program-missing: libssl.so.1.1 is not installed"},
		{`[emerg] getpwnam("deploy") failed in /etc/app/app.conf:1`, noDeploy},
		{"start-stop-daemon: user 'deploy' not found", noDeploy},
		{"/bin/chown: invalid user: ‘deploy’", noDeploy},
		{"can't find the user deploy to switch to", noDeploy},
		{`[emerg] open() "/var/lib/app/error.log" failed (13: Permission denied)` + "\nconfiguration file /etc/app/main.conf test failed",
			"permission-denied: it is denied access to /var/lib/app/error.log (its folder belongs to root, with mode 0700)"},
		{"could not create lock file \"/var/lib/app/x.pid\": Permission denied", "permission-denied: it is denied access to /var/lib/app/x.pid (its folder belongs to root, with mode 0700)"},
		{"Permissions 0644 for '/etc/app/app.conf' are too open.\nno hostkeys available -- exiting.",
			"permission-denied: it refuses the owner or mode of /etc/app/app.conf (that belongs to root, with mode 0644)"},
		{"self.socket.bind(self.server_address)\nPermissionError: [Errno 13] Permission denied", "permission-denied: it may not listen on its port"},
		{"fatal: parameter mail_owner: unknown user name value: deploy", noDeploy},
		{"ModuleNotFoundError: No module named 'hunter2'", "program-missing: a library that it loads is not installed"},
		{`open() "/var/log/web/error.log" failed (2: No such file or directory)` + "\nconfiguration file /etc/app/main.conf test failed",
			"config-rejected: it needs /var/log/web, which does not exist"},
		{`open() "/etc/app/gone.conf" failed (2: No such file or directory) in /etc/app/app.conf:12`, line12 + ", where /etc/app/gone.conf does not exist"},
		{"Error: Source contains parsing errors: '/etc/app/app.conf'\n[line 12]: 'hunter2'", line12},
		{"Error: Source contains parsing errors: '/etc/app/app.conf'\n[line  12]: 'hunter2'", line12},
		{"bind() to 192.0.2.1:80 failed (99: Cannot assign requested address)", "config-rejected: it is told to listen on an address that this host does not have"},
		{"unable to open pidfile '/run/web/web.pid' for writing (No such file or directory)", "config-rejected: it needs /run/web, which does not exist"},
		{"Error: /usr/sbin/webd -c /etc/app/app.conf exited with status 1:\ncould not create lock file \"x.pid\": Read-only file system",
			"permission-denied: it cannot write its files: the file system is read-only"},
		{"could not write lock file \"/var/lib/app/x.pid\": No space left on device", "disk-full: there is no space for /var/lib/app/x.pid"},
		{"java.lang.OutOfMemoryError: Java heap space", "out-of-memory: it ran out of memory"},

		{"Traceback (most recent call last):\nFile \"/opt/app.py\", line 12, in load_config\nKeyError: 7", unknown},
		{"WARNING Memory overcommit is off: a save may fail with out of memory\ngiving up", unknown},
		{"Invalid user root from 192.0.2.1 port 5\nsegmentation fault", unknown},
		{"Invalid user admin from 192.0.2.1 port 5\nsegmentation fault", unknown},
		{"Can't open PID file /run/web.pid (yet?) after start: No such file or directory", unknown},
		{"Removed stale pid file.", unknown},
		{"", unknown},
	} {
		cause := failure.Diagnose(h, h.Listeners, failure.Attempt{Log: failure.Lines([]byte(tt.log))})
		if got := string(cause.Because) + ": " + cause.Clause; got != tt.want {
			t.Errorf("%s\n got %s\nwant %s", tt.log, got, tt.want)
		}
	}
}

func TestAPortThatTheLogDoesNotNameIsLookedForInTheSettings(t *testing.T) {
	h := server(t)
	for _, tt := range []struct {
		failure.Attempt
		want uint16
	}{
		{failure.Attempt{CommandLine: "/usr/bin/python3 -m http.server --timeout 30 --bind 0.0.0.0 80"}, 80},
		{failure.Attempt{Name: "cache"}, 80},
		{failure.Attempt{CommandLine: "/usr/sbin/appd --workers 16"}, 0},
	} {
		tt.Log = []string{"bind(): Address already in use"}
		if got := failure.Diagnose(h, h.Listeners, tt.Attempt).Port; got != tt.want {
			t.Errorf("%+v: got port %d", tt, got)
		}
	}
}

func TestAProgramThatCannotBeExecuted(t *testing.T) {
	h := server(t)
	for program, want := range map[string]finding.Because{
		"/usr/sbin/gone":    finding.ProgramMissing,
		"/usr/sbin/webd":    finding.ProgramMissing, // its interpreter, then
		"/etc/app/app.conf": finding.PermissionDenied,
	} {
		cause := failure.Diagnose(h, h.Listeners, failure.Attempt{Reported: finding.ProgramMissing, Program: program})
		if cause.Because != want || !strings.Contains(cause.Clause, program) {
			t.Errorf("%s: got %+v, want %s", program, cause, want)
		}
	}
}

func TestWhatWasWrittenSinceTheAttemptCounts(t *testing.T) {
	h := server(t)
	earlier, later := h.Clock.Now().Add(-2*time.Hour), h.Clock.Now()
	if cause := failure.Diagnose(h, h.Listeners, failure.Attempt{Name: "app-server", Began: earlier}); cause.Port != 80 {
		t.Errorf("its own log was not read: %+v", cause)
	}
	if cause := failure.Diagnose(h, h.Listeners, failure.Attempt{Name: "app-server", Began: later}); cause.Known() {
		t.Errorf("a log from before the attempt was believed: %+v", cause)
	}
	if cause := failure.Diagnose(h, h.Listeners, failure.Attempt{Name: "mail", Began: earlier.Add(time.Hour - time.Second)}); cause.Known() {
		t.Errorf("a line from before the attempt was believed: %+v", cause)
	}
	for ended, edited := range map[time.Time]bool{earlier: true, later: false} {
		for _, a := range []failure.Attempt{
			{Ended: ended, Log: []string{"/etc/app/app.conf:12: bad"}},
			{Ended: ended, Log: []string{"open /etc/app/main.conf: No such file or directory"}},
			{Ended: ended, Log: []string{"open /etc/app/app.conf: Permission denied"}},
			{Ended: ended, Log: []string{"bind() to 0.0.0.0:80 failed (98: Address already in use)"}, Name: "app-server"},
		} {
			if cause := failure.Diagnose(h, h.Listeners, a); cause.Over != edited {
				t.Errorf("ended at %s: got %+v", ended, cause)
			}
		}
	}
}

func TestTheHostTellsWhatTheLogDoesNot(t *testing.T) {
	h := server(t)
	for want, a := range map[string]failure.Attempt{
		"its program /opt/gone.py is not installed":       {Program: "/usr/sbin/webd", CommandLine: "/usr/sbin/webd -u /opt/gone.py"},
		"it needs /etc/app/env, which does not exist":     {Files: []string{"/etc/cache.conf", "/etc/app/env"}},
		"the init system cannot apply its StandardError=": {Setting: "StandardError="},
		"it rejects its configuration at line 3 of /etc/app/app.conf or of a file that it includes": {
			CommandLine: "/usr/sbin/webd /etc/app/app.conf", Log: []string{"FATAL CONFIG FILE ERROR", "Reading the configuration file, at line 3"},
		},
		"it is denied access to /var/log/app/app-server.log (that belongs to root, with mode 0644)": {
			Name: "app-server", User: "app", Log: []string{"Can't open the log file: Permission denied"},
		},
		`its script exits 6, which means "not configured", and /etc/fw.rules does not exist`: {
			Definition: []string{"/etc/init.d/fw"}, ScriptStatus: 6,
		},
		`its script exits 4, which means "insufficient privilege"`: {
			Definition: []string{"/etc/init.d/fw"}, ScriptStatus: 4,
		},
		"its configuration fails the test of `fw configtest`": {
			Definition: []string{"/etc/init.d/fw"}, ScriptStatus: 5, FailedTest: "fw configtest",
		},
		"it ran out of memory": {WasUp: true, Log: []string{"a", "b", "c", "d", "out of memory"}},
		"":                     {Killed: true, Log: []string{"/etc/app/app.conf:12: bad"}},
	} {
		if got := failure.Diagnose(h, h.Listeners, a).Clause; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func standing(c failure.Cause) string {
	switch {
	case !c.Known():
		return "unknown"
	case c.Stands():
		return "stands: " + c.Clause
	case c.Over:
		return "over: " + c.Clause
	}
	return "untested: " + c.Clause
}

func TestWhatAnErrorNamesIsTestedOnTheHost(t *testing.T) {
	const conf = "/etc/shop/shop.conf"
	h := server(t)
	for log, want := range map[string]string{
		`{"level":"fatal","message":"no luck","file":"/run/gone/shop.pid"}`: "stands: it needs /run/gone, which " +
			"does not exist",
		// The init system makes that folder.
		"unable to save /run/shop/shop.pid": "unknown",
		"giving up on /data/shop/index": "stands: it needs /data, which " +
			"does not exist (" + conf + " names it at line 7)",
		"GET /hunter2/x failed": "unknown",
		"unable to open /etc/shop/users": "stands: its account, app, may not " +
			"use /etc/shop/users (that belongs to root, with mode 0600)",
		"/etc/shop/users is damaged: bad magic": "untested: it cannot use /etc/shop/users",
		"open /srv/team/a/b: Permission denied": "untested: it is denied access to " +
			"/srv/team/a/b (its folder belongs to root, with mode 0770)",
		"open /srv/closed/a/b: Permission denied": "stands: it is denied access to " +
			"/srv/closed/a/b (/srv/closed belongs to root, with mode 0700)",
		"cannot write /srv/tiny/x: No space left on device": "stands: the file system of " +
			"/srv/tiny/x has no inode left",
		"unable to write /srv/tiny/x": "stands: the file system of " +
			"/srv/tiny/x has no inode left",
		"cannot write /srv/team/x: No space left on device": "untested: there was no space for " +
			"/srv/team/x, though 1024 MiB are free now",
		"open /srv/disc/x: Read-only file system": "stands: it cannot write /srv/disc/x: " +
			"the file system is read-only",

		"shopd: error: unknown long flag '--token=hunter2'": "stands: it rejects the option --token",
		"flag provided but not defined: -token":             "stands: it rejects the option --token",
		"unknown option -phunter2":                          "stands: it rejects the option -p",
		"open: /etc/shop/users: permission denied\nloading: permission denied": "stands: it is denied access to " +
			"/etc/shop/users (that belongs to root, with mode 0600)",
		"unknown option --other": "untested: it rejects its " +
			"configuration",
		"Unrecognized VM option 'UseOldGC'": "stands: it rejects the option " +
			"-XX:+UseOldGC at /etc/default/shop, line 1",
		"[ERROR] unknown variable 'cache-sise=hunter2'": "stands: it rejects the setting " +
			"cache_sise at " + conf + ", line 2",
		`invalid value for parameter "locale": "xx_YY"`: "untested: it rejects the " +
			"setting locale at " + conf + ", line 3",
		"unknown interface eth7": "untested: it rejects the setting " +
			"interface at " + conf + ", line 4",
		"unknown directive 'hunter3'": "untested: it rejects its " +
			"configuration",
		"could not open eth7 in time":        "unknown",
		"Unexpected error: Invalid argument": "unknown",

		"dial tcp: lookup db.internal: no such host": "untested: it cannot resolve the name db.internal at " +
			conf + ", line 5",
		"cannot resolve app:hunter2.x@db.internal": "untested: it cannot resolve the name db.internal at " +
			conf + ", line 5",
		"java.net.UnknownHostException: queue": "over: it could not resolve queue, which is in " +
			"/etc/hosts now",
		"dial tcp 127.0.0.1:5432: connect: connection refused": "stands: it needs port 5432 of this host, where " +
			"nothing listens",
		"dial tcp 127.0.0.1:80: connect: connection refused": "over: it could not reach port 80 of this host, " +
			"where something listens now",
		`getgrnam("staff") failed`: "stands: the group staff does not exist",

		"connected to the proxy on port 80\nbind: Address already in use": "untested: an address that it listens " +
			"on is in use",
		"listen udp :80: bind: address already in use": "over: port 80 was taken, and is free now",
		"bind 127.0.0.1:81: Address already in use":    "over: port 81 was taken, and is free now",
	} {
		cause := failure.Diagnose(h, h.Listeners, failure.Attempt{
			Name: "shop", User: "app", CommandLine: "/usr/sbin/webd --token=hunter2 -phunter2 --proxy-port 80",
			Transient: []string{"/run/shop"}, Log: failure.Lines([]byte(log)),
		})
		if got := standing(cause); got != want {
			t.Errorf("%s\n got %s\nwant %s", log, got, want)
		}
	}
}

func TestWhatAStartRevealedIsTestedAgain(t *testing.T) {
	h := server(t)
	now, earlier := h.Clock.Now(), h.Clock.Now().Add(-2*time.Hour)
	denied := failure.Cause{Clause: "denied", File: "/etc/shop/users"}
	for want, r := range map[string]*failure.Revealed{
		"stands: denied": denied.Revealed(now),
		"over: denied; but /etc/shop/users has been changed since": denied.Revealed(earlier),
		"untested: no memory":                      failure.Cause{Clause: "no memory"}.Revealed(now),
		"over: port 53 was taken, and is free now": failure.Cause{Clause: "port 53 is held", Port: 53}.Revealed(now),
		"over: it needed /opt, which is there now": failure.Cause{Clause: "missing", Path: "/opt"}.Revealed(now),
	} {
		if got := standing(r.Recall(h, h.Listeners, failure.Attempt{})); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheLinesShownAreTheTellingOnes(t *testing.T) {
	h := server(t)
	log := "12:00:01 bind failed\n12:00:02 bind failed\nIOException: closed\n\tat a.b.C.run(C.java:12)\n\t... 9 more\n"
	want := []string{"12:00:02 bind failed", "IOException: closed"}
	if got := failure.Diagnose(h, h.Listeners, failure.Attempt{Log: failure.Lines([]byte(log))}).
		Log; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestNoTextOfALogReachesTheCause(t *testing.T) {
	h := server(t)
	pieces := []string{
		"Hunter2", "/Hunter2", "/Hunter2/x.pid", "Hunter2.pid", "pass=Hunter2", "\n", ":12", "line 12", "port 80", "99999999999999999999", "\xff",
		"/etc/app/app.conf", "Address already in use", "Permission denied", "lock file exists", "syntax error", "No space left", ": not found",
	}
	property.Check(t, func(t *rapid.T) {
		log := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "log"), " ")
		cause := failure.Diagnose(h, h.Listeners, failure.Attempt{Log: failure.Lines([]byte(log))})
		if shown := cause.Clause + cause.Advice.Title + cause.Advice.Detail + cause.Advice.Snippet; cause.Because == "" || strings.Contains(shown, "Hunter2") {
			t.Fatalf("got %+v", cause)
		}
	})
}
