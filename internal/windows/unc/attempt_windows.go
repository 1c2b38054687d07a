package unc

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hostmend/hostmend/internal/windows/acl"
	"github.com/hostmend/hostmend/internal/windows/win32"
)

// Try reads the first byte of p as this process's account. It waits as long as
// Windows does, which for a dead server is a minute or so.
func Try(p Path) Attempt {
	a := tryHere(p)
	if a.Target = dfsTarget(p); a.Target != (Path{}) && a.File != 0 {
		a.AtTarget = new(tryHere(a.Target))
	}
	return a
}

func tryHere(p Path) Attempt {
	a := Attempt{File: codeOf(readFirst(p.String()))}
	if a.File == 0 {
		return a
	}
	if e := a.File.Explain(); e.Stage == AtConnection || e.Stage == AtLogon {
		return a // asking again would wait again, or count toward a lockout
	}
	_, err := os.Stat(p.Root() + `\`)
	a.Root = codeOf(err)
	return a
}

func readFirst(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		_, err = file.ReadDir(1)
		return err
	}
	_, err = file.Read(make([]byte, 1))
	return err
}

func codeOf(err error) Code {
	if err == nil || errors.Is(err, io.EOF) {
		return 0
	}
	if errno, ok := errors.AsType[windows.Errno](err); ok {
		return Code(errno)
	}
	return Code(windows.ERROR_GEN_FAILURE)
}

var netDfsGetClientInfo = windows.NewLazySystemDLL("netapi32.dll").NewProc("NetDfsGetClientInfo")

// dfsTarget returns where the DFS client's cache sends p, or zero if nowhere else.
func dfsTarget(p Path) Path {
	const level, active = 3, 4 // DFS_STORAGE_STATE_ACTIVE
	type storage struct {      // DFS_STORAGE_INFO
		state         uint32
		server, share *uint16
	}
	var info *struct { // DFS_INFO_3
		entry, comment *uint16
		state, count   uint32
		storages       *storage
	}
	// The cache holds links, so ask for ever shorter paths until one is known.
	for link := p.String(); win32.Call(netDfsGetClientInfo, link, 0, 0, level, &info) != nil; {
		if link = link[:strings.LastIndexByte(link, '\\')]; len(link) < len(p.Root()) {
			return Path{}
		}
	}
	if info == nil {
		return Path{}
	}
	defer func() { _ = windows.NetApiBufferFree((*byte)(unsafe.Pointer(info))) }()
	for _, s := range unsafe.Slice(info.storages, info.count) {
		if s.state&active != 0 {
			return p.Referred(windows.UTF16PtrToString(info.entry), windows.UTF16PtrToString(s.server)+`\`+windows.UTF16PtrToString(s.share))
		}
	}
	return Path{}
}

// Describe reads the size and the access list of a path that could be opened.
func Describe(p Path) (s Sight) {
	info, err := os.Stat(p.String())
	if err != nil {
		s.Unread = err.Error()
		return s
	}
	s.Folder, s.Size, s.Modified = info.IsDir(), info.Size(), info.ModTime().UTC()
	descriptor, err := acl.Of(p.String())
	if err != nil {
		s.Unread = err.Error()
		return s
	}
	s.ACL, s.Trustees = &descriptor, map[string]Trustee{}
	for _, e := range descriptor.Entries {
		if trustee, ok := lookUp(e.SID, p.Server); ok {
			s.Trustees[e.SID] = trustee
		}
	}
	return s
}

// lookUp asks this computer about a SID, and then the server, which knows its own groups.
func lookUp(text, server string) (Trustee, bool) {
	sid, err := windows.StringToSid(text)
	if err != nil {
		return Trustee{}, false
	}
	for _, system := range []string{"", server} {
		if name, domain, kind, err := sid.LookupAccount(system); err == nil {
			user := kind == windows.SidTypeUser || kind == windows.SidTypeComputer
			return Trustee{Name: strings.TrimPrefix(domain+`\`+name, `\`), User: user}, true
		}
	}
	return Trustee{}, false
}

// AskAbout tells a name that does not resolve from a server that does not
// answer, for which Windows has one error. It only opens SMB's port and leaves.
func AskAbout(ctx context.Context, name string) (s Server) {
	if strings.Contains(name, "@") {
		return s // WebDAV, which has ports of its own
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(name, "445"))
	if err != nil {
		_, s.Unknown = errors.AsType[*net.DNSError](err)
		s.Closed = !s.Unknown
		return s
	}
	_ = conn.Close() // nothing was sent
	s.Answers = true
	if canonical, err := net.DefaultResolver.LookupCNAME(ctx, name); err == nil && !strings.EqualFold(FirstLabel(canonical), FirstLabel(name)) {
		s.Canonical = strings.TrimSuffix(canonical, ".")
	}
	return s
}
