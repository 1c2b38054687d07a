package failure

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/service/setup"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// This file has the causes that are a lack: of a program, an account or memory.

var (
	notFound = words(`([\w./+-]+): (?:command )?not found$`, `(/[\w./+-]+): bad interpreter`,
		`error while loading shared libraries: ([\w.+-]+)`,
		`(?:exec:|env:|line \d+:|unable to stat) ['‘]?([\w./+-]+?)['’]?:? \(?No such file`)
	// Whoever tries to log in may type anything for a name, even a password.
	failedLogin = words(`\bfrom \S*[.:]\S*\d`, `\bport \d+`, `auth`)
	noUser      = noAccount("user", "pw", "uid")
	noGroup     = noAccount("group", "gr", "gid")
)

// cannotExecute looks at the program itself.
func (q inquiry) cannotExecute() (Cause, bool) {
	info, err := q.host.Files.Stat(q.Program)
	switch {
	case q.absent(q.Program):
		return missing("its program " + q.Program), true
	case q.Reported != finding.ProgramMissing:
		return Cause{}, false
	case err != nil:
		return missing(strings.TrimSpace("its program " + q.Program)).untested(), true
	case q.changed(q.Program):
		return missing(q.Program).over(q.Program + " could not be executed; but it has been changed since"), true
	case info.Mode()&0o111 == 0 || info.IsDir() || q.complaint(reason.Denied.In) >= 0:
		return q.denial("it may not execute", q.Program, q.Program), true
	}
	return because(finding.ProgramMissing,
		q.Program+" cannot be executed: its interpreter is missing, or it is no program for this system",
		"Correct the first line of "+q.Program, "A Windows line ending there has the same effect.").untested(), true
}

// scriptMissing looks at what an interpreter is to run.
func (q inquiry) scriptMissing() (Cause, bool) {
	args := slices.DeleteFunc(strings.Fields(q.CommandLine), func(arg string) bool {
		return strings.HasPrefix(arg, "-")
	})
	if len(args) < 2 || args[0] != q.Program {
		return Cause{}, false
	}
	script := args[1]
	return missing("its program " + script), slices.Contains(sourceCode, path.Ext(script)) && q.absent(script)
}

// folderUnusable is for an init system that could not enter the service's working folder.
func (q inquiry) folderUnusable() (Cause, bool) {
	if !q.FolderFailed {
		return Cause{}, false
	}
	if q.absent(q.Folder) {
		return because(finding.ConfigRejected, "its working folder "+q.Folder+" does not exist",
			"Create "+q.Folder+", or correct the setting", ""), true
	}
	account, known := q.account()
	obstacle := q.obstacle(account, q.Folder, "")
	cause := q.denial("it may not enter its working folder", q.Folder, cmp.Or(obstacle, q.Folder))
	cause.Untested = !known || obstacle == ""
	return cause, true
}

// helperMissing is for a wrapper script, or the dynamic linker, that lacks something.
func (q inquiry) helperMissing() (Cause, bool) {
	// A script goes on after such a line, so only its last words count.
	names := captured(notFound, last(q.Log, 3)...)
	names = slices.DeleteFunc(names, func(name string) bool { return path.IsAbs(name) && !q.absent(name) })
	if len(names) == 0 {
		return said(reason.NoLibrary), slices.ContainsFunc(q.lastErrors(), reason.NoLibrary.In)
	}
	// A bare word may be part of a password that a shell took for a command.
	if name := names[len(names)-1]; path.IsAbs(name) && strings.Count(name, "/") > 1 || strings.Contains(name, ".so") {
		cause := missing(name)
		cause.Untested = !path.IsAbs(name)
		return cause, true
	}
	return missing("a program that it runs").untested(), true
}

func missing(what string) Cause {
	return because(finding.ProgramMissing, what+" is not installed", "Install what is missing, or correct its path", "")
}

func (q inquiry) accountMissing() (Cause, bool) {
	lines := slices.DeleteFunc(slices.Clone(q.said), failedLogin().MatchString)
	users, groups := captured(noUser, lines...), captured(noGroup, lines...)
	if q.Reported == finding.UserMissing {
		users, groups = strings.Fields(q.User), strings.Fields(q.Group)
	}
	lacks := func(kind, name string) Cause {
		return because(finding.UserMissing, "the "+kind+" "+name+" does not exist",
			"Create the "+kind+", or run the service as another",
			"If it comes from a directory service, see that this answers.")
	}
	for _, name := range users {
		if _, exists := q.host.User(name); !exists {
			return lacks("account", name), true
		}
	}
	for _, name := range groups {
		if !q.host.HasGroup(name) {
			return lacks("group", name), true
		}
	}
	cause := said(reason.NoAccount)
	if len(users)+len(groups) > 0 && (q.changed("/etc/passwd") || q.changed("/etc/group")) {
		return cause.over("its account or group did not exist, and does now"), true
	}
	cause.Advice.Title = "Check that its account and its group exist"
	return cause, q.Reported == finding.UserMissing
}

// noAccount captures the name of the user, or of the group, that a line says is not there.
func noAccount(kind, database, id string) lazy.Pattern {
	const name = `['"‘]?([a-z_][a-z0-9_-]{0,31})\b['"’]?`
	return words(`get`+database+`nam\(`+name,
		`(?:unknown|invalid|bad|no such) `+kind+`(?: ?name(?: value)?| or group)?:? `+name,
		kind+` `+name+` (?:does not exist|doesn't exist|not found|is unknown)`,
		`(?:can't|cannot|could not|unable to|failed to) (?:find|get|look ?up) (?:the )?`+
			`(?:(?:`+id+`|`+kind+`\S* id) (?:for|of) (?:`+kind+` )?|`+kind+`(?:name)? )`+name)
}

func (q inquiry) outOfMemory() (Cause, bool) {
	return said(reason.NoMemory), q.Reported == finding.OutOfMemory || slices.ContainsFunc(q.said, reason.NoMemory.In)
}

// Foresee returns what the host lacks for an attempt that has yet to be made: its program, its account,
// its working folder or one of its Files. The Cause is zero if it lacks none.
func Foresee(h *host.Host, a Attempt) Cause {
	q := inquiry{Attempt: a, host: h, setup: &setup.Files{}}
	q.FolderFailed = q.absent(q.Folder)
	if q.lacksAccount() {
		q.Reported = finding.UserMissing
	}
	cause := q.try(inquiry.cannotExecute, inquiry.scriptMissing, inquiry.folderUnusable, inquiry.pathMissing,
		inquiry.accountMissing)
	if !cause.Known() {
		return Cause{}
	}
	return cause
}

// directory matches an nsswitch.conf(5) that also looks accounts up elsewhere than in this host's files.
var directory = lazy.Regexp(
	`(?m)^\s*(passwd|group):[^#\n]*\b(sss|ldap|winbind|nis|db|extrausers|altfiles|usrfiles|cache\w*)\b`)

func (q inquiry) lacksAccount() bool {
	hasGroup := q.Group == "" || digits().FindString(q.Group) == q.Group || q.host.HasGroup(q.Group)
	if slices.Contains([]string{"root", "nobody", digits().FindString(q.User)}, q.User) && hasGroup {
		return false
	}
	_, hasUser := q.host.User(q.User)
	if _, readable := q.host.User("root"); !readable || hasUser && hasGroup {
		return false
	}
	sources, _ := q.host.Files.ReadFile("/etc/nsswitch.conf", 1<<20) // without it, only the files count
	return !directory().Match(sources)
}
