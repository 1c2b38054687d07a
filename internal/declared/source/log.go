package source

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// Journal returns the last lines of the journal that fit the matches, as syslog would have them.
// The error is [fs.ErrNotExist] if h has no journal.
func Journal(h *host.Host, lines int, matches ...string) (host.Answer, error) {
	program := systemd.Tool(h, "journalctl")
	args := []string{"--output=short-iso", "--all", "--no-pager", "--lines=" + strconv.Itoa(lines)}
	if !h.Live() {
		dir, err := h.Files.Resolve("/var/log/journal")
		if machines, _ := h.Files.ReadDir(dir); err != nil || len(machines) == 0 {
			return host.Answer{}, fs.ErrNotExist
		}
		program, args = "journalctl", append(args, "--directory="+h.Files.OnDisk(dir)) // never the image's own program
	} else if _, err := h.Files.Stat(h.System("/run/systemd/system")); err != nil {
		return host.Answer{}, fs.ErrNotExist
	}
	return h.Query(context.Background(), program, append(args, matches...)...)
}

// maxSyslog is how much of the syslog files is searched.
const maxSyslog = 32 << 20

// syslogFile also takes a rotated file that is not compressed.
var syslogFile = lazy.Regexp(`^(syslog|messages|user\.log|system\.log)([.-]\d+)?$`)

// A Syslog is the end of one of the host's plain logs, to which any user can write.
type Syslog struct {
	Name    string
	Written time.Time
	Lines   []byte
	Err     error
}

// Syslogs returns those of the last month, newest first.
func Syslogs(h *host.Host) (logs []Syslog) {
	dir := h.System("/var/log")
	entries, _ := h.Files.ReadDir(dir) // a host need not keep any
	var files []fs.FileInfo
	for _, entry := range entries {
		if !syslogFile().MatchString(entry.Name()) {
			continue
		}
		info, err := h.Files.Stat(path.Join(dir, entry.Name()))
		if err == nil && info.Mode().IsRegular() && h.Since(info.ModTime()) <= Month {
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })

	left := int64(maxSyslog)
	for _, info := range files {
		log := Syslog{Name: path.Join(dir, info.Name()), Written: info.ModTime()}
		log.Lines, log.Err = ReadTail(h, log.Name, left)
		logs = append(logs, log)
		if left -= info.Size(); left <= 0 {
			break
		}
	}
	return logs
}

// LoggedBy reports whether a line that names this host, or none, is h's. A log server's file has other hosts' too.
func LoggedBy(h *host.Host, name string) bool {
	return name == "" || name == "localhost" || SameHost(name, h.Name)
}

// LogStamp is a pattern for the start of a line of syslog's, which captures its time.
const LogStamp = `^(?:<\d+>)?(?:1 )?(\w{3} [ \d]?\d [\d:]{8}|\d{4}-\S+) `

// Time reads a time with its zone, as Ruby or a log spells it. It is zero for any other text.
func Time(text string) time.Time {
	for _, layout := range []string{
		time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05 -0700",
	} {
		if at, err := time.Parse(layout, text); err == nil {
			return at
		}
	}
	return time.Time{}
}

// LogTime reads the time of a line. Where that has no year, it takes the latest that is not after written.
func LogTime(text string, written time.Time) time.Time {
	if at := Time(text); !at.IsZero() {
		return at
	}
	for year := written.Year() + 1; year >= written.Year()-1; year-- {
		at, err := time.ParseInLocation("2006 "+time.Stamp, strconv.Itoa(year)+" "+text, written.Location())
		if err == nil && at.Before(written.Add(48*time.Hour)) { // the writer's zone may be another
			return at
		}
	}
	return time.Time{}
}

// ReadTail returns the whole lines among the last limit bytes of one of the host's logs.
func ReadTail(h *host.Host, name string, limit int64) ([]byte, error) {
	f, err := h.Files.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	start := max(0, info.Size()-limit)
	data := make([]byte, info.Size()-start)
	n, err := io.ReadFull(patient{io.NewSectionReader(f, start, limit), h}, data)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) { // it may be rotated meanwhile
		return nil, err
	}
	if data = data[:n]; start > 0 {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	return data, nil
}
