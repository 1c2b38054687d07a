package source

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
)

// ThisHost picks h out of the hosts that some output covers: by its name or one of the aliases,
// or else by an address or other name that its hosts file gives it. Output about one host is
// taken for h's whatever it calls it, as an inventory's names are free.
func ThisHost(h *host.Host, hosts []string, aliases ...string) (string, error) {
	hosts = slices.Compact(slices.Sorted(slices.Values(hosts)))
	if len(hosts) == 1 {
		return hosts[0], nil
	}
	own := slices.Concat(aliases, []string{h.Name}, namesInHostsFile(h))
	for _, same := range []func(a, b string) bool{strings.EqualFold, sameButForDomain} {
		for _, name := range own {
			if found := slices.DeleteFunc(slices.Clone(hosts), func(other string) bool { return !same(name, other) }); len(found) == 1 {
				return found[0], nil
			}
		}
	}
	const most = 3
	listed := strings.Join(hosts[:min(most, len(hosts))], ", ")
	if len(hosts) > most {
		listed += ", …"
	}
	return "", fmt.Errorf("this host, %s, is not among the %d that it covers (%s)", h.Name, len(hosts), listed)
}

// sameButForDomain reports whether one name is the other with a domain. In two domains they are two hosts.
func sameButForDomain(a, b string) bool {
	return SameHost(a, b) && strings.Contains(a, ".") != strings.Contains(b, ".")
}

func namesInHostsFile(h *host.Host) (names []string) {
	table, _ := h.Files.ReadFile(h.System("/etc/hosts"), 1<<20) // without it there is still the host's own name
	for line := range strings.Lines(string(table)) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, h.Name) || sameButForDomain(word, h.Name) }) {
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
