// Package render writes a report for people and for their tools: as text,
// JSON, Markdown, JUnit, a Nagios line and Prometheus metrics.
//
// Reports hold text from the host, raw. Each format escapes it in its own way.
package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hostmend/hostmend/internal/finding"
)

// JSON writes r as docs/report.schema.json describes.
func JSON(w io.Writer, r finding.Report) error { return JSONValue(w, r) }

// JSONValue writes any result as indented JSON in plain ASCII. That is safe on a
// terminal, and survives PowerShell, which decodes a program's output in the
// console's code page before it redirects it.
func JSONValue(w io.Writer, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	out := bytes.NewBuffer(make([]byte, 0, len(data)+1))
	for _, r := range string(data) {
		if r < utf8.RuneSelf-1 { // the last is DEL, a control
			out.WriteByte(byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(out, `\u%04x`, unit)
		}
	}
	out.WriteByte('\n')
	_, err = out.WriteTo(w)
	return err
}
