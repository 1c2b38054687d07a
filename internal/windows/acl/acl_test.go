package acl

import (
	"encoding/hex"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// packed is what Samba's encoder makes of
// O:BAD:(D;;0x1;;;S-1-5-21-1-2-3-515)(A;IO;GA;;;CO)(A;ID;GR;;;AU).
var packed, _ = hex.DecodeString("01000480140000000000000000000000240000000102000000000005200000002002000004005400030000000100240001000000010500000000000515000000010000000200000003000000030200000008140000000010010100000000000300000000001014000000008001010000000000050b000000")

func TestParse(t *testing.T) {
	got, err := Parse(packed)
	want := Descriptor{Owner: "S-1-5-32-544", Entries: []Entry{
		{Deny: true, SID: "S-1-5-21-1-2-3-515", Rights: 1},
		{SID: "S-1-5-11", Rights: 1<<31 | Read},
	}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestADescriptorCutShortIsNeverMisread(t *testing.T) {
	for n := range packed {
		if d, err := Parse(packed[:n]); err == nil {
			t.Errorf("%d of %d bytes read as %+v", n, len(packed), d)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(packed)
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := Parse(data)
		if err == nil && !d.Open && d.Check(Read, func(string) Answer { return No }).Granted != No {
			t.Errorf("%+v admits a token with no SIDs", d)
		}
	})
}

func TestCheck(t *testing.T) {
	holds := func(sid string) Answer { return map[string]Answer{"me": Yes, "ours": Yes, "theirs": No}[sid] }
	allow := func(sid string) Entry { return Entry{SID: sid, Rights: Read} }
	deny := func(sid string) Entry { return Entry{SID: sid, Rights: Read, Deny: true} }
	for name, c := range map[string]struct {
		d    Descriptor
		want Answer
		by   []string
	}{
		"no list":                  {Descriptor{Open: true}, Yes, nil},
		"empty list":               {Descriptor{Owner: "me"}, No, nil},
		"for others":               {Descriptor{Entries: []Entry{allow("theirs")}}, No, nil},
		"deny first":               {Descriptor{Entries: []Entry{deny("ours"), allow("me")}}, No, []string{"ours"}},
		"deny too late":            {Descriptor{Entries: []Entry{allow("me"), deny("ours")}}, Yes, []string{"me"}},
		"writing denied":           {Descriptor{Entries: []Entry{{SID: "me", Rights: 2, Deny: true}, allow("me")}}, Yes, []string{"me"}},
		"in two halves":            {Descriptor{Entries: []Entry{{SID: "me", Rights: 1}, {SID: "ours", Rights: Read &^ 1}}}, Yes, []string{"me", "ours"}},
		"the owner reads the list": {Descriptor{Owner: "me", Entries: []Entry{{SID: "me", Rights: 0x89}}}, Yes, []string{"me"}},
		"owner rights":             {Descriptor{Owner: "me", Entries: []Entry{allow("S-1-3-4")}}, Yes, []string{"S-1-3-4"}},
		"an unknown group allowed": {Descriptor{Entries: []Entry{allow("theirs"), allow("?")}}, Maybe, []string{"?"}},
		"an unknown group denied":  {Descriptor{Entries: []Entry{deny("?"), allow("me")}}, Maybe, []string{"?"}},
		"a doubt of no account":    {Descriptor{Entries: []Entry{allow("?"), allow("me")}}, Yes, []string{"me"}},
		"a condition":              {Descriptor{Entries: []Entry{{SID: "me", Rights: Read, Conditional: true}}}, Maybe, []string{"me"}},
	} {
		got := c.d.Check(Read, holds)
		var by []string
		for _, e := range got.By {
			by = append(by, e.SID)
		}
		if got.Granted != c.want || !slices.Equal(by, c.by) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
