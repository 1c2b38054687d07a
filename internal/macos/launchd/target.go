// Package launchd knows launchd's files and its command: job files, the override
// stores, and what launchctl prints and returns. The probe and the fixers share it.
package launchd

import (
	"errors"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A Domain is where launchd runs a job: "system", "gui/501" or "user/501".
type Domain string

// System is the domain of daemons.
const System Domain = "system"

// GUI returns the domain that exists while a user is logged in at the desktop.
func GUI(uid int) Domain { return Domain("gui/" + strconv.Itoa(uid)) }

// User returns the domain of a user's background agents. It shares its
// overrides with [GUI].
func User(uid int) Domain { return Domain("user/" + strconv.Itoa(uid)) }

// A Target is one job in one domain.
type Target struct {
	Domain Domain `json:"domain"`
	Label  string `json:"label"`
}

// String gives the form that launchctl takes: "system/com.example.app".
func (t Target) String() string { return string(t.Domain) + "/" + t.Label }

var targetForm = lazy.Regexp(`^(system|(?:gui|user)/[0-9]+)/([^/\s\x00][^\x00]*)$`)

// ParseTarget reads "DOMAIN/LABEL". It insists on a label, since
// `launchctl bootout` takes a domain alone as an order to remove all of it.
func ParseTarget(s string) (Target, error) {
	parts := targetForm().FindStringSubmatch(s)
	if parts == nil {
		return Target{}, errors.New(strconv.Quote(s) + " names no job: a domain and a label are needed")
	}
	return Target{Domain(parts[1]), parts[2]}, nil
}

// IsApples reports whether a label is in Apple's own namespace.
func IsApples(label string) bool { return strings.HasPrefix(label, "com.apple.") }
