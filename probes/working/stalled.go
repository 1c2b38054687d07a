package working

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// This file finds services that stand still.

const (
	// longestStop is more than any stop should take.
	longestStop = 15 * time.Minute
	// snapshot is how long a backup may keep a service frozen, and longestTurn how long a slow one may take no client.
	snapshot, longestTurn = 2 * time.Second, 5 * time.Second
)

// lasts reports whether something holds at each look for a while, or for half the time limit.
func (l *look) lasts(ctx context.Context, while time.Duration, holds func() bool) bool {
	const looks = 5
	for range looks {
		if !holds() || l.host.Clock.Sleep(ctx, min(while, l.host.Timeout/2)/looks) != nil {
			return false
		}
	}
	return holds()
}

func (l *look) frozen(ctx context.Context) bool {
	pid := l.family[0].PID
	if !l.workings[0].Frozen || !l.lasts(ctx, snapshot, func() bool { return l.host.Workings(pid).Frozen }) {
		return false
	}
	found := l.begin(frozen, finding.Error)
	found.Summary = l.svc.Title + " counts as running, but its control group is frozen, so it does no work."
	found.Wrong = finding.Seen
	// systemd thaws only what it has frozen itself.
	thaw := "echo 0 >" + quote.Shell("/sys/fs/cgroup"+l.host.Kernel.Cgroup(pid)+"/cgroup.freeze")
	if l.svc.Unit.Found() {
		thaw = quote.Shell("systemctl", "thaw", "--", l.svc.Unit.ID) + "; " + thaw
	}
	advice := finding.Advice("Thaw it, unless somebody is holding it on purpose", "")
	found.Fixes = []finding.Fix{advice.WithSnippet("sh", thaw)}
	l.report(found)
	return true
}

func (l *look) stopHangs() {
	unit := l.svc.Unit
	if !unit.Found() || unit.ActiveState != "deactivating" || l.survey.Table == nil {
		return
	}
	began := max(unit.Left, unit.Changed)
	if unit.Left > unit.Entered {
		began = unit.Left
	}
	stopping := l.survey.Table.Uptime - began
	if began == 0 || stopping < longestStop {
		return
	}
	found := l.begin(stopHangs, finding.Error)
	found.Summary = fmt.Sprintf("%s has been stopping for %s, and nothing can start it until that ends.",
		l.svc.Title, plain.Roughly(stopping))
	found.Actual = "the unit is " + unit.State()
	advise(&found, "See what keeps it from ending",
		"It may be unable to save its data, as on a full disk. Killing it would lose what it has not saved.",
		"systemctl", "status", "--", unit.ID)
	l.report(found)
}

func (l *look) notAccepting(ctx context.Context) {
	for _, listener := range l.survey.Listening(l.svc) {
		if len(listener.Waiting) == 0 {
			continue
		}
		limit := l.spentLimit(listener.PIDs)
		if limit == 0 && !l.queueFull(ctx, listener) {
			continue
		}
		used := l.processorTime(listener.PIDs)
		if !l.lasts(ctx, longestTurn, func() bool { return l.stillWaiting(listener) }) {
			continue
		}
		found := l.begin(notAccepting, finding.Error)
		found.Summary = fmt.Sprintf("%s takes no more connections on %s: ", l.svc.Title, listener)
		found.Wrong = finding.Seen
		switch {
		case limit > 0:
			found.Summary += fmt.Sprintf("it is out of file descriptors, with all %d in use.", limit)
			advise(&found, "Raise its limit on open files, or find what it fails to close",
				"The limit is LimitNOFILE= in a unit, and `ulimit -n` in an init script.")
		case l.processorTime(listener.PIDs)-used > longestTurn/20:
			continue // it is busy
		default:
			found.Summary += "its listen queue is full and does not move, while it does next to nothing."
			advise(&found, "See what it is waiting for",
				"It may be deadlocked, or all its workers may be waiting for a server or a disk.")
		}
		found.Fixes = append(found.Fixes, l.restart("That cuts its connections, and the fault may return."))
		l.report(found)
		return
	}
}

// spentLimit returns the limit on descriptors that one of some processes has reached; 0 if none has.
func (l *look) spentLimit(pids []int) int {
	for _, pid := range pids {
		if w := l.host.Workings(pid); w.DescriptorLimit > 0 && w.Descriptors >= w.DescriptorLimit {
			return w.DescriptorLimit
		}
	}
	return 0
}

// queueFull asks ss(8), since /proc does not give the length that a queue may have. Without ss, none is full.
func (l *look) queueFull(ctx context.Context, listener host.Listener) bool {
	answer, _ := l.host.Query(ctx, "ss", "-ltn", fmt.Sprintf("sport = :%d", listener.Address.Port()))
	for line := range strings.Lines(string(answer.Stdout)) {
		if field := strings.Fields(line); len(field) > 2 && field[0] == "LISTEN" {
			queued, _ := strconv.Atoi(field[1])
			if room, _ := strconv.Atoi(field[2]); queued > room {
				return true
			}
		}
	}
	return false
}

// stillWaiting reports whether not one of the clients in a queue has been accepted.
func (l *look) stillWaiting(before host.Listener) bool {
	listeners, _ := l.host.Listeners()
	return slices.ContainsFunc(listeners, func(now host.Listener) bool {
		gone := func(client netip.AddrPort) bool { return !slices.Contains(now.Waiting, client) }
		return now.String() == before.String() && !slices.ContainsFunc(before.Waiting, gone)
	})
}

// processorTime returns what the service, and the others that hold one of its sockets, have used by now.
func (l *look) processorTime(holders []int) (total time.Duration) {
	pids := slices.Clone(holders)
	for _, p := range l.family {
		pids = append(pids, p.PID)
	}
	for _, pid := range slices.Compact(slices.Sorted(slices.Values(pids))) {
		p, _ := l.host.Process(pid)
		total += p.CPU
	}
	return total
}

// awaitWarmUp waits, after a fix has started a service, while that listens nowhere and is still
// hard at work: a JVM binds its ports only after many seconds. It reports whether it has waited.
func (l *look) awaitWarmUp(ctx context.Context) (waited bool) {
	const longest, interval = 30 * time.Second, time.Second
	l.family = l.survey.Family(l.svc)
	for used := time.Duration(0); l.host.Since(l.survey.Started(l.svc)) < longest; waited = true {
		listeners, _ := l.host.Listeners()
		before := used
		if used = l.processorTime(nil); used-before < interval/10 || slices.ContainsFunc(listeners, l.holds) {
			break
		}
		if l.host.Clock.Sleep(ctx, interval) != nil {
			break
		}
	}
	return waited
}
