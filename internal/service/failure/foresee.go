package failure

import (
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service/setup"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// Foresee returns what the host lacks for an attempt that has yet to be made: its program, its account,
// its working folder or one of its Files. The Cause is zero if it lacks none.
func Foresee(h *host.Host, a Attempt) Cause {
	q := inquiry{Attempt: a, host: h, setup: &setup.Files{}}
	q.FolderFailed = q.absent(q.Folder)
	if q.lacksAccount() {
		q.Reported = finding.UserMissing
	}
	cause := q.try(inquiry.cannotExecute, inquiry.scriptMissing, inquiry.folderUnusable, inquiry.pathMissing)
	if cause.Known() {
		return cause
	}
	if q.Reported == finding.UserMissing {
		return q.try(inquiry.accountMissing)
	}
	return Cause{}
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
