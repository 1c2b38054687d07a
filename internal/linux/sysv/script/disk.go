package script

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/hostmend/hostmend/internal/host"
)

// A disk asks about each file once, however many actions look at it.
type disk struct {
	files  Files
	stats  map[string]statResult
	texts  map[string]string
	parsed map[string]*syntax.File
	cost   int // of reading and filtering, in steps
}

func newDisk(files Files) *disk {
	return &disk{files, map[string]statResult{}, map[string]string{}, map[string]*syntax.File{}, 0}
}

type statResult struct {
	info fs.FileInfo
	err  error
}

// bytesPerStep puts the work of reading text on the same budget as statements.
const bytesPerStep = 256

func (d *disk) stat(name string) (fs.FileInfo, error) {
	r, ok := d.stats[name]
	if !ok {
		r.info, r.err = d.files.Stat(name)
		d.stats[name] = r
	}
	return r.info, r.err
}

func (d *disk) isFile(name string) bool {
	info, err := d.stat(name)
	return err == nil && info.Mode().IsRegular()
}

func (d *disk) readDir(name string) ([]fs.DirEntry, error) {
	entries, _ := d.files.ReadDir(strings.ReplaceAll(name, `\`, "/")) // a glob passes over what it cannot read
	d.cost += 1 + len(entries)/16
	return entries, nil
}

// read returns a file's text, which is unknown if it cannot be had, and whether the file may exist.
func (d *disk) read(name string) (text string, exists bool) {
	if _, err := d.stat(name); errors.Is(err, fs.ErrNotExist) {
		return "", false
	}
	text, ok := d.texts[name]
	if !ok {
		text = unknown
		if d.isFile(name) {
			if content, err := d.files.ReadFile(name, MaxSize); err == nil {
				text = strings.ReplaceAll(strings.TrimPrefix(string(content), byteOrderMark), "\r\n", "\n")
			}
		}
		d.texts[name] = text
		d.cost += len(text) / bytesPerStep
	}
	return text, true
}

// looksLikePidfile goes by the name alone: x.pid, x.pid.1, pid, x_pid, pidfile, but not rapid.conf.
func looksLikePidfile(name string) bool {
	base := strings.ToLower(path.Base(name))
	hasPart := strings.Contains("."+base+".", ".pid.") && base != "pid.conf"
	return hasPart || anyOf(strings.HasSuffix, base, "-pid", "_pid", "pidfile", ".pids")
}

// volatile reports whether a file tells the service's state of the moment.
// What is learnt of a script must hold in every state, so such files are unknown.
func volatile(name string) bool {
	cleared := anyOf(host.Within, name, "/run", "/var/run", "/var/lock", "/proc", "/sys", "/dev")
	return cleared || !known(name) || looksLikePidfile(name)
}

// holdsState also counts a file that the script's own variables call a pidfile.
func (e *evaluator) holdsState(name string) bool {
	if volatile(name) {
		return true
	}
	if strings.HasPrefix(name, "/etc/") || strings.HasPrefix(name, "/usr/") {
		return false
	}
	for key, v := range e.vars {
		if v.text == name && strings.Contains(strings.ToLower(key), "pid") {
			return true
		}
	}
	return false
}

// content returns a file's text as the script would read it, and the reader's exit code.
func (e *evaluator) content(name string) (string, int) {
	if name == "/dev/null" || name == "" {
		return "", 0
	}
	name = e.absolute(name)
	if !e.holdsState(name) {
		text, exists := e.read(name)
		if !exists && strings.HasPrefix(name, "/etc/") {
			return "", 1
		}
		if exists && !isNumber(strings.TrimSpace(text)) {
			return text, 0
		}
	}
	if looksLikePidfile(name) {
		e.notes.readPidfile(name)
	}
	at := slices.Index(e.opened, name)
	if at < 0 {
		at, e.opened = len(e.opened), append(e.opened, name)
	}
	if at > lastMark-firstContent {
		return unknown, eitherCode
	}
	return string(firstContent + rune(at)), eitherCode
}

// usedAsPID notes as a pidfile each file whose content went into words.
func (e *evaluator) usedAsPID(words ...string) {
	e.notes.seesProcesses = true
	for _, word := range words {
		for _, r := range word {
			if at := int(r - firstContent); at >= 0 && at < len(e.opened) && !strings.HasPrefix(e.opened[at], "/proc/") {
				e.notes.readPidfile(e.opened[at])
			}
		}
	}
}

// isCommandLine reports whether text came from a /proc/PID/cmdline.
func (e *evaluator) isCommandLine(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool {
		at := int(r - firstContent)
		return at >= 0 && at < len(e.opened) && matches("/proc/*/cmdline", e.opened[at])
	})
}

// which finds a program as the shell would. A path is taken at its word; a name that is not found gives "".
func (e *evaluator) which(name string) string {
	if strings.Contains(name, "/") || !known(name) || name == "" {
		return e.absolute(name)
	}
	for dir := range strings.SplitSeq(e.vars["PATH"].text+":"+host.SystemPath, ":") {
		if file := path.Join(dir, name); path.IsAbs(file) && known(file) && e.isFile(file) {
			return file
		}
	}
	return ""
}
