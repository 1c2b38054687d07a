package unc

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// x/sys generates its constants from the Windows SDK's winerror.h and ntstatus.h.
func TestCodesAreThoseOfMicrosoftsHeaders(t *testing.T) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "golang.org/x/sys").Output()
	if err != nil || strings.TrimSpace(string(dir)) == "" {
		t.Skip("the source of golang.org/x/sys is not in this user's module cache")
	}
	header, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "windows", "zerrors_windows.go"))
	if err != nil {
		t.Fatal(err)
	}
	numbers := map[string]uint64{}
	for _, m := range regexp.MustCompile(`(?m)^\t(\w+) +[\w.]+ += (\w+)$`).FindAllStringSubmatch(string(header), -1) {
		numbers[m[1]], _ = strconv.ParseUint(m[2], 0, 32)
	}
	numbers["STATUS_SMB_GUEST_LOGON_BLOCKED_SIGNING_REQUIRED"] = 3227320323 // newer than x/sys; as `net use` prints it
	for _, e := range Errors {
		if numbers[e.Name] != uint64(e.Code) {
			t.Errorf("%s is %d, not %d", e.Name, numbers[e.Name], uint32(e.Code))
		}
		if e.Code.Explain() != e || e.Stage == 0 || e.Text == "" || e.Cause == "" || e.Remedy == "" {
			t.Errorf("%s is listed twice, or in part", e.Name)
		}
	}
}

func TestWhereAnAttemptStopped(t *testing.T) {
	for name, c := range map[string]struct {
		attempt Attempt
		stage   Stage
		cause   string
	}{
		"read":                    {Attempt{}, 0, ""},
		"dead server":             {Attempt{File: 53}, AtConnection, "does not answer"},
		"broken machine password": {Attempt{File: 1789}, AtLogon, "machine password"},
		"guest blocked":           {Attempt{File: 1272}, AtLogon, "guest"},
		"signing required":        {Attempt{File: 0x80090006}, AtLogon, "signing"},
		"alias":                   {Attempt{File: 1396}, AtLogon, "alias"},
		"IP address":              {Attempt{File: 1937}, AtLogon, "IP address"},
		"second hop":              {Attempt{File: 1312}, AtLogon, "second hop"},
		"no share":                {Attempt{File: 67, Root: 67}, AtShare, "no share"},
		"no share, as a folder":   {Attempt{File: 3, Root: 2}, AtShare, "no share"},
		"denied by the share":     {Attempt{File: 5, Root: 5}, AtShare, "refuses"},
		"denied by the file":      {Attempt{File: 5}, AtFile, "refuses"},
		"no file":                 {Attempt{File: 2}, AtFile, "no such file"},
		"no file in a shut share": {Attempt{File: 2, Root: 5}, AtFile, "no such file"},
		"dead DFS target":         {Attempt{File: 3, AtTarget: &Attempt{File: 53}}, AtConnection, "does not answer"},
		"unknown":                 {Attempt{File: 32}, 0, "does not know"},
	} {
		if got := c.attempt.Failure(); got.Stage != c.stage || !strings.Contains(got.Cause, c.cause) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
