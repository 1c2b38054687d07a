package sysv

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/check"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// Read implements [service.Init]. It goes by the process table, and takes a check's word only where that is silent.
func (i *Init) Read(ctx context.Context, svc *service.Service) {
	i.survey.Ask(ctx, svc)
	switch {
	case svc.Script != nil:
		i.readScripted(svc)
	case svc.Declared != nil && svc.Configured == nil:
		i.readBare(svc)
	}
}

func (i *Init) readScripted(svc *service.Service) {
	sc := svc.Script
	if sc.OneShot {
		svc.Kind = service.OneShot
	} else if !svc.KeepsNoDaemon() {
		svc.Kind = service.Daemon
	}
	svc.Boot.By = sc.Path
	svc.Boot.Dormant = svc.Shows != service.Running && (svc.Removed || sc.Disabled)
	i.ReadBoot(svc)
	svc.Seen = seen(svc)
	if svc.Shows == service.Unknown && (svc.Doubt == nil || errors.Is(svc.Doubt, service.ErrUnrecognisable)) {
		i.readWord(svc)
	}
	i.findLoosePidfiles(svc)
	if svc.Actual.State != service.Stopped {
		return
	}
	if svc.Boot.Starts && i.booting() {
		svc.Actual = service.Reading{State: service.Changing, Says: "not started yet: the host is booting"}
	} else if svc.Declared != nil || svc.Boot.Starts {
		i.readFailedStart(svc)
	}
}

// seen returns what the service's manager makes of its script's answer.
func seen(svc *service.Service) service.Reading {
	status := svc.Status
	if !status.Answered() {
		return service.Reading{}
	}
	if svc.Declared != nil {
		says := svc.Check.Read(declared.Answer{Code: status.Code, Stdout: status.Stdout})
		if says != "" && says != status.ByCode() {
			return service.StateOf(says).
				Because("%s goes by the words of `status`, which exits %d", svc.Check.By, status.Code)
		}
	}
	return service.Reading{State: service.StateOf(status.ByCode()), Says: status.Seen()}
}

// readWord is for a script that keeps no daemon, or one that cannot be recognised.
func (i *Init) readWord(svc *service.Service) {
	s, status := i.survey, svc.Status
	unsure := func(why string) { svc.Actual = service.Unsure(cmp.Or(svc.Doubt, errors.New(why))) }
	switch byWords := i.ByWords(svc); {
	case byWords.State != service.Unknown:
		svc.Actual = byWords
	case svc.Own != nil && svc.Own.Command == nil && svc.Declared.Pattern != "":
		readSearch(svc, svc.Own)
	case status == nil:
	case !svc.Script.HasStatus && svc.Own != nil && svc.Own.Command != nil:
		i.readCommand(svc)
	case !svc.Script.HasStatus:
		unsure("it keeps no daemon, and its script has no `status`")
	case !status.Answered():
		svc.Actual = service.Unsure(status.Failure())
	case status.Code == 0 && svc.Doubt == nil:
		svc.Actual = service.Reading{State: service.Idle, Says: "running, according to its script"}
	case status.Code == 0:
		svc.Actual = service.Reading{State: service.Running, Says: "running, according to its script"}
	case svc.Doubt != nil && s.Mentioned(svc):
		// A process bears its name, so the script may be wrong.
	case !s.AsManager(svc):
		unsure("root may get another answer from its script")
	default:
		svc.Actual = service.Reading{State: service.Stopped, Says: "stopped, according to its script"}
	}
}

// ByWords returns the state that the words of a script's answer give against its exit code, where
// the process table is silent. It is Unknown if they do not, or if root may be told otherwise.
func (i *Init) ByWords(svc *service.Service) service.Reading {
	s, status := i.survey, svc.Status
	if !status.Answered() || !s.AsManager(svc) {
		return service.Reading{}
	}
	if status.Code != 0 {
		if status.ByWords() == declared.Running && !status.HeldBack && svc.Doubt != nil && s.Mentioned(svc) {
			return service.Reading{
				State: service.Running, Says: "running, by the script's own words, and a process has its name",
			}
		}
		return service.Reading{}
	}
	// Among other talk, the words count only where no process could be the daemon.
	noProcess := s.Table != nil && !s.Table.Partial && !s.Mentioned(svc)
	chatterIsHarmless := noProcess && !svc.KeepsNoDaemon()
	if says, chatter := status.Words(); says == declared.Stopped && (!chatter || chatterIsHarmless) {
		return service.Reading{State: service.Stopped, Says: "stopped, by the script's own words"}
	}
	if pid := status.NamedPID(); pid != 0 && noProcess && !svc.Confined { // a container's PIDs are not the host's
		if _, err := s.Host.Process(pid); errors.Is(err, host.ErrGone) {
			return service.Stopped.Because("PID %d, which `status` names, is gone", pid)
		}
	}
	return service.Reading{}
}

// readBare is for a declared service that has neither a script nor a unit.
func (i *Init) readBare(svc *service.Service) {
	switch d, own := svc.Declared, svc.Own; {
	case own != nil && own.Command != nil:
		i.readCommand(svc)
	case own != nil && own.Err != nil:
		svc.Actual = service.Unsure(own.Err)
	case own != nil && (d.Pattern != "" || d.OwnStart):
		readSearch(svc, own)
	case d.TitleOnly:
		svc.Actual = service.Unsure(errors.New("only a report names it, and its title there may not be its real name"))
	case i.mayHaveScript(svc):
		svc.Actual = service.Unsure(errors.New("it has no init script that hostmend can run"))
	default:
		svc.Seen = service.Stopped.Because("there is nothing to ask")
		svc.Actual = service.Reading{State: service.Stopped, Says: "no such service is installed"}
	}
}

// readCommand is for a service of which nothing but a declared status command tells. That is only
// what the manager sees, and so counts only as far as the process table bears it out.
func (i *Init) readCommand(svc *service.Service) {
	s, own := i.survey, svc.Own
	bearsName := func(p host.Process) bool { return daemon.NamedAfter(p, svc.Name) }
	switch {
	case svc.Declared.Pattern != "":
		readSearch(svc, s.SearchFor(svc))
	case own.Err != nil:
		svc.Actual = service.Unsure(own.Err)
	case own.Says == declared.Running && slices.ContainsFunc(slices.Collect(s.Others()), bearsName):
		svc.Actual = service.Running.Because("a process has its name, and %s", own.How)
	case own.Says == declared.Stopped && !s.Mentioned(svc) && s.Host.Self.Privileged:
		svc.Actual = service.Stopped.Because("no process has its name, and %s", own.How)
	default:
		svc.Actual = service.Unsure(errors.New(own.How +
			", but no process confirms that; declare a `pattern` that matches its daemon"))
	}
}

// readSearch goes by the declared pattern, where nothing else tells which process is the daemon.
func readSearch(svc *service.Service, found *check.Answer) {
	svc.Main = found.Daemons
	switch doubt := cmp.Or(found.Err, found.Doubt); {
	case len(svc.Main) > 0:
		svc.Actual = service.Running.Because("%s matches its pattern", daemon.Describe(svc.Main[0]))
	case doubt != nil:
		svc.Actual = service.Unsure(doubt)
	default:
		svc.Actual = service.Stopped.Because("no process matches its pattern")
	}
}

// findLoosePidfiles is for a script that names no pidfile, as PostgreSQL's does not.
// Those in the folder /run/NAME are taken for its own, as far as they agree with its answer.
func (i *Init) findLoosePidfiles(svc *service.Service) {
	if len(svc.Pidfiles)+len(svc.Main) > 0 {
		return
	}
	folder := i.survey.Host.System("/run/" + svc.Name)
	for _, p := range i.survey.Pidfiles {
		switch {
		case p.Service != nil || path.Dir(p.Path) != folder:
		case p.Condition == service.Alive && svc.Actual.State.Up():
			svc.Main, svc.Loose = append(svc.Main, p.Process), append(svc.Loose, p)
		case p.Condition == service.Stale && svc.Actual.State == service.Stopped:
			svc.Loose = append(svc.Loose, p)
		}
	}
}

// readFailedStart looks into the last start that is on record, a fix's or the manager's, unless the daemon has
// run since.
func (i *Init) readFailedStart(svc *service.Service) {
	s := i.survey
	attempt := s.Attempt(failure.Attempt{
		Name: svc.Name, Definition: []string{svc.Script.Path}, Program: svc.Program(), User: svc.Script.User,
		CommandLine: strings.Join(append([]string{svc.Program()}, svc.Args...), " "),
	})
	d := cmp.Or(svc.Declared, new(declared.Service))
	failed := slices.IndexFunc(d.Events, func(e declared.Event) bool {
		return e.Failed && e.To == string(declared.Running)
	})
	if run := s.Declared.RunOf(d.Manager); failed >= 0 && run != nil {
		attempt.Began, attempt.Ended = run.Time, run.Ended
	}
	var revealed *failure.Revealed
	if s.Revealed != nil {
		revealed = s.Revealed(svc.Script.Path)
	}
	switch {
	case revealed != nil && revealed.Time.After(attempt.Ended) && !i.startedSince(svc, revealed.Time):
		// A boot has tried again since, so an older cause counts only while the host confirms it.
		cause := revealed.Recall(s.Host, s.Listeners, attempt)
		if cause.Stands() || revealed.Time.After(attempt.Booted) {
			svc.Failure = cause
		}
	case failed >= 0:
		message := d.Events[failed].Message
		attempt.Log = failure.Lines([]byte(message))
		if code := returned().FindStringSubmatch(message); code != nil {
			attempt.ScriptStatus, _ = strconv.Atoi(code[1])
		}
		svc.Failure = failure.Diagnose(s.Host, s.Listeners, attempt)
		// Nothing then shows what has changed since.
		svc.Failure.Untested = svc.Failure.Untested || attempt.Ended.IsZero()
		svc.Failure.Log, svc.Failure.Said = nil, "" // it may quote the manager's own commands
	}
}

var returned = lazy.Regexp(`start'? returned (\d+)`)

// startedSince reports whether one of a service's pidfiles was written after some time.
func (i *Init) startedSince(svc *service.Service, then time.Time) bool {
	return slices.ContainsFunc(svc.Pidfiles, func(p *service.Pidfile) bool {
		info, err := i.survey.Host.Files.Stat(p.Path)
		return err == nil && info.ModTime().After(then)
	})
}
