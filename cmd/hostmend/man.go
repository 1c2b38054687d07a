package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/probes"
)

func manCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "man",
		Short:  "Print the manual page, in roff",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := os.Stdout.WriteString(manual(cmd.Root()))
			return err
		},
	}
}

// manual returns hostmend(1), made from the commands' help and the rules.
func manual(root *cobra.Command) string {
	var m roff
	fmt.Fprintf(&m, ".TH HOSTMEND 1 \"\" \"hostmend %s\"\n.nh\n.ad l\n", version())
	m.put(".SH NAME", "hostmend - "+strings.ToLower(root.Short[:1])+root.Short[1:])
	m.put(".SH SYNOPSIS", "hostmend [COMMAND] [flags]")
	m.put(".SH DESCRIPTION", root.Long)
	m.put(".SH OPTIONS", "The commands that scan take these too, except those for the console.")
	root.Flags().VisitAll(m.flag)

	m.WriteString(".SH COMMANDS\n")
	for _, cmd := range root.Commands() {
		if !cmd.IsAvailableCommand() {
			continue
		}
		m.put(".SS", cmd.UseLine())
		for paragraph := range strings.SplitSeq(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+".")), "\n\n") {
			m.paragraph(paragraph)
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if shared := root.Flags().Lookup(f.Name); f.Name != "help" && (shared == nil || shared.Usage != f.Usage) {
				m.flag(f)
			}
		})
		if cmd.Example != "" {
			m.paragraph(cmd.Example)
		}
	}

	m.put(".SH RULES", "`hostmend explain RULE` prints a rule's whole page.")
	for _, p := range probes.All() {
		m.put(".SS", p.Name+": "+p.Title)
		for _, r := range p.Rules {
			m.put(".TP\n.B", r.Code+"\n"+r.Title)
		}
	}
	m.put(".SH ENVIRONMENT\n.TP\n.B", "HOSTMEND_STATE_DIR\nThe folder of the journal that undo reads.")
	m.put(".TP\n.B", "NO_COLOR\nTurns colors off.")
	return m.String()
}

// roff is text for man(7).
type roff struct{ strings.Builder }

var (
	roffEscaper = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`)
	roffRequest = lazy.Regexp(`(?m)^\.`)
)

// put adds a request, and then text that stays text.
func (m *roff) put(request, text string) {
	text = roffRequest().ReplaceAllLiteralString(roffEscaper.Replace(text), `\&.`)
	m.WriteString(request + "\n" + strings.ReplaceAll(text, "\n\n", "\n.PP\n") + "\n")
}

// paragraph fills prose, and keeps the lines of what is indented.
func (m *roff) paragraph(text string) {
	if !strings.HasPrefix(text, " ") {
		m.put(".PP", text)
		return
	}
	m.put(".PP\n.nf", text)
	m.WriteString(".fi\n")
}

func (m *roff) flag(f *pflag.Flag) {
	if f.Hidden {
		return
	}
	value, usage := pflag.UnquoteUsage(f)
	if value == f.Value.Type() {
		value = strings.ToUpper(value)
	}
	name := strings.TrimSpace("--" + f.Name + " " + value)
	if f.Shorthand != "" {
		name = "-" + f.Shorthand + ", " + name
	}
	if value != "" && f.DefValue != "" && f.DefValue != "[]" {
		usage += " (default " + f.DefValue + ")"
	}
	m.put(".TP\n.B", name+"\n"+usage)
}
