package tui

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// These keys keep something for later: on the clipboard, in a file, or in the
// config file. Lines that are for the screen alone reach none of them.

// copyKey goes through the terminal (OSC 52), and so works over SSH.
func (b *bench) copyKey() binding {
	fix, _ := b.fix()
	key := binding{
		keys: keys("c"), help: "Copy the fix's snippet, or else the finding as a ticket",
		hint: when(fix.Snippet != "", "copy"), why: b.whyNoFinding(),
	}
	key.do = func() {
		what, text := "snippet", quote.Lines(fix.Snippet)
		if text == "" {
			what, text = "finding", b.ticket(*b.held)
		}
		b.run(tea.SetClipboard(text))
		b.tell("Sent the " + what + " to the terminal's clipboard.")
	}
	return key
}

func (c *console) ticket(f finding.Finding) string {
	var b strings.Builder // which cannot fail
	fmt.Fprintf(&b, "hostmend on %s\n\n", quote.Line(c.report.Host.Name))
	text := render.Text{OS: c.report.Host.OS}
	_ = text.Finding(&b, f)
	for _, fix := range f.Fixes {
		b.WriteString("\n")
		_ = text.Fix(&b, fix)
	}
	return b.String()
}

func (c *console) saveKey() binding {
	return binding{
		keys: keys("s"), help: "Save the report: JSON, or text for a name ending in .txt", hint: "save",
		why: cmp.Or(when(c.options.Save == nil, "Nothing can be saved from here."), when(!c.scanned, "Wait for the scan to end: half a report would look whole.")),
		do: func() {
			c.ask(prompt{label: "Save as", verb: "save", needed: "Name a file.", accept: c.save}, reportName(c.report))
		},
	}
}

func reportName(r finding.Report) string {
	host := strings.Map(func(r rune) rune {
		plain := unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.'
		if plain && r < unicode.MaxASCII {
			return r
		}
		return '-'
	}, r.Host.Name)
	return "hostmend-" + host + when(!r.Time.IsZero(), r.Time.Local().Format("-20060102-150405")) + ".json"
}

func (c *console) save(name string) {
	write, report := render.JSON, c.report
	if strings.EqualFold(path.Ext(name), ".txt") {
		write = render.Text{OS: report.Host.OS, All: true}.Report
	}
	c.background(func() func() {
		var content bytes.Buffer
		err := write(&content, report)
		if err == nil {
			err = c.options.Save(name, content.Bytes())
		}
		if err != nil {
			return func() { c.fail(fmt.Errorf("not saved: %w", err)) }
		}
		return func() { c.tell("Saved the report as " + name) }
	})
}

func (b *bench) ignoreKey() binding {
	return binding{
		keys: keys("i"), help: "Ignore the finding from now on, with a reason", hint: "ignore",
		why: cmp.Or(
			b.whyNoFinding(),
			b.whyNoChange(),
			when(b.options.Ignore == nil, "There is no config file to record it in."),
			b.options.NoIgnore,
			when(b.tried().mended(), "This one is fixed already."),
		),
		do: func() { b.askIgnore(*b.held) },
	}
}

func (c *console) askIgnore(f finding.Finding) {
	c.ask(prompt{label: "Reason to ignore it:", verb: "ignore", needed: "Give a reason.", accept: func(reason string) {
		c.change("ignore entry", func(context.Context) func() {
			file, err := c.options.Ignore(f.ID, reason)
			if err != nil {
				return func() { c.fail(fmt.Errorf("not ignored: %w", err)) }
			}
			return func() { c.tell("Ignored " + f.ID + ". To see it again, remove its entry from " + file) }
		})
	}}, "")
}
