package systemd

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const shown = `Type=forking
RemainAfterExit=yes
MainPID=0
ControlPID=0
Result=success
ExecMainStartTimestampMonotonic=0
ExecStart={ path=/etc/init.d/app ; argv[]=/etc/init.d/app start code=killed ; ignore_errors=no ; pid=7 ; code=exited ; status=0/SUCCESS }
Id=app.service
Names=app.service alias.service
LoadState=loaded
ActiveState=active
SubState=exited
SourcePath=/etc/init.d/app
InactiveExitTimestampMonotonic=2500000
ConditionResult=yes
ExecStartPre={ path=/bin/try ; argv[]=/bin/try ; ignore_errors=yes ; pid=5 ; code=exited ; status=1/FAILURE }
ExecStartPre={ path=/bin/check ; argv[]=/bin/check SECRET ; ignore_errors=no ; pid=6 ; code=killed ; status=9/KILL }
Requires=sysinit.target "srv-a\\x2db.mount"

Id=gone.service
LoadState=not-found
ConditionResult=no
ConditionTimestampMonotonic=0
`

func TestParseReadsWhatSystemctlShows(t *testing.T) {
	units := Parse(shown)
	want := []*Unit{{
		ID: "app.service", Names: []string{"app.service", "alias.service"}, LoadState: "loaded", ActiveState: "active", SubState: "exited",
		Result: "success", SourcePath: "/etc/init.d/app", Type: "forking", RemainAfterExit: true,
		Program: "/etc/init.d/app", CommandLine: "/etc/init.d/app start code=killed", Exit: CleanExit,
		Began:         2500 * time.Millisecond,
		Prepares:      true,
		FailedCommand: Command{StartPre, "/bin/check", "/bin/check SECRET", Exit{Ended: true, Signal: Kill}},
		Before235:     true, Requires: []string{"sysinit.target", `srv-a\x2db.mount`},
	}, {ID: "gone.service", LoadState: "not-found"}}
	if diff := cmp.Diff(want, units, cmpopts.EquateEmpty()); diff != "" {
		t.Fatal(diff)
	}
	if !units[0].Generated() || units[1].Found() || !units[0].Holds("/system.slice/app.service/sub") || units[0].Holds("/system.slice/my-app.service") {
		t.Error("a unit is misread")
	}
}

func TestOnlyWhatSystemdTakesForOneUnitIsAskedAfter(t *testing.T) {
	for name, want := range map[string]bool{
		"app.service": true, "getty@tty1.service": true, "getty@.service": false, "a b.service": false, "a*.service": false, ".service": false,
	} {
		if validName(name) != want {
			t.Errorf("validName(%q) is not %v", name, want)
		}
	}
}

func TestTheListMayMarkAFailedUnit(t *testing.T) {
	got := parseList("● app.service loaded failed failed An app\n  cron.service loaded active running Cron\n")
	want := []*Unit{
		{ID: "app.service", LoadState: "loaded", ActiveState: "failed", SubState: "failed"},
		{ID: "cron.service", LoadState: "loaded", ActiveState: "active", SubState: "running"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheScriptThatAUnitRuns(t *testing.T) {
	for command, want := range map[string]string{
		"/etc/init.d/app start":                    "/etc/init.d/app",
		"/bin/su - app -c /opt/app/ctl start":      "/opt/app/ctl",
		"/bin/sh -c '/etc/init.d/app start; true'": "/etc/init.d/app",
		"/usr/sbin/service app start":              "/etc/init.d/app",
		"/usr/sbin/appd --mode start":              "",
		"start":                                    "",
	} {
		if got := (&Unit{CommandLine: command}).Script(); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestWhatKeepsAUnitFromStarting(t *testing.T) {
	failed := &Unit{LoadState: "loaded", ActiveState: "failed"}
	gone := &Unit{LoadState: "not-found"}
	needs := Needs{
		"failed": failed, "gone": gone, "up": {LoadState: "loaded", ActiveState: "active"},
		"between": {LoadState: "loaded", Requires: []string{"between", "failed"}, After: []string{"failed"}},
	}
	for _, tt := range []struct {
		requires string
		waits    bool
		want     *Unit
	}{
		{"up", true, nil}, {"failed", true, failed}, {"failed", false, nil}, {"gone", false, gone}, {"between", true, failed}, {"between", false, nil},
	} {
		u := &Unit{Requires: []string{tt.requires}}
		if tt.waits {
			u.After = u.Requires
		}
		if got := needs.Obstacle(u); got != tt.want {
			t.Errorf("%+v: got %+v", tt, got)
		}
	}
}
