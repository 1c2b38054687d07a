package tui

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/interrupt"
	"github.com/hostmend/hostmend/internal/report/fleet"
)

// An Engine scans and repairs one host. Say gets a line for each step.
type Engine interface {
	// Scan calls progress at the start, and as each probe ends.
	Scan(ctx context.Context, progress func(finding.Progress)) (finding.Report, error)
	// Apply, if ctx ends, finishes or rolls back whatever it has begun.
	Apply(ctx context.Context, request finding.Request, say func(string)) finding.Outcome
	// Undo returns what came of each fix that it tried.
	Undo(ctx context.Context, run string, say func(string)) (finding.Run, error)
	// Recover is Undo for a run that was interrupted, if it still is.
	Recover(ctx context.Context, run string, say func(string)) (finding.Run, error)
	// History lists the newest run first.
	History() ([]finding.Run, error)
}

// Options say where the screens are drawn, and what their keys may do.
type Options struct {
	Input  io.Reader
	Output io.Writer
	// ASCII draws with nothing else; NoColor with bold and reverse alone.
	ASCII, NoColor bool

	// Label stands beside the host's name: "demo", "read-only".
	Label string
	// Greeting is shown until the first key.
	Greeting string
	// Scratch says that the host and its journal go with the console. `hostmend undo`
	// would then take back a run of the real host's.
	Scratch bool
	// ReadOnly says why nothing may be changed; empty if it may.
	ReadOnly string
	// Rule returns a rule's page, which is empty for an unknown code.
	Rule func(code string) finding.Rule
	// Save writes a new file. The keys of this and the next are unavailable if nil.
	Save func(path string, content []byte) error
	// Ignore sets a finding aside from now on, and returns the file that says so.
	Ignore func(id, reason string) (file string, err error)
	// NoIgnore says why Ignore would fail for this user; empty if it should work.
	NoIgnore string
	// Shares tests a share as the agent's service.
	Shares ShareTester
	// Workbench gives the keys for a service's log, files and actions.
	Workbench Workbench
	// ProcessorTime returns what the program has used so far. A watch pauses longer after a costly scan.
	ProcessorTime func() time.Duration
}

// A ShareTester has a temporary service try a path, as the agent would.
type ShareTester interface {
	// ServiceTest says what TestAsService would do, or why it cannot. It changes nothing.
	ServiceTest(ctx context.Context, path string) (finding.Preview, error)
	// TestAsService returns what is then known of the path. A scan cannot learn that again.
	TestAsService(ctx context.Context, path string, say func(string)) (finding.Result, error)
}

// A Session is what came of a console.
type Session struct {
	// Report is the last scan, less what has been fixed since.
	Report finding.Report
	// Complete is false if the console was left before its first scan ended.
	Complete bool
	// Changes are the fixes that were tried and taken back, in order.
	Changes []finding.Outcome
}

// Console scans a host and offers its repairs, until the user leaves or ctx ends.
// It never returns in the middle of a fix.
func Console(ctx context.Context, engine Engine, options Options) (Session, error) {
	var c *console
	err := run(ctx, options, func(a *app) { c = openConsole(a, engine, options) })
	return Session{Report: c.report, Complete: c.scanned, Changes: c.changes}, errors.Join(err, c.failure)
}

// View shows a saved report, read-only.
func View(ctx context.Context, report finding.Report, options Options) error {
	return run(ctx, options, func(a *app) { openReport(a, report, options) })
}

// ViewFleet shows many saved reports, grouped by finding and down to each host.
func ViewFleet(ctx context.Context, f *fleet.Fleet, options Options) error {
	return run(ctx, options, func(a *app) { openFleet(a, f, options) })
}

func run(ctx context.Context, options Options, start func(*app)) error {
	open, closeScreens := context.WithCancel(context.WithoutCancel(ctx))
	a := newApp(open, options.ASCII)
	a.notice = mark{a.bold, a.info, options.Greeting}
	start(a)

	settings := []tea.ProgramOption{tea.WithInput(options.Input), tea.WithOutput(options.Output), tea.WithoutSignalHandler()}
	if options.NoColor {
		settings = append(settings, tea.WithColorProfile(colorprofile.ASCII))
	}
	if !answersQueries() {
		// Bubble Tea has no other switch for its own queries.
		settings = append(settings, tea.WithEnvironment(append(os.Environ(), "SSH_TTY=none")))
	}
	program := tea.NewProgram(a, settings...)
	a.send = program.Send

	// A signal is taken for the quit key. The handler stays until the last fix has ended.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	defer context.AfterFunc(ctx, func() { a.post(a.quit) })()

	defer interrupt.Hold()() // the terminal has to be put back
	_, err := program.Run()
	closeScreens()
	a.jobs.Lock() // the screens may have gone with the terminal, half way through a fix
	defer a.jobs.Unlock()
	return err
}

// answersQueries reports whether the terminal may be asked about itself. Of
// Windows' consoles only Windows Terminal is known to answer, and Wine's hands
// the answer over as key presses: "rgb:ffff" would apply a fix.
func answersQueries() bool { return runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "" }
