package failure

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
)

var (
	rejected = words(
		`syntax error`, `pars(e|er|ing) (error|failed)`, `(failed|unable) to (parse|(load|read) (the )?config)`, `error (parsing|(in|loading|reading) (the )?config)`,
		`(unknown|unrecogni[sz]ed|invalid|bad|unsupported|illegal) (\w+ )?(directive|option|keyword|parameter|setting|variable|config)`,
		`config(uration)?( file)?( \S+)? (error|test failed|check failed|is invalid|contains errors)`,
	)
	// lineOf is a line's number in words; one after a file's name and a colon is found by that name.
	lineOf      = words(`\blines?:? +(\d+)`)
	aboutConfig = words(`config`, `yaml`, `toml`, `json`)
	// A stack trace gives files and lines too.
	sourceCode = strings.Fields(".c .cc .cpp .go .jar .java .js .lua .php .pl .pm .py .rb .rs .sh")
)

// lineRejected looks for the first error that has a line of a configuration file:
// those after it often only follow from it.
func (q inquiry) lineRejected() (Cause, bool) {
	q = q.errorsOnly()
	for i, line := range q.Log {
		if denied.MatchString(line) {
			continue
		}
		file, number := q.position(line)
		complains := slices.ContainsFunc(q.around(i), rejected.MatchString)
		switch {
		case number == "":
		case file != "" && (complains || isConfig(file)):
			return q.rejection(file, number), true
		case file == "" && complains:
			if near := q.configFile(q.around(i)); near != "" || aboutConfig.MatchString(line) {
				return q.rejection(near, number), true
			}
		}
	}
	return Cause{}, false
}

// position returns the file and the line that a message points at. Of
// several, the last is the file that the others included.
func (q inquiry) position(line string) (file, number string) {
	paths := pathsIn(line)
	if slices.ContainsFunc(paths, func(file string) bool { return slices.Contains(sourceCode, path.Ext(file)) }) {
		return "", ""
	}
	numbers := captured(lineOf, line)
	for _, candidate := range paths {
		if q.isFile(candidate) && candidate != q.Program {
			file = candidate
		}
	}
	if file != "" {
		numbers = append(numbers, captured(regexp.MustCompile(regexp.QuoteMeta(file)+`["']?[:(](\d+)`), line)...)
	}
	if len(numbers) == 0 {
		return "", ""
	}
	return file, numbers[len(numbers)-1]
}

func (q inquiry) configRejected() (Cause, bool) {
	q = q.errorsOnly()
	at := q.complaint(rejected)
	if at < 0 {
		return Cause{}, false
	}
	return q.rejection(q.configFile(q.around(at)), ""), true
}

// configFile returns the first that some lines name; "" if none.
func (q inquiry) configFile(lines []string) string {
	for _, line := range lines {
		for _, file := range pathsIn(line) {
			if isConfig(file) && q.isFile(file) {
				return file
			}
		}
	}
	return ""
}

func isConfig(file string) bool {
	inEtc := strings.Contains(file, "/etc/") && !strings.Contains(file, "/init.d/")
	return inEtc || slices.Contains(strings.Fields(".cfg .cnf .conf .ini .json .properties .toml .xml .yaml .yml"), path.Ext(file))
}

// rejection words as much as is known of the place.
func (q inquiry) rejection(file, line string) Cause {
	var where string
	switch given := q.givenSettings(); {
	case file != "" && line != "":
		where = " at " + file + ", line " + line
	case file != "":
		where = " at " + file
	case line != "" && len(given) == 1:
		where = " at line " + line + " of " + given[0] + " or of a file that it includes"
	case line != "":
		where = " at line " + line
	}
	cause := because(finding.ConfigRejected, "it rejects its configuration"+where, "Correct its configuration"+where,
		"Its log says what is wrong. If a manager writes the file, correct it there.")
	if absent := q.missingFile(q.absent); absent != "" {
		cause.Clause += ", where " + absent + " does not exist"
	}
	cause.File = file
	return cause
}

// settingFailed is for an init system that never got as far as running the program.
func (q inquiry) settingFailed() (Cause, bool) {
	return because(finding.ConfigRejected, "the init system cannot apply its "+q.Setting, "Correct its "+q.Setting,
		"A path that is named there may be missing, or this host may not allow what it asks for."), q.Setting != ""
}
