package msi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// ErrWithheld says that some option is not known, being Sensitive or Deferred.
var ErrWithheld = errors.New("one of them is Sensitive, and the catalog does not hold its value")

// Options are the properties of an install. The last of a name counts.
type Options []finding.Property

var (
	assignment = lazy.Regexp(`(?s)^([A-Za-z_][\w.]*)=(.*)$`)
	// word is text up to a space that no quotes enclose.
	word = lazy.Regexp(`(?:"[^"]*"?|[^\s"])+`)
	// runsOn finds a value that runs on into more options.
	runsOn   = lazy.Regexp(`\s([A-Za-z_][\w.]*=|/[A-Za-z])`)
	inQuotes = lazy.Regexp(`"[^"]*"`)
	// Quietness, reboots and the log are for whoever runs msiexec to choose.
	ownSwitch = lazy.Regexp(`(?i)^[/-](q[nbrf+!-]*|quiet|passive|(no|force|prompt)restart)$`)
	logSwitch = lazy.Regexp(`(?i)^[/-](log|l[iwearucmopvx+!*]*)$`)
)

// ParseOptions finds the properties that install_options are meant to set. It returns those
// that it understood even when it fails, and its error shows no value.
func ParseOptions(declaredOptions []declared.Option) (Options, error) {
	var (
		options Options
		failure error
		run     []string // Puppet joins its elements with spaces, so quotes may span them
		secret  bool
	)
	flush := func() {
		failure = cmp.Or(failure, options.addWords(word().FindAllString(strings.Join(run, " "), -1), secret))
		run, secret = nil, false
	}
	for _, o := range declaredOptions {
		text := spell(o)
		isProperty := o.HasValue && assignment().MatchString(text)
		insideQuotes := strings.Count(strings.Join(run, ""), `"`)%2 != 0
		needsSplitting := strings.HasPrefix(o.Value, `"`) || o.Unsplit && runsOn().MatchString(o.Value)
		switch {
		case o.Sensitive && o.Value == "":
			failure = ErrWithheld
		case strings.ContainsAny(text, "\x00\r\n"):
			failure = cmp.Or(failure, errors.New("one of them holds a line break or a NUL"))
		case isProperty && !needsSplitting && !insideQuotes:
			flush()
			options = append(options, finding.Property{Name: strings.ToUpper(o.Name), Value: o.Value, Secret: o.Sensitive})
		default:
			run, secret = append(run, text), secret || o.Sensitive
		}
	}
	flush()
	return options, failure
}

// spell returns an option with no quotes but its own.
func spell(o declared.Option) string {
	if o.HasValue {
		return o.Name + "=" + o.Value
	}
	return o.Name
}

// A Misquoting is an option that Puppet hands to the installer as something else: it puts
// quotes round whatever holds a space, and a backslash before each quote inside.
type Misquoting struct {
	// Place is the option's, from 1.
	Place int
	// Joined says that it holds several options, which arrive as one. Otherwise it has quotes of its own.
	Joined bool
}

// Misquoted returns the options that Puppet's quoting spoils (parameter/package_options.rb).
func Misquoted(options []declared.Option) (spoilt []Misquoting) {
	for i, o := range options {
		text := spell(o)
		joined := o.Unsplit && runsOn().MatchString(inQuotes().ReplaceAllString(text, ""))
		if ownQuotes := strings.HasPrefix(o.Value, `"`); strings.Contains(text, " ") && (joined || ownQuotes) {
			spoilt = append(spoilt, Misquoting{Place: i + 1, Joined: joined})
		}
	}
	return spoilt
}

func (o *Options) addWords(words []string, secret bool) (failure error) {
	for i := 0; i < len(words); i++ {
		switch match := assignment().FindStringSubmatch(unquote(words[i])); {
		case strings.Count(words[i], `"`)%2 != 0:
			failure = errors.New("one of them has a quote that is never closed")
		case match != nil:
			*o = append(*o, finding.Property{Name: strings.ToUpper(match[1]), Value: unquote(match[2]), Secret: secret})
		case logSwitch().MatchString(words[i]):
			i++ // its file
		case !ownSwitch().MatchString(words[i]):
			failure = errors.New("one of them is neither NAME=VALUE nor a switch for quietness, reboots or the log")
		}
	}
	return failure
}

// unquote undoes msiexec's quoting, in which a quote inside quotes is doubled.
func unquote(s string) string {
	if len(s) < 2 || s[0] != '"' || s[len(s)-1] != '"' {
		return s
	}
	return strings.ReplaceAll(s[1:len(s)-1], `""`, `"`)
}

// Get returns a property's value, by its name in upper case.
func (o Options) Get(name string) (string, bool) {
	for _, p := range slices.Backward(o) {
		if p.Name == name {
			return p.Value, true
		}
	}
	return "", false
}

// Portable returns o without the properties that choose the context or a reboot.
func (o Options) Portable() Options {
	return slices.DeleteFunc(slices.Clone(o), func(p finding.Property) bool {
		return p.Name == "ALLUSERS" || p.Name == "MSIINSTALLPERUSER" || p.Name == "REBOOT"
	})
}

// Transforms returns the files that TRANSFORMS names, without those inside the package.
func (o Options) Transforms() []string {
	list, _ := o.Get("TRANSFORMS")
	return slices.DeleteFunc(strings.Split(strings.TrimLeft(list, "@|"), ";"), func(name string) bool {
		return name == "" || name[0] == ':'
	})
}

// Arguments returns the options as msiexec wants them, which is not how other
// programs do: NAME="a ""quoted"" value", with backslashes left alone.
func (o Options) Arguments() []string {
	args := make([]string, len(o))
	for i, p := range o {
		args[i] = fmt.Sprintf(`%s="%s"`, p.Name, strings.ReplaceAll(p.Value, `"`, `""`))
	}
	return args
}

// SparePrograms is the property without which a silent install has Restart Manager
// end every program and service that uses one of its files.
const SparePrograms = "MSIRESTARTMANAGERCONTROL=Disable"

// CommandLine returns a silent run of msiexec, for a person to paste. Its arguments are already quoted.
func CommandLine(args ...string) string {
	return "msiexec " + strings.Join(args, " ") + " " + SparePrograms + " /qn /norestart"
}

// RepairCommand returns what `msiexec /fomus` does, in the spelling that heeds properties.
func RepairCommand(code string) string {
	return CommandLine("/i", `"`+code+`"`, "REINSTALL=ALL REINSTALLMODE=omus")
}
