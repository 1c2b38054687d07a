package chef

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A run is one run of the client, from a report or from its log.
type run struct {
	node  string
	time  time.Time
	steps []sequence.Step
	// exception is why it failed, if that was no one resource's doing.
	exception string
	refreshes []declared.Refresh
	// finished is false for a run that a log does not show the end of.
	finished bool
	// thrown says that its log has given the exception that ended it.
	thrown bool
	whyRun bool
	totals declared.Tally
	// latest has the index of each resource's last step.
	latest map[identity]int
}

// An identity is the same for a package as it is declared and as it runs, such as apt_package.
type identity struct {
	kind        declared.Kind
	other, name string
}

func identityOf(step sequence.Step) identity {
	if step.Kind == declared.OtherKind {
		return identity{other: step.Type, name: step.Title}
	}
	return identity{kind: step.Kind, name: step.Title}
}

func (r *run) add(step sequence.Step) {
	if r.latest == nil {
		r.latest = map[identity]int{}
	}
	r.latest[identityOf(step)], r.steps = len(r.steps), append(r.steps, step)
}

func (r *run) isEmpty() bool { return len(r.steps)+r.totals.All+r.totals.Failed == 0 && r.node == "" }

func (r *run) succeeded() bool { return r.finished && r.totals.Failed == 0 }

var kinds = map[string]declared.Kind{
	"service": declared.ServiceKind, "windows_service": declared.ServiceKind, "macosx_service": declared.ServiceKind, "systemd_unit": declared.ServiceKind,
	launchdType: declared.ServiceKind,

	"file": declared.FileKind, "template": declared.FileKind, "cookbook_file": declared.FileKind, "remote_file": declared.FileKind,
	"directory": declared.FileKind, "link": declared.FileKind,
	"execute": declared.CommandKind, "bash": declared.CommandKind, "script": declared.CommandKind, "powershell_script": declared.CommandKind,
}

// packageProviders has the provider of each type of package resource that is read.
var packageProviders = map[string]string{
	"package": "", "apt_package": "apt", "yum_package": "yum", "dnf_package": "dnf", "zypper_package": "zypper",
	"windows_package": "windows", "chocolatey_package": "chocolatey",
}

// namedByTitle has the other types whose title is the name of what they manage.
var namedByTitle = map[string]bool{"user": true, "group": true, "cron": true, "mount": true, "sysctl": true}

// newStep begins the step of a resource. IsCommand says that its title is known to be the command that it runs.
func newStep(kind, title string, isCommand bool) (step sequence.Step) {
	step.Manager, step.Type, step.Kind = declared.Chef, kind, kinds[kind]
	if _, isPackage := packageProviders[kind]; isPackage {
		step.Kind = declared.PackageKind
	}
	use := step.Kind.TitleUse()
	if isCommand {
		use = declared.AsCommand
	}
	step.Title = declared.Title(title, use)
	named := use == declared.AsName && plainNames().MatchString(title) || namedByTitle[kind]
	if named && (step.Kind != declared.FileKind || source.IsAbs(step.Title)) {
		step.Name = step.Title
	}
	step.Origin.Resource = kind + "[" + step.Title + "]"
	return step
}

// Reference returns what may be shown of a resource that a log names: "service[web]".
func Reference(kind, title string) string { return newStep(kind, title, false).Ref() }

// plainNames are those of services, files, or one or more packages. It leaves out URLs that have a password or a query.
var plainNames = lazy.Regexp(`^[\w/][\w.,+ ()/\\:-]*$|^[\w.-]+@[\w.-]*$`)

// launchdType is the resource that writes a job's file and loads it.
const launchdType = "launchd"

// launchdActions has what each of its actions does, in a service's terms. Chef loads and unloads with -w, which
// sets the override too. :create only writes the file, and so declares no state.
var launchdActions = map[string][]string{
	"enable":  {"enable", "start"},
	"restart": {"enable", "restart"},
	"disable": {"disable", "stop"},
	"delete":  {"stop"},
}

// act sets what a service's action declares. Reload acts only on one that runs, and so declares nothing.
func act(step *sequence.Step, action string) {
	actions, s := []string{action}, &step.Service
	if step.Type == launchdType {
		actions = launchdActions[action]
	}
	for _, action := range actions {
		s.Ensure, s.Enable = cmp.Or(ensureActions[action], s.Ensure), cmp.Or(enableActions[action], s.Enable)
		step.Unmasks = step.Unmasks || action == "unmask"
		step.Refresh = step.Refresh || action == "restart" || action == "reload"
		if s.Ensure != "" || s.Enable != "" {
			s.Name = step.Name
		}
	}
}

var (
	ensureActions = map[string]declared.Ensure{
		"start": declared.Running, "restart": declared.Running, "stop": declared.Stopped,
	}
	enableActions = map[string]declared.Enable{
		"enable": declared.Enabled, "disable": declared.Disabled, "mask": declared.Masked,
	}
)

var packageActions = map[string]string{"install": "present", "upgrade": "latest", "remove": "absent", "purge": "absent"}

// packages returns what an action declares of each name. Versions may be fewer.
func packages(kind, action string, names, versions []string) (all []declared.Package) {
	for i, name := range names {
		ensure := packageActions[action]
		if ensure == "present" && i < len(versions) && len(versions) == len(names) {
			ensure = cmp.Or(versions[i], ensure)
		}
		if ensure != "" && plainNames().MatchString(name) {
			all = append(all, declared.Package{Name: name, Ensure: ensure, Provider: packageProviders[kind]})
		}
	}
	return all
}

// failure finds the resource in an exception, with its place, and what follows "had an error".
var failure = lazy.Regexp(`(?s)(?:^|: )(\w+)\[(.*?)\] \(([^()]*)\) had an error: (.*)`)

// ranCommand matches the lines in which a failed command's output quotes the command.
var ranCommand = lazy.Regexp(`(?m)^(---- (Begin|End) output of|Ran) .*\n?`)

// fail marks the step that an exception names, and returns its index; -1 if it names none.
func (r *run) fail(exception string) int {
	r.totals.Failed = 1
	part := failure().FindStringSubmatch(ranCommand().ReplaceAllString(exception, ""))
	if part == nil {
		r.exception = cmp.Or(r.exception, sequence.FirstLine(exception))
		return -1
	}
	ranTitle := strings.Contains(exception, "\nRan "+part[2]+" returned")
	failed := newStep(part[1], part[2], ranTitle)
	at := r.last(part[1], part[2])
	if at < 0 { // a log at the level of warnings has only this line
		at = len(r.steps)
		r.add(failed)
	}
	if r.steps[at].File == "" {
		r.steps[at].File, r.steps[at].Line = place(part[3])
	}
	if ranTitle {
		r.steps[at].Title, r.steps[at].Origin.Resource = failed.Title, failed.Ref()
	}
	r.steps[at].Result, r.steps[at].Message = sequence.Failed, part[4]
	return at
}

// last returns the index of a resource's last step; -1 if it has none.
func (r *run) last(kind, title string) int {
	for _, isCommand := range []bool{false, true} {
		if i, known := r.latest[identityOf(newStep(kind, title, isCommand))]; known {
			return i
		}
	}
	return -1
}

var placeAndLine = lazy.Regexp(`^(.*?)(?::| line )(\d+)(?::in .*)?$`)

// place reads "/cookbooks/web/recipes/default.rb:3:in `from_file'" or "web::default line 3".
func place(text string) (file string, line int) {
	part := placeAndLine().FindStringSubmatch(text)
	if part == nil {
		return "", 0
	}
	line, _ = strconv.Atoi(part[2]) // a line too large to be one is left out
	if cookbook, recipe, ok := strings.Cut(part[1], "::"); ok && !source.IsAbs(cookbook) {
		return cookbook + "/recipes/" + recipe + ".rb", line
	}
	return part[1], line
}
