package inventory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A Declaration is what the manager was told about one job. The zero Declaration declares nothing.
type Declaration struct {
	declared.Service
	// Raced says that the last run failed on this job with the restart race's errors.
	Raced bool

	label string
	// domain is empty unless the name was given as DOMAIN/LABEL.
	domain launchd.Domain
}

// RaceErrors are what Puppet logs when it meets the store in the middle of a
// save: the first two up to 5.5.6, in each Ruby's wording, and the third since.
var RaceErrors = lazy.Regexp("Cannot parse a NULL or zero-length data|undefined method [`']\\[\\]=' for nil|" +
	"Unable to read overrides plist")

// racedInRestart leaves out Puppet's first look at a service, which reads the
// store whatever is declared: that job may be disabled on purpose.
func racedInRestart(e declared.Event) bool {
	firstLook := strings.Contains(e.Message, "Could not evaluate") || strings.HasPrefix(e.Message, "Unable to read overrides plist")
	return RaceErrors().MatchString(e.Message) && !firstLook
}

func declarationsIn(state *declared.State) []Declaration {
	showsRace := func(s declared.Service) bool {
		return slices.ContainsFunc(s.Events, func(e declared.Event) bool { return RaceErrors().MatchString(e.Message) })
	}
	// An error that names no resource may be about any job that was left disabled.
	unattributed := state.LastRun != nil && slices.ContainsFunc(state.LastRun.Errors, RaceErrors().MatchString) &&
		!slices.ContainsFunc(state.Services, showsRace)

	var all []Declaration
	for _, s := range state.Services {
		d := Declaration{Service: s, label: s.Name, Raced: showsRace(s) || unattributed}
		if target, err := launchd.ParseTarget(s.Name); err == nil {
			d.domain, d.label = target.Domain, target.Label
		}
		if d.Ensure == "" && slices.ContainsFunc(s.Events, racedInRestart) {
			d.Ensure = declared.Running // Puppet restarts only what it found running
		}
		all = append(all, d)
	}
	return all
}

// Exists reports whether anything is declared.
func (d Declaration) Exists() bool { return d.label != "" }

// Traits are those of its manager.
func (d Declaration) Traits() declared.Traits { return managers.Of(d.Manager).Traits() }

// Snippet writes the declaration, changed, in its manager's language.
func (d Declaration) Snippet(change declared.Change) declared.Snippet {
	return managers.Of(d.Manager).ServiceSnippet(d.Service, change)
}

// NamesDomain reports whether it was given as DOMAIN/LABEL.
func (d Declaration) NamesDomain() bool { return d.domain != "" }

// namesALabel is false where the name may be a mere title, or that of something launchd does not run.
func (d Declaration) namesALabel() bool {
	otherProvider := d.Traits().ListsLaunchd && cmp.Or(d.Provider, "launchd") != "launchd"
	return !d.TitleOnly && !otherProvider
}

// Running reports whether the job is declared so.
func (d Declaration) Running() bool { return d.Ensure == declared.Running }

// Disabled reports whether an override that disables the job is meant. Puppet's
// way of stopping a job leaves one.
func (d Declaration) Disabled() bool {
	if d.Enable == "" {
		return d.Ensure == declared.Stopped
	}
	return d.Enable != declared.Enabled
}

// Enabled reports whether no override may disable the job.
func (d Declaration) Enabled() bool { return d.Wanted() && !d.Disabled() }

// Wanted reports whether the job must be able to run.
func (d Declaration) Wanted() bool { return d.Running() || d.Enable == declared.Enabled }

// HasOwnCheck reports whether the manager runs a command or searches ps, in place of asking launchd.
func (d Declaration) HasOwnCheck() bool {
	given := d.NoStatus || d.Status != "" || d.Opaque
	return given && !d.Traits().FindsJobByFile
}

// ofSystem reports whether the job is looked for in the system domain, whatever its file.
func (d Declaration) ofSystem() bool {
	return d.domain == launchd.System || d.domain == "" && d.Traits().ListsLaunchd
}

// String gives the "declared" account: "running, enabled (Service[app], site.pp:3)".
func (d Declaration) String() string {
	enable := map[declared.Enable]string{declared.Enabled: "enabled", declared.Disabled: "disabled", declared.Masked: "disabled"}[d.Enable]
	state := strings.Trim(string(d.Ensure)+", "+enable, ", ")
	if origin := d.Origin.String(); origin != "" {
		return cmp.Or(state, "managed") + " (" + origin + ")"
	}
	return state
}
