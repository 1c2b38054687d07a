package failure

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

const (
	// maxLines is how much of a log is looked at, counted from its end.
	maxLines = 60
	// lineLimit cuts a line short, and tailLimit is how much of a file is read.
	lineLimit, tailLimit = 1 << 10, 32 << 10
)

// Lines returns the last lines of some output, without the empty ones and the frames of stack traces.
func Lines(output []byte) (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(string(textfile.Decode(output)), "\r", "\n")) {
		if line = strings.TrimSpace(line); line != "" && !frame().MatchString(line) {
			lines = append(lines, line[:min(len(line), lineLimit)])
		}
	}
	return last(lines, maxLines)
}

// words matches any of some phrases, in either case.
func words(phrases ...string) lazy.Pattern {
	return lazy.Regexp(`(?i)` + strings.Join(phrases, "|"))
}

var (
	frame = words(`^at \S+ ?\(.*\)$`, `^at \S+:\d+$`, `^from \S+:\d+:in `, `^File ".*", line \d+, in `,
		`^\.\.\. \d+ (more|common)`, `^#\d+ +0x`, `^/\S+\.go:\d+`)
	// level finds how grave a line says it is. Its groups are for what a daemon logs and then carries on.
	level = words(`\b(?:fatal|emerg|alert|crit|panic|severe|error)\b`,
		`\b(warn|warning|(?-i:INFO|NOTICE|DEBUG))\b`, `[\[="](note|notice|info|debug)\b`)
	// An aside is no error either. Nor is a command that is echoed, with all its options and paths.
	aside = words(`\b(ignored|ignoring|deprecated|skipping)\b`, `\b(using|falling back to) (the )?default`,
		`^usage:`, `^sudo:`, ` -.* exited with status`)
	trouble = words(`err(or)?\b|fail|fatal|emerg|alert|\bcrit|panic|severe|exception|denied|refus|missing`,
		`\b(cannot|can't|couldn't|unable|not|no|must)\b`, `\b(`+wrong+`)\b`)
	digits = lazy.Regexp(`\d+`)
)

const wrong = `unknown|unrecogni[sz]ed|invalid|illegal|bad|wrong|unsupported|unexpected`

func routine(line string) bool {
	levels := captured(level, line)
	return len(levels) > 0 && levels[0] != "" || aside().MatchString(line)
}

// reading returns q with this log. What a killed service said does not tell why it ended.
func (q inquiry) reading(log []string) inquiry {
	const lastWords, veryLast = 16, 4
	if q.Log = log; q.Killed {
		q.Log = nil
	} else if q.WasUp {
		q.Log = last(log, veryLast)
	}
	q.said, q.errors = last(slices.DeleteFunc(slices.Clone(q.Log), routine), lastWords), nil
	for i, line := range q.said {
		if trouble().MatchString(line) || i == len(q.said)-1 && q.errors == nil {
			q.errors = append(q.errors, line)
		}
	}
	return q
}

// nearError reports whether one of the lines that it said is an error, or next to one.
func (q inquiry) nearError(i int) bool {
	return slices.ContainsFunc(q.said[max(i-1, 0):min(i+2, len(q.said))], func(line string) bool {
		return slices.Contains(q.errors, line)
	})
}

// telling returns the lines to show: each once, and of a long log only the errors.
func telling(log []string) (lines []string) {
	const shown = 10
	seen := map[string]bool{}
	for _, line := range slices.Backward(log) {
		if text := digits().ReplaceAllString(line, ""); !seen[text] {
			seen[text], lines = true, append(lines, line)
		}
	}
	slices.Reverse(lines)
	if errors := (inquiry{}).reading(lines).errors; len(lines) > shown && len(errors) > 1 {
		lines = errors
	}
	return last(lines, shown)
}

// source returns the first error that has a path or port of the cause, or else the first of all.
func (q inquiry) source(c Cause) string {
	for _, line := range q.errors {
		for _, part := range []string{c.Path, c.File, strconv.Itoa(int(c.Port))} {
			if len(part) > 1 && strings.Contains(line, part) {
				return line
			}
		}
	}
	return cmp.Or(q.errors...)
}

// complaint returns the index in the whole log of the last line that matches; -1 if none does.
func (q inquiry) complaint(matches func(string) bool) int { return lastIndex(q.Log, matches) }

func lastIndex(lines []string, matches func(string) bool) int {
	for i, line := range slices.Backward(lines) {
		if matches(line) {
			return i
		}
	}
	return -1
}

func last(lines []string, most int) []string { return lines[max(len(lines)-most, 0):] }

// around returns a line and then its neighbours, where a daemon puts its hints.
func around(log []string, at int) (lines []string) {
	for _, i := range []int{at, at + 1, at - 1, at + 2, at - 2} {
		if i >= 0 && i < len(log) {
			lines = append(lines, log[i])
		}
	}
	return lines
}

// captured returns what a pattern's groups took from some lines, in order.
func captured(pattern lazy.Pattern, lines ...string) (taken []string) {
	for _, line := range lines {
		for _, match := range pattern().FindAllStringSubmatch(line, -1) {
			taken = append(taken, strings.Join(match[1:], ""))
		}
	}
	return taken
}

// ownLog returns what the daemon wrote to its log files during the attempt. Many
// say nothing elsewhere once they have read their configuration.
func (q inquiry) ownLog() (lines []string) {
	began := q.Began.Truncate(time.Second) // as a log's times are
	for _, file := range q.setup.Logs {
		info, err := q.host.Files.Stat(file)
		if err != nil || began.IsZero() || info.ModTime().Before(began.Add(-time.Second)) {
			continue
		}
		// Much later lines are those of a start by hand, say, and not of the next run in a loop of restarts.
		writtenLater := !q.Ended.IsZero() && info.ModTime().Sub(q.Ended) > 10*time.Minute
		if !writtenLater && q.setup.MayRead(file) {
			lines = append(lines, within(Tail(q.host, file), max(info.ModTime().Sub(began), 0))...)
		}
	}
	return lines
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

// Tail returns the last lines of a log file; none if it cannot be read, or if
// another user's link leads to it.
func Tail(h *host.Host, file string) []string { return Lines(End(h, file, tailLimit)) }

// End returns the last bytes of a log file, on the same terms as [Tail].
func End(h *host.Host, file string, size int64) []byte {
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
	tail, _ := io.ReadAll(io.NewSectionReader(log, max(info.Size()-size, 0), size)) // a part is better than none
	return tail
}

var date = lazy.Regexp(`\b(\d{4})[-/](\d\d)[-/](\d\d)`)

// Since returns those of a log file's last lines that seem to have been written since some time.
func Since(h *host.Host, file string, since time.Time) []string {
	info, err := h.Files.Stat(file)
	if err != nil || info.ModTime().Before(since) {
		return nil
	}
	dayBefore := since.AddDate(0, 0, -1).Format(time.DateOnly) // in any zone
	lines := within(Tail(h, file), info.ModTime().Sub(since.Truncate(time.Second)))
	return slices.DeleteFunc(lines, func(line string) bool {
		day := date().FindStringSubmatch(line[:min(len(line), 40)])
		return day != nil && strings.Join(day[1:], "-") < dayBefore
	})
}
