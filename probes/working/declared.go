package working

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/service"
)

// This file checks the ports and the URL that the config file gives a service.

func (l *look) serves(ctx context.Context) {
	d, state := l.svc.Declared, l.svc.Actual.State
	if d == nil || state == service.Changing || l.svc.AtOdds() {
		return
	}
	if len(d.Ports) > 0 && !l.listens(ctx) {
		return
	}
	if d.URL != "" {
		l.answers(ctx)
	}
}

// await tries something once, and again for as long as the service is younger than the time limit.
func (l *look) await(ctx context.Context, done func() bool) {
	left := l.host.Timeout - l.host.Since(l.survey.Started(l.svc))
	if !done() && left > 0 {
		l.host.LookAgain(ctx, left, done)
	}
}

func (l *look) listens(ctx context.Context) bool {
	var port uint16
	var others []host.Listener
	listeners, err := l.survey.Listeners()
	l.await(ctx, func() bool {
		if port != 0 {
			listeners, err = l.host.Listeners()
		}
		port, others = l.firstLacked(listeners)
		return port == 0 || err != nil
	})
	if err != nil {
		l.result.Blocked(l.svc.Title, "its ports are unknown: "+err.Error(), err)
	}
	if port == 0 || err != nil {
		return true
	}
	if _, logged := l.result.Find(portMissing.On(l.svc.Title, finding.Error).ID); logged {
		return false
	}
	found := l.begin(portMissing, finding.Error)
	found.Summary = fmt.Sprintf("%s should listen on port %d, and does not.", l.svc.Title, port)
	found.Actual, found.Wrong = fmt.Sprintf("%s, and is not on port %d", found.Actual, port), finding.Actual
	advise(&found, "Have it listen there, or correct `ports` in the config file",
		"If its settings have the port, it may not have read them yet.")
	if len(others) > 0 {
		holder, _ := l.host.Process(others[0].PIDs[0])
		found.Summary += fmt.Sprintf(" PID %d (%s) holds that port.", holder.PID, daemon.Describe(holder))
		found.Because = finding.PortTaken
	}
	l.report(found)
	return false
}

// firstLacked returns a declared port that is not the service's, and others' listeners on it; 0 if there is none.
func (l *look) firstLacked(listeners []host.Listener) (uint16, []host.Listener) {
	for _, port := range l.svc.Declared.Ports {
		on := lists.Where(listeners, func(n host.Listener) bool { return n.Address.Port() == port })
		if !slices.ContainsFunc(on, l.mayOwn) {
			return port, on
		}
	}
	return 0, nil
}

// mayOwn reports whether a listener is not known to be another's. The init system, the
// kernel, a container's proxy or one of its instances may hold a service's port for it.
func (l *look) mayOwn(listener host.Listener) bool {
	const windowsKernel = 4
	if len(listener.PIDs) == 0 || len(l.svc.Main) == 0 && l.svc.Actual.State != service.Stopped {
		return true
	}
	return slices.ContainsFunc(listener.PIDs, func(pid int) bool {
		p, _ := l.host.Process(pid)
		above := func(main host.Process) bool { return main.PID == pid || l.survey.Table.Below(p, main.PID) }
		inUnit := l.svc.Unit.Found() && l.svc.Unit.Holds(l.host.Kernel.Cgroup(pid))
		return pid == 1 || pid == windowsKernel || inUnit || slices.ContainsFunc(l.svc.Main, above) ||
			slices.Contains([]string{"docker-proxy", "conmon", "rootlessport"}, p.Name)
	})
}

func (l *look) answers(ctx context.Context) {
	var status int
	var err error
	l.await(ctx, func() bool {
		status, err = l.host.Status(ctx, l.host.Timeout, l.svc.Declared.URL)
		return err == nil && status < http.StatusBadRequest
	})
	if err == nil && status < http.StatusBadRequest || ctx.Err() != nil {
		return
	}
	shown, _ := url.Parse(l.svc.Declared.URL) // the config file's reader has checked it
	shown.User, shown.RawQuery, shown.Fragment = nil, "", ""
	found := l.begin(urlFails, finding.Error)
	found.Summary = fmt.Sprintf("%s does not serve: %s answers with the status %d.", l.svc.Title, shown, status)
	if err != nil {
		found.Summary = fmt.Sprintf("%s does not serve: the request for %s failed: %v.", l.svc.Title, shown, err)
	}
	advise(&found, "Look in its log for that request",
		"If the address is wrong, correct `url` in the config file.")
	l.report(found)
}
