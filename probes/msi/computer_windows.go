package msi

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/internal/windows/staging"
)

type windowsHost struct {
	*host.Host
	scan *probe.Scan
	// noDirectory is set once a domain controller has failed to answer in time.
	noDirectory bool
}

func thisComputer(scan *probe.Scan) computer { return &windowsHost{Host: scan.Host, scan: scan} }

func (w *windowsHost) survey(ctx context.Context) (s survey, err error) {
	self, err := account.Current()
	if err != nil {
		return s, err
	}
	s.self, s.elevated = self.SID, host.Privileged()
	if s.agent, err = account.FindAgent(ctx, w.Timeout); err != nil {
		return s, err
	}
	if s.Inventory, err = w.scan.Inventory(ctx); err != nil {
		return s, err
	}
	if msi.Installing() {
		s.installing = w.transaction()
	}
	s.renames, err = msi.PendingRenames()
	return s, err
}

func (w *windowsHost) transaction() *transaction {
	t := &transaction{record: msi.Transaction()}
	table, err := w.Processes()
	if err != nil {
		return t // it is busy all the same
	}
	for _, p := range table.All() {
		if strings.EqualFold(p.Name, "msiexec.exe") {
			t.pids = append(t.pids, p.PID)
			if t.age == 0 || p.Age > 0 && p.Age < t.age {
				t.age = p.Age
			}
		}
	}
	return t
}

func (w *windowsHost) readPackage(ctx context.Context, path string) (msi.Package, error) {
	return host.Await(ctx, w.Timeout, func() (msi.Package, error) { return msi.ReadPackage(path) })
}

func (w *windowsHost) stagedCopy(ctx context.Context, source string) string {
	place, _ := host.Await(ctx, w.Timeout, func() (string, error) { // one that cannot be vouched for in time is none
		place, _ := staging.Find(source)
		return place, nil
	})
	return place
}

func (w *windowsHost) stat(path string) error {
	_, err := w.Files.Stat(path)
	return err
}

func (*windowsHost) onNetwork(path string) bool       { return msi.OnNetwork(path) }
func (*windowsHost) sourcesOf(p msi.Product) []string { return p.Sources() }

// userName falls back on the name of the user's profile folder, which outlives the account.
func (w *windowsHost) userName(ctx context.Context, sid string) string {
	if !w.noDirectory {
		name, err := host.Await(ctx, w.Timeout, func() (string, error) {
			parsed, err := windows.StringToSid(sid)
			if err != nil {
				return "", err
			}
			user, domain, _, err := parsed.LookupAccount("")
			return domain + `\` + user, err
		})
		if err == nil {
			return name
		}
		w.noDirectory = errors.Is(err, host.ErrNoAnswer)
	}
	key, err := registry.OpenKey(registry.LOCAL_MACHINE,
		`Software\Microsoft\Windows NT\CurrentVersion\ProfileList\`+sid, registry.QUERY_VALUE|registry.WOW64_64KEY)
	if err != nil {
		return ""
	}
	defer key.Close()
	profile, _, err := key.GetStringValue("ProfileImagePath")
	if err != nil {
		return ""
	}
	return filepath.Base(profile)
}
