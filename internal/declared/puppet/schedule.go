package puppet

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

const day = 24 * time.Hour

// cronPlaces are where cron keeps its tables, and its scripts with how often they run.
var cronPlaces = []struct {
	name  string
	every time.Duration
}{
	{name: "/etc/crontab"}, {name: "/etc/cron.d/"}, {name: "/var/spool/cron/crontabs/root"}, {name: "/var/spool/cron/root"},
	{"/etc/cron.hourly/", time.Hour}, {"/etc/cron.daily/", day},
}

var (
	agentCommand = lazy.Regexp(`^[^#]*?\b(?:puppet['"]? +agent|puppetd)\b([^#;|&]*)`)
	// Debian's cron passes over any other name, such as puppet.disabled or puppet.dpkg-old.
	cronName = lazy.Regexp(`^[\w-]+$`)
)

// CronJobs returns the entries of cron that run the agent.
func CronJobs(h *host.Host, agent *declared.Agent) (jobs []declared.CronJob) {
	for _, place := range cronPlaces {
		files := []string{h.System(place.name)}
		if strings.HasSuffix(place.name, "/") {
			entries, _ := h.Files.ReadDir(path.Clean(files[0])) // a host need not have cron
			files = nil
			for _, entry := range entries {
				if cronName().MatchString(entry.Name()) {
					files = append(files, h.System(place.name+entry.Name()))
				}
			}
		}
		for _, file := range files {
			data, _ := h.Files.ReadFile(file, maxSettings) // what cannot be read is not known to start a run
			for i, line := range strings.Split(string(data), "\n") {
				if job, ok := cronJob(line, place.every, agent); ok {
					job.File, job.Line = file, i+1
					jobs = append(jobs, job)
				}
			}
		}
	}
	return jobs
}

func cronJob(line string, every time.Duration, agent *declared.Agent) (declared.CronJob, bool) {
	m := agentCommand().FindStringSubmatch(line)
	if m == nil {
		return declared.CronJob{}, false
	}
	has := func(flags ...string) bool {
		return slices.ContainsFunc(strings.Fields(m[1]), func(word string) bool {
			flag, _, _ := strings.Cut(strings.Trim(word, `'"`), "=")
			return slices.Contains(flags, flag)
		})
	}
	if every == 0 {
		every = cronInterval(strings.Fields(line))
	}
	foreground := has("--no-daemonize", "--test", "-t") || agent.Foreground && !has("--daemonize", "-D")
	job := declared.CronJob{Every: every, TakesPidfile: has("--onetime", "-o") && !foreground && !has("--pidfile")}
	return job, !has("--enable", "--disable", "--configprint", "--fingerprint")
}

// cronInterval returns a time within which an entry is sure to run; 0 if it does not recur.
func cronInterval(field []string) time.Duration {
	if strings.HasPrefix(field[0], "@") {
		return map[string]time.Duration{"@hourly": time.Hour, "@daily": day, "@midnight": day, "@weekly": 7 * day}[field[0]]
	}
	// step is the N of "*/N", or else all of a cycle.
	step := func(text string, cycle int) time.Duration {
		if n, err := strconv.Atoi(strings.TrimPrefix(text, "*/")); err == nil && strings.HasPrefix(text, "*/") && n > 0 {
			return time.Duration(min(n, cycle))
		}
		return time.Duration(cycle)
	}
	switch {
	case len(field) < 6, field[2] != "*", field[3] != "*":
		return 0
	case field[4] != "*":
		return 7 * day
	case field[1] != "*":
		return step(field[1], 24) * time.Hour
	case strings.Contains(field[0], ","):
		return 30 * time.Minute // on average, at most
	}
	return step(field[0], 60) * time.Minute
}
