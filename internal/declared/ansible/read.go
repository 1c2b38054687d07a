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
	r := &reader{source.Reader{Host: h, Manager: declared.Ansible}}
	if !given.LastRun.Given {
		sequence.Declare(&r.State, steps(r.loggedTasks()))
	} else if err := r.readGiven(given.LastRun); err != nil {
		const remedy = "save all that `ansible-playbook -v` prints for this host, and give that"
		r.CannotRead("output", given.LastRun.Name, err, remedy)
	}
	return &r.State
}

type reader struct{ source.Reader }

func steps(tasks []task) []sequence.Step {
	all := make([]sequence.Step, len(tasks))
	for i, t := range tasks {
		all[i] = t.step()
	}
	return all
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
		name, own, err := p.hosts.This("it shows no task on any host")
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
		for _, t := range readInvocations(text.Line(), r.Host.Clock.Now()) {
			if tasks := hosts.Of(t.host); tasks != nil {
				tasks.put(t)
			}
		}
	}
	_, own, err := hosts.This("it has no task on a service or package")
	if err != nil {
		return err
	}
	tasks := r.recent(file.Name, declared.Hearsay, own.inOrder())
	if len(tasks) == 0 {
		return errTooOld
	}
	sequence.Declare(&r.State, steps(tasks))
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
	history := []*declared.Run{sequence.Run(r.Manager, cmp.Or(last.time, written), lastSteps)}
	for _, one := range slices.Backward(runs[:len(runs)-1]) {
		history = append(history, sequence.Run(r.Manager, cmp.Or(one.time, written), steps(one.all())))
	}
	r.Ran(history...)
	for _, one := range runs[:len(runs)-1] {
		own.retire(one)
	}
	// Output may leave out any task, as with --tags or display_ok_hosts=no, so it only adds to the host's log.
	logged := r.loggedTasks()
	known := slices.DeleteFunc(slices.Concat(logged, own.older.inOrder()), func(t task) bool {
		service := t.service()
		return tooOld(t.time) || service.Name != "" && slices.Contains(last.excused, service.Key())
	})
	sequence.Declare(&r.State, append(steps(known), lastSteps...))
	ran := history[0]
	ran.Totals, ran.Read, ran.Supplemented, ran.Unfinished = last.totals, last.read, len(logged) > 0, !last.finished
	if last.fatal != "" {
		ran.Totals.Failed, ran.Read.Failed, ran.Errors = 1, len(last.failures), []string{last.fatal}
	}

	if last.verbose && !last.hasArguments {
		r.Note(file.Name, "it shows no task's arguments, so packages and patterns are unknown; the JSON callback and -vvv show them")
	}
	if !last.verbose && last.fatal == "" && len(r.Services)+len(r.Packages) == 0 && file.Piped == nil {
		const reason = "Ansible's output shows how each task went, but not which services and packages they are about"
		r.NotChecked(file.Name, reason, "run the playbook with -v, or with the JSON callback")
	}
	return nil
}
