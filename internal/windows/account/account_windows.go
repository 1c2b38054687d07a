package account

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/scm"
	"github.com/hostmend/hostmend/internal/windows/win32"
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

var (
	advapi32                  = windows.NewLazySystemDLL("advapi32.dll")
	lsaOpenPolicy             = advapi32.NewProc("LsaOpenPolicy")
	lsaQueryInformationPolicy = advapi32.NewProc("LsaQueryInformationPolicy")
	lsaFreeMemory             = advapi32.NewProc("LsaFreeMemory")
	lsaClose                  = advapi32.NewProc("LsaClose")

	netapi32                  = windows.NewLazySystemDLL("netapi32.dll")
	netGetAadJoinInformation  = netapi32.NewProc("NetGetAadJoinInformation")
	netFreeAadJoinInformation = netapi32.NewProc("NetFreeAadJoinInformation")
)

const domainController = 2 // VER_NT_DOMAIN_CONTROLLER

// ThisComputer says what this machine is joined to. It needs no rights.
func ThisComputer(ctx context.Context, limit time.Duration) (Computer, error) {
	name, err := windows.ComputerName()
	if err != nil {
		return Computer{}, fmt.Errorf("reading this computer's name: %w", err)
	}
	var (
		joinedTo *uint16
		status   uint32
	)
	if err := windows.NetGetJoinInformation(nil, &joinedTo, &status); err != nil {
		return Computer{}, fmt.Errorf("asking whether %s is in a domain: %w", name, err)
	}
	domain := windows.UTF16PtrToString(joinedTo)
	_ = windows.NetApiBufferFree((*byte)(unsafe.Pointer(joinedTo)))

	switch {
	case status == windows.NetSetupUnknownStatus:
		return Computer{}, fmt.Errorf("cannot tell whether %s is in a domain: Windows does not know", name)
	case status == windows.NetSetupDomainName:
		c := Computer{Name: name, Join: Domain, Domain: domain, Groups: policyGroups()}
		c.Controller = windows.RtlGetVersion().ProductType == domainController
		c.readDomain()
		c.SID = lookUp(ctx, limit, c.AccountName())
		return c, nil
	case joinedToEntra():
		return Computer{Name: name, Join: EntraOnly}, nil
	}
	return Computer{Name: name, Join: Workgroup}, nil
}

// readDomain fills in what the local security policy keeps about the domain, if it can.
func (c *Computer) readDomain() {
	const viewLocalInformation, dnsDomainInformation = 1, 12
	var (
		attributes windows.OBJECT_ATTRIBUTES
		policy     uintptr
		info       *struct { // POLICY_DNS_DOMAIN_INFO
			name, dnsName, forest windows.NTUnicodeString
			guid                  windows.GUID
			sid                   *windows.SID
		}
	)
	if win32.Call(lsaOpenPolicy, 0, &attributes, viewLocalInformation, &policy) != nil {
		return
	}
	defer win32.Call(lsaClose, policy) //nolint:errcheck // it was only read
	if win32.Call(lsaQueryInformationPolicy, policy, dnsDomainInformation, &info) != nil {
		return
	}
	defer win32.Call(lsaFreeMemory, info) //nolint:errcheck // likewise
	// Their lengths are in bytes, and they need not end in NUL.
	text := func(s windows.NTUnicodeString) string {
		return windows.UTF16ToString(unsafe.Slice(s.Buffer, s.Length/2))
	}
	if info.sid != nil {
		c.Domain, c.DNSDomain, c.DomainSID = text(info.name), text(info.dnsName), info.sid.String()
	}
}

// policyGroups returns the domain groups that `gpresult /scope computer` would
// list. Microsoft does not document the key, so its absence means "unknown".
func policyGroups() (groups []string) {
	key := win32.Machine.Sub(`SOFTWARE\Microsoft\Windows\CurrentVersion\Group Policy\GroupMembership`)
	_ = key.Read(func(v win32.Values) {
		for i := 0; v.Has(fmt.Sprint("Group", i)); i++ {
			// Its BUILTIN groups are this computer's own, and mean nothing to a server.
			if sid := v.Text(fmt.Sprint("Group", i)); strings.HasPrefix(sid, "S-1-5-21-") {
				groups = append(groups, sid)
			}
		}
	})
	return groups
}

func joinedToEntra() bool {
	const deviceJoin = 1 // DSREG_DEVICE_JOIN; a mere work account is DSREG_WORKPLACE_JOIN
	var joinType *uint32 // the first field of DSREG_JOIN_INFO
	if win32.Call(netGetAadJoinInformation, 0, &joinType) != nil || joinType == nil {
		return false
	}
	defer win32.Call(netFreeAadJoinInformation, joinType) //nolint:errcheck // it returns nothing
	return *joinType == deviceJoin
}
