package systemd

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// This file judges declarations that the unit can never meet, or not until systemd is reloaded.

func (f facts) wantsEnable() declared.Enable {
	if f.Declared == nil {
		return ""
	}
	return f.Declared.Enable
}

// wanted reports whether it is declared running, or enabled.
func (f facts) wanted() bool {
	return f.Wants() == declared.Running || f.wantsEnable() == declared.Enabled
}

// reliedOn reports whether it is declared running, to a manager that goes by systemd's answer.
func (f facts) reliedOn() bool { return f.Wants() == declared.Running && f.Declared.Status == "" }

func (f facts) masked() {
	if f.Unit.LoadState != "masked" || !f.wanted() {
		return
	}
	found := f.report(masked, finding.Warning)
	found.Summary = fmt.Sprintf("%s is masked, so it cannot be started or enabled as declared.", f.Unit.ID)
	found.Actual, found.Wrong = "masked", finding.Declared
	found.Evidence = []string{"Ansible fails on a masked unit. Puppet unmasks it first, overruling whoever masked it."}
	found.Fixes = []finding.Fix{finding.Advice("Find out why it was masked; then unmask it, or stop declaring it", "").
		WithSnippet("sh", quote.Shell("systemctl", "unmask", "--", f.Unit.ID))}
}

func (f facts) enableUnreachable() {
	want, state := f.wantsEnable(), f.Unit.UnitFileState
	inMasksPlace := want == declared.Masked && f.Unit.LoadState != "masked" &&
		strings.HasSuffix(path.Dir(f.Unit.FragmentPath), "/etc/systemd/system")
	hasNoSwitch := want != "" && want != declared.Masked && (state == "static" || state == "indirect")
	if !inMasksPlace && !hasNoSwitch {
		return
	}
	found := f.report(enableUnreachable, finding.Warning)
	found.Declared = f.Declared.SaysEnable()
	found.Seen, found.Wrong = "`systemctl is-enabled` says "+state, finding.Declared
	if inMasksPlace {
		found.Summary = fmt.Sprintf("%s cannot be masked: its own file lies where the mask would go.", f.Unit.ID)
		found.Actual = "not masked: " + f.Unit.FragmentPath + " is the unit itself"
		found.Fixes = []finding.Fix{finding.Advice("Move the unit's file to /usr/local/lib/systemd/system first",
			"Do not force the mask: that destroys the only copy of the unit.")}
		return
	}
	found.Summary = fmt.Sprintf("%s is %s, so `%s` can change nothing.", f.Unit.ID, state, f.Declared.Setting("enable", string(want)))
	found.Actual = state + ": another unit starts it when it is needed"
	if !slices.ContainsFunc(f.Declared.Events, func(e declared.Event) bool { return e.Property == "enable" }) {
		found.Severity = finding.Note // the manager holds it in sync
	}
	found.Fixes = []finding.Fix{finding.Advice("Take "+f.Declared.Word("enable")+" out of the declaration",
		"To keep it from starting, mask it, or disable the socket, timer or unit that wants it.")}
}

func (f facts) neverActive() {
	unit := f.Unit
	once, skipped := unit.Type == "oneshot" && !unit.RemainAfterExit, unit.ConditionFailed && !f.conditionsMet
	runOnPurpose := once && f.reliedOn() && f.Declared.Restarted
	if !f.reliedOn() || !unit.Inactive() || !once && !skipped || runOnPurpose {
		return
	}
	found := f.report(neverActive, finding.Warning)
	found.Wrong = finding.Declared
	found.Summary = fmt.Sprintf("%s does its work and ends, so the manager starts it on every run.", unit.ID)
	found.Fixes = []finding.Fix{finding.Advice("Take "+f.Declared.Word("ensure")+
		" out of the declaration, or give the unit RemainAfterExit=yes", "")}
	if len(f.triggers) > 0 {
		found.Fixes = []finding.Fix{finding.Advice("Declare "+strings.Join(f.triggers, " and ")+" running in its place", "That is what starts it.")}
	}
	if skipped {
		found.Summary = fmt.Sprintf("A condition of %s is not met, so each start is skipped, and the manager tries again on every run.", unit.ID)
		f.nameCondition(found, "Meet the condition, or stop declaring the service here")
		return // the service is down, whatever the last run found
	}
	*found = f.Declared.UnlessQuiet(*found)
}

// settingIgnored judges pattern and hasstatus. Misread says that systemd's own answer is wrong.
func (f facts) settingIgnored(misread bool) {
	d := f.Declared
	asksSystemd := d != nil && d.Status == "" && (d.Provider == "" || d.Provider == "systemd")
	if !asksSystemd || d.Pattern == "" && !d.NoStatus {
		return
	}
	found := f.report(settingIgnored, finding.Note)
	if misread {
		found.Severity = finding.Warning
	}
	found.Summary = fmt.Sprintf("`pattern` and `hasstatus` are ignored for %s: the manager only asks `systemctl is-active`.", f.Unit.ID)
	found.Wrong = finding.Declared
	found.Fixes = []finding.Fix{finding.Advice("Take them out of the declaration", "If systemd's answer is not enough, give a `status` command, which is honoured.")}
	if d.Manager != "" && d.Manager != declared.Puppet {
		found.Summary = fmt.Sprintf("%s is ignored for %s: %s only asks systemd.", d.Word("pattern"),
			f.Unit.ID, d.Manager)
		found.Fixes = []finding.Fix{finding.Advice("Take it out of the declaration", "")}
	}
}

func (f facts) noUnit() {
	found := f.report(noUnit, finding.Note)
	if needsStopping := f.Wants() == declared.Stopped && len(f.Main) > 0; f.wanted() || needsStopping {
		found.Severity = finding.Error
	}
	found.Summary = fmt.Sprintf("systemd has made no unit from %s, so no manager can start or stop it.", f.Script.Path)
	found.Seen, found.Wrong = "stopped: systemd knows no such unit", finding.Seen
	if f.generator {
		found.Fixes = append(found.Fixes, reloadSystemd)
	} else {
		found.Evidence = []string{"This systemd has no generator for init scripts."}
	}
	unit := fmt.Sprintf("[Service]\nType=forking\nExecStart=%s start\nExecStop=%[1]s stop\nEnvironment=SYSTEMCTL_SKIP_REDIRECT=1\n", unitWord(f.Script.Path))
	if p := f.Pidfile(); p != nil {
		unit += "PIDFile=" + unitValue(p.Path) + "\n"
	}
	found.Fixes = append(found.Fixes, finding.Advice("Give it a unit of its own", "Save this as /etc/systemd/system/"+f.Unit.ID+". Started by hand, the script would run unsupervised.").
		WithSnippet("ini", unit+"\n[Install]\nWantedBy=multi-user.target\n"))
}

func (f facts) reloadPending() {
	// systemd asks for a reload of any unit that it could not load, and from version 254 of all once one is enabled.
	mayBeSpurious := f.Declared == nil || f.Unit.Unloadable()
	if !f.Unit.NeedsReload || mayBeSpurious && !f.filesChanged {
		return
	}
	found := f.report(reloadPending, finding.Warning)
	if f.Declared == nil && !f.Unit.Active() {
		found.Severity = finding.Note
	}
	found.Summary = fmt.Sprintf("The files of %s have changed since systemd read them, so it still goes by the old settings.", f.Unit.ID)
	found.Actual, found.Fixes = "systemd needs a daemon-reload", []finding.Fix{reloadSystemd}
	found.Fixes[0].Detail += " A daemon that runs takes most settings at its next restart."
}

func (f facts) onDemand() {
	unit, triggers := f.Unit, strings.Join(f.triggers, " and ")
	comesBack := f.Wants() == declared.Stopped && triggers != "" && unit.LoadState != "masked"
	wentIdle := f.reliedOn() && unit.Inactive() && unit.EndedByItself() && (triggers != "" || unit.Type == "dbus")
	if !comesBack && !wentIdle {
		return
	}
	found, starter := f.report(onDemand, finding.Warning), cmp.Or(triggers, "D-Bus")
	found.Summary = fmt.Sprintf(
		"%s ends when it is idle, and %s starts it on demand, so the manager starts it on every run.", unit.ID, starter)
	found.Actual, found.Wrong = starter+" is waiting to start it; the unit is "+unit.State(), finding.Declared
	switch {
	case comesBack:
		found.Summary = fmt.Sprintf("%s is declared stopped, but %s starts it again on demand.", unit.ID, triggers)
		stop := finding.Fix{Title: "Stop " + triggers + " too, for now", Risk: finding.Disruptive, Detail: "If it is enabled, it is back after a reboot."}
		for _, name := range append(slices.Clone(f.triggers), unit.ID) {
			stop.Steps = append(stop.Steps, finding.StopUnit{Unit: name})
		}
		found.Fixes = []finding.Fix{finding.Advice("Declare "+triggers+" stopped and disabled too", "A manager stops only the units that it was told of."), stop}
	case triggers == "":
		found.Fixes = []finding.Fix{finding.Advice("Take "+f.Declared.Word("ensure")+" out of the declaration", "")}
	default:
		found.Fixes = []finding.Fix{finding.Advice("Declare "+triggers+" running in its place", "That is what keeps the service available.")}
	}
}
