package puppet

import (
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// settings are Puppet's, by name, before $variables are expanded.
type settings map[string]string

// defaults are those of Puppet's configuration reference.
var defaults = settings{
	"statedir":                   "$vardir/state",
	"client_datadir":             "$vardir/client_data",
	"clientyamldir":              "$vardir/client_yaml",
	"reportdir":                  "$vardir/reports",
	"lastrunreport":              "$statedir/last_run_report.yaml",
	"agent_catalog_run_lockfile": "$statedir/agent_catalog_run.lock",
	"agent_disabled_lockfile":    "$statedir/agent_disabled.lock",
	"statefile":                  "$statedir/state.yaml",
	"publicdir":                  "$vardir/public",
	"lastrunfile":                "$publicdir/last_run_summary.yaml",
	"runinterval":                "30m",
	"splaylimit":                 "$runinterval",
	"puppetdlockfile":            "$statedir/puppetdlock",
	"ssldir":                     "$confdir/ssl",
	"certdir":                    "$ssldir/certs",
	"hostcert":                   "$certdir/$certname.pem",
	"localcacert":                "$certdir/ca.pem",
	"hostcrl":                    "$ssldir/crl.pem",
	"environment":                "production",
}

var (
	sectionLine = lazy.Regexp(`^\[\s*(\w+)\s*\]`)
	// A path may be followed by "{owner = service, mode = 750}".
	fileMetadata = lazy.Regexp(`\s*\{[^{}]*=[^{}]*\}`)
	variable     = lazy.Regexp(`\$(\w+|\{\w+\})`)
)

// parseSettings reads puppet.conf into its sections. Lines before the first belong to main.
func parseSettings(data []byte) map[string]settings {
	sections := map[string]settings{}
	section := "main"
	for line := range strings.Lines(string(textfile.Decode(data))) {
		line = strings.TrimSpace(line)
		if m := sectionLine().FindStringSubmatch(line); m != nil {
			section = m[1]
		} else if name, text, ok := strings.Cut(line, "="); ok && !strings.HasPrefix(line, "#") {
			if sections[section] == nil {
				sections[section] = settings{}
			}
			text = fileMetadata().ReplaceAllString(text, "")
			text, _, _ = strings.Cut(text, " #")
			sections[section][strings.TrimSpace(name)] = strings.Trim(strings.TrimSpace(text), `"'`)
		}
	}
	return sections
}

// get returns a setting with its variables expanded.
func (s settings) get(name string) string {
	budget := 100 // settings may refer to each other in a circle
	var expand func(name string) string
	expand = func(name string) string {
		return variable().ReplaceAllStringFunc(s[name], func(reference string) string {
			name := strings.Trim(reference, "${}")
			if budget--; budget < 0 || s[name] == "" {
				return reference
			}
			return expand(name)
		})
	}
	return expand(name)
}

var durationUnits = map[string]time.Duration{
	"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "y": 365 * 24 * time.Hour,
}

// parseDuration reads a duration as Puppet's settings spell it: "90", "30m", "2d".
func parseDuration(text string) (time.Duration, bool) {
	digits := strings.TrimRight(text, "smhdy")
	count, err := strconv.ParseUint(digits, 10, 32)
	unit, ok := durationUnits[text[len(digits):]]
	if err != nil || !ok {
		return 0, false
	}
	const forever = 100 * 365 * 24 * time.Hour
	return min(time.Duration(count), forever/unit) * unit, true
}

// DurationFlag returns the duration that a command line gives a setting, or else otherwise.
func DurationFlag(args []string, setting string, otherwise time.Duration) time.Duration {
	for i, arg := range args {
		text, joined := strings.CutPrefix(arg, "--"+setting+"=")
		if arg == "--"+setting && i+1 < len(args) {
			text, joined = args[i+1], true
		}
		if d, ok := parseDuration(text); joined && ok {
			return d
		}
	}
	return otherwise
}

// runInterval returns the longest time between two runs of the daemon.
func (s settings) runInterval() time.Duration {
	interval, _ := parseDuration(s.get("runinterval")) // Puppet does not start with one that it cannot read
	if splay, _ := parseDuration(s.get("splaylimit")); s.get("splay") == "true" {
		interval += splay
	}
	return interval
}

// runTimeout returns the runtimeout setting, or its default since Puppet 6.
func (s settings) runTimeout() time.Duration {
	if timeout, ok := parseDuration(s.get("runtimeout")); ok {
		return timeout
	}
	return time.Hour
}
