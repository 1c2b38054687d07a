// Package probes runs the probes and merges what they find.
package probes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/probes/agent"
	"github.com/hostmend/hostmend/probes/initscript"
	"github.com/hostmend/hostmend/probes/launchd"
	"github.com/hostmend/hostmend/probes/msi"
	"github.com/hostmend/hostmend/probes/packages"
	"github.com/hostmend/hostmend/probes/pidfile"
	"github.com/hostmend/hostmend/probes/run"
	"github.com/hostmend/hostmend/probes/service"
	"github.com/hostmend/hostmend/probes/share"
	"github.com/hostmend/hostmend/probes/systemd"
	"github.com/hostmend/hostmend/probes/working"
)

//go:generate go test -run=Current . -update

// All returns every probe.
func All() []probe.Probe {
	return []probe.Probe{
		pidfile.Probe,
		initscript.Probe,
		systemd.Probe,
		launchd.Probe,
		msi.Probe,
		share.Probe,
		service.Probe,
		working.Probe,
		packages.Probe,
		run.Probe,
		agent.Probe,
	}
}

// Named returns the probes with these names, or all of them for no names.
func Named(names ...string) ([]probe.Probe, error) {
	all := All()
	known := namesOf(all)
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no probe %q: choose from %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(all, func(p probe.Probe) bool { return len(names) > 0 && !slices.Contains(names, p.Name) }), nil
}

// LeftOut names the probes that apply to a system and are not among those chosen.
func LeftOut(chosen []probe.Probe, system string) []string {
	return namesOf(slices.DeleteFunc(All(), func(p probe.Probe) bool {
		return slices.Contains(namesOf(chosen), p.Name) || cmp.Or(p.System, system) != system
	}))
}

// Rule returns the rule with this code, and the probe that owns it.
func Rule(code string) (finding.Rule, probe.Probe, bool) {
	for _, p := range All() {
		if i := slices.IndexFunc(p.Rules, func(r finding.Rule) bool { return r.Code == code }); i >= 0 {
			return p.Rules[i], p, true
		}
	}
	return finding.Rule{}, probe.Probe{}, false
}

func namesOf(probes []probe.Probe) []string {
	names := make([]string, len(probes))
	for i, p := range probes {
		names[i] = p.Name
	}
	return names
}
