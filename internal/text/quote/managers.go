package quote

import (
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

var (
	plainYAML   = lazy.Regexp(`^[A-Za-z/][\w./@+-]*( [\w./@+-]+)*$`)
	yamlKeyword = lazy.Regexp(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
	jinjaTag    = lazy.Regexp(`\{[{%#]`)
)

// yaml returns s as a scalar that YAML 1.1 reads as a string.
func yaml(s string) string {
	switch {
	case plainYAML().MatchString(s) && !yamlKeyword().MatchString(s):
		return s
	case Line(s) == s:
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	return strconv.Quote(s)
}

// Ansible returns s as a string in a playbook. Ansible fills in Jinja tags after it has read the YAML.
func Ansible(s string) string {
	if jinjaTag().MatchString(s) {
		return "!unsafe " + yaml(s)
	}
	return yaml(s)
}

// Salt returns s as a string in a state file. Salt fills in Jinja tags before it reads the YAML.
func Salt(s string) string {
	if jinjaTag().MatchString(s) {
		return strings.ReplaceAll(strconv.Quote(s), "{", `\x7b`)
	}
	return yaml(s)
}

// Ruby returns s as a Ruby string literal.
func Ruby(s string) string {
	if Line(s) == s {
		return Puppet(s) // single quotes work alike in both
	}
	return strings.ReplaceAll(strconv.Quote(s), "#", `\#`)
}
