package chef

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// The client's log has the logger's entries, and from Chef 16 on the formatter's lines too. Either may be
// there alone, and an entry may begin in the middle of a line of the formatter's.

const (
	entryStart = `\[(\d{4}-[^\]\s]+)\] (TRACE|DEBUG|INFO|WARN|ERROR|FATAL): `
	banner     = `(Starting )?(Chef|Cinc) (Infra )?Client, version \d`
)

var (
	logEntry   = lazy.Regexp(entryStart)
	runStart   = lazy.Regexp(`^\*\*\* (Chef|Cinc).* \*\*\*$`)
	runFor     = lazy.Regexp(`^Starting .* Run for (\S+)`)
	runEnd     = lazy.Regexp(`^(Chef|Cinc).* Run complete in `)
	processing = lazy.Regexp(`^Processing (\w+)\[(.*)\] action (\w+) \((.*)\)$`)
	sending    = lazy.Regexp(`^(\w+)\[(.*)\] sending \w+ action to (\w+)\[(.*)\] \(\w+\)$`)
	acted      = lazy.Regexp(`^(\w+)\[(.*?)\] (started|stopped|restarted|reloaded|enabled|disabled|masked|installed|` +
		`upgraded|removed|purged|ran|updated|created|deleted|\w+ changed)\b`)
	exception = lazy.Regexp(`^[A-Z][\w:]*(Error|Exception|Failed|NotFound|::\w+): `)
)

// A logReader reads the runs in a log.
type logReader struct {
	// runs are the last ones of each node, oldest first.
	runs []*run
	*run
	// notified has the resources that the present run has said it notifies.
	notified map[string]bool
	// errorText is the error that further lines belong to, and fatal says that it ends the run.
	errorText string
	fatal     bool
	formatter
}

// readLog returns the last runs in the client's log, newest first.
func readLog(text *source.Text) []*run {
	var r logReader
	r.begin()
	for text.Scan() {
		line := string(text.Line())
		at := logEntry().FindStringSubmatchIndex(line)
		if at == nil {
			r.readPlain(line)
			continue
		}
		r.readPlain(line[:at[0]])
		r.endError()
		r.readEntry(line[at[4]:at[5]], line[at[1]:])
		if r.time.IsZero() { // a run has the time of its first entry
			r.time = source.Time(line[at[2]:at[3]])
		}
	}
	r.endError()
	slices.Reverse(r.runs)
	return slices.DeleteFunc(r.runs, (*run).isEmpty)
}

func (r *logReader) begin() {
	r.endError()
	same := lists.Where(r.runs, func(other *run) bool { return other.node == r.node })
	if len(same) > 2*source.MaxRuns { // some may have failed
		r.runs = slices.DeleteFunc(r.runs, func(other *run) bool { return other == same[0] })
	}
	r.run, r.notified, r.formatter = &run{}, map[string]bool{}, formatter{}
	r.runs = append(r.runs, r.run)
}

// readPlain reads what is no entry: the formatter's, an entry that syslog has kept with no level, or more of an error.
func (r *logReader) readPlain(line string) {
	const longestError = 16 << 10
	switch {
	case line == "", r.readFormatted(line):
	case r.errorText == "":
		r.readEntry("", line)
	case len(r.errorText) < longestError:
		r.errorText += "\n" + line
	}
}

func (r *logReader) readEntry(level, text string) {
	isError := level == "ERROR" || level == "FATAL"
	thrown := (level == "FATAL" || level == "") && exception().MatchString(text) &&
		!strings.Contains(text, "ChildConvergeError")
	switch {
	case runStart().MatchString(text):
		if r.finished || r.node != "" || len(r.steps) > 0 {
			r.begin()
		}
	case strings.Contains(text, "ignore_failure is set"):
		r.forgive(len(r.steps) - 1)
	case text == "Running exception handlers":
		if r.finished { // at the default level, that is all that shows a run
			r.begin()
		}
		r.totals.Failed = 1
	case thrown, isError && strings.Contains(text, "had an error: "):
		if r.finished && (r.totals.Failed == 0 || r.thrown) {
			r.begin()
		}
		r.errorText, r.fatal = text, thrown
	case isError && (strings.Contains(text, "ChildConvergeError") || strings.HasPrefix(text, "Stacktrace dumped")):
		r.finished = r.finished || r.totals.Failed > 0
	case level == "ERROR" && r.totals.Failed > 0 && !strings.Contains(text, "xception "):
		r.errorText = text // before Chef 12, and in a forked run, an exception has no class
	case runEnd().MatchString(text):
		r.succeed()
	default:
		r.readProgress(text)
	}
}

func (r *logReader) endError() {
	if r.errorText != "" {
		r.fail(r.errorText)
		r.finished, r.thrown = r.finished || r.fatal, r.fatal
	}
	r.errorText, r.fatal = "", false
}

// succeed ends a run in which any failure was ignored.
func (r *logReader) succeed() {
	for i, step := range r.steps {
		if step.Result == sequence.Failed {
			r.forgive(i)
		}
	}
	r.finished, r.totals.Failed = true, 0
}

// forgive has a step, if there is one, declare nothing.
func (r *run) forgive(i int) {
	if i >= 0 {
		step := &r.steps[i]
		step.Service, step.Packages, step.Result = declared.Service{}, nil, sequence.Unchanged
	}
}

func (r *logReader) readProgress(text string) {
	if part := processing().FindStringSubmatch(text); part != nil {
		if !r.justAnnounced {
			r.addStep(part[1], part[2], part[3])
		}
		step := &r.steps[len(r.steps)-1]
		step.File, step.Line = place(part[4])
		r.justAnnounced = false
	} else if part := sending().FindStringSubmatch(text); part != nil {
		to := Reference(part[3], part[4])
		r.notified[to] = true
		r.refreshes = append(r.refreshes, declared.Refresh{From: Reference(part[1], part[2]), To: to})
	} else if part := acted().FindStringSubmatch(text); part != nil {
		if i := r.last(part[1], part[2]); i >= 0 {
			r.steps[i].Result = sequence.Changed
		}
	} else if part := runFor().FindStringSubmatch(text); part != nil {
		r.node = part[1]
	} else if strings.HasPrefix(text, "Skipping ") && strings.Contains(text, "] due to") {
		r.forgive(len(r.steps) - 1)
	}
}

// addStep adds a resource's action. The log has its title, and none of its properties.
func (r *logReader) addStep(kind, title, action string) {
	if r.finished {
		r.begin()
	}
	step := newStep(kind, title, false)
	step.Result = sequence.Unchanged
	optional := !r.inUse // the logger tells of a guard only at level debug
	switch step.Kind {
	case declared.ServiceKind:
		step.Service = declared.Service{TitleOnly: true, Optional: optional}
		act(&step, action)
		step.Notified = step.Refresh && r.last(kind, title) >= 0 // its own actions came earlier
	case declared.PackageKind:
		step.Packages = packages(kind, action, strings.Split(title, ", "), nil)
		for i := range step.Packages {
			step.Packages[i].TitleOnly, step.Packages[i].Optional = true, optional
		}
	}
	step.Refresh = step.Refresh || r.notified[step.Ref()]
	r.add(step)
}

// formatter is how far the formatter has come in a run.
type formatter struct {
	inUse bool
	// open are the actions that it has not called up to date or skipped, outermost first.
	open []openAction
	// justAnnounced says that the logger has yet to tell of the last of them.
	justAnnounced bool
}

type openAction struct{ step, indent int }

var (
	bannerLine = lazy.Regexp(`^` + banner)
	actionLine = lazy.Regexp(`^\* (\w+)\[(.*)\] action (\w+)( \(.*\))?$`)
	totalsLine = lazy.Regexp(`^(?:Infra Phase|(?:Chef|Cinc) (?:Infra )?Client) ` +
		`(?:(?:complete|finished), (\d+)/(\d+) resources (would)?|(failed)\.)`)
)

// readFormatted reports whether a line is one of the formatter's that tells something.
func (r *logReader) readFormatted(line string) bool {
	content := strings.TrimLeft(line, " ")
	if part := actionLine().FindStringSubmatch(content); part != nil {
		r.announce(part[1], part[2], part[3], len(line)-len(content))
		r.readOutcome(strings.TrimSpace(part[4]))
	} else if part := totalsLine().FindStringSubmatch(content); part != nil {
		if r.endError(); part[4] != "" {
			r.finished, r.totals.Failed = true, 1
			return true
		}
		r.succeed()
		r.totals.Changed, _ = strconv.Atoi(part[1]) // a number too large to be a count is none
		r.totals.All, _ = strconv.Atoi(part[2])
		r.whyRun = part[3] != ""
	} else if bannerLine().MatchString(content) {
		if r.finished || len(r.steps) > 0 || r.inUse {
			r.begin()
		}
		r.inUse = true
	} else {
		return r.readOutcome(content)
	}
	return true
}

// announce adds an action, which is a change unless the formatter goes on to say otherwise.
func (r *logReader) announce(kind, title, action string, indent int) {
	if r.endError(); r.finished {
		r.begin()
	}
	r.inUse = true
	r.addStep(kind, title, action)
	r.steps[len(r.steps)-1].Result = sequence.Changed
	r.open = slices.DeleteFunc(r.open, func(outer openAction) bool { return outer.indent >= indent })
	r.open, r.justAnnounced = append(r.open, openAction{len(r.steps) - 1, indent}), true
}

func (r *logReader) readOutcome(text string) bool {
	if len(r.open) == 0 {
		return false
	}
	switch i := r.open[len(r.open)-1].step; {
	case text == "(up to date)":
		r.steps[i].Result = sequence.Unchanged
	case strings.HasPrefix(text, "(skipped due to"):
		r.forgive(i)
	case strings.HasPrefix(text, "Error executing action "):
		r.steps[i].Result = sequence.Failed
	default:
		return false
	}
	r.open, r.justAnnounced = r.open[:len(r.open)-1], false
	return true
}
