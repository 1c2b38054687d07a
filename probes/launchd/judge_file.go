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
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/macos/plist"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// judgeFile gives each of a file's faults a finding, as each outlives the others' fixes.
func (s *facts) judgeFile(f *inventory.File) (found []finding.Finding) {
	if slices.ContainsFunc(f.Rivals, func(rival *inventory.File) bool { return !f.Apples || !rival.Apples }) {
		found = append(found, duplicate(f))
	}
	if f.Apples {
		return found // it is on a volume that nobody can change
	}
	if agents := s.twins[f]; len(agents) > 0 && !f.Agent {
		found = append(found, daemonAndAgent(f, agents))
	}
	if f.Rejected != nil {
		found = append(found, invalid(f))
	}
	if f.BadOwner() || f.BadMode() != 0 {
		found = append(found, permissions(f))
	}
	if f.Quarantine != "" {
		found = append(found, s.quarantined(f))
	}
	if start := s.starts[f]; len(start.obstacles) > 0 {
		found = append(found, obstructed(f, start.log, start.obstacles...))
	} else if start.afterSpawn != nil && !slices.ContainsFunc(f.Jobs, isDown) { // or else it is the cause in that job's finding
		failing := obstructed(f, start.log, *start.afterSpawn)
		failing.Summary = fmt.Sprintf("%s fails once launchd has started it: %s.", f.Label, start.afterSpawn.what)
		found = append(found, failing)
	}
	return found
}

// stopper says what in a file keeps its job from starting; "" if nothing does.
func (s *facts) stopper(f *inventory.File) string {
	switch {
	case f == nil:
		return ""
	case f.Rejected != nil:
		return plistInvalid.Code
	case f.BadOwner() || f.BadMode() != 0:
		return plistPermissions.Code
	case f.Quarantine != "" && !s.Release.Before(27, 0):
		return plistQuarantined.Code
	case len(s.starts[f].obstacles) > 0:
		return cannotSpawn.Code
	case !serves(f) && slices.ContainsFunc(s.twins[f], serves):
		return labelInTwoDomains.Code
	}
	return ""
}

// aboutFile starts a finding that is an error if it keeps a wanted job down, and otherwise a warning.
func aboutFile(file *inventory.File, rule finding.Rule, actual string) finding.Finding {
	f := rule.On(file.Subject(), finding.Warning)
	if file.Declared.Wanted() && !serves(file) {
		f.Severity = finding.Error
	}
	f.Declared, f.Resource, f.Actual, f.Wrong = file.Declared.String(), file.Declared.Resource, actual, finding.Actual
	for _, j := range file.Jobs {
		if !hasProcess(j) {
			f.Covers = append(f.Covers, string(j.ID()))
		}
	}
	if !file.Agent {
		f.Seen, f.Service, f.Explains = file.Jobs[0].Seen(), file.Jobs[0].ID(), 0
	}
	return f
}

func invalid(file *inventory.File) finding.Finding {
	f := aboutFile(file, plistInvalid, "launchd rejects its job file")
	f.Summary = fmt.Sprintf("launchd rejects %s, which is %v.", file.Path, file.Rejected)
	f.Because = finding.ConfigRejected
	fix := edit(file, "Correct its package or template too, or the fault will return.")
	if errors.Is(file.Rejected, plist.ErrText) || errors.Is(file.Rejected, launchd.ErrPairedBool) {
		f.Evidence = append(f.Evidence, "plutil reads this form, so it looks valid.")
		fix = fix.WithSnippet("sh", quote.Shell("plutil", "-convert", "xml1", file.Path))
	} else {
		f.Seen = "" // Puppet may not find it at all
	}
	f.Fixes = append(f.Fixes, fix)
	return f
}

func permissions(file *inventory.File) finding.Finding {
	owner := file.Owner
	var faults []string
	if file.BadOwner() {
		faults = append(faults, fmt.Sprintf("belongs to UID %d", owner.UID))
		owner = file.RightOwner
	}
	if mode := file.BadMode(); mode != 0 {
		who := map[fs.FileMode]string{0o020: "its group", 0o002: "others", 0o022: "its group and others"}[mode]
		faults = append(faults, fmt.Sprintf("can be written by %s (mode %04o)", who, file.Mode))
	}
	f := aboutFile(file, plistPermissions, fmt.Sprintf("its job file has the owner %d:%d and mode %04o", file.Owner.UID, file.Owner.GID, file.Mode))
	f.Summary = fmt.Sprintf("launchd refuses %s, which %s.", file.Path, strings.Join(faults, " and "))
	f.Because = finding.PermissionDenied
	f.Evidence = append(f.Evidence, whatRuns(file))
	f.Fixes = append(f.Fixes, bless(file, "Correct the owner and mode of "+file.Path,
		finding.SetPermissions{Path: file.Exact, Was: file.Digest, Owner: owner, Mode: file.Mode &^ inventory.OthersWrite}))
	return f
}

func (s *facts) quarantined(file *inventory.File) finding.Finding {
	f := aboutFile(file, plistQuarantined, "its job file is quarantined")
	if s.Release.Before(27, 0) {
		f.Severity = finding.Note
	}
	f.Summary = fmt.Sprintf("%s is quarantined, so launchd refuses it from macOS 27 on.", file.Path)
	f.Evidence = append(f.Evidence, whatRuns(file))
	f.Fixes = append(f.Fixes, bless(file, "Lift the quarantine on "+file.Path,
		finding.RemoveAttribute{Path: file.Exact, Was: file.Digest, Name: file.Quarantine}))
	return f
}

// whatRuns only counts the arguments, which may hold secrets.
func whatRuns(f *inventory.File) string {
	user := cmp.Or(f.User, "root")
	if f.Agent && f.Home == nil && f.LoadsIn(inventory.LoginWindow) {
		user = "root, at the login window"
	} else if f.Agent {
		user = "the user who logs in"
	}
	arguments := cmp.Or(map[int]string{0: "no arguments", 1: "1 argument"}[f.Arguments], fmt.Sprint(f.Arguments, " arguments"))
	return fmt.Sprintf("It runs %s, with %s, as %s.", cmp.Or(f.ShownProgram, "a program that cannot be made out"), arguments, user)
}

func obstructed(file *inventory.File, log []string, obstacles ...obstacle) finding.Finding {
	first := obstacles[0]
	f := aboutFile(file, cannotSpawn, first.what)
	f.Summary = fmt.Sprintf("launchd cannot start %s: %s.", file.Label, first.what)
	f.Evidence = append(f.Evidence, "Its job file is "+file.Path+".")
	f.Because, f.Log = cmp.Or(first.because, finding.UnknownCause), log
	switch {
	case first.excerpt:
		f.Severity, f.Wrong = finding.Note, ""
		f.Summary = fmt.Sprintf("This image holds none of its jobs' programs. If it is whole, launchd cannot start %s: %s.", file.Label, first.what)
	case !file.Declared.Wanted() && (first.leftover || file.Home != nil):
		f.Severity = finding.Note
	}
	for i, o := range obstacles {
		if i > 0 {
			f.Evidence = append(f.Evidence, "Also, "+o.what+".")
		}
		f.Fixes = append(f.Fixes, o.fix)
	}
	return f
}

func duplicate(file *inventory.File) finding.Finding {
	f := aboutFile(file, labelDuplicate, fmt.Sprintf("%d files have this label", len(file.Rivals)+1))
	f.Severity, f.Covers = finding.Warning, nil
	f.Summary = fmt.Sprintf("%s has the same label as %s, and only one of them can be loaded.", file.Rivals[0].Path, file.Path)
	if taken, traits := file.Indexed, file.Declared.Traits(); taken != nil && (traits.ListsLaunchd || traits.Name == "") {
		f.Seen = "Puppet takes " + taken.Path
		if taken != file {
			f.Summary, f.Wrong = fmt.Sprintf("%s hides %s from Puppet, as it has the same label.", taken.Path, file.Path), finding.Seen
		}
	}
	for _, j := range file.Jobs {
		if j.Service != nil && j.Service.Path != "" {
			f.Evidence = append(f.Evidence, fmt.Sprintf("launchd loaded %s from %s.", j, j.Service.Path))
		}
	}
	var moves []string
	for _, each := range append([]*inventory.File{file}, file.Rivals...) {
		f.Evidence = append(f.Evidence, each.Path+": "+whatRuns(each))
		if each != file && !each.Apples {
			moves = append(moves, quote.Shell("mv", "-i", each.Path)+" ~/")
		}
	}
	f.Fixes = append(f.Fixes, finding.Advice("Keep one file for "+file.Label,
		"Move the others out of the folder: another extension does not hide a file from Puppet.").WithSnippet("sh", strings.Join(moves, "\n")))
	return f
}
