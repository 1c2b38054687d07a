package initscript

import (
	"github.com/hostmend/hostmend/internal/declared"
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
