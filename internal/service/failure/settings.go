package failure

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/host"
)

// names returns what the service's files are usually named after: redis-server, and redis.
func (q inquiry) names() []string {
	stem, _, _ := strings.Cut(strings.NewReplacer("@", "-", ".", "-").Replace(q.Name), "-")
	return slices.DeleteFunc(slices.Compact([]string{q.Name, stem}), func(name string) bool { return name == "" || name == "systemd" })
}

// givenSettings returns the configuration files on its command line.
func (q inquiry) givenSettings() []string {
	return slices.DeleteFunc(pathsIn(q.CommandLine), func(file string) bool { return file == q.Program || !isConfig(file) || !q.isFile(file) })
}

// settings returns the files and folders in which it is likely to be configured, whether or not they exist.
func (q inquiry) settings() []string {
	const depth = 3 // as in /etc/postgresql/15/main
	files := q.givenSettings()
	for _, name := range q.names() {
		base := q.host.System("/etc/" + name)
		files = append(files, base+".conf", q.host.System("/etc/default/"+name), q.host.System("/etc/sysconfig/"+name))
		files = append(files, q.tree(base, depth)...)
	}
	return files
}

// tree returns what lies in a folder, and then the folder: only that tells of a file's removal.
func (q inquiry) tree(dir string, depth int) (files []string) {
	entries, _ := q.host.Files.ReadDir(dir) // most services have no such folder
	for _, entry := range entries {
		switch file := path.Join(dir, entry.Name()); {
		case strings.HasPrefix(entry.Name(), "."): // an editor's swap file
		case entry.IsDir() && depth > 1:
			files = append(files, q.tree(file, depth-1)...)
		default:
			files = append(files, file)
		}
	}
	return append(files, dir)
}

// mayBeMended marks a cause as over if the blamed file, or one of the service's settings, has been changed since.
func (q inquiry) mayBeMended(cause Cause) Cause {
	if !cause.Known() || cause.Over || q.Ended.IsZero() {
		return cause
	}
	files := q.settings()
	// That others write into a folder which is closed to the service mends nothing.
	if info, err := q.host.Files.Stat(cause.File); err == nil && (!info.IsDir() || host.ChangeTime(info).After(info.ModTime())) {
		files = slices.Insert(files, 0, cause.File)
	}
	if i := slices.IndexFunc(files, q.changed); i >= 0 {
		cause.Clause, cause.Over = cause.Clause+"; but "+files[i]+" has been changed since", true
	}
	return cause
}

// changed reports whether a file was changed after the attempt. The inode's time also
// tells of a new owner or mode, and of an old copy that was moved back.
func (q inquiry) changed(file string) bool {
	info, err := q.host.Files.Stat(file)
	return err == nil && !q.Ended.IsZero() && host.ChangeTime(info).Sub(q.Ended) > time.Second // a log's times are whole seconds
}
