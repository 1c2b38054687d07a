package failure

import (
	"cmp"
	"errors"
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

// This file tests the paths that an error names: is each there, and is there room beside it?

var (
	aboutWriting = words(`\b(writ|creat|sav|stor[ei]|append|mkdir|lock|bind)`)
	// output matches the files that a daemon makes itself.
	output = words(`\.(pid|sock|socket|lock|log)$`)
	// A stack trace gives files and lines too.
	sourceCode = strings.Fields(".c .cc .cpp .go .jar .java .js .lua .php .pl .pm .py .rb .rs .sh")
)

// pathsIn returns those in a line that look to us as they did to the service, the last first.
func (q inquiry) pathsIn(line string) []string {
	paths := slices.DeleteFunc(setup.Paths(line), func(file string) bool {
		file, _ = q.host.Files.Resolve(file)
		holds := func(dir string) bool { return host.Within(file, dir) }
		return holds("/proc") || slices.ContainsFunc(q.Transient, holds)
	})
	slices.Reverse(paths)
	return paths
}

// place returns as much of a path as is known to be one: all of it if it exists, or else up
// to its first missing part. It is "" if neither the host nor a setting has even its top.
func (q inquiry) place(file string) string {
	for path.Dir(file) != "/" && q.absent(path.Dir(file)) {
		file = path.Dir(file)
	}
	if _, named := q.naming(file); path.Dir(file) == "/" && q.absent(file) && !named {
		return ""
	}
	return file
}

// placeIn returns the place of the last path in a line that has one.
func (q inquiry) placeIn(line string) string {
	for _, file := range q.pathsIn(line) {
		if place := q.place(file); place != "" {
			return place
		}
	}
	return ""
}

func (q inquiry) pathMissing() (Cause, bool) {
	file := q.missingPath()
	cause := because(finding.ConfigRejected, "it needs "+file+", which does not exist",
		"Create "+file+", or correct the setting that names it", "")
	if file == "" {
		made := q.madeSince()
		return cause.over("it needed " + made + ", which is there now"), made != ""
	}
	if resolved, _ := q.host.Files.Resolve(file); host.Within(resolved, "/run") {
		cause.Advice.Detail = "Each boot empties /run. Have RuntimeDirectory= or tmpfiles.d make the folder."
	} else if host.Within(file, "/usr/lib") {
		cause = missing(file)
	}
	if cause.File, cause.Path = file, file; !slices.Contains(q.Files, file) {
		if s, _ := q.naming(file); s.File != "" {
			cause.Clause += fmt.Sprintf(" (%s names it at line %d)", s.File, s.Line)
			cause.File, cause.Line = s.File, s.Line
		}
	}
	return cause, true
}

// missingPath returns a file or folder that it could not do without; "" if none is known.
func (q inquiry) missingPath() string {
	if i := slices.IndexFunc(q.Files, q.absent); i >= 0 {
		return q.Files[i]
	}
	for i, line := range slices.Backward(q.said) {
		for _, file := range q.pathsIn(line) {
			place := q.place(file)
			_, named := q.naming(place)
			switch {
			case !q.absent(place), reason.Denied.In(line):
			case place == file && output().MatchString(file): // it is missing because the start failed
			case reason.NoFile.In(line):
				return place
			case slices.Contains(sourceCode, path.Ext(file)) && !named:
			case place != file && slices.Contains(q.errors, line), named && q.nearError(i):
				return place
			}
		}
	}
	return ""
}

// madeSince returns a file that it did not find, and that has come since, or whose folder has.
func (q inquiry) madeSince() string {
	for _, line := range q.errors {
		if file := q.orFolder(q.placeIn(line)); file != "" && reason.NoFile.In(line) && q.changed(file) {
			return file
		}
	}
	return ""
}

// orFolder returns a path if it is there, and otherwise the folder that it would be made in.
func (q inquiry) orFolder(file string) string {
	if q.absent(file) {
		return path.Dir(file)
	}
	return file
}

func (q inquiry) diskFull() (Cause, bool) {
	var places []string
	at := q.complaint(reason.DiskFull.In)
	if at >= 0 {
		places = append(q.workplaces(q.Log[at]), "/var", "/tmp", "/run")
		if file := q.placeIn(q.Log[at]); file != "" {
			places = []string{file}
		}
	} else if i := slices.IndexFunc(q.errors, couldNotWrite); i >= 0 {
		places = strings.Fields(q.placeIn(q.errors[i]))
	}
	for _, file := range places {
		const little = 1 << 20
		cause, option := because(finding.DiskFull, "there is no space for "+file, "Free some space", ""), "-h"
		switch space, err := q.host.Files.Space(q.orFolder(file)); {
		case err != nil || space.ReadOnly:
			continue
		case space.NoInodes:
			cause, option = because(finding.DiskFull, "the file system of "+file+" has no inode left",
				"Remove files that are not needed", "It is their number that counts, and not their size."), "-i"
		case space.Bytes >= little && len(places) == 1 && at >= 0:
			cause = cause.untested()
			cause.Clause = fmt.Sprintf("there was no space for %s, though %d MiB are free now", file, space.Bytes>>20)
			cause.Advice.Detail = "It may need more than that, or have spent a quota."
		case space.Bytes >= little:
			continue
		}
		cause.Advice = cause.Advice.WithSnippet("sh", quote.Shell("df", option, path.Dir(file)))
		return cause, true
	}
	return said(reason.DiskFull), at >= 0
}

// couldNotWrite reports whether a line tells of a failed write, and gives no reason.
func couldNotWrite(line string) bool {
	return couldNotUse().MatchString(line) && aboutWriting().MatchString(line) && !reason.Denied.In(line) &&
		!reason.NoFile.In(line)
}

func (q inquiry) readOnly() (Cause, bool) {
	i := slices.IndexFunc(q.errors, reason.ReadOnly.In)
	if i < 0 {
		return Cause{}, false
	}
	file, cause := q.placeIn(q.errors[i]), said(reason.ReadOnly)
	cause.Clause = "it cannot write " + cmp.Or(file, "its files") + ": " + cause.Clause
	if space, _ := q.host.Files.Space(q.orFolder(file)); space.ReadOnly {
		cause.Untested = false
		return cause, true
	}
	for _, s := range slices.Backward(q.setup.DefinitionLines) {
		protects := s.Key == "ProtectSystem" &&
			(s.Value == "strict" || host.Within(file, "/usr") || host.Within(file, "/etc"))
		if file != "" && (protects || strings.HasPrefix(s.Key, "ReadOnly") && host.Within(file, s.Value)) {
			cause = because(finding.PermissionDenied, "its unit's "+s.Key+"= keeps it from writing "+file,
				"Add "+path.Dir(file)+" to the unit's ReadWritePaths=", "Do so in a drop-in, with `systemctl edit`.")
			cause.File, cause.Line = s.File, s.Line
			return cause.untested(), true
		}
	}
	return cause, true
}

func (q inquiry) absent(file string) bool {
	_, err := q.host.Files.Stat(file)
	return path.IsAbs(file) && errors.Is(err, fs.ErrNotExist)
}

func (q inquiry) is(file string, kind fs.FileMode) bool {
	info, err := q.host.Files.Stat(file)
	return err == nil && info.Mode().Type() == kind
}

func (q inquiry) isFile(file string) bool { return q.is(file, 0) }
