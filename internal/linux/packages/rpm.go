package packages

import (
	"context"
	"fmt"
	"strings"

	rpmversion "github.com/knqyf263/go-rpm-version"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// RPMProgram returns where h has rpm; "" if it has none.
func RPMProgram(h *host.Host) string {
	for _, program := range []string{"/usr/bin/rpm", "/bin/rpm"} {
		if _, err := h.Files.Stat(h.System(program)); err == nil {
			return h.System(program)
		}
	}
	return ""
}

const rpmFormat = `%{NAME}\t%{ARCH}\t%|EPOCH?{%{EPOCH}:}:{}|%{VERSION}-%{RELEASE}\t[%{PROVIDENAME} ]\n`

// ReadRPM asks the rpm of a running host what is installed.
func ReadRPM(ctx context.Context, h *host.Host) ([]Package, error) {
	answer, err := h.Query(ctx, RPMProgram(h), "-qa", "--nosignature", "--nodigest", "--qf", rpmFormat)
	if err != nil {
		return nil, err
	}
	// With a damaged database, rpm may list a part of it and still exit 0.
	if answer.Code != 0 || len(answer.Stdout) == 0 || strings.Contains(string(answer.Stderr), "error:") {
		return nil, fmt.Errorf("`rpm -qa` gives an incomplete list (exit %d)", answer.Code)
	}
	locked := versionLocks(h)
	var all []Package
	for line := range strings.Lines(string(answer.Stdout)) {
		if field := strings.Split(line, "\t"); len(field) == 4 {
			all = append(all, Package{
				Name: field[0], Arch: field[1], Version: strings.TrimPrefix(field[2], "0:"), Provides: strings.Fields(field[3]), Held: locked[field[0]],
			})
		}
	}
	return all, nil
}

// askRPM returns the lines of a running host's answer; nil if it has no rpm, or if that fails.
func askRPM(ctx context.Context, h *host.Host, args ...string) []string {
	if rpm := RPMProgram(h); rpm != "" && h.Live() {
		if answer, err := h.Query(ctx, rpm, args...); err == nil && answer.Code == 0 {
			return strings.Split(string(answer.Stdout), "\n")
		}
	}
	return nil
}

// lockLine is yum's "0:NAME-1.2-3.*" or dnf's "NAME-0:1.2-3.*".
var lockLine = lazy.Regexp(`(?m)^(?:\d+:)?(\w\S*)-[^-\s]+-[^-\s]+$`)

func versionLocks(h *host.Host) map[string]bool {
	locked := map[string]bool{}
	for _, file := range []string{"/etc/dnf/plugins/versionlock.list", "/etc/yum/pluginconf.d/versionlock.list"} {
		data, _ := h.Files.ReadFile(h.System(file), 1<<20) // few hosts have the plugin
		for _, m := range lockLine().FindAllSubmatch(data, -1) {
			locked[string(m[1])] = true
		}
	}
	return locked
}

// CompareRPM orders an installed version and a wanted one as rpm does. As in a
// dependency, an epoch or a release that wanted leaves out is not compared.
func CompareRPM(installed, wanted string) int {
	if _, rest, has := strings.Cut(installed, ":"); has && !strings.Contains(wanted, ":") {
		installed = rest
	}
	if !strings.Contains(wanted, "-") {
		installed, _, _ = strings.Cut(installed, "-")
	}
	return rpmversion.NewVersion(installed).Compare(rpmversion.NewVersion(wanted))
}
