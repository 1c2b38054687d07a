// Package systemd asks systemd about its units, through systemctl.
package systemd

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
)

// A Unit is what `systemctl show` says of one unit. The fields carry the names
// and words of org.freedesktop.systemd1(5).
type Unit struct {
	ID    string
	Names []string
	// Brief says that only its states, and what [Files.Services] reads, are known.
	Brief bool

	LoadState, ActiveState, SubState, UnitFileState string
	// Result says why it last failed: "exit-code", "start-limit-hit", "protocol".
	Result string
	// ConditionFailed and AssertFailed say that a Condition…= or an Assert…= kept it
	// from starting, and ConditionsMet that its last start got past them all.
	ConditionFailed, AssertFailed, ConditionsMet bool
	// NeedsReload says that its files have changed since systemd read them.
	NeedsReload bool
	// Before235 says that systemd is older than that, as on RHEL 7. It counts no Restarts, and rejects
	// RuntimeDirectoryPreserve= and a RuntimeDirectory= of more than one level.
	Before235 bool
	// Respawns says that it has a Restart=.
	Respawns bool
	// RefusesStart says that only another unit may start it.
	RefusesStart bool
	// TriggeredBy are the sockets, timers and paths that start it when it is needed.
	TriggeredBy []string
	// Queued says that a job is waiting to start or stop it, as during a boot.
	Queued bool

	// Requires holds what it is bound to as well.
	Requires, Requisite, Wants, After []string

	// NeededBy are the units that are stopped with it.
	NeededBy []string
	// Memory is what its processes use, in bytes; 0 if that is not counted.
	Memory uint64

	// DropInPaths are in the order in which they apply.
	DropInPaths              []string
	FragmentPath, SourcePath string
	Type                     string
	RemainAfterExit          bool
	User, Group              string
	PIDFile                  string
	WorkingDirectory         string
	// FolderOptional says that it starts without that, and DynamicUser that systemd makes its User.
	FolderOptional, DynamicUser bool
	// EnvironmentFiles are those that must exist.
	EnvironmentFiles []string
	// OwnRoot says that its paths lie in a RootDirectory= or a RootImage=.
	OwnRoot, PrivateTmp bool
	RuntimeDirectory    []string
	// Program is ExecStart's first word, and CommandLine all of it. That may hold
	// secrets: it is matched against, and never shown.
	Program, CommandLine string
	// Prepares says that it has an ExecStartPre.
	Prepares bool
	// Reloads says that it has an ExecReload, and Reloaded that this has run.
	// systemd forgets the latter when it reads its units again.
	Reloads, Reloaded bool
	// ReloadFailed says that the last one did.
	ReloadFailed bool

	// LastPID is that of its main process, even once that has ended.
	MainPID, LastPID int
	Restarts         int
	// Exit is how its main process, or else its start command, last ended.
	Exit Exit
	// Started and Exited are when its main process did so, since boot; 0 is never.
	Started, Exited time.Duration
	// FailedCommand is one around ExecStart=, or one of several in it, that failed; the zero value if none did.
	FailedCommand Command
	// Began is when its last start began, Entered and Left when it last became and
	// ceased to be active, and Changed when it came to its SubState; all since boot.
	Began, Entered, Left, Changed time.Duration
	// Commanding says that one of its Exec…= commands is running.
	Commanding bool
}

// Found reports whether there is such a unit.
func (u *Unit) Found() bool { return u != nil && u.LoadState != "not-found" }

// Unloadable reports whether systemd rejects the unit's files.
func (u *Unit) Unloadable() bool { return u.LoadState == "bad-setting" || u.LoadState == "error" }

// Generated reports whether systemd made the unit from an init script.
func (u *Unit) Generated() bool { return u != nil && path.Base(path.Dir(u.SourcePath)) == "init.d" }

// Active reports whether `systemctl is-active` exits 0, which every manager takes for "running".
func (u *Unit) Active() bool {
	return slices.Contains([]string{"active", "reloading", "refreshing"}, u.ActiveState)
}

// Failed reports whether `systemctl is-failed` exits 0.
func (u *Unit) Failed() bool { return u.ActiveState == "failed" }

// Inactive reports whether it is at rest, and has not failed.
func (u *Unit) Inactive() bool { return u.ActiveState == "inactive" }

// StartsAtBoot reports whether it is enabled, or has a link that leads to it.
func (u *Unit) StartsAtBoot(links func() Links) bool {
	return u.LoadState != "masked" && (u.UnitFileState == "enabled" || links().Has(u.ID))
}

// Definition returns the files that make the unit: its own or its init script, and its drop-ins.
func (u *Unit) Definition() []string {
	own := u.FragmentPath
	if u.Generated() {
		own = u.SourcePath
	}
	return slices.DeleteFunc(append([]string{own}, u.DropInPaths...), func(file string) bool { return file == "" })
}

// OnDemand reports whether something starts it when it is needed.
func (u *Unit) OnDemand() bool { return len(u.TriggeredBy) > 0 || u.Type == "dbus" }

// HitStartLimit reports whether systemd has given up on it. Version 219 has the shorter word.
func (u *Unit) HitStartLimit() bool {
	return u.Result == "start-limit-hit" || u.Result == "start-limit"
}

// Changing reports whether the unit is on its way up or down.
func (u *Unit) Changing() bool {
	return u.ActiveState == "activating" || u.ActiveState == "deactivating" || u.ActiveState == "reloading"
}

// AwaitsRestart reports whether systemd is waiting out the unit's RestartSec=.
func (u *Unit) AwaitsRestart() bool { return strings.HasPrefix(u.SubState, "auto-restart") }

// State is the unit's state as `systemctl status` words it: "active (exited)".
func (u *Unit) State() string {
	if u.SubState == u.ActiveState {
		return u.ActiveState
	}
	return u.ActiveState + " (" + u.SubState + ")"
}

// Killed reports whether its main process got SIGKILL, and not from systemd for being too slow.
func (u *Unit) Killed() bool { return u.Exit.Signal == Kill && u.Result != "timeout" }

// CameUp reports whether its last start got as far as making it active.
func (u *Unit) CameUp() bool { return u.Entered > 0 && u.Entered >= u.Began }

// Life is how long its last run lasted, once that is over.
func (u *Unit) Life() time.Duration {
	if u.Started > 0 && u.Exited >= u.Started {
		return u.Exited - u.Started
	}
	return max(u.Left-u.Entered, 0)
}

// WasStopped reports whether its main process ended because systemd was stopping the
// unit. The exit status cannot tell: Java answers SIGTERM with 143. The order can.
func (u *Unit) WasStopped() bool {
	outlivedItsUnit := u.CameUp() && u.Left >= u.Entered && u.Exited > u.Left
	return outlivedItsUnit && u.Result != "watchdog" && u.Result != "oom-kill"
}

// Lingered returns how long processes outlasted the start of a unit that is "active
// (exited)". systemd moves a forking unit there from "running" when the last one ends, and
// at once if the start left none. The end of a reload looks the same: see Reloads.
func (u *Unit) Lingered() time.Duration {
	if u.Type != "forking" || u.Reloaded {
		return 0
	}
	return max(u.Changed-u.Entered, 0)
}

// Script returns the program that ExecStart tells to "start", as an init script is
// told, even through a shell or service(8); "" if it does no such thing.
func (u *Unit) Script() string {
	words := strings.FieldsFunc(u.CommandLine, func(r rune) bool { return strings.ContainsRune(" \t'\";", r) })
	switch i := slices.Index(words, "start"); {
	case i >= 2 && (path.Base(words[i-2]) == "service" || path.Base(words[i-2]) == "invoke-rc.d"):
		return "/etc/init.d/" + words[i-1]
	case i >= 1 && path.IsAbs(words[i-1]):
		return words[i-1]
	}
	return ""
}

// fileTools are given pidfiles that are not their own.
var fileTools = strings.Fields("rm touch install chown chgrp chmod test cat find kill pkill")

// NamedPidfile returns the first *.pid file on its command line; "" if there is none.
func (u *Unit) NamedPidfile() string {
	if slices.Contains(fileTools, path.Base(u.Program)) {
		return ""
	}
	for word := range strings.FieldsFuncSeq(u.CommandLine, func(r rune) bool { return strings.ContainsRune(" =>'\";", r) }) {
		if path.IsAbs(word) && path.Ext(word) == ".pid" {
			return word
		}
	}
	return ""
}

// Holds reports whether a process in this control group belongs to the unit.
func (u *Unit) Holds(cgroup string) bool { return host.UnitOf(cgroup) == u.ID }

// IsPart reports whether a unit does a service's work: as its instance, such as
// postgresql@15-main, or as its socket. Either name may lack ".service".
func IsPart(unit, service string) bool {
	stem := strings.TrimSuffix(service, ".service")
	return strings.HasPrefix(unit, stem+"@") || unit == stem+".socket"
}

// UnitName returns the unit that a service's or script's name stands for.
func UnitName(service string) string {
	switch path.Ext(service) {
	case ".service", ".socket", ".timer", ".path", ".target", ".mount", ".automount", ".swap", ".slice":
		return service
	}
	return strings.TrimSuffix(service, ".sh") + ".service"
}
