package failure

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// This file reads what only the kernel's log says: kills for memory, and a security module's denials.

var (
	// memoryKill is the summary line of mm/oom_kill.c, since Linux 4.19. An older kernel names only the process.
	memoryKill = lazy.Regexp(`oom-kill:.*(?:oom_memcg=([^,]*)|global_oom),task_memcg=([^,]*),task=.*,pid=(\d+)`)
	auditTime  = lazy.Regexp(`audit\((\d+)\.`)
	auditField = lazy.Regexp(`\b(\w+)="?([^"\s]*)`)
)

// lastMoments is how long before a service's end the kernel may have caused it.
const lastMoments = 10 * time.Second

// kernelTells looks at the last moments of the attempt, the latest line first.
func (q inquiry) kernelTells() (Cause, bool) {
	lines := q.kernelLog()
	for _, line := range slices.Backward(lines) {
		if cause, ok := q.killedForMemory(line); ok {
			return cause, true
		}
		if cause, ok := q.confined(line); ok {
			return cause, true
		}
	}
	killed := fmt.Sprintf("Killed process %d ", q.PID)
	return said(reason.NoMemory), strings.Contains(strings.Join(lines, "\n"), killed)
}

func (q inquiry) kernelLog() (lines []string) {
	if q.host.OS != "linux" || q.Began.IsZero() {
		return nil
	}
	until := cmp.Or(q.Ended, q.host.Clock.Now()).Unix() + 1
	since := max(q.Began.Unix(), cmp.Or(q.Ended, q.Began).Add(-lastMoments).Unix()) - 1
	if !q.absent(q.host.System("/run/systemd/system")) {
		answer, _ := q.host.Query(context.Background(), "journalctl", // unread, it tells nothing
			"--boot", "--output=cat", "--quiet", "--no-pager", "--lines=5000",
			fmt.Sprint("--since=@", since), fmt.Sprint("--until=@", until+1), "_TRANSPORT=kernel", "_TRANSPORT=audit")
		lines = strings.Split(string(answer.Stdout), "\n")
	}
	for _, file := range []string{"/var/log/kern.log", "/var/log/audit/audit.log"} {
		for _, line := range Tail(q.host, q.host.System(file)) {
			if at, _ := strconv.ParseInt(cmp.Or(captured(auditTime, line)...), 10, 64); since <= at && at <= until {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func (q inquiry) killedForMemory(line string) (Cause, bool) {
	field := memoryKill().FindStringSubmatch(line)
	if field == nil {
		return Cause{}, false
	}
	limited, victim, unit := path.Base(field[1]), field[2], q.Name+".service"
	cause := because(finding.OutOfMemory, "the kernel killed it because the host ran out of memory",
		"Find what used up the host's memory",
		"The kernel does not always pick the process that is at fault. Its log lists them all.")
	if field[1] != "" {
		limit := "the memory limit of " + limited
		if limited == unit {
			limit = "its own MemoryMax="
		}
		cause = because(finding.OutOfMemory, "the kernel killed it at "+limit,
			"Raise "+limit+", or have it ask for less", "")
	}
	cause.Advice = cause.Advice.WithSnippet("sh", "journalctl --dmesg | grep -i -B40 'killed process'")
	return cause.untested(), host.UnitOf(victim) == unit || field[3] == strconv.Itoa(q.PID)
}

// confined takes a denial for the cause only if it is of the service's program, and its own log speaks of it too.
// Most confined daemons are denied things that they can do without.
func (q inquiry) confined(line string) (Cause, bool) {
	if !reason.Confined.In(line) || strings.Contains(line, "permissive=1") {
		return Cause{}, false
	}
	field := map[string]string{}
	for _, match := range auditField().FindAllStringSubmatch(line, -1) {
		field[match[1]] = match[2]
	}
	const commLength = 15
	ours := field["pid"] == strconv.Itoa(q.PID) || slices.ContainsFunc(q.setup.Names(), func(name string) bool {
		return field["comm"] != "" && strings.HasPrefix(field["comm"], name[:min(len(name), commLength)])
	})
	object := cmp.Or(field["path"], field["name"], field["src"])
	complained := slices.ContainsFunc(q.said, func(said string) bool {
		if file := q.placeIn(said); file != "" {
			return object != "" && strings.Contains(said+" "+file, path.Base(object))
		}
		return reason.Denied.In(said)
	})
	cause := said(reason.Confined)
	if field["profile"] != "" {
		object = cmp.Or(object, field["capname"], field["operation"])
		cause.Clause = "AppArmor's profile " + field["profile"] + " denies it " + object
		cause.Advice.Title = "Allow that in the profile, under /etc/apparmor.d, and reload it"
	} else {
		cause.Clause = fmt.Sprintf("SELinux denies it %s %s, labelled %s", field["tclass"], object, field["tcontext"])
		cause.Advice = cause.Advice.WithSnippet("sh", "ausearch -m avc -ts today | audit2why")
	}
	return cause, ours && complained
}
