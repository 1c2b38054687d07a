//go:build unix

package logs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hostmend/hostmend/internal/testkit/property"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

func TestAFileIsFollowedThroughRotationTruncationAndAFlood(t *testing.T) {
	file := filepath.Join(t.TempDir(), "app.log")
	var got []string
	r := &reader{
		host: host.Running(time.Minute), path: file, out: &splitter{
			emit: func(line string) { got = append(got, line) },
		},
	}
	after := func(changes ...error) []string {
		t.Helper()
		got = nil
		if err := errors.Join(errors.Join(changes...), r.catchUp()); err != nil {
			t.Fatal(err)
		}
		return got
	}
	holds := func(text string) error { return os.WriteFile(file, []byte(text), 0o644) }
	want := func(got []string, want ...string) {
		t.Helper()
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	want(after(holds("one\r\ntw")), "one")
	want(after(holds("one\r\ntwo\n")), "two")
	want(after(holds("cut\n")), "cut")
	want(after(os.Rename(file, file+".1"), holds("a longer new file\n")), "a longer new file")
	flood := after(holds(strings.Repeat("0123456789\n", backlog)))
	if want(flood[:2], finding.SkippedLines, "0123456789"); len(flood) > backlog/10 {
		t.Errorf("it read %d lines", len(flood))
	}
}

func TestTailGivesTheLastLines(t *testing.T) {
	file := filepath.Join(t.TempDir(), "app.log")
	if err := os.WriteFile(file, []byte("a\nb\nc"), 0o644); err != nil {
		t.Fatal(err)
	}
	if got := Tail(t.Context(), host.Running(time.Minute), finding.Log{File: file}, 2); fmt.Sprint(got) != "[b c]" {
		t.Errorf("got %q", got)
	}
}

func TestLinesAreBoundedAndTheSameHoweverTheyArrive(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"\n", "\r\n", "word", strings.Repeat("x", 900)})).
			Draw(t, "pieces")
		split := func(writes ...string) (lines []string) {
			s := splitter{emit: func(line string) { lines = append(lines, line) }}
			for _, text := range writes {
				_, _ = s.Write([]byte(text))
			}
			return lines
		}
		got := split(pieces...)
		if !slices.Equal(got, split(strings.Join(pieces, ""))) || slices.ContainsFunc(got, func(l string) bool {
			return len(l) > longestLine
		}) {
			t.Fatalf("got %q", got)
		}
	})
}
