//go:build lab && linux

package launchd

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/macos/launchd/launchdtest"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/testkit/lab"
)

// withPlistGem lays the library that Puppet reads plists with over the Debian root.
func withPlistGem(t testing.TB) []string {
	return []string{lab.Cached(t, "cfpropertylist", func(dir string) {
		lab.Run(t, exec.Command("sh", "-ec", `mkdir -p "$0"; cp -r --parents /usr/lib/ruby/vendor_ruby/cfpropertylist* "$0"`, dir))
	})}
}

// launchctlScript lists two running jobs and a crashing one, and is caught
// between truncating the store and writing it.
const launchctlScript = `#!/bin/sh
case $1 in
list) printf 'PID\tStatus\tLabel\n5000001\t0\tup\n-\t1\tcrashing\n5000002\t0\ttwo words\n' ;;
print-disabled) echo 'disabled services = (no disabled services)' ;;
unload) : >` + store + ` ;;
*) exit 113 ;;
esac
`

func TestLabSeenIsWhatPuppetsProviderSees(t *testing.T) {
	if !(lab.Host{Layers: withPlistGem}).Enter(t) {
		return
	}
	// The disposable host itself is the Mac, as the provider's paths are fixed.
	s := &scene{Mac: launchdtest.Image(t), t: t}
	const off = "<key>Disabled</key><true/>"
	labels := append(strings.Fields("up crashing down overridden off switched-on conditional hidden renamed agent absent"), "two words")
	for label, keys := range map[string]string{
		"up": "", "crashing": alive, "down": "", "overridden": "", "off": off, "switched-on": off,
		"conditional": "<key>Disabled</key><dict><key>#IfFeatureFlagDisabled</key><string>x</string></dict>", "hidden": "", "two words": "",
	} {
		s.Daemon(label, keys)
	}
	s.Install("/Library/LaunchDaemons/hidden.plist.bak", "hidden", off)
	s.Install("/Library/LaunchDaemons/other-name.plist", "renamed")
	s.Install("/Library/LaunchAgents/agent.plist", "agent")
	s.Write(store, launchdtest.Plist("<key>overridden</key><true/>", "<key>switched-on</key><false/>"), 0o644)
	lab.Run(t, exec.Command("cp", "-r", s.Dir+"/Library", s.Dir+"/var", s.Dir+"/opt", "/"))
	s.Must(os.WriteFile("/bin/launchctl", []byte(launchctlScript), 0o755))
	provider := func(args ...string) string {
		return lab.Run(t, exec.Command("ruby", append([]string{"-W0", "testdata/provider.rb"}, args...)...))
	}

	for _, label := range labels {
		s.puppet(label, declared.Running, "")
	}
	h := host.Running(time.Minute)
	h.OS = "darwin"
	mac := probe.NewScan(h, &s.told, s.options).Mac(t.Context())
	puppets := provider(append([]string{"see"}, labels...)...)
	if len(mac.Jobs) != len(labels) {
		t.Fatalf("%d jobs for %d labels", len(mac.Jobs), len(labels))
	}
	for _, j := range mac.Jobs {
		seen, ours := j.Seen(), j.Label+"\tmissing"
		if !strings.HasPrefix(seen, "no such service") {
			status, _, _ := strings.Cut(seen, ":")
			ours = strings.Join([]string{j.Label, status, strconv.FormatBool(strings.Contains(seen, "enabled")), j.File.Indexed.Path}, "\t")
		}
		s.mentions("\n"+puppets, "\n"+ours+"\n")
	}

	if failure := provider("restart", "up"); !inventory.RaceErrors().MatchString(failure) {
		t.Errorf("the race's error is not recognised: %s", failure)
	}
}
