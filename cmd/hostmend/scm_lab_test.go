//go:build lab && linux

package main

import (
	"strings"
	"testing"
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
	w.want(t, 0, with("fix", "service-down:app", "--yes"), "Fixed")
	witness("RUNNING", "0x2")
	w.want(t, 0, with("why", "app"), "running as LocalSystem")
	w.want(t, 0, []string{"undo", "--yes"}, "Undone")
	witness("STOPPED", "0x4")
}
