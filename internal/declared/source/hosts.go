package source

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/lists"
)

// Hosts has a T for each host in some output that may turn out to be this one.
type Hosts[T any] struct {
	host *host.Host
	// own are this host's names, and all has those that the output covers.
	own []string
	all map[string]*T
}

// NewHosts knows h by its name or one of the aliases, or else by an address or other name that its hosts file gives it.
func NewHosts[T any](h *host.Host, aliases ...string) *Hosts[T] {
	return &Hosts[T]{h, slices.Concat(aliases, []string{h.Name}, namesInHostsFile(h)), map[string]*T{}}
}

// Of returns what is kept of a host; nil if it cannot be this one, so that a fleet's output costs no more than one
// host's.
func (x *Hosts[T]) Of(name string) *T {
	kept, known := x.all[name]
	if !known {
		if len(x.all) == 0 || slices.ContainsFunc(x.own, func(own string) bool { return sameName(own, name) }) {
			kept = new(T)
		}
		x.all[name] = kept
	}
	return kept
}

// Len returns how many hosts have been asked for.
func (x *Hosts[T]) Len() int { return len(x.all) }

// This picks this host out; none is the error for output that covers no host. Output about one host is taken for
// this one's whatever it calls it, as an inventory's names are free.
func (x *Hosts[T]) This(none string) (string, *T, error) {
	hosts := slices.Sorted(maps.Keys(x.all))
	switch len(hosts) {
	case 0:
		return "", nil, errors.New(none)
	case 1:
		return hosts[0], x.all[hosts[0]], nil
	}
	for _, same := range []func(a, b string) bool{strings.EqualFold, sameButForDomain} {
		for _, name := range x.own {
			if found := lists.Where(hosts, func(other string) bool { return same(name, other) }); len(found) == 1 {
				return found[0], x.all[found[0]], nil
			}
		}
	}
	const most, notAmong = 3, "this host, %s, is not among the %d that it covers (%s)"
	listed := strings.Join(hosts[:min(most, len(hosts))], ", ")
	if len(hosts) > most {
		listed += ", …"
	}
	return "", nil, fmt.Errorf(notAmong, x.host.Name, len(hosts), listed)
}

func sameName(a, b string) bool { return strings.EqualFold(a, b) || sameButForDomain(a, b) }

// sameButForDomain reports whether one name is the other with a domain. In two domains they are two hosts.
func sameButForDomain(a, b string) bool {
	return SameHost(a, b) && strings.Contains(a, ".") != strings.Contains(b, ".")
}

func namesInHostsFile(h *host.Host) (names []string) {
	table, _ := h.Files.ReadFile(h.System("/etc/hosts"), 1<<20) // without it there is still the host's own name
	for line := range strings.Lines(string(table)) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if slices.ContainsFunc(words, func(word string) bool { return sameName(word, h.Name) }) {
			names = append(names, words...)
		}
	}
	// In output about many hosts, these stand for the controller.
	return slices.DeleteFunc(names, func(name string) bool {
		return strings.Contains(name, "localhost") || strings.HasPrefix(name, "127.") || name == "::1"
	})
}

// Month is how long a record counts that nothing else vouches for.
const Month = 30 * 24 * time.Hour

// Abandoned reports whether a file was left by a manager that has since been removed:
// it is over a month old, and none of the manager's programs is there.
func Abandoned(h *host.Host, file File, programs ...string) bool {
	if written := file.Modified(h); written.IsZero() || h.Since(written) <= Month {
		return false
	}
	return !slices.ContainsFunc(programs, func(program string) bool {
		_, err := h.Files.Stat(program)
		return !Absent(err)
	})
}

// SameHost reports whether two names are one host's, with or without its domain.
func SameHost(a, b string) bool {
	a, _, _ = strings.Cut(a, ".")
	b, _, _ = strings.Cut(b, ".")
	return strings.EqualFold(a, b)
}
