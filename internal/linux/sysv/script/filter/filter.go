// Package filter imitates the everyday uses of grep, sed and their kin,
// with which init scripts pick a setting out of a configuration file.
//
// Each imitation knows a small part of the real tool, and declines the rest
// rather than approximate it.
package filter

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/linux/sysv/getopt"
	"github.com/hostmend/hostmend/internal/text/lazy"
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

// A tool has the letters of the options that are imitated: its flags, and those that take a value.
type tool struct {
	flags, valued string
	// understand leaves Run nil for a use that is not imitated.
	understand func(getopt.Line) Filter
}

const grepFlags = "EFaciqshvwxo"

var tools = map[string]tool{
	"grep":  {grepFlags, "em", grep("")},
	"egrep": {grepFlags, "em", grep("E")},
	"fgrep": {grepFlags, "em", grep("F")},
	"sed":   {"nrE", "e", sed},
	"awk":   {"", "Fvf", awk},
	"gawk":  {"", "Fvf", awk},
	"mawk":  {"", "Fvf", awk},
	"cat":   {"", "", func(l getopt.Line) Filter { return byLines(l.Operands, slices.Clip) }},
	"cut":   {"s", "dfc", cut},
	"tr":    {"ds", "", tr},
	"head":  {"", "n", ends(func(lines []string, n int) []string { return lines[:n] })},
	"tail":  {"", "n", ends(func(lines []string, n int) []string { return lines[len(lines)-n:] })},
	"sort":  {"u", "", sortLines},
	"wc":    {"l", "", wc},
	"xargs": {"", "n", xargs},
}

// Knows reports whether name is one of the imitated tools.
func Knows(name string) bool { return tools[name].understand != nil }

var bareCount = lazy.Regexp(`^-\d`)

// Parse understands one command line.
func Parse(name string, args []string) (f Filter, err error) {
	if (name == "head" || name == "tail") && len(args) > 0 && bareCount().MatchString(args[0]) {
		args = append([]string{"-n", args[0][1:]}, args[1:]...)
	}
	t := tools[name]
	l := getopt.Grammar{Short: t.valued, Permutes: true}.Parse(args)
	unknown := func(o getopt.Option) bool { return len(o.Name) != 1 || !strings.Contains(t.flags+t.valued, o.Name) }
	if Knows(name) && !l.CutShort && !slices.ContainsFunc(l.Options, unknown) {
		f = t.understand(l)
	}
	if f.Run == nil {
		return f, ErrUnsupported
	}
	return f, nil
}

// expressions returns what grep or sed is given with -e, or else as its first operand, and the files to read.
func expressions(l getopt.Line) (given, files []string) {
	for _, o := range l.Options {
		if o.Name == "e" {
			given = append(given, o.Value)
		}
	}
	if given == nil && len(l.Operands) > 0 {
		return l.Operands[:1], l.Operands[1:]
	}
	return given, l.Operands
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
func byLines(files []string, f func(lines []string) []string) Filter {
	return Filter{files, func(input string) (string, bool, error) { return join(f(split(input))), true, nil }}
}

func sortLines(l getopt.Line) Filter {
	return byLines(l.Operands, func(lines []string) []string {
		if slices.Sort(lines); l.Has("u") {
			return slices.Compact(lines)
		}
		return lines
	})
}

func wc(l getopt.Line) Filter {
	if !l.Has("l") || len(l.Operands) > 0 {
		return Filter{}
	}
	return byLines(nil, func(lines []string) []string { return []string{strconv.Itoa(len(lines))} })
}

var dropQuotes = strings.NewReplacer(`"`, "", "'", "")

// xargs knows only the uses that reflow words: no command, or echo.
func xargs(l getopt.Line) Filter {
	echoes := len(l.Operands) == 0 || slices.Equal(l.Operands, []string{"echo"})
	if groups := l.Has("n") && l.Get("n") != "1"; !echoes || groups {
		return Filter{}
	}
	return byLines(nil, func(lines []string) []string {
		words := strings.Fields(dropQuotes.Replace(join(lines)))
		if l.Has("n") {
			return words
		}
		return []string{strings.Join(words, " ")}
	})
}

func ends(keep func(lines []string, n int) []string) func(getopt.Line) Filter {
	return func(l getopt.Line) Filter {
		n, err := strconv.ParseUint(l.Get("n"), 10, 16)
		if err != nil {
			return Filter{}
		}
		return byLines(l.Operands, func(lines []string) []string { return keep(lines, min(int(n), len(lines))) })
	}
}

func cut(l getopt.Line) Filter {
	list, delimiter := l.Get("f"), "\t"
	switch {
	case l.Has("c"):
		list, delimiter = l.Get("c"), ""
	case l.Has("d"):
		delimiter = l.Get("d")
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
		return Filter{}
	}
	return byLines(l.Operands, func(lines []string) (out []string) {
		for _, line := range lines {
			if strings.Contains(line, delimiter) {
				fields := strings.Split(line, delimiter)
				out = append(out, strings.Join(fields[min(from-1, len(fields)):min(to, len(fields))], delimiter))
			} else if !l.Has("s") {
				out = append(out, line)
			}
		}
		return out
	})
}

var trNames = strings.NewReplacer("[:upper:]", "A-Z", "[:lower:]", "a-z", "[:digit:]", "0-9",
	"[:space:]", " \t\r\n", "[:blank:]", " \t", `\n`, "\n", `\t`, "\t", `\r`, "\r", `\"`, `"`)

// trSet spells out a set of characters; nil if that cannot be done.
func trSet(spec string) (set []rune) {
	spec = trNames.Replace(spec)
	if len(spec) > 64 || strings.Contains(spec, `\`) || strings.Contains(spec, "[:") {
		return nil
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
	return set
}

func tr(l getopt.Line) Filter {
	sets := l.Operands
	if hasSets := len(sets) == 2 || len(sets) == 1 && len(l.Options) > 0; !hasSets {
		return Filter{}
	}
	from, to := trSet(sets[0]), trSet(sets[len(sets)-1])
	if from == nil || to == nil {
		return Filter{}
	}
	remove, squeeze := l.Has("d"), l.Has("s")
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
	}}
}

// grep takes the option that its name implies, as egrep does -E.
func grep(implied string) func(getopt.Line) Filter {
	return func(l getopt.Line) Filter {
		l.Options = append(l.Options, getopt.Option{Name: implied})
		patterns, files := expressions(l)
		limit, err := strconv.Atoi(cmp.Or(l.Get("m"), "-1"))
		// With several files, each line would start with a file's name.
		if namesFiles := len(files) > 1 && !l.Has("h", "q"); err != nil || patterns == nil || namesFiles {
			return Filter{}
		}
		return Filter{files, func(input string) (string, bool, error) { return search(l, patterns, limit, input) }}
	}
}

// search compiles its patterns only now, since the input of most greps is never known.
func search(l getopt.Line, patterns []string, limit int, input string) (output string, found bool, err error) {
	var choices []string
	for _, pattern := range patterns {
		if l.Has("F") {
			choices = append(choices, regexp.QuoteMeta(pattern))
		} else {
			choices = append(choices, translate(pattern, l.Has("E")))
		}
	}
	expr := "(?:" + strings.Join(choices, "|") + ")"
	switch {
	case l.Has("x"):
		expr = "^" + expr + "$"
	case l.Has("w"):
		expr = `\b` + expr + `\b`
	}
	re := compile(expr, l.Has("i"))
	if re == nil {
		return "", false, ErrUnsupported
	}
	var out []string
	count, invert, only := 0, l.Has("v"), l.Has("o")
	for _, line := range split(input) {
		if count == limit || re.MatchString(line) == invert {
			continue
		}
		if count++; only {
			out = append(out, re.FindAllString(line, -1)...)
		} else {
			out = append(out, line)
		}
	}
	switch {
	case l.Has("q"):
		out = nil
	case l.Has("c"):
		out = []string{strconv.Itoa(count)}
	}
	return join(out), count > 0, nil
}

// awk is not imitated: a trace of status shows what it prints. It only tells which files are read.
func awk(l getopt.Line) Filter {
	if l.Has("f") {
		return Filter{Files: l.Operands}
	}
	_, files := expressions(l)
	return Filter{Files: files}
}
