package ansible

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

// logStamp is what log_path puts before each message: its time, the PID, and then the level.
const logStamp = `(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d),\d+ p=(\d+) u=\S+ (?:n=\S+ )?\w*\| {1,2}`

var (
	logPrefix  = lazy.Regexp(`^` + logStamp)
	taskHeader = lazy.Regexp(`^(TASK|RUNNING HANDLER) \[(.*?)\](?: \[CHECK MODE\])?[ *]*$`)
	hostLine   = lazy.Regexp(`^(ok|changed|fatal|failed|skipping): \[([^\]\s]+)( -> [^\]]+)?\]`)
	adHocLine  = lazy.Regexp(`^(\S+) \| (SUCCESS|CHANGED|FAILED|UNREACHABLE)(?:!? =>|!: (.*)| \| (rc=\d+))`)
	recapLine  = lazy.Regexp(`^(\S+) +: ok=(\d+) +changed=(\d+) +unreachable=(\d+) +failed=(\d+)`)
	// resultStart passes over a loop's item, which comes first and is spelt as Python does.
	resultStart = lazy.Regexp(`=> \{\s*("|\}$|$)`)
	// yamlStart ends the line before a result in YAML, where the yaml callback puts what changed.
	yamlStart = lazy.Regexp(`=>( changed=(true|false))?$`)
)

// An outputParser reads what any of the callbacks prints, and a log_path file, which holds the same.
type outputParser struct {
	text  *source.Text
	zone  *time.Location
	hosts *source.Hosts[record]
	// open has the call that each PID is in. Output with no PIDs has one.
	open map[string]*call
	// pid and time are those of the last line that had any.
	pid  string
	time time.Time
}

func (p *outputParser) read() error {
	for p.text.Scan() {
		if part := logPrefix().FindSubmatch(p.text.Line()); part != nil {
			// An impossible time is an unknown one.
			p.time, _ = time.ParseInLocation(time.DateTime, string(part[1]), p.zone)
			p.pid = string(part[2])
			p.text.Skip(len(part[0]))
		}
		line := p.text.Line()
		if !bytes.HasPrefix(line, []byte("{")) {
			p.readLine(string(line))
		} else if err := p.readDocument(source.NewJSON(p.text)); err != nil {
			return err
		}
	}
	return nil
}

// call returns the one that the present process is in, which is a new one after a recap.
func (p *outputParser) call() *call {
	if p.open[p.pid] == nil || p.open[p.pid].finished {
		p.open[p.pid] = &call{}
	}
	c := p.open[p.pid]
	c.time = cmp.Or(p.time, c.time)
	return c
}

// runOn returns a call's work on a host; nil if that cannot be this one.
func (p *outputParser) runOn(host string, c *call) *run {
	if h := p.hosts.Of(host); h != nil {
		return h.of(c)
	}
	return nil
}

func (p *outputParser) readLine(line string) {
	c := p.open[p.pid]
	if part := hostLine().FindStringSubmatch(line); part != nil {
		p.readResult(p.call(), part[2], line, resultOf(part[1], part[3] != ""))
	} else if part := taskHeader().FindStringSubmatch(line); part != nil {
		p.call().begin(task{title: part[2], handler: part[1] != "TASK"})
	} else if part := matchIf(" | ", adHocLine, line); part != nil {
		if c == nil || !c.adHoc {
			c = p.call()
		}
		c.adHoc, c.finished = true, true
		c.begin(task{title: "ad hoc"})
		status := resultOf(strings.ToLower(part[2]), false)
		if status.Failed {
			status.Msg = source.Words{part[3] + strings.Replace(part[4], "rc=", "the command returned ", 1)}
		}
		p.readResult(c, part[1], line, status)
	} else {
		p.readDetail(c, line)
	}
}

func matchIf(word string, pattern lazy.Pattern, line string) []string {
	if !strings.Contains(line, word) {
		return nil
	}
	return pattern().FindStringSubmatch(line)
}

// readDetail reads the lines that are about a whole call, or add to its task.
func (p *outputParser) readDetail(c *call, line string) {
	switch word, rest, _ := strings.Cut(line, " "); {
	case strings.HasPrefix(line, "PLAY ["):
		c = p.call()
		c.check = c.check || strings.Contains(line, "] [CHECK MODE]")
	case strings.HasPrefix(line, "DRY RUN *"):
		if c == nil || !c.finished || !c.check { // it is marked before its first play, and again after its recap
			p.call().check = true
		}
	case word == "ERROR!", word == "[ERROR]:":
		if c == nil || !c.adHoc {
			p.call().fatal = sequence.FirstLine(rest)
		}
	case c == nil:
	case strings.HasPrefix(line, "task path: "):
		c.current.place = strings.TrimPrefix(rest, "path: ")
	case word == "Origin:" && source.IsAbs(rest): // of an error, from 2.19
		c.current.place = cmp.Or(c.current.place, rest)
	case word == "...ignoring" && c.failedOn != nil:
		c.failedOn.excuse()
	case word == "included:":
		_, hosts, _ := strings.Cut(rest, " for ")
		hosts, _, _ = strings.Cut(hosts, " => ")
		for host := range strings.SplitSeq(hosts, ", ") {
			if r := p.runOn(host, c); r != nil {
				r.read.All++
			}
		}
	default:
		if part := matchIf(" : ok=", recapLine, line); part != nil {
			count := func(i int) int { n, _ := strconv.Atoi(part[i]); return n }
			p.end(c, part[1], recap{OK: count(2), Changed: count(3), Unreachable: count(4), Failures: count(5)})
		}
	}
}

func (p *outputParser) end(c *call, host string, count recap) {
	c.finished, c.fatal = true, ""
	if r := p.runOn(host, c); r != nil {
		r.end(count)
	}
}

// resultOf returns what a host's line says before its result.
func resultOf(status string, delegated bool) result {
	return result{
		Skipped: status == "skipping", Changed: status == "changed", NoLog: delegated,
		Failed: slices.Contains([]string{"fatal", "failed", "unreachable"}, status),
	}
}

// maxResult bounds one result in the text. A larger one counts as not read.
const maxResult = 8 << 20

// readResult reads the result that follows a host's line, as JSON or YAML.
func (p *outputParser) readResult(c *call, host, line string, status result) {
	c.fatal, c.failedOn = "", nil
	r := p.runOn(host, c)
	if r == nil {
		return // the further lines of its result are indented, and so mean nothing
	}
	answer, shown := status, true
	var err error
	if at := resultStart().FindStringIndex(line); at != nil {
		p.text.Skip(at[0] + len("=> "))
		err = source.NewJSON(io.LimitReader(p.text, maxResult)).Decode(&answer)
	} else if shown = yamlStart().MatchString(line[max(0, len(line)-len("=> changed=false")):]); shown {
		answer.Changed = strings.HasSuffix(line, "changed=true")
		err = p.decodeYAML(&answer)
	}
	if err != nil && !status.Failed {
		return
	}
	answer.Skipped, answer.Failed, answer.NoLog = status.Skipped, status.Failed, answer.NoLog || status.NoLog
	answer.Changed = status.Changed || answer.Changed && (status.Failed || c.adHoc) || status.Failed && !shown
	if !c.adHoc {
		answer.Results = nil // each item has had its own line
	}
	if !answer.Failed && !answer.Skipped {
		c.verbose = c.verbose || c.adHoc || shown && len(answer.Msg) == 0 // debug prints its message at any verbosity
	}
	r.add(answer)
}

// neededKey matches those of a result that are read. The others may be a command's whole output.
var neededKey = lazy.Regexp(`^(changed|msg|name|state|enabled|status|invocation|affected|` +
	`dest|path|checksum|rc|cmd|failed_when_\w+):`)

// decodeYAML reads the indented lines that follow.
func (p *outputParser) decodeYAML(answer *result) error {
	var kept []byte
	indent, keep := -1, false
	for p.text.Scan() {
		line := p.text.Line()
		content := bytes.TrimLeft(line, " ")
		if len(line) > 0 && len(line) == len(content) {
			p.text.Unscan()
			break
		}
		if indent < 0 {
			indent = len(line) - len(content)
		}
		if len(line)-len(content) == indent && len(content) > 0 && content[0] != '-' {
			keep = neededKey().Match(content)
		}
		if keep && len(kept) <= maxResult/8 { // YAML costs far more memory than JSON
			kept = append(append(kept, line...), '\n')
		}
	}
	if len(kept) == 0 {
		return nil
	} else if len(kept) > maxResult/8 {
		return source.ErrCutShort
	}
	root, err := yamlnode.Parse(kept)
	if err != nil {
		return err
	}
	var tree map[string]any
	if err := root.Decode(&tree); err != nil {
		return err
	}
	asJSON, _ := json.Marshal(tree) // what JSON cannot say is no service's result
	_ = source.NewJSON(bytes.NewReader(asJSON)).Decode(answer)
	return nil
}
