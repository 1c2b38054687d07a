package initscript

import (
	"fmt"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

func runningIf(yes bool) service.State {
	if yes {
		return service.Running
	}
	return service.Stopped
}

// readBy returns what a manager's check makes of an answer.
func readBy(check declared.Check, code int, stdout []byte) service.State {
	return service.StateOf(check.Read(declared.Answer{Code: code, Stdout: stdout}))
}

// readsAs reports whether the service's own manager takes an answer's words for this reading.
func (f *facts) readsAs(want service.State, code int, stdout []byte) bool {
	return f.Declared != nil && f.Check.ReadsWords && readBy(f.Check, code, stdout) == want
}

var usageWords = lazy.Regexp(`(?im)^\W*usage\b|unknown (command|argument|action|option)`)

// byWords returns a check that reads an answer's words, and what it makes of this one. That is
// the service's own manager's if it reads words, or else whichever other gets it wrong.
func (f *facts) byWords() (by string, read service.State) {
	checks := managers.WordReaders(f.Name)
	if f.Declared != nil && f.Check.ReadsWords {
		checks = []declared.Check{f.Check}
	}
	for _, check := range checks {
		if by, read = check.By, readBy(check, f.Status.Code, f.Status.Stdout); read != f.Proven() {
			break
		}
	}
	return by, read
}

func (f *facts) whoIsFooled() string {
	if by, read := f.byWords(); read != f.Proven() {
		return fmt.Sprintf("Puppet and Chef go by the exit code and are fooled, and so is %s.", by)
	}
	return "Puppet and Chef go by the exit code and are fooled. Ansible reads the words too, and is not."
}

func (f *facts) manager() string {
	if f.Declared == nil || f.Declared.Manager == "" {
		return "a manager"
	}
	if f.Status != nil && f.liesNow() && f.readsAs(f.Proven(), f.Status.Code, f.Status.Stdout) {
		return "a manager that goes by the code"
	}
	return string(f.Declared.Manager)
}

// consequence says what the manager does when it always sees the same thing.
func (f *facts) consequence(seen service.State) string {
	switch {
	case seen == service.Running && f.Wants() == declared.Stopped:
		return f.manager() + " stops it on every run"
	case seen == service.Running:
		return f.manager() + " will never start it"
	case f.Wants() == declared.Stopped:
		return f.manager() + " will never stop it"
	}
	return f.manager() + " will start it again on every run"
}
