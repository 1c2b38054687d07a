package launchd

import (
	"context"
	"fmt"

	"github.com/hostmend/hostmend/internal/host"
)

// Program is launchctl's path on every version of macOS.
const Program = "/bin/launchctl"

// Launchctl asks the launchd of a running Mac. It changes nothing, provided that a
// user's domain is one of [Launchctl.Users]: asked by root about any other, launchd
// creates the domain and starts that user's agents.
type Launchctl struct{ Host *host.Host }

// Failure returns the error in an answer of launchctl, or nil. It reads the
// message too, as some verbs exit 0 when they fail.
func Failure(verb string, answer host.Answer) error {
	code, said := CodeIn(string(answer.Stderr))
	if !said {
		code = Code(answer.Code)
	}
	if code == 0 {
		return nil
	}
	return &Error{Verb: verb, Code: code}
}

func ask[T any](ctx context.Context, l Launchctl, parse func(string) (T, error), args ...string) (result T, err error) {
	answer, err := l.Host.Query(ctx, Program, args...)
	if err == nil {
		err = Failure(args[0], answer)
	}
	if err != nil {
		return result, err
	}
	if result, err = parse(string(answer.Stdout)); err != nil {
		err = fmt.Errorf("launchctl %s: %w", args[0], err)
	}
	return result, err
}

// List returns the jobs of the caller's own domain, which for root is the system's.
func (l Launchctl) List(ctx context.Context) (map[string]Listed, error) {
	return ask(ctx, l, ParseList, "list")
}

// Users returns the UIDs of those who have a domain now.
func (l Launchctl) Users(ctx context.Context) ([]int, error) {
	return ask(ctx, l, ParseUsers, "print", string(System))
}

// Jobs returns the jobs of any domain.
func (l Launchctl) Jobs(ctx context.Context, domain Domain) (map[string]Listed, error) {
	return ask(ctx, l, ParseDomain, "print", string(domain))
}

// Overrides returns those that launchd holds in memory.
func (l Launchctl) Overrides(ctx context.Context, domain Domain) (Overrides, error) {
	return ask(ctx, l, ParseDisabled, "print-disabled", string(domain))
}

// Service describes one job. It fails with [NoSuchService] if that is not loaded.
func (l Launchctl) Service(ctx context.Context, target Target) (Service, error) {
	return ask(ctx, l, ParseService, "print", target.String())
}
