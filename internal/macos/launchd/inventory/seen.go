package inventory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// An OwnCheck is the answer of a declared status command, or of a search through ps.
type OwnCheck struct {
	// Says is empty if Err is why the check could not be repeated.
	Says declared.Ensure
	Err  error
	// How is "the pattern matches no line of `ps`", or the like.
	How string
	// FoundDaemon says that what it found is the service itself, as far as can be told.
	FoundDaemon bool
}

// ErrNeedsUnguarded is why a status command was not run.
var ErrNeedsUnguarded = errors.New("its status command was not run, as macOS cannot hold back what it might change")

// ListCommand is a status command that asks launchd for a whole label.
func ListCommand(label string) string { return quote.Shell(launchd.Program, "list", label) }

func (r *reader) repeatOwnChecks(ctx context.Context) {
	checked := r.jobsWhere(func(j *Job) bool {
		return j.In == r.System && j.Declared.Ensure != "" && j.Declared.HasOwnCheck()
	})
	host.Each(checked, AtOnce, func(j *Job) {
		var check OwnCheck
		switch d := j.Declared; {
		case d.Opaque:
			check.Err = errors.New("its status command or pattern is Sensitive or Deferred, so the manager's check cannot be repeated")
		case d.Status != "":
			check = r.runStatus(ctx, j)
		default:
			check = r.searchProcesses(j)
		}
		j.OwnCheck = &check
	})
}

func runningIf(yes bool) declared.Ensure {
	if yes {
		return declared.Running
	}
	return declared.Stopped
}

func (r *reader) runStatus(ctx context.Context, j *Job) OwnCheck {
	d := j.Declared
	switch {
	case d.Status == ListCommand(j.Label), "/bin/"+d.Status == ListCommand(j.Label):
		return OwnCheck{Says: runningIf(j.Loaded), How: "its status command asks `launchctl list`"}
	case !r.Unguarded:
		return OwnCheck{Err: ErrNeedsUnguarded}
	case d.StatusFrom == "" || d.Trust == declared.Hearsay:
		return OwnCheck{Err: errors.New("its status command comes from no file that root alone can write, and is never run")}
	}
	if err := r.Host.Files.Trusted(d.StatusFrom); err != nil {
		return OwnCheck{Err: fmt.Errorf("its status command was not run: %w", err)}
	}
	answer, err := r.Host.Query(ctx, "/bin/sh", "-c", d.Status)
	if err != nil {
		return OwnCheck{Err: fmt.Errorf("its status command: %w", err)}
	}
	return OwnCheck{
		Says: runningIf(answer.Code == 0), How: fmt.Sprintf("its status command exits %d", answer.Code),
		FoundDaemon: answer.Code == 0 && j.File == nil,
	}
}

func (r *reader) searchProcesses(j *Job) OwnCheck {
	search := managers.Of(j.Declared.Manager).Check(j.Declared.Service, false).Search
	if search == nil {
		return OwnCheck{Err: errors.New("how its manager checks it without a status is not known")}
	}
	pattern, err := regexp.Compile(search.Pattern)
	if err != nil { // the error would quote it
		return OwnCheck{Err: errors.New("its pattern uses a part of Ruby's regular expressions that Go's lack")}
	}
	table, err := r.Processes()
	if err != nil {
		return OwnCheck{Err: err}
	}
	// This scan's own command line may name the service.
	self, _ := table.Get(r.Host.Self.PID)
	ours := append(slices.Collect(table.Ancestors(self)), self)
	matches := func(command string) bool { return pattern.MatchString(psColumns + command) }

	check := OwnCheck{Says: declared.Stopped, How: "the pattern matches no line of `ps`"}
	if slices.ContainsFunc(search.OwnRuns, matches) {
		check = OwnCheck{Says: declared.Running, How: "the pattern matches the manager's own command line"}
	}
	for _, p := range table.All() {
		if !matches(strings.Join(p.Args, " ")) || slices.ContainsFunc(ours, func(o host.Process) bool { return o.PID == p.PID }) {
			continue
		}
		check = OwnCheck{Says: declared.Running, How: fmt.Sprintf("the pattern matches PID %d, %s", p.PID, daemon.Describe(p))}
		if check.FoundDaemon = j.File == nil || p.Exe == j.File.Program || slices.Index(p.Args, j.File.Program) == 0; check.FoundDaemon {
			break
		}
	}
	if check.Says == declared.Stopped && !r.Host.Self.Privileged {
		return OwnCheck{Err: fmt.Errorf("other users' command lines cannot be searched for its pattern: %w", fs.ErrPermission)}
	}
	return check
}

// psColumns stand before the command in each line of `ps auxwww`.
const psColumns = "root 0 0.0 0.0 0 0 ?? Ss 0:00 0:00.00 "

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
