// Package getopt reads another program's command line as getopt_long(3) would.
package getopt

import (
	"slices"
	"strings"
)

// A Grammar lists a program's options that take a value. Any other option takes none.
type Grammar struct {
	// Short are letters. Long are words, which have a dash before them if the program wants only one.
	Short, Long string
	// Permutes says that options may follow operands, up to "--".
	Permutes bool
	// Dash says that "-" by itself is an option, as for su and env.
	Dash bool
}

// A Line is a program's arguments, understood.
type Line struct {
	Options  []Option
	Operands []string
	// CutShort says that the last option lacks its value.
	CutShort bool
}

// An Option has a name without dashes, and an empty value if it takes none.
type Option struct{ Name, Value string }

// Parse reads the arguments that follow the program's name.
func (g Grammar) Parse(args []string) (l Line) {
	add := func(name, value string, valueFollows bool) {
		if l.CutShort = valueFollows && len(args) == 0; valueFollows && !l.CutShort {
			value, args = args[0], args[1:]
		}
		l.Options = append(l.Options, Option{name, value})
	}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--":
			l.Operands, args = append(l.Operands, args...), nil
		case !strings.HasPrefix(arg, "-"), arg == "-" && !g.Dash:
			if l.Operands = append(l.Operands, arg); !g.Permutes {
				l.Operands, args = append(l.Operands, args...), nil
			}
		case strings.HasPrefix(arg, "--"):
			name, value, joined := strings.Cut(arg[2:], "=")
			name, valued := g.complete(name)
			add(name, value, valued && !joined)
		case strings.Contains(g.Long, arg) && slices.Contains(strings.Fields(g.Long), arg):
			add(arg[1:], "", true)
		default:
			// In a bundle such as -qp, the first letter that takes a value takes the rest.
			for i := 1; i < len(arg); i++ {
				if strings.IndexByte(g.Short, arg[i]) >= 0 {
					add(arg[i:i+1], arg[i+1:], i+1 == len(arg))
					break
				}
				add(arg[i:i+1], "", false)
			}
		}
	}
	return l
}

// complete takes a beginning for the whole name, as in --pid for --pidfile. But --start is not --startas.
func (g Grammar) complete(name string) (whole string, valued bool) {
	for long := range strings.FieldsSeq(g.Long) {
		if name != "" && name != "start" && strings.HasPrefix(long, name) {
			return long, true
		}
	}
	return name, false
}

// Get returns the last value of the first of names that was given.
func (l Line) Get(names ...string) string {
	for _, name := range names {
		for _, o := range slices.Backward(l.Options) {
			if o.Name == name {
				return o.Value
			}
		}
	}
	return ""
}

// Has reports whether any of names was given.
func (l Line) Has(names ...string) bool {
	return slices.ContainsFunc(l.Options, func(o Option) bool { return slices.Contains(names, o.Name) })
}

// First returns the first operand; empty if there is none.
func (l Line) First() string {
	if len(l.Operands) == 0 {
		return ""
	}
	return l.Operands[0]
}
