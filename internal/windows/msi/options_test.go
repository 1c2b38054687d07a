package msi

import (
	"slices"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/declared"
)

func asDeclared(elements ...string) (options []declared.Option) {
	for _, e := range elements {
		name, value, has := strings.Cut(e, "=")
		options = append(options, declared.Option{Name: name, Value: value, HasValue: has})
	}
	return options
}

func TestOptionsAreQuotedMsiexecsWay(t *testing.T) {
	for want, elements := range map[string][]string{
		`DIR="C:\Program Files\A\"`: {`dir=C:\Program Files\A\`},
		`DIR="C:\Program Files\B"`:  {`DIR="C:\Program Files\B"`},
		`DIR="C:\Program Files\C"`:  {`DIR="C:\Program`, `Files\C"`},
		`NAME="Acme ""Widgets"""`:   {`NAME=Acme "Widgets"`},
		`NAME="a ""b"" c"`:          {`NAME="a ""b"" c"`},
		`A="1" B="x y"`:             {`A=1 B="x y" /qn`},
		`A=""`:                      {"/quiet", "/l*v", `"C:\a b.log"`, "A=", "/forcerestart", "REBOOT=Force", "ALLUSERS=2"},
	} {
		options, err := ParseOptions(asDeclared(elements...))
		if got := strings.Join(options.Portable().Arguments(), " "); got != want || err != nil {
			t.Errorf("%q gives %s, %v; want %s", elements, got, err, want)
		}
	}
}

func TestOptionsThatCannotBePassedOnAreRefusedUnshown(t *testing.T) {
	for _, element := range []string{"/update hunter2.msp", `A="hunter2`, "A=hunter2\nB", "hunter2"} {
		if _, err := ParseOptions(asDeclared(element)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v", element, err)
		}
	}
}

func FuzzOptionsSurviveTheirQuoting(f *testing.F) {
	f.Add(`A=a "b"`, `B="c`)
	f.Fuzz(func(t *testing.T, a, b string) {
		options, _ := ParseOptions(asDeclared(a, b))
		again, err := ParseOptions([]declared.Option{{Name: strings.Join(options.Arguments(), " ")}})
		if !slices.Equal(options, again) || err != nil {
			t.Errorf("%+v comes back as %+v, %v", options, again, err)
		}
	})
}
