package scene

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
)

// reach matches what a fix says that it does to other services.
var reach = regexp.MustCompile(`This also (stops|restarts|starts|enables|disables) .*`)

// Describe writes a result as a scene's "want" section has it.
func Describe(r finding.Result) string {
	var b strings.Builder
	field := func(name, text string) {
		if text != "" {
			fmt.Fprintf(&b, "  %s: %s\n", name, text)
		}
	}
	for _, f := range r.Findings {
		fmt.Fprintf(&b, "%s %s\n  %s\n", f.Severity, f.ID, f.Summary)
		field("because", string(f.Because))
		if f.File != "" {
			field("blames", strings.TrimSuffix(fmt.Sprintf("%s:%d", f.File, f.Line), ":0"))
		}
		field("actual", f.Actual)
		for _, evidence := range f.Evidence {
			field("evidence", evidence)
		}
		for _, fix := range f.Fixes {
			field(string(fix.Risk), fix.Title)
			field("  reach", strings.Join(reach.FindAllString(fix.Detail, -1), ""))
			if fix.NeedsID {
				field("  needs", "its ID")
			}
			for _, step := range fix.Steps.Previews() {
				field("  step", step.Text)
			}
		}
	}
	for _, u := range r.Unchecked {
		fmt.Fprintf(&b, "unchecked %s: %s\n", u.Subject, u.Reason)
	}
	for _, c := range r.Checked {
		fmt.Fprintf(&b, "healthy %s: %s\n", c.Subject, c.Detail)
	}
	for _, c := range r.Skipped {
		if c.Subject != "" {
			fmt.Fprintf(&b, "skipped %s: %s\n", c.Subject, c.Detail)
		}
	}
	for _, s := range r.Services {
		fmt.Fprintf(&b, "service %s: %s\n", s.Name, s.Verdict)
	}
	return b.String()
}
