// Hostmend finds out why a configuration manager misreads a host, shows the
// proof, and repairs the cause.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/hostmend/hostmend/internal/interrupt"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// An exitCode ends a command that has already said all there is to say.
type exitCode int

const (
	exitFound      exitCode = 1 // a warning or error; for fix, one that was not mended
	exitFailed     exitCode = 2 // wrong usage, or the tool failed
	exitIncomplete exitCode = 3 // nothing found, but something could not be checked
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func main() { os.Exit(run()) }

// delayFirstCollection lets a scan of an ordinary host end before any garbage is collected, which
// saves a tenth of its time. Whatever needs more memory than that is collected as usual.
func delayFirstCollection() {
	usual := debug.SetGCPercent(500)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

func run() int {
	delayFirstCollection()
	ctx := interrupt.Context(func() { os.Exit(conclude(context.Canceled)) })
	return conclude(rootCommand().ExecuteContext(ctx))
}

// conclude says what went wrong, if anything, and returns the exit code.
func conclude(err error) int {
	if code, ok := errors.AsType[exitCode](err); ok || err == nil {
		return int(code)
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if !errors.Is(err, syscall.EPIPE) {
		fmt.Fprintln(os.Stderr, "hostmend:", quote.Lines(err.Error()))
	}
	return int(exitFailed)
}
