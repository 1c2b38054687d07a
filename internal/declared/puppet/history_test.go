package puppet

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/testkit/declaredtest"
)

func TestRepeats(t *testing.T) {
	flapping := sample(t, "flapping.yaml")
	reports := map[rune]string{
		'c': flapping,
		'-': strings.Replace(flapping, "status: success", "status: audit", 1),
		'o': strings.Replace(flapping, "previous_value: running", "previous_value: other", 1),
		'n': "noop: true\nresource_statuses: {'Service[puppet]': {}}\n",
		'q': "status: unchanged\nresource_statuses: {}\n",
		'f': "status: failed\nresource_statuses: {}\n",
	}
	// Runs are oldest first: changed, clean, another change, noop, failed to get a catalog, quiet in Puppet 8.
	for runs, want := range map[string]int{"c": 0, "cc": 2, "-cc": 0, "-ccc": 3, "cccc-": 0, "ococ": 4,
		"oc": 0, "ccnfc": 3, "ccqc": 0, "cccccccc": source.MaxRuns} {
		for _, withLast := range []bool{true, false} {
			scene := declaredtest.Files{"/var/cache/puppet/reports/another.example.test/1.yaml": flapping, "/etc/puppet/puppet.conf": "certname=node1.example.test"}
			for i, run := range runs {
				report := strings.Replace(reports[run], "time: '2026", fmt.Sprintf("time: '%d", 2000+i), 1)
				scene[fmt.Sprintf("/var/cache/puppet/reports/node1.example.test/%d.yaml", i)] = report
				if withLast {
					scene[debianReport] = report
				}
			}
			got := 0
			for _, r := range load(scene.Host(t)).Runs[0].Repeats() {
				got = r.Runs
				declaredtest.Equal(t, r.Changes, []declared.Event{{Property: "ensure", From: "running", To: "stopped", Message: "ensure changed 'running' to 'stopped'"}})
			}
			if got != want {
				t.Errorf("%s: %d runs in a row, want %d", runs, got, want)
			}
		}
	}
}
