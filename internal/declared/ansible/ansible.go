// Package ansible knows Ansible: what it logs and prints, how its modules check a service, and its language.
package ansible

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// Manager is Ansible.
type Manager struct{}

// Traits describes Ansible.
func (Manager) Traits() declared.Traits {
	return declared.Traits{
		Name: declared.Ansible, LogsIn: true, FindsJobByFile: true, TakesActivating: true,
		KnowsDisplayNames: true, TellsDelayed: true, Finds: declared.BySourceOrKey,
	}
}

// Check follows the module that is the service's Provider. Under systemd none asks
// the script: sysvinit asks service(8), which asks systemd.
func (Manager) Check(s declared.Service, systemd bool) declared.Check {
	module := cmp.Or(s.Provider, "service")
	check := declared.Check{
		By: "Ansible's " + module + " module", ReadsWords: true,
		Read: func(a declared.Answer) declared.Ensure { return read(module, s.Name, a.Code, a.Stdout) },
	}
	// Under systemd, service hands over to the systemd module, which takes no pattern.
	takesPattern := !systemd || module == "sysvinit"
	if takesPattern && (s.Pattern != "" || s.NoStatus) {
		check.Search = &declared.Search{
			Pattern: regexp.QuoteMeta(cmp.Or(s.Pattern, s.Name)), How: "Ansible searches `ps` for the service's pattern",
			OwnRuns: []string{"/usr/bin/python3 .ansible/tmp/ansible-tmp/AnsiballZ_" + module + ".py"},
		}
	}
	return check
}

// read follows the status logic of Ansible's service and sysvinit modules.
// Both read words only in a standard output of one line, with the service's name taken out.
func read(module, name string, code int, output []byte) declared.Ensure {
	words := ""
	if bytes.Count(output, []byte("\n")) <= 1 {
		words = strings.ReplaceAll(strings.ToLower(string(output)), strings.ToLower(name), "")
	}
	says := func(phrases ...string) bool { return plain.Mentions(words, phrases...) }
	listsRules := name == "iptables" && bytes.Contains(output, []byte("ACCEPT"))
	knownFailure := slices.Contains([]int{1, 2, 3, 4, 69}, code)

	if module == "sysvinit" {
		switch {
		case listsRules:
			return declared.Running
		case says("stop", "is dead ", "dead but ", "could not access pid file", "inactive"):
			return declared.Stopped
		case says("run", "start", "active") && !says("not "):
			return declared.Running
		case knownFailure || code == 0:
			return runningIf(code == 0)
		}
		return ""
	}
	switch {
	case knownFailure, says("stop"):
		return declared.Stopped
	case says("run"):
		return runningIf(!says("not "))
	case says("start") && !says("not "):
		return declared.Running
	case says("could not access pid file", "is dead and pid file exists", "dead but subsys locked", "dead but pid file exists"):
		return declared.Stopped
	case code == 0, listsRules:
		return declared.Running
	}
	return ""
}

func runningIf(yes bool) declared.Ensure {
	if yes {
		return declared.Running
	}
	return declared.Stopped
}
