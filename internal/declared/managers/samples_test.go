package managers

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/testkit/declaredtest"
)

// samples has what each file of a real run says happened. In all of them good is declared running, and liar stopped.
var samples = map[string][]string{
	"ansible/playbook-v.txt":     {"changed service[good]", "changed service[liar]"},
	"ansible/json-callback.json": {"changed service[liar]"},
	"ansible/ansible.log":        {"changed service[liar]", "2 times service[liar]"},
	"salt/highstate.json":        {"changed service.running[good]", "failed service.dead[liar]"},
	"salt/return.p":              {"changed service.running[good]", "failed service.dead[liar]"},
	"salt/lowstate.json":         nil,
	"salt/highstate.cache.p":     nil,
	"puppet/puppetdb.json":       {"changed Service[good]", "failed Service[liar]"},
	"chef/report.json":           {"changed service[good]", "changed service[liar]"},
	"chef/client.log":            {"changed service[good]", "changed service[liar]"},
}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("../../../testdata/managers/" + name)
	declaredtest.Must(t, err)
	return string(data)
}

func loadRun(t *testing.T, content string) *declared.State {
	t.Helper()
	h := declaredtest.Files{declaredtest.Given: content}.Node(t)
	return load(t, h, Sources{LastRun: h.Prefix + declaredtest.Given})
}

func TestRealRunsReadAlikeHoweverTheyWereSaved(t *testing.T) {
	for name, outcomes := range samples {
		text := sample(t, name)
		forms := map[string]string{"as it is": text}
		if !strings.HasSuffix(name, ".p") {
			forms["CRLF"] = strings.ReplaceAll(text, "\n", "\r\n")
			forms["UTF-16"], _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(forms["CRLF"])
			forms["colours"] = "\x1b[0;32m" + strings.ReplaceAll(text, "\n", "\x1b[0m\n\x1b[0;32m")
			forms["a banner"] = "Authorised users only {see policy}\n[WARNING ] deprecated\n" + text
			maps.Copy(forms, savedForms(text))
		}
		for form, content := range forms {
			t.Run(name+"/"+form, func(t *testing.T) {
				want := slices.Concat([]string{"service good running", "service liar stopped"}, outcomes)
				declaredtest.Equal(t, declaredtest.Summary(loadRun(t, content)), want)
			})
		}
	}
}

func TestACopyOfSyslogIsHearsay(t *testing.T) {
	declaredtest.Equal(t, declaredtest.Summary(loadRun(t, sample(t, "ansible/syslog.txt"))), []string{"service good running hearsay", "service liar stopped hearsay"})
}

func TestARunThatIsCutShortIsReadWholeOrNotAtAll(t *testing.T) {
	for name := range samples {
		text := sample(t, name)
		for length := 0; length < len(text); length += 1 + len(text)/25 {
			state := loadRun(t, text[:length])
			whole := declaredtest.Wanted(state) == "good=running liar=stopped" && len(state.Unread) == 0
			if refused := len(state.Unread) == 1 && len(state.Services) == 0; !whole && !refused {
				t.Errorf("%d bytes of %s give %q", length, name, declaredtest.Summary(state))
			}
		}
	}
}

func TestAFileOfNoKnownKindIsNoOneManagersFault(t *testing.T) {
	declaredtest.Equal(t, declaredtest.Summary(loadRun(t, "")), []string{"no manager's run can be read from it: it is empty"})
}
