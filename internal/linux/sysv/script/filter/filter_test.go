package filter

import (
	"errors"
	"strings"
	"testing"
)

const config = "# pid /old.pid;\nuser www;\n  pid /run/a.pid;\nPidFile = \"/run/b.pid\"\n-m\n/run/m\n"

// Arguments are separated by tabs.
var commands = map[string]string{
	"grep\t-i\t^pidfile":                      "PidFile = \"/run/b.pid\"\n",
	"grep\t-Ev\t^\\s*#|/|-":                   "user www;\n",
	"grep\t-o\t/run/[[:alpha:]]\\+\\.pid":     "/run/a.pid\n/run/b.pid\n",
	"grep\t-cw\tpid":                          "3\n",
	"grep\t-m1\t-F\t-e\t.pid":                 "# pid /old.pid;\n",
	"grep\t(www)":                             "",
	"sed\t-n\ts/^[ \\t]*pid \\(.*\\);/\\1/p":  "/run/a.pid\n",
	"sed\t-nE\ts|pidfile *= *\"(.*)\"|\\1|Ip": "/run/b.pid\n",
	"sed\t-n\t/^-m$/{n;p}":                    "/run/m\n",
	"sed\ts/user/&:$/;t;d":                    "user:$ www;\n",
	"sed\t-e\t/www/!d\t-e\ts/w/v/g\t-e\tq":    "user vvv;\n",
	"head\t-1":                                "# pid /old.pid;\n",
	"tail\t-n\t1":                             "/run/m\n",
	"cut\t-sd=\t-f2-":                         " \"/run/b.pid\"\n",
	"cut\t-c1":                                "#\nu\n \nP\n-\n/\n",
	"tr\t-d\ta-zA-Z\\n /.;":                   "#=\"\"-",
	"wc\t-l":                                  "6\n",
}

func run(line, input string) (string, error) {
	args := strings.Split(line, "\t")
	f, err := Parse(args[0], args[1:])
	if err != nil {
		return "", err
	}
	out, _, err := f.Run(input)
	return out, err
}

func TestImitations(t *testing.T) {
	for line, want := range commands {
		if got, err := run(line, config); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestWhatIsNotImitatedIsDeclined(t *testing.T) {
	for _, line := range []string{
		"grep\t-A1\tpid", "grep\t\\(a\\)\\1", "grep\tpid\ta\tb", "sed\t-i\ts/a/b/", "sed\t1d", "sed\ts/a/b/2", "sed\t:a;ta", "sed\t/a/,/b/p",
		"awk\t{ print $1 }",
		"tail\t-n\t+2", "cut\t-f1,3", "sort\t-n", "xargs\tkill", "perl\t-ne\tprint",
		"sed\t" + strings.Repeat("s/./&&&&&&&&/g;", 20),
	} {
		if got, err := run(line, config); !errors.Is(err, ErrUnsupported) {
			t.Errorf("%q: got %.40q, %v", line, got, err)
		}
	}
}

func FuzzFilter(f *testing.F) {
	for line := range commands {
		f.Add(line, config)
	}
	f.Fuzz(func(t *testing.T, line, input string) {
		if _, err := run(line, input); err != nil && !errors.Is(err, ErrUnsupported) {
			t.Error(err)
		}
	})
}
