package initscript

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/sysv/patch"
	"github.com/hostmend/hostmend/internal/linux/sysv/rehearsal"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/check"
)

// facts are what is judged of one service.
type facts struct {
	*service.Service

	live bool
	// unitsErr says why systemd gave no answer.
	unitsErr error
	// hostsManager is the one whose language advice is in where the declaration names none; empty if there is none.
	hostsManager declared.Manager
	// asManager says that we have the rights that a manager's check would have.
	asManager bool
	// mentioned says that some process bears the name of a service whose daemon cannot be recognised.
	mentioned bool
	// findsUs says that a search of command lines for the service finds only hostmend's own.
	findsUs bool
	// For a declared service with no Script: unread says that there may be one that
	// could not be read, and passed why a file of its name is none.
	unread bool
	passed string

	// These are nil where they do not apply.
	boot      *boot // whether it starts at boot
	rehearsed *rehearsal.Result

	rehearsalErr error
	// edit is a proven repair of the script, or else editErr says why there is none.
	edit    *edit
	editErr error
	// checkMisses says that the check which a repair would add does not see the daemon that runs now.
	checkMisses bool
}

// An edit is a script's new content, and what may undo it.
type edit struct {
	*patch.Proposal
	path   string // with links resolved
	before []byte
	// undoneBy says what will put the old script back; empty if nothing is known to.
	undoneBy string
}

type collector struct {
	*probe.Scan
	survey *service.Survey
}

func (c collector) collect(ctx context.Context, f *facts) {
	f.live, f.unitsErr, f.hostsManager = c.Host.Live(), c.survey.InitErr, c.Declared.Manager()
	if f.Script == nil {
		f.unread = slices.ContainsFunc(c.survey.UnreadScripts, func(u finding.Unchecked) bool { return u.Subject == f.Name || path.IsAbs(u.Subject) })
		if i := slices.IndexFunc(c.survey.Passed, func(c finding.Check) bool { return c.Subject == f.Name }); i >= 0 {
			f.passed = c.survey.Passed[i].Detail
		}
	}
	if !f.live {
		return
	}
	f.asManager = c.survey.AsManager(f.Service)
	f.mentioned = errors.Is(f.Doubt, service.ErrUnrecognisable) && c.survey.Mentioned(f.Service)
	if f.Script == nil {
		return
	}
	f.findsUs = f.Script.SearchesArgs && f.Disputed() && c.survey.MentionedOnlyByUs(f.Service)
	if d := f.Declared; d != nil && d.Enable != "" && d.Provider == "debian" && f.Unit == nil {
		f.boot = c.askBoot(ctx, f.Name)
	}
}

// tryCheck holds the check that a repair would add up against a daemon that does
// not look like its program. A rehearsal cannot: its stand-in always does.
func (c collector) tryCheck(ctx context.Context, f *facts) {
	unlike := func(d service.Candidate) bool { return d.Tracked && d.Match != daemon.Sure }
	if f.Script == nil || !slices.ContainsFunc(f.Candidates, unlike) {
		return
	}
	if command, err := patch.StatusCommand(f.Script); err == nil {
		status := c.survey.Checker.Run(ctx, "/bin/sh", "-c", command)
		f.checkMisses = status.Answered() && status.Code != 0
	}
}

// rehearse tries a script in the states that the host is not in, if that could
// tell anything, and looks for an edit that mends what is wrong.
func (c collector) rehearse(ctx context.Context, f *facts) {
	if !f.worthRehearsing() || ctx.Err() != nil {
		return
	}
	rehearse := func(ctx context.Context, content []byte) (rehearsal.Result, error) {
		return c.Rehearse(ctx, rehearsal.Subject{
			Root: c.Host.Root(), Script: f.Script.Path, Content: content,
			Daemon: f.Script.Daemon, Pidfile: f.Script.Pidfile, Timeout: c.Host.Timeout,
		})
	}
	rehearsed, err := rehearse(ctx, nil)
	if f.rehearsalErr = err; err != nil {
		f.editErr = err
		return
	}
	f.rehearsed = &rehearsed
	switch faulty := f.faultyStates(); {
	case len(faulty) == 0:
	case f.checkMisses:
		f.editErr = patch.Declined("the check that it would add does not recognise the daemon that runs now")
	case f.Guessed && f.Proven() != service.Running:
		f.editErr = patch.Declined("the script is never seen to launch " + f.Program() + ", so that may not be its daemon")
	default:
		f.edit, f.editErr = c.propose(ctx, f, faulty, rehearse)
	}
}

func (c collector) propose(ctx context.Context, f *facts, faulty []rehearsal.State, rehearse patch.Rehearser) (*edit, error) {
	file, err := c.Host.Files.ResolveTrusted(f.Script.Path)
	if err != nil {
		return nil, err
	}
	before, err := c.Host.Files.ReadFile(file, script.MaxSize)
	if err != nil {
		return nil, err
	}
	read := *f.Script
	unsure := func(d service.Candidate) bool { return d.Match != daemon.Sure }
	if f.daemonHidden() || slices.ContainsFunc(f.Candidates, unsure) {
		read.Helper = "" // it would go by an executable that this daemon is not seen to have
	}
	proposal, err := patch.Propose(ctx, &read, before, rehearse, faulty...)
	if err != nil {
		return nil, err
	}
	return &edit{Proposal: proposal, path: file, before: before, undoneBy: c.undoneBy(ctx, f.Script.Path, file)}, nil
}

// undoneBy says what else writes the script, by either of its paths.
func (c collector) undoneBy(ctx context.Context, paths ...string) string {
	paths = slices.Compact(paths)
	for _, file := range paths {
		if origin, ok := c.Declared.Files[file]; ok {
			return fmt.Sprintf("%s manages this file (%s), so its next run will undo the edit: make it in the file's source too.", origin.Manager, origin)
		}
	}
	for _, file := range paths {
		if owner, ok := patch.Owner(ctx, c.Host, file); ok && owner.Conffile {
			return fmt.Sprintf("The script belongs to the package %s: an upgrade will ask whether to replace it, which undoes the edit.", owner.Name)
		} else if ok {
			return fmt.Sprintf("The script belongs to the package %s: an upgrade may undo the edit.", owner.Name)
		}
	}
	return ""
}

func cannotCheck(r *finding.Result, name string, err error) {
	if errors.Is(err, check.ErrNoGuard) {
		r.CannotCheck(name, err.Error(), "pass --unguarded to run them all the same; some signal processes or delete files")
		return
	}
	r.Blocked(name, err.Error(), err)
}
