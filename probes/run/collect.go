package run

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// maxFile bounds a file whose content is held against a run's.
const maxFile = 32 << 20

// A touch is one property of a file that a run set, and how it stands now.
type touch struct {
	declared.Resource
	declared.Event
	// order is the resource's place in the run.
	order int
	// path is the file's, with links followed.
	path string
	// undone says that it is no longer as the run left it, and now is then what it is.
	undone bool
	now    string
	// duringRun says that it was undone before the run had ended, and busy is then the
	// resource that the run was working on; nil if that is unknown.
	duringRun bool
	busy      *declared.Outcome
	// writer is a program that has it open for writing; empty if none does.
	writer string
	// rival is the resource that undoes it, once that is judged; nil if it is something outside the run.
	rival *declared.Resource
	// stampLine is the line on which it gives the time at which the run wrote it; 0 if none does.
	stampLine int
}

type collector struct {
	*host.Host
	run     *declared.Run
	holders func() host.Holders
}

func collect(scan *probe.Scan, run *declared.Run) lastRun {
	h := scan.Host
	last := lastRun{
		Run: run, age: h.Since(run.Time), chains: scan.Chains,
		repeats: map[string]declared.Repeat{}, refreshed: map[string]time.Time{}, exists: map[string]bool{},
	}
	for _, repeat := range run.Repeats() {
		last.repeats[repeat.Ref()] = repeat
	}
	if run.Elsewhere {
		return last
	}
	look := func(name string) {
		if _, err := h.Files.Stat(name); err == nil || source.Absent(err) {
			last.exists[name] = err == nil
		}
	}
	c := collector{h, run, sync.OnceValue(h.Kernel.Holders)}
	for i, o := range run.Outcomes {
		if o.Refreshed {
			last.refreshed[o.Ref()] = o.Began
		}
		switch {
		case o.Command().Creates != "" && h.Live(): // an image lacks what is in /run
			look(o.Command().Creates)
		case !source.IsAbs(o.Name):
		case o.Failed():
			look(folderOf(o.Name))
		case o.Kind == declared.FileKind:
			for _, e := range o.Changes() {
				last.touches = append(last.touches, c.file(touch{Resource: o.Resource, Event: e, order: i}))
			}
		case o.Kind == declared.EditKind && len(o.Changes()) > 0:
			e := declared.Event{Property: "content", Corrective: o.Changes()[0].Corrective}
			last.touches = append(last.touches, c.edit(touch{Resource: o.Resource, Event: e, order: i}))
		}
	}
	return last
}

func folderOf(name string) string { return path.Dir(strings.ReplaceAll(name, `\`, "/")) }

func (c collector) resolve(name string) string {
	if resolved, err := c.Files.Resolve(name); err == nil {
		return resolved
	}
	return name
}

// edit looks for the text that an edit put in its file.
func (c collector) edit(t touch) touch {
	// An edit may name a place inside its file, as Augeas does.
	file := t.Name
	for name := t.Name; name != path.Dir(name); name = path.Dir(name) {
		if info, err := c.Files.Stat(name); err == nil {
			if !info.IsDir() {
				file = name
			}
			break
		}
	}
	t.path = c.resolve(file)
	if t.Text == "" || t.Removes {
		return t
	}
	content, err := c.Files.ReadFile(t.path, maxFile)
	if t.undone = source.Absent(err) || err == nil && !hasLines(string(textfile.Decode(content)), t.Text); t.undone {
		c.traceWriter(&t)
	}
	return t
}

// hasLines reports whether content has each line of text, however its words are spaced, quoted or joined.
func hasLines(content, text string) bool {
	words := func(line string) []string {
		return strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`=:>"'`, r) })
	}
	lines := strings.Split(content, "\n")
	for line := range strings.Lines(text) {
		wanted := words(line)
		if !slices.ContainsFunc(lines, func(line string) bool { return slices.Equal(words(line), wanted) }) {
			return false
		}
	}
	return true
}

// file compares a property with what the run set it to. One that cannot be read counts as unchanged.
func (c collector) file(t touch) touch {
	t.path = c.resolve(t.Name)
	info, err := c.Files.Lstat(t.Name)
	ofTheLink := t.Property == "ensure" || t.Property == "target"
	if err == nil && info.Mode()&fs.ModeSymlink != 0 && !ofTheLink {
		info, err = c.Files.Stat(t.Name)
	}
	want := t.To
	if err == nil {
		t.now, want = c.property(t, info)
	} else if source.Absent(err) && t.Property == "ensure" && c.Live() {
		t.now = "absent"
	}
	if t.undone = t.now != "" && want != "" && t.now != want; t.undone {
		c.traceWriter(&t)
	}
	t.stampLine = c.stampLine(t)
	return t
}

// traceWriter looks for who undid t: by the time at which it was done, and by who has the file open.
func (c collector) traceWriter(t *touch) {
	if at := c.changed(*t); at.After(c.run.Time) && !at.After(c.run.Ended) {
		t.duringRun, t.busy = true, busyAt(c.run.Outcomes[t.order+1:], at)
	}
	if c.Live() && t.now != "absent" {
		for _, pid := range c.holders()(t.path) {
			if p, err := c.Process(pid); err == nil {
				t.writer = daemon.Describe(p)
			}
		}
	}
}

// busyAt returns the one of some outcomes that was being worked on at a time, or nil.
func busyAt(outcomes []declared.Outcome, at time.Time) *declared.Outcome {
	next := sort.Search(len(outcomes), func(i int) bool { return outcomes[i].Began.IsZero() || outcomes[i].Began.After(at) })
	if next == 0 || at.After(outcomes[next-1].Ended) {
		return nil
	}
	return &outcomes[next-1]
}

// changed returns when t's property last did, or the zero time.
func (c collector) changed(t touch) time.Time {
	info, err := c.Files.Stat(t.path)
	if source.Absent(err) {
		info, err = c.Files.Stat(folderOf(t.path))
	}
	switch {
	case err != nil:
		return time.Time{}
	case slices.Contains([]string{"mode", "owner", "group"}, t.Property):
		return host.ChangeTime(info)
	}
	return info.ModTime()
}

// property returns a property as it is now and as the run set it, spelt alike. Either is "" if unknown.
func (c collector) property(t touch, info fs.FileInfo) (now, want string) {
	owner, hasOwner := host.OwnerOf(info)
	_, err := strconv.Atoi(t.To)
	numeric := err == nil && c.OS != "windows"
	switch {
	case t.Property == "ensure" && t.To == "present":
		return "present", t.To
	case t.Property == "ensure" && info.IsDir():
		return "directory", t.To
	case t.Property == "ensure" && info.Mode()&fs.ModeSymlink != 0:
		return "link", t.To
	case t.Property == "ensure":
		return "file", t.To
	case t.Property == "target":
		now, _ = c.Files.Readlink(t.Name)
		return now, t.To
	case t.Property == "content":
		return c.checksum(t.path, t.To), t.To
	case t.Property == "owner" && numeric && hasOwner:
		return strconv.Itoa(owner.UID), t.To
	case t.Property == "group" && numeric && hasOwner:
		return strconv.Itoa(owner.GID), t.To
	case t.Property == "mode" && numeric:
		return octal(info.Mode()), fourDigits(t.To)
	}
	return "", ""
}

// checksum returns a file's in the form of like: "{sha256}9f86…".
func (c collector) checksum(name, like string) string {
	switch content, err := c.Files.ReadFile(name, maxFile); {
	case err != nil:
	case strings.HasPrefix(like, "{sha256}"):
		return fmt.Sprintf("{sha256}%x", sha256.Sum256(content))
	case strings.HasPrefix(like, "{sha1}"):
		return fmt.Sprintf("{sha1}%x", sha1.Sum(content))
	case strings.HasPrefix(like, "{md5}"):
		return fmt.Sprintf("{md5}%x", md5.Sum(content))
	}
	return ""
}

func octal(mode fs.FileMode) string {
	bits := mode.Perm()
	for flag, bit := range map[fs.FileMode]fs.FileMode{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000} {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	return fmt.Sprintf("%04o", uint32(bits))
}

// fourDigits spells a mode as [octal] does: old reports leave out the first 0.
func fourDigits(mode string) string { return fmt.Sprintf("%04s", mode) }

// compiling is how long before a file is written its template may have been filled in.
const compiling = 2 * time.Minute

var (
	epochSeconds = lazy.Regexp(`\b\d{10}\b`)
	timeOfDay    = lazy.Regexp(`\d\d:\d\d:\d\d`)
)

// stampLine returns the line on which a file that is as the run wrote it gives the time of that; 0 if none does.
func (c collector) stampLine(t touch) int {
	if t.Property != "content" || t.now == "" || t.undone {
		return 0
	}
	content, _ := c.Files.ReadFile(t.path, maxFile) // it has just been read for its checksum
	written, number := c.changed(t), 0
	for line := range bytes.Lines(content) {
		if number++; givesTime(line, written.In(c.Clock.Now().Location())) || givesTime(line, written.UTC()) {
			return number
		}
	}
	return 0
}

// givesTime reports whether a line has a time just before written: in seconds since 1970, or with its year.
func givesTime(line []byte, written time.Time) bool {
	justBefore := func(at time.Time) bool { return !at.After(written.Add(time.Second)) && written.Sub(at) < compiling }
	for _, digits := range epochSeconds().FindAll(line, -1) {
		if seconds, _ := strconv.ParseInt(string(digits), 10, 64); justBefore(time.Unix(seconds, 0)) {
			return true
		}
	}
	if !bytes.Contains(line, []byte(strconv.Itoa(written.Year()))) {
		return false
	}
	for _, clock := range timeOfDay().FindAll(line, -1) {
		text := written.Format(time.DateOnly) + " " + string(clock)
		at, err := time.ParseInLocation(time.DateTime, text, written.Location())
		if err == nil && justBefore(at) {
			return true
		}
	}
	return false
}
