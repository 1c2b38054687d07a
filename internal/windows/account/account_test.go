package account

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for name, want := range map[string]Account{
		"":                             System,
		"LocalSystem":                  System,
		`.\localsystem`:                System,
		`NT AUTHORITY\SYSTEM`:          System,
		`NT Authority\Network Service`: {"NetworkService", NetworkServiceSID, NetworkService},
		`NT AUTHORITY\LocalService`:    {"LocalService", LocalServiceSID, LocalService},
		`NT SERVICE\puppet`:            {`NT SERVICE\puppet`, "", Virtual},
		`.\deploy`:                     {`WS01\deploy`, "", LocalUser},
		`ws01\deploy`:                  {`WS01\deploy`, "", LocalUser},
		`CORP\system`:                  {`CORP\system`, "", DomainUser},
		`CORP\LocalSystem`:             {`CORP\LocalSystem`, "", DomainUser},
		`deploy@corp.test`:             {`deploy@corp.test`, "", DomainUser},
		`CORP\puppet$`:                 {`CORP\puppet$`, "", Managed},
	} {
		if got := Parse(name, "WS01"); got != want {
			t.Errorf("Parse(%q) = %+v, want %+v", name, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`NT AUTHORITY\SYSTEM`)
	f.Add(`.\a@b$`)
	f.Fuzz(func(t *testing.T, name string) {
		if a := Parse(name, "WS01"); a.Name == "" || a.Kind == 0 || a.BuiltIn() != (a.SID != "") {
			t.Errorf("Parse(%q) = %+v", name, a)
		}
	})
}

func TestTheSIDOutranksATranslatedName(t *testing.T) {
	if got := Parse(`NT-AUTORITÄT\SYSTEM`, "WS01").WithSID(SystemSID); got != System {
		t.Errorf("got %+v", got)
	}
}

func TestAccountsWithNoSIDAreNotKnownToBeTheSame(t *testing.T) {
	if Parse(`CORP\a`, "WS01").Is(Parse(`CORP\b`, "WS01")) || !System.Is(System) {
		t.Error("Is must go by the SID")
	}
}

func TestOnTheNetwork(t *testing.T) {
	for _, c := range []struct {
		account  string
		join     Join
		presents Presents
		name     string
		why      string
	}{
		{"LocalSystem", Domain, TheComputer, `CORP\WS01$`, "this computer's account"},
		{`NT AUTHORITY\NetworkService`, Domain, TheComputer, `CORP\WS01$`, "NetworkService"},
		{`NT SERVICE\puppet`, Domain, TheComputer, `CORP\WS01$`, `NT SERVICE\puppet`},
		{`NT AUTHORITY\LocalService`, Domain, Nobody, "anonymous", "always"},
		{"LocalSystem", Workgroup, Nobody, "anonymous", "workgroup"},
		{"LocalSystem", EntraOnly, Nobody, "anonymous", "Entra"},
		{`CORP\puppet$`, Domain, Itself, `CORP\puppet$`, "itself"},
		{`.\deploy`, Workgroup, Itself, `WS01\deploy`, "same name and password"},
	} {
		got := Parse(c.account, "WS01").On(Computer{Name: "WS01", Domain: "CORP", Join: c.join})
		if got.Presents != c.presents || got.Name != c.name || !strings.Contains(got.Why, c.why) {
			t.Errorf("%s, join %d: got %+v", c.account, c.join, got)
		}
	}
}

func TestAnAssumedAccountSaysSo(t *testing.T) {
	if got := (Agent{Account: System}).String(); !strings.Contains(got, "assumed") {
		t.Errorf("got %q", got)
	}
	if got := (Agent{Account: System, Service: "puppet"}).String(); got != "the puppet service runs as LocalSystem" {
		t.Errorf("got %q", got)
	}
}

func TestOnlySpellingsThatCannotBeOneAccountDiffer(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"SYSTEM", ""}: false, {"S-1-5-20", `NT AUTHORITY\NetworkService`}: false, {"svc", `.\SVC`}: false,
		{`WS01\svc`, `.\svc`}: false, {"svc", `CORP\svc`}: false, {"s.v@corp.test", `CORP\svc`}: false,
		{`corp.test\svc`, `CORP\svc`}: false, {"a@corp.test", "A@CORP.test"}: false,
		{`CORP\svc`, "LocalSystem"}: true, {"LocalService", "NetworkService"}: true, {`CORP\svc`, `.\svc`}: true,
		{`CORP\svc`, `CORP\admin`}: true, {"a@corp.test", "b@corp.test"}: true,
	} {
		if got := Differ(pair[0], pair[1], "WS01"); got != want {
			t.Errorf("%q differ: %t", pair, got)
		}
	}
}
