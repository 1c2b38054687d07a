package declared

import (
	"fmt"
	"strings"
	"testing"
)

func TestTitlesLoseTheirArguments(t *testing.T) {
	for _, test := range []struct {
		use         TitleUse
		title, kept string
	}{
		{AsCommand, "mysqladmin password swordfish", "mysqladmin"},
		{AsCommand, "PGPASSWORD=swordfish psql", ""},
		{AsContent, "/usr/bin/setpw admin swordfish", "/usr/bin/setpw"},
		{AsContent, "curl -u admin:swordfish https://example.test", "curl"},
		{AsContent, "ALTER ROLE app PASSWORD 'swordfish'", "ALTER"},
		{AsContent, "password=swordfish", ""},
		{AsContent, "admin:swordfish@db", ""},
		{AsContent, "https://hooks.example.test/swordfish", "https://hooks.example.test"},
		{AsContent, "first\nswordfish", ""},
		{AsLabel, "db : log in with -pswordfish", "db : log in with"},
		{AsLabel, "command _raw_params=login swordfish", "command"},
		{AsLabel, "Fetch https://ci:swordfish@example.test", "Fetch"},
		{AsName, "https://ci:swordfish@example.test/app.rpm", "https"},
		{AsName, "https://example.test/app.rpm?token=swordfish", "https://example.test"},
	} {
		if kept, _, cut := strings.Cut(Title(test.title, test.use), cutMark); !cut || kept != test.kept {
			t.Errorf("%q keeps %q, want %q", test.title, kept, test.kept)
		}
	}
}

func TestPlainTitlesStay(t *testing.T) {
	for use, titles := range map[TitleUse][]string{
		AsCommand: {"/usr/sbin/ldconfig"},
		AsContent: {"render-routes", "reload the proxy", "root@localhost", "App::Site"},
		AsLabel:   {"web : Install apache2 (2.4) & don't start it", `Make C:\Tools`, "Step 1: add 'pat'", ""},
		AsName:    {"MSSQL$SQLEXPRESS", "Visual C++ 2015 - 14.0 (x64)", "C:/a=b", "libc6:i386"},
	} {
		for _, title := range titles {
			if got := Title(title, use); got != title {
				t.Errorf("%q became %q", title, got)
			}
		}
	}
}

func TestCutTitlesAreDistinctAndStable(t *testing.T) {
	seen := map[string]bool{}
	for i := range 2000 {
		title := fmt.Sprint("mysql create user", i)
		shown := Title(title, AsCommand)
		if seen[shown] || shown != Title(title, AsContent) {
			t.Fatalf("%q gives %q, and as content %q", title, shown, Title(title, AsContent))
		}
		seen[shown] = true
	}
}
