// Package sysv is the init system that runs the scripts in /etc/init.d, and knows nothing of what
// comes of them. It also stands for OpenRC, and for a container with no init system at all.
package sysv

import (
	"context"
	"slices"
	"sync"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service"
)

// Init implements [service.Init]. systemd's has one for the scripts that it runs.
type Init struct {
	survey    *service.Survey
	runlevels func() runlevels
}

// New returns the Init of a survey.
func New(s *service.Survey) *Init {
	return &Init{survey: s, runlevels: sync.OnceValue(func() runlevels { return readRunlevels(s.Host) })}
}

// Discover implements [service.Init].
func (i *Init) Discover(ctx context.Context) error {
	s := i.survey
	i.AddScripts(ctx, i.ListScripts(), func(string) bool { return true })
	i.AddDeclared()
	for _, svc := range s.Services {
		if svc.Declared == nil {
			continue
		}
		svc.Check = managers.Of(svc.Declared.Manager).Check(*svc.Declared, false)
		if svc.Check.AsksScript = true; svc.Script != nil {
			continue
		}
		svc.Near = i.NearName(svc.Name, nil)
		if _, err := s.Host.Files.Stat(s.Host.System("/etc/init/" + svc.Name + ".conf")); err == nil {
			s.Passed = append(s.Passed, finding.Check{Subject: svc.Name, Detail: "an upstart job, which needs no init script"})
		}
	}
	return nil
}

// Refresh implements [service.Init]. There is nobody to ask.
func (*Init) Refresh(context.Context, []*service.Service) {}

// Control implements [service.Init].
func (i *Init) Control(svc *service.Service, action finding.Action) finding.Fix {
	sc := svc.Script
	switch {
	case sc == nil:
		return finding.Fix{}
	case action == finding.Enable || action == finding.Disable:
		if i.runlevels().tool == "" {
			return finding.Fix{}
		}
		return service.Undoable("", finding.SetBoot{
			Tool: i.runlevels().tool, Name: svc.Name, Enable: action == finding.Enable,
		})
	case svc.Unfit != nil:
		return finding.Advice("See to "+sc.Path, "hostmend does not run it: "+svc.Unfit.Error()+".")
	case action == finding.Stop:
		return GuardStop(svc, finding.RunScript{Path: sc.Path, Action: "stop"})
	case svc.HeldBy() != "":
		return finding.Advice("See to "+svc.HeldBy(), "That is what keeps the script from starting its daemon.")
	case action == finding.Start:
		last := finding.LastLife{Died: slices.ContainsFunc(svc.Pidfiles, (*service.Pidfile).Faulty)}
		return service.Change(finding.RunScript{Path: sc.Path, Action: "start", LastLife: last})
	case action == finding.Restart, action == finding.Reload: // each signals what the pidfile names
		return GuardStop(svc, finding.RunScript{Path: sc.Path, Action: string(action)})
	}
	return finding.Fix{}
}

// GuardStop withholds a stop that would go by a pidfile which names an unrelated process, or every process.
func GuardStop(svc *service.Service, stop finding.Step) finding.Fix {
	for _, p := range svc.Pidfiles {
		if p.Misdirects() || p.Condition == service.Undecided {
			return finding.Advice("See to "+p.Path+", then stop the service", "Its stop action would signal whatever that file names.")
		}
	}
	return service.Change(stop)
}

// Obstacle implements [service.Init].
func (*Init) Obstacle(_ context.Context, svc *service.Service) string {
	if held := svc.Starts().HeldBy(); held != "" {
		return held + " keeps its script from starting anything"
	}
	return ""
}

// Reach implements [service.Init]. A script's header orders the boot, and starts and stops nothing else.
func (*Init) Reach(context.Context, string, finding.Action) ([]service.Effect, error) {
	return nil, nil
}

// scriptProviders are those that need an init script or a unit.
var scriptProviders = []string{"", "debian", "redhat", "init", "openrc", "gentoo", "systemd", "service", "sysvinit"}

// NeedsScript reports whether a manager reaches a service only through an init script or a unit.
func NeedsScript(d *declared.Service) bool {
	ownCheck := d.Status != "" || d.NoStatus || d.Opaque
	selfContained := d.OwnStart && ownCheck && d.Provider != "systemd"
	return slices.Contains(scriptProviders, d.Provider) && !selfContained
}
