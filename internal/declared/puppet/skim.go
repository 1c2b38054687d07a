package puppet

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode"

	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/textfile"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

// maxYAML bounds a report or a YAML catalog.
const maxYAML = 64 << 20

// readRubyYAML reads YAML as Puppet writes it. Old versions copy a command's
// output into it byte for byte, whether or not YAML allows those bytes.
func readRubyYAML(r io.Reader) (yamlnode.Node, error) {
	short, whole, err := skim(source.Limited(r, maxYAML))
	if err != nil {
		return yamlnode.Node{}, err
	}
	allowed := func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\r' {
			return unicode.ReplacementChar
		}
		return r
	}
	root, err := yamlnode.Parse(bytes.Map(allowed, short))
	if err != nil && len(short) < len(whole) {
		return yamlnode.Parse(bytes.Map(allowed, whole)) // it needs what was left out, or the error its true line
	}
	return root, err
}

// topLevel matches the lines that a report can have, and that those of a job's later steps are unlikely to be like.
var topLevel = lazy.Regexp(`^([ \n'"-]|[a-z]\w*:( |\n))`)

// skim leaves out what is never read of a report: all but the file and line of each resource that was in sync,
// and is no service or package. That is most of a report, and parsing it would be most of a scan.
// It returns the whole text too, if that is small.
func skim(r io.Reader) (short, whole []byte, _ error) {
	const small = 4 << 20
	lines := bufio.NewScanner(textfile.NewReader(r))
	lines.Buffer(nil, maxYAML)
	var line, status []byte
	inStatuses, pastStatuses := false, false
	for lines.Scan() {
		line = append(append(line[:0], lines.Bytes()...), '\n')
		if bytes.IndexByte(line, 0) >= 0 {
			return nil, nil, errors.New("it is not text: it is damaged, or some other kind of file")
		}
		if len(whole) <= small {
			whole = append(whole, line...)
		}
		if inStatuses && startsEntry(line, 2) {
			short, status = appendStatus(short, status), status[:0]
			inStatuses, pastStatuses = line[0] == ' ', line[0] != ' '
		}
		switch {
		case inStatuses:
			status = append(status, line...)
		case pastStatuses && !topLevel().Match(line):
			return short, nil, nil
		default:
			short = append(short, line...)
			inStatuses = bytes.HasPrefix(line, []byte("resource_statuses:\n"))
			pastStatuses = pastStatuses || bytes.HasPrefix(line, []byte("resource_statuses: {}"))
		}
	}
	if len(whole) > small {
		whole = nil
	}
	return appendStatus(short, status), whole, lines.Err()
}

// startsEntry reports whether a line starts an entry of a mapping whose keys have this indent, or of one round it.
func startsEntry(line []byte, indent int) bool {
	content := bytes.TrimLeft(line, " ")
	return len(line)-len(content) <= indent && len(content) > 1 && content[0] != '-'
}

func appendStatus(short, status []byte) []byte {
	key, fields, _ := bytes.Cut(status, []byte("\n"))
	examined := bytes.Contains(key, []byte("Service[")) || bytes.Contains(key, []byte("Package["))
	plainKey := bytes.HasSuffix(key, []byte(":")) && bytes.Contains(key, []byte("]"))
	quiet := bytes.Contains(fields, []byte("    events: []\n")) && !bytes.Contains(fields, []byte(": true\n"))
	if examined || !plainKey || !quiet {
		return append(short, status...)
	}
	short = append(append(short, key...), '\n')
	for len(fields) > 0 {
		length := 0
		for line := range bytes.Lines(fields) {
			if length > 0 && startsEntry(line, 4) {
				break
			}
			length += len(line)
		}
		field, anchored := fields[:length], bytes.IndexByte(fields[:length], '&') >= 0
		if anchored || bytes.HasPrefix(field, []byte("    file:")) || bytes.HasPrefix(field, []byte("    line:")) {
			short = append(short, field...)
		}
		fields = fields[length:]
	}
	return short
}
