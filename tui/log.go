package tui

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"charm.land/lipgloss/v2"

	"github.com/hostmend/hostmend/internal/finding"
)

const (
	// keptLines is how many a log view holds, and how many more may wait for it.
	keptLines = 5000
	// logFrame is the least time between two drawings of new lines.
	logFrame = 100 * time.Millisecond
)

// A logView follows one of a service's logs.
type logView struct {
	*console
	on    subject
	logs  []finding.Log
	shown int
	stop  func()
	feed  *feed

	lines []string
	// end is how many lines lie above the bottom of the screen. While following, that is all of them.
	end       int
	following bool
	// marked is the line of the cause or of the last match; -1 for none.
	marked int
	// cause is the text to open at, until the log has been searched for it.
	cause, search string
	// failure says why no more lines will come.
	failure error
	// inSight is how many lines the last frame showed.
	inSight int
}

// A feed holds the lines that a view has yet to take. Past keptLines it drops the oldest.
type feed struct {
	sync.Mutex
	lines   []string
	dropped bool
}

// add reports whether the line is the first that waits.
func (f *feed) add(line string) (first bool) {
	f.Lock()
	defer f.Unlock()
	if len(f.lines) == keptLines {
		f.lines, f.dropped = f.lines[1:], true
	}
	f.lines = append(f.lines, line)
	return len(f.lines) == 1
}

// take returns the waiting lines, unless there are more than room.
func (f *feed) take(room int) []string {
	f.Lock()
	defer f.Unlock()
	if len(f.lines) > room {
		return nil
	}
	lines := f.lines
	if f.dropped {
		lines[0] = finding.SkippedLines
	}
	f.lines, f.dropped = nil, false
	return lines
}

func (c *console) openLog(on subject, d finding.Details) {
	switch {
	case len(d.Logs) > 0:
		v := &logView{console: c, on: on, logs: d.Logs}
		v.follow(max(slices.IndexFunc(d.Logs, func(l finding.Log) bool { return causeIn(l, on.finding) != "" }), 0))
		c.open(v)
	case len(on.finding.Log) > 0:
		said := func(width int) []string { return c.logLines(on.finding.Log, width) }
		c.show("What "+c.clean(on.service)+" said", said)
	default:
		c.refuse("No log of " + on.service + " was found.")
	}
}

// causeIn returns the text by which a log shows f's cause: the very line, or else the name of the blamed file.
func causeIn(log finding.Log, f finding.Finding) string {
	for _, text := range []string{strings.TrimSpace(f.Said), f.File} {
		if text != "" && lastWith(log.Tail, text) >= 0 {
			return text
		}
	}
	return ""
}

func lastWith(lines []string, text string) int {
	for i, line := range slices.Backward(lines) {
		if strings.Contains(line, text) {
			return i
		}
	}
	return -1
}

// follow starts on one of the logs.
func (v *logView) follow(index int) {
	ctx, stop := context.WithCancel(v.ctx)
	waiting, log := new(feed), v.logs[index]
	*v = logView{
		console: v.console, on: v.on, logs: v.logs, search: v.search,
		shown: index, stop: stop, feed: waiting, following: true, marked: -1, cause: causeIn(log, v.on.finding),
	}
	v.quietly(func() func() {
		err := v.options.Workbench.Follow(ctx, log, func(line string) {
			if waiting.add(line) {
				time.AfterFunc(logFrame, func() { v.post(v.take) })
			}
		})
		return func() {
			if ctx.Err() == nil {
				v.failure = err
			}
		}
	})
}

// take adds the waiting lines. None that the user has stopped at is pushed out.
func (v *logView) take() {
	if !v.following {
		v.lines = append(v.lines, v.feed.take(keptLines-len(v.lines))...)
		return
	}
	v.lines = append(v.lines, v.feed.take(keptLines)...)
	if over := len(v.lines) - keptLines; over > 0 {
		v.lines, v.marked = slices.Delete(v.lines, 0, over), max(v.marked-over, -1)
	}
	v.end = len(v.lines)
	if v.cause == "" {
		return
	}
	if i := lastWith(v.lines, v.cause); i >= 0 {
		v.goTo(i)
		v.cause = ""
	}
}

// goTo marks a line, and shows it with the few that follow.
func (v *logView) goTo(line int) {
	v.marked = line
	v.end = min(line+1+max(v.size.height/4, 1), len(v.lines))
	v.following = v.end == len(v.lines)
}

// move and page make the view a mover. At the end it follows again.
func (v *logView) move(lines int) {
	v.cause = ""
	v.end = max(min(v.end+lines, len(v.lines)), min(v.inSight, len(v.lines)))
	if v.following = v.end == len(v.lines) && lines > 0; v.following {
		v.take()
	}
}

func (v *logView) page() int { return max(v.inSight-1, 1) }

// find goes to the next match, upwards for -1 and downwards for 1.
func (v *logView) find(step int) {
	from := v.marked
	if from < 0 {
		from = v.end
	}
	for i := from + step; i >= 0 && i < len(v.lines); i += step {
		if matches(v.search, v.lines[i]) {
			v.goTo(i)
			v.following, v.cause = false, ""
			return
		}
	}
	v.refuse("No " + cmp.Or(when(step < 0, "earlier"), "later") + " line has " + v.search)
}

func (v *logView) bindings() []binding {
	_, edit, editAnother, act := v.workKeys(v.on)
	noSearch := when(v.search == "", "Search with / first.")
	noOther := when(len(v.logs) < 2, "It has no other log.")
	leave := binding{keys: keys("esc", "q", "L"), help: "Go back", hint: "back", do: func() {
		v.stop()
		v.back()
	}}
	moves := movingKeys(v)
	moves[len(moves)-1].help, moves[len(moves)-1].hint = "Go to the end, and follow", when(!v.following, "follow")
	return slices.Concat([]binding{
		{keys: keys("/"), help: "Search for a line with these words", hint: "search", do: func() {
			v.ask(prompt{label: "/", verb: "search", accept: func(words string) {
				if v.search, v.marked = words, -1; words != "" {
					v.end = len(v.lines)
					v.find(-1)
				}
			}}, "")
		}},
		{keys: keys("n"), help: "Go to the match before", hint: "earlier", why: noSearch, do: func() { v.find(-1) }},
		{keys: keys("N"), help: "Go to the match after", hint: "later", why: noSearch, do: func() { v.find(1) }},
		{keys: keys("tab"), help: "Go to the service's next log", hint: "next log", why: noOther, do: func() {
			v.stop()
			v.follow((v.shown + 1) % len(v.logs))
		}},
	}, moves, []binding{edit, editAnother, act, v.helpKey(v), leave})
}

func (v *logView) view(a area) []string {
	room := a.inside(1)
	name := v.clean(v.logs[v.shown].String())
	box := pane{title: v.accent.Render(v.fitEnd(name, min(len(name), a.width*2/3))), height: room.height}
	box.corner = v.dim.Render(cmp.Or(when(v.following, "following"), "paused"))
	if v.failure != nil {
		box.lines = v.prose(v.bad, "The log cannot be followed: "+v.failure.Error(), room.width)
	} else if len(v.lines) == 0 {
		box.lines = v.prose(v.dim, "Nothing has been logged here yet.", room.width)
	}

	first, end := v.end, v.end
	for ; first > 0 &&
		(len(box.lines) < room.height || first == v.marked+1 && v.end-first <= v.size.height/4); first-- {
		box.lines = append(v.line(first-1, room.width), box.lines...)
	}
	for ; end < len(v.lines) && len(box.lines) < room.height; end++ {
		box.lines = append(box.lines, v.line(end, room.width)...)
	}
	if first != v.marked && end == v.end {
		box.lines = box.lines[max(len(box.lines)-room.height, 0):]
	}
	v.end, v.inSight = end, end-first
	return v.stack(a, box)
}

func (v *logView) line(i, width int) []string {
	sign, style := "  ", v.plain
	switch {
	case i == v.marked:
		sign, style = v.accent.Render(v.pointer)+" ", v.warn.Bold(true)
	case v.search != "" && matches(v.search, v.lines[i]):
		style = v.warn
	}
	return hang(sign, v.logLine(style, v.lines[i], width-2))
}

// logLine folds a line between words, and indents what follows its first part.
func (t *theme) logLine(style lipgloss.Style, line string, width int) []string {
	return t.folded(t.prose(style, strings.ReplaceAll(line, "\t", " "), width-2))
}

func (t *theme) logLines(log []string, width int) []string {
	return slices.Concat(each(log, func(line string) []string { return t.logLine(t.dim, line, width) })...)
}
