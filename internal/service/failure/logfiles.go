package failure

import (
	"path"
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
	const oneAttempt = 8 // the file holds earlier ones too
	lines := Tail(q.host, newest)
	return lines[max(len(lines)-oneAttempt, 0):]
}

// logFiles returns those that bear the service's name, or lie in a folder that does.
func (q inquiry) logFiles() (files []string) {
	stem, _, _ := strings.Cut(strings.NewReplacer("@", "-", ".", "-").Replace(q.Name), "-")
	for _, name := range slices.Compact([]string{q.Name, stem}) {
		if name == "" {
			continue
		}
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
