package share

import "github.com/hostmend/hostmend/internal/finding"

var denied = finding.Rule{
	Code:  "share-denied",
	Title: "A share refuses the agent's account",
	Explanation: `A service does not borrow your rights. On a domain member, LocalSystem and
NetworkService reach a share as the computer, DOMAIN\HOST$, which is in Domain
Computers and not in Domain Users. So a source that you can open may be closed to
the agent: msiexec exits 1619, which some Puppet agents log as "Fail on INT 24".

Two lists must both admit the account: the share's own, and the file's. A scan can
read only the file's; "hostmend share PATH --as-service" tests both.

Stage the file on this computer, or have the share's owner grant the computer read
access. Guest access or Everyone would open the share to all, and is never needed.`,
}

var noIdentity = finding.Rule{
	Code:  "share-no-identity",
	Title: "The agent has no account on the network",
	Explanation: `In a workgroup, or joined to Entra ID only, a computer has no account that a file
server knows, and LocalService is anonymous everywhere. Connections and passwords
that you saved belong to your own logon session. A WinRM or SSH session is in the
same position: it holds no credentials for a second hop.

There is nobody to grant access to. Stage the file, serve it from the Puppet server
or over HTTPS, or run the agent as an account that the server knows.

If the service does get in, say with credentials stored for SYSTEM, then "hostmend
share PATH --as-service" shows it, and the config file can ignore this finding.`,
}

var logonRefused = finding.Rule{
	Code:  "share-logon-refused",
	Title: "The logon to a file server fails",
	Explanation: `The server answers, but the logon fails, so its access lists play no
part. The usual causes are a broken machine password, a server that offers only a
guest logon or cannot sign, and an alias or IP address that Kerberos does not know.
A blocked guest logon can show as "The network path was not found", from a server
whose port 445 answers.

The finding names the cause behind Windows' error code. Mend that cause: allowing
guests or turning signing off weakens the computer for every share.`,
}

var mappedDrive = finding.Rule{
	Code:  "share-mapped-drive",
	Title: "A source is on a drive that the agent does not have",
	Explanation: `A mapped drive letter belongs to one logon session. A service has a session of its
own, so it does not see the letter even when it runs as the user who mapped it.

Write the source as \\server\share\file. The agent's account must then be able to
read that, which the next scan checks.`,
}

var malformed = finding.Rule{
	Code:  "share-path-malformed",
	Title: "A share's path is written wrongly",
	Explanation: `In a Puppet manifest two backslashes make one, even in single quotes, so
'\\server\share\a.msi' reaches the agent as \server\share\a.msi: a folder on the
local drive. Double quotes also turn \t, \n and \r into control characters. In plain
or single-quoted YAML a backslash stands for itself, and must not be doubled.

Forward slashes are only a note in a Puppet catalog, since Puppet makes them backslashes
before it calls msiexec. Other managers do not.`,
}

var unreachable = finding.Rule{
	Code:  "share-unreachable",
	Title: "A share cannot be reached",
	Explanation: `The server's name does not resolve, the server does not answer, it has no such share,
or a DFS namespace points at a target that is down. That holds for every account, so
no grant will help.

A share that answers now may still have been missing when the agent ran just after a
boot, before the network was ready. Then make the agent start later.`,
}

var fileMissing = finding.Rule{
	Code:  "share-file-missing",
	Title: "A source is not there",
	Explanation: `The share answers, but has no file of that name; or the source names a staged copy
that this computer does not have. The next install will fail.

Correct the source, or put the file back.`,
}
