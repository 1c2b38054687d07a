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

	"golang.org/x/sys/windows"

	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/win32"
)

var (
	installerKey = win32.Machine.Sub(`Software\Microsoft\Windows\CurrentVersion\Installer`)
	profilesKey  = win32.Machine.Sub(`Software\Microsoft\Windows NT\CurrentVersion\ProfileList`)
	policyKey    = win32.Machine.Sub(`Software\Policies\Microsoft\Windows\Installer`)
)

// systemHive is LocalSystem's, below HKU.
const systemHive = ".DEFAULT"

// ReadInventory lists every product, and every Uninstall entry in a hive that is loaded.
// It fails only if the machine's own cannot be listed at all.
func ReadInventory() (inv Inventory, err error) {
	self, err := account.Current()
	if err != nil {
		return inv, err
	}
	inv.read(policyKey, "", func(v win32.Values) { inv.UserInstallsDisabled = v.IsOne("DisableUserInstalls") })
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

// read and subkeys record what they cannot read, as a gap in the installs of owner.
func (inv *Inventory) read(key win32.Key, owner string, read func(win32.Values)) {
	inv.unread(key.Name, owner, key.Read(read))
}

func (inv *Inventory) subkeys(key win32.Key, owner string) []string {
	names, err := key.Subkeys()
	inv.unread(key.Name, owner, err)
	return names
}

func (inv *Inventory) readProfiles() {
	for _, name := range inv.subkeys(profilesKey, "") {
		// Windows renames the key of a profile that failed to load.
		p := Profile{SID: strings.TrimSuffix(name, ".bak")}
		inv.read(profilesKey.Sub(name), p.SID, func(v win32.Values) { p.Folder = v.Expanded("ProfileImagePath") })
		inv.Profiles = append(inv.Profiles, p)
	}
}

// upgradeCodes gives each product's family, in every context. They only add to
// what names and product codes say, so what cannot be read is left out.
func upgradeCodes() map[string]string {
	families := map[string]string{}
	names, _ := installerKey.Sub("UpgradeCodes").Subkeys()
	for _, family := range names {
		_ = installerKey.Sub("UpgradeCodes", family).Read(func(v win32.Values) {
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
	for _, sid := range inv.subkeys(installerKey.Sub("UserData"), "") {
		if sid == self && sid != account.SystemSID && !inv.UserInstallsDisabled {
			continue // the API has listed ours, and the rest are remnants
		}
		products := installerKey.Sub("UserData", sid, "Products")
		for _, packed := range inv.subkeys(products, sid) {
			if code := Unpack(packed); code != "" && !known[[2]string{code, sid}] {
				inv.readInstallProperties(products, packed, sid)
			}
		}
	}
}

func (inv *Inventory) readInstallProperties(products win32.Key, packed, sid string) {
	inv.read(products.Sub(packed, "InstallProperties"), sid, func(v win32.Values) {
		p := Product{Code: Unpack(packed), Context: PerUser, Owner: sid}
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
	})
}

// installedBySystem reports whether SYSTEM may have installed a product for itself.
// Its UserData key holds those beside the machine's.
func installedBySystem(packed string) (found bool) {
	for _, hive := range []string{systemHive, account.SystemSID} { // one key on Windows, but two under Wine
		key := win32.Users.Sub(hive, `Software\Microsoft\Installer\Products`, packed)
		if err := key.Read(func(win32.Values) { found = true }); found || err != nil {
			return true
		}
	}
	return false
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
	for index, damaged := 0, 0; ; index++ {
		var context Context
		var code [39]uint16
		owner, err := win32.Text(enumProductsEx, 0, 0, Managed|PerUser|PerMachine, index, &code, &context)
		switch {
		case errors.Is(err, windows.ERROR_NO_MORE_ITEMS):
			return nil
		case errors.Is(err, windows.ERROR_BAD_CONFIGURATION) && damaged < mostDamaged:
			damaged++ // its UserData key tells which product it is
			continue
		case err != nil:
			return err
		}
		damaged = 0
		p := Product{Code: strings.ToUpper(windows.UTF16ToString(code[:])), Context: context, Owner: owner}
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
	const thisUser = 0 // SYSTEM's SID is refused
	state, err := win32.Text(getProductInfoEx, p.Code, thisUser, p.Context, "State")
	if errors.Is(err, windows.ERROR_UNKNOWN_PRODUCT) || errors.Is(err, windows.ERROR_BAD_CONFIGURATION) {
		return false, nil
	} else if err != nil || state != "5" {
		return false, err
	}
	for property, field := range map[string]*string{
		"InstalledProductName": &p.Name, "VersionString": &p.Version, "PackageCode": &p.PackageCode,
		"LocalPackage": &p.Cache, "InstallSource": &p.Source, "InstallLocation": &p.Folder,
	} {
		*field, _ = win32.Text(getProductInfoEx, p.Code, thisUser, p.Context, property) // one never set is an error
	}
	p.PackageCode = cmp.Or(Unpack(p.PackageCode), p.PackageCode) // Wine gives it as the registry holds it
	return true, nil
}

// readEntries walks the Uninstall keys of the machine, in both views, and of
// each user whose hive is loaded. A user's key is the same in both views.
func (inv *Inventory) readEntries(self string) error {
	for _, view := range []win32.Key{win32.Machine, win32.Machine32} {
		if err := inv.walk(view.Sub(uninstallKey), Entry{X86: view == win32.Machine32}); err != nil {
			return fmt.Errorf(`HKLM\%s: %w`, uninstallKey, err)
		}
	}
	hives := map[string]string{account.SystemSID: systemHive, self: self}
	for _, name := range inv.subkeys(win32.Users, "") {
		if strings.HasPrefix(name, "S-") && !strings.HasSuffix(name, "_Classes") {
			hives[name] = name
		}
	}
	for _, sid := range slices.Sorted(maps.Keys(hives)) {
		key := win32.Users.Sub(hives[sid], uninstallKey)
		inv.unread(key.Name, sid, inv.walk(key, Entry{Hive: sid}))
		inv.Loaded = append(inv.Loaded, sid)
	}
	return nil
}

// walk adds an entry like e for each key below list.
func (inv *Inventory) walk(list win32.Key, e Entry) error {
	names, err := list.Subkeys()
	for _, e.Key = range names {
		inv.read(list.Sub(e.Key), e.Hive, func(v win32.Values) {
			inv.Entries = append(inv.Entries, e.with(v, v.Written()))
		})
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
	for index := 0; ; index++ {
		folder, err := win32.Text(sourceListEnumSources, p.Code, 0, p.Context, byProductCodeOnNetwork, index)
		if err != nil {
			break
		}
		folders = append(folders, folder)
	}
	name, _ := win32.Text(sourceListGetInfo, p.Code, 0, p.Context, 0, "PackageName") // or else the folders are judged
	for i, folder := range folders {
		folders[i] = filepath.Join(folder, name)
	}
	return slices.Compact(folders)
}
