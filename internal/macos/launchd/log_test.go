package launchd_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/hostmend/hostmend/internal/testkit/property"

	"github.com/hostmend/hostmend/internal/macos/launchd"
)

const logged = "2026-03-02 11:59:50.995201 (system/com.example.app [651]) <Error>: "

// The frame of a line is that of github.com/nix-darwin/nix-darwin/issues/1597. Each message has the form
// that its row names, with paths of our own.
func TestReadsWhyASpawnFailed(t *testing.T) {
	const failed = "Service could not initialize: "
	for source, c := range map[string]struct {
		message string
		step    launchd.Step
		code    launchd.Code
	}{
		"nix-darwin/nix-darwin 1597": {failed + "posix_spawn(/opt/app), error 0xd - Permission denied",
			launchd.RunProgram, 13},
		"navidrome/navidrome 2796": {failed + "posix_spawn(/opt/0x2/app), error 0x1 - Operation not permitted",
			launchd.RunProgram, 1},
		"mhaeuser/Battery-Toolkit 105": {
			failed + "copy_bundle_path(E9, 0, 0), error 0x6f - Invalid or missing Program/ProgramArguments",
			launchd.RunProgram, 111,
		},
		"maddox/wallop 61": {
			failed + "Unable to set current working directory. error = 2: No such file or directory, path = /opt: " +
				"15F34: xpcproxy + 1 [1][F7]: 0x2",
			launchd.EnterFolder, 2,
		},
		"a public project's notes": {failed +
			"Unable to open stdout path (/opt/log), error 0x1 - Operation not permitted", launchd.OpenLog, 1},
		"puma/puma-dev 15": {failed + "15G7a: xpcproxy + 1 [1][F7]: 0xd", launchd.OtherStep, 13},
		"NixOS/nix 5698":   {"xpcproxy spawned with pid 651", "", 0},
	} {
		got := launchd.ParseLog(logged + c.message + "\n")["system/com.example.app"]
		if got.Step != c.step || got.Code != c.code || got.BadSignature {
			t.Errorf("%s: got %+v", source, got)
		}
	}
}

// The message is as a public project's notes on a deployment quote it.
func TestOnlyTheLastSpawnCounts(t *testing.T) {
	log := logged + "xpcproxy exited due to OS_REASON_CODESIGNING | Launch Constraint Violation\n" +
		logged + "service state: exited\n"
	if !launchd.ParseLog(log)["system/com.example.app"].BadSignature {
		t.Error("the signature was not blamed")
	}
	log += "2026-03-02 12:00:01.000001 (system/com.example.app [660]) <Notice>: service state: running\n"
	if got := launchd.ParseLog(log)["system/com.example.app"]; got.BadSignature || got.Refusal != "" {
		t.Errorf("got %+v", got)
	}
}

// The blocks are laid out as in the captures of TestEveryCaptureParses. `run interval` is as several public
// projects quote it.
func TestPrintAndTheFileGiveOneDefinition(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		file, printed := "", ""
		for _, word := range append([]string{"/opt/app"}, rapid.SliceOf(rapid.StringMatching(`[a {}=]{1,6}|pid = 7`)).
			Draw(t, "arguments")...) {
			file, printed = file+"<string>"+word+"</string>", printed+"\t\t"+word+"\n"
		}
		job, err := launchd.ParseJob([]byte("<dict><key>Label</key><string>a</string><key>StartInterval</key><integer>90</integer>" +
			"<key>ProgramArguments</key><array>" + file + "</array></dict>"))
		service, bad := launchd.ParseService("system/a = {\n\tstate = not running\n\tprogram = " +
			"/opt/app\n\targuments = {\n" + printed +
			"\t}\n\trun interval = 90 seconds\n}\n")
		if err != nil || bad != nil || !job.Comparable || service.Definition != job.Definition {
			t.Fatalf("%v, %v: %+v and %+v", err, bad, service.Definition, job.Definition)
		}
	})
}

func TestWhichScriptsLeaveADaemon(t *testing.T) {
	for script, want := range map[string]bool{
		"/opt/app/serve &\nexit 0":      true,
		"cd /opt\nbin/app --daemonize":  true,
		"/opt/tomcat/catalina.sh start": true,
		"/opt/homebrew/bin/nginx":       true,
		"a &\nb &\nwait":                false,
		"launchctl start com.example.a": false,
		"sysctl -w kern.maxfiles=65536": false,
		"/opt/app/upload -d /var/tmp":   false,
		"if (":                          false,
	} {
		if got := launchd.ScriptDetaches(script); got != want {
			t.Errorf("%q: got %t", script, got)
		}
	}
}
