package share

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/internal/windows/staging"
	"github.com/hostmend/hostmend/internal/windows/unc"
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
	if anotherUserMay := !c.yours.AnyAccount && !c.Remote; anotherUserMay && !stageable && !c.Folder {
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
	detail := "In YAML (Hiera, Ansible, hostmend's config file) no backslash is doubled: '" +
		strings.ReplaceAll(source, "'", "''") + "'"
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

var adminShare = lazy.Regexp(`(?i)^([a-z]|admin)\$$`)

// grants is what the share's owner has to do, for each kind of server, and how to ask for it.
func (c sourceCheck) grants() []finding.Fix {
	at := c.path
	for _, a := range []unc.Attempt{c.Attempt, c.serviceAttempt()} {
		if a.Target != (unc.Path{}) && (a.AtTarget == nil || a.AtTarget.File != 0) {
			at = a.Target // a DFS namespace holds no files
		}
	}
	if adminShare().MatchString(at.Share) {
		return []finding.Fix{finding.Advice("Move the file to an ordinary share",
			at.Root()+" is an administrative share: it admits administrators alone, and that cannot be changed.")}
	}
	detail := "It lets the account into the share, and grants it reading of this one path."
	if c.who.Presents == account.TheComputer && !c.Computer.Controller {
		detail += " For every computer of the domain, name " + c.Computer.Domain + `\Domain Computers instead.`
	}
	windows := c.grantOnWindows(at)
	return []finding.Fix{
		finding.Advice("Grant "+c.who.Name+" read access, if "+at.Server+" runs Windows", "Run this there, elevated. "+detail).
			WithSnippet("powershell", windows),
		finding.Advice("Grant "+c.who.Name+" read access, if "+at.Server+" runs Samba",
			`Run this there, as root. In place of Administrator, any account that may write to the share will do; on a "read only" share, use setfacl. `+
				`If smb.conf has "valid users" for the share, add the agent's account there too.`).
			WithSnippet("sh", c.grantOnSamba(at)),
		finding.Advice("Ask the share's owner", "A ticket to send:").WithSnippet("text", c.ticket(at, windows)),
	}
}

func (c sourceCheck) grantOnWindows(at unc.Path) string {
	share, rights := quote.PowerShell(at.Share), ":(RX)"
	if c.Folder {
		rights = ":(OI)(CI)(RX)"
	}
	target := "(Get-SmbShare -Name " + share + ").Path"
	if at.File != "" {
		target = "(Join-Path " + target + " " + quote.PowerShell(at.File) + ")"
	}
	return fmt.Sprintf("Grant-SmbShareAccess -Name %s -AccountName %s -AccessRight Read -Force\nicacls %s /grant %s\n",
		share, quote.PowerShell(c.who.Name), target, quote.PowerShell(c.who.Name+rights))
}

func (c sourceCheck) grantOnSamba(at unc.Path) string {
	sid := c.Agent.SID
	if c.who.Presents == account.TheComputer {
		sid = c.Computer.SID
	}
	if sid == "" {
		sid = "$(" + quote.Shell("wbinfo", "--name-to-sid", c.who.Name) + " | cut -d' ' -f1)"
	}
	script := fmt.Sprintf("sid=%s\nsharesec --add \"$sid:ALLOWED/0/READ\" -- %s\n", sid, quote.Shell(at.Share))
	allow := func(path, rights string) {
		script += fmt.Sprintf("smbcacls -U Administrator --add \"ACL:$sid:ALLOWED/%s\" -- %s\n", rights, quote.Shell("//"+at.Server+"/"+at.Share, path))
	}
	// Unlike Windows, Samba wants the right to pass through each folder on the way.
	const passThrough = "0/0x1200a0"
	path := "/"
	for name := range strings.FieldsFuncSeq(at.File, func(r rune) bool { return r == '\\' }) {
		allow(path, passThrough)
		path = strings.TrimSuffix(path, "/") + "/" + name
	}
	if c.Folder {
		allow(path, "OI|CI/READ")
	} else {
		allow(path, "0/READ")
	}
	return script
}

func (c sourceCheck) ticket(at unc.Path, commands string) string {
	return fmt.Sprintf(`Subject: Read access to %[1]s for %[2]s

The configuration agent on %[3]s installs software from
%[4]s
It runs as %[5]s and reaches your server as %[2]s, which is refused.

Please grant %[2]s read access, on both the share and that path.
No write access, guest access or Everyone is needed. On Windows:

%[6]s`, at.Root(), c.who.Name, c.Computer.Name, at, c.Agent.Name, commands)
}
