package puppet

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

// leftover is how far a catalog or report may lag behind the other, when they
// are of different runs, before it is taken for a relic. It is long, since a
// one-off `puppet apply` writes a report and leaves the agent's catalog in force.
const leftover = 7 * 24 * time.Hour

// rerun is the remedy for a catalog or a report that cannot be read.
const rerun = "let a Puppet run write it afresh, or say what is wanted with --expect or --config"

// Read returns what the agent was told and what it last did.
func (Manager) Read(h *host.Host, given source.Given) *declared.State {
	l := &loader{source.Reader{Host: h, Manager: declared.Puppet}}
	l.load(given.Catalog, given.LastRun)
	l.cutTitles()
	return &l.State
}

type loader struct{ source.Reader }

func (l *loader) load(catalogFile, reportFile source.File) {
	in, installed := l.locate()
	if catalogFile.Given && reportFile.Given {
		l.Unread = nil // no declaration is out of reach
	}
	if installed {
		l.Agent = in.agent()
		if !reportFile.Given {
			reportFile = l.lastReport(in)
		}
	}
	rep := l.readLastRun(reportFile)
	if installed && rep != nil && !reportFile.Given {
		l.Agent.Certname = cmp.Or(l.Agent.Certname, rep.certname)
	}
	if installed && !catalogFile.Given {
		catalogFile = l.cachedCatalog(in, l.Agent.Certname)
	}
	cat := read(l, "catalog", rerun, catalogFile, maxCatalog, func(r io.Reader) (*catalog, error) {
		return readCatalog(r, catalogFile.Absolute())
	})
	if cat != nil && !catalogFile.Given && cat.certname != "" {
		if own := cmp.Or(l.Agent.Certname, cat.certname); !strings.EqualFold(cat.certname, own) {
			l.Note(catalogFile.Name, fmt.Sprintf("it is the catalog of %s, and this agent is %s", cat.certname, own))
			cat = nil
		}
	}

	var lag time.Duration // of the catalog behind the report
	if cat != nil && rep != nil && !cat.same(rep.compilation) && !catalogFile.Given && !reportFile.Given {
		lag = reportFile.Modified(l.Host).Sub(catalogFile.Modified(l.Host))
	}
	switch {
	case lag > leftover && rep.version != "": // with no version, the run got no catalog of its own
		l.Note(catalogFile.Name, "it is a catalog from more than a week before the last run, which used another")
		cat = nil
	case lag < -leftover:
		l.Note(reportFile.Name, "it is a report from more than a week before the cached catalog")
		rep = nil
	}
	ours := rep != nil && (!reportFile.Given || source.SameHost(rep.certname, l.Host.Name))
	if rep != nil {
		rep.Ended, rep.Elsewhere = reportFile.Modified(l.Host), !ours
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
		l.Used(declared.Puppet, catalogFile.Name, catalogFile.Modified(l.Host))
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
	const summary = "last_run_summary.yaml"
	state, public := in.path("statedir"), source.Join(l.Host, in.get("vardir"), "..", "public")
	for _, name := range []string{
		in.path("lastrunfile"), source.Join(l.Host, state, summary), source.Join(l.Host, public, summary),
	} {
		data, _ := l.Host.Files.ReadFile(name, maxSettings) // each release and packaging has it in one of these
		if m := lastRunLine().FindSubmatch(data); m != nil {
			if seconds, _ := strconv.ParseInt(string(m[1]), 10, 64); time.Unix(seconds, 0).After(last) {
				last = time.Unix(seconds, 0)
			}
		}
	}
	return last
}

// read returns what parse makes of a file, or nil if it is not there or is broken.
func read[T any](l *loader, kind, remedy string, file source.File, limit int64, parse func(io.Reader) (*T, error)) *T {
	if file.Name == "" {
		return nil
	}
	result, err := source.Parse(l.Host, file, limit, parse)
	switch {
	case err == nil:
		return result
	case !source.Absent(err):
		l.CannotRead(kind, file.Name, err, remedy)
	}
	return nil
}

const rubyObject, statusesInJSON = "--- !ruby/object:Puppet::", `"resource_statuses"`

var signs = []source.Sign{
	source.SignOf(rubyObject, rubyObject),
	source.SignOf(`\b(report_format|resource_statuses):`, "report_format:", "resource_statuses:"),
	source.InJSON(statusesInJSON),
	source.InJSON(`"resource_events"`, `"resource_title"`),
	source.InJSON(`"report_format"`).OrElse(),
}

// Signs are those of a run's report, as Puppet writes it or as PuppetDB has it.
func (Manager) Signs() []source.Sign { return signs }

// readLastRun reads the agent's report, or whatever the user gave for one.
func (l *loader) readLastRun(file source.File) (rep *report) {
	if !file.Given {
		return read(l, "run report", rerun, file, maxYAML, readReport)
	} else if file.Unrecognised {
		l.refuse(file)
		return nil
	}
	err := source.ReadText(l.Host, file, signs, func(text *source.Text) (err error) {
		switch {
		case text.Sign.Is(rubyObject):
			text.SkipToSign()
		case !text.Sign.InText() && !text.Sign.Is(statusesInJSON):
			rep, err = l.readDBReports(text)
			return err
		}
		rep, err = readReport(text)
		return err
	})
	if err != nil {
		l.CannotRead("run report", file.Name, err, rerun)
		return nil
	}
	return rep
}

// refuse says what is wrong with a file that no manager knows for its own.
func (l *loader) refuse(file source.File) {
	_, err := source.Parse(l.Host, file, source.MaxOutput, func(r io.Reader) (*report, error) {
		_, err := readReport(io.LimitReader(r, maxSettings))
		if _, known := errors.AsType[otherFile](err); !known && !errors.Is(err, yamlnode.ErrEmpty) {
			err = errors.New("it is of no kind that hostmend knows")
		}
		return nil, err
	})
	const remedy = "give a report of Puppet or Chef, Chef's log, or the output of Ansible or Salt"
	reason := fmt.Sprintf("no manager's run can be read from it: %v", host.Cause(err))
	l.NotChecked(file.Name, reason, cmp.Or(l.Host.Self.Remedy(err), remedy))
}

// An otherFile says which of Puppet's files was given in place of a report.
type otherFile string

func (f otherFile) Error() string { return string(f) }
