package ansible

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

const invokedWith = "Invoked with "

var (
	// invokedLine has the time, the host, the module and its arguments. The module is the line's tag,
	// or starts the message where Python's systemd library sent it. Before "Invoked" may come
	// the text of target_log_info.
	invokedLine = lazy.Regexp(source.LogStamp + `(?:([\w.-]+) )??(?:[a-z]+\.[a-z]+ )??` +
		`(?:\S*[Pp]ython[^\s:]*: )?ansible-([\w.]+)(?:\[\d+\])?:? (?:.* )??Invoked with$`)
	listItem = lazy.Regexp(`'([^']*)'`)
)

// readInvocations returns the calls of service and package modules, each of which logs a line on the host as it
// starts. The last line of the log is from no later than written. All other lines are passed over unread.
func readInvocations(log []byte, written time.Time) (found []task) {
	for {
		at := bytes.Index(log, []byte(invokedWith))
		if at < 0 {
			return found
		}
		header := string(log[bytes.LastIndexByte(log[:at], '\n')+1 : at+len(invokedWith)-1])
		var args []byte
		args, log, _ = bytes.Cut(log[at+len(invokedWith):], []byte("\n"))
		if !namesKnownModule(header) {
			continue
		}
		if part := invokedLine().FindStringSubmatch(header); part != nil {
			t := task{logged: true, module: moduleNamed(part[3]).name, args: parseArguments(string(args))}
			t.time, t.host = source.LogTime(part[1], written), part[2]
			if t.service().Name != "" || len(t.packages()) > 0 {
				found = append(found, t)
			}
		}
	}
}

// namesKnownModule spares most other modules' lines the regular expression.
func namesKnownModule(header string) bool {
	_, tag, _ := strings.Cut(header, " ansible-")
	end := strings.IndexAny(tag, "[: ")
	return end > 0 && moduleNamed(tag[:end]).name != ""
}

// parseArguments reads "name=['a', 'b'] state=present pattern=None". Values are not quoted, so one
// may look like further arguments. It returns nil if that makes two of one that is wanted.
func parseArguments(line string) arguments {
	values := map[string][]string{}
	var current string
	for word := range strings.SplitSeq(strings.TrimSpace(line), " ") {
		if name, value, ok := strings.Cut(word, "="); ok && name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_") == "" {
			if values[name] != nil {
				return nil
			}
			current, word = name, value
		}
		if slices.Contains(wanted, current) {
			values[current] = append(values[current], word)
		}
	}
	args := arguments{}
	for name, words := range values {
		switch value := strings.Join(words, " "); {
		case value == "None":
		case strings.HasPrefix(value, "[") && name != "pattern":
			for _, item := range listItem().FindAllStringSubmatch(value, -1) {
				args[name] = append(args[name], item[1])
			}
		default:
			args[name] = source.Words{value}
		}
	}
	return args
}
