//go:build lab && linux

package main

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/testkit/lab"
)

// declaredServices goes through Wine's service manager, with sc.exe and the registry for witnesses.
func (w shareHost) declaredServices(t *testing.T) {
	const config, key = `C:\services.yaml`, `HKLM\System\CurrentControlSet\Services\`
	with := func(args ...string) []string { return append(args, "--config", config, "--timeout", "4s") }
	witness := func(state, start string) {
		t.Helper()
		if said := w.Must(t, "sc", "query", "app") + w.Must(t, "reg", "query", key+"app", "/v", "Start"); !strings.Contains(said, state) || !strings.Contains(said, start) {
			t.Fatalf("want %s and the start type %s:\n%s", state, start, said)
		}
	}
	w.Must(t, "sc", "create", "app", "binPath=", w.Program("slowservice")+" --password hunter2", "start=", "disabled")
	defer w.Run(t, "sc", "delete", "app")
	w.Must(t, "sc", "create", "idle", "binPath=", w.Program("slowservice"), "start=", "demand")
	defer w.Run(t, "sc", "delete", "idle")
	w.Must(t, "reg", "add", key+`idle\TriggerInfo\0`, "/v", "Action", "/t", "REG_DWORD", "/d", "1")
	w.WriteFile(t, config, []byte("services: [{name: app, ensure: running, enable: true}, {name: idle, ensure: running}]"))

	r := w.want(t, 1, with("report", "--format", "json"), "service-down:app", "service-boot-differs:app", "service-on-demand:idle", "LocalSystem", "last exit code")
	if strings.Contains(r.Stdout, "hunter2") {
		t.Errorf("an argument is in the report:\n%s", r.Stdout)
	}
	w.withinWindowsLimits(t)
	w.want(t, 0, with("fix", "service-down:app", "--yes"), "Fixed")
	witness("RUNNING", "0x2")
	w.want(t, 0, with("why", "app"), "running as LocalSystem")
	w.want(t, 0, []string{"undo", "--yes"}, "Undone")
	witness("STOPPED", "0x4")
}

// withinWindowsLimits reads Wine's trace of a scan for what Windows insists on, and Wine lets pass.
func (w shareHost) withinWindowsLimits(t *testing.T) {
	const profile = `HKLM\Software\Microsoft\Windows NT\CurrentVersion\ProfileList\S-1-5-21-1-2-3-1107`
	w.WriteFile(t, `C:\users\carol\NTUSER.DAT`, make([]byte, 8192))
	w.Must(t, "reg", "add", profile, "/v", "ProfileImagePath", "/d", `C:\users\carol`)
	defer w.Run(t, "reg", "delete", profile, "/f")
	w.WriteFile(t, `C:\missing.yaml`, []byte("packages: [{name: Missing}]"))
	scan := w.Command("hostmend", "report", "--config", `C:\missing.yaml`)
	scan.Env = append(os.Environ(), "WINEDEBUG=trace+service,trace+file")
	trace := lab.Finish(t, scan).Stderr

	const requestOplock = "0x00090240"
	if !strings.Contains(trace, "NTUSER.DAT") || !strings.Contains(trace, requestOplock) {
		t.Error("the hive was not opened under an oplock")
	}
	calls := regexp.MustCompile(`:QueryServiceConfigW \w+ \w+ (\d+) `).FindAllStringSubmatch(trace, -1)
	if len(calls) == 0 {
		t.Error("the trace has no QueryServiceConfig")
	}
	for _, call := range calls {
		if size, _ := strconv.Atoi(call[1]); size > 8192 {
			t.Fatalf("QueryServiceConfig was given %d bytes", size)
		}
	}
}
