package failure

import (
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/host"
)

// mayBeMended marks a cause as over if the blamed file, or one of the service's own, has been changed since.
func (q inquiry) mayBeMended(cause Cause) Cause {
	if !cause.Known() || cause.Over {
		return cause
	}
	files := slices.Concat(q.setup.Settings, q.Definition, []string{q.Program}, q.setup.Folders)
	// That others write into a folder which is closed to the service mends nothing.
	info, err := q.host.Files.Stat(cause.File)
	if err == nil && (!info.IsDir() || host.ChangeTime(info).After(info.ModTime())) {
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
	// A log's times are whole seconds.
	return err == nil && !q.Ended.IsZero() && host.ChangeTime(info).Sub(q.Ended) > time.Second
}

// over is a cause that the host shows to have gone.
func (c Cause) over(clause string) Cause {
	c.Clause, c.Over = clause, true
	return c
}
