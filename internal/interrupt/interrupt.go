// Package interrupt decides what Ctrl-C, SIGTERM and SIGHUP do: they end a command
// that is only waiting, and never cut a change short.
package interrupt

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// grace is how long an interrupted command has to clear up and return by itself.
const grace = 1200 * time.Millisecond

// holds is read-locked by everything that must not be cut short.
var holds sync.RWMutex

// Hold keeps a signal from ending the process until release is called.
func Hold() (release func()) {
	holds.RLock()
	return holds.RUnlock
}

// Context returns a context that a signal cancels. If the command then goes on waiting,
// as in a read that nothing can call back, giveUp is called, and should end the process.
func Context(giveUp func()) context.Context {
	stops := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		stops = append(stops, syscall.SIGHUP)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed pipe is then only an error

	ctx, _ := signal.NotifyContext(context.Background(), stops...) // it lasts as long as the process
	context.AfterFunc(ctx, func() {
		// Whatever has just let go still has to say what came of it.
		for wasFree := false; ; time.Sleep(grace) {
			free := holds.TryLock()
			if free && wasFree {
				giveUp()
			}
			if wasFree = free; free {
				holds.Unlock()
			}
		}
	})
	return ctx
}
