package account

// Join is what a computer belongs to.
type Join int

// What a computer can belong to.
const (
	Workgroup Join = iota + 1
	Domain         // Active Directory, with or without Entra ID beside it
	EntraOnly
)

// A Computer is this machine, as the network knows it.
type Computer struct {
	// Name is the NetBIOS name: "WS01".
	Name string
	Join Join
	// The rest is for a domain member, and empty where it could not be read.
	// Domain is the NetBIOS name, "CORP", and DNSDomain "corp.test".
	Domain, DNSDomain string
	DomainSID         string
	// SID is that of the computer's account in the domain.
	SID string
	// Groups are the domain groups that Group Policy last found the computer in.
	Groups []string
	// Controller says that it is one of the domain's controllers.
	Controller bool
}

// AccountName returns the name of the computer's account in its domain: CORP\WS01$.
func (c Computer) AccountName() string { return c.Domain + `\` + c.Name + "$" }

// Presents is what a file server is shown at logon.
type Presents int

// What an account can present.
const (
	Nobody      Presents = iota + 1 // anonymous, or a name that no server knows
	TheComputer                     // the computer's account in the domain
	Itself
)

// An Identity is who an account is to a file server.
type Identity struct {
	Presents Presents
	// Name is "CORP\WS01$", "anonymous" or the account's own.
	Name string
	// Why gives the reason, as a sentence with no full stop.
	Why string
}

// On says who a is on the network when it runs on c, by Microsoft's pages on
// the service user accounts.
func (a Account) On(c Computer) Identity {
	nobody := func(why string) Identity { return Identity{Nobody, "anonymous", why} }
	switch {
	case a.Kind == LocalService:
		return nobody("LocalService is always anonymous on the network")
	case a.Kind == LocalUser:
		return Identity{Itself, a.Name, a.Name + " is a local account: a server admits it only if it has one of the same name and password"}
	case a.Kind == DomainUser || a.Kind == Managed:
		return Identity{Itself, a.Name, "on the network " + a.Name + " is itself"}
	case c.Join == Domain:
		return Identity{TheComputer, c.AccountName(), "on the network " + a.Name + " is this computer's account, " + c.AccountName()}
	case c.Join == EntraOnly:
		return nobody(c.Name + " is joined to Entra ID only, so " + a.Name + " has no account that a file server knows")
	}
	return nobody(c.Name + " is in a workgroup, so " + a.Name + " has no account that a file server knows")
}
