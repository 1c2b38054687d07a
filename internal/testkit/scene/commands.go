package scene

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
)

// commands hold the described answers. Of those that fit a call, the last counts.
type commands []command

type command struct {
	// words are the program, by its path or name, and arguments that a call must have, in order.
	words  []string
	stderr string
	// from is when it begins to be the answer.
	from time.Time
	guard.Result
}

// readCommand reads "PROGRAM ARGUMENTS... [=> ATTRIBUTES...]", and what it prints.
func (s *Scene) readCommand(name, content string) error {
	call, outcome, _ := strings.Cut(name, " => ")
	a := parseAttributes(words(outcome))
	c := command{words: words(call), stderr: a.text("stderr"), from: Start.Add(a.duration("from", 0)),
		Result: guard.Result{
			Output: []byte(content), Code: a.number("exit", 0),
			TimedOut: a.flag("hangs"), Flooded: a.flag("floods"), LeftChildren: a.flag("leaves-child"),
		}}
	for attribute, kind := range map[string]guard.EffectKind{"removes": guard.Remove, "writes": guard.Write, "makes": guard.MakeDir} {
		for _, file := range a.list(attribute) {
			c.Effects = append(c.Effects, guard.Effect{Kind: kind, Path: file})
		}
	}
	slices.SortFunc(c.Effects, func(a, b guard.Effect) int { return strings.Compare(a.Path, b.Path) })
	for _, text := range a.list("signals") {
		signal, target, _ := strings.Cut(text, ":")
		pid, err := strconv.Atoi(target)
		a.mistakes, c.Effects = append(a.mistakes, err), append(c.Effects, guard.Effect{Kind: guard.Signal, Signal: signal, PID: pid})
	}
	c.HeldBack = a.flag("held-back") || len(c.Effects) > 0
	s.commands = append(s.commands, c)
	return a.err()
}

func (all commands) find(now time.Time, program string, args []string) (command, bool) {
	for _, c := range slices.Backward(all) {
		missing := c.words[1:]
		for _, arg := range args {
			if len(missing) > 0 && arg == missing[0] {
				missing = missing[1:]
			}
		}
		if len(missing) == 0 && !now.Before(c.from) &&
			(c.words[0] == program || c.words[0] == path.Base(slashed(program))) {
			return c, true
		}
	}
	return command{}, false
}

func (s *Scene) unanswered(program string, args []string) error {
	return s.fail("the scene has no answer for: $ %s %s", program, strings.Join(args, " "))
}

func (s *Scene) query(_ context.Context, _ time.Duration, program string, args ...string) (host.Answer, error) {
	c, described := s.commands.find(s.clock.Now(), program, args)
	switch {
	case described && c.TimedOut:
		return host.Answer{}, host.ErrNoAnswer
	case described:
		return host.Answer{Code: c.Code, Stdout: c.Output, Stderr: []byte(c.stderr)}, nil
	case path.Base(program) == "journalctl", path.Base(slashed(program)) == "wevtutil.exe":
		return host.Answer{}, nil
	case path.Base(program) == "systemctl":
		if said, known := s.units.answer(args); known {
			return host.Answer{Stdout: []byte(said)}, nil
		}
	}
	return host.Answer{}, s.unanswered(program, args)
}

// status answers for a URL as the command GET does, with the status for its exit code.
func (s *Scene) status(ctx context.Context, limit time.Duration, url string) (int, error) {
	answer, err := s.query(ctx, limit, "GET", url)
	return answer.Code, err
}

type guarded struct{ *Scene }

func (guarded) Available() error { return nil }

func (g guarded) Run(_ context.Context, call guard.Command) (guard.Result, error) {
	c, described := g.commands.find(g.clock.Now(), call.Path, call.Args)
	if !described {
		return guard.Result{}, g.unanswered(call.Path, call.Args)
	}
	result := c.Result
	result.Stdout, result.Output = c.Output, slices.Concat(c.Output, []byte(c.stderr))
	return result, nil
}
