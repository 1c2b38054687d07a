package failure

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service/setup"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// startCodes are those of the LSB's "Init Script Actions" that say more than that a start failed.
var startCodes = map[int]string{
	2: "invalid arguments", 3: "not implemented", 4: "insufficient privilege", 5: "not installed", 6: "not configured",
	7: "not running",
}

// startCauses has those that give a cause. Scripts use 2 and 3 loosely: Debian's return 2 for any failure.
var startCauses = map[int]finding.Because{
	4: finding.PermissionDenied, 5: finding.ProgramMissing, 6: finding.ConfigRejected,
}

var testsFile = lazy.Regexp(`(\[|\btest) +(! +)?-[defrsx] `)

// ScriptExit words the exit code of an init script's start, as a clause.
func ScriptExit(code int) string {
	if means, defined := startCodes[code]; defined {
		return fmt.Sprintf("its script exits %d, which means %q", code, means)
	}
	return fmt.Sprintf("its script exits %d", code)
}

// scriptRefused looks for the check that made an init script give up. Many a script only passes on
// its daemon's code, which means something else, so it counts where the script itself has it.
func (q inquiry) scriptRefused() (Cause, bool) {
	word, defined := startCauses[q.ScriptStatus]
	exits := regexp.MustCompile(fmt.Sprintf(`\b(exit|return) %d\b`, q.ScriptStatus))
	cause := because(word, ScriptExit(q.ScriptStatus), "See which of the script's checks fails", "").untested()
	variables, own := map[string]string{}, false
	expand := func(text string) string { return os.Expand(text, func(name string) string { return variables[name] }) }
	lines := q.setup.DefinitionLines
	for i, s := range lines {
		variables[s.Key] = strings.Trim(expand(s.Value), `"'`)
		if !defined || !exits.MatchString(s.Key+" "+expand(s.Value)) {
			continue
		}
		own = true
		for _, test := range slices.Backward(lines[max(i-2, 0) : i+1]) {
			files := setup.Paths(expand(test.Value))
			j := slices.IndexFunc(files, q.absent)
			if j >= 0 && testsFile().MatchString(test.Key+" "+test.Value) {
				cause.Clause += ", and " + files[j] + " does not exist"
				cause.Advice.Title = "Create or install " + files[j]
				cause.File, cause.Path, cause.Untested = files[j], files[j], false
				return cause, true
			}
		}
	}
	return cause, own
}
