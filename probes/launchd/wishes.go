package launchd

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/macos/launchd"
)

// A wish is what the manager was told about one job. The zero wish declares nothing.
type wish struct {
	declared.Service
	label string
	// domain is empty unless the name was given as DOMAIN/LABEL.
	domain launchd.Domain
	// raced says that the last run failed on this job with the restart race's errors.
	raced bool
}

// raceErrors are what Puppet logs when it meets the store in the middle of a
// save: the first two up to 5.5.6, in each Ruby's wording, and the third since.
var raceErrors = regexp.MustCompile("Cannot parse a NULL or zero-length data|undefined method [`']\\[\\]=' for nil|Unable to read overrides plist")

// racedInRestart leaves out Puppet's first look at a service, which reads the
// store whatever is declared: that job may be disabled on purpose.
func racedInRestart(e declared.Event) bool {
	firstLook := strings.Contains(e.Message, "Could not evaluate") || strings.HasPrefix(e.Message, "Unable to read overrides plist")
	return raceErrors.MatchString(e.Message) && !firstLook
}

func wishesIn(state *declared.State) []wish {
	showsRace := func(s declared.Service) bool {
		return slices.ContainsFunc(s.Events, func(e declared.Event) bool { return raceErrors.MatchString(e.Message) })
	}
	// An error that names no resource may be about any job that was left disabled.
	unattributed := state.LastRun != nil && slices.ContainsFunc(state.LastRun.Errors, raceErrors.MatchString) &&
		!slices.ContainsFunc(state.Services, showsRace)

	var wishes []wish
	for _, s := range state.Services {
		w := wish{Service: s, label: s.Name, raced: showsRace(s) || unattributed}
		if target, err := launchd.ParseTarget(s.Name); err == nil {
			w.domain, w.label = target.Domain, target.Label
		}
		if w.Ensure == "" && slices.ContainsFunc(s.Events, racedInRestart) {
			w.Ensure = declared.Running // Puppet restarts only what it found running
		}
		wishes = append(wishes, w)
	}
	return wishes
}

// listed reports whether its manager goes by `launchctl list`, as Puppet does.
func (w wish) listed() bool { return managers.Of(w.Manager).Traits().ListsLaunchd }

func (w wish) exists() bool { return w.label != "" }

// namesALabel is false where the name may be a mere title, or that of something launchd does not run.
func (w wish) namesALabel() bool {
	return !w.TitleOnly && (!w.listed() || w.Provider == "" || w.Provider == "launchd")
}

func (w wish) running() bool { return w.Ensure == declared.Running }

// disabled reports whether an override that disables the job is meant. Puppet's
// way of stopping a job leaves one.
func (w wish) disabled() bool {
	return w.Enable == declared.Disabled || w.Enable == declared.Masked || w.Ensure == declared.Stopped && w.Enable != declared.Enabled
}

func (w wish) enabled() bool { return (w.running() || w.Enable == declared.Enabled) && !w.disabled() }

// wanted reports whether the job must be able to run.
func (w wish) wanted() bool { return w.running() || w.enabled() }

// ofSystem reports whether the job is looked for in the system domain, whatever its file.
func (w wish) ofSystem() bool {
	return w.domain == launchd.System || w.domain == "" && w.listed()
}

// String gives the "declared" account: "running, enabled (Service[app], site.pp:3)".
func (w wish) String() string {
	enable := map[declared.Enable]string{declared.Enabled: "enabled", declared.Disabled: "disabled", declared.Masked: "disabled"}[w.Enable]
	state := strings.Trim(string(w.Ensure)+", "+enable, ", ")
	if origin := w.Origin.String(); origin != "" {
		return cmp.Or(state, "managed") + " (" + origin + ")"
	}
	return state
}
