package failure

import (
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

const (
	// MaxLines is how much of a log is looked at, counted from its end.
	MaxLines = 60
	// lineLimit cuts a line short, and tailLimit is how much of a file is read.
	lineLimit, tailLimit = 1 << 10, 32 << 10
)

// Lines returns the last lines of some output, without the empty ones.
func Lines(output []byte) (lines []string) {
	for line := range strings.FieldsFuncSeq(string(textfile.Decode(output)), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line[:min(len(line), lineLimit)])
		}
	}
	return lines[max(len(lines)-MaxLines, 0):]
}

// Tail returns the last lines of a log file; none if it cannot be read, or if
// another user's link leads to it.
func Tail(h *host.Host, file string) []string {
	resolved, err := h.Files.ResolveTrusted(file)
	if err != nil {
		return nil
	}
	log, err := h.Files.Open(resolved)
	if err != nil {
		return nil
	}
	defer log.Close()
	info, err := log.Stat()
	if err != nil {
		return nil
	}
	tail, _ := io.ReadAll(io.NewSectionReader(log, max(info.Size()-tailLimit, 0), tailLimit)) // a part is better than none
	return Lines(tail)
}

// words matches any of some phrases, in either case.
func words(phrases ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join(phrases, "|"))
}

var warning = words(`\bwarn(ing)?\b`, `\bignor(ed|ing)\b`, `\bdeprecated\b`)

// complaint returns the index of the last line that matches; -1 if none does.
func (q inquiry) complaint(pattern *regexp.Regexp) int {
	for i, line := range slices.Backward(q.Log) {
		if pattern.MatchString(line) {
			return i
		}
	}
	return -1
}

// errorsOnly is q without the lines that a daemon logs and then carries on.
func (q inquiry) errorsOnly() inquiry {
	q.Log = slices.DeleteFunc(slices.Clone(q.Log), warning.MatchString)
	return q
}

// lastWords is q with only its last errors, among which are an init system's own few lines.
func (q inquiry) lastWords() inquiry {
	const few = 10
	q = q.errorsOnly()
	q.Log = q.Log[max(len(q.Log)-few, 0):]
	return q
}

// around returns a line and then its neighbours, where a daemon puts its hints.
func (q inquiry) around(at int) (lines []string) {
	for _, i := range []int{at, at + 1, at - 1, at + 2, at - 2} {
		if i >= 0 && i < len(q.Log) {
			lines = append(lines, q.Log[i])
		}
	}
	return lines
}

var absolutePath = regexp.MustCompile(`(?:^|[\s"'` + "`" + `‘(\[=<,]|\w:)(/[\w.+@%~-][\w.+@%~/-]*)`)

// pathsIn returns the absolute paths in a line.
func pathsIn(line string) (paths []string) {
	for _, match := range absolutePath.FindAllStringSubmatch(line, -1) {
		paths = append(paths, path.Clean(strings.TrimRight(match[1], ".")))
	}
	return paths
}

func (q inquiry) exists(file string) bool {
	_, err := q.host.Files.Lstat(file)
	return err == nil
}

// place returns as much of the last path in a line as is known to be one: a file that
// exists or would lie in a folder that does, or else the nearest folder above it.
func (q inquiry) place(line string) string {
	for _, file := range slices.Backward(pathsIn(line)) {
		for ; path.Dir(file) != "/"; file = path.Dir(file) {
			if q.exists(path.Dir(file)) {
				return file
			}
		}
		if q.exists(file) {
			return file
		}
	}
	return ""
}

// captured returns what a pattern's groups took from some lines, in order.
func captured(pattern *regexp.Regexp, lines ...string) (taken []string) {
	for _, line := range lines {
		for _, match := range pattern.FindAllStringSubmatch(line, -1) {
			taken = append(taken, strings.Join(match[1:], ""))
		}
	}
	return taken
}
