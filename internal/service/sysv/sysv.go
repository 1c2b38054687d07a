// Package sysv is the init system that runs the scripts in /etc/init.d, and knows nothing of what
// comes of them. It also stands for OpenRC, and for a container with no init system at all.
package sysv

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/setup"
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
	sc, atBoot := svc.Script, action == finding.Enable || action == finding.Disable
	switch {
	case sc == nil, atBoot && i.runlevels().tool == "":
	case atBoot:
		return service.Undoable("", finding.SetBoot{
			Tool: i.runlevels().tool, Name: svc.Name, Enable: action == finding.Enable,
		})
	case svc.Unfit != nil:
		return finding.Advice("Check who can write "+sc.Path+" and the files that it reads",
			"hostmend does not run it: "+svc.Unfit.Error()+".")
	case action == finding.Stop:
		return GuardStop(svc, finding.RunScript{Path: sc.Path, Action: "stop"})
	case svc.HeldBy() != "":
		return finding.Advice("Check "+svc.HeldBy(), "That is what keeps the script from starting its daemon.")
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
			return finding.Advice("Correct or remove "+p.Path+", then stop the service",
				"Its stop action would signal whatever that file names.")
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

// Describe implements [service.Init].
func (i *Init) Describe(_ context.Context, svc *service.Service) (d service.Description) {
	d.Launch = setup.Launch{
		Name: svc.Name, Program: svc.Program(), CommandLine: svc.Program() + " " + strings.Join(svc.Args, " "),
	}
	if svc.Script == nil {
		return d
	}
	d.Definition = []string{svc.Script.Path}
	// A name such as $network is a stage of the boot, and no service.
	isStage := func(name string) bool { return strings.HasPrefix(name, "$") }
	d.Needs = slices.DeleteFunc(slices.Clone(svc.Script.Requires), isStage)
	d.NeededBy = i.neededBy(svc)
	return d
}

// neededBy reads every script's header, since a survey of one service has read no other script.
func (i *Init) neededBy(svc *service.Service) (names []string) {
	const largest = 1 << 20
	files, dir := i.survey.Host.Files, path.Dir(svc.Script.Path)
	entries, _ := files.ReadDir(dir) // the survey tells what cannot be read
	isIt := func(name string) bool { return name == svc.Name || slices.Contains(svc.Script.Provides, name) }
	for _, entry := range entries {
		content, _ := files.ReadFile(path.Join(dir, entry.Name()), largest)
		if _, never := script.NeverRun(entry.Name(), nil); !never &&
			slices.ContainsFunc(script.Requires(content), isIt) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// ReadBoot goes by the links to a service's script.
func (i *Init) ReadBoot(svc *service.Service) {
	switch svc.Boot.Starts = i.runlevels().started[svc.Name]; {
	case svc.Boot.Starts:
		svc.Boot.Enabled = declared.Enabled
	case i.runlevels().known:
		svc.Boot.Enabled = declared.Disabled
	}
}

// booting reports whether init is still working through a runlevel's scripts.
func (i *Init) booting() bool {
	const longestBoot = 10 * time.Minute
	return i.survey.Table != nil && slices.ContainsFunc(i.survey.Table.All(), func(p host.Process) bool {
		return p.Parent == 1 && p.Age < longestBoot && slices.Contains([]string{"rc", "rcS", "openrc"}, p.Name)
	})
}

// runlevels is which scripts init starts at boot.
type runlevels struct {
	// known says that the host has runlevel folders.
	known   bool
	started map[string]bool
	// tool changes the links; empty if none is installed.
	tool string
}

func readRunlevels(h *host.Host) runlevels {
	levels := runlevels{started: map[string]bool{}}
	const folders = "rcS.d rc2.d rc3.d rc4.d rc5.d runlevels/sysinit runlevels/boot runlevels/default"
	for dir := range strings.FieldsSeq(folders) {
		links, err := h.Files.ReadDir(h.System("/etc/" + dir))
		levels.known = levels.known || err == nil
		for _, link := range links {
			if name := link.Name(); path.Ext(dir) != ".d" {
				levels.started[name] = true // OpenRC's links bear the script's own name
			} else if len(name) > 3 && name[0] == 'S' {
				levels.started[name[3:]] = true
			}
		}
	}
	for tool := range strings.FieldsSeq("/usr/sbin/update-rc.d /sbin/chkconfig /usr/sbin/chkconfig /sbin/rc-update") {
		if _, err := h.Files.Stat(h.System(tool)); err == nil {
			levels.tool = cmp.Or(levels.tool, h.System(tool))
		}
	}
	return levels
}
