package tui

import (
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// A prompt asks for a line of text, in the status line.
type prompt struct {
	label string
	// verb is what Enter does.
	verb string
	// needed is what to say if the text is empty; empty if it may be.
	needed string
	accept func(text string)
	// changed, if not nil, follows every edit, and gets "" on Esc.
	changed func(text string)

	input textinput.Model
}

func (a *app) ask(p prompt, text string) {
	if p.changed == nil {
		p.changed = func(string) {}
	}
	p.input = textinput.New()
	p.input.Prompt, p.input.CharLimit = "", 500
	p.input.KeyMap.Paste.SetEnabled(false) // it would start a clipboard program, as root
	p.input.SetStyles(textinput.Styles{})
	p.input.SetValue(text)
	p.input.Focus()
	a.prompt = &p
}

// typeIn gives a key or a paste to the prompt, if there is one.
func (a *app) typeIn(msg tea.Msg) {
	if p := a.prompt; p != nil {
		p.input, _ = p.input.Update(msg) // its commands only blink the cursor
		p.changed(p.input.Value())
	}
}

func (a *app) promptKeys() []binding {
	p := a.prompt
	text := strings.TrimSpace(p.input.Value())
	return []binding{
		{keys: keys("enter"), hint: p.verb, why: when(text == "", p.needed), do: func() {
			a.prompt = nil
			p.accept(text)
		}},
		{keys: keys("esc"), hint: "cancel", do: func() {
			a.prompt = nil
			p.changed("")
		}},
	}
}

func (a *app) promptLine(width int) string {
	label := " " + a.accent.Render(ansi.Truncate(a.clean(a.prompt.label), width/2, a.more)) + " "
	input := &a.prompt.input
	if room := max(width-ansi.StringWidth(label)-2, 1); room != input.Width() {
		input.SetWidth(room)
		input.SetCursor(input.Position()) // which scrolls it into sight
	}
	if a.notice.word != "" {
		return a.apart(label+input.View(), a.notice.String(), width)
	}
	return label + input.View()
}
