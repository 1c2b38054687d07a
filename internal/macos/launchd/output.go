package launchd

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

// ErrWording says that a command's output is in no form that we know. Apple
// promises a stable one only for `list`. The output is never quoted, as `print`
// shows a job's environment.
var ErrWording = errors.New("its output is in an unknown form")

func unknownLine(index int) error { return fmt.Errorf("%w (line %d)", ErrWording, index+1) }

// A Listed job is one that is loaded.
type Listed struct {
	// PID is 0 for a job that has no process now.
	PID int
	// Status is the previous run's, and so can stand beside a live PID.
	Status Status
}

var listedRow = lazy.Regexp(`^\s*(-|\d+)\s+(\S+)\s+(\S.*?)\s*$`)

func parseRows(lines []string, first int) (map[string]Listed, error) {
	jobs := map[string]Listed{}
	for i, line := range lines {
		if strings.TrimSpace(line) == "" {
			continue
		}
		row := listedRow().FindStringSubmatch(line)
		if row == nil {
			return nil, unknownLine(first + i)
		}
		pid, _ := strconv.Atoi(row[1])    // "-" is none
		status, _ := strconv.Atoi(row[2]) // so are "-" and marks such as "(pe)"
		jobs[row[3]] = Listed{pid, Status(status)}
	}
	return jobs, nil
}

// ParseList reads `launchctl list`.
func ParseList(output string) (map[string]Listed, error) {
	lines := strings.Split(output, "\n")
	if !slices.Equal(strings.Fields(lines[0]), []string{"PID", "Status", "Label"}) {
		return nil, unknownLine(0)
	}
	return parseRows(lines[1:], 1)
}

// ParseDomain reads the jobs in `launchctl print DOMAIN`.
func ParseDomain(output string) (map[string]Listed, error) {
	lines, first, err := block(output, "services")
	if err != nil {
		return nil, err
	}
	return parseRows(lines, first)
}

// A user's domain is "user/501", or up to macOS 11 "com.apple.xpc.launchd.domain.user.501".
var userSubdomain = lazy.Regexp(`^\s*(?:user/|gui/|com\.apple\.xpc\.launchd\.domain\.user\.)(\d+)\s*$`)

// ParseUsers reads, in `launchctl print system`, the users who have a domain now.
func ParseUsers(output string) ([]int, error) {
	lines, _, err := block(output, "subdomains")
	var uids []int
	for _, line := range lines {
		if match := userSubdomain().FindStringSubmatch(line); match != nil {
			uid, _ := strconv.Atoi(match[1])
			uids = append(uids, uid)
		}
	}
	return uids, err
}

// block returns the lines within "name = {" and "}", and the index of the first.
func block(output, name string) ([]string, int, error) {
	lines := strings.Split(output, "\n")
	is := func(want string) func(string) bool {
		return func(line string) bool { return strings.TrimSpace(line) == want }
	}
	first := slices.IndexFunc(lines, is(name+" = {")) + 1
	length := slices.IndexFunc(lines[first:], is("}"))
	if first == 0 || length < 0 {
		return nil, 0, fmt.Errorf("%w (no whole list of %s)", ErrWording, name)
	}
	return lines[first : first+length], first, nil
}

// Up to macOS 12 the words are true and false.
var disabledRow = lazy.Regexp(`^\s*"(.*)" => (true|false|disabled|enabled)\s*$`)

// ParseDisabled reads `launchctl print-disabled DOMAIN`.
func ParseDisabled(output string) (Overrides, error) {
	overrides := Overrides{}
	if strings.HasPrefix(strings.TrimSpace(output), "disabled services = (no disabled services)") {
		return overrides, nil
	}
	lines, first, err := block(output, "disabled services")
	if err != nil {
		return nil, err
	}
	for i, line := range lines {
		if row := disabledRow().FindStringSubmatch(line); row != nil {
			overrides[row[1]] = row[2] == "true" || row[2] == "disabled"
		} else if strings.TrimSpace(line) != "" {
			return nil, unknownLine(first + i)
		}
	}
	return overrides, nil
}

// A Service is launchd's account of one loaded job.
type Service struct {
	// Path is the file that it was loaded from; empty for a submitted job.
	Path string
	// State is "running", "not running", "spawn scheduled" and so on.
	State string
	// PID is 0 for a job that has no process now.
	PID  int
	Runs int
	// LastExit is "1", "78: EX_CONFIG", a signal or a reason; empty if it never exited.
	LastExit string
	// Reclaimed says that macOS ended its last process while that was idle, which is no failure.
	Reclaimed bool
	// SpawnFailed says that launchd could not start the program at its last attempt.
	SpawnFailed bool
	// Submitted says that an app registered the job, which then has no file of its own.
	Submitted bool
	// KeptAlive is all that is told of its KeepAlive.
	KeptAlive bool
	// Definition is as it was when the job was loaded.
	Definition Definition
	// Whole says that the output went on to the job's properties, so that what it left out is not there.
	Whole bool
}

// Failed reports whether its last process, if it has had one, ended in any way but exit 0.
func (s Service) Failed() bool { return s.SpawnFailed || s.LastExit != "" && s.LastExit != "0" }

// NeverRan reports whether launchd has yet to start it.
func (s Service) NeverRan() bool { return s.Runs == 0 && s.LastExit == "" }

// codeSigning is the reason for which macOS ends a process over its signature or a launch constraint.
const codeSigning = "OS_REASON_CODESIGNING"

// BadSignature reports whether its last process was ended for that reason.
func (s Service) BadSignature() bool { return s.LastExit == codeSigning }

// Waiting reports whether launchd is holding back a job that ended too soon.
func (s Service) Waiting() bool { return s.PID == 0 && s.State == "spawn scheduled" }

// ParseService reads `launchctl print DOMAIN/LABEL`. Only the outermost level
// counts: nested blocks say "state = active" of idle jobs. Levels are told by
// indentation, since an argument may hold braces.
func ParseService(output string) (Service, error) {
	var s Service
	lines := strings.Split(strings.TrimSpace(output), "\n")
	if len(lines) < 2 || !strings.HasSuffix(strings.TrimSpace(lines[0]), " = {") {
		return s, unknownLine(0)
	}
	indent := strings.TrimSuffix(lines[1], strings.TrimLeft(lines[1], " \t"))
	for i, line := range lines[1:] {
		line, within := strings.CutPrefix(strings.TrimRight(line, " \r"), indent)
		key, value, _ := strings.Cut(line, " = ")
		switch {
		case !within:
		case key == "path" && strings.HasPrefix(value, "/"):
			s.Path = value
		case key == "path":
			s.Submitted = strings.HasPrefix(value, "(submitted by")
		case key == "state":
			s.State, s.SpawnFailed = value, s.SpawnFailed || value == "spawn failed"
		case key == "job state":
			s.SpawnFailed = s.SpawnFailed || value == "spawn failed"
		case key == "properties":
			s.KeptAlive, s.Whole = slices.Contains(strings.Split(value, " | "), "keepalive"), value != "{"
		case key == "program":
			s.Definition.Program = cmp.Or(s.Definition.Program, value)
		case key == "arguments":
			rest := lines[i+2:]
			end := slices.IndexFunc(rest, func(line string) bool {
				return strings.TrimRight(line, " \r") == indent+"}"
			})
			s.Definition.Arguments = ArgumentsOf(rest[:max(end, 0)])
		case key == "run interval":
			s.Definition.Interval, _ = time.ParseDuration(strings.Replace(value, " seconds", "s", 1))
		case key == "pid":
			s.PID, _ = strconv.Atoi(value)
		case key == "runs":
			s.Runs, _ = strconv.Atoi(value)
		case key == "last exit reason" && value == "JETSAM_REASON_MEMORY_IDLE_EXIT":
			s.Reclaimed = true
		case key == "last exit code" && value != "(never exited)", key == "last exit reason", key == "last terminating signal":
			if !s.BadSignature() { // the signal that follows is only how it was done
				s.LastExit, _, _ = strings.Cut(value, " | ")
			}
		}
	}
	if s.State == "" || s.State == "running" && s.PID <= 0 {
		return Service{}, fmt.Errorf("%w (no state or PID)", ErrWording)
	}
	return s, nil
}

// A BlockedItem is a job file that was switched off under Login Items.
type BlockedItem struct {
	Path string
	// UID is whose choice it was; negative for the system's.
	UID int
}

var (
	recordsFor = lazy.Regexp(`^Records for UID (-?\d+)`)
	disallowed = lazy.Regexp(`\bdisallowed\b`)
)

// ParseLoginItems reads `sfltool dumpbtm`.
func ParseLoginItems(output string) ([]BlockedItem, error) {
	var items []BlockedItem
	uid, blocked, known := -2, false, false
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		key, value, _ := strings.Cut(line, ": ")
		if header := recordsFor().FindStringSubmatch(line); header != nil {
			uid, _ = strconv.Atoi(header[1])
			known = true
		}
		switch key {
		case "UUID":
			blocked = false
		case "Disposition":
			blocked, known = disallowed().MatchString(value), true
		case "URL":
			if file, err := url.Parse(value); blocked && err == nil && strings.HasPrefix(file.Path, "/") {
				items = append(items, BlockedItem{file.Path, uid})
			}
		}
	}
	if !known {
		return nil, ErrWording
	}
	return items, nil
}
