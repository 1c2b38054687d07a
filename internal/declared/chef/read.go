package chef

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

var signs = []source.Sign{
	source.InJSON(`"chef_environment":`, `"all_resources":`, `"Chef::Resource::`),
	source.SignOf(banner, "Client, version"),
	source.SignOf(` *\* \w+\[.*\] action \w+|(`+entryStart+`)?Processing \w+\[.*\] action \w+ \(`, "] action "),
	source.SignOf(entryStart+`(.*(Chef|Cinc|\] \(.*\) had an error)|Running exception handlers)`,
		"Chef", "Cinc", "had an error", "exception handlers"),
	source.SignOf(`\*\*\* (Chef|Cinc).* \*\*\*$`, "*** C"),
}

// Signs are those of a report of the JSON handler, and of the client's log.
func (Manager) Signs() []source.Sign { return signs }

// Read returns the last run that a report tells of, or else the log.
func (Manager) Read(h *host.Host, given source.Given) *declared.State {
	r := &reader{Reader: source.Reader{Host: h, Manager: declared.Chef}}
	if !given.LastRun.Given {
		r.readHost()
	} else if err := r.readGiven(given.LastRun); err != nil {
		r.CannotRead("run", given.LastRun.Name, err, "give a whole report of the JSON handler, or a log at level info")
	}
	return &r.State
}

type reader struct{ source.Reader }

func (r *reader) readGiven(file source.File) error {
	runs, err := r.readFile(file)
	if err != nil {
		return err
	}
	// Only an excerpt, piped in, is read for what it has.
	if !runs[0].finished && runs[0].totals.Failed == 0 && file.Piped == nil {
		return fmt.Errorf("%w: the last run has no end", source.ErrCutShort)
	}
	r.NoteHost(file.Name, runs[0].node)
	r.use(file, runs)
	return nil
}

// readFile returns this host's runs in a report or a log, newest first.
func (r *reader) readFile(file source.File) (runs []*run, _ error) {
	err := source.ReadText(r.Host, file, signs, func(text *source.Text) (err error) {
		if text.Sign.InText() {
			runs, err = r.ownRuns(readLog(text))
			return err
		}
		only, err := readReport(text, file)
		runs = []*run{only}
		return err
	})
	return runs, err
}

func (r *reader) ownRuns(runs []*run) ([]*run, error) {
	if len(runs) == 0 {
		return nil, errors.New("it shows no run: the client logs its resources only at level info")
	}
	nodes := source.NewHosts[struct{}](r.Host)
	for _, one := range runs {
		if one.node != "" {
			nodes.Of(one.node)
		}
	}
	if nodes.Len() == 0 {
		return runs, nil
	}
	name, _, err := nodes.This("it names no node")
	return slices.DeleteFunc(runs, func(one *run) bool { return one.node != "" && one.node != name }), err
}

// places are where the client keeps its files, and what shows that it is still installed.
type places struct {
	reportDirs, locks, programs []string
	logs                        []source.File
}

var (
	logSetting     = lazy.Regexp(`(?m)^\s*log_location[ (]+['"]([^'"]+)['"]`)
	handlerSetting = lazy.Regexp(`(?m)^[^#\n]*JsonFile\b.*\bpath(?::| *=>) *['"]([^'"]+)['"]`)
)

func (r *reader) locate() (p places) {
	h := r.Host
	for _, name := range []string{"chef", "cinc"} {
		conf, state, logs, installed := "/etc/"+name, "/var/"+name, "/var/log/"+name, "/opt/"+name
		if h.OS == "windows" && h.Prefix == "" {
			conf, state, logs, installed = `C:\`+name, `C:\`+name, `C:\`+name+`\log`, `C:\opscode`
			p.programs = append(p.programs, `C:\cinc-project`)
		}
		p.reportDirs = append(p.reportDirs, h.System(source.Join(h, state, "reports")))
		p.locks = append(p.locks, h.System(source.Join(h, state, "cache", name+"-client-running.pid")))
		p.logs = append(p.logs, source.File{Name: h.System(source.Join(h, logs, "client.log"))})
		p.programs = append(p.programs, h.System(installed), h.System("/usr/bin/"+name+"-client"))
		for _, file := range []string{"client.rb", "solo.rb"} {
			settings, _ := h.Files.ReadFile(h.System(source.Join(h, conf, file)), 1<<20) // without them the usual places are tried
			if part := handlerSetting().FindSubmatch(settings); part != nil {
				p.reportDirs = append(p.reportDirs, h.System(string(part[1])))
			}
			if part := logSetting().FindSubmatch(settings); part != nil {
				p.logs = append(p.logs, source.File{Name: h.System(string(part[1]))})
			}
		}
	}
	return p
}

// reports lists the handler's files, newest first.
func (r *reader) reports(dirs []string) (files []source.File) {
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		more, err := source.List(r.Host, dir, reportPrefix+"*.json")
		if err != nil && !source.Absent(err) {
			r.CannotRead("reports", dir, err, "")
		}
		files = append(files, more...)
	}
	stamp := func(f source.File) string { return f.Name[strings.LastIndex(f.Name, reportPrefix):] }
	slices.SortFunc(files, func(a, b source.File) int { return cmp.Compare(stamp(b), stamp(a)) })
	return files[:min(len(files), source.MaxRuns)]
}

// reportPrefix is followed by the time of the run.
const reportPrefix = "chef-run-report-"

func (r *reader) readHost() {
	h, p := r.Host, r.locate()
	reports := r.reports(p.reportDirs)
	absent := func(file source.File) bool { _, err := file.Stat(h); return source.Absent(err) }
	log := source.Newest(h, slices.DeleteFunc(p.logs, absent))
	// Reports stay behind when the handler is switched off.
	useReports := len(reports) > 0 && (log.Name == "" || log.Modified(h).Sub(reports[0].Modified(h)) < source.Month/4)
	newest := log
	if useReports {
		newest = reports[0]
	}
	switch {
	case newest.Name == "":
	case source.Abandoned(h, newest, p.programs...):
		r.Note(newest.Name, "it is over 30 days old, and Chef is no longer installed")
	case useReports:
		runs := r.readReports(reports)
		// The handler may be set up for runs that succeed alone.
		if log.Modified(h).Sub(newest.Modified(h)) > time.Minute && runs != nil {
			if later := r.readHostLog(log, p.locks); later != nil && later[0].totals.Failed > 0 {
				newest, runs = log, slices.Insert(runs, 0, later[0])
			}
		}
		r.use(newest, runs)
	case len(r.Unread) == 0:
		r.use(log, r.readHostLog(log, p.locks))
	}
}

// readReports goes back from the newest for as long as there is a change that may be a repeat.
func (r *reader) readReports(files []source.File) (runs []*run) {
	for _, file := range files {
		read, err := r.readFile(file)
		if err != nil {
			if runs == nil {
				r.CannotRead("report", file.Name, err, "let a run write a newer one")
			}
			break
		}
		if runs = append(runs, read[0]); len(read[0].steps) > 0 && len(sequence.Outcomes(read[0].steps)) == 0 {
			break
		}
	}
	return runs
}

// readHostLog returns the last runs, newest first. Each run writes to one of the locks as it starts.
func (r *reader) readHostLog(file source.File, locks []string) []*run {
	const tail, longestSilence = 8 << 20, time.Hour
	h, written := r.Host, file.Modified(r.Host)
	data, err := source.ReadTail(h, file.Name, tail)
	if err != nil {
		r.CannotRead("log", file.Name, err, "")
		return nil
	}
	runs := readLog(source.NewText(bytes.NewReader(data)))
	if len(runs) > 0 && !runs[0].finished && h.Since(written) < longestSilence {
		runs = runs[1:] // it is going on still
	}
	ranSince := slices.ContainsFunc(locks, func(lock string) bool {
		return source.File{Name: lock}.Modified(h).Sub(written) > time.Minute
	})
	if len(runs) == 0 || ranSince && runs[0].totals.Failed > 0 {
		r.Note(file.Name, "it does not show the last run: at its default level, Chef may log only a run that fails")
		return nil
	}
	return runs
}

// use takes the runs of one file or folder, newest first.
func (r *reader) use(file source.File, runs []*run) {
	if len(runs) == 0 {
		return
	}
	last := runs[0]
	for i, step := range last.steps {
		if last.whyRun && step.Result == sequence.Changed {
			last.steps[i].Result = sequence.WouldChange
		}
	}
	last.time = cmp.Or(last.time, file.Modified(r.Host))
	r.Used(declared.Chef, file.Name, last.time)

	// A run that failed early did not get to all that is declared.
	var steps []sequence.Step
	if i := slices.IndexFunc(runs, (*run).succeeded); i > 0 {
		for _, step := range runs[i].steps {
			step.Result = sequence.Unknown
			steps = append(steps, step)
		}
	}
	sequence.Declare(&r.State, append(steps, last.steps...))
	r.Refreshes = last.refreshes
	if slices.ContainsFunc(r.Services, func(s declared.Service) bool { return s.TitleOnly }) {
		r.Note(file.Name, "Chef's log does not show a resource's properties; the JSON handler's reports tell more")
	}

	var history []*declared.Run
	for _, one := range runs {
		if one == last || one.succeeded() && !one.whyRun {
			history = append(history, sequence.Run(r.Manager, one.time, one.steps))
		}
	}
	history[0].Totals, history[0].Read, history[0].Unfinished = last.totals, sequence.Count(last.steps), !last.finished
	if last.exception != "" {
		history[0].Errors = []string{last.exception}
	}
	r.Ran(history...)
}
