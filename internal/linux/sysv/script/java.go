package script

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

var (
	// The shapes of the words that single out a JVM.
	jarWord      = lazy.Regexp(`^[\w./+-]*\w\.[jw]ar$`)
	classWord    = lazy.Regexp(`^([a-z_]\w*\.)+[A-Z]\w*$`)
	propertyWord = lazy.Regexp(`^(-D[\w.-]+(=\S+)?|-?\w[\w-]*(\.[\w-]+)+=\S+)$`)
	// shortClassWord is a class without its package. Other programs have such names too.
	shortClassWord = lazy.Regexp(`^([A-Z][a-z0-9]+){2,}$`)
	stopScript     = lazy.Regexp(`^(stop|shutdown)`)
	// anyJVMsWord is one that tells no JVM from another.
	anyJVMsWord = lazy.Regexp(`^((.*/)?java|-jar|-cp|-classpath|-server|start)$`)

	// patternText leaves of a regular expression the text that it spells out, with a blank for each gap.
	patternText = strings.NewReplacer(`\s`, " ", "[[:space:]]", " ", `\b`, "", ".*", " ", ".+", " ", `\`, "", "[", "", "]", "", "^", "", "$", "")
	endsAtBlank = lazy.Regexp(`(\\s|\[\[:space:\]\]| |\$)$`)
)

// concludeJava notes how to recognise a JVM that a launcher starts, or that is given no jar.
func (e *evaluator) concludeJava(s actions, launches []launch) {
	script, java := e.script, &e.script.Java
	hasOwnProcess := script.Daemon != "" && !script.Launcher && !script.Guessed
	if hasOwnProcess || script.OneShot || len(script.Daemons) > 1 {
		return
	}
	startsJava := path.Base(script.Interpreter) == "java"
	startsLauncher := script.Launcher && shells[path.Base(script.Interpreter)]
	if script.Interpreter != "" && !startsJava && !startsLauncher {
		return
	}
	java.Likely = startsJava || e.mentionsJava || e.speaksOfJava(script.Daemon)
	patterns := slices.Concat(s.status.patterns, s.stop.patterns, s.start.patterns)
	for _, pattern := range patterns {
		readPattern(java, pattern)
	}
	if home := daemon.Home(script.Daemon); home != "" && !java.Identifies() && e.speaksOfJava(script.Daemon) {
		switch {
		case slices.Contains(patterns, home):
			java.Property = home
		case !script.HasStatus && script.Pidfile == "":
			java.Home = home
		}
	}
	if startsJava && len(launches) == 1 {
		readCommandLine(java, launches[0].args)
	}
	java.Likely = java.Likely || java.Identifies()
}

// jvmScripts returns what start runs, if that is a Java product's bin/start.sh and stop runs its bin/stop.sh.
func (e *evaluator) jvmScripts(s actions) []launch {
	return lists.Where(s.start.launches, func(start launch) bool {
		paired := slices.ContainsFunc(s.stop.launches, func(stop launch) bool {
			return path.Dir(stop.program) == path.Dir(start.program) &&
				stopScript().MatchString(path.Base(stop.program))
		})
		return paired && strings.HasPrefix(path.Base(start.program), "start") && e.speaksOfJava(start.program)
	})
}

// speaksOfJava reports whether a launcher is a script that mentions Java.
func (e *evaluator) speaksOfJava(launcher string) bool {
	return mentions(e.wrapperText(launcher), isJavaWord)
}

func isJavaWord(word string) bool {
	return slices.Contains([]string{"java", "jps", "catalina", "JAVA"}, word) ||
		anyOf(strings.HasPrefix, word, "JAVA_", "CATALINA_", "Xms", "Xmx")
}

// readPattern takes a jar, a class or a property from what the script searches command lines for.
//
// Instances share a jar and a class. So a path that the script searches for beside them
// counts as the property, and with any other such word they are known not to be enough.
func readPattern(java *daemon.Java, pattern string) {
	if !known(pattern) || strings.ContainsAny(pattern, "|(") {
		return
	}
	var jar, class, folder string
	narrowed := false
	words := strings.Fields(patternText.Replace(pattern))
	for i, word := range words {
		switch {
		case propertyWord().MatchString(word):
			if java.Property == "" {
				java.Property, java.WholeValue = word, i == len(words)-1 && endsAtBlank().MatchString(pattern)
			}
		case jarWord().MatchString(word):
			jar = cmp.Or(jar, word)
		case classWord().MatchString(word), java.Likely && shortClassWord().MatchString(word):
			class = cmp.Or(class, word)
		case anyJVMsWord().MatchString(word):
		case path.IsAbs(word):
			folder = cmp.Or(folder, word)
		default:
			narrowed = true
		}
	}
	if jar+class == "" || narrowed {
		return
	}
	java.Property, java.Jar, java.Class = cmp.Or(java.Property, folder), cmp.Or(java.Jar, jar), cmp.Or(java.Class, class)
}

// readCommandLine takes the main class, and the folders that it is given, from java's arguments.
func readCommandLine(java *daemon.Java, args []string) {
	for i, arg := range args {
		isClassPath := i > 0 && slices.Contains([]string{"-cp", "-classpath", "--class-path"}, args[i-1])
		switch {
		case isClassPath, !known(arg):
		case arg == "-jar":
			return
		case strings.HasPrefix(arg, "-D") && strings.Contains(arg, "=/"):
			java.Paths = append(java.Paths, arg)
		case classWord().MatchString("package." + arg):
			java.Class = arg
			return
		}
	}
}
