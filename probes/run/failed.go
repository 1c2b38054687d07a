package run

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/plain"
)

// A cause is a kind of failure. Its words are ours: a message itself may hold secrets.
type cause struct {
	sign         *regexp.Regexp
	says, advice string
}

func newCause(sign, says, advice string) cause {
	return cause{regexp.MustCompile("(?i)" + sign), says, advice}
}

var folderMissing = newCause(`parent directory .* does not exist|A directory component in|Destination directory .* does not exist`,
	"its folder does not exist", "Declare the folder too: a file's parents are not made for it")

// resourceCauses come most telling first.
var resourceCauses = []cause{
	newCause(`No space left|Disk quota exceeded`, "the disk is full", "Free some space"),
	newCause(`Read-only file system`, "the file system is read-only", "Find out why it is mounted read-only"),
	newCause(`Could not get lock|Unable to acquire the dpkg|holding the yum lock`, "another program held the package manager's lock", "Keep runs apart from automatic updates"),
	newCause(`dpkg was interrupted`, "an earlier install was interrupted", "Run `dpkg --configure -a`"),
	newCause(`Unable to locate package|no installation candidate|No match for argument|Nothing to do|Version .* was not found`, "no repository offers it", "Check its name and version, and the repositories"),
	newCause(`unmet dependencies|held broken packages`, "its dependencies cannot be installed", "Install it by hand, to see which"),
	folderMissing,
	newCause(`Could not find (user|group)|invalid (user|group)|(user|group) .* does not exist`, "its user or group does not exist", "Declare the account, or the package that makes it, first"),
	newCause(`Could not retrieve (information|file metadata)|source does not exist`, "its source cannot be fetched", "Check the source's path, and that its server answers"),
	newCause(`Could not find command|command not found|is not qualified`, "its command was not found", "Give the command's full path, or install it first"),
	newCause(`suitable provider|not functional on this host`, "its provider does not work on this host", "Install the provider's program first"),
	newCause(`exceeded timeout|timed out|execution expired`, "it ran out of time", "Find what it waits for, or give it longer"),
	newCause(`Permission denied|Operation not permitted|Access is denied`, "access was denied", "Look for an immutable flag, a security policy, or a mount that squashes root"),
	newCause(`Connection refused|getaddrinfo|Could not resolve|Network is unreachable|Unable to connect`, "a server could not be reached", "Check its name, and the way to it"),
	newCause(`Could not find init script|Unit .* not found`, "no such service is installed", "Install its package first, or correct its name"),
	newCause(`Failed to call refresh|Could not restart`, "its refresh failed", "Restart or run it by hand, to see why"),
	newCause(`Could not start|start for .* failed`, "it did not start", "Start it by hand, to see why"),
	newCause(`returned \d+|non-zero return code`, "its command exited with an error", "Run the command by hand, to see why"),
	newCause(`No such file or directory`, "a file that it needs does not exist", "Declare that file first"),
}

// catalogCauses come most telling first: whatever goes wrong, an agent also says that it has no route left.
var catalogCauses = []cause{
	newCause(`(certificate|CRL) .*(has expired|is expired)|certificate expired`, "a certificate has expired", "Check the clock, then renew the certificate that the log names"),
	newCause(`certificate verify failed|certificate.*(revoked|does not match)|unknown ca|did not match server certificate`, "a certificate was refused", "Check the clock and the server's name, then have a new certificate signed"),
	newCause(`Error 40[13] on SERVER|Forbidden request`, "the server refused this host", "Check the host's certificate, and the server's auth.conf"),
	newCause(`Error (400|500) on SERVER|Evaluation Error|Syntax error`, "the server could not compile it", "Mend the manifest that the log names"),
	newCause(`Connection refused|getaddrinfo|timed out|execution expired|unreachable|No route|No more routes|Error 50[234]`, "the server could not be reached", "Check `puppet config print server`, and that the server is up"),
}

var abortCauses = []cause{
	newCause(`dependency cycle`, "its resources require each other in a circle", "Break the cycle that the log names"),
	newCause(`Parameter .* failed|Validation of .* failed|no parameter named|Invalid (parameter|resource type)`, "a resource is not valid", "Mend the resource that the log names"),
	newCause(`Could not find (dependency|dependent)`, "a resource refers to one that is not declared", "Mend the resource that the log names"),
	newCause(`execution expired`, "it ran past its runtimeout", "Find the resource that hangs"),
}

func causeOf(causes []cause, messages []string) cause {
	for _, c := range causes {
		if slices.ContainsFunc(messages, c.sign.MatchString) {
			return c
		}
	}
	return cause{says: "its message is of no kind that hostmend knows", advice: "Read the message"}
}

func (c cause) fix() []finding.Fix {
	return []finding.Fix{finding.Advice(c.advice, "The run's own message is shown on a terminal, or with --with-logs. The next good run clears this.")}
}

// logLines bounds what is kept of some messages.
func logLines(messages []string) []string {
	const most = 8
	lines := slices.Compact(strings.FieldsFunc(strings.Join(messages, "\n"), func(r rune) bool { return r == '\n' }))
	if len(lines) > most {
		lines = slices.Concat(lines[:most/2], []string{"…"}, lines[len(lines)-most/2:])
	}
	return lines
}

// judgeFault judges the run as a whole.
func (r lastRun) judgeFault(result *finding.Result) {
	var found finding.Finding
	why := causeOf(catalogCauses, r.Errors)
	switch r.Fault {
	case declared.NoFault:
		return
	case declared.UsedCache:
		found = noCatalog.On(string(r.Manager), r.severity(finding.Warning))
		found.Summary = fmt.Sprintf("The last run got no new catalog, and applied its cached one: %s.", why.says)
		found.Actual = r.name() + " applied nothing that was declared since the catalog was cached"
	case declared.NoCatalog:
		found = noCatalog.On(string(r.Manager), r.severity(finding.Error))
		found.Summary = fmt.Sprintf("The last run got no catalog: %s.", why.says)
		found.Actual = r.name() + " applied nothing"
	case declared.Aborted:
		why = causeOf(abortCauses, r.Errors)
		found = failed.On(string(r.Manager), r.severity(finding.Error))
		found.Summary = fmt.Sprintf("The last run gave up: %s.", why.says)
		found.Actual = r.name() + " did not apply all that is declared"
	case declared.Terminated:
		why.advice = "If nobody stopped it and the host was not shut down, find what did"
		found = failed.On(string(r.Manager), finding.Note)
		found.Summary, found.Cause = "The last run was ended by a signal.", terminated
		found.Actual = r.name() + " did not apply all that is declared"
	}
	found.Wrong, found.Log, found.Fixes = finding.Actual, logLines(r.Errors), why.fix()
	result.Found(found)
}

// terminated is the Cause of a run that a signal ended.
const terminated = "run:terminated"

func (r lastRun) judgeFailures(result *finding.Result) {
	var failures []declared.Outcome
	var skipped []declared.Outcome
	for _, o := range r.Outcomes {
		if o.Failed() {
			failures = append(failures, o)
		} else if o.Skipped {
			skipped = append(skipped, o)
		}
	}
	// A manager names the failure only for the first resources that it skips.
	keptBack := map[string][]string{}
	for _, o := range skipped {
		blockers := o.SkippedFor
		if len(failures) == 1 {
			blockers = []string{failures[0].Ref()}
		} else if len(blockers) == 0 {
			blockers = []string{""}
		}
		for _, ref := range blockers {
			keptBack[ref] = append(keptBack[ref], o.Ref())
		}
	}
	for _, o := range failures {
		found := r.failure(o, keptBack[o.Ref()])
		if others := keptBack[""]; len(others) > 0 && len(keptBack[o.Ref()]) > 0 {
			found.Evidence = append(found.Evidence, "Skipped for this or another failure: "+plain.List(others, maxNamed)+".")
		}
		result.Found(found)
	}
}

// maxNamed is how many resources or files one sentence names.
const maxNamed = 5

func (r lastRun) failure(o declared.Outcome, skipped []string) finding.Finding {
	var messages []string
	for _, e := range o.Events {
		if e.Failed {
			messages = append(messages, e.Message)
		}
	}
	why := causeOf(resourceCauses, messages)
	found := failed.On(cmp.Or(o.Ref(), o.Name), r.severity(finding.Error))
	found.Summary = fmt.Sprintf("%s failed in the last run: %s.", o.Clause(), why.says)
	found.Resource, found.Declared, found.Wrong = o.Ref(), o.String(), finding.Actual
	found.Actual, found.Log, found.Fixes = r.name()+" failed on it", logLines(messages), why.fix()
	if len(skipped) > 0 {
		found.Summary += fmt.Sprintf(" That kept back %s.", plain.Count(len(skipped), "other resource"))
		found.Evidence = append(found.Evidence, "Skipped for it: "+plain.List(skipped, maxNamed)+".")
	}
	if o.Within {
		found.Evidence = append(found.Evidence, "It failed on "+o.Name+".")
	}
	if o.Unguarded {
		found.Evidence = append(found.Evidence, "It has no guard, so every run tries it again.")
	}
	switch o.Kind {
	case declared.ServiceKind:
		found.Cause = "service:" + declared.Service{Name: o.Name}.Key()
	case declared.PackageKind:
		found.Cause = "package:" + o.Name
	case declared.FileKind:
		if why.sign == folderMissing.sign && r.exists[folderOf(o.Name)] {
			mended(&found, "the folder is there now")
		}
	}
	return found
}

// mended makes a note of a failure whose cause is seen to be gone.
func mended(found *finding.Finding, now string) {
	found.Severity, found.Wrong = finding.Note, ""
	found.Summary += " But " + now + "."
	found.Fixes = []finding.Fix{finding.Advice("Have the manager run again", "That applies what was skipped, and clears this note.")}
}
