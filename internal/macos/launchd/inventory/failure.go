package inventory

import (
	"context"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/service/failure"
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
