package failure

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service/setup"
)

// startCodes are those of the LSB's "Init Script Actions" that give a cause. Scripts
// use 2 and 3 for an action that they lack, and Debian's return 2 for any failure.
var startCodes = map[int]struct {
	because finding.Because
	means   string
}{
	4: {finding.PermissionDenied, "insufficient privilege"},
	5: {finding.ProgramMissing, "not installed"},
	6: {finding.ConfigRejected, "not configured"},
}

// scriptRefused decodes the exit code of an init script's start. Many a script only passes on
// its daemon's code, which means something else, so it counts where the script itself has it.
func (q inquiry) scriptRefused() (Cause, bool) {
	code, defined := startCodes[q.ScriptStatus]
	exits := regexp.MustCompile(fmt.Sprintf(`\b(exit|return) %d\b`, q.ScriptStatus))
	cause := because(code.because, fmt.Sprintf("its script exits %d, which means %q", q.ScriptStatus, code.means),
		"See which of the script's checks fails", "").untested()
	variables, own := map[string]string{}, false
	lines := q.setup.DefinitionLines()
	for i, s := range lines {
		variables[s.Key] = strings.Trim(os.Expand(s.Value, func(name string) string { return variables[name] }), `"'`)
		if !defined || !exits.MatchString(s.Key+" "+s.Value) {
			continue
		}
		own = true
		for _, test := range slices.Backward(lines[max(i-2, 0) : i+1]) {
			files := setup.Paths(os.Expand(test.Value, func(name string) string { return variables[name] }))
			if j := slices.IndexFunc(files, q.absent); j >= 0 && slices.Contains([]string{"[", "[[", "test", "if"}, test.Key) {
				cause.Clause += ", and " + files[j] + " does not exist"
				cause.Advice.Title, cause.File, cause.Untested = "Create or install "+files[j], files[j], false
				return cause, true
			}
		}
	}
	return cause, own
}
