//go:build lab && linux

package demo

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/testkit/lab"
)

var update = flag.Bool("update", false, "record linux.json afresh")

// onDebian runs the Linux demo on a disposable host, behind an optional prefix command.
func onDebian(t *testing.T, io string, prefix ...string) (report finding.Report, ids []string) {
	t.Helper()
	demo := exec.Command(lab.Recipe("throwaway"), slices.Concat([]string{lab.Debian(t)}, prefix, []string{"hostmend", "demo", "linux", "--format", "json"})...)
	demo.Env = append(os.Environ(), "LAB_IO="+io)
	if err := json.Unmarshal([]byte(steady(lab.Run(t, demo))), &report); err != nil {
		t.Fatal(err)
	}
	for _, f := range report.Findings {
		ids = append(ids, f.ID)
	}
	return report, ids
}

func TestLabTheLinuxRecordingIsWhatTheDemoFinds(t *testing.T) {
	io := t.TempDir()
	lab.Build(t, "linux", "./cmd/hostmend", filepath.Join(io, "bin", "hostmend"))
	lab.Run(t, exec.Command("chmod", "-R", "a+rX", io))

	// This user can have no sandbox there, and still sees every fault.
	want := []string{"pidfile-reused:/run/webapp.pid", "service-down:mailer", "init-matches-by-name:puppet", "run-exec-unguarded:Exec[render-routes]"}
	_, ids := onDebian(t, io, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
	if len(ids) != len(want) || !slices.Equal(ids[:2], want[:2]) || !strings.HasSuffix(ids[2], ":puppet") || ids[3] != want[3] {
		t.Errorf("without root the demo finds %q", ids)
	}
	want = append(want, "init-false-running:webapp") // a note, with an edit that only a sandbox can prove
	report, ids := onDebian(t, io)
	if !slices.Equal(ids, want) || len(report.Unchecked) > 0 {
		t.Fatalf("the demo finds %q, and cannot check %+v", ids, report.Unchecked)
	}

	report.Time, report.Version = time.Time{}, ""
	for i := range report.Sources {
		report.Sources[i].Time = time.Time{}
	}
	report.Skipped = nil // other systems' probes are no part of the incident
	var got bytes.Buffer
	if err := render.JSON(&got, report); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile("linux.json", got.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	recorded, err := os.ReadFile("linux.json")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(recorded), got.String()); diff != "" {
		t.Errorf("linux.json is out of date; renew it with `go test -tags lab ./internal/demo -update`:\n%s", diff)
	}
}

// steady removes what differs from run to run: the stage's folder, PIDs, ages and times.
func steady(report string) string {
	report = regexp.MustCompile(`/tmp/demo\d+`).ReplaceAllString(report, "")
	report = regexp.MustCompile(`for \d+ seconds?`).ReplaceAllString(report, "for 2 seconds")
	report = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`).ReplaceAllString(report, "2026-03-02T12:00:00Z")
	pids := map[string]string{}
	mention := regexp.MustCompile(`(PID |"pid": )(\d+)`)
	return mention.ReplaceAllStringFunc(report, func(text string) string {
		match := mention.FindStringSubmatch(text)
		label, pid := match[1], match[2]
		if pids[pid] == "" {
			pids[pid] = strconv.Itoa(4121 + len(pids))
		}
		return label + pids[pid]
	})
}
