package failure

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/quote"
)

var (
	denied    = words(`permission denied`, `EACCES`, `read-only file system`, `access is denied`, `(must be|is not) write?able`, `cannot open \S+ for writing`)
	tooOpen   = words(`has (invalid|wrong) (permissions|ownership)`, `are too open`, `must (not )?be owned by`, `has group or world access`, `bad ownership or modes`)
	aboutBind = words(`\bbind\b[^/]`, `\blisten\b`)
	readOnly  = words(`read-only file system`)
	aboutLog  = words(`\blog`)
)

func (q inquiry) permissionDenied() (Cause, bool) {
	q = q.errorsOnly()
	at := q.complaint(denied)
	if at < 0 {
		return Cause{}, false
	}
	line, before := q.Log[at], q.Log[max(at-1, 0)]
	file := q.place(line)
	if readOnly.MatchString(line) {
		return because(finding.PermissionDenied, "it cannot write "+cmp.Or(file, "its files")+": the file system is read-only", "See why that is read-only",
			"The kernel may have remounted it after a disk error, or the service's own sandbox may hide it."), true
	}
	if file == "" && aboutBind.MatchString(before+line) {
		return because(finding.PermissionDenied, "it may not listen on its port", "Give it the right to the port, or a port above 1023",
			"A lower one takes root or CAP_NET_BIND_SERVICE. A security module can refuse any."), true
	}
	if file == "" && aboutLog.MatchString(line) {
		file = q.othersLog()
	}
	if file == "" && len(pathsIn(before)) == 1 { // one with several is a command line
		file = q.place(before)
	}
	return q.denial("it is denied access to", file), true
}

// othersLog returns one of its log files, or their folder, that its account does not own; "" if none.
func (q inquiry) othersLog() string {
	account, known := q.host.User(q.User)
	places := q.logFiles()
	for _, name := range q.names() {
		if !known { // an init script does not tell, but the account usually bears the service's name
			account, known = q.host.User(name)
		}
		places = append(places, q.host.System("/var/log/"+name))
	}
	i := slices.IndexFunc(places, func(file string) bool {
		info, err := q.host.Files.Stat(file)
		if err != nil {
			return false
		}
		const ownerMayWrite = 0o200
		owner, _ := host.OwnerOf(info)
		return owner.UID != account.UID || info.Mode()&ownerMayWrite == 0
	})
	if !known || i < 0 {
		return ""
	}
	return places[i]
}

// fileTooOpen is for a daemon that will not use a key or a folder that others could reach.
func (q inquiry) fileTooOpen() (Cause, bool) {
	at := q.complaint(tooOpen)
	if at < 0 || q.place(q.Log[at]) == "" {
		return Cause{}, false
	}
	cause := q.denial("it refuses the owner or mode of", q.place(q.Log[at]))
	cause.Advice.Title, cause.Advice.Detail = "Correct the owner and mode of "+cause.File, "Its log says what it expects."
	return cause, true
}

// denial names a path with its owner and mode, or those of its folder.
func (q inquiry) denial(what, file string) Cause {
	if file == "" {
		return because(finding.PermissionDenied, "it is denied something that it needs", "Give its account the right that it lacks", "Its log says which.")
	}
	cause := because(finding.PermissionDenied, what+" "+file, "Give its account access to "+file,
		"A folder above it, a read-only mount, the service's own sandbox or a security module may be what denies it.")
	cause.Advice = cause.Advice.WithSnippet("sh", quote.Shell("ls", "-ld", path.Dir(file), file))
	for _, name := range []string{file, path.Dir(file)} {
		info, err := q.host.Files.Stat(name)
		if err != nil {
			continue
		}
		whose := "its folder"
		if name == file {
			whose = "that"
		}
		if owner, ok := host.OwnerOf(info); ok {
			cause.Clause += fmt.Sprintf(" (%s belongs to %s, with mode %04o)", whose, cmp.Or(q.host.UserNames()[owner.UID], fmt.Sprint(owner.UID)), info.Mode().Perm())
		}
		cause.File = name
		break
	}
	return cause
}
