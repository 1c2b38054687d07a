// Package logs reads a service's journal or log file: its last lines, and those that follow.
package logs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
)

const (
	// longestLine is where a line is cut.
	longestLine = 2000
	// backlog is how much of a file is read at a time. What a flood writes beyond that between two looks is skipped.
	backlog = 512 << 10
	// journalBacklog is how many of the journal's entries come before the new ones.
	journalBacklog = 2000
	pause          = 250 * time.Millisecond
)

// Tail returns the last n lines of a log; none if it cannot be read.
func Tail(ctx context.Context, h *host.Host, log finding.Log, n int) (lines []string) {
	out := &splitter{emit: func(line string) { lines = append(lines[max(len(lines)+1-n, 0):], line) }}
	if log.Unit != "" {
		answer, _ := h.Query(ctx, systemd.Tool(h, "journalctl"), journalArgs(log.Unit, n)...)
		out.omit = hostColumn(h)
		_, _ = out.Write(answer.Stdout)
	} else {
		_ = (&reader{host: h, path: log.File, out: out}).catchUp()
	}
	out.flush()
	return lines
}

// Follow gives emit the end of a log, and then each new line, until ctx ends or the log fails.
func Follow(ctx context.Context, h *host.Host, log finding.Log, emit func(line string)) error {
	out := &splitter{emit: emit}
	if log.Unit != "" {
		out.omit = hostColumn(h)
		args := append(journalArgs(log.Unit, journalBacklog), "--follow")
		return host.Stream(ctx, out, systemd.Tool(h, "journalctl"), args...)
	}
	r := &reader{host: h, path: log.File, out: out}
	err := r.catchUp()
	for err == nil && h.Clock.Sleep(ctx, pause) == nil {
		if err = r.catchUp(); errors.Is(err, fs.ErrNotExist) {
			err = nil // it has been rotated, and the next is yet to be made
		}
	}
	return err
}

// hostColumn is the same in every line of a journal. --no-hostname is too new for RHEL 7.
func hostColumn(h *host.Host) string { return h.Name + " " }

func journalArgs(unit string, lines int) []string {
	return []string{"--unit=" + unit, "--lines=" + strconv.Itoa(lines), "--all", "--quiet", "--no-pager"}
}

// A reader keeps its place in a file that grows, is cut short, or is replaced.
type reader struct {
	host   *host.Host
	path   string
	out    *splitter
	known  fs.FileInfo
	offset int64
}

// catchUp opens the file afresh, so that it follows no link that another user has put in its place.
func (r *reader) catchUp() error {
	resolved, err := r.host.Files.ResolveTrusted(r.path)
	if err != nil {
		return err
	}
	seen, err := r.host.Files.Lstat(resolved)
	if err != nil {
		return err
	}
	file, err := r.host.Files.Open(resolved)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !os.SameFile(seen, info) {
		return err // it was replaced just now
	}
	if r.known != nil && (!os.SameFile(r.known, info) || info.Size() < r.offset) {
		r.offset = 0
		r.out.flush()
	}
	if info.Size()-r.offset > backlog {
		r.offset, r.out.partial = info.Size()-backlog, true
		if r.known != nil {
			r.out.emit(finding.SkippedLines)
		}
	}
	n, err := io.Copy(r.out, io.NewSectionReader(file, r.offset, info.Size()-r.offset))
	r.known, r.offset = info, r.offset+n
	return err
}

// A splitter turns bytes into lines of bounded length.
type splitter struct {
	emit func(string)
	// omit is dropped where it follows a line's time.
	omit string
	line []byte
	// partial says that the line was begun in its middle, and so is dropped.
	partial bool
}

func (s *splitter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		s.line = append(s.line, piece[:min(len(piece), longestLine-len(s.line))]...)
		if piece[len(piece)-1] == '\n' {
			s.flush()
		}
	}
	return len(p), nil
}

func (s *splitter) flush() {
	if line := bytes.TrimRight(s.line, "\r\n"); len(line) > 0 && !s.partial {
		when, what := line[:min(len(line), len(time.Stamp)+1)], line[min(len(line), len(time.Stamp)+1):]
		s.emit(string(when) + strings.TrimPrefix(string(what), s.omit))
	}
	s.line, s.partial = s.line[:0], false
}
