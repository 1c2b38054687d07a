package chef

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/host"
)

var (
	reportSigns = regexp.MustCompile(`"(chef_environment|all_resources)":|"json_class": ?"Chef::`)
	logSigns    = regexp.MustCompile(`(?m)^\[\d{4}-\S+\] (INFO|WARN|ERROR|FATAL): .*(Chef|Cinc|Processing \w+\[|\] \(.*\) had an error)`)
)

// Recognises reports whether head starts a report of the JSON handler, or the client's log.
func (Manager) Recognises(head []byte) bool { return reportSigns.Match(head) || logSigns.Match(head) }

// Read returns the last run that a report tells of, or else the log.
func (Manager) Read(h *host.Host, given source.Given) *declared.State {
	r := &reader{Reader: sequence.Reader{Host: h, Manager: declared.Chef}}
	if !given.LastRun.Given {
		r.readHost()
	} else if err := r.readGiven(given.LastRun); err != nil {
		r.CannotRead("run", given.LastRun.Name, err, "give a whole report of the JSON handler, or a log at level info")
	}
	return &r.State
}

type reader struct{ sequence.Reader }

func (r *reader) readGiven(file source.File) error {
	data, err := source.ReadAll(r.Host, file)
	if err != nil {
		return err
	}
	text := source.Plain(data)
	var runs []*run
	if head := text[:min(len(text), 64<<10)]; reportSigns.Match(head) {
		only, err := readReport(text, file)
		if err != nil {
			return err
		}
		runs = []*run{only}
	} else if runs, err = r.ownRuns(readLog(string(text))); err != nil {
		return err
	}
	// Only an excerpt, piped in, is read for what it has.
	if !runs[0].finished && file.Piped == nil {
		return fmt.Errorf("%w: the last run has no end", source.ErrCutShort)
	}
	r.NoteHost(file.Name, runs[0].node)
	r.use(file, runs)
	return nil
}

// ownRuns returns this host's among the runs of a log, newest first.
func (r *reader) ownRuns(runs []*run) ([]*run, error) {
	runs = slices.DeleteFunc(runs, func(one *run) bool { return len(one.steps) == 0 && one.exception == "" && one.node == "" })
	if len(runs) == 0 {
		return nil, errors.New("it shows no run: the client logs its resources only at level info")
	}
	var nodes []string
	for _, one := range runs {
		if one.node != "" {
			nodes = append(nodes, one.node)
		}
	}
	slices.Reverse(runs)
	if len(nodes) == 0 {
		return runs, nil
	}
	name, err := source.ThisHost(r.Host, nodes)
	return slices.DeleteFunc(runs, func(one *run) bool { return one.node != "" && one.node != name }), err
}

// places are where the client keeps its files, and what shows that it is still installed.
type places struct{ reportDirs, logs, programs []string }

var (
	logSetting     = regexp.MustCompile(`(?m)^\s*log_location[ (]+['"]([^'"]+)['"]`)
	handlerSetting = regexp.MustCompile(`(?m)^[^#\n]*JsonFile\b.*\bpath(?::| *=>) *['"]([^'"]+)['"]`)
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
		p.logs = append(p.logs, h.System(source.Join(h, logs, "client.log")))
		p.programs = append(p.programs, h.System(installed), h.System("/usr/bin/"+name+"-client"))
		for _, file := range []string{"client.rb", "solo.rb"} {
			settings, _ := h.Files.ReadFile(h.System(source.Join(h, conf, file)), 1<<20) // without them the usual places are tried
			if part := handlerSetting.FindSubmatch(settings); part != nil {
				p.reportDirs = append(p.reportDirs, h.System(string(part[1])))
			}
			if part := logSetting.FindSubmatch(settings); part != nil {
				p.logs = append(p.logs, h.System(string(part[1])))
			}
		}
	}
	return p
}

// reports lists the handler's files, newest first.
func (r *reader) reports(dirs []string) (files []source.File) {
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(dirs))) {
		entries, err := r.Host.Files.ReadDir(dir)
		if err != nil && !source.Absent(err) {
			r.CannotRead("reports", dir, err, "")
		}
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), reportPrefix) && strings.HasSuffix(entry.Name(), ".json") {
				files = append(files, source.File{Name: source.Join(r.Host, dir, entry.Name())})
			}
		}
	}
	stamp := func(f source.File) string { return f.Name[strings.LastIndex(f.Name, reportPrefix):] }
	slices.SortFunc(files, func(a, b source.File) int { return cmp.Compare(stamp(b), stamp(a)) })
	return files[:min(len(files), sequence.MaxRuns)]
}

// reportPrefix is followed by the time of the run.
const reportPrefix = "chef-run-report-"

func (r *reader) readHost() {
	h, p := r.Host, r.locate()
	reports := r.reports(p.reportDirs)
	var log source.File
	for _, name := range p.logs {
		file := source.File{Name: name}
		if _, err := file.Stat(h); !source.Absent(err) && (log.Name == "" || file.Modified(h).After(log.Modified(h))) {
			log = file
		}
	}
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
		r.readReports(reports)
	case len(r.Unread) == 0:
		r.readHostLog(log)
	}
}

// readReports goes back from the newest for as long as there is a change that may be a repeat.
func (r *reader) readReports(files []source.File) {
	var runs []*run
	for _, file := range files {
		data, err := source.ReadAll(r.Host, file)
		var one *run
		if err == nil {
			one, err = readReport(source.Plain(data), file)
		}
		if err != nil && len(runs) == 0 {
			r.CannotRead("report", file.Name, err, "let a run write a newer one")
			return
		} else if err != nil {
			break
		}
		if runs = append(runs, one); len(one.steps) > 0 && len(sequence.Outcomes(one.steps)) == 0 {
			break
		}
	}
	r.use(files[0], runs)
}

func (r *reader) readHostLog(file source.File) {
	const tail = 8 << 20
	data, err := source.ReadTail(r.Host, file.Name, tail)
	if err != nil {
		r.CannotRead("log", file.Name, err, "")
		return
	}
	all := readLog(string(source.Plain(data)))
	// The last may be going on still, and the first may have lost its start.
	all = slices.DeleteFunc(all, func(one *run) bool { return !one.finished })
	slices.Reverse(all)
	if len(all) == 0 || !slices.ContainsFunc(all, func(one *run) bool { return one.node != "" }) {
		r.Note(file.Name, "it shows no whole run: Chef logs its resources only at level info")
		return
	}
	r.use(file, all)
}

// use takes the runs of one file or folder, newest first.
func (r *reader) use(file source.File, runs []*run) {
	last := runs[0]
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
		r.Note(file.Name, "Chef's log shows neither a resource's properties nor whether a guard left it out; the JSON handler's reports tell more")
	}

	var history []*declared.Run
	for _, one := range runs[:min(len(runs), sequence.MaxRuns)] {
		if one != last && !one.succeeded() {
			continue
		}
		history = append(history, r.Run(one.time, one.steps))
	}
	if last.exception != "" {
		history[0].Errors = []string{last.exception}
	}
	r.Ran(history...)
}

func (r *run) succeeded() bool {
	return r.finished && r.exception == "" && !slices.ContainsFunc(r.steps, func(s sequence.Step) bool { return s.Result == sequence.Failed })
}
