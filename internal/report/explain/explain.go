// Package explain says what the known lines of a log mean, and which findings
// would be their cause. It keeps no line, since one may hold a secret: only what
// was recognised in it, and the name of the resource, unit or file.
package explain

import (
	"bufio"
	"bytes"
	"io"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

const (
	// A line that is longer than maxLine is read in pieces that overlap.
	maxLine = 256 << 10
	overlap = 1 << 10
	// maxSubjects bounds what is kept of one kind of line.
	maxSubjects = 1000
)

// A Message is one kind of line that hostmend knows.
type Message struct {
	// Text is the telling part of the line, in hostmend's own spelling.
	Text string
	// Meaning is whole sentences.
	Meaning string
	// Causes are the rules that could be behind it, by code or the start of one.
	Causes []string
	// Because is the cause of a failed start that the line gives, if any.
	Because finding.Because
	// Wanted is the state that the line proves a service to be declared in, if any.
	Wanted declared.Ensure
}

// A Sighting is a message, and where a log has it.
type Sighting struct {
	*Message
	// Line is the first that has it, and Count how many do.
	Line, Count int
	// Subjects are what those lines name: "Service[puppet]", "app.service", a
	// pidfile's path or a job's label.
	Subjects []string

	// related are further subjects that stand for those.
	related []string
	// findings are the IDs of those about the services that it names.
	findings []string
	// named holds Subjects as a set, and restarted those of them that failed in a restart.
	named, restarted map[string]bool
}

// A Log is what was known in a text.
type Log struct {
	Lines     int
	Sightings []*Sighting
}

// Read goes through a log of any length, in UTF-8 or UTF-16, coloured or not.
func Read(r io.Reader) (Log, error) {
	var log Log
	seen := map[string]*Sighting{}
	recognise := newRecogniser()
	lines := bufio.NewScanner(textfile.NewReader(r))
	lines.Buffer(make([]byte, maxLine), maxLine)
	whole := true // was the last piece the end of a line
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, piece, err := bufio.ScanLines(data, atEOF)
		cut := advance == 0 && len(data) == maxLine
		if cut {
			advance, piece = maxLine-overlap, data
		}
		if advance > 0 {
			if whole {
				log.Lines++
			}
			whole = !cut
		}
		return advance, piece, err
	})
	for lines.Scan() {
		message, subject := recognise.line(lines.Bytes())
		if message == nil {
			continue
		}
		s := seen[message.Text]
		if s == nil {
			s = &Sighting{Message: message, Line: log.Lines, named: map[string]bool{}, restarted: map[string]bool{}}
			seen[message.Text], log.Sightings = s, append(log.Sightings, s)
		}
		s.Count++
		if len(subject) > 0 && len(s.Subjects) < maxSubjects && !s.named[string(subject)] {
			s.named[string(subject)], s.Subjects = true, append(s.Subjects, string(subject))
		}
		if s.named[string(subject)] && inRestart(lines.Bytes()) {
			s.restarted[string(subject)] = true
		}
	}
	return log, lines.Err()
}

func inRestart(line []byte) bool {
	return bytes.Contains(line, []byte("Failed to call refresh")) || bytes.Contains(line, []byte("Could not restart"))
}
