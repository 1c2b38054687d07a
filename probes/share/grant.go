package share

import (
	"fmt"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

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
