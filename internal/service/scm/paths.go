package scm

import (
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/windows/scm"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// windowsPath takes spaces only in the names of folders, and in a file's name up to its extension.
var windowsPath = lazy.Regexp(`\b[A-Za-z]:\\(?:[^\\:*?"'<>|]+\\)*(?:[\pL\pN_ -]+(?:\.\w+)+|[\pL\pN_-]+)`)

// pathAtFault tests a path that the log complains of against the disk, as package failure does a Unix one.
// It shows only a path whose folder exists.
func (i *Init) pathAtFault(s *scm.Service, log []string) (cause failure.Cause) {
	files := i.survey.Host.Files
	for _, line := range slices.Backward(log) {
		file := windowsPath().FindString(line)
		if !i.onSystemDisks(file) {
			continue
		}
		_, folderErr := files.Stat(file[:strings.LastIndexByte(file, '\\')+1])
		switch _, err := files.Stat(file); {
		case folderErr != nil:
			continue
		case reason.Denied.In(line):
			cause = because(finding.PermissionDenied, "its account, "+s.LogsOnAs()+", was denied "+file,
				"Give "+s.LogsOnAs()+" access to "+file, "icacls shows who has it now.")
			cause.Untested = true
		case reason.NoFile.In(line) && unc.NotThere(err):
			cause = because(finding.ConfigRejected, "it needs "+file+", which does not exist",
				"Create "+file+", or correct the setting that names it", "")
		default:
			continue
		}
		cause.File = file
		return cause
	}
	return cause
}
