package launchd_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/launchdtest"
)

func same[T any](t *testing.T, what string, got T, err error, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%s: %v\n%s", what, err, diff)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

const (
	listOutput     = "PID\tStatus\tLabel\n-\t78\tidle\n12\t-9\twith space\n"
	disabledOutput = "disabled services = {\n\t\"a\" => true\n\t\"b\" => false\n}\nlogin item associations = {\n\t\"b\" => \"c\"\n}\n"
	serviceOutput  = "system/a = {\n\tpath = /a.plist\n\tstate = spawn scheduled\n\targuments = {\n\t\t}\n\t\tpid = 7\n\t}\n" +
		"\truns = 4\n\tlast exit code = 78: EX_CONFIG\n\tcoalition = {\n\t\tstate = active\n\t}\n}\n"
	itemsOutput = " Records for UID 501 : X\n UUID: 1\n Disposition: [enabled, disallowed] (0x9)\n URL: file:///Library/a%20b.plist\n" +
		" UUID: 2\n Disposition: [disabled, allowed] (0x2)\n URL: file:///Library/c.plist\n"
)

func TestParsesOutput(t *testing.T) {
	jobs, err := launchd.ParseList(listOutput)
	same(t, "list", jobs, err, map[string]launchd.Listed{"idle": {Status: 78}, "with space": {PID: 12, Status: -9}})
	jobs, err = launchd.ParseDomain("gui/501 = {\n\tservices = {\n\t\t   0   (pe) \ta\n\t}\n\tdisabled services = {\n\t}\n}\n")
	same(t, "domain", jobs, err, map[string]launchd.Listed{"a": {}})
	service, err := launchd.ParseService(serviceOutput)
	same(t, "print", service, err, launchd.Service{
		Path: "/a.plist", State: "spawn scheduled", Runs: 4, LastExit: "78: EX_CONFIG",
		Definition: launchd.Definition{Arguments: launchd.ArgumentsOf([]string{"}", "pid = 7"})},
	})
	service, err = launchd.ParseService("system/a = {\n\tpath = (submitted by smd.9)\n\tstate = not running\n\tjob state = spawn failed\n\tproperties = keepalive | has LWCR\n}")
	same(t, "an app's daemon", service, err, launchd.Service{
		State: "not running", SpawnFailed: true, Submitted: true, KeptAlive: true, Whole: true,
	})
	users, err := launchd.ParseUsers("system = {\n\tsubdomains = {\n\t\tpid/502\n\t\tuser/501\n\t\tcom.apple.xpc.launchd.domain.user.503\n\t}\n}\n")
	same(t, "subdomains", users, err, []int{501, 503})
	items, err := launchd.ParseLoginItems(itemsOutput)
	same(t, "dumpbtm", items, err, []launchd.BlockedItem{{Path: "/Library/a b.plist", UID: 501}})
}

func TestBothWordingsAndNoOther(t *testing.T) {
	for _, output := range []string{disabledOutput, strings.NewReplacer("true", "disabled", "false", "enabled").Replace(disabledOutput)} {
		got, err := launchd.ParseDisabled(output)
		same(t, output, got, err, launchd.Overrides{"a": true, "b": false})
	}
	for _, output := range []string{"", strings.Replace(disabledOutput, "true", "off", 1), disabledOutput[:35]} {
		if got, err := launchd.ParseDisabled(output); !errors.Is(err, launchd.ErrWording) {
			t.Errorf("%q gave %v, %v", output, got, err)
		}
	}
}

func TestFailureIsSeenEvenWithExitZero(t *testing.T) {
	err := launchd.Failure("load", host.Answer{Stderr: []byte("Load failed: 5: Input/output error\n")})
	if launchd.CodeOf(err) != launchd.CatchAll || !strings.Contains(err.Error(), "catch-all") {
		t.Errorf("got %v", err)
	}
}

func TestATargetNeedsALabel(t *testing.T) {
	for _, name := range []string{"", "system", "system/", "system/ ", "system//", "gui/501", "gui/501/", "gui/a", "/a", "pid/1/a"} {
		if got, err := launchd.ParseTarget(name); err == nil {
			t.Errorf("%q gave %+v", name, got)
		}
	}
	got, err := launchd.ParseTarget("gui/501/a b")
	same(t, "target", got, err, launchd.Target{Domain: launchd.GUI(501), Label: "a b"})
}

func TestEveryCaptureParses(t *testing.T) {
	// What each must come to: a count of rows, a code, or a job's PID and runs.
	want := map[string][2]int{
		"dumpbtm.26": {0}, "dumpbtm.disallowed.fragment": {1},
		"error.bootout-3": {3}, "error.bootstrap-5": {5}, "error.kickstart-eperm": {1}, "error.load-5": {5}, "error.unload-113": {113},
		"print-disabled.empty": {0}, "print-disabled.system.words-1": {6}, "print-disabled.system.words-2": {6}, "print-disabled.user.true-false": {15},
		"print.domain-system.trimmed": {3}, "print.gui.27.submitted-idle": {0, 1}, "print.gui.crash-loop.trimmed": {0, 17169},
		"print.gui.running-after-codesign-kill": {53232, 3}, "print.gui.submitted-login-item": {0, 1},
		"print.system.10.10.partial": {24784, 2}, "print.system.10.14.partial": {1486, 3},
		"print.system.keepalive-running": {3925, 1}, "print.system.running-on-demand": {928, 1},
		"list.gui": {53232, -9},
	}
	for _, file := range launchdtest.Samples(t, "launchctl/*.txt") {
		name, output := strings.TrimSuffix(filepath.Base(file), ".txt"), read(t, file)
		switch kind, _, _ := strings.Cut(name, "."); {
		case kind == "dumpbtm":
			items, err := launchd.ParseLoginItems(output)
			same(t, name, [2]int{len(items)}, err, want[name])
		case kind == "error":
			code, _ := launchd.CodeIn(output)
			same(t, name, [2]int{int(code)}, nil, want[name])
		case kind == "print-disabled":
			rows, err := launchd.ParseDisabled(output)
			same(t, name, [2]int{len(rows)}, err, want[name])
		case strings.HasPrefix(name, "print.domain"):
			jobs, err := launchd.ParseDomain(output)
			same(t, name, [2]int{len(jobs)}, err, want[name])
		case kind == "print":
			service, err := launchd.ParseService(output)
			same(t, name, [2]int{service.PID, service.Runs}, err, want[name])
		case kind == "list":
			jobs, err := launchd.ParseList(output)
			same(t, name, [2]int{jobs["com.asmi.daemon"].PID, int(jobs["com.asmi.daemon"].Status)}, err, want[name])
		default: // `list LABEL`, which hostmend never runs, must not pass for `print`
			if _, err := launchd.ParseService(output); !errors.Is(err, launchd.ErrWording) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func FuzzOutput(f *testing.F) {
	for _, seed := range []string{listOutput, disabledOutput, serviceOutput, itemsOutput} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		_, list := launchd.ParseList(output)
		_, domain := launchd.ParseDomain(output)
		_, disabled := launchd.ParseDisabled(output)
		_, service := launchd.ParseService(output)
		_, items := launchd.ParseLoginItems(output)
		for _, err := range []error{list, domain, disabled, service, items} {
			if err != nil && !errors.Is(err, launchd.ErrWording) {
				t.Fatal(err)
			}
		}
		if target, err := launchd.ParseTarget(output); err == nil && (strings.Trim(target.Label, " /") == "" || target.String() != output) {
			t.Fatalf("%q gave %+v", output, target)
		}
	})
}
