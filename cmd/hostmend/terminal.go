package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/text/quote"
)

var errNoTerminal = errors.New("there is no terminal to ask on: give --yes")

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// textFor returns the printer that suits f. It asks the kernel for the width,
// and the terminal for nothing.
func textFor(f *os.File) render.Text {
	width, _, err := term.GetSize(int(f.Fd()))
	if err != nil || width == 0 {
		width = 80
	}
	// Color follows no-color.org. Windows' older console would print the escapes as they are.
	oldConsole := runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == ""
	color := os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && !oldConsole
	return render.Text{Width: width, Screen: isTerminal(f), Color: isTerminal(f) && color}
}

// say prints a line of progress.
func say(line string) { fmt.Fprintln(os.Stderr, "  "+quote.Line(line)) }

// typed yields the lines that the user types, until the input ends.
var typed = sync.OnceValue(func() <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for in := bufio.NewScanner(os.Stdin); in.Scan(); {
			lines <- strings.ToLower(strings.TrimSpace(in.Text()))
		}
	}()
	return lines
})

// ask prompts for a line. The end of input, or an interrupt, answers "q".
func ask(ctx context.Context, prompt string) string {
	fmt.Fprint(os.Stderr, prompt+" ")
	select {
	case answer, ok := <-typed():
		if ok {
			return answer
		}
	case <-ctx.Done():
	}
	fmt.Fprintln(os.Stderr)
	return "q"
}

func confirm(ctx context.Context, question string) bool {
	answer := ask(ctx, question+" [y/N]")
	return answer == "y" || answer == "yes"
}
