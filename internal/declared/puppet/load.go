package puppet

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// leftover is how far a catalog or report may lag behind the other, when they
// are of different runs, before it is taken for a relic. It is long, since a
// one-off `puppet apply` writes a report and leaves the agent's catalog in force.
const leftover = 7 * 24 * time.Hour

// Read returns what the agent was told and what it last did.
func (Manager) Read(h *host.Host, given source.Given) *declared.State {
	l := &loader{host: h, State: &declared.State{}}
	l.load(given.Catalog, given.LastRun)
	l.cutTitles()
	return l.State
}

type loader struct {
	*declared.State
	host *host.Host
}

func (l *loader) load(catalogFile, reportFile source.File) {
	in, installed := l.locate()
	if catalogFile.Given && reportFile.Given {
		l.Unread = nil // no declaration is out of reach
	}
	if installed {
		l.Agent = in.agent()
		if !reportFile.Given {
			reportFile = source.File{Name: l.lastReport(in)}
		}
	}
	rep := l.readLastRun(reportFile)
	if installed && rep != nil && !reportFile.Given {
		l.Agent.Certname = cmp.Or(l.Agent.Certname, rep.certname)
	}
	if installed && !catalogFile.Given {
		catalogFile = source.File{Name: l.cachedCatalog(in, l.Agent.Certname)}
	}
	cat := read(l, "catalog", catalogFile, maxCatalog, func(r io.Reader) (*catalog, error) {
		return readCatalog(r, catalogFile.Absolute())
	})
	if cat != nil && !catalogFile.Given && cat.certname != "" && l.Agent.Certname != "" && !strings.EqualFold(cat.certname, l.Agent.Certname) {
		l.passOver(catalogFile, fmt.Sprintf("it is the catalog of %s, and this agent is %s", cat.certname, l.Agent.Certname))
		cat = nil
	}

	var lag time.Duration // of the catalog behind the report
	if cat != nil && rep != nil && !cat.same(rep.compilation) && !catalogFile.Given && !reportFile.Given {
		lag = l.modified(reportFile.Name).Sub(l.modified(catalogFile.Name))
	}
	switch {
	case lag > leftover && rep.version != "": // with no version, the run got no catalog of its own
		l.passOver(catalogFile, "it is a catalog from more than a week before the last run, which used another")
		cat = nil
	case lag < -leftover:
		l.passOver(reportFile, "it is a report from more than a week before the cached catalog")
		rep = nil
	}
	ours := rep != nil && (!reportFile.Given || source.SameHost(rep.certname, l.host.Name))
	if rep != nil {
		rep.Ended, rep.Elsewhere = reportFile.Modified(l.host), !ours
	}
	if alone := rep != nil && (cat == nil || lag > 0); alone {
		var state source.File
		if ours && installed {
			state.Name = in.path("statefile")
		}
		l.addOmitted(rep, reportFile.Name, state)
		if ours {
			l.readManifests(rep)
		}
		rep.inferRefreshes()
	}
	known := l.combine(cat, rep, lag > 0)
	if rep != nil && len(rep.Earlier) > 0 {
		for _, run := range rep.Earlier {
			known.describe(run.Outcomes)
		}
	} else if ours && installed {
		l.readHistory(rep, known)
	}
	if installed {
		l.Agent.Ran, l.Agent.Credentials = l.lastRan(in, rep, reportFile), l.credentials(in)
		major := 0
		if ours {
			major = rep.major
		}
		in.allowForAge(l.Agent, major)
	}
	if cat != nil {
		l.Used(declared.Puppet, catalogFile.Name, catalogFile.Modified(l.host))
	}
	if rep != nil {
		l.Used(declared.Puppet, reportFile.Name, rep.Time)
	}
}

var lastRunLine = lazy.Regexp(`(?m)^ +"?last_run"?: *(\d+)`)

// lastRan goes by the run's summary where the agent keeps no report, or is told not to.
func (l *loader) lastRan(in install, rep *report, file source.File) time.Time {
	if rep != nil && !file.Given && in.get("report") != "false" {
		return rep.Time
	}
	var last time.Time
	for _, name := range []string{in.path("lastrunfile"), source.Join(l.host, in.get("statedir"), "last_run_summary.yaml"), source.Join(l.host, in.get("vardir"), "..", "public", "last_run_summary.yaml")} {
		data, _ := l.host.Files.ReadFile(name, maxSettings) // each release and packaging has it in one of these
		if m := lastRunLine().FindSubmatch(data); m != nil {
			if seconds, _ := strconv.ParseInt(string(m[1]), 10, 64); time.Unix(seconds, 0).After(last) {
				last = time.Unix(seconds, 0)
			}
		}
	}
	return last
}

// read returns what parse makes of a file, or nil if it is not there or is broken.
func read[T any](l *loader, kind string, file source.File, limit int64, parse func(io.Reader) (*T, error)) *T {
	if file.Name == "" {
		return nil
	}
	result, err := source.Parse(l.host, file, limit, parse)
	switch {
	case err == nil:
		return result
	case !source.Absent(err):
		l.cannotRead(kind, file.Name, err)
	}
	return nil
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
		Probe: declared.Probe, Subject: name, Reason: fmt.Sprintf("Puppet's %s cannot be read: %v", kind, host.Cause(err)), Remedy: remedy,
	})
}

func (l *loader) passOver(file source.File, why string) {
	l.Unused = append(l.Unused, finding.Check{Probe: declared.Probe, Subject: file.Name, Detail: why})
}
