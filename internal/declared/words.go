package declared

import (
	"regexp"
	"strings"
)

// The words of the managers, and of YAML, for a service's state.
var (
	EnsureWords = map[string]Ensure{
		"running": Running, "true": Running, "started": Running,
		"stopped": Stopped, "false": Stopped, "dead": Stopped,
	}
	EnableWords = map[string]Enable{
		"true": Enabled, "yes": Enabled, "on": Enabled, "enabled": Enabled,
		"false": Disabled, "no": Disabled, "off": Disabled, "disabled": Disabled,
		"mask": Masked, "masked": Masked, "manual": Manual, "delayed": Delayed,
	}
)

// PackageEnsure spells the state of a package as [Package.Ensure] has it.
func PackageEnsure(word string) string {
	switch lower := strings.ToLower(word); lower {
	case "present", "installed", "held":
		return "present"
	case "absent", "purged", "removed":
		return "absent"
	case "latest":
		return lower
	}
	return word
}

var urlParts = regexp.MustCompile(`(?s)^([A-Za-z][A-Za-z0-9+.-]+://)(?:[^?]*@)?([^?]*).*`)

// WithoutCredentials drops what a URL may carry a secret in: user, password and query.
func WithoutCredentials(source string) string { return urlParts.ReplaceAllString(source, "$1$2") }
