// Package account finds the Windows agent's service, the account that it really
// runs as, and who that account is to a file server.
package account

import (
	"cmp"
	"strings"
)

// The SIDs of the built-in service accounts, the same on every computer.
const (
	SystemSID         = "S-1-5-18"
	LocalServiceSID   = "S-1-5-19"
	NetworkServiceSID = "S-1-5-20"
)

// Kind is a kind of account, which decides who it is on the network.
type Kind int

// The kinds of account.
const (
	LocalSystem Kind = iota + 1
	NetworkService
	LocalService
	Virtual    // NT SERVICE\name
	LocalUser  // one that only this computer knows
	DomainUser // a person's or a service's, with a password
	Managed    // a group managed service account (gMSA)
)

// An Account is one that a process runs as.
type Account struct {
	// Name is "LocalSystem", "NetworkService", "LocalService" or "DOMAIN\name".
	Name string
	// SID is empty if the name could not be looked up.
	SID  string
	Kind Kind
}

// System is LocalSystem, which Puppet's installer gives its service by default.
var System = Account{Name: "LocalSystem", SID: SystemSID, Kind: LocalSystem}

var builtIn = []Account{
	System,
	{Name: "NetworkService", SID: NetworkServiceSID, Kind: NetworkService},
	{Name: "LocalService", SID: LocalServiceSID, Kind: LocalService},
}

// Parse reads an account's name as the service manager keeps it (CreateService,
// lpServiceStartName). Only the built-in accounts come with their SID.
func Parse(name, computer string) Account {
	domain, user, qualified := strings.Cut(name, `\`)
	if !qualified {
		domain, user = "", name
	}
	local := domain == "" || domain == "." || strings.EqualFold(domain, computer)
	authority := strings.EqualFold(domain, "NT AUTHORITY")
	system := strings.EqualFold(user, "SYSTEM") && (authority || !qualified)
	if name == "" || system {
		return System
	}
	for _, a := range builtIn {
		if (local || authority) && strings.EqualFold(strings.ReplaceAll(user, " ", ""), a.Name) {
			return a
		}
	}
	switch {
	case strings.EqualFold(domain, "NT SERVICE"):
		return Account{Name: name, Kind: Virtual}
	case local && !strings.Contains(user, "@"):
		return Account{Name: computer + `\` + user, Kind: LocalUser}
	case strings.HasSuffix(user, "$"):
		return Account{Name: name, Kind: Managed}
	}
	return Account{Name: name, Kind: DomainUser}
}

// Differ reports whether two spellings, as a manifest or the service manager has them, are surely of two accounts.
func Differ(one, other, computer string) bool {
	a, b := Parse(one, computer).WithSID(one), Parse(other, computer)
	if a.BuiltIn() || b.BuiltIn() {
		return a.Kind != b.Kind
	}
	if strings.Contains(one, "@") != strings.Contains(other, "@") || strings.HasPrefix(one, "S-1-") {
		return false // only a domain controller could tell
	}
	domainA, userA, _ := strings.Cut(a.Name, `\`)
	domainB, userB, _ := strings.Cut(b.Name, `\`)
	// A bare name may be in any domain, and a domain has a short name and a long one.
	sameForm := strings.ContainsAny(one, `\@`) && strings.Contains(domainA, ".") == strings.Contains(domainB, ".")
	return !strings.EqualFold(userA, userB) || sameForm && !strings.EqualFold(domainA, domainB)
}

// WithSID returns a with its SID. The SID outranks the name, which Windows
// translates: SYSTEM is "NT-AUTORITÄT\SYSTEM" in German.
func (a Account) WithSID(sid string) Account {
	for _, known := range builtIn {
		if known.SID == sid {
			return known
		}
	}
	a.SID = cmp.Or(sid, a.SID)
	return a
}

// Is reports whether a and other are known to be the same account.
func (a Account) Is(other Account) bool { return a.SID != "" && a.SID == other.SID }

// BuiltIn reports whether a service can be given this account with no password.
func (a Account) BuiltIn() bool {
	return a.Kind == LocalSystem || a.Kind == NetworkService || a.Kind == LocalService
}

// An Agent is the configuration manager's service, and its account.
type Agent struct {
	Account
	// Service is empty if none is installed. The account is then assumed to be
	// LocalSystem, which is what an installer would choose.
	Service string
	// Err says why its account is unknown. That then has no SID and no Kind.
	Err error
}

// UnknownAgent returns an agent whose account could not be learnt.
func UnknownAgent(service string, err error) Agent {
	return Agent{Account: Account{Name: "the agent's account"}, Service: service, Err: err}
}

// String says who the agent is and how that is known, as a sentence's worth of evidence.
func (a Agent) String() string {
	if a.Err != nil {
		return "the account of the " + a.Service + " service could not be read: " + a.Err.Error()
	} else if a.Service == "" {
		return "no agent service is installed, so " + a.Name + " is assumed, which is Puppet's default"
	}
	return "the " + a.Service + " service runs as " + a.Name
}
