package ansible

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

var outputSigns = regexp.MustCompile(`(?m)^(.* p=\d+ u=\S+ .*\| +)?(PLAY \[|PLAY RECAP \*|TASK \[|RUNNING HANDLER \[|(ok|changed|fatal|failed): \[\S|` +
	`\S+ \| (SUCCESS|CHANGED|FAILED!|UNREACHABLE!) =>|\{\s*"(custom_stats|global_custom_stats|plays|stats)":)| ansible-[\w.]+\S* Invoked with `)

// Recognises reports whether head starts the controller's output, or a log with the modules' lines.
func (Manager) Recognises(head []byte) bool { return outputSigns.Match(head) }

// Read returns the tasks in the output that was given, or else those in the host's logs.
func (Manager) Read(h *host.Host, given source.Given) *declared.State {
	r := &reader{sequence.Reader{Host: h, Manager: declared.Ansible}}
	if given.LastRun.Given {
		if err := r.readGiven(given.LastRun); err != nil {
			r.CannotRead("output", given.LastRun.Name, err, "save all that `ansible-playbook -v` prints for this host, and give that")
		}
	} else if h.OS != "windows" {
		r.declare(r.loggedTasks())
	}
	return &r.State
}

type reader struct{ sequence.Reader }

func steps(tasks []task) []sequence.Step {
	all := make([]sequence.Step, len(tasks))
	for i, t := range tasks {
		all[i] = t.step()
	}
	return all
}

// declare takes the tasks in order. Hearsay says that any user could have written those that come from a log.
func (r *reader) declare(tasks []task, hearsay bool) {
	all := steps(tasks)
	for i := range all {
		if hearsay && tasks[i].logged {
			all[i].Service.Trust = declared.Hearsay
		}
	}
	sequence.Declare(&r.State, all)
}

var errTooOld = errors.New("its tasks are over 30 days old, and so declare nothing")

func (r *reader) readGiven(file source.File) error {
	data, err := source.ReadAll(r.Host, file)
	if err != nil {
		return err
	}
	text := source.Plain(data)
	runs, err := readOutput(text, r.Host.Clock.Now().Location())
	switch {
	case err != nil:
		return err
	case len(runs) > 0:
		return r.readRuns(file, runs)
	case bytes.Contains(text, []byte(invokedWith)):
		return r.readGivenLog(file, text)
	}
	return errors.New("it shows no task on any host")
}

// readGivenLog reads a copy of syslog or of the journal.
func (r *reader) readGivenLog(file source.File, text []byte) error {
	found := readInvocations(text, r.Host.Clock.Now())
	if len(found) == 0 {
		return errors.New("it has no task on a service or package")
	}
	var hosts []string
	for _, i := range found {
		hosts = append(hosts, i.host)
	}
	name, err := source.ThisHost(r.Host, hosts)
	if err != nil {
		return err
	}
	tasks := r.recent(file.Name, slices.DeleteFunc(found, func(i invocation) bool { return i.host != name }))
	if len(tasks) == 0 {
		return errTooOld
	}
	r.declare(tasks, true)
	return nil
}

func (r *reader) readRuns(file source.File, runs []*run) error {
	var hosts []string
	for _, one := range runs {
		one.time = cmp.Or(one.time, file.Modified(r.Host), r.Host.Clock.Now())
		hosts = slices.AppendSeq(hosts, maps.Keys(one.tasks))
	}
	if len(hosts) == 0 {
		return source.ErrCutShort
	}
	name, err := source.ThisHost(r.Host, hosts)
	if err != nil {
		return err
	}
	runs = slices.DeleteFunc(runs, func(one *run) bool {
		_, covered := one.tasks[name]
		return !covered || r.Host.Since(one.time) > source.Month
	})
	if len(runs) == 0 {
		return errTooOld
	}
	last := runs[len(runs)-1]
	// A later task might undo any that is there. Only an excerpt, piped in, is read for what it has.
	if !last.finished && file.Piped == nil {
		return fmt.Errorf("%w: the last run has no PLAY RECAP", source.ErrCutShort)
	}
	r.NoteHost(file.Name, name)
	r.Used(declared.Ansible, file.Name, last.time)

	var tasks []task
	var hearsay bool
	if !last.verbose {
		tasks, hearsay = r.loggedTasks()
	}
	for _, one := range runs {
		for _, t := range one.tasksOf(name) {
			if one != last {
				t.result = sequence.Unknown // it still declares, but its changes are not the last run's
			}
			tasks = append(tasks, t)
		}
	}
	var history []*declared.Run
	for _, one := range slices.Backward(runs[max(0, len(runs)-2*sequence.MaxRuns):]) { // some may be dry runs
		history = append(history, r.Run(one.time, steps(one.tasksOf(name))))
	}
	r.Ran(history...)
	r.declare(tasks, hearsay)
	if last.verbose && !last.hasArguments {
		r.Note(file.Name, "it shows no task's arguments, so packages and patterns are unknown; the JSON callback and -vvv show them")
	}
	if !last.verbose && len(r.Services)+len(r.Packages) == 0 && file.Piped == nil {
		r.Unread = append(r.Unread, finding.Unchecked{
			Probe: declared.Probe, Subject: file.Name, Remedy: "run the playbook with -v, or with the JSON callback",
			Reason: "Ansible's output shows how each task went, but not which services and packages they are about",
		})
	}
	return nil
}
