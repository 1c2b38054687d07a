package salt

import (
	"errors"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/declared/source"
)

// An answer is what one minion returned to state.apply, state.show_lowstate or state.show_highstate.
type answer struct {
	states []state
	// passedOver counts the states that are not kept.
	passedOver int
	// ran says that it is a run's, and not a list of declarations.
	ran bool
	// errors are why a run applied nothing, as when a state file does not render.
	errors []string
	// silent says that the minion did not answer.
	silent bool
	// totals are the summary's, which only the text has. Without it, that is unfinished.
	totals     declared.Tally
	unfinished bool
}

// add takes in one member of a mapping, or with no key one of a list.
func (a *answer) add(key string, value any) {
	body, _ := value.(tree)
	if s, ok := ranState(key, body); ok {
		a.addResult(s)
	} else if message, ok := value.(string); ok && key == "" {
		a.ran, a.errors = true, append(a.errors, message)
	} else if body["__id__"] != nil && key == "" {
		a.states = append(a.states, declaredState(body))
	} else if body["__sls__"] != nil {
		states := slices.DeleteFunc(highstate(tree{key: body}), func(s state) bool { return s.function == "" })
		a.states = append(a.states, states...)
	}
}

// addResult keeps one state of a run. Past more than any host has, it only counts those that tell nothing.
func (a *answer) addResult(s state) {
	const plenty = 10_000
	a.ran = true
	if len(a.states) >= plenty && s.result == sequence.Unchanged && s.module != "service" && s.module != "pkg" {
		a.passedOver++
		return
	}
	a.states = append(a.states, s)
}

func (a *answer) check() error {
	switch {
	case a.silent:
		return errors.New("this minion did not answer")
	case len(a.states)+len(a.errors)+a.totals.All == 0:
		return errors.New("it holds no states")
	}
	return nil
}

// answerIn reads one that has been unpacked.
func answerIn(value any) (a answer) {
	if mapping, ok := value.(tree); ok {
		for key, member := range mapping {
			a.add(key, member)
		}
		return a
	}
	for _, item := range list(value) {
		a.add("", item)
	}
	return a
}

// minions has the answers in some output.
type minions struct{ *source.Hosts[answer] }

// readDocument reads --out=json, bare or as a runner or salt-api wraps it. Without --static, the
// master prints a document for each minion.
func (m minions) readDocument(j *source.JSON) error {
	return j.Each(func(key string) error {
		if key == "" || key == "data" || key == "return" {
			return m.readDocument(j)
		}
		var a answer
		err := a.read(j)
		if err == nil && (a.silent || a.check() == nil) { // any other member is no minion's
			m.keep(key, a)
		}
		return err
	})
}

func (m minions) keep(name string, a answer) {
	if kept := m.Of(name); kept != nil {
		*kept = a
	}
}

func (a *answer) read(j *source.JSON) error {
	opening, err := j.Walk(func(key string) error {
		if key == "ret" { // as --full-return wraps it
			return a.read(j)
		}
		var value any
		err := j.Decode(&value)
		a.add(key, value)
		return err
	})
	said, _ := opening.(string)
	a.silent = a.silent || strings.Contains(said, "did not return")
	return err
}
