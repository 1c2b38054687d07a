package systemd

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// This file tells why systemd never ran a unit's program: it gave up the start, will not load the unit, or
// found a condition unmet.

// Abandoned maps each unit whose start systemd gave up in this boot to the members of
// the ordering cycle that it broke by that. A start that lost a dependency has none.
type Abandoned map[string][]string

// The messages of src/core/transaction.c and job.c.
var (
	cycleFound = lazy.Regexp(`Found (ordering cycle|dependency)(?: on|:) (.*)`)
	jobOfUnit  = lazy.Regexp(`(\S+)/[a-z-]+\b`)
	givenUp    = lazy.Regexp(`Job (\S+)/start (deleted to break ordering cycle|failed with result 'dependency')`)
)

// ReadAbandoned goes by systemd's name in the journal: early in a boot it logs through the kernel, with no
// unit or PID to ask by.
func ReadAbandoned(ctx context.Context, h *host.Host) Abandoned {
	return readJournal(ctx, h, "--identifier=systemd", "--priority=notice").abandoned()
}

func (j Journal) abandoned() Abandoned {
	abandoned := Abandoned{}
	var cycle []string
	for _, e := range j {
		if !e.own {
			continue // a user's own systemd has units of the same names
		}
		if field := cycleFound().FindStringSubmatch(e.message); field != nil {
			if field[1] == "ordering cycle" {
				cycle = nil
			}
			for _, job := range jobOfUnit().FindAllStringSubmatch(field[2], -1) {
				cycle = append(cycle, job[1])
			}
		} else if field := givenUp().FindStringSubmatch(e.message); field != nil {
			if abandoned[field[1]] = nil; strings.HasPrefix(field[2], "deleted") {
				abandoned[field[1]] = slices.Compact(slices.Sorted(slices.Values(append(cycle, field[1]))))
			}
		}
	}
	return abandoned
}

// StillCycle reports whether each of some units is still ordered after another of them.
func StillCycle(ctx context.Context, h *host.Host, members []string) bool {
	units, _ := Show(ctx, h, members...) // without an answer, the journal's word stands
	return !slices.ContainsFunc(units, func(u *Unit) bool {
		return !slices.ContainsFunc(u.After, func(name string) bool { return slices.Contains(members, name) })
	})
}

// NeverStarted reports whether nothing has come of the unit in this boot, and nothing is about to.
func (u *Unit) NeverStarted() bool {
	return u.LoadState == "loaded" && u.Inactive() && u.Began == 0 && !u.Queued && !u.ConditionFailed && !u.AssertFailed
}

// A Refusal is why systemd will not load a unit. Any field may be empty.
type Refusal struct {
	// Why is systemd's own sentence. It names settings, and never their values.
	Why  string
	File string
	Line int
}

var (
	refusing = lazy.Regexp(`(?:^|\.service: )(Service [^:/]*)\. Refusing\.$`)
	badLine  = lazy.Regexp(`^\[?(/\S+):(\d+)[:\]] `)
	settings = lazy.Regexp(`\b([A-Z]\w+)=`)
)

// Refusal returns the last that the journal has. Of a sentence it blames the last file to have the setting
// that is named first.
func (j Journal) Refusal(h *host.Host, u *Unit) (r Refusal) {
	for _, e := range j {
		if !e.own || strings.Contains(strings.ToLower(e.message), "ignoring") {
			continue
		}
		if field := refusing().FindStringSubmatch(e.message); field != nil {
			r = Refusal{Why: field[1]}
		} else if field := badLine().FindStringSubmatch(e.message); field != nil {
			line, _ := strconv.Atoi(field[2])
			r = Refusal{File: field[1], Line: line}
		}
	}
	if named := settings().FindStringSubmatch(r.Why); named != nil {
		for _, file := range u.Definition() {
			if slices.Contains(Keys(h, file), named[1]) {
				r.File = file
			}
		}
	}
	return r
}

// A Condition is a Condition…= or an Assert…= that the host does not meet.
type Condition struct {
	// Text is its line, and File the one of the unit's files that has it.
	Text, File string
}

// pathTests are the conditions of systemd.unit(5) that a look at one path settles.
var pathTests = map[string]func(h *host.Host, name string, info fs.FileInfo) bool{
	"PathExists":      func(*host.Host, string, fs.FileInfo) bool { return true },
	"PathIsDirectory": func(_ *host.Host, _ string, info fs.FileInfo) bool { return info.IsDir() },
	"FileNotEmpty": func(_ *host.Host, _ string, info fs.FileInfo) bool {
		return info.Mode().IsRegular() && info.Size() > 0
	},
	"FileIsExecutable": func(_ *host.Host, _ string, info fs.FileInfo) bool {
		return !info.IsDir() && info.Mode()&0o111 != 0
	},
	"DirectoryNotEmpty": func(h *host.Host, name string, _ fs.FileInfo) bool {
		entries, _ := h.Files.ReadDir(name)
		return len(entries) > 0
	},
}

// Unmet tests the unit's conditions again. It returns one on a path that fails, or else the only one
// that cannot be tested here. Met says that every one was tested, and that a start would get past them.
func (u *Unit) Unmet(h *host.Host) (unmet Condition, met bool) {
	var failed, untested, alternatives []Condition
	tested, anyAlternative := 0, false
	for _, file := range u.Definition() {
		for key, value := range assignments(text(h, file), "") {
			kind := strings.TrimPrefix(strings.TrimPrefix(key, "Condition"), "Assert")
			rest, alternative := strings.CutPrefix(value, "|")
			name, negated := strings.CutPrefix(rest, "!")
			c, test := Condition{key + "=" + value, file}, pathTests[kind]
			switch {
			case kind == key && key != "ExecCondition":
				continue
			case value == "": // it clears those before it
				failed, untested, alternatives, anyAlternative = nil, nil, nil, false
				continue
			case test == nil || !path.IsAbs(name) || strings.Contains(name, "%"):
				if !path.IsAbs(name) || kind == key {
					c.Text = key + "=" // a command or a variable may hold a secret
				}
				untested = append(untested, c)
				continue
			}
			info, err := h.Files.Stat(name)
			switch holds := (err == nil && test(h, name, info)) != negated; {
			case alternative && !holds:
				alternatives = append(alternatives, c)
			case !holds:
				failed = append(failed, c)
			default:
				tested, anyAlternative = tested+1, anyAlternative || alternative
			}
		}
	}
	if !anyAlternative {
		failed = append(failed, alternatives...)
	}
	switch {
	case len(failed) > 0:
		return failed[0], false
	case len(untested) == 1:
		return untested[0], false
	}
	return Condition{}, tested > 0 && len(untested) == 0
}
