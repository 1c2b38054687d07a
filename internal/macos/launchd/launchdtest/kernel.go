package launchdtest

import (
	"path"
	"time"

	"github.com/hostmend/hostmend/internal/host"
)

// A kernel knows the processes of the stand-in's jobs, and no others.
type kernel struct {
	host.Kernel
	*Launchd
}

func (k kernel) Processes() (*host.Processes, error) {
	return host.NewProcesses(k.processes(func(pid int) bool { return pid > 0 })...), nil
}

func (k kernel) Process(pid int) (host.Process, error) {
	if found := k.processes(func(other int) bool { return other == pid && pid > 0 }); len(found) > 0 {
		return found[0], nil
	}
	return host.Process{}, host.ErrGone
}

func (k kernel) processes(wanted func(pid int) bool) (all []host.Process) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, jobs := range k.domains {
		for _, job := range jobs {
			if dead := !job.dies.IsZero() && !time.Now().Before(job.dies); !dead && wanted(job.PID) {
				all = append(all, host.Process{
					PID: job.PID, Parent: 1, Name: path.Base(job.program), Exe: job.program, Args: job.arguments,
					Age: time.Since(job.Started),
				})
			}
		}
	}
	return all
}
