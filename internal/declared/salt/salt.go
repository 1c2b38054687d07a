// Package salt knows Salt: a minion's caches, what its commands print, how it checks a service, and its language.
package salt

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// Manager is Salt.
type Manager struct{}

// Traits describes Salt.
func (Manager) Traits() declared.Traits {
	return declared.Traits{Name: declared.Salt, IgnoresEpoch: true, Finds: declared.ByDefinition}
}

// Check follows service.status, which takes sig for a regular expression. The systemd module ignores it.
func (Manager) Check(s declared.Service, systemd bool) declared.Check {
	check := declared.Check{By: "Salt", Read: declared.ByExitCode}
	if !systemd && (s.Pattern != "" || s.NoStatus) {
		check.Search = &declared.Search{
			Pattern: cmp.Or(s.Pattern, s.Name), How: "Given `sig`, Salt searches `ps` for it",
			OwnRuns: []string{"/usr/bin/salt-call state.apply"},
		}
	}
	return check
}

// ServiceSnippet writes the service's state, as changed. That takes no status
// command, so for one it writes a command with a condition.
func (Manager) ServiceSnippet(s declared.Service, change declared.Change) declared.Snippet {
	name, ensure := cmp.Or(change.Name, s.Name), cmp.Or(declared.Ensure(change.Ensure), s.Ensure)
	id := cmp.Or(s.Title, s.Name)
	if change.Status != "" {
		action, condition := "start", "unless"
		if ensure == declared.Stopped {
			action, condition = "stop", "onlyif"
		}
		return write(id, "cmd.run", "name: "+quote.Salt(quote.Shell("/etc/init.d/"+name, action)), condition+": "+quote.Salt(change.Status))
	}
	args := []string{"name: " + quote.Salt(name)}
	function := map[declared.Ensure]string{declared.Running: "running", declared.Stopped: "dead"}[ensure]
	if function == "" {
		function = map[declared.Enable]string{declared.Enabled: "enabled", declared.Disabled: "disabled", declared.Masked: "masked"}[s.Enable]
	} else if s.Enable != "" {
		args = append(args, fmt.Sprint("enable: ", s.Enable == declared.Enabled))
	}
	return write(id, "service."+cmp.Or(function, "running"), args...)
}

// PackageSnippet writes the package's state, as changed. On Windows a package's source and
// options belong to its definition in the repository, so for those it is empty.
func (Manager) PackageSnippet(p declared.Package, change declared.Change) declared.Snippet {
	if change.Source != "" || change.Option.Name != "" {
		return declared.Snippet{}
	}
	own := declared.Member{Name: cmp.Or(change.Name, p.Name), Ensure: cmp.Or(change.Ensure, p.Ensure, "present")}
	id, args := cmp.Or(p.Title, p.Name), []string{"name: " + quote.Salt(own.Name)}
	function, isState := packageFunctions[own.Ensure]
	if !isState {
		function, args = "pkg.installed", append(args, "version: "+quote.Salt(own.Ensure))
	}
	others := p.Others()
	if len(others) == 0 {
		return write(id, function, args...)
	}
	// One of a list gets a state of its own, after that of the others.
	list := []string{"pkgs:"}
	for _, m := range others {
		item := quote.Salt(m.Name)
		if packageFunctions[m.Ensure] == "" {
			item = item + ": " + quote.Salt(m.Ensure)
		}
		list = append(list, item)
	}
	snippet := write(id, cmp.Or(packageFunctions[others[0].Ensure], "pkg.installed"), strings.Join(list, "\n      - "))
	snippet.Text += write(id+"-"+own.Name, function, args...).Text
	return snippet
}

var packageFunctions = map[string]string{"present": "pkg.installed", "absent": "pkg.removed", "latest": "pkg.latest"}

// Amend writes an extension, which repeats none of the state's arguments.
func (Manager) Amend(r declared.Resource, a declared.Amendment) declared.Snippet {
	var note, item string
	switch {
	case a.OnRefresh && r.Type == "cmd.script":
		item = "wait_script"
	case a.OnRefresh:
		item = "wait"
	case a.LeavesContent() && r.Type == "file.managed":
		note, item = declared.Salt.StopsUpdating(), "replace: False"
	default:
		return declared.Snippet{}
	}
	if r.TitleIsCut() {
		note += "# Put the state's whole ID in place of the one that is cut short.\n"
	}
	note += "# A state file has one `extend`: add to any that is there.\n"
	text := fmt.Sprintf("%sextend:\n  %s:\n    %s:\n      - %s\n", note, quote.Salt(r.Title), r.Family(), item)
	return declared.Snippet{Language: "yaml", Text: text}
}

func write(id, function string, args ...string) declared.Snippet {
	text := fmt.Sprintf("%s:\n  %s:\n    - %s\n", quote.Salt(id), function, strings.Join(args, "\n    - "))
	return declared.Snippet{Language: "yaml", Text: text}
}
