package inventory

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// LogEnd returns the last lines of a job's error log, if that was written after since.
// A user can name any file as their agent's log, so it is read only if the job file's author could read it.
func (d Disk) LogEnd(job launchd.Job, author int, since time.Time) []string {
	log := job.ErrorLog()
	info, err := d.Host.Files.Stat(log)
	if log == "" || err != nil || info.ModTime().Before(since) {
		return nil
	}
	owner, _ := host.OwnerOf(info)
	if readable := author == 0 || owner.UID == author || info.Mode()&0o004 != 0; !readable || d.MayOpen(log) != nil {
		return nil
	}
	const oneRun = 20 // launchd appends, so the file holds earlier runs too
	lines := failure.Tail(d.Host, log)
	return lines[max(len(lines)-oneRun, 0):]
}

// Attempt describes the starts of a job file that came after some time.
func (d Disk) Attempt(job launchd.Job, file string, since time.Time) failure.Attempt {
	a := failure.Attempt{
		Name: job.Label, Program: d.shown(job.Program), CommandLine: job.CommandLine, Definition: []string{file},
		Folder: job.WorkingDirectory, Log: d.LogEnd(job, d.OwnerOf(file).UID, since), MayOpen: d.MayOpen,
	}
	if job.Launch.Script != "" {
		a.Definition = append(a.Definition, job.Launch.Script)
	}
	if info, err := d.Host.Files.Stat(job.ErrorLog()); err == nil && len(a.Log) > 0 {
		a.Ended = info.ModTime() // launchd tells no times
	}
	return a
}

// diagnose finds the cause for each job that has failed, and what has changed lately.
func (r *reader) diagnose(ctx context.Context, state *declared.State) {
	spawns := sync.OnceValues(func() (map[string]launchd.Spawn, error) { return r.readSpawns(ctx) })
	var booted time.Time
	if table, err := r.Processes(); err == nil && table.Uptime > 0 {
		booted = r.Host.Clock.Now().Add(-table.Uptime)
	}
	host.Each(r.jobsWhere((*Job).hasFailed), AtOnce, func(j *Job) {
		if j.State() == SpawnFailed || j.Status < 0 { // with any other status, its program ran
			all, err := spawns()
			j.Spawn, j.SpawnErr = all[j.String()], err
		}
		attempt := failure.Attempt{MayOpen: r.MayOpen}
		if f := j.File; f != nil {
			since := booted // an older log is not the last run's
			if j.Service != nil && j.Service.Waiting() && !f.Throttled {
				since = r.Host.Clock.Now().Add(-time.Hour)
			}
			attempt = r.Attempt(f.Job, f.Path, since)
		}
		attempt.Declared, attempt.Booted = state, booted
		j.Failure = failure.Diagnose(r.Host, r.Listeners, attempt)
		if cause, found := spawnFailure(j); found {
			cause.Changes = j.Failure.Changes
			j.Failure = cause
		}
	})
}

func (j *Job) hasFailed() bool { return j.State().Failed() || j.LastRunFailed() }

// readSpawns reads the end of launchd's own log, which has a dozen lines for every process on the Mac.
func (r *reader) readSpawns(ctx context.Context) (map[string]launchd.Spawn, error) {
	const limit = 2 << 20
	return inspect(ctx, r.Disk, r.Host.System(launchd.LogFile), func(file host.File) (map[string]launchd.Spawn, error) {
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		end, err := io.ReadAll(io.NewSectionReader(file, max(info.Size()-limit, 0), limit))
		return launchd.ParseLog(string(end)), err
	})
}

// spawnErrors has the errors with which a spawn fails, by Darwin's numbers and launchd's own.
var spawnErrors = map[launchd.Code]struct {
	because        finding.Because
	reason, advice string
}{
	1: {finding.PermissionDenied, "macOS does not permit it",
		"Keep the job's files out of protected folders, and lift any quarantine"},
	2: {finding.ProgramMissing, "it is missing", "Install it again"},
	8: {finding.ProgramMissing, "it is neither a program nor a script that starts with #!",
		"Install it again, or give it a #! line"},
	13: {finding.PermissionDenied, "permission is denied",
		"Give the job's user access to its program, working folder and logs"},
	86:  {finding.ProgramMissing, "it is built for another processor", "Install a build for this Mac, or Rosetta"},
	111: {finding.ProgramMissing, "it is missing, or is not executable", "Install it again"},
}

// spawnFailure is the cause where the program never got to run, so that its own log is of an earlier time.
func spawnFailure(j *Job) (cause failure.Cause, found bool) {
	switch known, isKnown := spawnErrors[j.Spawn.Code]; {
	case j.BadSignature():
		cause = failure.Cause{
			Because: finding.PermissionDenied,
			Clause:  "macOS ends its program because of its code signature or a launch constraint",
			Advice: finding.Advice("Install a validly signed program as a new file, then load the job again",
				"This happens once a program has been overwritten in place or signed anew. launchd holds a job to the "+
					"signature that it was loaded with, so a kickstart is not enough."),
		}
		if j.File != nil {
			cause.Advice = cause.Advice.WithSnippet("sh",
				quote.Shell("codesign", "--verify", "--strict", "-v", j.File.ShownProgram))
		}
	case isKnown:
		cause = failure.Cause{
			Because: known.because,
			Clause:  fmt.Sprintf("launchd's log says that it cannot %s, as %s", j.Spawn.Step, known.reason),
			Advice: finding.Advice(known.advice, "Then have launchd try again:").
				WithSnippet("sh", quote.Shell(launchd.Program, "kickstart", j.String())),
			// A file that is still missing is seen as such, and needs no log.
			Over: j.File != nil && (j.Spawn.Code == 2 || j.Spawn.Code == 111),
			// While launchd keeps trying, its log is as good as a test.
			Untested: j.Service == nil || !j.Service.Waiting(),
		}
	case j.Spawn.Refusal != "":
		cause.Because = finding.UnknownCause
	default:
		return cause, false
	}
	if j.Spawn.Refusal != "" {
		cause.Log, cause.Said = []string{j.Spawn.Refusal}, j.Spawn.Refusal
	}
	return cause, true
}
