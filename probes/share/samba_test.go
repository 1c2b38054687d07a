//go:build lab && linux

package share

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/testkit/lab"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/acl"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

type domain struct {
	*lab.Domain
	// sids holds the SIDs of alice, WS01, DC1 and two groups, of which WS01 is in one.
	sids map[string]string
}

func TestLabSamba(t *testing.T) {
	d := domain{Domain: lab.Samba(t), sids: map[string]string{}}
	if d.Domain == nil {
		return
	}
	sidOf := func(kind, name string) string {
		return regexp.MustCompile(`S-1-5-21-[\d-]+`).FindString(lab.Run(t, d.Command("samba-tool", kind, "show", name, "--attributes=objectSid")))
	}
	for _, group := range []string{"ours", "theirs"} {
		lab.Run(t, d.Command("samba-tool", "group", "add", group))
		d.sids[group] = sidOf("group", group)
	}
	lab.Run(t, d.Command("samba-tool", "group", "addmembers", "ours", "WS01$"))
	d.sids["alice"], d.sids["ws01"], d.sids["dc1"] = sidOf("user", "alice"), sidOf("computer", "WS01"), sidOf("computer", "DC1")
	d.sids["users"], d.sids["computers"] = d.SID+"-513", d.SID+"-515"

	t.Run("the inferred verdict is the server's", d.inference)
	t.Run("so it is for the controller", d.controller)
	t.Run("the suggested commands grant access", d.grants)
}

// publish makes files from pairs of a path and a list of entries, and returns
// their descriptors as alice, who may read them all, gets them.
func (d domain) publish(t *testing.T, share string, files ...string) (descriptors []*acl.Descriptor) {
	t.Helper()
	for i := 1; i < len(files); i += 2 {
		files[i] = "D:P(A;;read;;;alice)(A;OICI;0x1f01ff;;;BA)" + files[i]
		files[i] = strings.ReplaceAll(files[i], "read", "0x1200a9")
		for name, sid := range d.sids {
			files[i] = strings.ReplaceAll(files[i], name, sid)
		}
	}
	for text := range strings.FieldsSeq(lab.Run(t, d.Command("/usr/bin/python3", append([]string{"testdata/publish.py", share}, files...)...))) {
		packed, _ := hex.DecodeString(text) // what is not hex does not parse either
		descriptor, err := acl.Parse(packed)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		descriptors = append(descriptors, &descriptor)
	}
	return descriptors
}

// reads reports whether smbclient can fetch a file as the computer.
func (d domain) reads(t *testing.T, p unc.Path) bool {
	t.Helper()
	return d.readsAs(t, p, `--user=CORP\WS01$`)
}

func (d domain) readsAs(t *testing.T, p unc.Path, logon string) bool {
	t.Helper()
	r := lab.Finish(t, d.Command("smbclient", "//dc1/"+p.Share, logon, "--use-kerberos=off", "-c", `get "`+p.File+`" -`))
	read := strings.Contains(r.Stdout, "a package")
	if !read && !strings.Contains(r.Stdout+r.Stderr, "NT_STATUS_ACCESS_DENIED") {
		t.Fatalf("%s was neither read nor denied: %+v", p, r)
	}
	return read
}

// judge is what alice is told on WS01.
func (d domain) judge(p unc.Path, changes ...change) finding.Result {
	member := func(f *Facts, _ *Source) {
		f.Computer.DomainSID, f.Computer.SID, f.You.SID = d.SID, d.sids["ws01"], d.sids["alice"]
	}
	return judged(append([]change{member, source(p.String())}, changes...)...)
}

func (d domain) inference(t *testing.T) {
	lists := []string{
		"",
		"(A;;read;;;users)",
		"(A;;read;;;computers)",
		"(A;;read;;;ws01)",
		"(A;;read;;;AU)",
		"(A;;read;;;WD)",
		"(A;;read;;;BU)",
		"(A;;read;;;NU)",
		"(A;;read;;;IU)",
		"(A;;read;;;SY)",
		"(A;;read;;;AN)",
		"(A;;read;;;DA)",
		"(A;;read;;;DD)",
		"(A;;read;;;ours)",
		"(A;;read;;;theirs)",
		"(A;;GR;;;computers)",
		"(A;;GA;;;computers)",
		"(A;;0x120116;;;computers)", // writing
		"(A;;0x120088;;;computers)", // all of reading but the data
		"(A;;0x100001;;;computers)(A;;0x120088;;;AU)",
		"(A;OIIO;read;;;computers)",
		"(D;;read;;;computers)(A;;read;;;WD)",
		"(D;;0x1;;;ws01)(A;;read;;;computers)",
		"(D;;read;;;WD)(A;;read;;;ws01)",
		"(D;;read;;;ours)(A;;read;;;AU)",
		"(D;;read;;;theirs)(A;;read;;;AU)",
		"(D;;read;;;users)(A;;read;;;AU)",
		"(D;;0x116;;;computers)(A;;read;;;AU)",
		"(D;OIIO;read;;;computers)(A;;read;;;AU)",
		"(A;;read;;;ws01)(D;;read;;;computers)", // not in Windows' own order
	}
	var files []string
	for i, list := range lists {
		files = append(files, fmt.Sprintf("%d.msi", i), list)
	}
	readable := 0
	for i, descriptor := range d.publish(t, "authusers", files...) {
		p := unc.Path{Server: "dc1", Share: "authusers", File: files[2*i]}
		want := "warning share-denied"
		if d.reads(t, p) {
			want = "healthy"
			readable++
		}
		listed := func(_ *Facts, s *Source) { s.ACL = descriptor }
		groups := func(f *Facts, _ *Source) { f.Computer.Groups = []string{d.sids["computers"], d.sids["ours"]} }
		if got := gist(d.judge(p, listed, groups)); got != want {
			t.Errorf("%s: inferred %q, but smbclient makes it %q", lists[i], got, want)
		}
		if strings.Contains(lists[i], "ours") || strings.Contains(lists[i], "theirs") {
			want = "unchecked"
		}
		if got := gist(d.judge(p, listed)); got != want {
			t.Errorf("%s, with the computer's groups unknown: inferred %q, want %q", lists[i], got, want)
		}
	}
	t.Logf("%d ACLs, of which %d admit the computer", len(lists), readable)
}

func (d domain) controller(t *testing.T) {
	files := []string{"members.msi", "(A;;read;;;computers)", "controllers.msi", "(A;;read;;;DD)"}
	for i, descriptor := range d.publish(t, "authusers", files...) {
		p := unc.Path{Server: "dc1", Share: "authusers", File: files[2*i]}
		want := "warning share-denied"
		if d.readsAs(t, p, "--machine-pass") {
			want = "healthy"
		}
		onDC1 := func(f *Facts, s *Source) {
			f.Computer.Controller = true
			f.Computer.SID, f.Computer.Groups, s.ACL = d.sids["dc1"], []string{d.SID + "-516"}, descriptor
		}
		if got := gist(d.judge(p, onDC1)); got != want {
			t.Errorf("%s: inferred %q, but smbclient makes it %q", p.File, got, want)
		}
	}
}

func (d domain) grants(t *testing.T) {
	const nested = `it's $HOME\été\a b.msi`
	d.publish(t, "ntfsdeny", `it's $HOME\`, "", `it's $HOME\été\`, "", nested, "", `it's $HOME\other.msi`, "")
	for _, c := range []struct {
		share, file string
		attempt     unc.Attempt
		sidKnown    bool
	}{
		{"users", "pkg.msi", shareShut, true},
		{"ntfsdeny", nested, fileShut, true},
		{"ntfsdeny", "pkg.msi", fileShut, false},
	} {
		p := unc.Path{Server: "dc1", Share: c.share, File: c.file}
		if d.reads(t, p) {
			t.Fatalf("%s is readable before its grant", p)
		}
		fixes := d.judge(p, serviceGets(account.SystemSID, c.attempt), func(f *Facts, _ *Source) {
			if !c.sidKnown {
				f.Computer.SID = ""
			}
		}).Findings[0].Fixes
		script := fixes[slices.IndexFunc(fixes, func(f finding.Fix) bool { return f.Language == "sh" })].Snippet
		if out := lab.Run(t, d.Command("sh", "-ec", script)); !d.reads(t, p) {
			t.Errorf("%s is still denied after:\n%s%s", p, script, out)
		}
	}
	if d.reads(t, unc.Path{Server: "dc1", Share: "ntfsdeny", File: `it's $HOME\other.msi`}) {
		t.Error("the grant opened another file too")
	}
}
