package failure

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/service/setup"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

var (
	// fileName is a path, or a lock's bare name.
	fileName = lazy.Regexp(`(?i)[\s"']([\w.-]+\.(?:pid|lock|lck))\b`)
	lockName = words(`pid`, `lock`, `lck`)
	namedPID = words(`pid(?: may be| is)?[ =:#]*(\d+)`, `process (\d+)`)
)

func (q inquiry) lockHeld() (Cause, bool) {
	at := q.complaint(reason.Locked.In)
	if at < 0 || reason.Denied.In(q.Log[at]) || reason.NoFile.In(q.Log[at]) || reason.ReadOnly.In(q.Log[at]) {
		return Cause{}, false
	}
	lines, cause := around(q.Log, at), said(reason.Locked)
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
		cause.Untested = false
	}
	return cause, true
}

// lockFile returns the lock that some lines name. One may give its name, and the next its folder.
func (q inquiry) lockFile(lines []string) string {
	var files []string
	for _, line := range lines {
		for _, file := range setup.Paths(line) {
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
	files = slices.DeleteFunc(files, func(file string) bool {
		return !lockName().MatchString(path.Base(file)) || !q.isFile(file)
	})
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
