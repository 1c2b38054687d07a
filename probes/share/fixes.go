package share

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/internal/windows/staging"
)

// fixes lists the ways out, best first.
func (c sourceCheck) fixes(v verdict) []finding.Fix {
	var fixes []finding.Fix
	stageable := c.Attempt.File == 0 && !c.Folder && !c.Modified.IsZero()
	if stageable {
		fixes = append(fixes, c.stage(v))
	}
	if v.remedy != "" {
		fixes = append(fixes, finding.Advice("Mend the cause", sentence(v.remedy)))
	}
	if !c.aboutTheServicesAccount(v) {
		slices.Reverse(fixes) // a copy would only hide what is broken
		return fixes
	}
	if anotherUserMay := !c.Attempt.FailureAt(c.Server).AnyAccount && !c.Remote; anotherUserMay && !stageable && !c.Folder {
		fixes = append(fixes, finding.Advice("Stage the file as a user who can read it", "From that user's elevated prompt:").
			WithSnippet("powershell", quote.Command("windows", "hostmend", "share", c.Source.Source, "--stage")+"\n"))
	}
	if v.rule == denied && c.who.Presents != account.Nobody && c.Agent.Kind != account.LocalUser {
		fixes = append(fixes, c.grants()...)
	}
	if c.Folder {
		fixes = append(fixes, finding.Advice("Name a file in this folder", "A file can be staged on this computer."))
	} else if c.manager() == declared.Puppet {
		fixes = append(fixes, c.fromPuppetServer())
	}
	if c.Computer.Join == account.Domain && c.who.Presents != account.Itself {
		fixes = append(fixes, c.asManagedAccount())
	}
	return fixes
}

func (c sourceCheck) stage(v verdict) finding.Fix {
	place := staging.Place(c.StagingRoot, c.path)
	if c.Staged {
		return c.newSource("Point the manifest at the copy that is already staged", place)
	}
	step := finding.StageFile{From: c.path.String(), To: place, Size: c.Size, Modified: c.Modified}
	if c.Agent.Kind != account.LocalSystem {
		step.Reader = c.Agent.SID
	}
	fix := finding.Fix{
		Title: "Stage " + c.path.Base() + " on this computer", Risk: finding.Safe, Undoable: true, NeedsManifest: true,
		Steps: finding.Steps{step},
		Detail: "It is copied as you, into a folder that only Administrators and SYSTEM may write. " +
			"The copy does not follow later changes on the share, and each computer needs its own." + c.leftBehind(),
	}
	if c.hasCopy {
		fix.Risk = finding.Disruptive
		fix.Detail = "It replaces an older copy, so whatever is declared from that copy will install the new file. " + fix.Detail
	}
	if v.forbidden {
		fix.Risk = finding.Disruptive
		fix.Detail = "It gives the agent a file that the share's owner has denied it. " + fix.Detail
	}
	return c.withSource(fix, place)
}

// leftBehind tells of what an install from the staged copy may still need.
func (c sourceCheck) leftBehind() string {
	options, _ := msi.ParseOptions(c.Options) // those that it understood are enough
	switch {
	case msi.Path(c.path.String()) == "":
		return " Files beside it are not copied, so a setup program that needs them will not install from there."
	case len(options.Transforms()) > 0:
		return " The files in its TRANSFORMS are not copied: deliver those too, and name them by their full paths."
	}
	return ""
}

// newSource is the advice to declare another source.
func (c sourceCheck) newSource(title, source string) finding.Fix {
	detail := "In YAML (Hiera, Ansible, hostmend's config file) none is: '" + strings.ReplaceAll(source, "'", "''") + "'"
	switch c.manager() {
	case declared.Puppet:
		detail = "In a manifest every backslash is doubled, as below. " + detail
	case declared.Ansible, declared.Salt, declared.Chef:
		detail = ""
	default: // the path was named by hand, and may come from anywhere
		detail = "In Puppet that is source => " + quote.Puppet(source) + ", with every backslash doubled. " + detail
	}
	return c.withSource(finding.Advice(title, detail), source)
}

// withSource gives a fix the declaration with another source, in its manager's language.
func (c sourceCheck) withSource(fix finding.Fix, source string) finding.Fix {
	pkg := c.Package
	pkg.Name = cmp.Or(pkg.Name, "NAME")
	snippet := managers.Of(c.manager()).PackageSnippet(pkg, declared.Change{Source: source})
	if snippet.Text == "" {
		return fix.WithSnippet("text", source+"\n")
	}
	return fix.WithSnippet(snippet.Language, snippet.Text)
}

// manager returns the one that declared the source, or else the one whose agent is installed; "" if there is none.
func (c sourceCheck) manager() declared.Manager {
	byService := map[string]declared.Manager{"puppet": declared.Puppet, "pe-puppet": declared.Puppet, "salt-minion": declared.Salt, "chef-client": declared.Chef}
	return cmp.Or(c.Manager, byService[c.Agent.Service])
}

func (c sourceCheck) fromPuppetServer() finding.Fix {
	local := `C:/ProgramData/PuppetLabs/` + c.path.Base()
	snippet := fmt.Sprintf("file { %s:\n  source => %s,\n}\npackage { %s:\n  source => %[1]s,\n  require => File[%[1]s],\n}\n",
		quote.Puppet(local), quote.Puppet("puppet:///modules/profile/"+c.path.Base()), quote.Puppet(cmp.Or(c.Title, c.Name, "NAME")))
	return finding.Advice("Serve it from the Puppet server",
		"Put the file in a module's files folder, here that of \"profile\". The agent fetches it with its own certificate, and no share is involved.",
	).WithSnippet("puppet", snippet)
}

func (c sourceCheck) asManagedAccount() finding.Fix {
	name := c.Computer.Domain + `\puppet-agent$`
	snippet := fmt.Sprintf(`# As a domain administrator:
New-ADServiceAccount -Name 'puppet-agent' -DNSHostName %s -PrincipalsAllowedToRetrieveManagedPassword %s
# On this computer, elevated:
Add-LocalGroupMember -SID 'S-1-5-32-544' -Member %s
if (Test-ADServiceAccount 'puppet-agent') { sc.exe config %s obj= %[3]s }
`, quote.PowerShell("puppet-agent."+cmp.Or(c.Computer.DNSDomain, c.Computer.Domain)), quote.PowerShell(c.Computer.Name+"$"), quote.PowerShell(name), c.service())
	return finding.Advice("Run the agent as a group managed service account",
		`A gMSA has no password to store. Give it the right "Log on as a service" first: sc.exe does not, and the agent `+
			"would not start again. Give it read access to the share, then restart the agent between two runs.",
	).WithSnippet("powershell", snippet)
}

func (c sourceCheck) service() string { return cmp.Or(c.Agent.Service, "puppet") }
