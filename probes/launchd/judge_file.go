package launchd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/plist"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// judgeFile gives each of a file's faults a finding, as each outlives the others' fixes.
func (s *survey) judgeFile(f *jobFile) (found []finding.Finding) {
	if slices.ContainsFunc(f.rivals, func(rival *jobFile) bool { return !f.apples || !rival.apples }) {
		found = append(found, s.duplicate(f))
	}
	if f.apples {
		return found // it is on a volume that nobody can change
	}
	if f.rejected != nil {
		found = append(found, s.invalid(f))
	}
	if f.badOwner() || f.badMode() != 0 {
		found = append(found, s.permissions(f))
	}
	if f.quarantine != "" {
		found = append(found, s.quarantined(f))
	}
	if len(f.obstacles) > 0 {
		found = append(found, s.obstructed(f))
	}
	return found
}

// stopper says what in a file keeps its job from starting; "" if nothing does.
func (s *survey) stopper(f *jobFile) string {
	switch {
	case f.rejected != nil:
		return plistInvalid.Code
	case f.badOwner() || f.badMode() != 0:
		return plistPermissions.Code
	case f.quarantine != "" && !s.release.before(27, 0):
		return plistQuarantined.Code
	case len(f.obstacles) > 0:
		return cannotSpawn.Code
	}
	return ""
}

// aboutFile starts a finding that is an error if it keeps a wanted job down, and otherwise a warning.
func (s *survey) aboutFile(file *jobFile, rule finding.Rule, actual string) finding.Finding {
	f := rule.On(file.subject(), finding.Warning)
	if file.wish.wanted() && !slices.ContainsFunc(file.jobs, func(j *job) bool { return j.listed.PID > 0 }) {
		f.Severity = finding.Error
	}
	f.Declared, f.Resource, f.Actual, f.Wrong = file.wish.String(), file.wish.Resource, actual, finding.Actual
	if !file.agents {
		f.Seen = s.seen(file.jobs[0])
	}
	return f
}

func (s *survey) invalid(file *jobFile) finding.Finding {
	f := s.aboutFile(file, plistInvalid, "launchd rejects its job file")
	f.Summary = fmt.Sprintf("launchd rejects %s, which is %v.", file.path, file.rejected)
	fix := edit(file, "Correct its package or template too, or the fault will return.")
	if errors.Is(file.rejected, plist.ErrText) || errors.Is(file.rejected, launchd.ErrPairedBool) {
		f.Evidence = append(f.Evidence, "plutil reads this form, so it looks valid.")
		fix = fix.WithSnippet("sh", quote.Shell("plutil", "-convert", "xml1", file.path))
	} else {
		f.Seen = "" // Puppet may not find it at all
	}
	f.Fixes = append(f.Fixes, fix)
	return f
}

func (s *survey) permissions(file *jobFile) finding.Finding {
	owner := file.owner
	var faults []string
	if file.badOwner() {
		faults = append(faults, fmt.Sprintf("belongs to UID %d", owner.UID))
		owner = file.keeper
	}
	if mode := file.badMode(); mode != 0 {
		who := map[fs.FileMode]string{0o020: "its group", 0o002: "others", 0o022: "its group and others"}[mode]
		faults = append(faults, fmt.Sprintf("can be written by %s (mode %04o)", who, file.mode))
	}
	f := s.aboutFile(file, plistPermissions, fmt.Sprintf("its job file has the owner %d:%d and mode %04o", file.owner.UID, file.owner.GID, file.mode))
	f.Summary = fmt.Sprintf("launchd refuses %s, which %s.", file.path, strings.Join(faults, " and "))
	f.Evidence = append(f.Evidence, file.whatRuns())
	f.Fixes = append(f.Fixes, bless(file, "Correct the owner and mode of "+file.path,
		finding.SetPermissions{Path: file.exact, Was: file.digest, Owner: owner, Mode: file.mode &^ othersWrite}))
	return f
}

func (s *survey) quarantined(file *jobFile) finding.Finding {
	f := s.aboutFile(file, plistQuarantined, "its job file is quarantined")
	if s.release.before(27, 0) {
		f.Severity = finding.Note
	}
	f.Summary = fmt.Sprintf("%s is quarantined, so launchd refuses it from macOS 27 on.", file.path)
	f.Evidence = append(f.Evidence, file.whatRuns())
	f.Fixes = append(f.Fixes, bless(file, "Lift the quarantine on "+file.path,
		finding.RemoveAttribute{Path: file.exact, Was: file.digest, Name: file.quarantine}))
	return f
}

// whatRuns only counts the arguments, which may hold secrets.
func (f *jobFile) whatRuns() string {
	user := cmp.Or(f.User, "root")
	if f.agents && f.home == nil && f.loadsIn(loginWindow) {
		user = "root, at the login window"
	} else if f.agents {
		user = "the user who logs in"
	}
	arguments := cmp.Or(map[int]string{0: "no arguments", 1: "1 argument"}[f.Arguments], fmt.Sprint(f.Arguments, " arguments"))
	return fmt.Sprintf("It runs %s, with %s, as %s.", cmp.Or(f.shownProgram(), "a program that cannot be made out"), arguments, user)
}

func (s *survey) obstructed(file *jobFile) finding.Finding {
	first := file.obstacles[0]
	f := s.aboutFile(file, cannotSpawn, first.what)
	f.Summary = fmt.Sprintf("launchd cannot start %s: %s.", file.Label, first.what)
	f.Evidence = append(f.Evidence, "Its job file is "+file.path+".")
	switch {
	case first.excerpt:
		f.Severity, f.Wrong = finding.Note, ""
		f.Summary = fmt.Sprintf("This image holds none of its jobs' programs. If it is whole, launchd cannot start %s: %s.", file.Label, first.what)
	case !file.wish.wanted() && (first.leftover || file.home != nil):
		f.Severity = finding.Note
	}
	for i, o := range file.obstacles {
		if i > 0 {
			f.Evidence = append(f.Evidence, "Also, "+o.what+".")
		}
		f.Fixes = append(f.Fixes, o.fix)
	}
	return f
}

func (s *survey) duplicate(file *jobFile) finding.Finding {
	f := s.aboutFile(file, labelDuplicate, fmt.Sprintf("%d files have this label", len(file.rivals)+1))
	f.Severity = finding.Warning
	f.Summary = fmt.Sprintf("%s has the same label as %s, and only one of them can be loaded.", file.rivals[0].path, file.path)
	if taken := file.puppets; taken != nil {
		f.Seen = "Puppet takes " + taken.path
		if taken != file {
			f.Summary, f.Wrong = fmt.Sprintf("%s hides %s from Puppet, as it has the same label.", taken.path, file.path), finding.Seen
		}
	}
	for _, j := range file.jobs {
		if j.service != nil && j.service.Path != "" {
			f.Evidence = append(f.Evidence, fmt.Sprintf("launchd loaded %s from %s.", j, j.service.Path))
		}
	}
	var moves []string
	for _, each := range append([]*jobFile{file}, file.rivals...) {
		f.Evidence = append(f.Evidence, each.path+": "+each.whatRuns())
		if each != file && !each.apples {
			moves = append(moves, quote.Shell("mv", "-i", each.path)+" ~/")
		}
	}
	f.Fixes = append(f.Fixes, finding.Advice("Keep one file for "+file.Label,
		"Move the others out of the folder: another extension does not hide a file from Puppet.").WithSnippet("sh", strings.Join(moves, "\n")))
	return f
}
