package failure

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

var (
	locked = words(
		`(lock|pid)[ _-]?file.*\b(exists|found|locked|held)`, `\.(pid|lock|lck)\b.*\b(exists|locked|held)`,
		`(can't|cannot|could not|couldn't|unable to|failed to) (\w+ ){0,3}lock\b`,
		`already (be )?running`, `another .*\b(is|be) running`, `locked by (another|pid|process)`,
	)
	// fileName is a path, or a lock's bare name.
	fileName = regexp.MustCompile(`(?i)[\s"']([\w.-]+\.(?:pid|lock|lck))\b`)
	lockName = words(`pid`, `lock`, `lck`)
	namedPID = words(`pid(?: may be| is)?[ =:#]*(\d+)`, `process (\d+)`)
)

func (q inquiry) lockHeld() (Cause, bool) {
	at := q.complaint(locked)
	if at < 0 || denied.MatchString(q.Log[at]) {
		return Cause{}, false
	}
	lines := q.around(at)
	cause := because(finding.LockHeld, "it believes that another copy of it is running", "See whether another copy runs",
		"hostmend does not remove such a lock: it may be all that keeps two servers off one set of data.")
	file := q.lockFile(lines)
	what := "it"
	if file != "" {
		what, cause.Clause = "its lock "+file, "its lock "+file+" is in the way"
		cause.Advice.Title = "If no other copy of it runs, remove " + file
	}
	pid := q.lockHolder(file, lines)
	switch p, err := q.host.Process(pid); {
	case pid == 0:
	case errors.Is(err, host.ErrGone) || err == nil && p.Zombie:
		cause.Clause = fmt.Sprintf("%s names PID %d, which is gone", what, pid)
	case err != nil:
		cause.Clause = fmt.Sprintf("%s names PID %d, which cannot be inspected from here", what, pid)
	default:
		cause.Clause, cause.Holders = what+" names "+q.describe(p), []host.Process{p}
	}
	return cause, true
}

// lockFile returns the lock that some lines name. One may give its name, and the next its folder.
func (q inquiry) lockFile(lines []string) string {
	var files []string
	for _, line := range lines {
		for _, file := range pathsIn(line) {
			files = append(files, file)
			for _, name := range captured(fileName, lines...) {
				files = append(files, path.Join(file, name))
			}
		}
	}
	for _, name := range captured(fileName, lines...) {
		if q.Folder != "" {
			files = append(files, path.Join(q.Folder, name))
		}
	}
	files = slices.DeleteFunc(files, func(file string) bool { return !lockName.MatchString(path.Base(file)) || !q.isFile(file) })
	if len(files) == 0 {
		return ""
	}
	return files[0]
}

// lockHolder returns the PID that the lock starts with, or else the one that was logged; 0 if none.
func (q inquiry) lockHolder(file string, lines []string) int {
	var numbers []string
	refused := q.MayOpen != nil && q.MayOpen(file) != nil
	if resolved, err := q.host.Files.ResolveTrusted(file); err == nil && file != "" && !refused {
		content, _ := q.host.Files.ReadFile(resolved, tailLimit) // a lock need hold nothing
		first, _, _ := strings.Cut(string(content), "\n")
		numbers = append(numbers, strings.TrimSpace(first))
	}
	for _, number := range append(numbers, captured(namedPID, lines...)...) {
		if pid, err := strconv.ParseInt(number, 10, 32); err == nil && pid > 0 {
			return int(pid)
		}
	}
	if file != "" {
		if holders := q.host.Holders()(file); len(holders) > 0 {
			return holders[0]
		}
	}
	return 0
}

func (q inquiry) isFile(file string) bool {
	info, err := q.host.Files.Stat(file)
	return err == nil && info.Mode().IsRegular()
}
