// Package puppet knows Puppet and OpenVox: their files, how they check a service, and their language.
package puppet

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// Manager is Puppet.
type Manager struct{}

// Traits describes Puppet. Debian gives its vardir, from which root's agent loads code, to the account "puppet".
func (Manager) Traits() declared.Traits {
	return declared.Traits{
		Name: declared.Puppet, Account: "puppet", NeedsRealPackageName: true, ListsLaunchd: true,
		TurnsSlashes: true, QuotesOptions: true, TellsDelayed: true,
	}
}

// ownRuns are how a run shows in ps, as Debian's and Puppet's own packages start it.
var ownRuns = []string{
	"/usr/bin/ruby /usr/bin/puppet agent --onetime --no-daemonize",
	"/usr/bin/ruby /usr/bin/puppet apply",
	"/opt/puppetlabs/puppet/bin/ruby /opt/puppetlabs/puppet/bin/puppet agent --onetime --no-daemonize",
	"puppet agent: applying configuration",
}

// Check follows the service providers. Under systemd, debian asks service(8), which asks
// systemd, and redhat asks a service(8) that prefers the script. Both honour hasstatus.
func (Manager) Check(s declared.Service, systemd bool) declared.Check {
	check := declared.Check{By: "Puppet", Read: declared.ByExitCode, AsksScript: slices.Contains([]string{"base", "init", "redhat"}, s.Provider)}
	honoursHasStatus := !systemd || check.AsksScript || s.Provider == "debian"
	if searches := s.Provider == "base" || s.NoStatus && honoursHasStatus; !searches {
		return check
	}
	check.Search = &declared.Search{
		Pattern: cmp.Or(s.Pattern, s.Name), OwnRuns: ownRuns,
		How: "With `hasstatus => false`, Puppet searches `ps` for the service's pattern",
	}
	if path.Ext(s.File) == ".pp" && !strings.Contains(s.File, "/modules/") {
		check.Search.Applying = "/usr/bin/ruby /usr/bin/puppet apply " + path.Base(s.File)
	}
	return check
}

// ServiceSnippet writes the service's resource, as changed.
func (Manager) ServiceSnippet(s declared.Service, change declared.Change) declared.Snippet {
	title, name := cmp.Or(s.Title, s.Name), cmp.Or(change.Name, s.Name)
	var r attributes
	r.add("ensure", cmp.Or(change.Ensure, string(s.Ensure)), change.Ensure != "" || s.Ensure != "")
	r.add("name", quote.Puppet(name), name != title)
	r.add("enable", string(s.Enable), s.Enable != "")
	r.add("provider", quote.Puppet(s.Provider), s.Provider != "" && s.Manager == declared.Puppet)
	r.add("hasstatus", "true", change.AskScript)
	r.add("status", quote.PuppetLines(change.Status), change.Status != "")
	return r.snippet("service { " + quote.Puppet(title) + ":")
}

// PackageSnippet writes the package's resource, as changed.
func (Manager) PackageSnippet(p declared.Package, change declared.Change) declared.Snippet {
	title, name := cmp.Or(p.Title, p.Name), cmp.Or(change.Name, p.Name)
	var r attributes
	r.add("ensure", quote.Puppet(cmp.Or(change.Ensure, p.Ensure, "present")), true)
	r.add("name", quote.Puppet(name), name != title)
	r.add("source", quote.Puppet(change.Source), change.Source != "")
	option := quote.Puppet(change.Option.Name)
	if change.Option.HasValue {
		option = "{" + option + " => " + quote.Puppet(change.Option.Value) + "}"
	}
	r.add("install_options", "["+option+"]", change.Option.Name != "")
	if len(p.List) > 0 { // its resource has other titles too, which stay as they are
		return r.snippet(collector(p.Origin))
	}
	return r.snippet("package { " + quote.Puppet(title) + ":")
}

// Amend writes a collector, which works from any manifest and repeats none of the resource's attributes.
func (Manager) Amend(o declared.Resource, a declared.Amendment) declared.Snippet {
	var r attributes
	r.add("refreshonly", "true", a.OnRefresh)
	r.add("ignore", quote.Puppet(a.Ignore), a.Ignore != "")
	var note string
	for _, property := range a.Unmanage {
		switch property {
		case "content", "target":
			note = declared.Puppet.StopsUpdating()
			r.add("replace", "false", true)
		case "mode", "owner", "group":
			r.add(property, "undef", true)
		default:
			return declared.Snippet{}
		}
	}
	if o.TitleIsCut() {
		return declared.Snippet{Language: "puppet",
			Text: note + "# Add to " + quote.Line(o.String()) + "\n" + r.lines()}
	}
	return r.snippet(note + collector(o.Origin))
}

func collector(o declared.Origin) string {
	kind, _, _ := strings.Cut(o.Resource, "[")
	return kind + " <| title == " + quote.Puppet(o.Title) + " |> {"
}

// attributes are those of a resource that is being written, each value already quoted.
type attributes []struct{ name, value string }

func (a *attributes) add(name, value string, wanted bool) {
	if wanted {
		*a = append(*a, attributes{{name, value}}...)
	}
}

func (a attributes) snippet(opening string) declared.Snippet {
	return declared.Snippet{Language: "puppet", Text: opening + "\n" + a.lines() + "}\n"}
}

func (a attributes) lines() string {
	width := 0
	for _, attribute := range a {
		width = max(width, len(attribute.name))
	}
	var b strings.Builder
	for _, attribute := range a {
		fmt.Fprintf(&b, "  %-*s => %s,\n", width, attribute.name, attribute.value)
	}
	return b.String()
}
