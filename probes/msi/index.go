package msi

import (
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// An install is one application, installed for the machine or for one user.
type install struct {
	// name and version are its Uninstall entry's, if it has one.
	name, version string
	// owner is a SID; empty for the machine.
	owner string
	// product is nil for what Windows Installer did not install.
	product *msi.Product
	// entry is nil for a product that has lost its Uninstall key.
	entry *msi.Entry
	// seen says that the agent finds it in a walk of the Uninstall keys, and
	// registered that Windows Installer tells the agent that it is installed.
	seen, registered bool
	// ownerGone says that its owner's profile has been deleted.
	ownerGone, ownerLoggedOn bool
	// lostFolder is its folder, if that and its uninstaller are both gone.
	lostFolder string
}

func (i *install) forMachine() bool { return i.owner == "" }

// isMSI reports whether Windows Installer installed it.
func (i *install) isMSI() bool { return i.product != nil }

func (i *install) forUser() bool { return i.owner != "" }
func (i *install) hidden() bool  { return i.entry == nil || i.entry.Hidden }
func (i *install) managed() bool { return i.isMSI() && i.product.Context == msi.Managed }
func (i *install) broken() bool  { return i.isMSI() && i.product.Broken }

// code returns its product code, or "".
func (i *install) code() string {
	if i.product == nil {
		return ""
	}
	return i.product.Code
}

// An index finds installs as the agent does, and as a person would.
type index struct {
	// all is in the order in which Puppet walks them.
	all []*install
	// byCode holds product codes and package codes, byKey the names of Uninstall keys in upper
	// case, and byLikeness the keys of [likenesses].
	byName, byCode, byKey, byFamily, byLikeness map[string][]*install
}

// Puppet takes an entry with such a key for a Windows update.
var hotfix = lazy.Regexp(`^KB[0-9]{6}`)

// newIndex follows Puppet's provider (provider/package/windows): it walks HKLM
// and its own account's hive, and counts an MSI only if Windows Installer says
// that it is installed for that account.
func newIndex(inv msi.Inventory, agent string) *index {
	x := &index{
		byName: map[string][]*install{}, byCode: map[string][]*install{},
		byKey: map[string][]*install{}, byFamily: map[string][]*install{}, byLikeness: map[string][]*install{},
	}
	mine := func(sid string) bool { return sid == "" || sid == agent }
	known := func(p *msi.Product) bool { // to Windows Installer, when the agent asks
		hidden := p.Owner != "" && inv.UserInstallsDisabled
		return mine(p.Owner) && !p.Broken && !hidden
	}
	products := map[string][]*msi.Product{}
	for i, p := range inv.Products {
		products[p.Code] = append(products[p.Code], &inv.Products[i])
	}
	listed := map[*msi.Product]bool{}
	for i := range inv.Entries {
		switch e := &inv.Entries[i]; {
		case e.Name == "":
		case e.MSI:
			for _, p := range products[strings.ToUpper(e.Key)] {
				if !listed[p] && (mine(e.Hive) || e.Hive == p.Owner) {
					listed[p] = true
					x.add(&install{name: e.Name, version: e.Version, owner: p.Owner, product: p, entry: e, seen: known(p)})
				}
			}
		case e.Removable && !e.Update && !hotfix().MatchString(e.Key):
			x.add(&install{name: e.Name, version: e.Version, owner: e.Hive, entry: e, seen: mine(e.Hive)})
		}
	}
	for i, p := range inv.Products {
		if !listed[&inv.Products[i]] {
			x.add(&install{name: p.Name, version: p.Version, owner: p.Owner, product: &inv.Products[i]})
		}
	}
	for _, i := range x.all {
		i.registered, i.ownerLoggedOn = i.isMSI() && known(i.product), slices.Contains(inv.Loaded, i.owner)
	}
	return x
}

func (x *index) add(i *install) {
	file := func(shelf map[string][]*install, key string) {
		if key != "" {
			shelf[key] = append(shelf[key], i)
		}
	}
	x.all = append(x.all, i)
	file(x.byName, i.name)
	for _, key := range likenesses(i.name, i.version) {
		file(x.byLikeness, key)
	}
	if p := i.product; p == nil {
		file(x.byKey, strings.ToUpper(i.entry.Key))
	} else {
		file(x.byKey, p.Code)
		file(x.byCode, p.Code)
		file(x.byCode, strings.ToUpper(p.PackageCode))
		file(x.byFamily, p.UpgradeCode)
	}
}

// called returns what answers to a declared name, whoever it is installed for.
func (x *index) called(name string) []*install {
	if found := x.byCode[strings.ToUpper(name)]; found != nil {
		return found
	}
	return x.byName[name]
}
