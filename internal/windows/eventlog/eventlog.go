// Package eventlog reads Windows' event log through wevtutil. It goes by an event's
// provider, ID and parameters, which are the same in every language.
//
// Any user may write to the Application log, and its events may quote secrets. So an
// event only ever explains a fault that the host shows, and its text is a log line.
package eventlog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// MaxEvents is how many events one query returns, the newest first.
const MaxEvents = 2000

// An Event is one record of a log.
type Event struct {
	Provider string
	ID       int
	Time     time.Time
	// Params fill the places %1, %2 and so on of the provider's message.
	Params []string
	// Binary is the data that some events add, in hexadecimal.
	Binary string
}

// Param returns the parameter for the place %n; "" if there is none.
func (e Event) Param(n int) string {
	if n < 1 || n > len(e.Params) {
		return ""
	}
	return strings.TrimSpace(e.Params[n-1])
}

// number reads a parameter that is a number, or "%%5", which stands for the message of that error.
func (e Event) number(n int) uint32 {
	value, _ := strconv.ParseInt(strings.TrimPrefix(e.Param(n), "%%"), 10, 64) // anything else is 0
	return uint32(value)
}

// Read returns what some providers have written to a log within a span of time, newest first.
func Read(ctx context.Context, h *host.Host, log string, span time.Duration, providers ...string) ([]Event, error) {
	query := fmt.Sprintf("*[System[Provider[@Name='%s'] and TimeCreated[timediff(@SystemTime) <= %d]]]",
		strings.Join(providers, "' or @Name='"), span.Milliseconds())
	// Without /uni it writes the ANSI code page, which cannot hold every name.
	answer, err := h.Query(ctx, cmp.Or(os.Getenv("SystemRoot"), `C:\Windows`)+`\System32\wevtutil.exe`,
		"qe", log, "/q:"+query, "/rd:true", "/c:"+strconv.Itoa(MaxEvents), "/f:xml", "/uni:true")
	var events []Event
	const accessDenied = 5
	switch {
	case err != nil:
	case answer.Code == accessDenied:
		err = fs.ErrPermission
	case answer.Code != 0:
		err = fmt.Errorf("wevtutil exited %d", answer.Code)
	default:
		events, err = Parse(answer.Stdout)
	}
	if err != nil {
		return nil, fmt.Errorf("the %s log could not be read: %w", log, err)
	}
	slices.SortStableFunc(events, func(a, b Event) int { return b.Time.Compare(a.Time) })
	return slices.DeleteFunc(events, func(e Event) bool {
		return !slices.Contains(providers, e.Provider) || h.Since(e.Time) > span
	}), nil
}

// A record is what is needed of Microsoft's "Event Schema".
type record struct {
	Provider struct {
		Name string `xml:",attr"`
	} `xml:"System>Provider"`
	ID      int `xml:"System>EventID"`
	Created struct {
		Time time.Time `xml:"SystemTime,attr"`
	} `xml:"System>TimeCreated"`
	Data   []string `xml:"EventData>Data"`
	Binary string   `xml:"EventData>Binary"`
}

// Parse reads what wevtutil prints: events one after another.
func Parse(output []byte) (events []Event, _ error) {
	// wevtutil passes on the control characters in a message, which XML forbids.
	text := bytes.Map(func(r rune) rune {
		if r < ' ' && r != '\n' && r != '\t' {
			return ' '
		}
		return r
	}, textfile.Decode(output))
	for decoder := xml.NewDecoder(bytes.NewReader(text)); ; {
		var r record
		if err := decoder.Decode(&r); errors.Is(err, io.EOF) {
			return events, nil
		} else if err != nil {
			return nil, fmt.Errorf("its event %d is not valid XML", len(events)+1) // the parser's error may quote it
		}
		events = append(events, Event{
			Provider: r.Provider.Name, ID: r.ID, Time: r.Created.Time, Params: r.Data,
			Binary: strings.TrimSpace(r.Binary),
		})
	}
}
