package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/service"
)

// This file has what systemd's source and SysV's share.

// linuxRecords describes the services of the scan's survey.
func linuxRecords(ctx context.Context, scan *probe.Scan) ([]record, error) {
	survey := scan.Services(ctx)
	all := newLinuxHost(scan, survey).describeAll(ctx)
	suspects := slices.DeleteFunc(slices.Clone(all), func(d *described) bool { return !d.atOdds() && len(d.leftovers) == 0 })
	if len(suspects) > 0 {
		// A restart may have been caught between its stop and its start.
		scan.Host.LookAgain(ctx, 0, func() bool {
			again := survey.Again(ctx)
			for _, d := range suspects {
				if moved(survey.Services[d.index], again.Services[d.index]) {
					d.state, d.actual, d.leftovers = changing, "starting or stopping just now", nil
				}
			}
			return true
		})
	}
	watchSuspended(ctx, scan.Host, all)
	records := make([]record, len(all))
	for i, d := range all {
		records[i] = d.record
	}
	return records, survey.UnitsErr
}

// watchSuspended marks the services whose processes all stay suspended. A throttle or a tracer stops
// one only for moments, and an editor that was put aside with Ctrl-Z may merely match a pattern.
func watchSuspended(ctx context.Context, h *host.Host, all []*described) {
	works := func(p host.Process) bool { return !p.Suspended }
	still := slices.DeleteFunc(slices.Clone(all), func(d *described) bool {
		return d.state != running || len(d.processes) == 0 || slices.ContainsFunc(d.processes, works)
	})
	if len(still) == 0 {
		return
	}
	wentOn := func(p host.Process) bool {
		now, _ := h.Process(p.PID) // one that has gone is not suspended
		return works(now) || now.CPU != p.CPU
	}
	h.LookAgain(ctx, 2*time.Second, func() bool {
		still = slices.DeleteFunc(still, func(d *described) bool { return slices.ContainsFunc(d.processes, wentOn) })
		return len(still) == 0
	})
	for _, d := range still {
		d.suspended, d.actual = true, "suspended: a signal or a debugger has stopped "+daemon.Describe(d.processes[0])
	}
}

// described is a record, and its service's place in the survey.
type described struct {
	record
	index int
}

// moved reports whether a service has come up or gone down between two looks. It runs no
// script: one that searches the process table could take it for its daemon.
func moved(before, after *service.Service) bool {
	if before.Unit.Found() && after.Unit.Found() {
		return before.Unit.ActiveState != after.Unit.ActiveState || after.Unit.Queued
	}
	return before.State != after.State
}

type linuxHost struct {
	*probe.Scan
	survey *service.Survey
	// declarations are by unit name, and aliases the unit names that are another unit's.
	declarations map[string][]*declared.Service
	aliases      map[string]bool

	// These cost more, and are not always needed.
	wanted    func() map[string]bool
	runlevels func() runlevels
	sockets   func() sockets
}

func newLinuxHost(scan *probe.Scan, survey *service.Survey) *linuxHost {
	l := &linuxHost{Scan: scan, survey: survey, declarations: map[string][]*declared.Service{}, aliases: map[string]bool{}}
	for i, d := range scan.Declared.Services {
		l.declarations[systemd.UnitName(d.Name)] = append(l.declarations[systemd.UnitName(d.Name)], &scan.Declared.Services[i])
	}
	for _, svc := range survey.Services {
		for _, name := range unitNames(svc) {
			l.aliases[name] = svc.Unit != nil || l.aliases[name]
		}
	}
	l.wanted = sync.OnceValue(func() map[string]bool { return systemd.Wanted(scan.Host) })
	l.runlevels, l.sockets = sync.OnceValue(l.readRunlevels), sync.OnceValue(l.readSockets)
	return l
}

// unitNames returns every name of a service's unit, whether or not it has one.
func unitNames(svc *service.Service) []string {
	names := []string{systemd.UnitName(svc.Name)}
	if svc.Unit != nil {
		names = append(append(names, svc.Unit.ID), svc.Unit.Names...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (l *linuxHost) describeAll(ctx context.Context) (all []*described) {
	for i, svc := range l.survey.Services {
		// A script that is named after an alias is described with that unit.
		isAlias := svc.Unit == nil && l.aliases[systemd.UnitName(svc.Name)]
		if r := l.identify(svc); !isAlias && (l.Subject == "" || r.bearsOn(l.Subject)) {
			all = append(all, &described{r, i})
		}
	}
	host.Each(all, service.MaxOpen, func(d *described) { l.describe(ctx, &d.record, l.survey.Services[d.index]) })
	return all
}

// identify begins a record with a service's names and declarations.
func (l *linuxHost) identify(svc *service.Service) record {
	r := record{name: svc.Name, cause: svc.Cause(), aliases: []string{svc.Name}}
	if svc.Declared != nil {
		r.declarations = append(r.declarations, svc.Declared)
	}
	for _, name := range unitNames(svc) {
		if dueAUnit := svc.Unit != nil && svc.Script != nil; svc.Unit.Found() || dueAUnit {
			r.aliases = append(r.aliases, name, strings.TrimSuffix(name, ".service"))
		}
		for _, d := range l.declarations[name] {
			if r.aliases = append(r.aliases, d.Name); d != svc.Declared {
				r.declarations = append(r.declarations, d)
			}
		}
	}
	if d := r.declared(); d != nil {
		r.name = d.Name
		if d.Title != "" && d.Title == l.Subject {
			r.aliases = append(r.aliases, d.Title)
		}
	}
	for _, p := range svc.Pidfiles {
		r.pidfiles = append(r.pidfiles, p.Path)
	}
	return r
}

func (l *linuxHost) describe(ctx context.Context, r *record, svc *service.Service) {
	switch {
	case l.survey.Systemd && l.survey.UnitsErr != nil:
		r.doubt = l.survey.UnitsErr
	case l.survey.Systemd && svc.Unit.Found():
		l.describeUnit(ctx, r, svc)
	case svc.Script != nil || svc.Configured != nil:
		l.describeScript(ctx, r, svc)
	case r.declared() != nil:
		l.describeBare(r)
	}
	if d := svc.Declared; d != nil && (d.Status != "" || d.Opaque) {
		l.askOwnCommand(ctx, r, svc)
	}
	if r.state == unknown && r.doubt != nil {
		r.actual = "unknown: " + r.doubt.Error()
	}
}

// askedAfter reports whether a service is of interest even if it is no daemon that starts at boot.
func (l *linuxHost) askedAfter(r *record) bool { return r.declared() != nil || l.Subject != "" }

// askOwnCommand is for a service whose manager was given a status command. Whoever wrote
// that may know better than a unit does, so a fault is one only if the command sees it too.
func (l *linuxHost) askOwnCommand(ctx context.Context, r *record, svc *service.Service) {
	if r.seen = ""; svc.Declared.Opaque {
		if r.atOdds() || r.state == unknown {
			r.state, r.doubt = unknown, errors.New("the manager's own status command is withheld from the catalog")
		}
		return
	}
	status := l.survey.DeclaredStatus(ctx, svc)
	answer, word := stateOf(status)
	if status.Answered() {
		r.seen = fmt.Sprintf("%s: its status command exits %d", word, status.Code)
	}
	sure := svc.Script != nil && svc.State != service.Unknown // its daemon is known, and was looked for
	switch {
	case r.state == changing, sure, r.state != unknown && !r.atOdds():
	case !status.Answered():
		r.state, r.doubt = unknown, cmp.Or(status.Err, host.ErrNoAnswer)
	case answer != r.state:
		r.state, r.doubt, r.actual = answer, nil, word+", on the word of its status command"
	}
}

// stateOf reads an exit code as managers do.
func stateOf(status service.Status) (_ state, word string) {
	if status.Code == 0 {
		return running, "running"
	}
	return stopped, "stopped"
}

// describeBare is for a declared service that has neither a script nor a unit.
func (l *linuxHost) describeBare(r *record) {
	switch d := r.declared(); {
	case d.Pattern != "" && (d.NoStatus || d.Provider == "base"):
		l.searchProcesses(r, d.Pattern)
	case d.NoStatus && d.OwnStart:
		l.searchProcesses(r, regexp.QuoteMeta(d.Name))
	case d.TitleOnly:
		r.doubt = errors.New("only a report names it, by a title that need not be the system's name")
	case l.survey.MayHaveScript(d):
		r.doubt = errors.New("hostmend does not run what starts it")
	default:
		r.state, r.seen, r.actual = stopped, "stopped: there is nothing to ask", "no such service is installed"
	}
}

// searchProcesses goes by the declared pattern, where nothing else tells which process is the daemon.
func (l *linuxHost) searchProcesses(r *record, pattern string) {
	matcher, err := regexp.Compile(pattern)
	if r.doubt = cmp.Or(l.survey.TableErr, err); err != nil {
		r.doubt = errors.New("its pattern is one that only the manager can read")
	}
	if r.doubt != nil {
		return
	}
	for p := range l.survey.Others() {
		if matcher.MatchString(strings.Join(p.Args, " ")) && !p.Zombie {
			r.processes = append(r.processes, p)
		}
	}
	switch {
	case len(r.processes) > 0:
		r.state, r.actual = running, "running: "+daemon.Describe(r.processes[0])+" matches its pattern"
		r.ports = l.sockets().below(r.processes)
	case l.survey.Table.Partial:
		r.doubt = errHidden
	default:
		r.state, r.actual = stopped, "stopped: no process matches its pattern"
	}
}
