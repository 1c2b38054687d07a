//go:build realwindows && windows

package main

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/windows/hive"
)

// These tests install a package, make services and share a folder, so they are for an elevated
// prompt on a machine that is thrown away. .github/workflows/test.yml runs them.
var perUserPackage = flag.String("msi", "", "the package that wixl builds from testdata/per-user.wxs")

// succeed runs a program that must exit 0. TestMain has put hostmend on the PATH.
func succeed(t *testing.T, program string, args ...string) {
	t.Helper()
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
}

// createService makes a service for the length of a test, and does not start it.
func createService(t *testing.T, name, program string) {
	t.Helper()
	succeed(t, "sc.exe", "create", name, "binPath=", program, "start=", "demand")
	t.Cleanup(func() { succeed(t, "sc.exe", "delete", name) })
}

// notAService is a program that ends without a word to the service manager.
var notAService = filepath.Join(os.Getenv("SystemRoot"), "System32", "hostname.exe")

// withAgent gives the machine a Puppet service that runs as LocalSystem, unless it has one.
func withAgent(t *testing.T) {
	t.Helper()
	if exec.Command("sc.exe", "query", "puppet").Run() != nil {
		createService(t, "puppet", notAService)
	}
}

func reportFrom(t *testing.T, args ...string) (report finding.Report) {
	t.Helper()
	out, exit := exec.Command("hostmend", append(args, "--format", "json")...).Output()
	if err := json.Unmarshal(out, &report); err != nil {
		t.Fatalf("hostmend %q: %v, %v", args, exit, err)
	}
	return report
}

func TestRealWindowsMovesAPerUserInstallAndBack(t *testing.T) {
	const (
		name        = "hostmend throwaway"
		id          = "msi-per-user:" + name
		productCode = "{7C0B6E52-3F1D-4A59-9C44-52D1A8E0B001}"
		// machineKey has the product code as the registry spells it.
		machineKey = `Software\Classes\Installer\Products\25E6B0C7D1F395A4C944251D8A0E0B10`
	)
	if *perUserPackage == "" {
		t.Fatal("give -args -msi FILE")
	}
	withAgent(t)
	config := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(config, []byte("packages: [{name: "+name+", source: '"+*perUserPackage+"'}]"), 0o644); err != nil {
		t.Fatal(err)
	}
	want := func(perUser bool) {
		t.Helper()
		key, err := registry.OpenKey(registry.LOCAL_MACHINE, machineKey, registry.READ)
		if err == nil {
			key.Close()
		}
		r := reportFrom(t, "report", "--probe", "msi", "--config", config)
		if _, found := r.Find(id); found != perUser || (err != nil) != perUser {
			t.Fatalf("want per user: %t; the machine's key gives %v, and the scan %+v", perUser, err, r.Result)
		}
	}

	succeed(t, "msiexec", "/qn", "/i", *perUserPackage)
	t.Cleanup(func() { succeed(t, "msiexec", "/qn", "/x", productCode) })
	want(true)
	succeed(t, "hostmend", "fix", id, "--yes", "--probe", "msi", "--config", config)
	want(false)
	succeed(t, "hostmend", "undo", "--yes")
	want(true)
}

func TestRealWindowsTriesAShareAsLocalSystem(t *testing.T) {
	const share, localSystem = "hostmend-throwaway", "*S-1-5-18"
	withAgent(t)
	dir := t.TempDir()
	for _, name := range []string{"readable.msi", "denied.msi"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(name), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	// To its own machine's shares a service comes as LocalSystem, and not as the computer's account.
	succeed(t, "icacls", filepath.Join(dir, "denied.msi"), "/deny", localSystem+":(R)")
	succeed(t, "net", "share", share+"="+dir)
	t.Cleanup(func() { succeed(t, "net", "share", share, "/delete", "/y") })

	const basis = "tested as the service"
	try := func(name string) (path string, r finding.Report) {
		path = `\\` + os.Getenv("COMPUTERNAME") + `\` + share + `\` + name
		return path, reportFrom(t, "share", path, "--as-service", "--yes")
	}
	if _, r := try("readable.msi"); len(r.Checked) != 1 || !strings.HasPrefix(r.Checked[0].Detail, basis) {
		t.Errorf("readable: got %+v", r.Result)
	}
	path, r := try("denied.msi")
	if f, found := r.Find("share-denied:" + path); !found || !strings.HasPrefix(f.Actual, basis) {
		t.Errorf("denied: got %+v", r.Result)
	}
}

func TestRealWindowsReadsWhyAStartFailed(t *testing.T) {
	const name = "hostmend-throwaway"
	createService(t, name, notAService)
	if exec.Command("sc.exe", "start", name).Run() == nil {
		t.Fatal("a program that is no service has started as one")
	}
	var f finding.Finding
	// The event log takes a moment to write an event.
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Second) {
		f, _ = reportFrom(t, "report", "--probe", "service", "--expect", name+"=running").Find("service-down:" + name)
		if f.Because == finding.TimedOut && strings.Contains(f.Summary, "7009") {
			return
		}
	}
	t.Errorf("got %+v", f)
}

func TestRealWindowsYieldsAHiveToALogon(t *testing.T) {
	path := filepath.Join(t.TempDir(), "NTUSER.DAT")
	if err := os.WriteFile(path, []byte("regf"), 0o644); err != nil {
		t.Fatal(err)
	}
	file, err := hive.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	logon := make(chan error, 1)
	go func() { // a logon opens the hive for itself alone
		handle, err := windows.CreateFile(windows.StringToUTF16Ptr(path), windows.GENERIC_READ|windows.GENERIC_WRITE,
			0, nil, windows.OPEN_EXISTING, 0, 0)
		if err == nil {
			err = windows.CloseHandle(handle)
		}
		logon <- err
	}()
	for err == nil && len(logon) == 0 {
		_, err = file.ReadAt(make([]byte, 4), 0)
	}
	if closed := file.Close(); !errors.Is(err, hive.ErrInUse) || closed != nil {
		t.Errorf("reading gave %v, and closing %v", err, closed)
	}
	if err := <-logon; err != nil {
		t.Errorf("the logon was refused: %v", err)
	}
}
