//go:build realwindows && windows

package main

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/windows/registry"

	"github.com/hostmend/hostmend/internal/finding"
)

// These tests install a package and share a folder, so they are for an elevated
// prompt on a machine that is thrown away. .github/workflows/test.yml runs them.
var perUserPackage = flag.String("msi", "", "the package that wixl builds from testdata/per-user.wxs")

// succeed runs a program that must exit 0. TestMain has put hostmend on the PATH.
func succeed(t *testing.T, program string, args ...string) {
	t.Helper()
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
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
