package share

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/acl"
)

// usualGroups are in the token of every domain account that logs on over the
// network, by Microsoft's "Security identifiers" and "Special identity groups".
var usualGroups = []string{
	"S-1-1-0",      // Everyone
	"S-1-5-2",      // Network
	"S-1-5-11",     // Authenticated Users
	"S-1-5-15",     // This Organization
	"S-1-5-32-545", // Users, of which Authenticated Users is a member
}

// Which of these a token holds depends on how the logon went.
var logonGroups = []string{
	"S-1-5-64-10",  // NTLM Authentication
	"S-1-18-1",     // Authentication authority asserted identity
	"S-1-5-32-554", // Pre-Windows 2000 Compatible Access
}

// controllerGroups are the relative ids of Domain Controllers and of the two
// groups of read-only ones. A controller is in some of them, and not in Domain Computers.
var controllerGroups = []int{516, 521, 498}

const (
	enterpriseControllers = "S-1-5-9"
	domainPrefix          = "S-1-5-21-"
	// unixGroup is how Samba shows a group of its own host, followed by the GID.
	unixGroup = "S-1-22-2-"
	// The relative ids of a domain's own groups.
	domainUsers, domainComputers = 513, 515
	// firstFreeID is where the users and groups that somebody made begin.
	firstFreeID = 1000
)

// tokenHas says whether the agent's token on a file server has a SID.
func (c sourceCheck) tokenHas(sid string) acl.Answer {
	computer := c.who.Presents == account.TheComputer
	controller := computer && c.Computer.Controller
	own, groups := c.Agent.SID, []string(nil)
	if computer {
		own, groups = c.Computer.SID, c.Computer.Groups
	}
	primary := domainComputers
	if c.Agent.Kind == account.DomainUser {
		primary = domainUsers
	}
	home, _ := splitSID(own)
	home = cmp.Or(home, c.Computer.DomainSID)
	domain, id := splitSID(sid)

	trustee := c.Trustees[sid]
	inPrimaryGroup := domain == home && id == primary && !controller
	inKnownGroup := slices.Contains(usualGroups, sid) || slices.Contains(groups, sid)
	mayBeControllers := sid == enterpriseControllers || groups == nil && slices.Contains(controllerGroups, id)
	isUser := trustee.User || sid == c.You.SID
	switch {
	case sid == own, inKnownGroup, inPrimaryGroup:
		return acl.Yes
	case controller && mayBeControllers:
		return acl.Maybe
	case slices.Contains(logonGroups, sid), strings.HasPrefix(sid, unixGroup) && sid != unixGroup+"0":
		return acl.Maybe
	case domain == "":
		if !computer && strings.HasPrefix(sid, "S-1-5-32-") {
			return acl.Maybe // a service's own account is often an administrator
		}
		return acl.No
	case isUser && own != "":
		return acl.No
	case trustee.User && strings.EqualFold(trustee.Name, c.who.Name):
		return acl.Yes
	case computer && home != "" && id < firstFreeID, domain == home && groups != nil:
		return acl.No
	}
	return acl.Maybe
}

// splitSID parts a domain's or a computer's SID from the relative id at its end.
// Any other SID gives "".
func splitSID(sid string) (domain string, id int) {
	if !strings.HasPrefix(sid, domainPrefix) {
		return "", 0
	}
	dash := strings.LastIndexByte(sid, '-')
	id, _ = strconv.Atoi(sid[dash+1:]) // 0 is nobody's
	return sid[:dash], id
}

// unseen states what an inference from the file's ACL cannot know.
func (c sourceCheck) unseen() string {
	if c.who.Presents == account.TheComputer && c.Computer.Groups != nil {
		return "Not seen: the share's own ACL, the server's local groups, and groups joined since Group Policy last ran."
	}
	return "Not seen: the share's own ACL, and any groups of " + c.who.Name + " beyond the usual ones."
}

// listed says who may read the file.
func (c sourceCheck) listed() string {
	readers := slices.DeleteFunc(slices.Clone(c.ACL.Entries), func(e acl.Entry) bool { return e.Deny || e.Rights&acl.Read != acl.Read })
	switch {
	case c.ACL.Open:
		return "The file has no ACL."
	case len(readers) == 0:
		return "The file's ACL grants reading to nobody."
	}
	return "The file's ACL grants reading to " + c.names(readers) + "."
}

// names lists the entries' trustees, each once.
func (c sourceCheck) names(entries []acl.Entry) string {
	const most = 8
	var names []string
	for _, e := range entries {
		if name := cmp.Or(c.Trustees[e.SID].Name, e.SID); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if more := len(names) - most; more > 1 {
		names = append(names[:most], strconv.Itoa(more)+" more")
	}
	return strings.Join(names, ", ")
}
