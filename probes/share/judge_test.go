package share

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/acl"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

const (
	python = `\\fs01\pkgs\python.msi`

	corp             = "S-1-5-21-1-2-3"
	users, computers = corp + "-513", corp + "-515"
	alice, ws01      = corp + "-1103", corp + "-1104"
)

// healthy is a domain member whose agent may read its one source.
func healthy() Facts {
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	return Facts{
		Agent:    account.Agent{Account: account.System, Service: "puppet"},
		Computer: account.Computer{Name: "WS01", Join: account.Domain, Domain: "CORP", DNSDomain: "corp.test", DomainSID: corp, SID: ws01},
		You:      account.Account{Name: `CORP\alice`, SID: alice, Kind: account.DomainUser},
		Now:      now, LastRun: now.Add(-10 * time.Minute), Booted: now.Add(-5 * time.Hour),
		StagingRoot: `C:\ProgramData\hostmend-staged`,
		Sources: []Source{{
			Package: declared.Package{
				Origin: declared.Origin{Manager: declared.Puppet, Resource: "Package[Python]", Title: "Python", File: "site.pp", Line: 3},
				Name:   "Python", Ensure: "present", Source: python,
			},
			Sight: Sight{Size: 1 << 20, Modified: now.Add(-time.Hour), ACL: readableBy(users, computers)},
		}},
	}
}

func readableBy(sids ...string) *acl.Descriptor {
	d := new(acl.Descriptor)
	for _, sid := range sids {
		d.Entries = append(d.Entries, acl.Entry{SID: sid, Rights: acl.Read})
	}
	return d
}

// A change turns the healthy scene into another.
type change func(*Facts, *Source)

func workgroup(f *Facts, _ *Source) {
	f.Computer = account.Computer{Name: "WS01", Join: account.Workgroup}
}
func remote(f *Facts, _ *Source)  { f.Remote = true }
func onLinux(f *Facts, s *Source) { *f, s.Sight = Facts{Sources: f.Sources}, Sight{} }
func ansible(_ *Facts, s *Source) { s.Origin = declared.Origin{Manager: declared.Ansible} }
func undeclared(_ *Facts, s *Source) {
	s.Package = declared.Package{Source: s.Source}
}

func lastRunFailed(_ *Facts, s *Source) {
	s.Events = []declared.Event{{Failed: true, Message: "msiexec PASSWORD=hunter2: Failed to install:  Fail on INT 24."}}
}

func source(text string) change     { return func(_ *Facts, s *Source) { s.Source = text } }
func on(d Drive) change             { return func(_ *Facts, s *Source) { s.Drive = d } }
func listing(sids ...string) change { return func(_ *Facts, s *Source) { s.ACL = readableBy(sids...) } }
func youGet(a unc.Attempt) change   { return func(_ *Facts, s *Source) { s.Sight = Sight{Attempt: a} } }

func serviceGets(sid string, a unc.Attempt) change {
	return func(_ *Facts, s *Source) { s.Testimony = &unc.ServiceAttempt{SID: sid, Attempt: a} }
}

func runsAs(name, sid string) change {
	return func(f *Facts, _ *Source) { f.Agent.Account = account.Parse(name, "WS01").WithSID(sid) }
}

func judged(changes ...change) finding.Result {
	f := healthy()
	for _, c := range changes {
		c(&f, &f.Sources[0])
	}
	return Judge(f)
}

// gist sums a result up: "warning share-denied, unchecked".
func gist(r finding.Result) string {
	var parts []string
	for _, f := range r.Findings {
		parts = append(parts, f.Severity.String()+" "+f.Rule)
	}
	parts = append(parts, slices.Repeat([]string{"unchecked"}, len(r.Unchecked))...)
	parts = append(parts, slices.Repeat([]string{"healthy"}, len(r.Checked))...)
	return strings.Join(append(parts, slices.Repeat([]string{"skipped"}, len(r.Skipped))...), ", ")
}

// A scene must give gist, and say each text; one that starts with "!" it must not say.
type scene struct {
	changes []change
	gist    string
	says    []string
}

func play(t *testing.T, scenes map[string]scene) {
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) {
			result := judged(s.changes...)
			if got := gist(result); got != s.gist {
				t.Errorf("got %q, want %q", got, s.gist)
			}
			saved, err := json.MarshalIndent(result, "", " ")
			if err != nil {
				t.Fatal(err)
			}
			for _, text := range append(s.says, "!hunter2", "!%!") {
				text, never := strings.CutPrefix(text, "!")
				encoded, _ := json.Marshal(text)
				if strings.Contains(string(saved), string(encoded[1:len(encoded)-1])) == never {
					t.Errorf("says %q: %t", text, never)
				}
			}
			if t.Failed() {
				t.Log(string(saved))
			}
		})
	}
}

var (
	shareShut = unc.Attempt{File: unc.AccessDenied, Root: unc.AccessDenied}
	fileShut  = unc.Attempt{File: unc.AccessDenied}
)

func TestVerdictsAndTheirAdvice(t *testing.T) {
	target := unc.Path{Server: "fs02", Share: "apps", File: "python.msi"}
	play(t, map[string]scene{
		"the share admits users only": {[]change{serviceGets(account.SystemSID, shareShut)}, "error share-denied",
			[]string{"tested as the service: LocalSystem stops at the share stage", `-AccountName 'CORP\WS01$' -AccessRight Read`, "icacls", "sharesec"}},
		"configured credentials are not the process's": {[]change{listing(alice), lastRunFailed, func(_ *Facts, s *Source) {
			s.Options = []declared.Option{{Name: "PASSWORD", Value: "hunter2", HasValue: true}}
		}}, "error share-denied", []string{`LocalSystem is this computer's account, CORP\WS01$`, "1619", "!cmdkey"}},
		"a NAS connected in a user's session": {[]change{workgroup}, "warning share-no-identity",
			[]string{"Credentials in your session", "puppet:///"}},
		"another account alone does not help": {[]change{workgroup, runsAs(`.\deploy`, "S-1-5-21-9-9-9-1001")}, "unchecked",
			[]string{"same name and password"}},
		"a workgroup": {[]change{workgroup, serviceGets(account.SystemSID, shareShut)}, "error share-no-identity",
			[]string{"stage-file", "!Domain Computers", "!Grant-SmbShareAccess", "!New-ADServiceAccount"}},
		"a drive mapped by the same account": {[]change{runsAs(`CORP\alice`, alice), source(`S:\python.msi`), on(Drive{Kind: Mapped, Target: `\\fs01\pkgs`})},
			"warning share-mapped-drive", []string{`source => '\\\\fs01\\pkgs\\python.msi'`, "does not help"}},
		"Ansible's second hop": {[]change{ansible, remote, youGet(shareShut)}, "warning share-no-identity",
			[]string{"second hop", "become", "!LocalSystem", "!Grant-SmbShareAccess"}},
		"fine at the console": {[]change{ansible}, "unchecked", []string{"through Ansible"}},
		"remote PowerShell": {[]change{undeclared, remote, youGet(fileShut), func(f *Facts, _ *Source) { f.Agent.Service = "" }},
			"warning share-no-identity", []string{"Copy the file to this computer first", "!icacls"}},
		"quoting ate a backslash": {[]change{source(`\fs01\pkgs\python.msi`)}, "warning share-path-malformed",
			[]string{`source => '\\\\fs01\\pkgs\\python.msi'`,
				`no backslash is doubled: '\\fs01\pkgs\python.msi'`, "!Grant"}},
		"missing at boot, whatever a later test says": {[]change{lastRunFailed, serviceGets(account.SystemSID, unc.Attempt{}), func(f *Facts, _ *Source) {
			f.Booted = f.LastRun.Add(-40 * time.Second)
		}}, "error share-unreachable", []string{"40 seconds after the boot", "delayed-auto"}},
		"the DFS namespace refuses": {[]change{serviceGets(account.SystemSID, unc.Attempt{File: 5, Root: 5, Target: target, AtTarget: &unc.Attempt{}})},
			"error share-denied", []string{"the fault is in the namespace", "-Name 'pkgs'"}},
		"the DFS target refuses": {[]change{serviceGets(account.SystemSID, unc.Attempt{File: 5, Target: target, AtTarget: &shareShut})},
			"error share-denied", []string{`its target, \\fs02\apps\python.msi`, "-Name 'apps'"}},
	})
}

func TestYourAnswerIsNeverTheServices(t *testing.T) {
	play(t, map[string]scene{
		"you are denied and the agent not":    {[]change{youGet(shareShut), serviceGets(account.SystemSID, unc.Attempt{})}, "healthy", []string{tested}},
		"a test outranks the ACL":             {[]change{listing(users), lastRunFailed, serviceGets(account.SystemSID, unc.Attempt{})}, "healthy", nil},
		"a service with another's token":      {[]change{listing(users), serviceGets(alice, unc.Attempt{})}, "warning share-denied, unchecked", []string{"not LocalSystem", "!" + tested}},
		"another's token is not an all-clear": {[]change{serviceGets(alice, unc.Attempt{})}, "unchecked", nil},
		"an error that means nothing here":    {[]change{serviceGets(account.SystemSID, unc.Attempt{File: 32})}, "unchecked", []string{"error 32"}},
	})
}

func TestWhatTheServersNameDoesToKerberos(t *testing.T) {
	play(t, map[string]scene{"an IP address": {[]change{source(`\\192.0.2.1\pkgs\a.msi`), serviceGets(account.SystemSID, shareShut)},
		"error share-denied", []string{"skips Kerberos"}}})
}

func TestSpellingIsJudgedOnAnySystem(t *testing.T) {
	play(t, map[string]scene{
		"forward slashes, for no manager": {[]change{onLinux, undeclared, source("//fs01/pkgs/python.msi")}, "warning share-path-malformed", nil},
		"a share":                         {[]change{onLinux}, "skipped", nil},
		"a low letter":                    {[]change{onLinux, source(`D:\a.msi`)}, "skipped", nil},
		"a high letter":                   {[]change{onLinux, source(`Z:\a.msi`)}, "warning share-mapped-drive", []string{"probably"}},
	})
}

func TestStagingComesFirstUntilItIsDone(t *testing.T) {
	fix, ok := judged(listing(users)).Findings[0].Recommended()
	if !ok || fix.Risk != finding.Safe || !fix.NeedsManifest {
		t.Fatalf("got %+v", fix)
	}
	again := judged(listing(users), func(_ *Facts, s *Source) { s.Staged = true }).Findings[0]
	if _, ok := again.Recommended(); ok || again.Fixes[0].Snippet != fix.Snippet {
		t.Errorf("once staged, got %+v", again.Fixes[0])
	}
	other := judged(listing(users), runsAs(`NT AUTHORITY\NetworkService`, "")).Findings[0]
	if step := other.Fixes[0].Steps[0].(finding.StageFile); step.Reader != account.NetworkServiceSID {
		t.Errorf("NetworkService could not read its copy: %+v", step)
	}
}

func TestSnippetsKeepAPathAsText(t *testing.T) {
	play(t, map[string]scene{"quotes": {[]change{listing(users), source(`\\fs01\it's\$(a);b’.msi`)}, "warning share-denied",
		[]string{`-Name 'it''s'`, `'$(a);b’’.msi'`, `-- 'it'\''s'`, `'/$(a);b’.msi'`}}})
}

func TestDeclaredSources(t *testing.T) {
	failed := []declared.Event{{Failed: true, Message: "The source does not exist: 'a.exe'"}}
	got := declaredSources("linux", []declared.Package{
		{Name: "first", Source: python}, {Name: "failed", Source: python, Events: failed},
		{Source: `\\fs01\pkgs\old.msi`, Ensure: "absent"}, {Source: "//srv/debs/a.deb"}, {Source: "/tmp/a.msi"}, {},
		{Name: "slashes", Source: "//fs01/pkgs/a.MSI"},
	}, msi.Messages{})
	if len(got) != 2 || got[0].Name != "failed" || got[1].Name != "slashes" {
		t.Errorf("got %+v", got)
	}
}

func BenchmarkJudge1000DeniedSources(b *testing.B) {
	f := healthy()
	f.Sources = slices.Repeat(f.Sources, 1000)
	for i := range f.Sources {
		f.Sources[i].Source, f.Sources[i].ACL = fmt.Sprintf(`\\fs01\pkgs\%d.msi`, i), readableBy(users)
	}
	for b.Loop() {
		Judge(f)
	}
}

func TestChocolateysListOfSources(t *testing.T) {
	got := declaredSources("windows", []declared.Package{
		{Provider: "chocolatey", Source: `\\fs01\choco;https://me:hunter2@example.test/api/v2; \\fs02\choco`},
		{Source: `\\fs01\pkgs\a;b.msi`},
	}, msi.Messages{})
	if len(got) != 3 || got[0].Source != `\\fs01\choco` || got[1].Source != `\\fs02\choco` {
		t.Errorf("got %+v", got)
	}
}

func TestStagingSaysWhatItLeavesBehind(t *testing.T) {
	transforms := func(list string) change {
		return func(_ *Facts, s *Source) {
			s.Options = []declared.Option{{Name: "TRANSFORMS", Value: list, HasValue: true}}
		}
	}
	const found = "warning share-denied"
	play(t, map[string]scene{
		"a transform":          {[]change{listing(users), transforms("hunter2.mst")}, found, []string{"TRANSFORMS are not copied"}},
		"one inside a package": {[]change{listing(users), transforms(":1033")}, found, []string{"!not copied"}},
		"a setup program":      {[]change{listing(users), source(`\\fs01\pkgs\setup.exe`)}, found, []string{"beside it are not copied"}},
	})
}
