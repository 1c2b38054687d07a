package ansible

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A task is one call of a module on one host.
type task struct {
	// module is its short name; "" if unknown.
	module string
	args   arguments
	// title is the task's name, and place its file and line; both may be empty.
	title, place string
	time         time.Time
	result       sequence.Result
	// property is which of state and enabled changed, where that is known.
	property string
	message  string
	// number is its place in its run, and order that in a [taskSet].
	number, order int
	// mayBeHandler says that the output does not mark those.
	handler, mayBeHandler bool
	// forgiven says that it failed, and failed_when let that pass.
	forgiven bool
	// kind is what any other module than ours is seen to manage, and file and checksum are then a file's.
	kind           declared.Kind
	file, checksum string
	// logged says that it comes from the host's log. Its place is then that log and the time.
	logged bool
	// host is the one that its line in a log names, if any, and trust how far that log can be believed.
	host  string
	trust declared.Trust
	// guessed says that only the shape of its result suggests a service module.
	guessed bool
}

// arguments are a module's, each as one word or a list.
type arguments map[string]source.Words

// wanted lists the arguments that are ever kept, and only of the modules below.
var wanted = strings.Fields(`name service unit package pkg state enabled masked pattern scope plist start_mode
	only_upgrade update_only download_only autoremove
	path product_id creates_path creates_service arguments version source username`)

func (a arguments) get(names ...string) (value source.Words) {
	for _, name := range names {
		if value = a[name]; len(value) > 0 {
			break
		}
	}
	return value
}

func (a arguments) flag(name string) declared.Enable {
	return declared.EnableWords[strings.ToLower(a[name].First())]
}

// A module is one that declares services or packages.
type module struct {
	// name is also the provider of what it declares.
	name, alias string
	kind        declared.Kind
	// collections may come before its name.
	collections []string
	// marker is an argument that it always has, and that tells it from those after it.
	// Its defaults are the values that a call is likely to show for it.
	marker   string
	defaults []string
}

var (
	builtin = []string{"", "ansible.builtin.", "ansible.legacy."}
	general = []string{"", "community.general.", "ansible.legacy."}
	boolean = []string{"False", "True"}
)

var modules = []module{
	{"systemd", "systemd_service", declared.ServiceKind, builtin, "daemon_reload", boolean},
	{"sysvinit", "", declared.ServiceKind, builtin, "daemonize", boolean},
	{"service", "", declared.ServiceKind, builtin, "runlevel", []string{"default"}},
	{"launchd", "", declared.ServiceKind, general, "force_stop", nil},
	{"win_service", "", declared.ServiceKind, nil, "force_dependent_services", nil},
	{"win_package", "", declared.PackageKind, nil, "creates_path", nil},
	{"win_chocolatey", "", declared.PackageKind, nil, "allow_empty_checksums", nil},
	{"apt", "", declared.PackageKind, builtin, "force_apt_get", boolean},
	{"zypper", "", declared.PackageKind, general, "oldpackage", boolean},
	{"dnf", "dnf5", declared.PackageKind, builtin, "nobest", nil},
	{"yum", "", declared.PackageKind, builtin, "skip_broken", boolean}, // dnf has it too
}

// moduleNamed takes a name with or without its collection. It returns the zero module for any other.
func moduleNamed(name string) module {
	name = name[strings.LastIndexByte(name, '.')+1:]
	for _, m := range modules {
		if name == m.name || name == m.alias && name != "" {
			return m
		}
	}
	return module{}
}

// moduleWith returns the name of the module that takes these arguments; "" if it is none of ours.
func moduleWith(args arguments) string {
	for _, m := range modules {
		_, marked := args[m.marker]
		if _, hasState := args["state"]; marked && hasState {
			return m.name
		}
	}
	return ""
}

var (
	states = map[string]declared.Ensure{
		"started": declared.Running, "restarted": declared.Running, "reloaded": declared.Running,
		"stopped": declared.Stopped, "unloaded": declared.Stopped,
	}
	startModes = map[string]declared.Enable{
		"auto": declared.Enabled, "delayed": declared.Delayed, "manual": declared.Manual, "disabled": declared.Disabled,
	}
	serviceName = lazy.Regexp(`^[\w@$][\w@$.:+\\ -]*$`)
	// packageSpec leaves out groups, patterns, files and URLs.
	packageSpec  = lazy.Regexp(`^(\w[\w.+:-]*)(?: *(=|[<>]=?) *([\w.+:~*-]+))?$`)
	placeAndLine = lazy.Regexp(`^(.+?):(\d+)(?::\d+)?$`)
)

// service returns what the task declares; it has no Name if that is no service of the system.
func (t task) service() declared.Service {
	m, a := moduleNamed(t.module), t.args
	name := a.get("name", "service", "unit").First()
	ofUser := cmp.Or(a["scope"].First(), "system") != "system"
	if m.kind != declared.ServiceKind || ofUser || !serviceName().MatchString(name) {
		return declared.Service{}
	}
	s := declared.Service{
		Name: name, TitleOnly: t.guessed, Optional: t.logged, Provider: m.name, Trust: t.trust,
		Pattern: a["pattern"].First(), JobFile: a["plist"].First(),
		Ensure: states[a["state"].First()], Enable: cmp.Or(a.flag("enabled"), startModes[a["start_mode"].First()]),
	}
	if t.result != sequence.Unchanged { // it found the service otherwise, and may have left it so under --check
		s.Trust = max(s.Trust, declared.MayBeDryRun)
	}
	if a.flag("masked") == declared.Enabled {
		s.Enable = declared.Masked
	}
	if m.name == "win_service" {
		s.Provider, s.Account = "windows", a["username"].First()
	}
	return s
}

func (t task) packages() (packages []declared.Package) {
	m, a := moduleNamed(t.module), t.args
	switch m.name {
	case "win_package":
		return winPackage(a)
	case "win_chocolatey":
		return winChocolatey(a)
	}
	installsNothing := slices.Contains([]declared.Enable{a.flag("only_upgrade"), a.flag("update_only"), a.flag("download_only")}, declared.Enabled)
	ensure := declared.PackageEnsure(a["state"].First())
	if ensure == "" && a.flag("autoremove") != declared.Enabled {
		ensure = "present" // the default of yum and dnf is logged as None
	}
	if m.kind != declared.PackageKind || installsNothing || !slices.Contains([]string{"present", "absent", "latest"}, ensure) {
		return nil
	}
	var members []declared.Member
	for spec := range strings.SplitSeq(strings.Join(a.get("package", "name", "pkg"), ","), ",") {
		member := declared.Member{Name: declared.WithoutCredentials(strings.TrimSpace(spec)), Ensure: ensure}
		part := packageSpec().FindStringSubmatch(member.Name)
		isFile := slices.Contains([]string{".rpm", ".deb"}, path.Ext(member.Name))
		if part != nil && !isFile && (part[3] == "" || ensure != "absent") {
			member = declared.Member{Name: part[1], Ensure: cmp.Or(strings.TrimPrefix(part[2], "=")+part[3], ensure)}
			p := declared.Package{Name: member.Name, Ensure: member.Ensure, Provider: m.name, Optional: t.logged}
			packages = append(packages, p)
		}
		members = append(members, member)
	}
	for i := range packages {
		if len(members) > 1 {
			packages[i].List = members
		}
	}
	return packages
}

var saysRestart = lazy.Regexp(`(?i)\b(restart|reload)`)

// step puts the task in the terms of the model.
func (t task) step() sequence.Step {
	t.title = declared.Title(t.title, declared.AsLabel)
	step := sequence.Step{
		Service: t.service(), Packages: t.packages(), Result: t.result, Property: t.property, Message: t.message,
		Refresh: t.handler || strings.HasPrefix(t.args["state"].First(), "re") && moduleNamed(t.module).kind == declared.ServiceKind,
	}
	step.Manager, step.Title, step.File, step.Type = declared.Ansible, t.title, t.place, t.module
	if part := placeAndLine().FindStringSubmatch(t.place); part != nil && !t.logged {
		step.File = part[1]
		step.Line, _ = strconv.Atoi(part[2]) // a line too large to be one is left out
	}
	switch s := step.Service; {
	case s.Name != "":
		step.Kind, step.Name, step.Unmasks = declared.ServiceKind, s.Name, t.args.flag("masked") == declared.Disabled
		step.Origin.Resource, step.Notified = "service["+s.Key()+"]", t.handler || t.mayBeHandler && step.Refresh
		if s.Ensure == "" && s.Enable == "" && s.Account == "" && t.result != sequence.Failed {
			step.Service = declared.Service{} // it only asks, or unmasks
		}
	case len(step.Packages) > 0:
		step.Kind, step.Name = declared.PackageKind, step.Packages[0].Name
		step.Origin.Resource = "package[" + step.Name + "]"
		if len(step.Packages) > 1 {
			step.Origin.Resource = "package[" + step.Name + ",…]"
		}
	default:
		step.Origin.Resource, step.Kind, step.Name, step.Checksum = "task["+t.title+"]", t.kind, t.file, t.checksum
		step.Notified = t.handler && saysRestart().MatchString(t.title) // without -v only its name tells what it does
		return step
	}
	if t.place == "" && t.title != "" {
		step.File = `task "` + t.title + `"`
	}
	return step
}

func (t task) isKnownModule() bool { return moduleNamed(t.module).name != "" }

// otherFormats are the files of win_package that leave no Uninstall key of their own.
var otherFormats = map[string]string{
	".msp": "msp", ".appx": "msix", ".appxbundle": "msix", ".msix": "msix", ".msixbundle": "msix",
}

// winPackage reads a call of win_package, which gives its package no name.
func winPackage(a arguments) []declared.Package {
	p := declared.Package{
		Ensure: cmp.Or(a["state"].First(), "present"), Source: declared.WithoutCredentials(a["path"].First()),
		Program: declared.Program{
			Key: a["product_id"].First(), Service: a["creates_service"].First(), Path: a["creates_path"].First(),
		},
	}
	p.Provider = cmp.Or(otherFormats[strings.ToLower(path.Ext(p.Source))], "windows")
	if p.Name = cmp.Or(p.Program.Key, p.Source); p.Name == "" {
		return nil
	}
	if words := a["arguments"]; len(words) == 1 {
		p.Options = declared.CommandLine(words[0])
	} else {
		for _, word := range words {
			name, value, hasValue := strings.Cut(word, "=")
			p.Options = append(p.Options, declared.Option{Name: name, Value: value, HasValue: hasValue})
		}
	}
	return []declared.Package{p}
}

var chocolateyStates = map[string]string{
	"present": "present", "downgrade": "present", "reinstalled": "present",
	"latest": "latest", "upgrade": "latest", "absent": "absent",
}

// winChocolatey reads a call of win_chocolatey.
func winChocolatey(a arguments) (packages []declared.Package) {
	ensure, version := chocolateyStates[cmp.Or(a["state"].First(), "present")], a["version"].First()
	if ensure == "" || ensure == "absent" && version != "" { // any other version may stay
		return nil
	}
	for name := range strings.SplitSeq(strings.Join(a["name"], ","), ",") {
		if name = strings.TrimSpace(name); name != "all" && packageSpec().MatchString(name) {
			packages = append(packages, declared.Package{
				Name: name, Provider: "chocolatey", Ensure: cmp.Or(version, ensure),
				Source: declared.WithoutCredentials(a["source"].First()),
			})
		}
	}
	return packages
}
