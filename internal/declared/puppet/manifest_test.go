package puppet

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/testkit/declaredtest"
)

const siteManifest = `# service { 'agent': ensure => running }
$motd = @("END"/L)
  It's not a service { 'agent': }
  | END
if $facts['os'] =~ /'/ { notice("${facts["a"]} isn't") }
service { 'agent':
  name      => puppet, /* the real name */
  ensure    => 'stopped',
  hasstatus => false,
  require   => [Package['a'], File["${x}"]],
  pattern   => "pup\$pet\s'd",
}
service { ['one', 'two']: ensure => running, enable => $on ? { 1 => true, default => false };
  $title: name => $real, status => 'it\'s \d';
}
service { 'splat': * => $options, ensure => running }
package { 'py': ensure => '3.10', source => 'C:\py.msi', install_options => ['/qb', { 'ALLUSERS' => 1, 'KEY' => Sensitive('hunter2') }] }
`

// applied loads a host where `puppet apply` ran siteManifest, as edited, at ranAt.
func applied(t *testing.T, ranAt time.Time, manifest string, mode os.FileMode) *declared.State {
	t.Helper()
	report := []string{"time: " + ranAt.Format(time.RFC3339), "resource_statuses:"}
	for _, r := range []string{"Service[agent] 6", "Service[two] 13", "Service[dynamic] 14", "Service[splat] 16", "Package[py] 17"} {
		reference, line, _ := strings.Cut(r, " ")
		report = append(report, fmt.Sprintf("  %s: {file: 'ROOT/site.pp', line: %s}", reference, line))
	}
	h := declaredtest.Files{debianReport: strings.Join(report, "\n"), "/site.pp": manifest}.Host(t)
	declaredtest.Must(t, os.Chmod(h.System("/site.pp"), mode))
	return load(h)
}

func TestAnAppliedManifestGivesWhatIsLiteral(t *testing.T) {
	state := applied(t, time.Now().Add(time.Hour), siteManifest, 0o644)
	declaredtest.Equal(t, state.Services, []declared.Service{
		{Name: "puppet", Ensure: declared.Stopped, NoStatus: true, Pattern: "pup$pet 'd"},
		{Name: "two", Ensure: declared.Running},
		{Name: "dynamic", TitleOnly: true, Status: `it's \d`},
		{Name: "splat", TitleOnly: true, Settled: true},
	}, cmpopts.IgnoreFields(declared.Service{}, "Origin", "StatusFrom"))
	declaredtest.Equal(t, state.Services[2].StatusFrom, state.Services[2].File)
	declaredtest.Equal(t, state.Packages, []declared.Package{{Name: "py", Ensure: "3.10", Source: `C:\py.msi`, Options: []declared.Option{
		{Name: "/qb"}, {Name: "ALLUSERS", Value: "1", HasValue: true}, {Name: "KEY", HasValue: true, Sensitive: true},
	}}}, cmpopts.IgnoreFields(declared.Package{}, "Origin"))
}

func TestAManifestEditedSinceIsReadByTitle(t *testing.T) {
	state := applied(t, time.Now().Add(-time.Hour), "\n\n\n"+siteManifest, 0o644)
	declaredtest.Equal(t, declaredtest.Wanted(state), "puppet=stopped two=running dynamic= splat=")
	declaredtest.Equal(t, state.Services[0].Line, 9)
	declaredtest.Equal(t, state.Services[2].Status, "")
}

func TestAManifestThatOthersCanWriteIsNotRead(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	declaredtest.Equal(t, declaredtest.Wanted(applied(t, time.Now().Add(time.Hour), siteManifest, 0o666)), "agent= two= dynamic= splat=")
}

func TestACheckLeftToAVariableOrADefaultIsUnknown(t *testing.T) {
	const agent = "service { 'agent': require => [Service['a']], hasstatus => %s }\n"
	for manifest, want := range map[string]bool{
		fmt.Sprintf(agent, "false"):                                     false,
		fmt.Sprintf(agent, "$has"):                                      true,
		fmt.Sprintf(agent, "undef") + "Service { hasstatus => false }":  true,
		fmt.Sprintf(agent, "undef") + "Service <| |> { status => 'x' }": true,
		fmt.Sprintf(agent, "undef") + "Service { hasstatus => true }":   false,
		"Service['a'] -> " + fmt.Sprintf(agent, "false"):                false,
	} {
		if got := applied(t, time.Now().Add(-time.Hour), manifest, 0o644).Services[0].CheckUnknown; got != want {
			t.Errorf("got %v for %s", got, manifest)
		}
	}
}
