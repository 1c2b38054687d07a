//go:build lab && linux

package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/testkit/lab"
)

const incidentRun = `--- !ruby/object:Puppet::Transaction::Report
host: ws01
time: '%s'
report_format: 12
status: failed
noop: false
resource_statuses:
  Package[Python]:
    title: Python
    resource: Package[Python]
    resource_type: Package
    provider_used: windows
    failed: true
    events:
    - property: ensure
      previous_value: absent
      desired_value: present
      status: failure
      message: "change from 'absent' to 'present' failed: Failed to install:  Fail on INT 24. "
`

// incident goes from the first report, through the fixes and the manifest that
// they suggest, to a clean one. Somebody ran Puppet by hand, which installed
// Python for them alone; the service has failed to install it ever since.
func (w shareHost) incident(t *testing.T) {
	const source = `\\fs01\pkgs\python.msi`
	w.WriteFile(t, source, lab.MSI{Name: "Python", Version: "3.11.4"}.Build(t))
	w.Must(t, "msiexec", "/qn", "/norestart", "/i", source)
	w.Must(t, "sc", "create", "puppet", "binPath=", `C:\puppet.exe`)
	w.WriteFile(t, `C:\last_run_report.yaml`, fmt.Appendf(nil, incidentRun, time.Now().Format(time.RFC3339)))
	compile := func(source, options string) {
		quoted, err := json.Marshal(source)
		w.must(t, err)
		w.WriteFile(t, `C:\catalog.json`, fmt.Appendf(nil, `{"name": "ws01", "resources": [{"type": "Package", "title": "Python",
			"parameters": {"ensure": "present", "source": %s, "install_options": [%s]}}]}`, quoted, options))
	}
	told := func(args ...string) []string {
		return append(args, "--catalog", `C:\catalog.json`, "--last-run", `C:\last_run_report.yaml`)
	}
	ids := func(r finding.Report) (ids []string) {
		for _, f := range r.Findings {
			ids = append(ids, f.ID)
		}
		return ids
	}
	install, share := "msi-per-user:Python", "share-no-identity:"+source

	compile(source, "")
	first := w.report(t, 1, told("report")...)
	if !slices.Equal(ids(first), []string{install, share}) || !strings.Contains(first.Findings[1].Seen, "1619") {
		t.Fatalf("the first report is %+v", first.Result)
	}

	w.want(t, 0, told("fix", install, share, "--yes"), "waiting for the manifest", "Fixed")
	waiting := w.report(t, 1, told("report")...)
	if !slices.Equal(ids(waiting), []string{share}) {
		t.Fatalf("before the manifest is changed, the report is %+v", waiting.Result)
	}

	// In single quotes, Puppet reads two backslashes as one.
	literal := regexp.MustCompile(`source => '(.*)',`).FindStringSubmatch(first.Findings[1].Fixes[0].Snippet)[1]
	staged := strings.ReplaceAll(literal, `\\`, `\`)
	compile(staged, `{"ALLUSERS": "1"}`)
	if clean := w.report(t, 0, told("report")...); clean.Reaches(finding.Warning) { // the failed run stays as a note
		t.Errorf("the last report is %+v", clean.Result)
	}
	w.Must(t, "msiexec", "/qn", "/norestart", "/i", staged, "ALLUSERS=1") // the copy is a package that msiexec takes

	w.want(t, 0, []string{"undo", "--yes"})
	w.gone(t, stagedRoot)
	compile(source, "")
	if back := w.report(t, 1, told("report")...); !slices.Equal(ids(back), ids(first)) {
		t.Errorf("after undo, the report is %+v", back.Result)
	}
}
