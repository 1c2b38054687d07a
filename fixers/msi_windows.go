package fixers

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// installLimit bounds the wait for one run of msiexec. It is never ended: that
// would leave half an install.
const installLimit = 2 * time.Hour

// runningEvent exists for as long as an msiexec of ours does, which inherits it.
// That shows one that outlived a killed run, even before it has the installer's mutex.
var runningEvent = windows.StringToUTF16Ptr(`Global\hostmend-msiexec`)

// graceEnds is when such an msiexec has had time enough to take the mutex. One
// whose parent was killed while starting it stays suspended for ever.
var graceEnds = sync.OnceValue(func() time.Time { return time.Now().Add(20 * time.Second) })

type windowsInstaller struct{}

func (windowsInstaller) user() (string, bool, error) {
	self, err := account.Current()
	return self.SID, host.Privileged(), err
}

func (windowsInstaller) installs(code string) ([]msi.Product, error) {
	all, err := msi.ReadInventory()
	return slices.DeleteFunc(all.Products, func(p msi.Product) bool { return p.Code != code }), err
}

func (windowsInstaller) readPackage(path string) (msi.Package, error) { return msi.ReadPackage(path) }
func (windowsInstaller) checkEmbedded(path string) error              { return msi.CheckEmbedded(path) }

func (windowsInstaller) busy() bool {
	event, err := windows.OpenEvent(windows.SYNCHRONIZE, false, runningEvent)
	if err != nil {
		return msi.Installing()
	}
	_ = windows.CloseHandle(event)
	return time.Now().Before(graceEnds()) || msi.Installing()
}

func (windowsInstaller) run(args []string) (msi.Code, error) {
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return 0, err
	}
	inherited := windows.SecurityAttributes{InheritHandle: 1}
	inherited.Length = uint32(unsafe.Sizeof(inherited))
	event, err := windows.CreateEvent(&inherited, 0, 0, runningEvent)
	if event == 0 {
		return 0, fmt.Errorf("marking msiexec as running: %w", err)
	}
	defer windows.CloseHandle(event) //nolint:errcheck // nothing was written

	cmd := exec.Command(filepath.Join(system, "msiexec.exe"))
	cmd.Dir = system
	cmd.SysProcAttr = &windows.SysProcAttr{
		CmdLine:       `"` + cmd.Path + `" ` + strings.Join(args, " "), // Go's own quoting is not msiexec's
		CreationFlags: windows.CREATE_NEW_PROCESS_GROUP,                // out of Ctrl-C's reach

		AdditionalInheritedHandles: []syscall.Handle{syscall.Handle(event)},
	}
	exit, err := host.Await(context.Background(), installLimit, func() (msi.Code, error) {
		if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
			return 0, err
		}
		return msi.Code(cmd.ProcessState.ExitCode()), nil
	})
	if err != nil {
		return 0, fmt.Errorf("msiexec: %w", err)
	}
	return exit, nil
}

// cabinetsOf returns the files that an installer needs beside it.
func cabinetsOf(path string) ([]string, error) {
	if msi.Path(path) == "" {
		return nil, nil
	}
	p, err := msi.ReadPackage(path)
	switch {
	case errors.Is(err, msi.ErrNotPackage):
		return nil, nil // the copy is as good as its source, of which the msi probe tells
	case err == nil && p.Loose:
		return nil, errors.New("it installs files from the folders around it, so a copy of it alone would not install")
	}
	return p.Cabinets, err
}
