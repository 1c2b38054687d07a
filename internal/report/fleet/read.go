package fleet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// largestReport is ten times the report of a host with 50,000 faulty pidfiles.
const largestReport = 512 << 20

// largestPiped bounds one whose size is not known beforehand.
const largestPiped = 64 << 20

var (
	errTooLarge = fmt.Errorf("it is larger than %d MiB, the limit for a report", largestReport>>20)
	errEndless  = fmt.Errorf("it is larger than %d MiB, the limit for a pipe: save it to a file", largestPiped>>20)
	errForeign  = errors.New("it is JSON, but not from `hostmend report --format json`")
)

// A depth says how much of a report to decode.
type depth bool

const (
	whole depth = true
	// faultsOnly leaves out the healthy subjects, which are most of a report and no part of a summary.
	faultsOnly depth = false
)

// unread is a JSON value that is passed over.
type unread struct{}

func (unread) UnmarshalJSON([]byte) error { return nil }

// readFile returns the report at path, and whether it can be read a second
// time. One that cannot is always read whole.
func readFile(path string, d depth) (r finding.Report, again bool, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return r, false, err
		}
		defer file.Close()
	}
	info, err := file.Stat()
	if err != nil {
		return r, false, err
	}
	if info.Size() > largestReport {
		return r, false, errTooLarge
	}
	limit, tooLarge := int64(largestReport), errTooLarge
	if !info.Mode().IsRegular() {
		limit, tooLarge = largestPiped, errEndless
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return r, false, err
	}
	if int64(len(data)) > limit {
		return r, false, tooLarge
	}
	if again = path != "-" && info.Mode().IsRegular(); !again {
		d = whole
	}
	r, err = parse(data, d)
	return r, again, err
}

// parse reads a saved report, in UTF-8 or UTF-16. Its steps come back as
// previews, which no fixer accepts.
func parse(data []byte, d depth) (finding.Report, error) {
	data = textfile.Decode(data)
	var r finding.Report
	type saved struct {
		*finding.Report
		// Verdict is only on a page of `hostmend why`.
		Verdict finding.Verdict `json:"verdict"`
	}
	all := saved{Report: &r}
	var into any = &all
	if d == faultsOnly {
		into = &struct {
			*saved
			Checked unread `json:"checked"`
			Skipped unread `json:"skipped"`
		}{saved: &all}
	}
	if err := json.Unmarshal(data, into); err != nil {
		return r, explain(data, err)
	}
	if err := checkSchema(r.Schema); err != nil {
		return r, err
	}
	if all.Verdict != "" {
		return r, errors.New("it is from `hostmend why`, and says nothing of the rest of its host: save reports with `hostmend report --format json`")
	}
	// A list that is absent, unlike an empty one, says nothing about the host.
	if r.Findings == nil || r.Host == (finding.Host{}) {
		return r, errForeign
	}
	if r.Unchecked == nil {
		return r, errors.New(`it is damaged: it has no "unchecked" list`)
	}
	if !utf8.Valid(data) {
		return r, errors.New("it is neither UTF-8 nor UTF-16: save it as one of those")
	}
	if i := slices.IndexFunc(r.Findings, damaged); i >= 0 {
		return r, fmt.Errorf("it is damaged: finding %d lacks its id or severity", i+1)
	}
	if i := slices.IndexFunc(r.Ignored, func(f finding.Ignored) bool { return damaged(f.Finding) }); i >= 0 {
		return r, fmt.Errorf("it is damaged: ignored finding %d lacks its id or severity", i+1)
	}
	r.Sort()
	return r, nil
}

func damaged(f finding.Finding) bool { return f.ID == "" || f.Severity == 0 }

func checkSchema(schema int) error {
	switch {
	case schema > finding.Schema:
		return fmt.Errorf("it has schema %d, and this hostmend reads up to %d: open it with a newer one", schema, finding.Schema)
	case schema < 1:
		return fmt.Errorf(`%w: it has no "schema": %d`, errForeign, finding.Schema)
	}
	return nil
}

// explain says why data did not decode as a report.
func explain(data []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		text := bytes.TrimSpace(data)
		switch {
		case len(text) == 0:
			return errors.New("it is empty")
		case text[0] != '{':
			return errors.New("it is not JSON: save reports with `hostmend report --format json`")
		case errors.Is(json.NewDecoder(bytes.NewReader(data)).Decode(new(struct{})), io.ErrUnexpectedEOF):
			return errors.New("it is cut short")
		}
		return fmt.Errorf("it is damaged at line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	// The fields have other types: another tool's file, or a later schema.
	var head struct{ Schema int }
	_ = json.Unmarshal(data, &head) // a failure leaves 0, which is foreign
	if err := checkSchema(head.Schema); err != nil {
		return err
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("it is damaged: %q cannot be a JSON %s", fieldName(mistyped.Field), mistyped.Value)
	}
	if misdated, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Errorf("it is damaged: its time %q is not like 2026-01-31T12:00:00Z", misdated.Value)
	}
	return fmt.Errorf("it is damaged: %w", err)
}

// fieldName drops the Go types that the decoder puts before a field's JSON name.
func fieldName(path string) string {
	return strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(path, "saved."), "Report."), "Result.")
}
