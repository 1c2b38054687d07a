package launchdtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
)

// This file has what the stand-in launchctl prints.

// subdomains has a user's domain under the system's, and their desktop's under that.
func (l *Launchd) subdomains(parent launchd.Domain) string {
	children := []string{"pid/312"}
	for domain := range l.domains {
		kind, uid, _ := strings.Cut(string(domain), "/")
		if above := map[string]string{"user": "system", "gui": "user/" + uid}; above[kind] == string(parent) {
			children = append(children, string(domain))
		}
	}
	return "\t\t" + strings.Join(children, "\n\t\t") + "\n"
}

func rows(jobs map[string]*Loaded, noPID string) string {
	var text strings.Builder
	for _, label := range slices.Sorted(maps.Keys(jobs)) {
		pid := noPID
		if jobs[label].PID > 0 {
			pid = fmt.Sprint(jobs[label].PID)
		}
		fmt.Fprintf(&text, "%s\t%d\t%s\n", pid, jobs[label].Status, label)
	}
	return text.String()
}

func (l *Launchd) printDisabled(overrides launchd.Overrides) host.Answer {
	if len(overrides) == 0 {
		return Says("disabled services = (no disabled services)\n")
	}
	var text strings.Builder
	for label, disabled := range overrides {
		state := word(disabled)
		if l.OldWording {
			state = fmt.Sprint(disabled)
		}
		fmt.Fprintf(&text, "\t\t\"%s\" => %s\n", label, state)
	}
	return Says("\n\tdisabled services = {\n" + text.String() + "\t}\n")
}

// Secret is in the environment of every job that the stand-in prints.
const Secret = "hunter2"

func (job *Loaded) print(target launchd.Target) host.Answer {
	state := "not running"
	if job.PID > 0 {
		state = fmt.Sprintf("running\n\tpid = %d", job.PID)
	} else if job.Waiting {
		state = "spawn scheduled"
	}
	if job.SpawnFailed {
		state += "\n\tjob state = spawn failed"
	}
	exit := fmt.Sprint("last exit code = ", job.Status)
	switch {
	case job.Status == 78:
		exit += ": EX_CONFIG"
	case job.Status < 0:
		exit = fmt.Sprint("last terminating signal = Some signal: ", -job.Status)
	case job.Runs == 0, job.Status == 0 && job.Runs == 1 && job.PID > 0:
		exit = "last exit code = (never exited)"
	}
	if job.interval != nil {
		exit += fmt.Sprintf("\n\trun interval = %d seconds", job.interval)
	}
	return Says(fmt.Sprintf(`%s = {
	path = %s
	state = %s
	program = %s
	arguments = {
		%s
	}
	environment = {
		TOKEN => %s
	}
	runs = %d
	%s
	resource coalition = {
		state = active
	}
	properties = inferred program
}
`, target, job.Path, state, job.program, strings.Join(job.arguments, "\n\t\t"), Secret, job.Runs, exit))
}
