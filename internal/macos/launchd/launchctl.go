package launchd

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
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

// A Code is one of launchctl's error numbers. The low ones are Darwin's errno.
type Code int

// The codes that are acted on.
const (
	NotPermitted      Code = 1
	NoSuchProcess     Code = 3
	CatchAll          Code = 5
	InProgress        Code = 36
	AlreadyInProgress Code = 37
	CannotSpawn       Code = 78
	NoSuchDomain      Code = 112
	NoSuchService     Code = 113
	UnsupportedAction Code = 125
)

var meanings = map[Code]string{
	NotPermitted:      "not permitted: it needs root, or System Integrity Protection guards the job",
	NoSuchProcess:     "the job was not loaded, which is harmless for a bootout",
	CatchAll:          "launchd's catch-all: the job is already loaded, still unloading or disabled, its file is refused, or it needs Rosetta",
	InProgress:        "the job is still starting or stopping",
	AlreadyInProgress: "the job is already loaded, or still stopping",
	CannotSpawn:       "as a job's exit status: launchd could not start its program, or open its log or working folder",
	109:               "the job file is not a property list that launchd reads",
	110:               "the job file's Label is missing or invalid",
	111:               "the job file's Program or ProgramArguments is missing or invalid",
	NoSuchDomain:      "there is no such domain: gui/UID exists only during a desktop login",
	NoSuchService:     "no job with this label is loaded in this domain",
	114:               "the job's UserName is unknown",
	115:               "the job's GroupName is unknown",
	119:               "an override disables the job",
	122:               "the job file has the wrong owner, or others can write it",
	UnsupportedAction: "the domain cannot do this, as when nobody is logged in at the desktop",
	134:               "the job's LimitLoadToSessionType rules out this domain",
	150:               "System Integrity Protection guards the job",
	155:               "the job file is quarantined",
}

// Meaning says what launchctl means by c, or "" if that is not known.
func (c Code) Meaning() string { return meanings[c] }

var failureLine = lazy.Regexp(`(?:(?:Bootstrap|Boot-out|Load|Unload) failed|Could not \w+ (?:service|domain)` +
	`(?: "[^"]*")?): (\d{1,3}): `)

// CodeIn finds launchctl's error in a message such as "Bootstrap failed: 5:
// Input/output error".
func CodeIn(message string) (Code, bool) {
	match := failureLine().FindStringSubmatch(message)
	if match == nil {
		return 0, false
	}
	code, err := strconv.Atoi(match[1])
	return Code(code), err == nil
}

// An Error is a launchctl command that failed.
type Error struct {
	Verb string
	Code Code
}

func (e *Error) Error() string {
	text := fmt.Sprintf("launchctl %s failed with %d", e.Verb, e.Code)
	if meaning := e.Code.Meaning(); meaning != "" {
		text += " (" + meaning + ")"
	}
	return text
}

// IsAbsent reports whether err says that a domain does not exist now.
func IsAbsent(err error) bool {
	return CodeOf(err) == NoSuchDomain || CodeOf(err) == UnsupportedAction
}

// CodeOf returns launchctl's code in err, or 0 if it has none.
func CodeOf(err error) Code {
	if failed, ok := errors.AsType[*Error](err); ok {
		return failed.Code
	}
	return 0
}
