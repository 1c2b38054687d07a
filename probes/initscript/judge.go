package initscript

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/service"
)

func judge(f *facts) (r finding.Result) {
	switch {
	case f.UnusedScript != nil:
		r.Skip(f.Name, "systemd uses its own unit, and never this script")
	case f.Script == nil:
		f.judgeAbsent(&r)
	case f.live:
		f.judgeStatus(&r)
	}
	f.judgeRehearsal(&r)
	f.judgeOverride(&r)
	f.judgeBoot(&r)

	for i := range r.Findings {
		f.attach(&r.Findings[i])
	}
	if slices.ContainsFunc(r.Findings, finding.Finding.Matters) || len(r.Unchecked) > 0 {
		r.Checked = nil
	}
	return r
}

// answer is what the exit code of the script's status says.
func (f *facts) answer() service.State { return service.StateOf(f.Status.ByCode()) }

// contradicts reports whether a check is at odds with the process table.
func (f *facts) contradicts(seen service.State) bool { return f.Proven().Contradicts(seen) }

// liesNow reports whether the script has a status action, gets as far as that, and answers wrongly.
func (f *facts) liesNow() bool { return f.contradicts(f.answer()) && !f.lacksStatus() && !f.dormant() }

// bypassed reports whether the manager was told not to ask the script.
func (f *facts) bypassed() bool {
	d := f.Declared
	return d != nil && (d.Status != "" || d.Opaque || f.Check.Search != nil)
}

// unasked reports whether the manager does not ask the script: it was told not to, or it asks systemd.
func (f *facts) unasked() bool {
	asksSystemd := f.Unit.Found() && f.Declared != nil && !f.Check.AsksScript
	return f.bypassed() || asksSystemd
}

// relied reports whether a manager acts on what the script answers.
func (f *facts) relied() bool { return f.Wants() != "" && !f.unasked() }

// dormant reports whether the script leaves at once on purpose: its package was
// removed, or it is switched off. By Debian's convention it then exits 0.
func (f *facts) dormant() bool {
	return f.Shows != service.Running && (f.Removed || f.Script.LeavesEarly)
}

func (f *facts) lacksStatus() bool {
	printsUsage := f.Status != nil && usageWords().Match(f.Status.Output)
	return !f.Script.HasStatus && (!f.Script.LeavesEarly || printsUsage)
}

func (f *facts) judgeStatus(r *finding.Result) {
	switch {
	case f.Status == nil:
		r.Healthy(f.Name, "a one-shot script: it keeps no daemon")
		return
	case f.Status.Err != nil:
		cannotCheck(r, f.Name, f.Status.Err)
		return
	}
	f.judgeConduct(r, f.Status, "`"+f.Script.Path+" status`")
	if f.Status.TimedOut {
		return
	}

	code := f.Status.Code
	outlivedProgram := f.Removed && f.dormant()
	switch truth := f.Proven(); {
	case f.Actual.State == service.Changing,
		f.Script.Flavour == script.OpenRC && slices.Contains([]int{4, 8, 16}, code):
		r.Healthy(f.Name, "it is starting or stopping just now")
	case outlivedProgram && code != 0 && f.Wants() == declared.Running:
		r.Found(f.programMissing())
	case f.dormant() && (!f.relied() || code != 0):
		r.Healthy(f.Name, "it is switched off, or its program is not installed")
	case f.lacksStatus() && !f.dormant():
		r.Found(f.noStatus())
	case f.dormant() && !f.Script.LeavesEarly && !f.Uninstalled():
		r.CannotCheck(f.Name, fmt.Sprintf("`status` exits 0, and %s, which seems to be its daemon, is not installed", f.Program()), nameTheDaemon)
	case code == 0 && f.Actual.State == service.Idle:
		r.Healthy(f.Name, "a one-shot script: it keeps no daemon, and `status` exits 0")
	case errors.Is(f.Actual.Err, service.ErrMayHaveLostDaemon): // the systemd probe says so
	case truth == service.Unknown:
		f.judgeByWords(r)
	case runningIf(code == 0) == truth:
		f.judgeCode(r)
	case code != 0 && f.Partial():
		r.Healthy(f.Name, fmt.Sprintf("only some of its daemons run, and `status` exits %d", code))
	case !f.asManager:
		r.CannotCheck(f.Name, fmt.Sprintf("`status` exits %d for this user though it is %s; root may be told otherwise", code, truth), host.Elevate)
	case f.Status.HeldBack && f.inRehearsal(f.stateNow()) != runningIf(code == 0):
		f.withholdVerdict(r, f.Status, "`"+f.Script.Path+" status`")
	case code == 0 && f.foundOnlyUs():
		r.CannotCheck(f.Name, "`status` searches command lines and finds hostmend's own, which names the service",
			"leave that name out of hostmend's arguments; --config can declare the service")
	case code == 0:
		r.Found(f.falseRunning())
	case f.daemonHidden():
		r.Blocked(f.Name, fmt.Sprintf("`status` exits %d though it is running, but %s", code, shortOfRights), fs.ErrPermission)
	default:
		r.Found(f.falseStopped())
	}
}

// foundOnlyUs reports whether an answer of "running" may come of nothing but hostmend's own command line.
func (f *facts) foundOnlyUs() bool {
	return f.findsUs && !f.wrongWhateverThePidfile() && !slices.ContainsFunc(f.Pidfiles, (*service.Pidfile).Faulty)
}

// daemonHidden reports whether /proc keeps the daemon's executable from us, as it
// does from root in most containers. A check that looks at it then finds no daemon.
func (f *facts) daemonHidden() bool {
	return slices.ContainsFunc(f.Candidates, func(d service.Candidate) bool { return d.ExeDenied })
}

const shortOfRights = "its daemon may not be inspected from here; a manager is misled only if it lacks that right too"

// judgeByWords does what it can without knowing which process is the daemon.
func (f *facts) judgeByWords(r *finding.Result) {
	code, keepsNoDaemon := f.Status.Code, f.Doubt == nil
	answerMatters := !keepsNoDaemon || f.Script.OnlyStatus || f.relied()
	switch {
	case code == 0 && f.Actual.State == service.Stopped && answerMatters:
		r.Found(f.falseRunning())
	case keepsNoDaemon:
		r.Healthy(f.Name, fmt.Sprintf("a one-shot script: it keeps no daemon, and `status` exits %d", code))
	case !errors.Is(f.Doubt, service.ErrUnrecognisable):
		cannotCheck(r, f.Name, fmt.Errorf("`status` exits %d, and whether that is true is unknown: %w", code, f.Doubt))
	case code == 0 && !f.asManager && f.Status.ByWords() == declared.Stopped:
		r.CannotCheck(f.Name, "`status` exits 0 for this user though it says that it is stopped; root may be told otherwise", host.Elevate)
	case code == 0 && f.mentioned:
		r.Healthy(f.Name, "running: `status` exits 0, and a process bears its name")
	case code == 0 && f.Script.Control != "":
		r.Healthy(f.Name, "running, on the word of "+f.Script.Control+": `status` exits 0")
	case code == 0:
		r.CannotCheck(f.Name, fmt.Sprintf("`status` exits 0, but %v", f.Doubt), nameTheDaemon)
	case f.Status.HeldBack && f.Wants() != "":
		f.withholdVerdict(r, f.Status, "`"+f.Script.Path+" status`")
	case f.Actual.State == service.Running && f.Status.ByWords() == declared.Running:
		r.Found(f.falseStopped())
	case f.mentioned && f.Wants() != "":
		r.CannotCheck(f.Name, fmt.Sprintf("`status` exits %d, but %v", code, f.Doubt), nameTheDaemon)
	default:
		r.Healthy(f.Name, fmt.Sprintf("stopped, on the script's word: `status` exits %d, and the script names no process to look for", code))
	}
}

const nameTheDaemon = "name its pidfile and program under `pidfiles` in the config file"

// lie starts the finding for an answer that is wrong now.
func (f *facts) lie(rule finding.Rule) finding.Finding {
	found := f.Finding(rule, f.Name, finding.Warning)
	found.Seen, found.Wrong = f.Status.Seen(), finding.Seen
	if f.relied() {
		found.Seen = f.Seen.Says
	}
	if f.relied() && f.readsAs(f.Proven(), f.Status.Code, f.Status.Stdout) {
		found.Severity, found.Wrong, found.Explains, found.Evidence = finding.Note, "", 0, []string{f.whoIsFooled()}
		return found
	}
	switch {
	case f.bypassed():
		found.Severity = finding.Note
		found.Evidence = append(found.Evidence, "The manager was told not to ask this script.")
	case f.unasked():
		found.Severity = finding.Note
		found.Evidence = append(found.Evidence, "On this host the manager asks systemd, and not this script.")
	case f.AtOdds():
		found.Severity = finding.Error
	}
	found.Evidence = append(found.Evidence, f.whoIsFooled())
	switch {
	case f.wrongWhateverThePidfile():
		found.Depth = finding.Beside
	case f.fooledByReusedPID():
		// The pidfile's finding has today's outage. That most scripts believe any live PID is a note beside it.
		found.Severity, found.Explains = finding.Note, 0
	}
	return found
}

func (f *facts) falseRunning() finding.Finding {
	found := f.lie(falseRunning)
	found.Summary = fmt.Sprintf("%s is not running, but its `status` exits 0, so %s.", f.Name,
		f.consequence(service.Running))
	if f.dormant() && f.Script.LeavesEarly {
		why := cmp.Or(f.Script.Missing, f.Program()) + " is missing"
		if !f.Removed && f.Script.Missing == "" {
			why = cmp.Or(f.Script.Switch, "a setting") + " switches it off"
		}
		found.Evidence = append(found.Evidence, "The script exits before it looks at its argument, because "+why+".")
	}
	if f.Status.ByWords() == declared.Stopped {
		found.Evidence = append(found.Evidence, "Its own words say that it is stopped.")
	}
	if f.believesAnyPidfile() && f.pidfileFaulty() {
		found.Evidence = append(found.Evidence, "It believes any pidfile. Removing this one helps only until the next crash.")
	}
	return found
}

func (f *facts) falseStopped() finding.Finding {
	found := f.lie(falseStopped)
	found.Summary = fmt.Sprintf("%s is running, but its `status` exits %d, so %s.", f.Name, f.Status.Code,
		f.consequence(service.Stopped))
	if p := f.Pidfile(); p != nil && p.Condition == service.Alive {
		found.Evidence = append(found.Evidence, p.Path+" is right, so the script's own test of the process is at fault. Do not remove the pidfile.")
	}
	return found
}

func (f *facts) noStatus() finding.Finding {
	found := f.Finding(noStatus, f.Name, finding.Note)
	found.Seen = f.Status.Seen()
	found.Summary = fmt.Sprintf("%s has no `status` action, so it exits %d whatever the daemon does.",
		f.Name, f.Status.Code)
	seen := runningIf(f.Status.Code == 0)
	wrong := f.contradicts(seen)
	if wrong {
		found.Wrong = finding.Seen
	} else {
		found.Explains = 0
	}
	misleads := f.relied() && (wrong || string(f.Wants()) != seen.String())
	hidesOutage := wrong && seen == service.Running && !f.unasked()
	if misleads || hidesOutage {
		found.Severity = finding.Warning
		found.Summary = fmt.Sprintf("%s has no `status` action and always exits %d, so %s.", f.Name,
			f.Status.Code, f.consequence(seen))
	}
	return found
}

// judgeCode looks closer at an answer that is right as far as zero or not goes.
func (f *facts) judgeCode(r *finding.Result) {
	code := f.Status.Code
	r.Healthy(f.Name, fmt.Sprintf("%s, and `status` exits %d", f.Proven(), code))
	found := f.Finding(wrongCode, f.Name, finding.Note)
	found.Seen = f.Status.Seen()

	by, read := f.byWords()
	switch {
	case f.Status.HeldBack:
		return
	case read != f.Proven():
		found.Summary = fmt.Sprintf("%s is %s, but %s reads its answer (exit %d, and its words) as %s.",
			f.Name, f.Proven(), by, code, read)
		found.Evidence = []string{"Puppet and Chef only ask whether the code is zero, and are not misled."}
		if f.relied() && (f.Check.ReadsWords || f.Declared.Manager == "") {
			found.Severity, found.Wrong = finding.Warning, finding.Seen
			found.Seen = fmt.Sprintf("%s, to %s", read, by)
		}
	case f.Proven() == service.Stopped && !f.rightWhenStopped(code):
		found.Summary = fmt.Sprintf("%s is stopped, but its `status` exits %d where the LSB says 3.", f.Name, code)
		found.Evidence = []string{"Puppet and Chef only ask whether the code is zero, and Ansible knows this one. Pacemaker takes it for a failed resource."}
	default:
		return
	}
	if !f.pidfileFaulty() {
		found.Explains = 0
	}
	r.Found(found)
}

func (f *facts) rightWhenStopped(code int) bool {
	switch p := f.Pidfile(); {
	case code == 3, code == 2: // 2 tells of a lock file, which only the script knows
		return true
	case f.Script.Flavour == script.OpenRC:
		return code == 32 || code == 64 // crashed, or its supervisor has
	case p != nil && p.Condition != service.Missing:
		return code == 1 || code == 4 && p.Condition == service.Invalid
	}
	return false
}
