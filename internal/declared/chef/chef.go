// Package chef knows Chef and Cinc: their reports and logs, how they check a service, and their language.
package chef

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// Manager is Chef.
type Manager struct{}

// Traits describes Chef.
func (Manager) Traits() declared.Traits {
	return declared.Traits{Name: declared.Chef, TakesShortVersions: true, Finds: declared.BySourceOrName}
}

// ownRuns are how a run shows in ps.
var ownRuns = []string{
	"/opt/chef/embedded/bin/ruby --disable-gems /usr/bin/chef-client",
	"/opt/cinc/embedded/bin/ruby --disable-gems /usr/bin/cinc-client",
}

// Check follows the service providers. All but systemd's search ps, unless told that the script has a `status`.
func (Manager) Check(s declared.Service, systemd bool) declared.Check {
	check := declared.Check{By: "Chef", Read: declared.ByExitCode, AsksScript: s.Provider == "base" || s.Provider == "init"}
	if s.NoStatus && (check.AsksScript || !systemd) {
		check.Search = &declared.Search{
			Pattern: cmp.Or(s.Pattern, s.Name), OwnRuns: ownRuns,
			How: "Without `supports status: true`, Chef searches `ps` for the service's pattern",
		}
	}
	return check
}

// ServiceSnippet writes the service's resource, as changed.
func (Manager) ServiceSnippet(s declared.Service, change declared.Change) declared.Snippet {
	title, name := cmp.Or(s.Title, s.Name), cmp.Or(change.Name, s.Name)
	if strings.HasPrefix(s.Resource, launchdType+"[") {
		return write(launchdType, title, []string{"label " + quote.Ruby(name), "action :enable"})
	}
	var lines []string
	if name != title {
		lines = append(lines, "service_name "+quote.Ruby(name))
	}
	if change.AskScript {
		lines = append(lines, "supports status: true")
	}
	if change.Status != "" {
		lines = append(lines, "status_command "+quote.Ruby(change.Status))
	}
	actions := slices.DeleteFunc([]string{
		map[declared.Enable]string{declared.Enabled: ":enable", declared.Disabled: ":disable", declared.Masked: ":mask"}[s.Enable],
		map[declared.Ensure]string{declared.Running: ":start", declared.Stopped: ":stop"}[cmp.Or(declared.Ensure(change.Ensure), s.Ensure)],
	}, func(action string) bool { return action == "" })
	if len(actions) == 1 {
		lines = append(lines, "action "+actions[0])
	} else if len(actions) > 1 {
		lines = append(lines, "action ["+strings.Join(actions, ", ")+"]")
	}
	return write("service", title, lines)
}

// PackageSnippet writes the package's resource, as changed.
func (Manager) PackageSnippet(p declared.Package, change declared.Change) declared.Snippet {
	name, ensure := cmp.Or(change.Name, p.Name), cmp.Or(change.Ensure, p.Ensure, "present")
	var lines []string
	action, isState := actionFor[ensure]
	if !isState {
		action, lines = ":install", append(lines, "version "+quote.Ruby(ensure))
	}
	if change.Source != "" {
		lines = append(lines, "source "+quote.Ruby(change.Source))
	}
	if change.Option.Name != "" {
		lines = append(lines, "options "+quote.Ruby(change.Option.Word()))
	}
	own := write("package", name, append(lines, "action "+action))
	own.Text = packageList(p.Others()) + own.Text // one of a list gets a resource of its own
	return own
}

var actionFor = map[string]string{"present": ":install", "absent": ":remove", "latest": ":upgrade"}

func packageList(members []declared.Member) string {
	if len(members) == 0 {
		return ""
	}
	var names, versions []string
	pinned := false
	for _, m := range members {
		version := "nil"
		if actionFor[m.Ensure] == "" {
			version, pinned = quote.Ruby(m.Ensure), true
		}
		names, versions = append(names, quote.Ruby(m.Name)), append(versions, version)
	}
	text := "package [" + strings.Join(names, ", ") + "] do\n"
	if pinned {
		text += "  version [" + strings.Join(versions, ", ") + "]\n"
	}
	return text + "  action " + cmp.Or(actionFor[members[0].Ensure], ":install") + "\nend\n"
}

// Amend writes an edit, which goes after the resource and repeats none of its properties.
func (Manager) Amend(r declared.Resource, a declared.Amendment) declared.Snippet {
	var note, line string
	switch {
	case a.OnRefresh:
		line = "action :nothing"
	case a.LeavesContent() && slices.Contains([]string{"file", "template", "cookbook_file", "remote_file"}, r.Type):
		note, line = declared.Chef.StopsUpdating(), "action :create_if_missing"
	default:
		return declared.Snippet{}
	}
	text := fmt.Sprintf("edit_resource!(:%s, %s) do\n  %s\nend\n", r.Type, quote.Ruby(r.Title), line)
	if r.TitleIsCut() {
		text = "# Add to " + quote.Line(r.String()) + "\n  " + line + "\n"
	}
	return declared.Snippet{Language: "ruby", Text: note + text}
}

func write(kind, title string, lines []string) declared.Snippet {
	text := strings.Join(slices.Insert(lines, 0, kind+" "+quote.Ruby(title)+" do"), "\n  ")
	return declared.Snippet{Language: "ruby", Text: text + "\nend\n"}
}
