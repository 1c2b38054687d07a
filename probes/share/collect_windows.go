package share

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/windows"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/acl"
	"github.com/hostmend/hostmend/internal/windows/staging"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

func (f *Facts) collect(ctx context.Context, limit time.Duration) error {
	for i := range f.Sources {
		f.Sources[i].lookLocally(ctx, limit)
	}
	// Beside the survey: with the network down, these wait for a domain controller.
	identified := make(chan error)
	go func() { identified <- f.identify(ctx, limit) }()
	network{try: unc.Try, describe: describe, server: askAbout}.survey(ctx, limit, f.Sources)
	return errors.Join(<-identified, ctx.Err())
}

func (f *Facts) identify(ctx context.Context, limit time.Duration) (err error) {
	f.StagingRoot, f.Now = staging.Root(), time.Now()
	f.Booted = f.Now.Add(-windows.DurationSinceBoot())
	if logon, err := windows.CreateWellKnownSid(windows.WinNetworkSid); err == nil {
		f.Remote, _ = windows.Token(0).IsMember(logon) // false if it cannot be told
	}
	if f.You, err = account.Current(); err != nil {
		return err
	}
	if f.Agent, err = account.FindAgent(ctx, limit/2); err != nil {
		return err
	}
	f.Computer, err = account.ThisComputer(ctx, limit/2)
	return err
}

func (s *Source) lookLocally(ctx context.Context, limit time.Duration) {
	parsed, _ := unc.Parse(s.Source) // what is no Windows path has neither drive nor flaw
	var local string
	if parsed.Drive != "" {
		if s.Drive = drive(parsed.Drive); s.Drive.Kind == Disk {
			local = parsed.Drive + `\` + parsed.OnDrive
		}
	} else if parsed.Flaw == unc.OneBackslash {
		local = os.Getenv("SystemDrive") + s.Source // a service starts on that drive
	}
	if local != "" {
		_, err := host.Await(ctx, limit, func() (os.FileInfo, error) { return os.Stat(local) })
		s.Local = !errors.Is(err, os.ErrNotExist) // a staged copy is closed to ordinary users
	}
}

func describe(p unc.Path, attempt unc.Attempt) Sight {
	s := Sight{Attempt: attempt}
	info, err := os.Stat(p.String())
	if err != nil {
		s.Unread = err.Error()
		return s
	}
	s.Folder, s.Size, s.Modified = info.IsDir(), info.Size(), info.ModTime().UTC()
	_, s.Staged = staging.Find(p.String())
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

// askAbout tells a name that does not resolve from a server that does not
// answer, for which Windows has one error. It only opens SMB's port and leaves.
func askAbout(ctx context.Context, name string) (s Server) {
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
	if canonical, err := net.DefaultResolver.LookupCNAME(ctx, name); err == nil && !strings.EqualFold(firstLabel(canonical), firstLabel(name)) {
		s.Canonical = strings.TrimSuffix(canonical, ".")
	}
	return s
}
