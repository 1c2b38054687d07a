package finding

import "encoding/json"

// Risk says how much consent a fix needs.
type Risk string

// The risks.
const (
	// Safe is undoable, starts and stops nothing, edits no script, enables
	// nothing, and gives `stop` no new target.
	Safe Risk = "safe"
	// Disruptive is every other change.
	Disruptive Risk = "disruptive"
	// Manual is advice: the fix belongs somewhere else.
	Manual Risk = "manual"
)

// A Fix is a repair, as data. The preview, the JSON and the fixer all read it.
type Fix struct {
	Title    string `json:"title"`
	Risk     Risk   `json:"risk"`
	Undoable bool   `json:"undoable"`
	// Steps is empty for advice. Two scans of an unchanged host must give equal
	// steps: that is how a fixer knows that the preview still holds.
	Steps Steps `json:"steps"`
	// Detail is what to know beforehand: why this helps, what may be lost.
	Detail string `json:"detail,omitempty"`
	// Snippet is exact text to paste, already quoted for its Language.
	Snippet string `json:"snippet,omitempty"`
	// Language is "puppet", "sh", "powershell", "ini", "yaml" or "text".
	Language string `json:"language,omitempty"`
	// NeedsManifest marks a fix whose finding stays until Snippet is in the
	// manifest. Its steps check their own result.
	NeedsManifest bool `json:"needs_manifest,omitempty"`
	// NeedsID marks a fix that a guided repair passes by, and that only its finding's ID applies.
	NeedsID bool `json:"needs_id,omitempty"`
	// Advises is what advice tells the user to do to the finding's service; empty if nothing.
	Advises Action `json:"-"`
	// Barred says why whoever scanned may not apply it; empty if nothing is known against it.
	Barred string `json:"-"`
}

// Advice makes a manual fix with nothing to paste.
func Advice(title, detail string) Fix {
	return Fix{Title: title, Risk: Manual, Detail: detail}
}

// WithSnippet returns f with text to paste.
func (f Fix) WithSnippet(language, snippet string) Fix {
	f.Language, f.Snippet = language, snippet
	return f
}

// A Step is one typed change to a host. Package fixers has a file for each kind.
type Step interface {
	Preview() Preview
}

// A Preview is all that is ever shown or saved of a step. It is a Step itself,
// and one that no fixer accepts: a report read from a file holds only these.
type Preview struct {
	Kind string `json:"kind"`
	// Text says what the step does, as an order: "Remove /run/app.pid".
	Text string `json:"text"`
	Path string `json:"path,omitempty"`
	// Command is the exact argument list, with secret values masked.
	Command []string `json:"command,omitempty"`
	// Diff is a unified diff.
	Diff string `json:"diff,omitempty"`
	// ScreenOnly is a line that may hold secrets, such as installer options.
	ScreenOnly string `json:"-"`
}

// Preview implements [Step].
func (p Preview) Preview() Preview { return p }

// Steps are done in order and undone in reverse.
type Steps []Step

// Previews returns what to show for each step.
func (s Steps) Previews() []Preview {
	previews := make([]Preview, len(s))
	for i, step := range s {
		previews[i] = step.Preview()
	}
	return previews
}

// MarshalJSON implements [json.Marshaler].
func (s Steps) MarshalJSON() ([]byte, error) { return json.Marshal(s.Previews()) }

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Steps) UnmarshalJSON(data []byte) error {
	var saved []Preview
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	*s = nil
	for _, p := range saved {
		*s = append(*s, p)
	}
	return nil
}
