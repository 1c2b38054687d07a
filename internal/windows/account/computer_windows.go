package account

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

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
		return Computer{}, fmt.Errorf("it is unknown to Windows whether %s is in a domain", name)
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
	if status, _, _ := lsaOpenPolicy.Call(0, uintptr(unsafe.Pointer(&attributes)), viewLocalInformation, uintptr(unsafe.Pointer(&policy))); status != 0 {
		return
	}
	defer func() { _, _, _ = lsaClose.Call(policy) }()
	if status, _, _ := lsaQueryInformationPolicy.Call(policy, dnsDomainInformation, uintptr(unsafe.Pointer(&info))); status != 0 {
		return
	}
	defer func() { _, _, _ = lsaFreeMemory.Call(uintptr(unsafe.Pointer(info))) }()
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
func policyGroups() []string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE,
		`SOFTWARE\Microsoft\Windows\CurrentVersion\Group Policy\GroupMembership`, registry.QUERY_VALUE|registry.WOW64_64KEY)
	if err != nil {
		return nil
	}
	defer key.Close()
	var groups []string
	for i := 0; ; i++ {
		sid, _, err := key.GetStringValue("Group" + strconv.Itoa(i))
		if err != nil {
			return groups
		}
		// Its BUILTIN groups are this computer's own, and mean nothing to a server.
		if strings.HasPrefix(sid, "S-1-5-21-") {
			groups = append(groups, sid)
		}
	}
}

func joinedToEntra() bool {
	const deviceJoin = 1 // DSREG_DEVICE_JOIN; a mere work account is DSREG_WORKPLACE_JOIN
	if netGetAadJoinInformation.Find() != nil {
		return false
	}
	var joinType *uint32 // the first field of DSREG_JOIN_INFO
	if failed, _, _ := netGetAadJoinInformation.Call(0, uintptr(unsafe.Pointer(&joinType))); failed != 0 || joinType == nil {
		return false
	}
	defer func() { _, _, _ = netFreeAadJoinInformation.Call(uintptr(unsafe.Pointer(joinType))) }()
	return *joinType == deviceJoin
}
