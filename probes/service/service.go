// Package service starts from what should be true. It gives a row to each service that
// is declared or that starts at boot, and reports those that are not as declared.
package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/service"
)

// Probe gives every service a row in the report, and finds those that are not as declared.
var Probe = probe.Probe{
	Name:  "service",
	Title: "each service against what is declared",
	Stage: finding.MendServices,
	Rules: []finding.Rule{
		down, suspended, unwanted, bootDiffers, leftover, declaredTwice, nameAlias, outdated, onDemand, startFails,
		stuck, accountDiffers,
	},
	AsksScripts: true,
	Run:         run,
}

func run(ctx context.Context, scan *probe.Scan) (r finding.Result) {
	if !scan.Host.Live() {
		r.Skip("", "an image has no running services")
		return r
	}
	survey := scan.Services(ctx)
	if survey.InitErr != nil {
		r.Blocked("service", survey.InitErr.Error(), survey.InitErr)
	}
	for _, svc := range survey.Services {
		if survey.Lists(svc) {
			judge{svc, survey, &r}.all()
		}
	}
	if len(r.Services) == 0 && survey.InitErr == nil {
		r.Skip("", "no service is declared, and none starts at boot")
	}
	return r
}

// row words how the service stands.
func (j judge) row() finding.Service {
	row := finding.Service{
		ID: j.ID, Name: j.Title, Seen: j.Seen.Says, Actual: j.Actual.Says, Down: j.Actual.State == service.Stopped,
		Ports: service.Ports(j.survey.Listening(j.Service)), StartedBy: startedBy(j.Boot),
		Pidfiles:    lists.Map(slices.Concat(j.Pidfiles, j.Loose), func(p *service.Pidfile) string { return p.Path }),
		Maintenance: j.survey.Maintenance,
	}
	row.Aliases = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(j.Names()))), func(name string) bool {
		return name == j.Title || slices.Contains(row.Pidfiles, name)
	})
	if d := j.Declared; d != nil {
		row.Declared, row.Resource, row.LastRun = d.Says(), d.Resource, whatRunDid(d, j.survey.Declared.LastRun)
	}
	for _, p := range j.Main {
		row.Processes = append(row.Processes, finding.Process{PID: p.PID, Program: daemon.Describe(p)})
	}
	switch state := j.Actual.State; state {
	case service.Running:
		row.Runs.Verdict = finding.OK
	case service.Unknown, service.Changing:
		row.Runs = finding.Part{Verdict: finding.NotChecked, Reason: "its state is " + state.String()}
	}
	if j.Unfinished != 0 {
		row.Verdict, row.Reason = finding.NotChecked, j.Awaits+" has yet to finish with it"
	}
	return row
}

func startedBy(boot service.Boot) string {
	words := boot.By
	if boot.By != "" && boot.Starts {
		words += ", at boot"
	} else if boot.By != "" && boot.Enabled != "" {
		words += ", not at boot"
	}
	if boot.Trigger != "" {
		words += ", on demand through " + boot.Trigger
	}
	return words
}

// whatRunDid words a run's events without their messages, which may hold secrets.
func whatRunDid(d *declared.Service, run *declared.Run) string {
	var did []string
	for _, e := range d.Events {
		verb := "changed"
		if e.Failed {
			verb = "failed to change"
		} else if e.Noop {
			verb = "would have changed"
		}
		switch {
		case e.Property == "":
			did = append(did, "failed on it")
		case e.To == "":
			did = append(did, verb+" "+e.Property)
		case e.From == "":
			did = append(did, fmt.Sprintf("%s %s to %s", verb, e.Property, e.To))
		default:
			did = append(did, fmt.Sprintf("%s %s from %s to %s", verb, e.Property, e.From, e.To))
		}
	}
	if run != nil && run.Refreshed(d.Resource) {
		did = append(did, "refreshed it, which restarts a service that runs")
	}
	if len(did) == 0 && run != nil && d.Resource != "" && !d.Unreported {
		return "changed nothing"
	}
	return strings.Join(did, "; ")
}
