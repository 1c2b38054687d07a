package msi

import (
	"bytes"
	"flag"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/acl"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/probes/share"
)

var updateDemo = flag.Bool("update", false, "record the Windows demo afresh")

// The recording of `hostmend demo windows` is what both probes make of the
// incident's facts: Alice ran Puppet by hand, which installed Python for her
// alone, from a share that admits people and no computers.
func TestTheWindowsRecordingIsWhatTheProbesFind(t *testing.T) {
	const recording = "../../internal/demo/windows.json"
	report := finding.Report{Schema: finding.Schema, Host: finding.Host{Name: "WS01", OS: "windows"}}
	for name, result := range windowsIncident() {
		if len(result.Findings) != 1 || len(result.Unchecked) > 0 {
			t.Fatalf("the %s probe does not tell the story: %+v", name, result)
		}
		result.Findings[0].Probe = name
		for _, checks := range [][]finding.Check{result.Checked, result.Skipped} {
			for i := range checks {
				checks[i].Probe = name
			}
		}
		report.Add(result)
	}
	report.Sort()

	var got bytes.Buffer
	if err := render.JSON(&got, report); err != nil {
		t.Fatal(err)
	}
	if *updateDemo {
		if err := os.WriteFile(recording, got.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(recording)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got.String()); diff != "" {
		t.Errorf("windows.json is out of date; renew it with `go test ./probes/msi -update`:\n%s", diff)
	}
}

// windowsIncident returns each probe's result, by its name.
func windowsIncident() map[string]finding.Result {
	const (
		domain         = "S-1-5-21-1004336348-1177238915-682003330"
		administrators = "S-1-5-32-544"
		domainUsers    = domain + "-513"
		name, version  = "Python 3.11.4 (64-bit)", "3.11.4150.0"
		code           = "{9F4C7FA1-6EBC-4148-AFA5-46732F23D8A3}"
		path           = `\\fs01\pkgs\python.msi`
	)
	agent := account.Agent{Account: account.System, Service: "puppet"}
	user := account.Account{Name: `CORP\alice`, SID: domain + "-1103", Kind: account.DomainUser}
	pkg := declared.Package{
		Origin: declared.Origin{Manager: declared.Puppet, Resource: "Package[" + name + "]", Title: name, File: "site.pp", Line: 12},
		Name:   name, Ensure: "present", Source: path,
		Events: []declared.Event{{Property: "ensure", Failed: true, Message: "Failed to install:  Fail on INT 24."}},
	}
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	run := &declared.Run{Time: now.Add(-10 * time.Minute)}

	installed := msi.Inventory{
		Products: []msi.Product{{Code: code, Name: name, Version: version, Context: msi.PerUser, Owner: user.SID}},
		Entries:  []msi.Entry{{Key: code, Name: name, Version: version, MSI: true, Removable: true}},
		Loaded:   []string{agent.SID, user.SID},
	}
	installer := facts{
		Inventory: installed, agent: agent, self: user.SID, elevated: true,
		index:   newIndex(installed, agent.SID),
		sources: map[string]source{path: {path: path, Package: msi.Package{Code: code, Name: name, Version: version}}},
		origins: map[string]string{name: path},
		users:   map[string]string{user.SID: user.Name},
	}
	network := share.Facts{
		Agent: agent, You: user, Now: now, LastRun: run.Time, Booted: now.Add(-24 * time.Hour),
		Computer:    account.Computer{Name: "WS01", Join: account.Domain, Domain: "CORP", DNSDomain: "corp.test", DomainSID: domain, SID: domain + "-1104"},
		StagingRoot: `C:\ProgramData\hostmend-staged`,
		Sources: []share.Source{{Package: pkg, Sight: share.Sight{
			Size: 25 << 20, Modified: now.Add(-48 * time.Hour),
			ACL:      &acl.Descriptor{Entries: []acl.Entry{{SID: administrators, Rights: acl.Read}, {SID: domainUsers, Rights: acl.Read}}},
			Trustees: map[string]share.Trustee{administrators: {Name: `BUILTIN\Administrators`}, domainUsers: {Name: `CORP\Domain Users`}},
		}}},
	}
	return map[string]finding.Result{
		Probe.Name:       judge(installer, &declared.State{Packages: []declared.Package{pkg}, LastRun: run}),
		share.Probe.Name: share.Judge(network),
	}
}
