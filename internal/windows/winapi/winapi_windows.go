package winapi

import (
	"os"

	"golang.org/x/sys/windows"

	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/hive"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/internal/windows/scm"
	"github.com/hostmend/hostmend/internal/windows/staging"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// New returns this computer's.
func New() API {
	return API{
		Accounts: Accounts{
			Current: account.Current, Agent: account.FindAgent, Computer: account.ThisComputer,
			Name: account.NameOf, Remote: account.InNetworkLogon, Uptime: windows.DurationSinceBoot,
		},
		Installer: Installer{
			Inventory: msi.ReadInventory, Hive: hive.Open, Package: msi.ReadPackage, Sources: msi.Product.Sources,
			Busy:           func() (string, bool) { return msi.Transaction(), msi.Installing() },
			PendingRenames: msi.PendingRenames, Messages: msi.SystemMessages,
		},
		Services: Services{List: scm.List, Query: scm.Query},
		Shares: Shares{
			Drive: unc.DriveOf, Try: unc.Try, Describe: unc.Describe, Server: unc.AskAbout,
			Staged: staging.Find, StagingRoot: staging.Root(), SystemDrive: os.Getenv("SystemDrive"),
		},
	}
}
