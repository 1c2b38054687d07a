package msi

import (
	"testing"

	"github.com/vmihailenco/msgpack/v5"
)

// A scene is text, and Salt's compiled definitions are not, so these hosts are put together here.
func TestSaltGoesByItsDefinitions(t *testing.T) {
	const (
		winrepo = `C:\ProgramData\Salt Project\Salt\var\cache\salt\minion\files\base\win\repo-ng\winrepo.p`
		output  = `{"local": {"pkg_|-npp_|-npp_|-installed": {"changes": {}, "result": false, "__sls__": "base",
			"comment": "The following packages failed to install/update: npp=8.6"}}}`
	)
	definitions := must(msgpack.Marshal(map[string]map[string]string{"name_map": {"Notepad++ (64-bit x64)": "npp"}}))
	for installed, want := range map[string]string{
		"'Notepad++ (64-bit x64)' 8.6":            "",
		"'Notepad++ (64-bit x64)' 8.6.0":          "error msi-version-mismatch",
		"'Notepad++ (64-bit x64)' 8.5":            "error msi-install-failed",
		"'Notepad++ (32-bit x86)' 8.6":            "error msi-name-mismatch",
		"'Notepad++ (64-bit x64)' 8.6 user=admin": "warning msi-per-user",
		"npp 8.6": "error msi-install-failed",
	} {
		scan := scanOfText(t, "last-run=C:\\run.json\n"+programs(installed)+
			"-- C:\\run.json --\n"+output+"\n-- '"+winrepo+"' --\n"+string(definitions))
		if got := verdicts(run(t.Context(), scan)); got != want {
			t.Errorf("with %s installed: got %q, want %q", installed, got, want)
		}
	}
}
