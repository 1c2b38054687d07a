package ansible

import (
	"cmp"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// ServiceSnippet writes the service's task, as changed.
func (Manager) ServiceSnippet(s declared.Service, change declared.Change) declared.Snippet {
	name, ensure := cmp.Or(change.Name, s.Name), cmp.Or(declared.Ensure(change.Ensure), s.Ensure)
	if change.Status != "" {
		return askThenAct(name, ensure, change.Status)
	}
	module := map[string]string{
		"systemd": "ansible.builtin.systemd", "sysvinit": "ansible.builtin.sysvinit",
		"launchd": "community.general.launchd", "windows": "ansible.windows.win_service",
	}[s.Provider]
	text := taskText(cmp.Or(s.Title, "Manage "+name), cmp.Or(module, "ansible.builtin.service")) +
		argument("name", name) + argument("plist", s.JobFile) +
		argument("state", map[declared.Ensure]string{declared.Running: "started", declared.Stopped: "stopped"}[ensure])
	switch {
	case s.Provider == "windows":
		text += argument("start_mode", map[declared.Enable]string{
			declared.Enabled: "auto", declared.Delayed: "delayed", declared.Manual: "manual",
			declared.Disabled: "disabled",
		}[s.Enable])
	case s.Enable == declared.Masked:
		text += "    masked: true\n"
	case s.Enable != "":
		text += "    enabled: " + string(s.Enable) + "\n"
	}
	return snippet(text)
}

// askThenAct writes two tasks in place of the service's, since no module takes a status command.
func askThenAct(name string, ensure declared.Ensure, status string) declared.Snippet {
	action, comparison := "start", "!="
	if ensure == declared.Stopped {
		action, comparison = "stop", "=="
	}
	ask := taskText("Ask whether "+name+" runs", "ansible.builtin.shell") + argument("cmd", status) +
		"  register: service_status\n  changed_when: false\n  failed_when: false\n  check_mode: false\n"
	act := taskText("Have "+name+" "+action, "ansible.builtin.command") +
		argument("cmd", quote.Shell("/etc/init.d/"+name, action)) + "  when: service_status.rc " + comparison + " 0\n"
	return snippet("# These two take the place of the service task's `state`.\n" + ask + act)
}

// PackageSnippet writes the package's task, as changed. One of a list gets a task of its own, after that of the others.
func (Manager) PackageSnippet(p declared.Package, change declared.Change) declared.Snippet {
	others := p.Others()
	if len(others) == 0 || p.Provider == "chocolatey" {
		return snippet(onePackage(p, change))
	}
	specs := make([]string, len(others))
	var state string
	for i, m := range others {
		specs[i], state = specOf(m, p.Provider)
		specs[i] = "      - " + quote.Ansible(specs[i]) + "\n"
	}
	text := taskText(cmp.Or(p.Title, "Manage packages"), "ansible.builtin.package") +
		"    name:\n" + strings.Join(specs, "") + argument("state", state)
	p.Title = ""
	return snippet(text + onePackage(p, change))
}

// specOf returns a package's name with any version, as its module spells that, and its state.
func specOf(m declared.Member, provider string) (spec, state string) {
	switch {
	case m.Ensure == "present", m.Ensure == "absent", m.Ensure == "latest":
		return m.Name, m.Ensure
	case strings.ContainsAny(m.Ensure, "<>"):
		return m.Name + m.Ensure, "present"
	case provider == "dnf", provider == "yum":
		return m.Name + "-" + m.Ensure, "present"
	}
	return m.Name + "=" + m.Ensure, "present"
}

func onePackage(p declared.Package, change declared.Change) string {
	name, state := cmp.Or(change.Name, p.Name), cmp.Or(change.Ensure, p.Ensure, "present")
	title, source := cmp.Or(p.Title, "Manage "+name), cmp.Or(change.Source, p.Source)
	switch {
	case p.Provider == "chocolatey":
		var version string
		if chocolateyStates[state] == "" {
			version, state = state, "downgrade" // which also upgrades, where "present" fails on any other version
		}
		return taskText(title, "chocolatey.chocolatey.win_chocolatey") + argument("name", name) +
			argument("source", source) + argument("version", version) + argument("state", state)
	case source != "" || change.Option.Name != "":
		return taskText(title, "ansible.windows.win_package") + argument("path", source) +
			argument("arguments", change.Option.Word()) +
			argument("product_id", cmp.Or(change.Name, p.Program.Key)) + argument("state", "present")
	}
	name, state = specOf(declared.Member{Name: name, Ensure: state}, p.Provider)
	return taskText(title, "ansible.builtin.package") + argument("name", name) + argument("state", state)
}

// Amend writes the line to add to a task, whose arguments may be secret and are never kept.
func (Manager) Amend(r declared.Resource, a declared.Amendment) declared.Snippet {
	task := quote.Line(r.Title)
	switch {
	case a.OnRefresh:
		return snippet("# Add to the task " + task + ". It then still runs, but notifies no handler.\n" +
			"# To run it only when needed, make it a handler or give it `creates`.\n  changed_when: false\n")
	case a.LeavesContent() && r.Kind == declared.FileKind:
		return snippet("# Add to the module's arguments in the task " + task + ".\n" +
			declared.Ansible.StopsUpdating() + "    force: false\n")
	}
	return declared.Snippet{}
}

// taskText begins a task, up to its module's arguments.
func taskText(title, module string) string {
	return "- name: " + quote.Ansible(title) + "\n  " + module + ":\n"
}

// argument writes one of a module's, unless its value is empty.
func argument(name, value string) string {
	if value == "" {
		return ""
	}
	return "    " + name + ": " + quote.Ansible(value) + "\n"
}

func snippet(text string) declared.Snippet { return declared.Snippet{Language: "yaml", Text: text} }
