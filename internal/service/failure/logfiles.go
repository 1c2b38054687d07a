package failure

import (
	"cmp"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

// ownLog returns what the daemon wrote to its log files during the attempt. Many
// say nothing elsewhere once they have read their configuration.
func (q inquiry) ownLog() (lines []string) {
	began := q.Began.Truncate(time.Second) // as a log's times are
	for _, file := range q.setup.Logs {
		info, err := q.host.Files.Stat(file)
		if err != nil || began.IsZero() || info.ModTime().Before(began.Add(-time.Second)) || q.writtenLater(info) {
			continue
		}
		if q.MayOpen == nil || q.MayOpen(file) == nil {
			lines = append(lines, within(Tail(q.host, file), max(info.ModTime().Sub(began), 0))...)
		}
	}
	return lines
}

// writtenLater reports whether a log's last lines are those of something else, such as a start by hand, and
// not of the next run in a loop of restarts.
func (q inquiry) writtenLater(log fs.FileInfo) bool {
	return !q.Ended.IsZero() && log.ModTime().Sub(q.Ended) > 10*time.Minute
}

var timeOfDay = lazy.Regexp(`^\d{10}\b|\d?\d:\d\d:\d\d`)

// within returns the lines that were written at most span before the last. It
// compares the log's times only with each other, since their zone is unknown.
func within(lines []string, span time.Duration) []string {
	const day, oneAttempt = 24 * time.Hour, 8
	var end time.Time
	first := max(len(lines)-oneAttempt, 0) // for a log without times
	for i, line := range slices.Backward(lines) {
		stamp := timeOfDay().FindString(line)
		at, err := time.Parse(time.TimeOnly, stamp)
		if seconds, notEpoch := strconv.ParseInt(stamp, 10, 64); notEpoch == nil {
			at = time.Unix(seconds, 0)
		} else if err != nil {
			continue
		}
		if end = cmp.Or(end, at); (end.Sub(at)+day)%day > span {
			break
		}
		first = i
	}
	return lines[first:]
}
