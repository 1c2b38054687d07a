package tui

import (
	"charm.land/lipgloss/v2"

	"github.com/hostmend/hostmend/internal/finding"
)

// A theme is how things look. Colour only repeats what a word or a sign says.
type theme struct {
	palette
	glyphs
	// shell is the system whose commands are on screen, for their quoting.
	shell string
}

type palette struct {
	plain, bold, dim, line       lipgloss.Style
	accent, bad, warn, good, aid lipgloss.Style
	chosen, badge                lipgloss.Style
}

// basicPalette is for a terminal whose background is unknown. Its own sixteen
// colours are the ones most likely to be legible there.
func basicPalette() palette {
	s := lipgloss.NewStyle()
	return palette{
		bold: s.Bold(true), dim: s.Faint(true), line: s.Faint(true),
		accent: s.Foreground(lipgloss.Cyan).Bold(true), aid: s.Foreground(lipgloss.Cyan),
		bad: s.Foreground(lipgloss.Red), warn: s.Foreground(lipgloss.Yellow), good: s.Foreground(lipgloss.Green),
		chosen: s.Reverse(true), badge: s.Reverse(true).Bold(true),
	}
}

// tunedPalette takes its colours from the 256 that every such terminal shares.
func tunedPalette(dark bool) palette {
	s, pick := lipgloss.NewStyle(), lipgloss.LightDark(dark)
	ink := func(onLight, onDark lipgloss.ANSIColor) lipgloss.Style { return s.Foreground(pick(onLight, onDark)) }
	return palette{
		bold: s.Bold(true), dim: ink(242, 246), line: ink(249, 240),
		accent: ink(25, 111).Bold(true), aid: ink(24, 116),
		bad: ink(160, 210), warn: ink(130, 221), good: ink(28, 114),
		chosen: s.Background(pick(lipgloss.ANSIColor(254), lipgloss.ANSIColor(237))),
		badge:  ink(231, 234).Background(pick(lipgloss.ANSIColor(25), lipgloss.ANSIColor(111))).Bold(true),
	}
}

type glyphs struct {
	ascii                              bool
	border                             lipgloss.Border
	cross, alert, info, tick           string
	pointer, odd, dot, more, bar, wrap string
	up, down, sideways                 string
	spinner                            []string
}

func glyphsFor(ascii bool) glyphs {
	if ascii {
		return glyphs{
			ascii: true, border: lipgloss.ASCIIBorder(),
			cross: "x", alert: "!", info: "i", tick: "+",
			pointer: ">", odd: "*", dot: "-", more: "...", bar: "#", wrap: ">",
			up: "^", down: "v", sideways: "h/l",
			spinner: []string{"|", "/", "-", `\`},
		}
	}
	return glyphs{
		border: lipgloss.RoundedBorder(),
		cross:  "✗", alert: "▲", info: "•", tick: "✓",
		pointer: "▌", odd: "≠", dot: "·", more: "…", bar: "■", wrap: "↪",
		up: "↑", down: "↓", sideways: "←→",
		spinner: []string{"◐", "◓", "◑", "◒"},
	}
}

// A mark is a sign and a word in one colour: "✓ fixed".
type mark struct {
	style      lipgloss.Style
	sign, word string
}

func (m mark) String() string { return m.style.Render(m.sign + " " + m.word) }

// bullet is m's sign, to begin a line with.
func (m mark) bullet() string { return m.style.Render(m.sign) + " " }

// saying returns m with another word.
func (m mark) saying(word string) mark { return mark{m.style, m.sign, word} }

func (t *theme) severity(s finding.Severity) mark {
	switch s {
	case finding.Error:
		return mark{t.bad, t.cross, "error"}
	case finding.Warning:
		return mark{t.warn, t.alert, "warning"}
	default:
		return mark{t.aid, t.info, "note"}
	}
}

func (t *theme) status(s finding.Status) mark {
	switch s {
	case finding.Fixed, finding.Done, finding.Gone:
		return mark{t.good, t.tick, string(s)}
	case finding.Started:
		return mark{t.warn, t.tick, string(s)}
	case finding.Waiting:
		return mark{t.warn, t.tick, "applied"}
	case finding.RolledBack:
		return mark{t.bad, t.cross, "rolled back"}
	case finding.Refused, finding.Failed, finding.Interrupted:
		return mark{t.bad, t.cross, string(s)}
	default:
		return mark{t.dim, t.dot, t.clean(string(s))}
	}
}

func (t *theme) risk(r finding.Risk) string {
	switch r {
	case finding.Safe:
		return t.good.Render("safe")
	case finding.Manual:
		return t.aid.Render("advice")
	default:
		return t.warn.Render("disruptive")
	}
}
