package ansible

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A result is what is needed of a module's answer, as any callback prints it.
type result struct {
	Action                                string
	Changed, Failed, Skipped, Unreachable bool
	Msg                                   source.Words
	// Name, State, Enabled and Status are what service modules answer with.
	Name, State string
	Enabled     source.Words
	Status      struct {
		// The systemd module gives the unit's properties as it found them.
		ActiveState, FragmentPath string
		// The sysvinit module gives a member for each thing that it was asked for.
		Started, Stopped, Restarted, Reloaded *struct{ Changed bool }
	}
	Invocation struct {
		Args arguments `json:"module_args"`
	}
	// Results has one for each item of a loop.
	Results   []result
	LoopVar   string `json:"ansible_loop_var"`
	NoLog     bool   `json:"_ansible_no_log"`
	Delegated *struct {
		Host string `json:"ansible_delegated_host"`
	} `json:"_ansible_delegated_vars"`
	// FailedWhen is there only if the task has that keyword.
	FailedWhen *bool `json:"failed_when_result"`
	// RC is what a command returned. Dest or Path, and Checksum, are a file's.
	RC                   *int
	Dest, Path, Checksum string
	// Affected marks an answer of supervisorctl, which is otherwise like a service module's.
	Affected json.RawMessage
	Cmd      source.Words
}

// serviceFailure is how the service modules name the service in an error.
var serviceFailure = lazy.Regexp(`^Unable to (start|restart|reload|stop) service (\S+?):|` +
	`^Could not find the requested service (\S+?):`)

// tasks returns a task for each module call that the result tells of, with the title, place and time of t.
func (r result) tasks(t task) (tasks []task) {
	if len(r.Results) > 0 && r.Invocation.Args == nil && r.Results[0].isItem() {
		for _, item := range r.Results {
			item.Action = r.Action
			tasks = append(tasks, item.tasks(t)...)
		}
		return tasks
	}
	switch {
	case r.Skipped:
		return nil
	case r.Failed, r.Unreachable:
		t.result, t.message = sequence.Failed, strings.Join(r.Msg, "\n")
	case r.Changed:
		t.result = sequence.Changed
	default:
		t.result = sequence.Unchanged
	}
	if r.Delegated == nil && !r.NoLog {
		t.module, t.args, t.guessed = r.call()
		r.describe(&t)
	}
	if r.Msg.First() == "service state changed" && r.Changed { // the service module says so only in check mode
		t.result = sequence.WouldChange
	}
	t.forgiven = r.FailedWhen != nil && t.result == sequence.Unchanged && r.Name == ""
	t.property = r.changedProperty(states[t.args["state"].First()])
	return []task{t}
}

// describe says what a module manages that is none of ours. Only the JSON callbacks name it.
func (r result) describe(t *task) {
	args := r.Invocation.Args
	file := cmp.Or(r.Dest, r.Path, args.get("dest", "path").First())
	switch {
	case t.isKnownModule():
	case r.RC != nil && r.Cmd != nil, slices.Contains(commandModules, t.module):
		t.kind = declared.CommandKind
		// A task that is named after its command may hold a password among plain words.
		words := strings.Fields(strings.Join(r.Cmd, " "))
		if len(words) > 1 && strings.Contains(t.title, words[0]+" "+words[1]) {
			t.title = declared.Title(t.title, declared.AsCommand)
		}
	case !source.IsAbs(file):
	case r.Checksum != "":
		t.kind, t.file, t.checksum = declared.FileKind, file, "{sha1}"+r.Checksum
	case r.State != "":
		t.kind, t.file = declared.FileKind, file
	default:
		t.kind, t.file = declared.EditKind, file
	}
}

var commandModules = strings.Fields("command shell script raw win_command win_shell")

// isItem tells a loop's result from the `results` of yum and dnf, which are text and so read as empty.
func (r result) isItem() bool {
	return r.LoopVar != "" || r.Invocation.Args != nil || r.Skipped || r.Changed || r.Failed
}

// call returns the module and its wanted arguments, as given or else as the answer shows them.
func (r result) call() (module string, args arguments, guessed bool) {
	action := r.Action[strings.LastIndexByte(r.Action, '.')+1:]
	module = moduleNamed(action).name
	// These hand over to the system's own module.
	if slices.Contains([]string{"", "service", "package", "yum"}, action) {
		module = cmp.Or(moduleWith(r.Invocation.Args), module)
	} else if module == "" {
		return action, nil, false
	}
	if r.Invocation.Args != nil {
		args = arguments{}
		for name, value := range r.Invocation.Args {
			if module != "" && slices.Contains(wanted, name) {
				args[name] = value
			}
		}
		return module, args, false
	}

	name, state, status := r.Name, r.State, r.Status
	switch part := serviceFailure().FindStringSubmatch(r.Msg.First()); {
	case part != nil && (r.Failed || r.FailedWhen != nil):
		name, state = part[2]+part[3], map[string]string{"start": "started", "restart": "restarted", "reload": "reloaded", "stop": "stopped"}[part[1]]
	case strings.Contains(status.FragmentPath, "/systemd/user/"), r.Affected != nil:
		return "", nil, false
	case status.ActiveState != "":
		module = "systemd"
		if r.Changed && state == "started" && status.ActiveState == "active" && len(r.Enabled) == 0 {
			state = "restarted" // which it answers as started
		}
	case status.Stopped != nil:
		module, state = "sysvinit", "stopped"
	case status.Started != nil:
		module, state = "sysvinit", "started"
	case status.Restarted != nil, status.Reloaded != nil:
		module, state = "sysvinit", "restarted"
	case states[state] == "" && (state != "" || len(r.Enabled) == 0):
		return module, nil, false
	default:
		guessed = module == ""
	}
	return cmp.Or(module, "service"), arguments{"name": {name}, "state": {state}, "enabled": r.Enabled}, guessed
}

// changedProperty says whether the state or the start at boot was changed; "" if the answer does not tell.
func (r result) changedProperty(wanted declared.Ensure) string {
	asked, found := cmp.Or(r.Status.Started, r.Status.Stopped), r.Status.ActiveState
	switch {
	case r.Failed, asked == nil && found == "":
		return ""
	case asked != nil && asked.Changed, asked == nil && runningIf(found == "active" || found == "activating") != wanted:
		return "ensure"
	}
	return "enable"
}
