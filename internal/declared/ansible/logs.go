package ansible

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/linux/systemd"
)

const (
	// maxJournalLines bounds the cost on a host where Ansible runs every few minutes.
	maxJournalLines = 2000
	// maxSyslog is how much of the syslog files is searched, newest first.
	maxSyslog = 32 << 20
)

const journal = "the journal"

// loggedTasks returns the tasks in the host's own logs, oldest first.
func (r *reader) loggedTasks() (tasks []task, hearsay bool) {
	if tasks = r.journalTasks(); len(tasks) > 0 {
		return tasks, false
	}
	return r.syslogTasks(), true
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
	program, args := systemd.Tool(h, "journalctl"), []string{"--output=short-iso", "--all", "--no-pager", "--lines=" + strconv.Itoa(maxJournalLines)}
	if !h.Live() {
		dir, err := h.Files.Resolve("/var/log/journal")
		if machines, _ := h.Files.ReadDir(dir); err != nil || len(machines) == 0 {
			return nil
		}
		program, args = "journalctl", append(args, "--directory="+h.Files.OnDisk(dir)) // never the image's own program
	} else if _, err := h.Files.Stat(h.System("/run/systemd/system")); err != nil {
		return nil
	}
	answer, err := h.Query(context.Background(), program, append(args, journalMatches()...)...)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil && h.Live():
		r.CannotRead("tasks", journal, err, "give Ansible's output with --last-run")
	case err != nil, answer.Code != 0 && len(answer.Stdout) == 0 && h.Self.Privileged:
		r.Note(journal, "journalctl cannot read it, so any tasks of Ansible's in it are unknown")
	case !h.Self.Privileged && notPermitted.Match(answer.Stderr):
		r.denied(journal)
	}
	found := readInvocations(answer.Stdout, h.Clock.Now())
	tasks := r.recent(journal, found)
	if len(tasks) > 0 && len(tasks) == len(found) && bytes.Count(answer.Stdout, []byte("\n")) >= maxJournalLines {
		r.Note(journal, fmt.Sprintf("only Ansible's last %d service and package tasks were read, back to %s", maxJournalLines, tasks[0].time.Format(minute)))
	}
	return tasks
}

var notPermitted = regexp.MustCompile(`not seeing messages|insufficient permissions`)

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

// syslogFile also takes a rotated file that is not compressed.
var syslogFile = regexp.MustCompile(`^(syslog|messages|user\.log|system\.log)([.-]\d+)?$`)

func (r *reader) syslogTasks() (tasks []task) {
	h := r.Host
	dir := h.System("/var/log")
	entries, _ := h.Files.ReadDir(dir) // a host need not keep any
	var files []fs.FileInfo
	for _, entry := range entries {
		if !syslogFile.MatchString(entry.Name()) {
			continue
		}
		if info, err := h.Files.Stat(path.Join(dir, entry.Name())); err == nil && info.Mode().IsRegular() && h.Since(info.ModTime()) <= source.Month {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })

	left := int64(maxSyslog)
	for _, info := range files {
		name := path.Join(dir, info.Name())
		log, err := source.ReadTail(h, name, left)
		if errors.Is(err, fs.ErrPermission) {
			r.denied(name)
		} else if err != nil {
			r.CannotRead("tasks", name, err, "")
		}
		// A log server's file has other hosts' lines too.
		own := slices.DeleteFunc(readInvocations(log, info.ModTime()), func(i invocation) bool {
			return i.host != "" && i.host != "localhost" && !source.SameHost(i.host, h.Name)
		})
		tasks = append(r.recent(name, own), tasks...)
		if left -= info.Size(); left <= 0 {
			break
		}
	}
	slices.SortStableFunc(tasks, func(a, b task) int { return a.time.Compare(b.time) })
	return tasks
}

const minute = "2006-01-02 15:04"

// recent returns the tasks of a log that are not too old to declare anything.
func (r *reader) recent(log string, found []invocation) (tasks []task) {
	for _, i := range found {
		if r.Host.Since(i.time) <= source.Month {
			i.place = log + " at " + i.time.Format(minute)
			tasks = append(tasks, i.task)
		}
	}
	if len(tasks) > 0 {
		r.Used(declared.Ansible, log, tasks[len(tasks)-1].time)
	}
	return tasks
}
