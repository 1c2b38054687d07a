package failure

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

// ownLog returns the end of the log file that the daemon wrote last, if it did so during the
// attempt. Many say nothing elsewhere once they have read their configuration.
func (q inquiry) ownLog() []string {
	if q.Began.IsZero() {
		return nil
	}
	var newest string
	written := q.Began.Add(-time.Second) // logs and files keep time with different precision
	for _, file := range q.logFiles() {
		if info, err := q.host.Files.Stat(file); err == nil && info.Mode().IsRegular() && info.ModTime().After(written) {
			newest, written = file, info.ModTime()
		}
	}
	if newest == "" {
		return nil
	}
	const oneAttempt = 8 // for a log without times
	lines := within(Tail(q.host, newest), written.Sub(q.Began)+time.Second)
	return lines[max(len(lines)-oneAttempt, 0):]
}

var timeOfDay = regexp.MustCompile(`\d\d:\d\d:\d\d`)

// within returns the lines that were written at most span before the last. It
// compares the log's times only with each other, since their zone is unknown.
func within(lines []string, span time.Duration) []string {
	const day = 24 * time.Hour
	var last time.Time
	first := 0
	for i, line := range slices.Backward(lines) {
		at, err := time.Parse(time.TimeOnly, timeOfDay.FindString(line))
		if err != nil {
			continue
		}
		if last = cmp.Or(last, at); (last.Sub(at)+day)%day > span {
			return lines[first:]
		}
		first = i
	}
	return lines
}

// logFiles returns those that bear the service's name, or lie in a folder that does.
func (q inquiry) logFiles() (files []string) {
	for _, name := range q.names() {
		dir := q.host.System(path.Join("/var/log", name))
		files = append(files, dir+".log")
		entries, _ := q.host.Files.ReadDir(dir) // most services have no such folder
		for _, entry := range entries {
			// An access log is written by strangers.
			if strings.HasSuffix(entry.Name(), "log") && !strings.Contains(entry.Name(), "access") {
				files = append(files, path.Join(dir, entry.Name()))
			}
		}
	}
	return files
}
