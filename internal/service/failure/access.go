package failure

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/service/setup"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// This file tests whether the service's account may use the paths that an error names.

var (
	couldNotUse = words(`(cannot|can't|could ?n[o']t|unable to|failed to|error) (open|read|writ|creat|access|sav)`)
	aboutBind   = words(`\bbind\b[^/]`, `\blisten(ing)?\b`)
	aboutLog    = words(`\blog\b`, `\blog_?file`)
	userSetting = words(`^((daemon_|run_)?user(_?name)?|run_?as|-u|--user)$`)
	dataSetting = words(`^(data|work(ing)?|state)?[_-]?dir(ectory)?$`)
)

// account returns the one that the service works as. Unless the init system tells, that is
// a guess: many daemons start as root, and take one that is in their settings or bears their name.
func (q inquiry) account() (account host.Account, known bool) {
	names := []string{q.User}
	for _, s := range q.told() {
		if userSetting().MatchString(s.Key) {
			names = append(names, word().FindString(s.Value))
		}
	}
	for _, name := range append(names, q.setup.Names()...) {
		if account, known = q.host.Account(name, q.Group); known && account.UID != 0 {
			return account, true
		}
	}
	return account, false
}

// obstacle returns the file or folder whose owner and mode keep the account from
// what a line says that it tried with a path; "" if none does.
func (q inquiry) obstacle(account host.Account, file, line string) string {
	const read, write, search = 4, 2, 1
	may := func(file string, rights fs.FileMode) bool {
		info, err := q.host.Files.Stat(file)
		return err != nil || account.May(info, rights)
	}
	file, _ = q.host.Files.Resolve(file)
	var closed string
	for dir := file; dir != path.Dir(dir); dir = path.Dir(dir) {
		if q.is(dir, fs.ModeDir) && !may(dir, search) {
			closed = dir
		}
	}
	data := output().MatchString(file) || host.Within(file, "/var") && !setup.IsConfig(file)
	writes := data || aboutWriting().MatchString(line)
	switch {
	case closed != "":
		return closed
	case q.absent(file) && !may(path.Dir(file), write):
		return path.Dir(file)
	case !may(file, read), writes && !may(file, write):
		return file
	}
	return ""
}

// workplaces returns where a service may have tried to write, for a line that gives no whole path.
func (q inquiry) workplaces(line string) (places []string) {
	for _, other := range q.Log {
		if reason.Denied.In(other) {
			places = append(places, q.placeIn(other))
		}
	}
	for _, s := range q.setup.Lines {
		if dataSetting().MatchString(s.Key) {
			places = append(places, setup.Paths(s.Value)...)
		}
	}
	if q.Folder != "/" && aboutWriting().MatchString(line) {
		places = append(places, q.Folder)
	}
	if aboutLog().MatchString(line) {
		places = append(places, q.setup.Logs...)
	}
	return slices.DeleteFunc(places, func(place string) bool { return place == "" })
}

func (q inquiry) denied() (Cause, bool) {
	at := lastIndex(q.said, func(line string) bool { return reason.Denied.In(line) && q.placeIn(line) != "" })
	if at < 0 {
		at = lastIndex(q.said, reason.Denied.In)
	}
	if at < 0 {
		return Cause{}, false
	}
	line, before := q.said[at], q.said[max(at-1, 0)]
	file := q.placeIn(line)
	if file == "" && aboutBind().MatchString(before+line) {
		return because(finding.PermissionDenied, "it may not listen on its port",
			"Give it the right to the port, or a port above 1023",
			"A lower one takes root or CAP_NET_BIND_SERVICE. A security module can refuse any.").untested(), true
	}
	if file == "" && len(setup.Paths(before)) == 1 && !slices.Contains(q.setup.Settings, q.placeIn(before)) {
		file = q.placeIn(before)
	}
	places := []string{file}
	if file == "" {
		places = q.workplaces(line)
	}
	account, known := q.account()
	for _, place := range places {
		if obstacle := q.obstacle(account, place, line); known && obstacle != "" {
			return q.denial("it is denied access to", place, obstacle), true
		}
	}
	cause := q.denial("it is denied access to", file, file).untested()
	for _, place := range places {
		if known && (q.changed(place) || q.changed(path.Dir(place))) {
			return cause.over("it was denied access to " + place + ", which " + account.Name + " may use now"), true
		}
	}
	if known && file != "" {
		cause.Advice.Title = "Find what else denies it " + file + ": its owner and mode allow " + account.Name
	}
	// Many a daemon says "not permitted" of something that it can do without, or that no file decides.
	return cause, (file != "" || at >= len(q.said)-3) && !strings.Contains(line, "not permitted")
}

// pathClosed is for an error that names a path, and does not say what was wrong with it.
func (q inquiry) pathClosed() (Cause, bool) {
	account, known := q.account()
	for _, line := range q.errors {
		file := q.placeIn(line)
		if !known || file == "" || !couldNotUse().MatchString(line) || reason.NoFile.In(line) {
			continue
		}
		obstacle := q.obstacle(account, file, line)
		if obstacle != "" && (!q.absent(file) || aboutWriting().MatchString(line)) {
			return q.denial("its account, "+account.Name+", may not use", file, obstacle), true
		}
	}
	return Cause{}, false
}

// tooOpen is for a daemon that will not use a key or a folder that others could reach.
func (q inquiry) tooOpen() (Cause, bool) {
	at := q.complaint(reason.TooOpen.In)
	if at < 0 || q.placeIn(q.Log[at]) == "" {
		return Cause{}, false
	}
	file := q.placeIn(q.Log[at])
	cause := q.denial("it refuses the owner or mode of", file, file)
	cause.Advice.Title, cause.Advice.Detail = "Correct the owner and mode of "+file, "Its log says what it expects."
	return cause, true
}

// denial names a path, with the owner and mode of the obstacle: itself, or a folder above it.
func (q inquiry) denial(what, file, obstacle string) Cause {
	if file == "" {
		return because(finding.PermissionDenied, "it is denied something that it needs",
			"Give its account the right that it lacks", "Its log says which.")
	}
	obstacle = q.orFolder(obstacle)
	cause := because(finding.PermissionDenied, what+" "+file, "Give its account access to "+obstacle,
		"An access list, the service's own sandbox or a security module can deny it too.")
	cause.Advice, cause.File = cause.Advice.WithSnippet("sh", quote.Shell("namei", "-l", file)), obstacle
	if q.host.OS != "linux" {
		cause.Advice.Snippet = quote.Shell("ls", "-ld", obstacle)
	}
	if info, err := q.host.Files.Stat(obstacle); err == nil {
		whose := cmp.Or(map[string]string{file: "that", path.Dir(file): "its folder"}[obstacle], obstacle)
		owner, _ := host.OwnerOf(info)
		name := cmp.Or(q.host.UserNames()[owner.UID], fmt.Sprint(owner.UID))
		cause.Clause += fmt.Sprintf(" (%s belongs to %s, with mode %04o)", whose, name, info.Mode().Perm())
	}
	return cause
}
