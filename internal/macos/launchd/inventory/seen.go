package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/service/check"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// An OwnCheck is the answer of a declared status command, or of a search through ps.
type OwnCheck struct {
	check.Answer
	// FoundDaemon says that what it found is the service itself, as far as can be told.
	FoundDaemon bool
}

// ListCommand is a status command that asks launchd for a whole label.
func ListCommand(label string) string { return quote.Shell(launchd.Program, "list", label) }

func (r *reader) repeatOwnChecks(ctx context.Context, checker *check.Checker) {
	checked := r.jobsWhere(func(j *Job) bool {
		return j.In == r.System && j.Declared.Ensure != "" && j.Declared.HasOwnCheck()
	})
	host.Each(checked, AtOnce, func(j *Job) { j.OwnCheck = new(r.ownCheck(ctx, checker, j)) })
}

func (r *reader) ownCheck(ctx context.Context, checker *check.Checker, j *Job) (own OwnCheck) {
	d := j.Declared.Service
	if d.Status == ListCommand(j.Label) || "/bin/"+d.Status == ListCommand(j.Label) {
		if own.Says, own.How = declared.Stopped, "its status command asks `launchctl list`"; j.Loaded {
			own.Says = declared.Running
		}
		return own
	}
	answer := checker.Repeat(ctx, &d, managers.Of(d.Manager).Check(d, false), r.Processes)
	if answer == nil {
		own.Err = errors.New("hostmend does not know how its manager checks a service with no status command")
		return own
	}
	if own.Answer = *answer; j.File != nil {
		own.FoundDaemon = slices.ContainsFunc(own.Matches, func(p host.Process) bool {
			return p.Exe == j.File.Program || slices.Index(p.Args, j.File.Program) == 0
		})
		return own
	}
	own.FoundDaemon = len(own.Daemons) > 0 || own.Command.ByCode() == declared.Running
	if !own.FoundDaemon && !j.Loaded {
		own.Err = cmp.Or(own.Err, own.Doubt)
	}
	return own
}

// Seen gives the account of the manager's own check; "" where that is not known.
// With no manager it is Puppet's, which is `launchctl list`.
func (j *Job) Seen() string {
	switch traits := j.Declared.Traits(); {
	case traits.FindsJobByFile:
		return j.seenByFile()
	case j.Domain == launchd.System && (traits.ListsLaunchd || traits.Name == ""):
		return j.seenByLabel()
	}
	return ""
}

// seenByLabel follows Puppet's launchd provider: "running" is a label in `launchctl
// list`, and "enabled" is read from the store on disk and then from the job file.
func (j *Job) seenByLabel() string {
	var words []string
	switch {
	case j.OwnCheck != nil && j.OwnCheck.Err == nil:
		words = append(words, fmt.Sprintf("%s: %s", j.OwnCheck.Says, j.OwnCheck.How))
	case j.Declared.HasOwnCheck():
		words = append(words, "unknown: it has a check of its own")
	case j.LabelHasSpace():
		words = append(words, "stopped: Puppet reads only the label's last word in `launchctl list`")
	case j.Loaded:
		words = append(words, "running: it is in `launchctl list`")
	case !j.Indexed():
		return "no such service: Puppet finds no job file with this label"
	case j.Reachable():
		words = append(words, "stopped: it is not in `launchctl list`")
	}
	switch {
	case !j.Indexed():
		words = append(words, "disabled, as Puppet finds no job file with this label")
	case j.In.Disk == nil:
	case j.In.Disk.Disables(j.Label, j.File.Indexed.Disabled || j.File.Indexed.Conditional):
		words = append(words, "disabled, by the files on disk")
	default:
		words = append(words, "enabled, by the files on disk")
	}
	return strings.Join(words, "; ")
}

// Indexed reports whether a manager that goes by labels finds a file for j.
func (j *Job) Indexed() bool { return j.File != nil && j.File.Indexed != nil }

// LabelHasSpace reports whether Puppet would overlook a loaded job in `launchctl list`.
func (j *Job) LabelHasSpace() bool {
	asksLaunchd := !j.Declared.HasOwnCheck() && !j.Declared.TitleOnly
	listed := j.Loaded && j.Domain == launchd.System
	return asksLaunchd && listed && strings.Contains(j.Label, " ")
}

// FileMisnamed reports whether a manager that finds a job by its file's name finds none for j.
func (j *Job) FileMisnamed() bool {
	named := func(f *File) bool {
		return f.loadable() && (f.Stem() == j.Label || f.Stem()+".plist" == j.Declared.JobFile)
	}
	return j.Declared.Traits().FindsJobByFile && j.File != nil && !slices.ContainsFunc(append([]*File{j.File}, j.File.Rivals...), named)
}

// seenByFile follows Ansible's launchd module. It needs NAME.plist, and then reads
// the PID and status of NAME in `launchctl list`.
func (j *Job) seenByFile() string {
	manager := string(j.Declared.Manager)
	switch {
	case j.File == nil:
		return "no such service: " + manager + " needs a job whose file and label both have this name"
	case j.FileMisnamed():
		return fmt.Sprintf("no such service: %s finds no %s.plist", manager, j.Label)
	case !j.Reachable():
		return ""
	case !j.Loaded:
		return "unloaded: it is not in `launchctl list`"
	case !slices.Contains([]launchd.Status{0, -2, -3, -9, -15}, j.Status):
		return fmt.Sprintf("unknown: its last status in `launchctl list` is %d, so %s reloads it", j.Status, manager)
	case j.PID > 0:
		return "started: it has a PID in `launchctl list`"
	}
	return "stopped: it has no PID in `launchctl list`"
}
