package declared

import (
	"cmp"
	"strings"

	"github.com/hostmend/hostmend/internal/text/lazy"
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

var urlParts = lazy.Regexp(`(?s)^([A-Za-z][A-Za-z0-9+.-]+://)(?:[^?]*@)?([^?]*).*`)

// WithoutCredentials drops what a URL may carry a secret in: user, password and query.
func WithoutCredentials(source string) string { return urlParts().ReplaceAllString(source, "$1$2") }

// ownWords has how the other managers spell Puppet's settings, with or without their values.
var ownWords = map[Manager]map[string]string{
	Ansible: {
		"ensure": "state", "enable": "enabled",
		"ensure running": "state: started", "enable mask": "masked: true",
	},
	Salt: {
		"ensure": "service.running", "pattern": "sig",
		"ensure running": "service.running", "ensure stopped": "service.dead", "enable mask": "service.masked",
		"ensure present": "pkg.installed", "ensure absent": "pkg.removed", "ensure latest": "pkg.latest",
	},
	Chef: {
		"ensure": "action :start", "enable": "action :enable",
		"ensure running": "action :start", "ensure stopped": "action :stop",
		"ensure present": "action :install", "ensure absent": "action :remove", "ensure latest": "action :upgrade",
		"enable true": "action :enable", "enable false": "action :disable", "enable mask": "action :mask",
	},
}

// Word returns what its manager calls one of Puppet's settings of a service, in backquotes.
func (o Origin) Word(name string) string { return "`" + cmp.Or(ownWords[o.Manager][name], name) + "`" }

// Setting spells one of Puppet's settings, with its value, as its manager does.
func (o Origin) Setting(name, value string) string {
	words := ownWords[o.Manager]
	switch {
	case words == nil:
		return name + " => " + value
	case words[name+" "+value] != "":
		return words[name+" "+value]
	case name == "ensure" && o.Manager != Ansible:
		return "version: " + value
	}
	return cmp.Or(words[name], name) + ": " + value
}
