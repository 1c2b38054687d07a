package tui

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/hostmend/hostmend/internal/testkit/property"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/fleet"
)

// saying returns a report in which every string from the host is text.
func saying(text string) finding.Report {
	f := finding.Finding{
		ID: text, Rule: text, Subject: text, Probe: text, Severity: finding.Error, Summary: text, Resource: text,
		Declared: text, Seen: text, Actual: text, Wrong: finding.Seen, Evidence: []string{text}, Log: []string{text},
		Tables: []finding.Table{{Title: text, Header: []string{text}, Rows: []finding.Row{{Cells: []string{text, text}, Wrong: true}, {}}}},
		Fixes: []finding.Fix{{
			Title: text, Risk: finding.Risk(text), Detail: text, Snippet: text,
			Steps: finding.Steps{finding.Preview{Text: text, Command: []string{text}, Diff: "@@\n+" + text, ScreenOnly: text}},
		}},
	}
	r := reportOf(f, incident(), finding.Finding{ID: "bare", Severity: finding.Note})
	r.Host = finding.Host{Name: text, OS: text, Root: text}
	r.Unchecked = []finding.Unchecked{{Probe: text, Subject: text, Reason: text, Remedy: text}}
	r.Checked = []finding.Check{{Probe: text, Subject: text, Detail: text}}
	r.Services = []finding.Service{{Name: text, Verdict: finding.Verdict(text), Actual: text, Resource: text, Ports: []string{text}, Findings: []string{text}}}
	r.Sources = []finding.Source{{Manager: text, File: text}}
	r.Ignored = []finding.Ignored{{Finding: f, Reason: text, Expires: text}}
	return r
}

func fleetSaying(text string) *fleet.Fleet {
	hosts := []*fleet.Host{{Host: finding.Host{Name: text, OS: text}, File: text, Namesake: true}}
	variant := fleet.Variant{Accounts: fleet.Accounts{Declared: text}, Summary: text, Fix: text, Risk: finding.Risk(text), Hosts: hosts}
	return &fleet.Fleet{
		Hosts:   hosts,
		Groups:  []fleet.Group{{ID: text, Hosts: hosts, Variants: []fleet.Variant{variant}}},
		Gaps:    []fleet.Gap{{Probe: text, Reason: text, Remedy: text, Hosts: hosts}},
		Skipped: []fleet.Skipped{{File: text, Reason: text}},
	}
}

var (
	awkward = rapid.SampledFrom([]string{
		"\x1b[41m", "\x1b]0;title\a", "\x1b]52;c;AAAA\a", "\u009b2J", "\r", "\n", "\t", "\x00", "\xff", "\u202e",
		"日本語のサービス", "é", "e\u0301", "🙂", " ", "  ", "word ", strings.Repeat("x", 90),
	})
	// ourStyles matches the only escape sequences that the screens write themselves.
	ourStyles = regexp.MustCompile(`\x1b\[[0-9;]*m`)
)

// Any text, in any window, after any keys: the frame fits, its borders line up,
// and nothing from the host reaches the terminal as a control.
func TestEveryFrameFitsAndHoldsOnlyText(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	property.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(awkward, 0, 6).Draw(t, "text"), "")
		a := newApp(ctx, rapid.Bool().Draw(t, "ascii"))
		if rapid.Bool().Draw(t, "tuned") {
			a.palette = tunedPalette(true)
		}
		if rapid.IntRange(0, 3).Draw(t, "kind") == 0 {
			openFleet(a, fleetSaying(text), Options{})
		} else {
			c := openConsole(a, hostWith(), Options{Label: text, Rule: func(code string) finding.Rule {
				return finding.Rule{Code: code, Title: text, Explanation: text}
			}})
			c.history.runs = []finding.Run{{ID: text, Root: text, Fixes: []finding.Outcome{
				{ID: text, Title: text, Message: text, Status: finding.Status(text)}, {Status: finding.Interrupted},
			}}}
			c.takeScan(saying(text), nil)
		}
		keys := rapid.SampledFrom(strings.Fields("j k G J K l f F n y c v 2 u / ? enter esc tab tab space q"))
		for range 12 {
			a.Update(tea.WindowSizeMsg{Width: rapid.IntRange(1, 170).Draw(t, "width"), Height: rapid.IntRange(1, 50).Draw(t, "height")})
			if err := wellFormed(a); err != nil {
				t.Fatalf("%v in:\n%s", err, ansi.Strip(a.View().Content))
			}
			a.Update(keyPress(keys.Draw(t, "key")))
		}
	})
}

func wellFormed(a *app) error {
	lines := a.lines()
	if len(lines) != a.size.height {
		return fmt.Errorf("%d lines", len(lines))
	}
	for i, styled := range lines {
		line := ourStyles.ReplaceAllString(styled, "")
		width := ansi.StringWidth(line)
		switch {
		case strings.Contains(styled, "\x1b[41m") || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }):
			return fmt.Errorf("a control in line %d, %q,", i, styled)
		case a.ascii && len(line) != width:
			return fmt.Errorf("more than ASCII in line %d", i)
		case width > a.size.width, strings.HasPrefix(line, "│") && (width != a.size.width || !strings.ContainsAny(line[len(line)-3:], "│┤↓↑")):
			return fmt.Errorf("%d cells in line %d", width, i)
		}
	}
	return nil
}

func TestEscapeSequencesAreSpelledOut(t *testing.T) {
	u := sit(t, standard, func(a *app) { openReport(a, saying("日本\x1b]0;owned\a"), Options{}) })
	u.sees(`日本\x1b]0;owned\a`)
	u.presses("c")
	if got := u.copied(); strings.ContainsAny(got, "\x1b\a") {
		t.Errorf("the clipboard got %q", got)
	}
}

func TestAccountsAndRepairShareAStandardScreen(t *testing.T) {
	f := stranger("app")
	f.Summary = strings.Repeat("A very long summary. ", 20)
	f.Declared, f.Seen, f.Actual = strings.Repeat("told ", 20)+"DECLARED", strings.Repeat("says ", 30)+"SEEN", strings.Repeat("true ", 30)+"ACTUAL"
	h := hostWith(f)
	for i := range 30 {
		h.result.Found(stranger(fmt.Sprint("other", i)))
	}
	u := atConsole(t, h, Options{})
	u.sees("DECLARED", "SEEN", "ACTUAL", "Remove /run/app.pid, keeping a backup")
	u.presses("f")
	u.hasApplied(h, "Remove /run/app.pid")
}

// A key must be answered within a frame of 16 ms, however long the list.
func BenchmarkKeyAmong5000Findings(b *testing.B) {
	var findings []finding.Finding
	for i := range 5000 {
		findings = append(findings, stranger(fmt.Sprintf("app%04d", i)))
	}
	for name, keys := range map[string][]string{"move": {"j", "pgdown", "G", "g"}, "filter": {"/", "a", "4", "esc"}} {
		for _, size := range []area{standard, {160, 50}} {
			b.Run(fmt.Sprintf("%s/%dx%d", name, size.width, size.height), func(b *testing.B) {
				a := newApp(b.Context(), false)
				a.size, a.palette = size, tunedPalette(true)
				openConsole(a, hostWith(), Options{}).takeScan(reportOf(findings...), nil)
				for i := 0; b.Loop(); i++ {
					a.Update(keyPress(keys[i%len(keys)]))
					a.View()
				}
			})
		}
	}
}
