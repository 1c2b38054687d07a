package declared

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// probeName stands for this package where a report names a probe.
const probeName = "declared"

// leftover is how far a catalog or report may lag behind the other, when they
// are of different runs, before it is taken for a relic. It is long, since a
// one-off `puppet apply` writes a report and leaves the agent's catalog in force.
const leftover = 7 * 24 * time.Hour

// Load reads what h's manager was told. The config file overrides Puppet's
// files, and Expect overrides both. Only a mistake of the user's is an error:
// what cannot be read of Puppet's is listed in [State.Unread].
func Load(h *host.Host, sources Sources) (*State, error) {
	l := &loader{host: h, sources: sources, State: &State{}}
	config, expected, err := l.usersOwn()
	if err != nil {
		return nil, err
	}
	l.puppet()
	l.Pidfiles, l.Ignores = config.pidfiles, config.ignores
	for i := range expected {
		expected[i].Manager = config.manager
	}
	l.Services = overlay(overlay(l.Services, config.services), expected)
	l.Packages = overlay(l.Packages, config.packages)
	return l.State, nil
}

type loader struct {
	*State
	host    *host.Host
	sources Sources
}

func (l *loader) puppet() {
	sources := l.sources
	in, installed := l.locate()
	if sources.Catalog != "" && sources.LastRun != "" {
		l.Unread = nil // no declaration is out of reach
	}
	reportFile, catalogFile := sources.file(sources.LastRun), sources.file(sources.Catalog)
	if installed {
		l.Agent = in.agent()
		if sources.LastRun == "" {
			reportFile = source{name: l.lastReport(in)}
		}
	}
	rep := read(l, "run report", reportFile, maxYAML, readReport)
	if installed && rep != nil && !reportFile.named {
		l.Agent.Certname = cmp.Or(l.Agent.Certname, rep.certname)
	}
	if installed && sources.Catalog == "" {
		catalogFile = source{name: l.cachedCatalog(in, l.Agent.Certname)}
	}
	cat := read(l, "catalog", catalogFile, maxCatalog, func(r io.Reader) (*catalog, error) {
		return readCatalog(r, catalogFile.absolute())
	})
	if cat != nil && !catalogFile.named && cat.certname != "" && l.Agent.Certname != "" && !strings.EqualFold(cat.certname, l.Agent.Certname) {
		l.passOver(catalogFile, fmt.Sprintf("it is the catalog of %s, and this agent is %s", cat.certname, l.Agent.Certname))
		cat = nil
	}

	var lag time.Duration // of the catalog behind the report
	if cat != nil && rep != nil && !cat.same(rep.compilation) && !catalogFile.named && !reportFile.named {
		lag = l.modified(reportFile.name).Sub(l.modified(catalogFile.name))
	}
	switch {
	case lag > leftover && rep.version != "": // with no version, the run got no catalog of its own
		l.passOver(catalogFile, "it is a catalog from more than a week before the last run, which used another")
		cat = nil
	case lag < -leftover:
		l.passOver(reportFile, "it is a report from more than a week before the cached catalog")
		rep = nil
	}
	ours := rep != nil && (!reportFile.named || sameHost(rep.certname, l.host.Name))
	if ours && (cat == nil || lag > 0) {
		l.readManifests(rep)
	}
	if ours && installed {
		l.findRepeats(rep)
	}
	l.combine(cat, rep, lag > 0)
}

func sameHost(a, b string) bool {
	a, _, _ = strings.Cut(a, ".")
	b, _, _ = strings.Cut(b, ".")
	return strings.EqualFold(a, b)
}

// read returns what parse makes of a file, or nil if it is not there or is broken.
func read[T any](l *loader, kind string, file source, limit int64, parse func(io.Reader) (*T, error)) *T {
	if file.name == "" {
		return nil
	}
	result, err := parseFile(l.host, file, limit, parse)
	if err != nil {
		if !absent(err) {
			l.cannotRead(kind, file.name, err)
		}
		return nil
	}
	return result
}

func (l *loader) cannotRead(kind, name string, err error) {
	if slices.ContainsFunc(l.Unread, func(u finding.Unchecked) bool { return u.Subject == name }) {
		return
	}
	remedy := l.host.Self.Remedy(err)
	if remedy == "" && (kind == "catalog" || kind == "run report") {
		remedy = "let a Puppet run write it afresh, or say what is wanted with --expect or --config"
	}
	l.Unread = append(l.Unread, finding.Unchecked{
		Probe: probeName, Subject: name, Reason: fmt.Sprintf("Puppet's %s cannot be read: %v", kind, host.Cause(err)), Remedy: remedy,
	})
}

func (l *loader) passOver(file source, why string) {
	l.Unused = append(l.Unused, finding.Check{Probe: probeName, Subject: file.name, Detail: why})
}
