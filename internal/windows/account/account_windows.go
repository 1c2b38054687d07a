package account

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/windows"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

// agentServices are the names that agents install under. OpenVox keeps Puppet's.
var agentServices = []string{"puppet", "pe-puppet", "salt-minion", "chef-client"}

// FindAgent asks the service manager, which answers any user. A named account's
// SID is left empty if Windows does not find it within limit.
func FindAgent(ctx context.Context, limit time.Duration) Agent {
	for _, name := range agentServices {
		s, err := host.Await(ctx, limit, func() (scm.Service, error) { s := scm.Query(name); return s, s.Err })
		if errors.Is(err, scm.ErrNoSuchService) {
			continue
		}
		computer, nameErr := windows.ComputerName()
		if err = errors.Join(err, nameErr); err != nil {
			return UnknownAgent(name, err)
		}
		a := Parse(s.Account, computer)
		if a.SID == "" {
			a = a.WithSID(lookUp(ctx, limit, a.Name))
		}
		return Agent{Account: a, Service: name}
	}
	return Agent{Account: System}
}

// lookUp returns the SID of an account, or "" if there is no answer.
func lookUp(ctx context.Context, limit time.Duration, name string) string {
	sid, err := host.Await(ctx, limit, func() (*windows.SID, error) {
		sid, _, _, err := windows.LookupSID("", name)
		return sid, err
	})
	if err != nil {
		return ""
	}
	return sid.String()
}

// Current returns the account in this process's own token. Its name comes from
// the logon session, so no domain controller is asked.
func Current() (Account, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return Account{}, fmt.Errorf("reading this process's token: %w", err)
	}
	sid := user.User.Sid.String()
	name := sid
	buffer := make([]uint16, 1024)
	if size := uint32(len(buffer)); windows.GetUserNameEx(windows.NameSamCompatible, &buffer[0], &size) == nil {
		name = windows.UTF16ToString(buffer)
	}
	computer, err := windows.ComputerName()
	if err != nil {
		return Account{}, fmt.Errorf("reading this computer's name: %w", err)
	}
	a := Parse(name, computer)
	if a.BuiltIn() && a.SID != sid {
		a = Account{Name: name, Kind: LocalUser} // a name proves nothing
	}
	return a.WithSID(sid), nil
}

// NameOf returns `DOMAIN\user` for a SID. It may wait for a domain controller.
func NameOf(sid string) (string, error) {
	parsed, err := windows.StringToSid(sid)
	if err != nil {
		return "", err
	}
	user, domain, _, err := parsed.LookupAccount("")
	return domain + `\` + user, err
}

// InNetworkLogon reports whether this process's session is a network logon; false if that cannot be told.
func InNetworkLogon() bool {
	logon, err := windows.CreateWellKnownSid(windows.WinNetworkSid)
	if err != nil {
		return false
	}
	member, _ := windows.Token(0).IsMember(logon)
	return member
}
