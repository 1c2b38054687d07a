package fleet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/lists"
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

// unread is a JSON value that is passed over.
type unread struct{}

func (unread) UnmarshalJSON([]byte) error { return nil }

// readFile returns the report at path, and whether it can be read a second
// time. Unless whole is set, one that can
// comes without its healthy subjects, which are most of a report and no part of a summary.
func readFile(path string, whole bool) (r finding.Report, again bool, err error) {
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
	limit, tooLarge := int64(largestReport), errTooLarge
	if !info.Mode().IsRegular() {
		limit, tooLarge = largestPiped, errEndless
	}
	data, err := host.ReadAll(file, path, limit)
	if errors.Is(err, host.ErrTooLarge) {
		return r, false, tooLarge
	} else if err != nil {
		return r, false, err
	}
	again = path != "-" && info.Mode().IsRegular()
	r, err = parse(data, whole || !again)
	return r, again, err
}

// parse reads a saved report, in UTF-8 or UTF-16. Its steps come back as
// previews, which no fixer accepts.
func parse(data []byte, whole bool) (finding.Report, error) {
	data = textfile.Decode(data)
	var r finding.Report
	type saved struct {
		*finding.Report
		// Verdict is only on a page of `hostmend why`.
		Verdict finding.Verdict `json:"verdict"`
	}
	all := saved{Report: &r}
	var into any = &all
	if !whole {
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
		field := mistyped.Field // in which the decoder puts Go's types before the JSON name
		field = strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(field, "saved."), "Report."), "Result.")
		return fmt.Errorf("it is damaged: %q cannot be a JSON %s", field, mistyped.Value)
	}
	if misdated, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Errorf("it is damaged: its time %q is not like 2026-01-31T12:00:00Z", misdated.Value)
	}
	return fmt.Errorf("it is damaged: %w", err)
}

// expand matches wildcards, which the shells of Windows leave to the program.
func expand(path string) []string {
	if _, err := os.Lstat(path); err != nil {
		if matches, _ := filepath.Glob(path); matches != nil {
			return matches
		}
	}
	return []string{path}
}

// list returns the files that the user's paths stand for, each once.
func (f *Fleet) list(paths []string) (files []string) {
	for _, path := range paths {
		for _, path := range expand(path) {
			if info, err := os.Stat(path); path != "-" && err == nil && info.IsDir() {
				files = append(files, f.listFolder(path)...)
			} else {
				files = append(files, path) // reading it will say what is wrong
			}
		}
	}
	sameFile := lists.GroupBy(files, func(path string) string {
		absolute, _ := filepath.Abs(path)
		return cmp.Or(absolute, path)
	})
	return lists.Map(sameFile, func(spellings []string) string { return spellings[0] })
}

func (f *Fleet) skip(path, reason string) { f.Skipped = append(f.Skipped, Skipped{path, reason}) }

// listFolder returns every *.json below folder that is not hidden.
func (f *Fleet) listFolder(folder string) (files []string) {
	skipped := len(f.Skipped)
	// The separator makes the walk enter a folder that is itself a link.
	root := folder + string(filepath.Separator)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		hidden := err == nil && path != root && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil:
			f.skip(filepath.Clean(path), host.Cause(err).Error())
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
		case !strings.EqualFold(filepath.Ext(path), ".json"):
			f.PassedOver++
		case entry.Type().IsRegular() || !special(path):
			files = append(files, path)
		default:
			f.skip(path, "it is not a plain file") // reading a pipe could wait for ever
		}
		return nil
	})
	if files == nil && len(f.Skipped) == skipped {
		f.skip(folder, "it holds no .json files")
	}
	return files
}

func special(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}
