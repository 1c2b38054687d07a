package scene

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/hostmend/hostmend/internal/testkit/hivefile"
	"github.com/hostmend/hostmend/internal/windows/hive"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/internal/windows/unc"
	"github.com/hostmend/hostmend/internal/windows/winapi"
)

// An installer holds the described programs and packages.
type installer struct {
	inventory msi.Inventory
	packages  map[string]msi.Package // by slashed path
	busy      bool
	renames   []string
	messages  map[string]string // by the error's number
}

// cachedPackage stands for the cache of every product that has one.
const cachedPackage = `C:\Windows\Installer\cached.msi`

// GUID returns the product, package or upgrade code that a scene writes as a number.
func GUID(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("{%08X-ABCD-4148-AFA5-46732F23D8A3}", n)
}

// readPrograms reads lines of the form "NAME VERSION ATTRIBUTES...".
func (s *Scene) readPrograms(_, content string) error {
	inv := &s.windows.installer.inventory
	s.disk.add(cachedPackage, nil)
	return eachLine(content, 2, func(fields []string, a *attributes) {
		owner, n := s.windows.account(a.text("user")).sid, a.number("msi", 0)
		e := msi.Entry{
			Key: cmp.Or(a.text("key"), GUID(n), fields[0]), Name: fields[0], Version: fields[1], MSI: n != 0, Removable: true,
			Hidden: a.flag("hidden"), X86: a.flag("x86"), Written: Start.Add(-a.duration("age", 30*24*usualAge)),
		}
		e.Uninstaller, e.Folder = a.text("uninstaller"), a.text("folder")
		if e.MSI {
			inv.Products = append(inv.Products, s.product(e, owner, a))
		} else {
			e.Hive = owner // an MSI's key is under HKLM in every context
		}
		if a.flag("denied") {
			inv.Unread = append(inv.Unread, msi.Unread{Place: `HKLM\` + hivefile.Uninstall + `\` + e.Key, Err: fs.ErrPermission})
		} else if !a.flag("unlisted") {
			inv.Entries = append(inv.Entries, e)
		}
	})
}

func (s *Scene) product(e msi.Entry, owner string, a *attributes) msi.Product {
	p := msi.Product{
		Code: e.Key, Name: e.Name, Version: e.Version, Owner: owner, Context: msi.PerMachine,
		PackageCode: GUID(a.number("package", 0)), UpgradeCode: GUID(a.number("family", 0)), Broken: a.flag("broken"),
		Cache: cachedPackage, Source: a.text("source"), Folder: e.Folder,
	}
	if a.flag("managed") {
		p.Context = msi.Managed
	} else if owner != "" {
		p.Context = msi.PerUser
	}
	if a.flag("no-cache") {
		p.Cache = `C:\Windows\Installer\lost.msi`
	}
	return p
}

// add puts a file on the disk.
func (d *disk) add(path string, content []byte) *file {
	f := &file{lifetime: parseAttributes(nil).lifetime(), path: slashed(path), content: string(content), size: len(content), mode: 0o644}
	d.files = append(d.files, f)
	return f
}

// readPackage reads the words that describe an .msi file.
func (s *Scene) readPackage(path, content string) error {
	a := parseAttributes(words(content))
	p := msi.Package{
		Code: GUID(a.number("msi", 1)), PackageCode: GUID(a.number("package", 0)), UpgradeCode: GUID(a.number("family", 0)),
		Name: cmp.Or(a.text("name"), "App"), Version: cmp.Or(a.text("version"), "1.0"), Properties: map[string]string{},
		Wrapper: a.flag("wrapper"), Loose: a.flag("loose"), Unprivileged: a.flag("unprivileged"),
	}
	for _, property := range a.list("property") {
		name, value, _ := strings.Cut(property, "=")
		p.Properties[name] = value
	}
	for _, condition := range a.list("requires") {
		p.Actions = append(p.Actions, msi.Action{Condition: condition, Requires: true})
	}
	for _, place := range a.list("file") {
		folder, name, _ := strings.Cut(place, `\`)
		p.Files = append(p.Files, msi.File{Folder: folder, Name: name})
	}
	if s.windows.installer.packages == nil {
		s.windows.installer.packages = map[string]msi.Package{}
	}
	s.windows.installer.packages[slashed(path)] = p
	s.disk.add(path, nil)
	return a.err()
}

func (s *Scene) readInstaller(_, content string) error {
	a, i := parseAttributes(words(content)), &s.windows.installer
	i.busy, i.renames, i.inventory.UserInstallsDisabled = a.flag("busy"), a.list("rename"), a.flag("DisableUserInstalls")
	i.messages = map[string]string{}
	for _, message := range a.list("message") {
		code, text, _ := strings.Cut(message, "=")
		i.messages[code] = text
	}
	return a.err()
}

func (s *Scene) installerAPI() winapi.Installer {
	i, inventory := &s.windows.installer, s.inventory()
	return winapi.Installer{
		Inventory: func() (msi.Inventory, error) { return inventory, nil },
		Hive:      func(path string) (hive.File, error) { return s.disk.Open(path) },
		Package:   s.openPackage,
		Sources:   func(p msi.Product) []string { return strings.Fields(p.Source) },
		Busy:      func() (string, bool) { return "", i.busy },

		PendingRenames: func() ([]string, error) { return i.renames, nil },
		Messages: func() msi.Messages {
			return msi.NewMessages(func(code uint32) []string { return []string{i.messages[fmt.Sprint(code)]} })
		},
	}
}

func (s *Scene) openPackage(path string) (msi.Package, error) {
	if code := s.windows.shares.paths[strings.ToLower(path)].attempt.File; code != 0 {
		return msi.Package{}, &fs.PathError{Op: "open", Path: path, Err: windowsError(code)}
	}
	if _, err := s.disk.open(path); err != nil {
		return msi.Package{}, err
	}
	p, ok := s.windows.installer.packages[slashed(path)]
	if !ok {
		return p, msi.ErrNotPackage
	}
	return p, nil
}

// inventory moves the entries of each logged-off user out of the registry, into a hive's file.
func (s *Scene) inventory() msi.Inventory {
	inv := s.windows.installer.inventory
	inv.Entries = slices.Clone(inv.Entries)
	for _, user := range s.windows.accounts {
		if user.profile == "" {
			continue
		}
		inv.Profiles = append(inv.Profiles, msi.Profile{SID: user.sid, Folder: user.profile})
		if user.loggedOn {
			inv.Loaded = append(inv.Loaded, user.sid)
			continue
		}
		var keys []hivefile.Key
		inv.Entries = slices.DeleteFunc(inv.Entries, func(e msi.Entry) bool {
			if e.Hive == user.sid {
				values := map[string]string{"DisplayName": e.Name, "DisplayVersion": e.Version, "UninstallString": "remove.exe"}
				keys = append(keys, hivefile.Key{Name: e.Key, Written: e.Written, Strings: values})
			}
			return e.Hive == user.sid
		})
		content := hivefile.Build(hivefile.Uninstall, keys...)
		switch user.hive {
		case "absent":
			continue
		case "dirty":
			content = hivefile.Dirty(content)
		case "damaged":
			content = content[:len(content)/2]
		}
		s.disk.add(user.profile+`\NTUSER.DAT`, content).denied = user.hive == "denied"
	}
	return inv
}

// A windowsError answers [errors.Is] on any system as Go's Errno does on Windows.
type windowsError unc.Code

func (e windowsError) Error() string { return unc.Code(e).String() }
func (e windowsError) Unwrap() []error {
	switch code := unc.Code(e); {
	case code == unc.BadNetPath:
		return []error{fs.ErrNotExist, syscall.Errno(code)}
	case code.Missing():
		return []error{fs.ErrNotExist}
	case code == unc.AccessDenied:
		return []error{fs.ErrPermission}
	}
	return nil
}
