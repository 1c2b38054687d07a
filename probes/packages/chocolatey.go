package packages

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/chocolatey"
)

type choco struct{}

func (choco) String() string { return "Chocolatey" }

// keeps knows Puppet's provider, and the modules of the others, such as win_chocolatey.
func (choco) keeps(h *host.Host, provider string) bool {
	return h.OS == "windows" && strings.Contains(provider, "chocolatey")
}

func (choco) compare(installed, wanted string) (int, bool) {
	return chocolatey.Compare(installed, wanted)
}

func (choco) look(_ context.Context, h *host.Host, wanted []declared.Package) ([]record, error) {
	records := make([]record, len(wanted))
	for i, p := range wanted {
		name, _, _ := strings.Cut(p.Name, " ") // Puppet's provider uses the first word alone
		found, err := chocolatey.Find(h.Files, chocolatey.Root(), name)
		records[i] = chocoRecord(name, found, p.Events)
		if found.Pending && !h.Self.Privileged { // only an administrator can tell whether choco holds its mark open
			err = fmt.Errorf("it is pending, and may be being installed just now: %w", fs.ErrPermission)
		}
		records[i].err = err
	}
	return records, nil
}

func chocoRecord(name string, p chocolatey.Package, lastRun []declared.Event) (r record) {
	if p.Busy {
		return record{skip: "Chocolatey is installing it just now"}
	}
	if p.Version == "" {
		return r
	}
	r.versions = []string{p.Version}
	// Before version 2, Chocolatey listed a version as its package spells it.
	if i := slices.IndexFunc(lastRun, func(e declared.Event) bool { return chocolatey.Pad(e.From) == p.Version }); i >= 0 {
		r.versions[0] = lastRun[i].From
	}
	if p.Pinned {
		r.release = quote.Command("windows", "choco", "pin", "remove", "--name", name)
	}
	if p.Pending {
		r.unfinished, r.finish = "pending", quote.Command("windows", "choco", "install", name, "--version", p.Version, "--force")
	}
	return r
}
