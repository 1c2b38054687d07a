package systemd

import (
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A Loop is what the journal shows of a unit that systemd keeps restarting.
type Loop struct {
	// Restarts counts those in a row that led to its present run.
	Restarts int
	// Period is the time between the last two.
	Period time.Duration
	// Crashed says that the run before this one ended badly.
	Crashed bool
}

// LongestPeriod is the most that may lie between two restarts of one loop.
const LongestPeriod = 10 * time.Minute

var (
	restart = lazy.Regexp(`Scheduled restart|scheduling restart`)
	crash   = lazy.Regexp(`Failed with result|entered failed state`)
)

// Loop reads the restarts that led to the unit's present run. systemd
// counts them only from version 235, and never says how far apart they were.
func (j Journal) Loop() (loop Loop) {
	var last time.Time
	crashed, starts := false, map[string]int{}
	for _, e := range j {
		switch {
		case !e.own:
		case crash().MatchString(e.message):
			crashed = true
		case e.restarts():
			if loop.Period = e.time.Sub(last); loop.Period > LongestPeriod || loop.Restarts == 0 {
				loop = Loop{}
			}
			loop.Restarts++
			loop.Crashed, crashed, last = crashed, false, e.time
			clear(starts)
		case e.begins():
			word, _, _ := strings.Cut(e.message, " ")
			if starts[word]++; starts[word] > 1 {
				loop = Loop{} // somebody else has started it since
			}
		}
	}
	return loop
}
