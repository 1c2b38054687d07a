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
func judgeFile(f *inventory.File) (found []finding.Finding) {
	if slices.ContainsFunc(f.Rivals, func(rival *inventory.File) bool { return !f.Apples || !rival.Apples }) {
		found = append(found, duplicate(f))
	}
	if f.Apples {
		return found // it is on a volume that nobody can change
	}
	if agents := f.Twins; len(agents) > 0 && !f.Agent {
		found = append(found, daemonAndAgent(f, agents))
	}
	if f.Rejected != nil {
		found = append(found, invalid(f))
	}
	if f.BadOwner() || f.BadMode() != 0 {
		found = append(found, permissions(f))
	}
	if f.Quarantine != "" {
		found = append(found, quarantined(f))
	}
	if start := f.Start; len(start.Obstacles) > 0 {
		found = append(found, obstructed(f, start.Log, start.Obstacles...))
	} else if start.AfterSpawn != nil && !slices.ContainsFunc(f.Jobs, (*inventory.Job).Down) {
		// Or else it is the cause in that job's finding.
		failing := obstructed(f, start.Log, start.AfterSpawn)
		failing.Summary = fmt.Sprintf("%s fails once launchd has started it: %s.", f.Label, start.AfterSpawn.What)
		found = append(found, failing)
	}
	return found
}

// aboutFile starts a finding that is an error if it keeps a wanted job down, and otherwise a warning.
func aboutFile(file *inventory.File, rule finding.Rule, actual string) finding.Finding {
	f := rule.On(file.Subject(), errorIf(file.Declared.Wanted() && !file.Serves(), finding.Warning))
	f.Declared, f.Resource, f.Actual, f.Wrong = file.Declared.String(), file.Declared.Resource, actual, finding.Actual
	for _, j := range file.Jobs {
		if !j.HasProcess() {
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
	fix := file.Edit("Correct its package or template too, or the fault will return.")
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
	f := aboutFile(file, plistPermissions, fmt.Sprintf("its job file has the owner %d:%d and mode %04o",
		file.Owner.UID, file.Owner.GID, file.Mode))
	f.Summary = fmt.Sprintf("launchd refuses %s, which %s.", file.Path, strings.Join(faults, " and "))
	f.Because = finding.PermissionDenied
	f.Evidence = append(f.Evidence, file.WhatRuns())
	f.Fixes = append(f.Fixes, makeAcceptable(file, "Correct the owner and mode of "+file.Path,
		finding.SetPermissions{Path: file.Exact, Was: file.Digest, Owner: owner, Mode: file.Mode &^ inventory.OthersWrite}))
	return f
}

func quarantined(file *inventory.File) finding.Finding {
	f := aboutFile(file, plistQuarantined, "its job file is quarantined")
	if !file.Shunned {
		f.Severity = finding.Note
	}
	f.Summary = fmt.Sprintf("%s is quarantined, so launchd refuses it from macOS 27 on.", file.Path)
	f.Evidence = append(f.Evidence, file.WhatRuns())
	f.Fixes = append(f.Fixes, makeAcceptable(file, "Lift the quarantine on "+file.Path,
		finding.RemoveAttribute{Path: file.Exact, Was: file.Digest, Name: file.Quarantine}))
	return f
}

func obstructed(file *inventory.File, log []string, obstacles ...*inventory.Obstacle) finding.Finding {
	first := obstacles[0]
	f := aboutFile(file, cannotSpawn, first.What)
	f.Summary = fmt.Sprintf("launchd cannot start %s: %s.", file.Label, first.What)
	f.Evidence = append(f.Evidence, "Its job file is "+file.Path+".")
	f.Because, f.Log = cmp.Or(first.Because, finding.UnknownCause), log
	for _, j := range file.Jobs {
		f.Changes = cmp.Or(f.Changes, j.Failure.Changes)
	}
	switch {
	case first.Excerpt:
		f.Severity, f.Wrong = finding.Note, ""
		f.Summary = "This image holds none of its jobs' programs. If the image is complete, " + f.Summary
	case !file.Declared.Wanted() && (first.Leftover || file.Home != nil):
		f.Severity = finding.Note
	}
	for i, o := range obstacles {
		if i > 0 {
			f.Evidence = append(f.Evidence, "Also, "+o.What+".")
		}
		f.Fixes = append(f.Fixes, o.Fix)
	}
	return f
}

func duplicate(file *inventory.File) finding.Finding {
	f := aboutFile(file, labelDuplicate, fmt.Sprintf("%d files have this label", len(file.Rivals)+1))
	f.Severity, f.Covers = finding.Warning, nil
	f.Summary = fmt.Sprintf("%s has the same label as %s, and only one of them can be loaded.",
		file.Rivals[0].Path, file.Path)
	if taken, traits := file.Indexed, file.Declared.Traits(); taken != nil && (traits.ListsLaunchd || traits.Name == "") {
		f.Seen = "Puppet takes " + taken.Path
		if taken != file {
			f.Summary, f.Wrong = fmt.Sprintf("%s hides %s from Puppet, as it has the same label.",
				taken.Path, file.Path), finding.Seen
		}
	}
	for _, j := range file.Jobs {
		if j.Service != nil && j.Service.Path != "" {
			f.Evidence = append(f.Evidence, fmt.Sprintf("launchd loaded %s from %s.", j, j.Service.Path))
		}
	}
	var moves []string
	for _, each := range append([]*inventory.File{file}, file.Rivals...) {
		f.Evidence = append(f.Evidence, each.Path+": "+each.WhatRuns())
		if each != file && !each.Apples {
			moves = append(moves, quote.Shell("mv", "-i", each.Path)+" ~/")
		}
	}
	f.Fixes = append(f.Fixes, finding.Advice("Keep one file for "+file.Label,
		"Move the others out of the folder: another extension does not hide a file from Puppet.").WithSnippet("sh",
		strings.Join(moves, "\n")))
	return f
}

func daemonAndAgent(daemon *inventory.File, agents []*inventory.File) finding.Finding {
	f := aboutFile(daemon, labelInTwoDomains, "installed both as a daemon and as a user's agent")
	f.Summary = fmt.Sprintf("%s is both a daemon, in %s, and a user's agent, in %s, so two copies compete for its "+
		"port and data.", daemon.Label, daemon.Path, agents[0].Path)
	// The copy that serves is kept, then the one that is declared for its user, and else the daemon.
	files := append([]*inventory.File{daemon}, agents...)
	keep := slices.IndexFunc(files, (*inventory.File).Serves)
	if keep < 0 {
		keep = max(0, slices.IndexFunc(files, func(f *inventory.File) bool { return f.Declared.Wanted() }))
	}
	var commands []string
	for i, file := range files {
		f.Evidence = append(f.Evidence, file.Path+": "+file.WhatRuns())
		for _, j := range file.Jobs {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s is %s.", j, j.Actual()))
			if i != keep && j.Loaded {
				commands = append(commands, quote.Shell(launchd.Program, "bootout", j.String()))
			}
		}
		if i != keep {
			commands = append(commands, quote.Shell("mv", "-i", file.Path)+" ~/")
		}
	}
	f.Fixes = append(f.Fixes, finding.Advice("Keep only "+files[keep].Path,
		"`brew services` leaves both once it has been run with and without sudo. If both run, first see which "+
			"has your data.").
		WithSnippet("sh", strings.Join(commands, "\n")))
	return f
}
