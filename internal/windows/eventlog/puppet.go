package eventlog

import (
	"context"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// Puppet has one ID for each level, and one parameter: "/Stage[main]/Main/Service[web]/ensure: MESSAGE".
const puppetNotice, puppetError = 1, 3

// endsRun finds the last notice of a run in any language: it is about no resource, and its one number is a duration.
var endsRun = lazy.Regexp(`^[^/\d]*\d+\.\d\d[^\d.]*$`)

// A PuppetRun is what the agent's service logged in one run, newest first.
type PuppetRun struct {
	Ended  time.Time
	events []Event
}

// PuppetRuns returns the runs that ended within a span of time, newest first. A run by hand logs nothing here.
func PuppetRuns(ctx context.Context, h *host.Host, span time.Duration) (runs []PuppetRun, _ error) {
	events, err := Read(ctx, h, "Application", span, "Puppet")
	for _, e := range events {
		if e.ID == puppetNotice && endsRun().MatchString(e.Param(1)) {
			runs = append(runs, PuppetRun{Ended: e.Time})
		} else if last := len(runs) - 1; last >= 0 {
			runs[last].events = append(runs[last].events, e)
		}
	}
	return runs, err
}

// Notices returns what the run said of one property of a resource, such as "Service[web]".
func (r PuppetRun) Notices(resource, property string) []string {
	return r.after(puppetNotice, "/"+resource+"/"+property+": ")
}

// Errors returns what the run said of a resource that failed. They may quote secrets.
func (r PuppetRun) Errors(resource string) []string { return r.after(puppetError, "/"+resource) }

func (r PuppetRun) after(id int, source string) (messages []string) {
	for _, e := range r.events {
		if _, message, found := strings.Cut(e.Param(1), source); found && e.ID == id {
			messages = append(messages, message)
		}
	}
	return messages
}
