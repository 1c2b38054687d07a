package run

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/testkit/declaredtest"
)

// circle is a host whose classes each hold 20 resources and notify the next, all the way
// round. Each has an unguarded exec and a service. Its report lists every resource, as Puppet 7's does.
func circle(t testing.TB, classes int) *host.Host {
	var resources, edges, statuses []string
	for i := range classes {
		resources = append(resources, fmt.Sprintf(`{"type":"Class","title":"C%d","parameters":{"notify":["Class[C%d]"]}}`, i, (i+1)%classes))
		for j := range 19 {
			kind, events := "File", " []"
			switch j {
			case 0:
				kind, events = "Exec", "\n    - {property: returns, previous_value: notrun, status: success}"
			case 1:
				kind = "Service"
			}
			title := fmt.Sprintf("/srv/%d/%d", i, j)
			resources = append(resources, fmt.Sprintf(`{"type":%q,"title":%q,"tags":["file","class"],"file":"/etc/puppet/code/c%d.pp","line":7,`+
				`"exported":false,"parameters":{"mode":"0644","content":%q,"require":"Class[C0]"}}`, kind, title, i, strings.Repeat("x", 200)))
			edges = append(edges, fmt.Sprintf(`{"source":"Class[C%d]","target":"%s[%s]"}`, i, kind, title))
			statuses = append(statuses, fmt.Sprintf("  %s[%s]:\n    title: %[2]s\n    file: c.pp\n    line: 7\n%s    events:%s\n",
				kind, title, "    tags:\n    - file\n    - class\n    time: '2026-12-25T05:19:19.033139523+00:00'\n    failed: false\n    skipped: false\n", events))
		}
	}
	return declaredtest.Files{
		"/var/cache/puppet/client_data/catalog/n.json": `{"resources":[` + strings.Join(resources, ",") + `],"edges":[` + strings.Join(edges, ",") + "]}",
		"/var/cache/puppet/state/last_run_report.yaml": "host: n\nresource_statuses:\n" + strings.Join(statuses, ""),
	}.Host(t)
}

func scanOf(t testing.TB, h *host.Host) finding.Result {
	state, err := managers.Load(h, managers.Sources{})
	declaredtest.Must(t, err)
	return Probe.Run(t.Context(), probe.NewScan(h, state, probe.Options{}))
}

func TestACycleOfRefreshesIsFollowedOnce(t *testing.T) {
	found := scanOf(t, circle(t, 3)).Findings
	declaredtest.Equal(t, len(found), 3)
	declaredtest.Equal(t, append([]string{found[0].Summary}, found[0].Evidence...), []string{
		"Exec[/srv/0/0], /etc/puppet/code/c0.pp:7, has no guard → Class[C0] → Class[C1] → Service[/srv/1/1] restarts on every run.",
		"Also → Class[C0] → Class[C1] → Exec[/srv/1/0] → Class[C1] → Class[C2] → Service[/srv/2/1] restarts.",
		"Also → Class[C0] → Class[C1] → Exec[/srv/1/0] → Class[C1] → Class[C2] → … → Service[/srv/0/1] restarts.",
	})
}

func TestAdviceIsTextToPaste(t *testing.T) {
	file := declared.Resource{Origin: declared.Origin{Manager: declared.Puppet, Resource: "File[it's]", Title: "it's"}}
	c := conflict{
		{Resource: file, Event: declared.Event{Property: "content"}},
		{Resource: file, Event: declared.Event{Property: "mode"}},
	}
	declaredtest.Equal(t, c.letGo("").Snippet,
		"# Puppet then only creates the file: later changes to its declared content no longer reach this host.\n"+
			"File <| title == 'it\\'s' |> {\n  replace => false,\n  mode    => undef,\n}\n")
}

func TestAMessageIsOnlyALogLine(t *testing.T) {
	found := lastRun{Run: &declared.Run{}}.failure(declared.Outcome{Events: []declared.Event{{Failed: true, Message: "'x hunter2' returned 1"}}}, nil)
	declaredtest.Equal(t, found.Log, []string{"'x hunter2' returned 1"})
	if found.Log = nil; strings.Contains(fmt.Sprint(found), "hunter2") {
		t.Errorf("the message is shown: %+v", found)
	}
}

// BenchmarkLargeCatalog reads and judges a catalog and its report, at two sizes to show how
// the cost grows. Sys-MiB is the process's high-water mark, and includes making the files.
func BenchmarkLargeCatalog(b *testing.B) {
	for _, classes := range []int{100, 1000} {
		b.Run(fmt.Sprint(20*classes, " resources"), func(b *testing.B) {
			h := circle(b, classes)
			b.ReportAllocs()
			for b.Loop() {
				declaredtest.Equal(b, len(scanOf(b, h).Findings), classes)
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys>>20), "Sys-MiB")
		})
	}
}
