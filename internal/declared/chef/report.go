package chef

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/declared/source"
)

// A report is what is needed of the JSON handler's. The node's own attributes are never decoded.
type report struct {
	Node struct {
		Name      string
		Automatic struct {
			OS     string
			Family string `json:"platform_family"`
			Init   string `json:"init_package"`
		}
	}
	Success              *bool
	StartTime, Exception string
	// Resources are kept until the node is known, on which their checks depend.
	Resources []*resource
}

// read takes in the members of a document one by one, since a report holds the content of every file.
func (rep *report) read(j *source.JSON) error {
	*rep = report{}
	return j.Each(func(key string) error {
		switch key {
		case "node":
			return j.Decode(&rep.Node)
		case "success":
			return j.Decode(&rep.Success)
		case "start_time":
			return j.Decode(&rep.StartTime)
		case "exception":
			return j.Decode(&rep.Exception)
		case "all_resources":
			return j.Each(func(string) error {
				var one struct {
					Vars resource `json:"instance_vars"`
				}
				rep.Resources = append(rep.Resources, &one.Vars)
				return j.Decode(&one)
			})
		}
		return j.Each(func(string) error { return j.Skip() })
	})
}

// A resource has a member only for the properties that were set.
type resource struct {
	Name, Action source.Words
	Type         string `json:"declared_type"`
	Provider     string
	SourceLine   string  `json:"source_line"`
	Elapsed      float64 `json:"elapsed_time"`
	Updated      bool
	Sensitive    bool

	ServiceName   string `json:"service_name"`
	UnitName      string `json:"unit_name"`
	StatusCommand string `json:"status_command"`
	InitCommand   string `json:"init_command"`
	Label         string
	Pattern, User string
	Supports      struct{ Status *bool }
	// Running, Enabled and Masked are set by any action on a service.
	Running, Enabled, Masked *bool

	PackageName source.Words `json:"package_name"`
	Version     source.Words
	Source      string
	Path        string
	Options     source.Words
	windowsProperties
	// Command is only compared with the name.
	Command source.Words
}

// providers has the model's word for each of Chef's service providers that it knows.
var providers = map[string]string{
	"Init": "init", "Debian": "init", "Redhat": "init", "Insserv": "init", "Invokercd": "init", "Gentoo": "init",
	"Simple": "base", "Macosx": "launchd",
}

// asksByDefault lists the providers, and the platforms that get them, for which `supports status` is on unless turned off.
var asksByDefault = []string{"Redhat", "Gentoo", "rhel", "fedora", "amazon", "suse", "gentoo"}

func readReport(text *source.Text, file source.File) (*run, error) {
	var rep report
	err := text.Documents(func(j *source.JSON) error {
		if rep.Success != nil {
			return nil // the rest was printed by later steps
		}
		return rep.read(j)
	})
	if err != nil {
		return nil, err
	}
	if rep.Success == nil && rep.Resources == nil {
		return nil, errors.New("it is not a report of the JSON handler")
	}
	r := &run{node: rep.Node.Name, finished: rep.Success != nil, steps: make([]sequence.Step, 0, len(rep.Resources))}
	r.time = source.Time(strings.Replace(rep.StartTime, "UTC", "+0000", 1))
	for _, res := range rep.Resources {
		r.add(rep.step(*res, file))
	}
	failed := -1
	if r.finished && !*rep.Success {
		failed = r.fail(rep.Exception)
	}
	for i, res := range rep.Resources {
		switch step := &r.steps[i]; {
		case i == failed:
		case r.totals.Failed > 0 && res.Elapsed == 0 && !res.Updated:
			step.Result = sequence.Blocked
		case res.guarded(step.Kind):
			r.forgive(i)
		}
	}
	return r, nil
}

// guarded reports whether only_if or not_if left the resource out. A report does not
// say so, but a service then has no state, and no package manager answers that fast.
func (res resource) guarded(kind declared.Kind) bool {
	const quickestQuery = 0.001
	switch {
	case res.Updated, res.Elapsed == 0, res.Type == "systemd_unit":
		return false
	case kind == declared.ServiceKind && res.Type != launchdType:
		return cmp.Or(res.Running, res.Enabled, res.Masked) == nil
	}
	return res.Elapsed < quickestQuery
}

func (rep report) step(res resource, file source.File) sequence.Step {
	title := strings.Join(res.Name, ", ")
	step := newStep(res.Type, title, res.Type == "execute" && cmp.Or(res.Command.First(), title) == title)
	step.File, step.Line = place(res.SourceLine)
	step.Result = sequence.Unchanged
	if res.Updated {
		step.Result = sequence.Changed
	}
	switch step.Kind {
	case declared.ServiceKind:
		step.Name = cmp.Or(res.ServiceName, res.UnitName, res.Label, step.Name)
		step.Service = rep.check(res, file)
		for _, action := range res.Action {
			act(&step, action)
			res.configure(&step.Service, step.Name, action)
		}
		// A report does not tell a notified restart, or a new unit file, from a start.
		step.Refresh = step.Refresh || step.Service.Name == "" || res.Type == "systemd_unit" || res.Type == launchdType
		step.Notified = step.Type != "systemd_unit" && step.Type != launchdType &&
			step.Service.Ensure != declared.Stopped
		if res.User != "" {
			step.Service = declared.Service{}
		}
	case declared.PackageKind:
		names := res.PackageName
		if len(names) == 0 {
			names = strings.Split(title, ", ")
		}
		for _, action := range res.Action {
			if packageActions[action] != "" {
				step.Packages = packages(res.Type, action, names, res.Version)
			}
		}
		onWindows := res.Type == "windows_package" || rep.Node.Automatic.OS == "windows"
		for i := range step.Packages {
			// A file may install under another name.
			step.Packages[i].TitleOnly = res.Source != "" && !onWindows
			step.Packages[i].Optional = !res.Updated // a guard that runs a command takes as long as a query
			if !res.Sensitive {
				step.Packages[i].Source = declared.WithoutCredentials(res.Source)
			}
			if onWindows && !res.Sensitive {
				step.Packages[i].Options = declared.CommandLine(strings.Join(res.Options, " "))
			}
		}
	case declared.FileKind:
		step.Name = cmp.Or(res.Path, step.Name)
	}
	return step
}

// check returns a service that has only the properties by which Chef checks it.
func (rep report) check(res resource, file source.File) declared.Service {
	class, node := res.Provider[strings.LastIndexByte(res.Provider, ':')+1:], rep.Node.Automatic
	s := declared.Service{Provider: cmp.Or(providers[class], strings.ToLower(class))}
	if res.StatusCommand != "" {
		// Nothing tells who wrote what came through a pipe.
		s.Opaque = res.Sensitive || file.Piped != nil
		if !s.Opaque {
			s.Status, s.StatusFrom = res.StatusCommand, file.Absolute()
		}
		return s
	}
	automatic := class == "" && res.Type == "service" && cmp.Or(node.OS, "linux") == "linux" && node.Init != "systemd"
	if !automatic && s.Provider != "init" && s.Provider != "base" {
		return s
	}
	asks := slices.Contains(asksByDefault, cmp.Or(class, node.Family))
	if res.Supports.Status != nil {
		asks = *res.Supports.Status
	}
	if s.NoStatus = !asks; s.NoStatus {
		s.Pattern = res.Pattern
	}
	s.Opaque = asks && res.InitCommand != ""
	return s
}

// windowsProperties are those of windows_service alone.
type windowsProperties struct {
	StartupType  string `json:"startup_type"`
	DelayedStart bool   `json:"delayed_start"`
	RunAsUser    string `json:"run_as_user"`
}

var startupTypes = map[string]declared.Enable{
	"automatic": declared.Enabled, "manual": declared.Manual, "disabled": declared.Disabled,
}

// configure adds what an action on a Windows service declares, beyond its state.
func (w windowsProperties) configure(s *declared.Service, name, action string) {
	s.Account = w.RunAsUser
	enable := startupTypes[w.StartupType]
	if enable == "" || !slices.Contains([]string{"configure", "configure_startup"}, action) {
		return
	}
	if enable == declared.Enabled && w.DelayedStart && action == "configure" {
		enable = declared.Delayed
	}
	s.Name, s.Enable = name, enable
}
