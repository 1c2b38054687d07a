// Package winapi is what a scan asks of Windows beyond files and processes. Each
// question is a function, so a test can describe a computer in place of having one.
// A function that takes no time limit may wait as long as Windows does.
package winapi

import (
	"context"
	"time"

	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/hive"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/internal/windows/scm"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// An API answers for one computer. It is zero on any other system.
type API struct {
	Accounts  Accounts
	Installer Installer
	Shares    Shares
	Services  Services
}

// Accounts says who is who.
type Accounts struct {
	// Current is the account that scans.
	Current  func() (account.Account, error)
	Agent    func(ctx context.Context, limit time.Duration) account.Agent
	Computer func(ctx context.Context, limit time.Duration) (account.Computer, error)
	// Name returns `DOMAIN\user` for a SID. It may ask a domain controller.
	Name func(sid string) (string, error)
	// Remote reports whether the scan runs in a network logon, as under WinRM.
	Remote func() bool
	// Uptime is the time since the boot.
	Uptime func() time.Duration
}

// Installer is Windows Installer, and the list of programs.
type Installer struct {
	Inventory func() (msi.Inventory, error)
	// Hive opens a logged-off user's, and yields it to their logon.
	Hive func(path string) (hive.File, error)
	// Package reads an .msi file.
	Package func(path string) (msi.Package, error)
	// Sources returns where the installer would look for a product's package.
	Sources func(msi.Product) []string
	// Busy reports whether an install is in progress, with the file that records it, if known.
	Busy           func() (record string, busy bool)
	PendingRenames func() ([]string, error)
	Messages       func() msi.Messages
}

// Shares reaches file servers, as the account that scans.
type Shares struct {
	// Drive says what a letter such as "S:" stands for. It asks no server.
	Drive func(letter string) unc.Drive
	// Try reads the first byte of a path.
	Try func(unc.Path) unc.Attempt
	// Describe is for a path that could be read.
	Describe func(unc.Path) unc.Sight
	Server   func(ctx context.Context, name string) unc.Server
	// Staged returns this computer's up-to-date copy of a source.
	Staged func(source string) (path string, ok bool)
	// StagingRoot is the folder of staged copies, and SystemDrive is "C:".
	StagingRoot, SystemDrive string
}

// OnDisk reports whether a path is on a disk of this computer, so that looking at it asks no other host.
func (s Shares) OnDisk(path string) bool {
	parsed, _ := unc.Parse(path) // what is no Windows path has no drive
	return parsed.Drive != "" && s.Drive(parsed.Drive).Kind == unc.Disk
}

// Services is the service control manager.
type Services struct {
	// List leaves out drivers, which Query knows too.
	List  func() ([]scm.Service, error)
	Query func(name string) scm.Service
}
