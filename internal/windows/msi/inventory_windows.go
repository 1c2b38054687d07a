package msi

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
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
	userDataKey  = `Software\Microsoft\Windows\CurrentVersion\Installer\UserData`
	upgradesKey  = `Software\Microsoft\Windows\CurrentVersion\Installer\UpgradeCodes`
	uninstallKey = `Software\Microsoft\Windows\CurrentVersion\Uninstall`
)

// ReadInventory lists every product and every Uninstall entry that we may see.
func ReadInventory() (Inventory, error) {
	var inv Inventory
	self, err := account.Current()
	if err == nil {
		err = inv.readProducts(self.SID)
	}
	if err == nil {
		err = inv.readEntries(self.SID)
	}
	families := upgradeCodes()
	for i, p := range inv.Products {
		inv.Products[i].UpgradeCode = families[p.Code]
	}
	return inv, err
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

// readProducts asks Windows Installer about the machine and this user. Other
// users' products come from the UserData keys, since the API tells only an
// administrator about them, and hides them under the policy DisableUserInstalls.
func (inv *Inventory) readProducts(self string) error {
	own, err := enumerate()
	if err != nil {
		return fmt.Errorf("listing Windows Installer's products: %w", err)
	}
	inv.Products = own
	type install struct{ code, owner string }
	known := map[install]bool{}
	for _, p := range own {
		known[install{p.Code, p.Owner}] = true
	}

	users, err := subkeys(registry.LOCAL_MACHINE, userDataKey, registry.WOW64_64KEY)
	if errors.Is(err, fs.ErrPermission) {
		inv.DeniedProducts = append(inv.DeniedProducts, "other users")
	} else if err != nil {
		return fmt.Errorf(`HKLM\%s: %w`, userDataKey, err)
	}
	for _, sid := range users {
		if sid == self && !userInstallsHidden() {
			continue
		}
		products, err := userData(sid)
		if errors.Is(err, fs.ErrPermission) {
			inv.DeniedProducts = append(inv.DeniedProducts, sid)
		} else if err != nil {
			return fmt.Errorf(`HKLM\%s\%s: %w`, userDataKey, sid, err)
		}
		products = slices.DeleteFunc(products, func(p Product) bool {
			// SYSTEM's key holds the machine's products too.
			return known[install{p.Code, sid}] || sid == account.SystemSID && known[install{p.Code, ""}]
		})
		inv.Products = append(inv.Products, products...)
	}
	return nil
}

func userInstallsHidden() (hidden bool) {
	_ = readKey(registry.LOCAL_MACHINE, `Software\Policies\Microsoft\Windows\Installer`, registry.WOW64_64KEY,
		func(v values) { hidden = v.isOne("DisableUserInstalls") }) // everyone may read policies
	return hidden
}

// enumerating keeps two scans, or a scan and a fix, from listing at once: msi.dll
// remembers where an enumeration has got to, and Wine's does so for the whole process.
var enumerating sync.Mutex

// enumerate lists what is installed for the machine and for this user.
func enumerate() ([]Product, error) {
	enumerating.Lock()
	defer enumerating.Unlock()
	runtime.LockOSThread() // an enumeration must stay on one thread
	defer runtime.UnlockOSThread()
	var products []Product
	for index := uintptr(0); ; index++ {
		var (
			p    Product
			code [39]uint16
			err  error
		)
		p.Owner, err = text(func(sid *uint16, size *uint32) error {
			return call(enumProductsEx, 0, 0, uintptr(Managed|PerUser|PerMachine), index, uintptr(unsafe.Pointer(&code[0])),
				uintptr(unsafe.Pointer(&p.Context)), uintptr(unsafe.Pointer(sid)), uintptr(unsafe.Pointer(size)))
		})
		if errors.Is(err, windows.ERROR_NO_MORE_ITEMS) {
			return products, nil
		} else if err != nil {
			return nil, err
		}
		p.Code = strings.ToUpper(windows.UTF16ToString(code[:]))
		if installed, err := p.describe(); err != nil {
			return nil, fmt.Errorf("%s: %w", p.Code, err)
		} else if installed {
			products = append(products, p)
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
	return true, nil
}

// userData lists one user's products, whether or not they are logged on.
func userData(sid string) ([]Product, error) {
	parent := userDataKey + `\` + sid + `\Products`
	names, err := subkeys(registry.LOCAL_MACHINE, parent, registry.WOW64_64KEY)
	var products []Product
	for _, packed := range names {
		p := Product{Code: Unpack(packed), Context: PerUser, Owner: sid}
		failed := readKey(registry.LOCAL_MACHINE, parent+`\`+packed+`\InstallProperties`, registry.WOW64_64KEY, func(v values) {
			p.Name, p.Version = v.text("DisplayName"), v.text("DisplayVersion")
			p.Cache, p.Source, p.Folder = v.text("LocalPackage"), v.text("InstallSource"), v.text("InstallLocation")
			if managed := v.text("ManagedLocalPackage"); managed != "" {
				p.Context, p.Cache = Managed, managed
			}
			if p.Code != "" && p.Name+p.Cache != "" {
				products = append(products, p)
			}
		})
		err = cmp.Or(err, failed)
	}
	return products, err
}

// readEntries walks the Uninstall keys of the machine, in both views, and of
// each user whose hive is loaded. A user's key is the same in both views.
func (inv *Inventory) readEntries(self string) error {
	for _, view := range []uint32{registry.WOW64_64KEY, registry.WOW64_32KEY} {
		if err := inv.walk(registry.LOCAL_MACHINE, uninstallKey, view, Entry{X86: view == registry.WOW64_32KEY}); err != nil {
			return fmt.Errorf(`HKLM\%s: %w`, uninstallKey, err)
		}
	}
	loaded, err := subkeys(registry.USERS, "", 0)
	if err != nil {
		return fmt.Errorf("HKU: %w", err)
	}
	hives := map[string]string{account.SystemSID: ".DEFAULT", self: self}
	for _, name := range loaded {
		if strings.HasPrefix(name, "S-") && !strings.HasSuffix(name, "_Classes") {
			hives[name] = name
		}
	}
	for _, sid := range slices.Sorted(maps.Keys(hives)) {
		switch err := inv.walk(registry.USERS, hives[sid]+`\`+uninstallKey, 0, Entry{Hive: sid}); {
		case errors.Is(err, fs.ErrPermission):
			inv.DeniedHives = append(inv.DeniedHives, sid)
		case err != nil:
			return fmt.Errorf(`HKU\%s\%s: %w`, sid, uninstallKey, err)
		default:
			inv.Hives = append(inv.Hives, sid)
		}
	}
	return nil
}

func (inv *Inventory) walk(root registry.Key, path string, view uint32, e Entry) error {
	names, err := subkeys(root, path, view)
	if err != nil {
		return err
	}
	for _, e.Key = range names {
		err := readKey(root, path+`\`+e.Key, view, func(v values) {
			e.Name, e.Version = cmp.Or(v.text("DisplayName"), v.text("QuietDisplayName")), v.text("DisplayVersion")
			e.MSI, e.Hidden = v.isOne("WindowsInstaller"), v.isOne("SystemComponent")
			e.Removable = v.text("UninstallString") != ""
			e.Update = slices.ContainsFunc([]string{"ParentKeyName", "Security Update", "Update Rollup", "Hotfix"}, v.has)
			inv.Entries = append(inv.Entries, e)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", e.Key, err)
		}
	}
	return nil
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
