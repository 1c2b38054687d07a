package unc

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/hostmend/hostmend/internal/windows/acl"
)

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
