package script

import (
	"slices"
	"strings"
)

// A commandLine is a helper's arguments, understood.
type commandLine struct {
	options  map[string]string
	operands []string
}

// get returns the value of the first of names that was given.
func (c commandLine) get(names ...string) string {
	for _, name := range names {
		if value, ok := c.options[name]; ok {
			return value
		}
	}
	return ""
}

func (c commandLine) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { _, ok := c.options[name]; return ok })
}

func (c commandLine) first() string {
	if len(c.operands) == 0 {
		return ""
	}
	return c.operands[0]
}

// A grammar lists a command's options that take a value.
type grammar struct {
	short, long string
	// permutes says that options may follow operands, up to "--".
	permutes bool
}

func (g grammar) parse(args []string) commandLine {
	c := commandLine{options: map[string]string{}}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		next := func() (value string) {
			if len(args) > 0 {
				value, args = args[0], args[1:]
			}
			return value
		}
		switch {
		case arg == "--":
			c.operands = append(c.operands, args...)
			return c
		case strings.HasPrefix(arg, "--"):
			name, value, joined := strings.Cut(arg[2:], "=")
			// getopt_long accepts any unambiguous beginning, as in --pid for --pidfile.
			for long := range strings.FieldsSeq(g.long) {
				abbreviates := len(name) > 2 && name != "start" && strings.HasPrefix(long, name)
				if long == name || abbreviates {
					if name = long; !joined {
						value = next()
					}
					break
				}
			}
			c.options[name] = value
		case strings.HasPrefix(arg, "-"):
			for i := 1; i < len(arg); i++ {
				letter := arg[i : i+1]
				if c.options[letter] = ""; strings.Contains(g.short, letter) {
					if c.options[letter] = arg[i+1:]; i+1 == len(arg) {
						c.options[letter] = next()
					}
					break
				}
			}
		case g.permutes:
			c.operands = append(c.operands, arg)
		default:
			c.operands = append([]string{arg}, args...)
			return c
		}
	}
	return c
}
