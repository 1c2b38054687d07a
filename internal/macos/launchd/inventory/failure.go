package inventory

import (
	"context"
	"sync"
	"time"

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

// diagnose finds the cause for each job that has failed.
func (r *reader) diagnose(ctx context.Context) {
	spawns := sync.OnceValues(func() (map[string]launchd.Spawn, error) { return r.readSpawns(ctx) })
	host.Each(r.jobsWhere(func(j *Job) bool { return j.State().Failed() || j.LastRunFailed() }), AtOnce, func(j *Job) {
		if j.State() == SpawnFailed || j.Status < 0 { // with any other status, its program ran
			all, err := spawns()
			j.Spawn, j.SpawnErr = all[j.String()], err
		}
		if cause, found := spawnFailure(j); found {
			j.Failure = cause
			return
		}
		attempt := failure.Attempt{MayOpen: r.MayOpen}
		if f := j.File; f != nil {
			attempt.Folder, attempt.Log = f.WorkingDirectory, r.LogEnd(f.Job, f.Owner.UID, r.lastStartedAfter(j))
		}
		j.Failure = failure.Diagnose(r.Host, r.Listeners, attempt)
	})
}

// lastStartedAfter keeps an old log from being taken for the last run's. launchd tells no times.
func (r *reader) lastStartedAfter(j *Job) time.Time {
	if j.Service != nil && j.Service.Waiting() && !j.File.Throttled {
		return r.Host.Clock.Now().Add(-time.Hour)
	}
	if table, err := r.Processes(); err == nil && table.Uptime > 0 {
		return r.Host.Clock.Now().Add(-table.Uptime)
	}
	return time.Time{}
}
