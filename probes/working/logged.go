package working

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/service/setup"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// This file holds what a running service has logged up against the host.

// lately is how recent a failure must be to count as going on.
const lately = 10 * time.Minute

func (l *look) logged(ctx context.Context) {
	listeners, err := l.survey.Listeners()
	if err != nil || l.family[0].Contained() { // its paths and ports are not the host's
		return
	}
	d := failure.Daemon{
		Host: l.host, Listeners: listeners, Own: l.survey.Listening(l.svc),
		Folder: l.host.Kernel.WorkingFolder(l.family[0].PID),
		Files:  func() *setup.Files { return l.survey.AllSettings(ctx, l.svc) },
	}
	started, files := l.survey.Started(l.svc), l.logFiles(len(d.Own) > 0)
	journal := l.journal
	mayLackPort := l.svc.Declared != nil || len(d.Own) == 0 && daemon.IsJVM(l.family[0])
	if l.svc.Unit.Found() && mayLackPort && !journal.Covers(started) {
		journal = slices.Concat(systemd.StartJournal(ctx, l.host, l.svc.Unit, started), journal)
	}
	all := l.complaints(journal, files, started)
	lacksPort := slices.ContainsFunc(all, func(log failure.Log) bool { return l.portLacked(d, log) })
	var recent []failure.Log
	if len(all) > 0 && !lacksPort {
		recent = l.complaints(l.journal, files, l.host.Clock.Now().Add(-min(lately, l.host.Since(started))))
	}
	l.cannotWrite(d, recent)
	l.upstreamAbsent(ctx, recent)
	l.childAbandoned(ctx, files)
}

// logFiles returns those that it has open. A server may also open one for each line, so its settings are asked too.
func (l *look) logFiles(serves bool) (files []string) {
	for _, w := range l.workings {
		for _, file := range w.Writes {
			if setup.IsLog(file.Path) {
				files = append(files, file.Path)
			}
		}
	}
	if serves && files == nil {
		files = l.survey.Settings(l.svc).Logs
	}
	return slices.Compact(slices.Sorted(slices.Values(files)))
}

// complaints returns those of its logs that may tell of trouble since some time.
func (l *look) complaints(journal systemd.Journal, files []string, since time.Time) (logs []failure.Log) {
	if lines := journal.By(l.family, since); slices.ContainsFunc(lines, failure.Complains) {
		_, changed := l.survey.Settings(l.svc).LastChanged()
		logs = append(logs, failure.Log{Lines: lines, Current: !changed.After(l.survey.Started(l.svc))})
	}
	for _, file := range files {
		if lines := failure.Since(l.host, file, since); slices.ContainsFunc(lines, failure.Complains) {
			logs = append(logs, failure.Log{Lines: lines})
		}
	}
	return logs
}

func (l *look) portLacked(d failure.Daemon, log failure.Log) bool {
	cause, lacked := d.PortLacked(log)
	if !lacked || !l.host.Self.Privileged && len(cause.Holders) == 0 {
		return false
	}
	// It may be trying again, and the table of sockets may be older than the line.
	now, _ := l.host.Listeners()
	if slices.ContainsFunc(now, func(n host.Listener) bool { return n.Address.Port() == cause.Port && l.holds(n) }) {
		return false
	}
	found := l.begin(portMissing, finding.Error)
	found.Summary = fmt.Sprintf("%s runs without port %d, which it failed to bind.", l.svc.Title, cause.Port)
	found.Wrong = finding.Seen
	if cause.Explain(&found); cause.Over {
		found.Fixes = []finding.Fix{l.restart("It then tries the port again.")}
	}
	l.report(found)
	return true
}

func (l *look) holds(listener host.Listener) bool {
	return slices.ContainsFunc(l.family, func(p host.Process) bool { return slices.Contains(listener.PIDs, p.PID) })
}

func (l *look) cannotWrite(d failure.Daemon, logs []failure.Log) {
	found := l.begin(cannotWrite, finding.Warning)
	place := l.fullFolder(d.Folder)
	for _, w := range l.workings {
		for _, file := range w.Writes {
			if file.Full() || file.ReadOnly {
				place = cmp.Or(place, file)
			}
		}
	}
	for _, log := range logs {
		if refused, line, stands := d.CannotWrite(log); stands {
			place, found.Severity, found.Log, found.Said = refused, finding.Error, []string{line}, line
		}
	}
	if place.Path == "" {
		return
	}
	state, advice, option := "is full", "Free some space", "-h"
	switch found.Because = finding.DiskFull; {
	case place.ReadOnly:
		state, advice, found.Because = "is read-only", "Find out why it is mounted read-only", finding.PermissionDenied
	case place.NoInodes:
		state, advice, option = "is out of inodes", "Remove files that are not needed", "-i"
	}
	found.Summary = fmt.Sprintf("%s writes to %s, whose file system %s.", l.svc.Title, place.Path, state)
	advise(&found, advice, "Do not restart it before that: it may be unable to save its data, or to start.",
		"df", option, place.Path)
	l.report(found)
}

// fullFolder returns a working folder that is its account's own, if that has no room. A server that
// saves its data now and then keeps no file open.
func (l *look) fullFolder(dir string) host.Written {
	account := l.family[0].UID
	if account == 0 || l.host.Files.Remote(dir) {
		return host.Written{}
	}
	info, err := l.host.Files.Stat(dir)
	space, spaceErr := l.host.Files.Space(dir)
	if err != nil || spaceErr != nil || space.ReadOnly || !space.Full() {
		return host.Written{}
	}
	if owner, _ := host.OwnerOf(info); owner.UID == account {
		return host.Written{Path: dir, Space: space}
	}
	return host.Written{}
}

var childEvent = lazy.Regexp(`gave up: (\S+) entered FATAL|spawned: '([^']+)'|supervisord started`)

// childAbandoned reads supervisord's log, which has the last word on each child.
func (l *look) childAbandoned(ctx context.Context, files []string) {
	args, isIt := l.family[0].Args, func(arg string) bool { return path.Base(arg) == "supervisord" }
	if !slices.ContainsFunc(args[:min(2, len(args))], isIt) {
		return
	}
	const enough = 1 << 20
	log := strings.Join(l.journal.By(l.svc.Main, l.survey.Started(l.svc)), "\n")
	if i := slices.IndexFunc(files, func(file string) bool { return path.Base(file) == "supervisord.log" }); i >= 0 {
		log = string(failure.End(l.host, files[i], enough))
	}
	var children []string
	for _, event := range childEvent().FindAllStringSubmatch(log, -1) {
		gaveUp, spawned := event[1], event[2]
		switch {
		case gaveUp != "":
			children = append(children, gaveUp)
		case spawned != "":
			children = slices.DeleteFunc(children, func(child string) bool { return child == spawned })
		default:
			children = nil
		}
	}
	// One that has been taken out of the settings leaves no line in the log.
	children = slices.DeleteFunc(children, func(child string) bool {
		return !slices.ContainsFunc(l.survey.AllSettings(ctx, l.svc).Lines, func(s setup.Setting) bool {
			program := strings.TrimSuffix(s.Value, "]")
			number, isIts := strings.CutPrefix(child, program) // as in worker_01
			return s.Key == "[program" && isIts && strings.Trim(number, "_-0123456789") == ""
		})
	})
	if len(children) == 0 {
		return
	}
	const few = 5
	found := l.begin(childAbandoned, finding.Error)
	found.Summary = fmt.Sprintf("%s runs, but has given up on %s, which kept ending at once.",
		l.svc.Title, plain.List(children, few))
	advise(&found, "See why "+children[0]+" ends, and then start it with supervisorctl",
		"Restarting the supervisor would stop its other children.", "supervisorctl", "tail", children[0], "stderr")
	l.report(found)
}
