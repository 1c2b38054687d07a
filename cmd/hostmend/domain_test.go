//go:build domain && windows

package main

import (
	"encoding/json"
	"flag"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/account"
)

// These tests check what Wine cannot: a real LocalSystem token, and Windows' own
// SMB client. docs/verified.md says how to run them.
var (
	readablePath = flag.String("readable", "", "a file on a share that you and Domain Computers may read")
	deniedPath   = flag.String("denied", "", "a file on a share that you may read, and whose ACL omits this computer")
)

func TestDomainMember(t *testing.T) {
	c, err := account.ThisComputer(t.Context(), host.DefaultTimeout)
	if err != nil || c.Join != account.Domain || c.DomainSID == "" || !strings.HasPrefix(c.SID, c.DomainSID+"-") || len(c.Groups) == 0 {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestDomainShares(t *testing.T) {
	if *readablePath == "" || *deniedPath == "" {
		t.Fatal("give -args -readable PATH -denied PATH")
	}
	program := filepath.Join(t.TempDir(), "hostmend.exe")
	if out, err := exec.Command("go", "build", "-o", program, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for basis, flags := range map[string][]string{"inferred": nil, "tested as the service": {"--as-service", "--yes"}} {
		check := func(path string) (report finding.Report) {
			out, exit := exec.Command(program, append([]string{"share", path, "--format", "json"}, flags...)...).Output()
			if err := json.Unmarshal(out, &report); err != nil {
				t.Fatalf("%s: %v, %v", path, exit, err)
			}
			return report
		}
		if r := check(*readablePath); len(r.Checked) != 1 || !strings.HasPrefix(r.Checked[0].Detail, basis) {
			t.Errorf("readable, %s: got %+v", basis, r.Result)
		}
		r := check(*deniedPath)
		if f, ok := r.Find("share-denied:" + *deniedPath); !ok || !strings.HasPrefix(f.Actual, basis) {
			t.Errorf("denied, %s: got %+v", basis, r.Result)
		}
		r = check(*readablePath + ".missing")
		if f, ok := r.Find("share-file-missing:" + *readablePath + ".missing"); !ok || !strings.HasPrefix(f.Actual, basis) {
			t.Errorf("missing, %s: got %+v", basis, r.Result)
		}
	}
	if out, err := exec.Command("sc.exe", "query", "state=", "all").Output(); err != nil || strings.Contains(string(out), "hostmend-test-") {
		t.Errorf("a temporary service may be left: %v", err)
	}
}
