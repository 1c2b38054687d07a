package ansible

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/declared/source"
)

// A call is one call of ansible-playbook or ansible, as the controller printed it.
type call struct {
	// time is when it last printed; zero if it printed no times.
	time            time.Time
	finished, check bool
	// verbose says that the results of successful tasks are shown.
	verbose bool
	// hasArguments says that so is what each module was given.
	hasArguments bool
	// adHoc says that its results have no task's name and no recap, as with the minimal callback.
	adHoc bool
	// fatal is the error that it printed last, if no result has followed.
	fatal string

	// current is the task whose results are being read, and failedOn the run in which it last failed.
	current  task
	failedOn *run
}

// begin starts the next task.
func (c *call) begin(t task) {
	t.number, t.time = c.current.number+1, c.time
	c.current = t
}

// A run is a call's work on one host.
type run struct {
	*call
	tasks taskSet
	// failures are those of the last task that failed. Any before it were ignored or rescued.
	failures []task
	// excused has the services of the tasks that were allowed to fail, and did.
	excused      []string
	totals, read declared.Tally
	// lastChanged is the number of the last task that is counted as a change.
	lastChanged int
}

// add takes in one result of the current task.
func (r *run) add(answer result) {
	r.hasArguments = r.hasArguments || answer.Invocation.Args != nil
	if r.adHoc {
		r.excuse() // the run went on
	}
	if answer.Changed && r.lastChanged != r.current.number {
		r.read.Changed, r.lastChanged = r.read.Changed+1, r.current.number
	}
	for _, t := range answer.tasks(r.current) {
		r.read.All++
		switch {
		case t.forgiven:
			r.excused = append(r.excused, t.service().Key())
		case t.result == sequence.Failed:
			if len(r.failures) > 0 && r.failures[0].number != t.number {
				r.excuse()
			}
			r.failures, r.failedOn = append(r.failures, t), r
		case t.isKnownModule(), t.result != sequence.Unchanged && !r.adHoc: // ad hoc tasks cannot be told apart
			r.tasks.put(t)
		}
	}
}

// excuse takes the failures so far for ones that the playbook allowed.
func (r *run) excuse() {
	for _, t := range r.failures {
		r.excused = append(r.excused, t.service().Key())
	}
	r.failures = nil
}

// A recap is a host's line of the PLAY RECAP. OK includes the changed tasks.
type recap struct{ OK, Changed, Failures, Unreachable int }

func (r *run) end(count recap) {
	r.totals = declared.Tally{All: count.OK, Changed: count.Changed, Failed: min(1, count.Failures+count.Unreachable)}
	if r.totals.Failed == 0 {
		r.excuse()
	}
	r.read.Failed = min(1, len(r.failures))
}

// all returns its tasks in order.
func (r *run) all() []task {
	tasks := append(r.tasks.inOrder(), r.failures...)
	slices.SortStableFunc(tasks, func(a, b task) int { return cmp.Compare(a.number, b.number) })
	for i := range tasks {
		if tasks[i].result == sequence.Changed && r.check {
			tasks[i].result = sequence.WouldChange
		}
	}
	return tasks
}

// A record is what some output says of one host.
type record struct {
	// runs are the last ones, oldest first, and older has what those before them declared.
	runs  []*run
	older taskSet
}

// of returns the host's part in a call.
func (h *record) of(c *call) *run {
	if i := slices.IndexFunc(h.runs, func(r *run) bool { return r.call == c }); i >= 0 {
		return h.runs[i]
	}
	if len(h.runs) == 2*source.MaxRuns { // some may be dry runs
		h.retire(h.runs[0])
		h.runs = slices.Delete(h.runs, 0, 1)
	}
	h.runs = append(h.runs, &run{call: c})
	return h.runs[len(h.runs)-1]
}

// retire keeps what a run declared. Its changes are not the last run's.
func (h *record) retire(r *run) {
	for _, t := range r.all() {
		if t.result, t.message = sequence.Unknown, ""; t.isKnownModule() {
			h.older.put(t)
		}
	}
}

// A taskSet keeps only the last of the tasks that are alike, so that a long log costs no more than a short one.
type taskSet struct {
	byLikeness map[likeness]*task
	count      int
}

type likeness struct {
	title, module, args, file string
	result                    sequence.Result
}

func (s *taskSet) put(t task) {
	if s.count++; s.byLikeness == nil {
		s.byLikeness = map[likeness]*task{}
	}
	key := likeness{module: t.module, file: t.file, result: t.result}
	for _, name := range wanted {
		if words := t.args[name]; len(words) > 0 {
			key.args += name + "=" + strings.Join(words, "\x00") + "\n"
		}
	}
	if key.args == "" { // only its name tells it from the others
		key.title = t.title
	}
	t.order, s.byLikeness[key] = s.count, &t
}

func (s *taskSet) inOrder() []task {
	tasks := make([]task, 0, len(s.byLikeness))
	byOrder := func(a, b *task) int { return cmp.Compare(a.order, b.order) }
	for _, t := range slices.SortedFunc(maps.Values(s.byLikeness), byOrder) {
		tasks = append(tasks, *t)
	}
	return tasks
}
