package failure

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/service/setup"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// This file looks for the lines, options and settings that an error names.

var (
	// lineOf is a line's number in words; one after a file's name and a colon is found by that name.
	lineOf      = words(`\bline(?:s|Number)?:? +\[?(\d+)`)
	aboutConfig = words(`config`, `yaml`, `toml`, `option`, `directive`, `setting`, `variable`, `flag`)
	// grammar is what a parser says, beside the line's number, of a mistake in the text itself.
	grammar = words(`\b(unexpected|expect(ed|ing)|missing|duplicate|unknown|terminated)\b`,
		`not allowed here`, `number of arguments`)
	// A value may be refused for what the host lacks, such as a locale, so that no file has to change to mend it.
	aboutValue = words(`\bvalue\b`)
	objects    = words(`\b(`+wrong+`|must|value|cannot be|no such|too \w+)\b`,
		`\bnot (a )?(valid|allowed|supported|found|defined|recogni[sz]ed)`, `\b(unable to|cannot|could not) find`)

	word = lazy.Regexp(`[\w$][\w.+-]*\w|\w`)
	// A name is a word that no sentence would have: it is quoted, follows its kind, or is spelt as only programs spell.
	name = lazy.Regexp(`["'‘` + "`" + `]([\w.-]+)|` +
		`\b(?:option|setting|directive|parameter|key|variable|flag):? -*([\w.-]*\w)|` +
		`\b([A-Za-z]+(?:[_.-]\w+|\d\w*|[a-z][A-Z]\w*)+)`)
	// optionName is what may be shown of an option: a value can be joined to a short one, as a password is to -p.
	optionName = lazy.Regexp(`^(--[\w.-]+|-XX:[+-]?\w+|-[XD][a-z.]+|-[a-oq-z][a-z._-]*$|-\w)`)
	dashed     = lazy.Regexp(`(?:^|[\s"'‘` + "`" + `])(--?\w[\w.:+-]*\w|-\w)|option -- '?(\w)\b`)
)

// lineRejected looks for the first error that has a line of a configuration file:
// those after it often only follow from it.
func (q inquiry) lineRejected() (Cause, bool) {
	for i, line := range q.said {
		file, number := q.position(line)
		near := around(q.said, i)
		if number == 0 || slices.ContainsFunc(q.said[i:min(i+3, len(q.said))], reason.Denied.In) ||
			reason.NoAddress.In(line) {
			continue
		}
		complains := slices.ContainsFunc(near, reason.Rejected.In) || slices.ContainsFunc(near, reason.Unusable.In)
		if file == "" && complains {
			file = q.fileWithLine(number, near)
		}
		if file != "" && (complains || setup.IsConfig(file)) || complains && aboutConfig().MatchString(line) {
			cause := rejection(file, number)
			text := strings.Join(near, "\n")
			inTheText := reason.Rejected.In(text) || grammar().MatchString(line)
			cause.Untested = !inTheText || aboutValue().MatchString(text) || reason.NoFile.In(text)
			if file == "" && len(q.setup.Given) == 1 {
				cause.Clause += " of " + q.setup.Given[0] + " or of a file that it includes"
			}
			if absent := q.reading(near).missingPath(); absent != "" {
				cause.Clause += ", where " + absent + " does not exist"
				cause.Path, cause.Untested = absent, false
			}
			return cause, true
		}
	}
	return Cause{}, false
}

// position returns the file and the line that a message points at. Of
// several, the last is the file that the others included.
func (q inquiry) position(line string) (file string, number int) {
	for _, candidate := range setup.Paths(line) {
		if slices.Contains(sourceCode, path.Ext(candidate)) && !slices.Contains(q.setup.Settings, candidate) {
			return "", 0
		}
		if q.isFile(candidate) && candidate != q.Program {
			file = candidate
		}
	}
	numbers := captured(lineOf, line)
	if file != "" {
		numbers = append(numbers, captured(lazy.Regexp(regexp.QuoteMeta(file)+`["']?[:(](\d+)`), line)...)
	}
	if len(numbers) > 0 {
		number, _ = strconv.Atoi(numbers[len(numbers)-1])
	}
	return file, number
}

// fileWithLine returns the file that some messages name, or else the one whose line of this number they quote.
func (q inquiry) fileWithLine(number int, messages []string) string {
	text := strings.Join(messages, " ")
	for _, s := range q.setup.Lines {
		if s.Line == number && slices.Contains(word().FindAllString(text, -1), s.Key) {
			return s.File
		}
	}
	for _, file := range setup.Paths(text) {
		if setup.IsConfig(file) && q.isFile(file) {
			return file
		}
	}
	return ""
}

// rejection words as much as is known of the place.
func rejection(file string, line int) Cause {
	cause := because(finding.ConfigRejected, reason.Rejected.Says, reason.Rejected.Advice, reason.Rejected.Detail)
	cause.Advice.Title += at(file, line)
	return cause.at(file, line)
}

func (c Cause) at(file string, line int) Cause {
	if c.Clause += at(file, line); file != "" {
		c.File, c.Line = file, line
	}
	return c
}

func at(file string, line int) string {
	switch {
	case file != "" && line > 0:
		return fmt.Sprintf(" at %s, line %d", file, line)
	case line > 0:
		return fmt.Sprintf(" at line %d", line)
	case file != "":
		return " at " + file
	}
	return ""
}

// options returns the words of a command as settings: each option, with what follows it.
func options(command string) (options []setup.Setting) {
	for arg := range strings.FieldsSeq(command) {
		if key, value, _ := strings.Cut(arg, "="); strings.HasPrefix(arg, "-") || options == nil {
			options = append(options, setup.Setting{Key: key, Value: value})
		} else {
			options[len(options)-1].Value += " " + arg
		}
	}
	return options
}

// told returns all that the service is told: by its settings, its definition and its command.
func (q inquiry) told() []setup.Setting {
	return slices.Concat(q.setup.Lines, q.setup.DefinitionLines, options(q.CommandLine))
}

// naming returns the first setting that names a path, or one below it.
func (q inquiry) naming(place string) (setup.Setting, bool) {
	below := func(file string) bool { return place != "" && host.Within(file, place) }
	for _, s := range q.told() {
		if slices.ContainsFunc(setup.Paths(s.Value), below) {
			return s, true
		}
	}
	return setup.Setting{}, false
}

// optionRejected looks for an option that an error names in its command, and in the variables that feed that.
func (q inquiry) optionRejected() (Cause, bool) {
	for _, line := range q.errors {
		named := captured(dashed, line)
		if len(named) == 0 && reason.Rejected.In(line) {
			named = captured(name, line) // a JVM leaves the dashes out
		}
		if !objects().MatchString(line) && !reason.Rejected.In(line) {
			continue
		}
		for _, s := range q.told() {
			for _, option := range captured(dashed, s.Key+" "+s.Value) {
				if !slices.ContainsFunc(named, func(n string) bool { return bare(n) == bare(option) }) {
					continue
				}
				shown := optionName().FindString(option)
				cause := because(finding.ConfigRejected, "it rejects the option "+shown,
					"Correct or remove "+shown+at(s.File, s.Line),
					"An upgrade may have renamed or dropped it.").at(s.File, s.Line)
				cause.Untested = !reason.Rejected.In(line) || aboutValue().MatchString(line)
				return cause, true
			}
		}
	}
	return Cause{}, false
}

// bare drops what programs leave out when they name an option: its dashes, and a JVM's "XX:+".
func bare(option string) string { return strings.TrimLeft(strings.TrimPrefix(option, "-XX:"), "+-") }

// settingUnknown is for an error that says that there is no such setting.
func (q inquiry) settingUnknown() (Cause, bool) {
	return q.settingNamed(func(line string) bool { return reason.Rejected.In(line) && !aboutValue().MatchString(line) })
}

// settingRefused is for any other error that objects to a setting, or to its value.
func (q inquiry) settingRefused() (Cause, bool) {
	cause, ok := q.settingNamed(objects().MatchString)
	return cause.untested(), ok
}

func (q inquiry) settingNamed(rejects func(line string) bool) (Cause, bool) {
	for _, line := range q.errors {
		if s, found := q.settingIn(line); found && rejects(line) {
			cause := rejection(s.File, s.Line)
			cause.Clause = "it rejects the setting " + s.Key + at(s.File, s.Line)
			cause.Untested = !strings.Contains(spelt(line), spelt(s.Key)) // then it is the value that is named
			return cause, true
		}
	}
	return Cause{}, false
}

// settingIn returns the setting that has the most of a line's names. If several files have such a one, none is blamed.
func (q inquiry) settingIn(line string) (best setup.Setting, found bool) {
	names, all := captured(name, line), word().FindAllString(line, -1)
	most, own := 0, q.setup.Names()
	for _, s := range q.setup.Lines {
		score, values := 0, word().FindAllString(s.Value, -1)
		if slices.ContainsFunc(names, func(n string) bool { return spelt(n) == spelt(s.Key) }) {
			score = 2
		}
		among := names
		if score > 0 {
			among = all // once its name is there, even a number tells it from its namesakes
		}
		telling := func(value string) bool { return slices.Contains(among, value) && !slices.Contains(own, value) }
		if slices.ContainsFunc(values, telling) {
			score++
		} else if len(values) == 0 {
			continue // a word that stands alone on its line may be a pasted secret
		}
		if score > most {
			best, most, found = s, score, true
		} else if score == most && s.File != best.File {
			found = false
		}
	}
	return best, found
}

// spelt gives one spelling to those that programs take for the same name.
func spelt(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "_")) }

// fileRefused blames a file that the first error names, if the service is told to use it. The
// main file is often named only as the one whose test failed.
func (q inquiry) fileRefused() (Cause, bool) {
	for i, line := range q.errors {
		if i > 0 && reason.Unusable.In(line) {
			continue
		}
		for _, file := range q.pathsIn(line) {
			_, named := q.naming(file)
			switch {
			case !q.isFile(file) || output().MatchString(file) || file == q.Program ||
				slices.Contains(sourceCode, path.Ext(file)):
			case setup.IsConfig(file) && (reason.Rejected.In(line) || reason.Unusable.In(line)):
				cause := rejection(file, 0)
				cause.Untested = !reason.Rejected.In(line)
				return cause, true
			case slices.Contains(q.setup.Settings, file), named &&
				(setup.IsConfig(file) || couldNotUse().MatchString(line)):
				cause := because(finding.ConfigRejected, "it cannot use "+file, "Correct or replace "+file,
					"Its log says what is wrong with it.")
				cause.File = file
				return cause.untested(), true
			}
		}
	}
	return Cause{}, false
}

func (q inquiry) configRejected() (Cause, bool) {
	cause := said(reason.Rejected)
	if q.FailedTest != "" {
		cause.Clause = "its configuration fails the test of `" + q.FailedTest + "`"
		cause.Advice.Detail = "The script may hide what is wrong. The program's own test, often its option -t, says."
	}
	return cause, q.FailedTest != "" || slices.ContainsFunc(q.errors, func(line string) bool {
		return reason.Unusable.In(line) || reason.Rejected.In(line) && aboutConfig().MatchString(line)
	})
}

// settingFailed is for an init system that never got as far as running the program.
func (q inquiry) settingFailed() (Cause, bool) {
	cause := because(finding.ConfigRejected, "the init system cannot apply its "+q.Setting, "Correct its "+q.Setting,
		"A path that is named there may be missing, or this host may not allow what it asks for.")
	return cause.untested(), q.Setting != ""
}
