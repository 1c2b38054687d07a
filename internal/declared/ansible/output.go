package ansible

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/declared/source"
)

// A run is one call of ansible-playbook or ansible, as the controller printed it.
type run struct {
	// time is when it last printed; zero if it printed no times.
	time time.Time
	// tasks are by host.
	tasks map[string][]task
	// survived has the hosts for which the recap counts no failure.
	survived map[string]bool
	finished bool
	check    bool
	// verbose says that the results of successful tasks are shown.
	verbose bool
	// hasArguments says that so is what each module was given.
	hasArguments bool
	// adHoc says that it is a call of ansible, which has no recap.
	adHoc bool

	// current is the task whose results are being read, and lastFailed the host of the last that failed.
	current    task
	lastFailed string
}

func newRun() *run { return &run{tasks: map[string][]task{}, survived: map[string]bool{}} }

// callback is the document of the JSON callback.
type callback struct {
	Plays []struct {
		Tasks []struct {
			Hosts map[string]result
			Task  struct {
				Name, Path string
				Duration   struct{ Start string }
			}
		}
	}
	Stats map[string]struct{ Failures, Unreachable int }
}

func (c callback) run() *run {
	r := newRun()
	r.finished, r.verbose, r.hasArguments = true, true, true
	for _, play := range c.Plays {
		for _, t := range play.Tasks {
			if start, err := time.Parse(time.RFC3339, t.Task.Duration.Start); err == nil {
				r.time = start
			}
			for host, answer := range t.Hosts {
				r.add(host, answer, task{title: t.Task.Name, place: t.Task.Path, time: r.time})
			}
		}
	}
	for host, count := range c.Stats {
		r.recap(host, count.Failures+count.Unreachable == 0)
	}
	return r
}

func (r *run) add(host string, answer result, t task) {
	r.tasks[host], r.hasArguments = append(r.tasks[host], answer.tasks(t)...), r.hasArguments || answer.Invocation.Args != nil
}

func (r *run) recap(host string, survived bool) {
	r.survived[host] = survived
	if _, covered := r.tasks[host]; !covered {
		r.tasks[host] = nil // the run covers it, though it shows no task there
	}
}

// tasksOf returns a host's tasks, less the failures that the playbook ignored or rescued.
// Any other failure ends the host's run, so only the last can be one.
func (r *run) tasksOf(host string) []task {
	var fatal *task
	for i, t := range r.tasks[host] {
		if t.result == sequence.Failed && !r.survived[host] {
			fatal = &r.tasks[host][i]
		}
	}
	tasks := slices.DeleteFunc(slices.Clone(r.tasks[host]), func(t task) bool {
		endedRun := fatal != nil && t.title == fatal.title && t.place == fatal.place
		return t.result == sequence.Failed && !endedRun
	})
	for i := range tasks {
		if tasks[i].result == sequence.Changed && r.check {
			tasks[i].result = sequence.WouldChange
		}
	}
	return tasks
}

var (
	// logPrefix is what log_path puts before each message: its time, the PID, and then the level.
	logPrefix  = regexp.MustCompile(`^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d),\d+ p=(\d+) u=\S+ (?:n=\S+ )?\w*\| {1,2}`)
	taskHeader = regexp.MustCompile(`^(TASK|RUNNING HANDLER) \[(.*?)\](?: \[CHECK MODE\])?[ *]*$`)
	hostLine   = regexp.MustCompile(`^(ok|changed|fatal|failed|skipping): \[([^\]\s]+)( -> [^\]]+)?\]`)
	adHocLine  = regexp.MustCompile(`^(\S+) \| (SUCCESS|CHANGED|FAILED|UNREACHABLE)!? =>`)
	recapLine  = regexp.MustCompile(`^(\S+) +: ok=\d+ +changed=\d+ +unreachable=(\d+) +failed=(\d+)`)
	// callbackStart is the JSON callback's first key, whether or not they are sorted.
	callbackStart = regexp.MustCompile(`^\{\s*"(custom_stats|global_custom_stats|plays|stats)"`)
)

// An outputParser reads the default text, the JSON callback, and a log_path file, which holds either.
type outputParser struct {
	runs []*run
	// open has the run that each PID is in. Output with no PIDs has one.
	open map[string]*run
	zone *time.Location
	// rest is the text that is still to be read.
	rest []byte
}

// readOutput returns the runs in some output, in the order in which they began.
func readOutput(text []byte, zone *time.Location) ([]*run, error) {
	p := outputParser{open: map[string]*run{}, zone: zone, rest: text}
	var pid string
	var at time.Time
	for len(p.rest) > 0 {
		if part := logPrefix.FindSubmatch(p.rest[:min(200, len(p.rest))]); part != nil {
			at, _ = time.ParseInLocation(time.DateTime, string(part[1]), zone) // an impossible time is an unknown one
			pid, p.rest = string(part[2]), p.rest[len(part[0]):]
		}
		if callbackStart.Match(p.rest[:min(200, len(p.rest))]) {
			var document callback
			var err error
			if p.rest, err = source.DecodeJSON(p.rest, &document); err != nil {
				return nil, err
			}
			p.runs = append(p.runs, document.run())
			continue
		}
		start := p.rest
		var line []byte
		line, p.rest, _ = bytes.Cut(p.rest, []byte("\n"))
		p.readLine(strings.TrimRight(string(line), " \t\r"), start, pid, at)
	}
	return slices.DeleteFunc(p.runs, func(r *run) bool { return len(r.tasks) == 0 && r.finished }), nil
}

// runOf returns the run that a process is in, which is a new one after a recap.
func (p *outputParser) runOf(pid string, at time.Time) *run {
	if p.open[pid] == nil || p.open[pid].finished {
		p.open[pid] = newRun()
		p.runs = append(p.runs, p.open[pid])
	}
	p.open[pid].time, p.open[pid].current.time = at, at
	return p.open[pid]
}

// readLine reads one line, with which start begins.
func (p *outputParser) readLine(line string, start []byte, pid string, at time.Time) {
	r := p.open[pid]
	header, answer, adHoc := taskHeader.FindStringSubmatch(line), hostLine.FindStringSubmatch(line), adHocLine.FindStringSubmatch(line)
	// A dry run is marked before its first play, and again after its recap.
	endsDryRun := r != nil && r.finished && r.check
	switch {
	case header != nil:
		p.runOf(pid, at).current = task{title: header[2], handler: header[1] != "TASK", time: at}
	case answer != nil:
		p.readResult(p.runOf(pid, at), answer[2], answer[1], answer[3] != "", line, start)
	case adHoc != nil:
		if r == nil || !r.adHoc {
			r = p.runOf(pid, at)
		}
		r.current.title, r.adHoc, r.finished = "ad hoc", true, true
		p.readResult(r, adHoc[1], strings.ToLower(adHoc[2]), false, line, start)
	case strings.HasPrefix(line, "PLAY ["):
		r = p.runOf(pid, at)
		r.check = r.check || strings.Contains(line, "] [CHECK MODE]")
	case strings.HasPrefix(line, "DRY RUN *") && !endsDryRun:
		p.runOf(pid, at).check = true
	case r != nil:
		r.readDetail(line)
	}
}

// readDetail reads the lines that add to a task, or end the run.
func (r *run) readDetail(line string) {
	if place, ok := strings.CutPrefix(line, "task path: "); ok {
		r.current.place = place
	} else if place, ok := strings.CutPrefix(line, "Origin: "); ok && source.IsAbs(place) { // of an error, from 2.19
		r.current.place = cmp.Or(r.current.place, place)
	} else if part := recapLine.FindStringSubmatch(line); part != nil {
		r.recap(part[1], part[2] == "0" && part[3] == "0")
		r.finished = true
	} else if line == "...ignoring" {
		r.tasks[r.lastFailed] = slices.DeleteFunc(r.tasks[r.lastFailed], func(t task) bool {
			return t.result == sequence.Failed && t.title == r.current.title
		})
	}
}

// readResult reads a host's line, and the result that follows it as JSON or YAML.
func (p *outputParser) readResult(r *run, host, status string, delegated bool, line string, start []byte) {
	var answer result
	shown := p.decodeResult(line, start, &answer)
	answer.Skipped, answer.Changed = status == "skipping", status == "changed"
	if answer.Failed = slices.Contains([]string{"fatal", "failed", "unreachable"}, status); answer.Failed {
		r.lastFailed = host
	} else {
		r.verbose = r.verbose || shown && len(answer.Msg) == 0 // debug prints its message at any verbosity
	}
	answer.NoLog = answer.NoLog || delegated
	answer.Results = nil // each item has had its own line
	r.add(host, answer, r.current)
}

func (p *outputParser) decodeResult(line string, start []byte, answer *result) (shown bool) {
	// A loop's item comes first, and may itself hold an arrow.
	for offset := 0; ; {
		at := strings.Index(line[offset:], "=> {")
		if at < 0 {
			break
		}
		offset += at + len("=> ")
		if rest, err := source.DecodeJSON(start[offset:], answer); err == nil {
			p.rest = rest
			return true
		}
	}
	if !strings.HasSuffix(line, "=>") {
		return false
	}
	size := 0
	for next := range bytes.Lines(p.rest) {
		if next[0] != ' ' && next[0] != '\n' {
			break
		}
		size += len(next)
	}
	var tree map[string]any
	err := yaml.Unmarshal(p.rest[:size], &tree)
	p.rest = p.rest[size:]
	asJSON, _ := json.Marshal(tree) // what JSON cannot say is no service's result
	_, _ = source.DecodeJSON(asJSON, answer)
	return err == nil
}
