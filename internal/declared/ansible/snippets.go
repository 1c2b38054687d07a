package ansible

import (
	"cmp"
	"fmt"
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
	t := newTask(cmp.Or(s.Title, "Manage "+name), cmp.Or(module, "ansible.builtin.service"))
	t.set("name", quote.Ansible(name))
	if s.JobFile != "" {
		t.set("plist", quote.Ansible(s.JobFile))
	}
	t.set("state", map[declared.Ensure]string{declared.Running: "started", declared.Stopped: "stopped"}[ensure])
	switch {
	case s.Provider == "windows":
		t.set("start_mode", map[declared.Enable]string{
			declared.Enabled: "auto", declared.Delayed: "delayed", declared.Manual: "manual",
			declared.Disabled: "disabled",
		}[s.Enable])
	case s.Enable == declared.Masked:
		t.set("masked", "true")
	default:
		t.set("enabled", string(s.Enable))
	}
	return t.snippet()
}

// askThenAct writes two tasks in place of the service's, since no module takes a status command.
func askThenAct(name string, ensure declared.Ensure, status string) declared.Snippet {
	action, comparison := "start", "!="
	if ensure == declared.Stopped {
		action, comparison = "stop", "=="
	}
	ask := newTask("Ask whether "+name+" runs", "ansible.builtin.shell")
	ask.set("cmd", quote.Ansible(status))
	ask.WriteString("  register: service_status\n  changed_when: false\n  failed_when: false\n  check_mode: false\n")
	act := newTask("Have "+name+" "+action, "ansible.builtin.command")
	act.set("cmd", quote.Ansible(quote.Shell("/etc/init.d/"+name, action)))
	fmt.Fprintf(ask, "%s  when: service_status.rc %s 0\n", act, comparison)
	return declared.Snippet{Language: "yaml", Text: "# These two take the place of the service task's `state`.\n" + ask.String()}
}

// PackageSnippet writes the package's task, as changed. One of a list gets a task of its own, after that of the others.
func (Manager) PackageSnippet(p declared.Package, change declared.Change) declared.Snippet {
	others := p.Others()
	if len(others) == 0 || p.Provider == "chocolatey" {
		return onePackage(p, change)
	}
	var specs []string
	var state string
	for _, m := range others {
		var spec string
		spec, state = specOf(m, p.Provider)
		specs = append(specs, "\n      - "+quote.Ansible(spec))
	}
	t := newTask(cmp.Or(p.Title, "Manage packages"), "ansible.builtin.package")
	t.WriteString("    name:" + strings.Join(specs, "") + "\n")
	t.set("state", state)
	p.Title = ""
	t.WriteString(onePackage(p, change).Text)
	return t.snippet()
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

func onePackage(p declared.Package, change declared.Change) declared.Snippet {
	name, state := cmp.Or(change.Name, p.Name), cmp.Or(change.Ensure, p.Ensure, "present")
	title := cmp.Or(p.Title, "Manage "+name)
	if p.Provider == "chocolatey" {
		t := newTask(title, "chocolatey.chocolatey.win_chocolatey")
		t.set("name", quote.Ansible(name))
		if source := cmp.Or(change.Source, p.Source); source != "" {
			t.set("source", quote.Ansible(source))
		}
		if chocolateyStates[state] == "" {
			t.set("version", quote.Ansible(state))
			state = "downgrade" // which also upgrades, where "present" fails on any other version
		}
		t.set("state", state)
		return t.snippet()
	}
	if source := cmp.Or(change.Source, p.Source); source != "" || change.Option.Name != "" {
		t := newTask(title, "ansible.windows.win_package")
		if source != "" {
			t.set("path", quote.Ansible(source))
		}
		if change.Option.Name != "" {
			t.set("arguments", quote.Ansible(change.Option.Word()))
		}
		if key := cmp.Or(change.Name, p.Program.Key); key != "" {
			t.set("product_id", quote.Ansible(key))
		}
		t.set("state", "present")
		return t.snippet()
	}
	name, state = specOf(declared.Member{Name: name, Ensure: state}, p.Provider)
	t := newTask(title, "ansible.builtin.package")
	t.set("name", quote.Ansible(name))
	t.set("state", state)
	return t.snippet()
}

// A taskText is a task that is being written.
type taskText struct{ strings.Builder }

func newTask(title, module string) *taskText {
	t := &taskText{}
	fmt.Fprintf(t, "- name: %s\n  %s:\n", quote.Ansible(title), module)
	return t
}

// set gives the module an argument, unless the value, which is already quoted, is empty.
func (t *taskText) set(argument, value string) {
	if value != "" {
		fmt.Fprintf(t, "    %s: %s\n", argument, value)
	}
}

func (t *taskText) snippet() declared.Snippet {
	return declared.Snippet{Language: "yaml", Text: t.String()}
}
