package chef

import (
	"regexp"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
)

var (
	logLine    = regexp.MustCompile(`^\[(\d{4}-[^\]]+)\] (TRACE|DEBUG|INFO|WARN|ERROR|FATAL): (.*)`)
	runStart   = regexp.MustCompile(`^\*\*\* (Chef|Cinc).* \*\*\*$`)
	runFor     = regexp.MustCompile(`^Starting .* Run for (\S+)`)
	runEnd     = regexp.MustCompile(`^(Chef|Cinc).* Run complete in `)
	processing = regexp.MustCompile(`^Processing (\w+)\[(.*)\] action (\w+) \((.*)\)$`)
	sending    = regexp.MustCompile(`^(\w+)\[(.*)\] sending \w+ action to (\w+)\[(.*)\] \(\w+\)$`)
	acted      = regexp.MustCompile(`^(\w+)\[(.*?)\] (started|stopped|restarted|reloaded|enabled|disabled|masked|installed|upgraded|removed|purged|ran|updated|created|deleted|\w+ changed)\b`)
	skipping   = regexp.MustCompile(`^Skipping (\w+)\[(.*?)\] due to`)
	exception  = regexp.MustCompile(`^[A-Z][\w:]*(Error|Exception|Failed|::\w+): `)
)

// A logMessage is one entry of the log, with any further lines.
type logMessage struct {
	time        time.Time
	level, text string
}

func logMessages(log string) (messages []logMessage) {
	const longest = 16 << 10
	for line := range strings.Lines(log) {
		line = strings.TrimRight(line, " \t\r\n")
		if part := logLine.FindStringSubmatch(line); part != nil {
			at, _ := time.Parse(time.RFC3339, part[1]) // the file's own time stands in
			messages = append(messages, logMessage{at, part[2], part[3]})
		} else if last := len(messages) - 1; last >= 0 && messages[last].isError() && len(messages[last].text) < longest {
			messages[last].text += "\n" + line
		}
	}
	return messages
}

func (m logMessage) isError() bool { return m.level == "ERROR" || m.level == "FATAL" }

// readLog returns the runs in the client's log, oldest first.
func readLog(log string) (runs []*run) {
	var r *run
	notified := map[string]bool{}
	for _, m := range logMessages(log) {
		begins := runStart.MatchString(m.text)
		fatal := m.level == "FATAL" && exception.MatchString(m.text) && !strings.Contains(m.text, "ChildConvergeError")
		afterLastRun := r != nil && r.finished
		if afterLastRun && (fatal || processing.MatchString(m.text)) {
			begins = true
		}
		if r == nil || begins {
			r = &run{time: m.time}
			runs = append(runs, r)
			clear(notified)
		}
		switch {
		case fatal, m.level == "ERROR" && failure.MatchString(m.text) && !strings.Contains(m.text, "ignore_failure is set"):
			r.fail(m.text)
			r.finished = fatal
		case runEnd.MatchString(m.text):
			r.finished = true
		default:
			r.readMessage(m.text, notified)
		}
	}
	return runs
}

func (r *run) readMessage(text string, notified map[string]bool) {
	if part := processing.FindStringSubmatch(text); part != nil {
		step := loggedStep(part[1], part[2], part[3])
		step.File, step.Line = place(part[4])
		step.Refresh = step.Refresh || notified[step.Origin.Resource]
		r.steps = append(r.steps, step)
	} else if part := sending.FindStringSubmatch(text); part != nil {
		to := Reference(part[3], part[4])
		notified[to], r.refreshes = true, append(r.refreshes, declared.Refresh{From: Reference(part[1], part[2]), To: to})
	} else if part := acted.FindStringSubmatch(text); part != nil {
		if i := r.last(part[1], part[2]); i >= 0 {
			r.steps[i].Result = sequence.Changed
		}
	} else if part := runFor.FindStringSubmatch(text); part != nil {
		r.node = part[1]
	} else if last := len(r.steps) - 1; last >= 0 && (skipping.MatchString(text) || strings.Contains(text, "ignore_failure is set")) {
		r.steps[last].Service, r.steps[last].Packages = declared.Service{}, nil
	}
}

// loggedStep is a resource's action. The log has its title, and none of its properties.
func loggedStep(kind, title, action string) sequence.Step {
	step := newStep(kind, title, false)
	step.Result = sequence.Unchanged
	switch step.Kind {
	case declared.ServiceKind:
		step.Service = declared.Service{TitleOnly: true}
		act(&step, action)
	case declared.PackageKind:
		step.Packages = packages(kind, action, strings.Split(title, ", "), nil)
		for i := range step.Packages {
			step.Packages[i].TitleOnly = true
		}
	}
	return step
}
