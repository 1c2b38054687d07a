package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/rehearsal"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/text/quote"
)

func rehearseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rehearse SCRIPT...",
		Short: "Try an init script's status in every state, in a sandbox",
		Long: `Run each script's status in a disposable sandbox, with a stand-in for its daemon,
and compare its exit code in each state with the right one. Nothing is started
or stopped, the real daemon is never run, and the host is not touched.

SCRIPT is a path, or the name of a script in /etc/init.d.

Exit codes: 0 every answer is right; 1 one is wrong; 2 wrong usage, or a script
could not be read or run; 3 none is wrong, but a state is inconclusive or there
is no sandbox.`,
		Example: "  hostmend rehearse puppet\n  hostmend rehearse debian/app.init --format json\n  hostmend rehearse --root /mnt/old nginx",
		Args:    cobra.MinimumNArgs(1),
	}
	root := cmd.Flags().String("root", "", "use the shell, helpers and scripts of the Linux image mounted at `DIR`")
	timeout := cmd.Flags().Duration("timeout", host.DefaultTimeout, "time limit for one run of status")
	daemon := cmd.Flags().String("daemon", "", "the daemon is the program at `PATH`, where the script does not show it")
	pidfile := cmd.Flags().String("pidfile", "", "the pidfile is at `PATH`, where the script does not show it")
	format := addChoice(cmd, "format", "how to print the answers", "text", "json")

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		switch {
		case *daemon != "" && !path.IsAbs(*daemon), *pidfile != "" && !path.IsAbs(*pidfile):
			return errors.New("--daemon and --pidfile take an absolute path")
		case *daemon+*pidfile != "" && len(names) > 1:
			return errors.New("--daemon and --pidfile go with one script")
		}
		h, err := openHost(*root, *timeout)
		if err != nil {
			return err
		}
		trials := make([]trial, len(names))
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for i, name := range names {
			group.Go(func() error {
				t := &trials[i]
				subject := rehearsal.Subject{Root: h.Root(), Daemon: *daemon, Pidfile: *pidfile, Timeout: *timeout}
				if subject.Script, subject.Content, t.err = findScript(h, name); t.err == nil {
					t.Result, t.err = rehearsal.Run(cmd.Context(), subject)
				}
				t.Script = subject.Script
				return cmd.Context().Err()
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		return cmp.Or(printTrials(trials, format.value), worstOf(trials))
	}
	return cmd
}

// A trial is one script's rehearsal, or why there was none.
type trial struct {
	rehearsal.Result
	err error
}

// findScript returns the path, on h, of the script that an argument names. For a
// script that lies outside an image it returns the content too.
func findScript(h *host.Host, name string) (where string, content []byte, err error) {
	installed := path.Join("/etc/init.d", name)
	isName := !strings.Contains(name, "/")
	if _, err := h.Files.Lstat(installed); isName && !errors.Is(err, fs.ErrNotExist) {
		return installed, nil, nil
	}
	if _, err := h.Files.Lstat(name); path.IsAbs(name) && err == nil {
		return path.Clean(name), nil, nil
	}
	local, err := filepath.Abs(name)
	if err != nil {
		return name, nil, err
	}
	outside := host.Running(h.Timeout).Files
	resolved, _ := outside.Resolve(local)
	for _, spelling := range []string{local, resolved} {
		if !h.Live() && host.Within(spelling, h.Root()) {
			return path.Join("/", strings.TrimPrefix(spelling, h.Root())), nil, nil
		}
	}
	if !h.Live() && host.Within(local, "/etc") {
		return local, nil, nil // the image's was meant, and this host's is another script
	}
	content, err = outside.ReadFile(local, script.MaxSize)
	if isName && errors.Is(err, fs.ErrNotExist) {
		return installed, nil, fmt.Errorf("%s: no such script in /etc/init.d or in this folder", name)
	}
	return local, content, err
}

func worstOf(trials []trial) error {
	var failed, lied, incomplete bool
	refused := 0
	for _, t := range trials {
		switch {
		case errors.Is(t.err, rehearsal.ErrRefused):
			refused++ // no failure, among others: /etc/init.d/* takes in halt
		case errors.Is(t.err, rehearsal.ErrNoSandbox):
			incomplete = true
		case t.err != nil:
			failed = true
		}
		lied = lied || len(t.Lies()) > 0
		incomplete = incomplete || len(t.With(rehearsal.Inconclusive)) > 0
	}
	failed = failed || refused == len(trials)
	return cmp.Or(exitFailed.when(failed), exitFound.when(lied), exitIncomplete.when(incomplete))
}

func printTrials(trials []trial, format string) error {
	var rehearsed []render.Rehearsal
	var scripts []trialJSON
	for _, t := range trials {
		scripts = append(scripts, t.json())
		if t.err != nil {
			fmt.Fprintln(os.Stderr, "hostmend:", quote.Line(t.err.Error()))
			continue
		}
		rehearsed = append(rehearsed, render.Rehearsal{
			Script: t.Script, Daemon: t.Daemon, Pidfile: t.Pidfile, Table: t.Table(), Remarks: t.Remarks(), Summary: t.Summary(),
		})
	}
	if format == "text" {
		return textFor(os.Stdout).Rehearsals(os.Stdout, rehearsed)
	}
	return render.JSONValue(os.Stdout, struct {
		Schema  int         `json:"schema"`
		Scripts []trialJSON `json:"scripts"`
	}{finding.Schema, scripts})
}

type trialJSON struct {
	Script  string                        `json:"script"`
	Daemon  *string                       `json:"daemon"`
	Pidfile *string                       `json:"pidfile"`
	States  map[rehearsal.State]*int      `json:"states"`
	Lies    finding.List[rehearsal.State] `json:"lies"`
	// Inconclusive gives the reason for each null that is not "does not apply".
	Inconclusive map[rehearsal.State]string `json:"inconclusive,omitempty"`
	Error        string                     `json:"error,omitempty"`
}

func (t trial) json() trialJSON {
	j := trialJSON{Script: t.Script, Lies: t.Lies(), States: map[rehearsal.State]*int{}, Inconclusive: map[rehearsal.State]string{}}
	if t.Daemon != "" {
		j.Daemon = &t.Daemon
	}
	if t.Pidfile != "" {
		j.Pidfile = &t.Pidfile
	}
	if t.err != nil {
		j.Error = t.err.Error()
	}
	for _, state := range rehearsal.States {
		j.States[state] = nil
		if answer := t.Answers[state]; answer.Given() {
			j.States[state] = &answer.Code
		} else if answer.Verdict == rehearsal.Inconclusive {
			j.Inconclusive[state] = answer.Why
		}
	}
	return j
}
