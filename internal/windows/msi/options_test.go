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
		options = append(options, declared.Option{Name: name, Value: value, HasValue: has, Unsplit: strings.Contains(e, " ")})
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

func TestWhatPuppetsQuotingSpoils(t *testing.T) {
	joined, requoted := []Misquoting{{Place: 1, Joined: true}}, []Misquoting{{Place: 1}}
	for _, c := range []struct {
		element string
		inHash  bool
		want    []Misquoting
	}{
		{"ALLUSERS=1 REBOOT=R", false, joined},
		{"/quiet InstallAllUsers=1", false, joined},
		{"A=1 /qn", false, joined},
		{`DIR="C:\Program Files"`, false, requoted},
		{`DIR="C:\Program Files"`, true, requoted},
		{`ARGS="/S /D=x"`, false, requoted},
		{`DIR="C:\App"`, false, nil},
		{`DIR=C:\Program Files`, false, nil},
		{"DSN=Server=a; Database=b", true, nil},
	} {
		options := asDeclared(c.element)
		options[0].Unsplit = options[0].Unsplit && !c.inHash
		if got := Misquoted(options); !slices.Equal(got, c.want) {
			t.Errorf("%s, in a hash %t: got %v, want %v", c.element, c.inHash, got, c.want)
		}
	}
}

func TestAValueInAHashIsOneValue(t *testing.T) {
	options, err := ParseOptions([]declared.Option{{Name: "DSN", Value: "Server=a; Database=b", HasValue: true}})
	if got := strings.Join(options.Arguments(), " "); got != `DSN="Server=a; Database=b"` || err != nil {
		t.Errorf("got %s, %v", got, err)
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
