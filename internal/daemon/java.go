package daemon

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/hostmend/hostmend/internal/host"
)

// Java is what tells a service's JVM from the others. Of Property, Jar and Class
// the first that is known decides, since instances share a jar, and products a class.
type Java struct {
	// Likely says that the daemon seems to be a JVM, whether or not anything singles it out.
	Likely bool
	// Property is one that the script searches for, such as "catalina.home=/opt/tomcat", or a path
	// among its arguments. It may be a secret. WholeValue says that nothing may follow it.
	Property   string
	WholeValue bool
	// Jar is a path or a file's name. Class is the main one, with or without its package.
	Jar, Class string
	// Paths are the -DNAME=/PATH options that the script starts it with.
	Paths []string
	// Home is the product's folder, where a script has nothing else to go by. A JVM that is
	// given it is likely the daemon, but one that is not may be too.
	Home string
}

// Identifies reports whether anything singles the JVM out.
func (j *Java) Identifies() bool { return j.Mark() != "" }

// Mark returns the text by which the JVM is recognised; "" if there is none.
func (j *Java) Mark() string { return cmp.Or(j.Property, j.Jar, j.Class) }

// IsJVM reports whether p is java, or Apache's jsvc, which holds one.
func IsJVM(p host.Process) bool {
	return slices.ContainsFunc([]string{executable(p), p.Name, title(p)}, func(file string) bool {
		return family(file) == "java" || base(file) == "jsvc"
	})
}

// marks reports whether one of p's arguments has the mark. Those of a shell or an editor only mention things.
func (j *Java) marks(p host.Process) bool {
	if !j.Identifies() {
		return false
	}
	runsCode := IsJVM(p) || IsInterpreter(executable(p)) && family(executable(p)) != "sh"
	return runsCode && slices.ContainsFunc(p.Args, j.hasMark)
}

func (j *Java) hasMark(arg string) bool {
	switch {
	case j.Property != "":
		_, rest, found := strings.Cut(arg, j.Property)
		endsWord := rest != "" && !unicode.IsLetter(rune(rest[0])) && !unicode.IsDigit(rune(rest[0]))
		return found && (rest == "" || endsWord && !j.WholeValue)
	case j.Jar != "":
		return slices.ContainsFunc(strings.Split(arg, ":"), func(file string) bool { // it may be a class path
			return strings.HasSuffix("/"+file, path.Join("/", j.Jar))
		})
	}
	return !strings.ContainsAny(arg, "/=") && strings.HasSuffix("."+arg, "."+j.Class)
}

// Fits reports whether p is the JVM that these single out.
func (j *Java) Fits(p host.Process) bool { return j.marks(p) || j.runsFromHome(p) }

func (j *Java) runsFromHome(p host.Process) bool {
	return j.Home != "" && IsJVM(p) && slices.ContainsFunc(p.Args, func(arg string) bool { return strings.Contains(arg+"/", j.Home+"/") })
}

// hasOtherPaths reports whether p has another value for one of the script's -D paths, as a second instance does.
func (j *Java) hasOtherPaths(p host.Process) bool {
	return slices.ContainsFunc(j.Paths, func(ours string) bool {
		name, _, _ := strings.Cut(ours, "=")
		isSet := slices.ContainsFunc(p.Args, func(theirs string) bool { return strings.HasPrefix(theirs, name+"=") })
		return isSet && !slices.Contains(p.Args, ours)
	})
}
