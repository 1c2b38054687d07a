package fixers

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service/failure"
)

// journalVersion is that of a run's file. Every later release reads it.
const journalVersion = 1

// A run is one file of the journal.
type run struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Root    exactPath `json:"root,omitempty"`
	Fixes   []*entry  `json:"fixes"`
}

// An entry is one fix. Its status is "interrupted" from before its first step
// until after its last, so that is what a killed run leaves.
type entry struct {
	ID       string         `json:"id"`
	Title    string         `json:"title"`
	Status   finding.Status `json:"status"`
	Message  string         `json:"message"`
	Undoable bool           `json:"undoable"`
	Steps    []*step        `json:"steps"`
	// Revealed is why its start of an init script failed; nil if none did.
	Revealed *failure.Revealed `json:"revealed,omitempty"`
}

type step struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
	// Begun says that the host may have been changed by this step.
	Begun  bool   `json:"begun"`
	Action action `json:"action"`
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *step) UnmarshalJSON(data []byte) error {
	var head struct{ Kind string }
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	i := slices.IndexFunc(kinds, func(k kind) bool { return k.name == head.Kind })
	if i < 0 {
		return fmt.Errorf("unknown kind of step %q", head.Kind)
	}
	type fields step // without this method
	s.Action = kinds[i].blank()
	err := json.Unmarshal(data, (*fields)(s))
	if err == nil && s.Action == nil {
		return errors.New("a step has no action")
	}
	return err
}

func parseRun(data []byte) (*run, error) {
	var head struct{ Version int }
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	if head.Version > journalVersion {
		return nil, fmt.Errorf("it has format %d, from a newer hostmend than this, which reads %d", head.Version, journalVersion)
	}
	r := new(run)
	if err := json.Unmarshal(data, r); err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	hollow := func(e *entry) bool {
		if e == nil || len(e.Steps) == 0 || slices.Contains(e.Steps, nil) {
			return true
		}
		return !e.Status.Changed() && e.Status != finding.RolledBack && e.Status != finding.Undone
	}
	if r.Version < 1 || len(r.Fixes) == 0 || slices.ContainsFunc(r.Fixes, hollow) {
		return nil, errors.New("it is damaged: parts of it are missing")
	}
	return r, nil
}

func (r *run) summary() finding.Run {
	summary := finding.Run{ID: r.ID, Time: r.Time, Root: string(r.Root)}
	for _, e := range r.Fixes {
		summary.Fixes = append(summary.Fixes, e.outcome(r.ID))
	}
	return summary
}

func (e *entry) outcome(runID string) finding.Outcome {
	return finding.Outcome{ID: e.ID, Title: e.Title, Status: e.Status, Message: e.Message, Run: runID, Undoable: e.Undoable}
}

// An exactPath is stored with Go's escapes, since JSON alone would replace any
// bytes that are not UTF-8, and undo would then write to another file.
type exactPath string

// MarshalText implements [encoding.TextMarshaler].
func (p exactPath) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(p))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *exactPath) UnmarshalText(text []byte) error {
	path, err := strconv.Unquote(`"` + string(text) + `"`)
	*p = exactPath(path)
	return err
}
