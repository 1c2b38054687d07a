package systemd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/service"
)

// This file judges a PIDFile= that systemd cannot use.

// realPidfile looks for the file that the daemon writes in place of its PIDFile=.
func (c *collector) realPidfile(svc *service.Service) string {
	named, err := c.Host.Files.Resolve(svc.Unit.PIDFile)
	switch p := svc.Pidfile(); {
	case err != nil, p.Path == named && p.Condition == service.Alive:
		return ""
	case p.Path != named && svc.Script != nil:
		return p.Path // the script's own
	}
	var guesses []string
	for _, p := range c.leftovers {
		if p.Condition == service.Alive && svc.Unit.Holds(c.Host.Kernel.Cgroup(p.Process.PID)) {
			return p.Path
		}
		if p.Condition == service.Stale && strings.Contains(p.Path[len(c.Host.Prefix):], svc.Name) {
			guesses = append(guesses, p.Path)
		}
	}
	if word := svc.Unit.NamedPidfile(); word != "" {
		if told, err := c.Host.Files.Resolve(word); err == nil && told != named {
			return told
		}
	} else if len(guesses) == 1 {
		return guesses[0]
	}
	return ""
}

// awaitsPidfile reports whether a start has failed, or is stuck, for want of the PIDFile=.
func (f facts) awaitsPidfile() bool {
	unit := f.Unit
	if unit.PIDFile == "" || unit.Type != "forking" {
		return false
	}
	stuck := unit.ActiveState == "activating" && unit.SubState == "start" && !unit.Commanding
	exitForgotten := !unit.Exit.Ended && f.realPidfile != "" // as after a reload
	forked := unit.Exit == systemd.CleanExit || exitForgotten
	if stuck {
		return f.realPidfile != "" || f.uptime-unit.Began > systemd.ShortLife
	}
	gaveUp := unit.Result == "timeout" || unit.Result == "protocol"
	return !unit.Active() && gaveUp && forked
}

func (f facts) pidfileRefused() {
	p := f.Pidfile()
	if p == nil || !errors.Is(p.Err, host.ErrUntrusted) || f.Unit.PIDFile == "" {
		return
	}
	found := f.report(pidfileRefused, finding.Error)
	found.Summary = fmt.Sprintf("The PIDFile= of %s is reached through a link that another user controls, which systemd does not trust.", f.Unit.ID)
	if !f.awaitsPidfile() && !f.Unit.Failed() {
		found.Severity, found.Explains = finding.Note, 0
	}
	found.Evidence = []string{p.Why + "."}
	found.Fixes = []finding.Fix{finding.Advice("Have the daemon write its pidfile under /run",
		"Then give the unit that path, with `systemctl edit "+f.Unit.ID+"`. Do not change the owner of the data folder.").
		WithSnippet("ini", fmt.Sprintf("[Service]\nRuntimeDirectory=%s\nPIDFile=/run/%[1]s/%[1]s.pid\n", f.Name))}
}

func (f facts) pidfileWrong() {
	failing := f.awaitsPidfile()
	diedEarlier := f.realPidfile == "" && f.cause.Known() // the daemon gave up before it got that far
	latent := f.realPidfile != "" && (f.Unit.Active() || f.Starts().Script != nil)
	if diedEarlier || !failing && !latent {
		return
	}
	found := f.report(pidfileWrong, finding.Error)
	if !failing {
		found.Severity, found.Explains = finding.Warning, 0
	}
	if f.Unit.Type != "forking" {
		found.Severity = finding.Note // only a forking unit needs it
	}
	wrong := f.journal.PidfileComplaint() // systemd removes the file when it gives up, and then only its journal tells
	if p := f.Pidfile(); p != nil && p.Faulty() {
		wrong = p.Why
	}
	switch {
	case f.realPidfile != "":
		found.Summary = fmt.Sprintf("%s looks for its pidfile at %s, but the daemon writes %s.", f.Unit.ID, f.Unit.PIDFile, f.realPidfile)
		found.Fixes = []finding.Fix{f.add(dropIn{
			name: "pidfile", title: "Point " + f.Unit.ID + " at " + f.realPidfile, settings: []string{"PIDFile=" + f.realPidfile}, restart: failing,
		})}
	case wrong != "":
		found.Summary = fmt.Sprintf("%s is written, but systemd cannot use it (%s), and so %s fails to start.", f.Unit.PIDFile, wrong, f.Unit.ID)
		found.Fixes = []finding.Fix{finding.Advice("Have the daemon's own PID written there, once it has forked",
			"A launcher's PID, or `$$` in a script, names a process that ends. With PIDFile= empty, systemd guesses the main process.")}
	default:
		found.Summary = fmt.Sprintf("%s waits for %s, which the daemon does not write, and so its start fails.", f.Unit.ID, f.Unit.PIDFile)
		found.Fixes = []finding.Fix{finding.Advice("Find where the daemon writes its PID, and name that in PIDFile=",
			"Use `systemctl edit "+f.Unit.ID+"`. With PIDFile= empty, systemd guesses the main process.")}
	}
}
