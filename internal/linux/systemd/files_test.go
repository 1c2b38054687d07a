package systemd

import (
	"path"
	"testing"
)

func TestAUnitFilesPidfile(t *testing.T) {
	for content, want := range map[string]string{
		"[Service]\r\nPIDFile = /run/a.pid\r\n":             "/run/a.pid",
		"PIDFile=a/a.pid":                                   "/run/a/a.pid",
		"PIDFile=%t/a.pid":                                  "/run/a.pid",
		"PIDFile=/run/%N.pid":                               "",
		"PIDFile=/run/a.pid\nPIDFile=":                      "",
		"PIDFile=/run/a.pid\n[Install]\nPIDFile=/run/b.pid": "/run/a.pid",
		"ExecStart=/bin/env \\\n PIDFile=/run/a.pid":        "",
		"no setting\nPIDFile=/run/a.pid":                    "/run/a.pid",
		"ExecStart=/bin/a \\\n# b\n PIDFile=/run/a.pid":     "",
		"ExecStart=/bin/a \\\n\nPIDFile=/run/a.pid":         "/run/a.pid",
		"#PIDFile=/run/a.pid":                               "",
	} {
		var unit Unit
		if unit.apply("[Service]\n" + content); unit.PIDFile != want {
			t.Errorf("%q: got %q, want %q", content, unit.PIDFile, want)
		}
	}
}

func FuzzUnitFile(f *testing.F) {
	f.Add("[Service]\nExecStart=-/bin/a b\nPIDFile=%t/a.pid\n")
	f.Fuzz(func(t *testing.T, content string) {
		var unit Unit
		if unit.apply(content); unit.PIDFile != "" && !path.IsAbs(unit.PIDFile) {
			t.Errorf("the pidfile %q is relative", unit.PIDFile)
		}
	})
}
