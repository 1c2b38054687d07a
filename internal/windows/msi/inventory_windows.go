package msi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/hostmend/hostmend/internal/windows/account"
)

const (
	userDataKey = `Software\Microsoft\Windows\CurrentVersion\Installer\UserData`
	upgradesKey = `Software\Microsoft\Windows\CurrentVersion\Installer\UpgradeCodes`
	profilesKey = `Software\Microsoft\Windows NT\CurrentVersion\ProfileList`
	policyKey   = `Software\Policies\Microsoft\Windows\Installer`
	// systemHive is LocalSystem's, below HKU.
	systemHive = ".DEFAULT"
)

// ReadInventory lists every product, and every Uninstall entry in a hive that is loaded.
// It fails only if the machine's own cannot be listed at all.
func ReadInventory() (inv Inventory, err error) {
	self, err := account.Current()
	if err != nil {
		return inv, err
	}
	inv.unread(`HKLM\`+policyKey, "", readKey(registry.LOCAL_MACHINE, policyKey, registry.WOW64_64KEY,
		func(v values) { inv.UserInstallsDisabled = v.IsOne("DisableUserInstalls") }))
	if err := inv.enumerate(); err != nil {
		return inv, fmt.Errorf("listing Windows Installer's products: %w", err)
	}
	inv.readUserData(self.SID)
	inv.readProfiles()
	families := upgradeCodes()
	for i, p := range inv.Products {
		inv.Products[i].UpgradeCode = families[p.Code]
	}
	err = inv.readEntries(self.SID)
	return inv, err
}

// unread records a failure, if err is one.
func (inv *Inventory) unread(place, owner string, err error) {
	if err != nil {
		inv.Unread = append(inv.Unread, Unread{Place: place, Owner: owner, InHive: strings.HasPrefix(place, "HKU"), Err: err})
	}
}

func (inv *Inventory) readProfiles() {
	sids, err := subkeys(registry.LOCAL_MACHINE, profilesKey, registry.WOW64_64KEY)
	inv.unread(`HKLM\`+profilesKey, "", err)
	for _, name := range sids {
		// Windows renames the key of a profile that failed to load.
		p := Profile{SID: strings.TrimSuffix(name, ".bak")}
		inv.unread(`HKLM\`+profilesKey+`\`+name, p.SID, readKey(registry.LOCAL_MACHINE, profilesKey+`\`+name, registry.WOW64_64KEY, func(v values) {
			p.Folder, _ = registry.ExpandString(v.Text("ProfileImagePath")) // empty is unknown
		}))
		inv.Profiles = append(inv.Profiles, p)
	}
}

// upgradeCodes gives each product's family, in every context. They only add to
// what names and product codes say, so what cannot be read is left out.
func upgradeCodes() map[string]string {
	families := map[string]string{}
	names, _ := subkeys(registry.LOCAL_MACHINE, upgradesKey, registry.WOW64_64KEY)
	for _, family := range names {
		_ = readKey(registry.LOCAL_MACHINE, upgradesKey+`\`+family, registry.WOW64_64KEY, func(v values) {
			members, _ := v.ReadValueNames(0)
			for _, packed := range members {
				families[Unpack(packed)] = Unpack(family)
			}
		})
	}
	return families
}

// readUserData adds the products that the API left out: it tells only an administrator
// about other users', and nobody under the policy DisableUserInstalls.
func (inv *Inventory) readUserData(self string) {
	known := map[[2]string]bool{}
	for _, p := range inv.Products {
		known[[2]string{p.Code, cmp.Or(p.Owner, account.SystemSID)}] = true
	}
	users, err := subkeys(registry.LOCAL_MACHINE, userDataKey, registry.WOW64_64KEY)
	inv.unread(`HKLM\`+userDataKey, "", err)
	for _, sid := range users {
		if sid == self && sid != account.SystemSID && !inv.UserInstallsDisabled {
			continue // the API has listed ours, and the rest are remnants
		}
		parent := userDataKey + `\` + sid + `\Products`
		names, err := subkeys(registry.LOCAL_MACHINE, parent, registry.WOW64_64KEY)
		inv.unread(`HKLM\`+parent, sid, err)
		for _, packed := range names {
			if code := Unpack(packed); code != "" && !known[[2]string{code, sid}] {
				inv.readInstallProperties(parent, packed, sid)
			}
		}
	}
}

func (inv *Inventory) readInstallProperties(parent, packed, sid string) {
	p, path := Product{Code: Unpack(packed), Context: PerUser, Owner: sid}, parent+`\`+packed+`\InstallProperties`
	inv.unread(`HKLM\`+path, sid, readKey(registry.LOCAL_MACHINE, path, registry.WOW64_64KEY, func(v values) {
		p.Name, p.Version = v.Text("DisplayName"), v.Text("DisplayVersion")
		p.Cache, p.Source, p.Folder = v.Text("LocalPackage"), v.Text("InstallSource"), v.Text("InstallLocation")
		if managed := v.Text("ManagedLocalPackage"); managed != "" {
			p.Context, p.Cache = Managed, managed
		} else if sid == account.SystemSID && !installedBySystem(packed) {
			p.Context, p.Owner, p.Broken = PerMachine, "", true
		}
		if p.Name+p.Cache != "" {
			inv.Products = append(inv.Products, p)
		}
	}))
}

// installedBySystem reports whether SYSTEM may have installed a product for itself.
// Its UserData key holds those beside the machine's.
func installedBySystem(packed string) (found bool) {
	err := readKey(registry.USERS, systemHive+`\Software\Microsoft\Installer\Products\`+packed, 0, func(values) { found = true })
	if !found && err == nil { // one key on Windows, but two under Wine
		err = readKey(registry.USERS, account.SystemSID+`\Software\Microsoft\Installer\Products\`+packed, 0, func(values) { found = true })
	}
	return found || err != nil
}

// enumerating keeps two scans, or a scan and a fix, from listing at once: msi.dll
// remembers where an enumeration has got to, and Wine's does so for the whole process.
var enumerating sync.Mutex

// enumerate lists what is installed for the machine and for this user.
func (inv *Inventory) enumerate() error {
	const mostDamaged = 1000 // in a row, after which the list is taken to have no end
	enumerating.Lock()
	defer enumerating.Unlock()
	runtime.LockOSThread() // an enumeration must stay on one thread
	defer runtime.UnlockOSThread()
	for index, damaged := uintptr(0), 0; ; index++ {
		var (
			p    Product
			code [39]uint16
			err  error
		)
		p.Owner, err = text(func(sid *uint16, size *uint32) error {
			return call(enumProductsEx, 0, 0, uintptr(Managed|PerUser|PerMachine), index, uintptr(unsafe.Pointer(&code[0])),
				uintptr(unsafe.Pointer(&p.Context)), uintptr(unsafe.Pointer(sid)), uintptr(unsafe.Pointer(size)))
		})
		switch {
		case errors.Is(err, windows.ERROR_NO_MORE_ITEMS):
			return nil
		case errors.Is(err, windows.ERROR_BAD_CONFIGURATION) && damaged < mostDamaged:
			damaged++ // its UserData key tells which product it is
			continue
		case err != nil:
			return err
		}
		p.Code, damaged = strings.ToUpper(windows.UTF16ToString(code[:])), 0
		if !IsGUID(p.Code) {
			continue // a stray key, which is no product
		}
		installed, err := p.describe()
		inv.unread("the product "+p.Code, p.Owner, err)
		if installed || err != nil { // that it is listed is all that is known of it
			inv.Products = append(inv.Products, p)
		}
	}
}

// describe fills p in, unless it is only advertised or its registration is a remnant.
func (p *Product) describe() (installed bool, err error) {
	asked := *p
	asked.Owner = "" // NULL is this user; SYSTEM's SID is refused
	state, err := productInfo(asked, "State")
	if errors.Is(err, windows.ERROR_UNKNOWN_PRODUCT) || errors.Is(err, windows.ERROR_BAD_CONFIGURATION) {
		return false, nil
	} else if err != nil || state != "5" {
		return false, err
	}
	for property, field := range map[string]*string{
		"InstalledProductName": &p.Name, "VersionString": &p.Version, "PackageCode": &p.PackageCode,
		"LocalPackage": &p.Cache, "InstallSource": &p.Source, "InstallLocation": &p.Folder,
	} {
		*field, _ = productInfo(asked, property) // one that the package never set is an error
	}
	p.PackageCode = cmp.Or(Unpack(p.PackageCode), p.PackageCode) // Wine gives it as the registry holds it
	return true, nil
}

// readEntries walks the Uninstall keys of the machine, in both views, and of
// each user whose hive is loaded. A user's key is the same in both views.
func (inv *Inventory) readEntries(self string) error {
	for _, view := range []uint32{registry.WOW64_64KEY, registry.WOW64_32KEY} {
		if err := inv.walk(registry.LOCAL_MACHINE, "HKLM", uninstallKey, view, Entry{X86: view == registry.WOW64_32KEY}); err != nil {
			return fmt.Errorf(`HKLM\%s: %w`, uninstallKey, err)
		}
	}
	loaded, err := subkeys(registry.USERS, "", 0)
	inv.unread("HKU", "", err)
	hives := map[string]string{account.SystemSID: systemHive, self: self}
	for _, name := range loaded {
		if strings.HasPrefix(name, "S-") && !strings.HasSuffix(name, "_Classes") {
			hives[name] = name
		}
	}
	for _, sid := range slices.Sorted(maps.Keys(hives)) {
		path := hives[sid] + `\` + uninstallKey
		inv.unread(`HKU\`+path, sid, inv.walk(registry.USERS, "HKU", path, 0, Entry{Hive: sid}))
		inv.Loaded = append(inv.Loaded, sid)
	}
	return nil
}

// walk adds an entry like e for each key below path.
func (inv *Inventory) walk(root registry.Key, rootName, path string, view uint32, e Entry) error {
	names, err := subkeys(root, path, view)
	for _, e.Key = range names {
		inv.unread(rootName+`\`+path+`\`+e.Key, e.Hive, readKey(root, path+`\`+e.Key, view, func(v values) {
			e := e
			e.fill(v)
			if info, err := v.Stat(); err == nil {
				e.Written = info.ModTime()
			}
			inv.Entries = append(inv.Entries, e)
		}))
	}
	return err
}

// Sources returns where Windows Installer would look for p's package once its
// cache is gone. For another user's product only the folder is known.
func (p Product) Sources() []string {
	var folders []string
	if p.Source != "" {
		folders = append(folders, p.Source)
	}
	if self, err := account.Current(); p.Owner != "" && (err != nil || p.Owner != self.SID) {
		return folders
	}
	const byProductCodeOnNetwork = 1 // MSICODE_PRODUCT | MSISOURCETYPE_NETWORK, which covers local folders
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for index := uintptr(0); ; index++ {
		folder, err := text(func(buffer *uint16, size *uint32) error {
			return call(sourceListEnumSources, uintptr(unsafe.Pointer(wide(p.Code))), 0, uintptr(p.Context), byProductCodeOnNetwork,
				index, uintptr(unsafe.Pointer(buffer)), uintptr(unsafe.Pointer(size)))
		})
		if err != nil {
			break
		}
		folders = append(folders, folder)
	}
	name, _ := text(func(buffer *uint16, size *uint32) error { // without it, the folders alone are judged
		return call(sourceListGetInfo, uintptr(unsafe.Pointer(wide(p.Code))), 0, uintptr(p.Context), 0,
			uintptr(unsafe.Pointer(wide("PackageName"))), uintptr(unsafe.Pointer(buffer)), uintptr(unsafe.Pointer(size)))
	})
	for i, folder := range folders {
		folders[i] = filepath.Join(folder, name)
	}
	return slices.Compact(folders)
}
