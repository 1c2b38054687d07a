package ansible

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// maxJournalLines bounds the cost on a host where Ansible runs every few minutes.
const maxJournalLines = 2000

const journal = "the journal"

// loggedTasks returns the tasks in the host's own logs, oldest first.
func (r *reader) loggedTasks() []task {
	if r.Host.OS == "windows" {
		return nil
	}
	if tasks := r.journalTasks(); len(tasks) > 0 {
		return tasks
	}
	return r.syslogTasks()
}

// journalMatches selects root's calls of our modules by fields that the journal indexes. They come
// through syslog under the module's name, or, with Python's systemd library, with a field for each argument.
func journalMatches() []string {
	matches := []string{"_UID=0"}
	for _, m := range modules {
		for _, collection := range m.collections {
			matches = append(matches, "SYSLOG_IDENTIFIER=ansible-"+collection+m.name)
			if m.alias != "" {
				matches = append(matches, "SYSLOG_IDENTIFIER=ansible-"+collection+m.alias)
			}
		}
	}
	for _, m := range modules {
		for _, value := range m.defaults {
			matches = append(matches, "+", "_UID=0", "MODULE=basic.py", strings.ToUpper(m.marker)+"="+value)
		}
	}
	return matches
}

func (r *reader) journalTasks() []task {
	h := r.Host
	answer, err := source.Journal(h, maxJournalLines, journalMatches()...)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil && h.Live():
		r.CannotRead("tasks", journal, err, "give Ansible's output with --last-run")
	case err != nil, answer.Code != 0 && len(answer.Stdout) == 0 && h.Self.Privileged:
		r.Note(journal, "journalctl cannot read it, so any tasks of Ansible's in it are unknown")
	case !h.Self.Privileged && notPermitted().Match(answer.Stderr):
		r.denied(journal)
	}
	found := readInvocations(answer.Stdout, h.Clock.Now())
	tasks := r.recent(journal, declared.Firm, found)
	if len(tasks) > 0 && len(tasks) == len(found) && bytes.Count(answer.Stdout, []byte("\n")) >= maxJournalLines {
		r.Note(journal, fmt.Sprintf("only Ansible's last %d service and package tasks were read, back to %s", maxJournalLines, tasks[0].time.Format(minute)))
	}
	return tasks
}

var notPermitted = lazy.Regexp(`not seeing messages|insufficient permissions`)

// denied records a log that this user may not read. That is a gap only where Ansible is known to work.
func (r *reader) denied(log string) {
	signs := []string{"/etc/ansible"}
	homes, _ := r.Host.Files.ReadDir(r.Host.System("/home")) // without them there is one sign less
	for _, home := range homes[:min(100, len(homes))] {
		signs = append(signs, "/home/"+home.Name()+"/.ansible/tmp")
	}
	present := func(sign string) bool { _, err := r.Host.Files.Lstat(r.Host.System(sign)); return err == nil }
	if len(r.Unread) == 0 && slices.ContainsFunc(signs, present) {
		r.CannotRead("tasks", log, fs.ErrPermission, "")
	}
}

func (r *reader) syslogTasks() (tasks []task) {
	for _, log := range source.Syslogs(r.Host) {
		if errors.Is(log.Err, fs.ErrPermission) {
			r.denied(log.Name)
		} else if log.Err != nil {
			r.CannotRead("tasks", log.Name, log.Err, "")
		}
		elsewhere := func(t task) bool { return !source.LoggedBy(r.Host, t.host) }
		own := slices.DeleteFunc(readInvocations(log.Lines, log.Written), elsewhere)
		tasks = append(r.recent(log.Name, declared.Hearsay, own), tasks...)
	}
	slices.SortStableFunc(tasks, func(a, b task) int { return a.time.Compare(b.time) })
	return tasks
}

const minute = "2006-01-02 15:04"

// recent returns the tasks of a log that are not too old to declare anything.
func (r *reader) recent(log string, trust declared.Trust, found []task) (tasks []task) {
	for _, t := range found {
		if r.Host.Since(t.time) <= source.Month {
			t.place, t.trust = log+" at "+t.time.Format(minute), trust
			tasks = append(tasks, t)
		}
	}
	if len(tasks) > 0 {
		r.Used(declared.Ansible, log, tasks[len(tasks)-1].time)
	}
	return tasks
}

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
		name, value, ok := strings.Cut(word, "=")
		if ok && name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_") == "" {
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
