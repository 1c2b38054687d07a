package script

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

func (e *evaluator) concludePidfiles(s actions, launches []launch) {
	var told, given []string // to the daemon, and to the helper that starts it
	for _, l := range launches {
		told = appendNew(told, e.absolute(pidfileOption(l.args)))
		if !strings.HasPrefix(l.pidfile, "/dev/") {
			given = appendNew(given, l.pidfile)
		}
	}
	started := slices.Concat(s.start.written, given, told)
	isStarted := func(name string) bool { return anyOf(samePidfile, name, started...) }
	var found []string
	for _, name := range slices.Concat(s.status.pidfiles, s.stop.pidfiles) {
		// With an empty variable, `-p $PIDFILE $DAEMON` makes a pidfile of the daemon.
		if !slices.Contains(e.script.Daemons, name) {
			found = appendNew(found, name)
		}
	}
	// A script may also look for the pidfiles of modes that are not configured.
	if current := lists.Where(found, isStarted); len(current) > 0 {
		found = current
	}
	script := e.script
	// Scripts made from a template remove a pidfile whether or not there is one,
	// so that counts only where they have no other way of finding the daemon.
	var last []string
	if len(s.status.watched)+len(s.stop.watched) == 0 && script.Daemon != "" {
		if last = s.stop.removed; len(last) == 0 && len(s.start.launches) == 0 {
			last = appendNew(nil, e.vars["PIDFILE"].text)
		}
	}
	hasDaemon := s.launched() || script.Daemon != "" || script.OnlyStatus
	for _, weaker := range [][]string{given, s.start.written, told, s.start.pidfiles, s.status.mentioned, last} {
		saysMore := len(weaker) > 0 && (len(found) == 0 || known(weaker[0]))
		if hasDaemon && saysMore && !slices.ContainsFunc(found, known) {
			found = weaker
		}
	}
	for _, name := range found {
		if e.acceptPath(name) && !anyOf(samePidfile, name, script.Pidfiles...) {
			script.Pidfiles = append(script.Pidfiles, name)
		}
	}
	if len(script.Pidfiles) == 0 {
		if name := s.status.byDefaultPidfile; name != "" {
			script.DefaultPidfile = "/var/run/" + name + ".pid"
		}
		return
	}
	// Of several, the one named after the daemon is the daemon's.
	if at := slices.IndexFunc(script.Pidfiles, func(name string) bool { return path.Base(name) == path.Base(script.Daemon)+".pid" }); at > 0 {
		script.Pidfiles[0], script.Pidfiles[at] = script.Pidfiles[at], script.Pidfiles[0]
	}
	script.Pidfile = script.Pidfiles[0]
	script.PidfileSure = len(found) == 1 && !e.isGuess(script.Pidfile) && !e.setsUnknownName
	isPidfile := func(name string) bool { return samePidfile(name, script.Pidfile) }
	script.PidfileDoubtful = slices.ContainsFunc(given, isPidfile) &&
		!slices.ContainsFunc(slices.Concat(s.status.pidfiles, s.stop.pidfiles, s.status.mentioned, s.start.written, told), isPidfile) &&
		!slices.ContainsFunc(e.configuredPidfiles(launches), isPidfile)
	dir := path.Dir(script.Pidfile)
	script.MakesPidDir = slices.ContainsFunc(s.start.folders, func(made string) bool {
		return !known(made) || strings.HasPrefix(underRun(made)+"/", underRun(dir)+"/")
	})

	script.WritesPidfile = slices.ContainsFunc(s.start.written, isPidfile)
	script.PidfileNamesParent = script.WritesPidfile && s.start.notesParent
	if len(script.Pidfiles) > 1 || script.Unresolved || script.WritesPidfile {
		return
	}
	if told = append(told, s.start.written...); len(told) == 0 {
		told = e.configuredPidfiles(launches)
	}
	isSure := len(told) == 1 && known(told[0]) && !e.isGuess(told[0])
	if isSure && !samePidfile(told[0], script.Pidfile) {
		script.DaemonPidfile = told[0]
	}
}

func underRun(name string) string {
	if strings.HasPrefix(name+"/", "/var/run/") {
		return name[len("/var"):]
	}
	return name
}

func samePidfile(a, b string) bool { return underRun(a) == underRun(b) }

var pidOptionName = lazy.Regexp(`(?i)^(--?|-D[\w.]*)?(write-?)?pid([-_.]?(file|path))?(name)?$`)

// pidfileOption returns the pidfile that a daemon's arguments name; empty if none.
func pidfileOption(args []string) string {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if at := strings.IndexByte(arg, '/'); !joined && at >= 0 {
			name, value = arg[:at], arg[at:]
		}
		if name == "" && i > 0 {
			name = args[i-1]
		}
		isFile := path.IsAbs(value) && !strings.HasPrefix(value, "/dev/") && !strings.Contains(value, " ")
		followsPidOption := pidOptionName().MatchString(name) && path.Ext(value) != ""
		if isFile && (looksLikePidfile(value) || followsPidOption) {
			return value
		}
	}
	return ""
}

var (
	pidSetting = lazy.Regexp(`(?im)^[ \t]*(?:[\w.]+[._])?pid(?:[-_]?file(?:[-_]?(?:name|` +
		`path))?)?[ \t]*[=: \t][ \t]*["']?(/[^\s"';$%{]+)["']?[ \t]*(?:[;#].*)?$`)
	configExtensions = set(".conf .cfg .cnf .ini .yml .yaml .toml")
	chrootSetting    = lazy.Regexp(`(?im)^[ \t]*chroot`)
)

// configuredPidfiles returns the pidfiles set in the configuration files that
// the daemon is given, or failing that, in those that the script's variables name.
func (e *evaluator) configuredPidfiles(launches []launch) (found []string) {
	var configs []string
	isConfig := func(name string) bool {
		if !path.IsAbs(name) || volatile(name) {
			return false
		}
		isCode := slices.Contains(e.sourced, name) || slices.Contains(e.script.Daemons, name)
		namedLikeOne := strings.Contains(name, "/etc/") || configExtensions[path.Ext(name)]
		return namedLikeOne && !isCode && e.isFile(name)
	}
	for _, l := range launches {
		for _, arg := range l.args {
			if at := strings.IndexByte(arg, '/'); at >= 0 && isConfig(arg[at:]) {
				configs = appendNew(configs, arg[at:])
			}
		}
	}
	if len(configs) == 0 {
		for _, name := range slices.Sorted(maps.Keys(e.vars)) {
			if value := e.vars[name].text; strings.Contains(strings.ToUpper(name), "CONF") && isConfig(value) {
				configs = appendNew(configs, value)
			}
		}
	}
	for _, config := range configs {
		text, _ := e.read(config)
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
				continue
			}
			if chrootSetting().MatchString(line) { // the path may be meant inside it
				return nil
			}
			if m := pidSetting().FindStringSubmatch(line); m != nil {
				found = appendNew(found, path.Clean(m[1]))
			}
		}
	}
	return found
}
