package launchd

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/macos/plist"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// A Job is what hostmend needs of a job file; see launchd.plist(5). Secrets are kept
// in the arguments and the environment, so neither is ever shown.
type Job struct {
	Label string
	// Program is the Program key, or else the first of ProgramArguments. It is
	// empty for a BundleProgram. By mistake it may hold arguments too.
	Program string
	// OnPath says that Program came from ProgramArguments, and so may be a bare name.
	OnPath bool
	// Arguments counts those after the program's own name.
	Arguments int
	// CommandLine is searched for what a log names.
	CommandLine string
	// Paths are the arguments that are full paths. One is shown only once it is known to exist.
	Paths []string
	// Launch is what the program runs, if that is a shell or env.
	Launch Launch
	// Definition is what launchd would take from it. Its Arguments are Comparable if `print` shows them as they are.
	Definition Definition
	Comparable bool
	// Detaches says that its command line is one that leaves a daemon behind.
	Detaches bool
	// Abandons is AbandonProcessGroup: launchd leaves alone what the job has started.
	Abandons bool
	// SearchPath is the PATH that the job sets for itself; empty if it sets none.
	SearchPath string
	// ReadsProfile says that its environment has a shell read a file first.
	ReadsProfile bool

	// Disabled is the file's own key. Conditional is its dictionary form, which
	// Apple's jobs use and only launchd can work out.
	Disabled, Conditional bool
	KeepAlive             KeepAlive
	// RunsAtLoad jobs start at once, and may then end.
	RunsAtLoad bool
	// Once is LaunchOnlyOnce: launchd unloads the job when its process ends.
	Once bool
	// Triggered jobs have a timer or an event that starts them again.
	Triggered bool
	// Timed jobs have a timer among those.
	Timed bool
	// Throttled jobs set their own pause between runs, and may use it as a timer.
	Throttled bool
	// Globbed jobs have ~ and wildcards in their arguments expanded, up to 10.9.
	Globbed bool
	// Selective jobs are loaded only on certain hardware. launchd no longer heeds the keys that name hosts.
	Selective bool
	// Sessions is LimitLoadToSessionType; empty for the default.
	Sessions []string

	User, Group                     string
	RootDirectory, WorkingDirectory string
	// Logs are StandardOutPath and StandardErrorPath.
	Logs []string
	// ExitTimeout is how long launchd waits before it kills the job.
	ExitTimeout time.Duration
	// Repeated lists the keys that are given twice.
	Repeated []string
}

// ErrPlaceholder is a job file with no keys, which some updaters leave on purpose.
var ErrPlaceholder = errors.New("an empty dictionary")

// ErrPairedBool is a form that plutil passes and launchd rejects.
var ErrPairedBool = errors.New("written with <true></true> or <false></false> in place of <true/> or <false/>")

var triggers = []string{
	"StartInterval", "StartCalendarInterval", "StartOnMount", "WatchPaths", "QueueDirectories", "Sockets", "MachServices", "LaunchEvents",
}

// defaultExitTimeout is the longest default of any release.
const defaultExitTimeout = 20 * time.Second

// ParseJob reads a job file. The error says why launchd would reject it, and
// then the Job holds whatever could still be made out.
func ParseJob(data []byte) (Job, error) {
	doc, err := plist.Decode(data)
	if err != nil {
		return Job{Label: salvageLabel(data)}, err
	}
	keys := doc.Root
	text := func(key string) string { s, _ := keys[key].(string); return s }
	isSet := func(key string) bool { _, ok := keys[key]; return ok }
	job := Job{
		Label: text("Label"), Program: text("Program"), Disabled: keys["Disabled"] == true,
		KeepAlive: parseKeepAlive(keys), Triggered: slices.ContainsFunc(triggers, isSet),
		Timed:     isSet("StartInterval") || isSet("StartCalendarInterval"),
		Throttled: isSet("ThrottleInterval"), Globbed: keys["EnableGlobbing"] == true,
		Selective: isSet("LimitLoadToHardware") || isSet("LimitLoadFromHardware"), Once: keys["LaunchOnlyOnce"] == true,
		Abandons: keys["AbandonProcessGroup"] == true, Sessions: plist.Strings(keys["LimitLoadToSessionType"]),
		User: text("UserName"), Group: text("GroupName"),
		RootDirectory: text("RootDirectory"), WorkingDirectory: text("WorkingDirectory"),
		Logs:        slices.Compact(plist.Strings([]any{keys["StandardOutPath"], keys["StandardErrorPath"]})),
		ExitTimeout: defaultExitTimeout, Repeated: doc.Repeated,
	}
	_, job.Conditional = keys["Disabled"].(plist.Dict)
	environment, _ := keys["EnvironmentVariables"].(plist.Dict)
	job.SearchPath, _ = environment["PATH"].(string)
	job.ReadsProfile = environment["BASH_ENV"] != nil || environment["ZDOTDIR"] != nil
	job.RunsAtLoad = keys["RunAtLoad"] == true || job.KeepAlive.WatchesExit() && !job.KeepAlive.AfterDemand
	if seconds, ok := keys["ExitTimeOut"].(uint64); ok && seconds > 0 {
		job.ExitTimeout = time.Duration(min(seconds, 3600)) * time.Second
	}
	arguments, isList := keys["ProgramArguments"].([]any)
	var rest []string
	if len(arguments) > 0 {
		first, _ := arguments[0].(string)
		job.Program, job.OnPath, job.Arguments = cmp.Or(job.Program, first), job.Program == "", len(arguments)-1
		rest = plist.Strings(arguments[1:])
	}
	job.readCommandLine(append([]string{job.Program}, rest...))
	if seconds, ok := keys["StartInterval"].(uint64); ok && seconds <= math.MaxInt32 {
		job.Definition.Interval = time.Duration(seconds) * time.Second
	}

	switch {
	case len(keys) == 0:
		err = ErrPlaceholder
	case doc.PairedBool > 0:
		err = fmt.Errorf("%w (line %d)", ErrPairedBool, doc.PairedBool)
	case strings.TrimSpace(job.Label) == "":
		job.Label, err = "", errors.New("missing its Label, which must be a string")
	case job.Program == "" && isSet("ProgramArguments") && !isList:
		err = errors.New("written with ProgramArguments as one value, where launchd needs an array")
	case job.Program == "" && text("BundleProgram") == "":
		err = errors.New("missing both Program and ProgramArguments")
	}
	return job, err
}

var pathArgument = lazy.Regexp(`^(?:--?[\w.-]+=)?(/.+)$`)

func (j *Job) readCommandLine(words []string) {
	j.CommandLine, j.Launch, j.Detaches = strings.Join(words, " "), ParseLaunch(words), commandDetaches(words)
	j.Definition = Definition{Program: j.Program, Arguments: ArgumentsOf(words)}
	// No published output shows how `print` writes a line break, or what is not ASCII.
	plain := !strings.ContainsFunc(j.CommandLine, func(r rune) bool { return r < ' ' || r > '~' })
	j.Comparable = plain && !j.Globbed && j.Arguments == len(words)-1
	for _, argument := range words[1:] {
		if match := pathArgument().FindStringSubmatch(argument); match != nil {
			j.Paths = append(j.Paths, match[1])
		}
	}
}

// StartsOnDemand reports whether a timer, an event, a path or another job will start it when it is needed.
func (j Job) StartsOnDemand() bool {
	return j.Triggered || len(j.KeepAlive.Paths) > 0 || len(j.KeepAlive.Jobs) > 0
}

// ErrorLog returns the file in which the program is likeliest to say why it ended; "" if it has none.
func (j Job) ErrorLog() string {
	for _, log := range slices.Backward(j.Logs) {
		if strings.HasPrefix(log, "/") && !strings.HasPrefix(log, "/dev/") {
			return log
		}
	}
	return ""
}

var labelKey = lazy.Regexp(`<key>Label</key>\s*<string>([^<]+)</string>|\bLabel"?\s*[:=]\s*"?([\w.-]+)"?\s*[;,}]`)

// salvageLabel looks for the label near the start of a file that does not parse.
func salvageLabel(data []byte) string {
	match := labelKey().FindSubmatch(textfile.Decode(data[:min(len(data), 64<<10)]))
	if match == nil {
		return ""
	}
	return strings.TrimSpace(html.UnescapeString(string(match[1]) + string(match[2])))
}

// A Definition is what can be compared of a job's file and of launchd's copy, which it takes as it loads the job.
type Definition struct {
	// Program is empty if unknown.
	Program   string
	Arguments Arguments
	// Interval is StartInterval; 0 if there is none.
	Interval time.Duration
}

// Arguments stands for those after the program's name, which may hold secrets. The zero value is none.
type Arguments [sha256.Size]byte

// ArgumentsOf takes a whole command line. White space does not count, as `print` indents each argument.
func ArgumentsOf(commandLine []string) Arguments {
	if len(commandLine) < 2 {
		return Arguments{}
	}
	return sha256.Sum256([]byte(strings.Join(strings.Fields(strings.Join(commandLine[1:], " ")), " ")))
}
