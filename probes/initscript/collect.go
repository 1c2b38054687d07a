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
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/patch"
	"github.com/hostmend/hostmend/internal/linux/sysv/rehearsal"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/service"
)

// facts are what is judged of one service.
type facts struct {
	*service.Service
	index int // among the survey's services

	live bool
	// systemd says that managers ask it, and not the script; unitsErr why it gave no answer.
	systemd  bool
	unitsErr error
	// hostsManager is the one whose language advice is in where the declaration names none; empty if there is none.
	hostsManager declared.Manager
	// asManager says that we have the rights that a manager's check would have.
	asManager bool
	// mentioned says that some process bears the name of a service whose daemon cannot be recognised.
	mentioned bool
	// whyStopped says why the words of such a service's `status` show its exit code of 0 to be wrong; empty if they do not.
	whyStopped string
	// findsUs says that a search of command lines for the service finds only hostmend's own.
	findsUs bool
	// For a declared service with no Script: unread says that there may be one that
	// could not be read, and passed why a file of its name is none.
	unread   bool
	passed   string
	nearName service.NearName

	// These are nil where they do not apply.
	status    *service.Status // the script's own answer
	command   *service.Status // that of what the manager runs in its place
	search    *search         // the manager's look through ps
	boot      *boot           // whether it starts at boot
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

// ask runs the checks that a manager would.
func (c collector) ask(ctx context.Context, f *facts) {
	f.live, f.systemd, f.unitsErr = c.Host.Live(), c.survey.Systemd, c.survey.UnitsErr
	f.hostsManager = c.Declared.Manager()
	if f.Script == nil {
		f.unread = slices.ContainsFunc(c.survey.UnreadScripts, func(u finding.Unchecked) bool { return u.Subject == f.Name || path.IsAbs(u.Subject) })
		if i := slices.IndexFunc(c.survey.Passed, func(c finding.Check) bool { return c.Subject == f.Name }); i >= 0 {
			f.passed = c.survey.Passed[i].Detail
		}
	}
	installed := f.Script != nil || f.ShipsUnit || f.Unit.Found()
	if f.Declared != nil && !installed {
		f.nearName = c.survey.NearName(f.Name)
	}
	if !f.live {
		return
	}
	f.asManager = c.Host.Self.Privileged || c.ownsScript(f)
	if errors.Is(f.Doubt, service.ErrUnrecognisable) {
		f.mentioned = c.survey.Mentioned(f.Service)
	}
	if f.Script != nil && f.worthAsking() {
		f.status = new(c.survey.Status(ctx, f.Service))
		if f.truth() == unsure {
			f.whyStopped = c.survey.WhyStopped(f.Service, *f.status)
		}
		f.findsUs = f.Script.SearchesArgs && f.disputed() && c.survey.MentionedOnlyByUs(f.Service)
	}
	d := f.Declared
	switch {
	case d == nil:
		return
	case d.Status != "":
		f.command = new(c.survey.DeclaredStatus(ctx, f.Service))
	case f.searchesPS():
		f.search = c.searchPS(f)
	case f.asksUnusedScript():
		f.command = new(c.survey.Ask(ctx, f.UnusedScript.Path, "status"))
	}
	asksInvokeRcD := !f.systemd && d.Provider == "debian"
	if d.Enable != "" && f.Script != nil && asksInvokeRcD {
		f.boot = c.askBoot(ctx, f.Name)
	}
}

// worthAsking leaves out a one-shot script that has no status action, and that nobody declares.
func (f *facts) worthAsking() bool { return f.Script.HasStatus || !f.Script.OneShot || f.Wants() != "" }

func (c collector) ownsScript(f *facts) bool {
	if f.Script == nil {
		return false
	}
	info, err := c.Host.Files.Stat(f.Script.Path)
	if err != nil {
		return false
	}
	owner, _ := host.OwnerOf(info)
	return owner.UID == c.Host.Self.UID
}

// tryCheck holds the check that a repair would add up against a daemon that does
// not look like its program. A rehearsal cannot: its stand-in always does.
func (c collector) tryCheck(ctx context.Context, f *facts) {
	if f.Script == nil || !slices.ContainsFunc(f.Daemons, func(d service.Daemon) bool { return d.Tracked && d.Match != daemon.Sure }) {
		return
	}
	if command, err := patch.StatusCommand(f.Script); err == nil {
		status := c.survey.Ask(ctx, "/bin/sh", "-c", command)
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
	case f.Guessed && f.State != service.Running:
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
	if slices.ContainsFunc(f.Daemons, func(d service.Daemon) bool { return d.Match != daemon.Sure || d.ExeDenied }) {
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
	if errors.Is(err, service.ErrNoGuard) {
		r.CannotCheck(name, err.Error(), "pass --unguarded to run them all the same; some signal processes or delete files")
		return
	}
	r.Blocked(name, err.Error(), err)
}
