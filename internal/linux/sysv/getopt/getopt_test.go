package getopt

import (
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	permuting := Grammar{Short: "pn", Long: "pidfile startas -netns", Permutes: true}
	for _, c := range []struct {
		grammar    Grammar
		args, want string
	}{
		{permuting, "-qp a b -pc", "{[{q } {p a} {p c}] [b] false}"},
		{permuting, "--pid a --pidfile=b --start c", "{[{pidfile a} {pidfile b} {start }] [c] false}"},
		{permuting, "-netns blue - -- -p", "{[{netns blue}] [- -p] false}"},
		{permuting, "a -p", "{[{p }] [a] true}"},
		{Grammar{Dash: true}, "- -i app -d", "{[{i }] [app -d] false}"},
	} {
		if got := fmt.Sprint(c.grammar.Parse(strings.Fields(c.args))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.args, got, c.want)
		}
	}
}
