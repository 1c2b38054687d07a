package finding

import "time"

// LastLife is how a daemon's previous run went. A start is called fixed only when it has
// outlasted a run that died. The zero value is a daemon that was stopped, or never ran.
type LastLife struct {
	// Died says that the run ended though nobody had stopped it.
	Died bool
	// Lasted is how long it had run by then; zero if that is not known.
	Lasted time.Duration
}
