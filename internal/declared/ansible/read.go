package ansible

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

const maybeLogged = `(` + logStamp + `)?`

var signs = []source.Sign{
	source.SignOf(maybeLogged+`(PLAY|TASK|RUNNING HANDLER) (\[.*\]|RECAP \*)`, "PLAY ", "TASK [", "HANDLER ["),
	source.SignOf(maybeLogged+`\b(ok|changed|fatal|failed): \[\S+\](:| =>| \(|$)`, "ok: [", "ed: [", "fatal: ["),
	source.SignOf(maybeLogged+`\S+ \| (SUCCESS|CHANGED|FAILED|UNREACHABLE)(!? =>|!: | \| rc=)`,
		"| SUCCESS", "| CHANGED", "| FAILED", "| UNREACHABLE"),
	source.InJSON(`"custom_stats":`, `"plays":`, `"_event":`),
	source.SignOf(`^.* ansible-[\w.]+\S* .*Invoked with `, invokedWith).OrElse(),
	source.SignOf(maybeLogged+`(ERROR! |\[ERROR\]: .*(playbook|role|YAML|module/action))`,
		"ERROR!", "[ERROR]:").OrElse(),
}

// Signs are those of the controller's output, and of a log with the modules' lines.
func (Manager) Signs() []source.Sign { return signs }

// Read returns the tasks in the host's logs, and in any output that was given.
func (Manager) Read(h *host.Host, given source.Given) *declared.State {
	r := &reader{sequence.Reader{Host: h, Manager: declared.Ansible}}
	if given.LastRun.Given {
		if err := r.readGiven(given.LastRun); err != nil {
			r.CannotRead("output", given.LastRun.Name, err, "save all that `ansible-playbook -v` prints for this host, and give that")
		}
	} else {
		tasks, hearsay := r.loggedTasks()
		r.declare(tasks, hearsay)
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

// declare takes the tasks in order, and then any later steps.
// Hearsay says that any user could have written those that come from a log.
func (r *reader) declare(tasks []task, hearsay bool, later ...sequence.Step) {
	all := steps(tasks)
	for i := range all {
		if hearsay && tasks[i].logged {
			all[i].Service.Trust = declared.Hearsay
		}
	}
	sequence.Declare(&r.State, append(all, later...))
}

var errTooOld = errors.New("its tasks are over 30 days old, and so declare nothing")

func (r *reader) readGiven(file source.File) error {
	return source.ReadText(r.Host, file, signs, func(text *source.Text) error {
		if text.Sign.Is(invokedWith) {
			return r.readGivenLog(file, text)
		}
		p := outputParser{text: text, hosts: source.NewHosts[record](r.Host), open: map[string]*call{}}
		p.zone = r.Host.Clock.Now().Location()
		if err := p.read(); err != nil {
			return err
		}
		if c := p.open[p.pid]; p.hosts.Len() == 0 && c != nil && c.fatal != "" {
			p.runOn("", c) // it gave up before it came to any host
		}
		if p.hosts.Len() == 0 {
			return errors.New("it shows no task on any host")
		}
		name, own, err := p.hosts.This()
		if err != nil {
			return err
		}
		r.NoteHost(file.Name, name)
		return r.readRuns(file, own)
	})
}

// readGivenLog reads a copy of syslog or of the journal.
func (r *reader) readGivenLog(file source.File, text *source.Text) error {
	hosts := source.NewHosts[taskSet](r.Host)
	for text.Scan() {
		for _, i := range readInvocations(text.Line(), r.Host.Clock.Now()) {
			if tasks := hosts.Of(i.host); tasks != nil {
				tasks.put(i.task)
			}
		}
	}
	if hosts.Len() == 0 {
		return errors.New("it has no task on a service or package")
	}
	_, own, err := hosts.This()
	if err != nil {
		return err
	}
	tasks := r.recent(file.Name, own.inOrder())
	if len(tasks) == 0 {
		return errTooOld
	}
	r.declare(tasks, true)
	return nil
}

func (r *reader) readRuns(file source.File, own *record) error {
	written := cmp.Or(file.Modified(r.Host), r.Host.Clock.Now())
	tooOld := func(at time.Time) bool { return r.Host.Since(cmp.Or(at, written)) > source.Month }
	runs := slices.DeleteFunc(own.runs, func(one *run) bool { return tooOld(one.time) })
	if len(runs) == 0 {
		return errTooOld
	}
	last := runs[len(runs)-1]
	// A later task might undo any that is there. Only an excerpt, piped in, is read for what it has.
	if !last.finished && last.fatal == "" && file.Piped == nil {
		return fmt.Errorf("%w: the last run has no PLAY RECAP", source.ErrCutShort)
	}
	r.Used(declared.Ansible, file.Name, cmp.Or(last.time, written))

	lastSteps := steps(last.all())
	history := []*declared.Run{r.Run(cmp.Or(last.time, written), lastSteps)}
	for _, one := range slices.Backward(runs[:len(runs)-1]) {
		history = append(history, r.Run(cmp.Or(one.time, written), steps(one.all())))
	}
	r.Ran(history...)
	for _, one := range runs[:len(runs)-1] {
		own.retire(one)
	}
	// Output may leave out any task, as with --tags or display_ok_hosts=no, so it only adds to the host's log.
	logged, hearsay := r.loggedTasks()
	known := slices.DeleteFunc(slices.Concat(logged, own.older.inOrder()), func(t task) bool {
		service := t.service()
		return tooOld(t.time) || service.Name != "" && slices.Contains(last.excused, service.Key())
	})
	r.declare(known, hearsay, lastSteps...)
	last.account(history[0], len(logged) > 0)

	if last.verbose && !last.hasArguments {
		r.Note(file.Name, "it shows no task's arguments, so packages and patterns are unknown; the JSON callback and -vvv show them")
	}
	if !last.verbose && last.fatal == "" && len(r.Services)+len(r.Packages) == 0 && file.Piped == nil {
		r.Unread = append(r.Unread, finding.Unchecked{
			Probe: declared.Probe, Subject: file.Name, Remedy: "run the playbook with -v, or with the JSON callback",
			Reason: "Ansible's output shows how each task went, but not which services and packages they are about",
		})
	}
	return nil
}

// account gives the model's run what Ansible said of it as a whole.
func (r *run) account(into *declared.Run, supplemented bool) {
	into.Totals, into.Read, into.Supplemented = r.totals, r.read, supplemented
	into.Unfinished = !r.finished
	if r.fatal != "" {
		into.Totals.Failed, into.Read.Failed, into.Errors = 1, len(r.failures), []string{r.fatal}
	}
}
