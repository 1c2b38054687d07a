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
	return declared.Traits{Name: declared.Salt, TakesShortVersions: true, Finds: declared.ByDefinition}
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
	ensure, args := cmp.Or(change.Ensure, p.Ensure, "present"), []string{"name: " + quote.Salt(cmp.Or(change.Name, p.Name))}
	function, isState := map[string]string{"present": "installed", "absent": "removed", "latest": "latest"}[ensure]
	if !isState {
		function, args = "installed", append(args, "version: "+quote.Salt(ensure))
	}
	return write(cmp.Or(p.Title, p.Name), "pkg."+function, args...)
}

func write(id, function string, args ...string) declared.Snippet {
	text := fmt.Sprintf("%s:\n  %s:\n    - %s\n", quote.Salt(id), function, strings.Join(args, "\n    - "))
	return declared.Snippet{Language: "yaml", Text: text}
}
