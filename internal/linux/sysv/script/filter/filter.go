// Package filter imitates the everyday uses of grep, sed and their kin,
// with which init scripts pick a setting out of a configuration file.
//
// Each imitation knows a small part of the real tool, and declines the rest
// rather than approximate it.
package filter

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ErrUnsupported means that only the real tool can tell the result.
var ErrUnsupported = errors.New("beyond what is imitated")

// maxOutput stops a chain of substitutions from multiplying its input.
const maxOutput = 1 << 20

// A Filter is a command line, understood.
type Filter struct {
	// Files are the operands to read; none means standard input.
	Files []string
	// Run returns the output and whether the command exits 0.
	Run func(input string) (output string, ok bool, err error)
}

var tools = map[string]func(args []string) (Filter, error){
	"grep":  grep,
	"egrep": func(args []string) (Filter, error) { return grep(append([]string{"-E"}, args...)) },
	"fgrep": func(args []string) (Filter, error) { return grep(append([]string{"-F"}, args...)) },
	"sed":   sed,
	"awk":   awk,
	"gawk":  awk,
	"mawk":  awk,
	"cat":   cat,
	"cut":   cut,
	"tr":    tr,
	"head":  func(args []string) (Filter, error) { return ends(args, true) },
	"tail":  func(args []string) (Filter, error) { return ends(args, false) },
	"sort":  sortLines,
	"wc":    wc,
	"xargs": xargs,
}

// Knows reports whether name is one of the imitated tools.
func Knows(name string) bool { return tools[name] != nil }

// Parse understands one command line.
func Parse(name string, args []string) (Filter, error) {
	if !Knows(name) {
		return Filter{}, ErrUnsupported
	}
	return tools[name](args)
}

// options holds the values that each option letter was given.
type options map[byte][]string

func (o options) has(letter byte) bool { return len(o[letter]) > 0 }

func (o options) last(letter byte) string {
	if !o.has(letter) {
		return ""
	}
	return o[letter][len(o[letter])-1]
}

// getopt splits args as getopt(3) does; a colon in spec follows a letter that takes a value.
func getopt(args []string, spec string) (opts options, operands []string, err error) {
	opts = options{}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return opts, append(operands, args[i+1:]...), nil
		}
		if len(arg) < 2 || arg[0] != '-' {
			operands = append(operands, arg)
			continue
		}
		for j := 1; j < len(arg); j++ {
			at := strings.IndexByte(spec, arg[j])
			if at < 0 || arg[j] == ':' {
				return nil, nil, ErrUnsupported
			}
			if !strings.HasPrefix(spec[at+1:], ":") {
				opts[arg[j]] = append(opts[arg[j]], "")
				continue
			}
			value := arg[j+1:]
			if value == "" {
				if i++; i == len(args) {
					return nil, nil, ErrUnsupported
				}
				value = args[i]
			}
			opts[arg[j]] = append(opts[arg[j]], value)
			break
		}
	}
	return opts, operands, nil
}

func split(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func join(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// byLines makes a Filter of a command that cannot fail.
func byLines(files []string, f func(lines []string) []string) (Filter, error) {
	return Filter{files, func(input string) (string, bool, error) { return join(f(split(input))), true, nil }}, nil
}

func cat(args []string) (Filter, error) {
	_, files, err := getopt(args, "")
	if err != nil {
		return Filter{}, err
	}
	return byLines(files, func(lines []string) []string { return lines })
}

func sortLines(args []string) (Filter, error) {
	opts, files, err := getopt(args, "u")
	if err != nil {
		return Filter{}, err
	}
	return byLines(files, func(lines []string) []string {
		slices.Sort(lines)
		if opts.has('u') {
			return slices.Compact(lines)
		}
		return lines
	})
}

func wc(args []string) (Filter, error) {
	if !slices.Equal(args, []string{"-l"}) {
		return Filter{}, ErrUnsupported
	}
	return byLines(nil, func(lines []string) []string { return []string{strconv.Itoa(len(lines))} })
}

// xargs knows only the uses that reflow words: no command, or echo.
func xargs(args []string) (Filter, error) {
	opts, command, err := getopt(args, "n:")
	echoes := len(command) == 0 || slices.Equal(command, []string{"echo"})
	groups := opts.has('n') && opts.last('n') != "1"
	if err != nil || !echoes || groups {
		return Filter{}, ErrUnsupported
	}
	return byLines(nil, func(lines []string) []string {
		words := strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(join(lines)))
		if opts.has('n') {
			return words
		}
		return []string{strings.Join(words, " ")}
	})
}

var bareCount = regexp.MustCompile(`^-\d`)

func ends(args []string, head bool) (Filter, error) {
	if len(args) > 0 && bareCount.MatchString(args[0]) {
		args = append([]string{"-n", args[0][1:]}, args[1:]...)
	}
	opts, files, err := getopt(args, "n:")
	if err != nil {
		return Filter{}, err
	}
	n, err := strconv.ParseUint(opts.last('n'), 10, 16)
	if err != nil {
		return Filter{}, ErrUnsupported
	}
	return byLines(files, func(lines []string) []string {
		keep := min(int(n), len(lines))
		if head {
			return lines[:keep]
		}
		return lines[len(lines)-keep:]
	})
}

func cut(args []string) (Filter, error) {
	opts, files, err := getopt(args, "d:f:c:s")
	if err != nil {
		return Filter{}, err
	}
	list, delimiter := opts.last('f'), "\t"
	switch {
	case opts.has('c'):
		list, delimiter = opts.last('c'), ""
	case opts.has('d'):
		delimiter = opts.last('d')
	}
	first, last, isRange := strings.Cut(list, "-")
	from, err := strconv.Atoi(first)
	to := from
	if isRange {
		to = maxOutput
	}
	if err == nil && last != "" {
		to, err = strconv.Atoi(last)
	}
	if err != nil || from < 1 || to < from {
		return Filter{}, ErrUnsupported
	}
	return byLines(files, func(lines []string) (out []string) {
		for _, line := range lines {
			if strings.Contains(line, delimiter) {
				fields := strings.Split(line, delimiter)
				out = append(out, strings.Join(fields[min(from-1, len(fields)):min(to, len(fields))], delimiter))
			} else if !opts.has('s') {
				out = append(out, line)
			}
		}
		return out
	})
}

var trNames = strings.NewReplacer("[:upper:]", "A-Z", "[:lower:]", "a-z", "[:digit:]", "0-9",
	"[:space:]", " \t\r\n", "[:blank:]", " \t", `\n`, "\n", `\t`, "\t", `\r`, "\r", `\"`, `"`)

func trSet(spec string) (set []rune, ok bool) {
	spec = trNames.Replace(spec)
	if len(spec) > 64 || strings.Contains(spec, `\`) || strings.Contains(spec, "[:") {
		return nil, false
	}
	for runes := []rune(spec); len(runes) > 0; runes = runes[1:] {
		set = append(set, runes[0])
		if len(runes) > 2 && runes[1] == '-' {
			for r := runes[0] + 1; r <= min(runes[2], '~'); r++ {
				set = append(set, r)
			}
			runes = runes[2:]
		}
	}
	return set, len(set) > 0
}

func tr(args []string) (Filter, error) {
	opts, sets, err := getopt(args, "ds")
	hasSets := len(sets) == 2 || len(sets) == 1 && len(opts) > 0
	if err != nil || !hasSets {
		return Filter{}, ErrUnsupported
	}
	from, fromOK := trSet(sets[0])
	to, toOK := trSet(sets[len(sets)-1])
	if !fromOK || !toOK {
		return Filter{}, ErrUnsupported
	}
	remove, squeeze := opts.has('d'), opts.has('s')
	return Filter{Run: func(input string) (string, bool, error) {
		previous := rune(-1)
		return strings.Map(func(r rune) rune {
			if at := slices.Index(from, r); at >= 0 {
				if r = to[min(at, len(to)-1)]; remove || squeeze && r == previous {
					return -1
				}
			}
			previous = r
			return r
		}, input), true, nil
	}}, nil
}

func grep(args []string) (Filter, error) {
	opts, files, err := getopt(args, "EFaciqshvwxoe:m:")
	if err != nil || !opts.has('e') && len(files) == 0 {
		return Filter{}, ErrUnsupported
	}
	patterns := opts['e']
	if patterns == nil {
		patterns, files = files[:1], files[1:]
	}
	limit := maxOutput
	if opts.has('m') {
		limit, err = strconv.Atoi(opts.last('m'))
	}
	// With several files, each line would start with a file's name.
	namesFiles := len(files) > 1 && !opts.has('h') && !opts.has('q')
	if err != nil || namesFiles {
		return Filter{}, ErrUnsupported
	}
	var choices []string
	for _, pattern := range patterns {
		if opts.has('F') {
			choices = append(choices, regexp.QuoteMeta(pattern))
		} else {
			choices = append(choices, translate(pattern, opts.has('E')))
		}
	}
	expr := "(?:" + strings.Join(choices, "|") + ")"
	switch {
	case opts.has('x'):
		expr = "^" + expr + "$"
	case opts.has('w'):
		expr = `\b` + expr + `\b`
	}
	re, err := compile(expr, opts.has('i'))
	if err != nil {
		return Filter{}, err
	}
	invert, only := opts.has('v'), opts.has('o')
	return Filter{files, func(input string) (string, bool, error) {
		var out []string
		count := 0
		for _, line := range split(input) {
			if count == limit || re.MatchString(line) == invert {
				continue
			}
			count++
			if only {
				out = append(out, re.FindAllString(line, -1)...)
			} else {
				out = append(out, line)
			}
		}
		switch {
		case opts.has('q'):
			out = nil
		case opts.has('c'):
			out = []string{strconv.Itoa(count)}
		}
		return join(out), count > 0, nil
	}}, nil
}

// awk is not imitated: a trace of status shows what it prints. It only tells which files are read.
func awk(args []string) (Filter, error) {
	opts, operands, err := getopt(args, "F:v:f:")
	if err == nil && !opts.has('f') && len(operands) > 0 {
		operands = operands[1:] // its program
	}
	return Filter{Files: operands}, ErrUnsupported
}
