package failure

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// This file has the causes that are a lack: of a program, a file, an account, space or memory.

var (
	notFound = words(`([\w./+-]+): (?:command )?not found$`, `(/[\w./+-]+): bad interpreter`, `error while loading shared libraries: ([\w.+-]+)`,
		`(?:exec:|env:|line \d+:|unable to stat) ['‘]?([\w./+-]+?)['’]?:? \(?No such file`)
	noLibrary    = words(`No module named`, `cannot load such file`, `Can't locate \S+ in @INC`, `Cannot find module`, `NoClassDefFoundError`, `Could not find or load main class`)
	noFile       = words(`no such file`, `does(n't| not) exist`, `ENOENT`, `file ?not ?found`)
	aboutWriting = words(`\bwrit`, `\bcreat`)
	noAccount    = words(
		`getpwnam\(["']?`+account, `(?:unknown|invalid|bad|no such) user(?: ?name(?: value)?| or group)?:? ['"‘]?`+account,
		`user ['"]?`+account+`['"]? (?:does not exist|doesn't exist|not found|is unknown)`,
		`(?:can't|cannot|could not|unable to) (?:find|get) (?:the )?(?:user id for|user/group id of|uid of|user(?:name)?) ['"]?`+account,
	)
	// A stranger may have typed anything for a name, even a password.
	failedLogin = words(`\bfrom \S*[.:]\S*\d`, `\bport \d+`, `auth`)
	noSpace     = words(`no space left`, `ENOSPC`, `disk (is )?full`, `quota exceeded`, `not enough space on the disk`)
	noMemory    = words(`out of memory`, `cannot allocate memory`, `OutOfMemoryError`, `\bMemoryError`, `ENOMEM`, `bad_alloc`, `insufficient memory`, `could not reserve enough space`)
)

const account = `([a-z_][a-z0-9_-]{0,31})\b`

// cannotExecute looks at the program itself.
func (q inquiry) cannotExecute() (Cause, bool) {
	info, err := q.host.Files.Stat(q.Program)
	switch {
	case q.absent(q.Program):
		return missing("its program " + q.Program), true
	case q.Reported != finding.ProgramMissing:
		return Cause{}, false
	case err != nil:
		return missing(strings.TrimSpace("its program " + q.Program)), true
	case q.changed(q.Program):
		cause := missing("its program " + q.Program)
		cause.Clause, cause.File = q.Program+" could not be executed", q.Program
		return cause, true
	case info.Mode()&0o111 == 0 || info.IsDir() || q.complaint(denied) >= 0:
		return q.denial("it may not execute", q.Program), true
	}
	return because(finding.ProgramMissing, q.Program+" cannot be executed: its interpreter is missing, or it is no program for this system",
		"See to the first line of "+q.Program, "A Windows line ending there has the same effect."), true
}

// scriptMissing looks at what an interpreter is to run.
func (q inquiry) scriptMissing() (Cause, bool) {
	args := slices.DeleteFunc(strings.Fields(q.CommandLine), func(arg string) bool { return strings.HasPrefix(arg, "-") })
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
		return because(finding.ConfigRejected, "its working folder "+q.Folder+" does not exist", "Create "+q.Folder+", or correct the setting", ""), true
	}
	return q.denial("it may not enter its working folder", q.Folder), true
}

// helperMissing is for a wrapper script, or the dynamic linker, that lacks something.
func (q inquiry) helperMissing() (Cause, bool) {
	// A script goes on after such a line, so only its last words count.
	names := captured(notFound, q.Log[max(len(q.Log)-3, 0):]...)
	names = slices.DeleteFunc(names, func(name string) bool { return path.IsAbs(name) && q.exists(name) })
	if len(names) == 0 {
		return missing("a library that it loads"), q.lastWords().complaint(noLibrary) >= 0
	}
	// A bare word may be part of a password that a shell took for a command.
	if name := names[len(names)-1]; path.IsAbs(name) && strings.Count(name, "/") > 1 || strings.Contains(name, ".so") {
		return missing(name), true
	}
	return missing("a program that it runs"), true
}

func (q inquiry) fileMissing() (Cause, bool) {
	file := q.missingFile(q.absent)
	if made := q.missingFile(q.appeared); file == "" && made != "" {
		cause := because(finding.ConfigRejected, "it needed "+made+", which was missing then", "Start it again", "")
		cause.Over = true
		return cause, true
	}
	cause := because(finding.ConfigRejected, "it needs "+file+", which does not exist", "Create "+file+", or correct the setting that names it", "")
	cause.File = file
	return cause, file != ""
}

// missingFile returns one that it could not do without, and that is now as asked; "" if none is known.
func (q inquiry) missingFile(is func(file string) bool) string {
	files := slices.Clone(q.Files)
	for _, line := range slices.Backward(q.lastWords().Log) {
		for _, file := range pathsIn(line) {
			// A pidfile that cannot be read is missing because the start failed, and not the other way round.
			unreadPidfile := path.Ext(file) == ".pid" && !aboutWriting.MatchString(line)
			if noFile.MatchString(line) && !unreadPidfile {
				files = append(files, q.place(file))
			}
		}
	}
	if i := slices.IndexFunc(files, is); i >= 0 {
		return files[i]
	}
	return ""
}

// appeared reports whether a file, or its folder, may have been made since the attempt.
func (q inquiry) appeared(file string) bool {
	if slices.Contains(q.Files, file) {
		return false // nothing says that it was missing
	}
	return path.IsAbs(file) && (q.changed(file) || q.changed(path.Dir(file)))
}

func (q inquiry) absent(file string) bool {
	_, err := q.host.Files.Stat(file)
	return path.IsAbs(file) && errors.Is(err, fs.ErrNotExist)
}

func missing(what string) Cause {
	return because(finding.ProgramMissing, what+" is not installed", "Install what is missing, or correct its path", "")
}

func (q inquiry) userMissing() (Cause, bool) {
	names := captured(noAccount, slices.DeleteFunc(q.errorsOnly().Log, failedLogin.MatchString)...)
	if q.Reported == finding.UserMissing {
		names = strings.Fields(q.User)
	}
	for _, name := range names {
		if _, exists := q.host.User(name); !exists {
			return because(finding.UserMissing, "the account "+name+" does not exist",
				"Create the account, or run the service as another", "If it comes from a directory service, see that this answers."), true
		}
	}
	return because(finding.UserMissing, "the group that it runs as does not exist, or its account did not", "See to its account and its group", ""),
		q.Reported == finding.UserMissing
}

func (q inquiry) diskFull() (Cause, bool) {
	at := q.complaint(noSpace)
	if at < 0 {
		return Cause{}, false
	}
	cause := because(finding.DiskFull, "a disk is full", "Free some space", "A file system can run out of inodes too.")
	command := []string{"df", "-h"}
	if file := q.place(q.Log[at]); file != "" {
		cause.Clause, command = "there is no space for "+file, append(command, path.Dir(file))
	}
	cause.Advice = cause.Advice.WithSnippet("sh", quote.Shell(command...))
	return cause, true
}

func (q inquiry) outOfMemory() (Cause, bool) {
	cause := because(finding.OutOfMemory, "it ran out of memory", "Give it more memory, or have it ask for less", "The limit may be its own, and not the host's.")
	return cause, q.Reported == finding.OutOfMemory || q.errorsOnly().complaint(noMemory) >= 0
}
