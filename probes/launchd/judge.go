package launchd

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// judge is a pure function of the survey.
func (s *survey) judge() (result finding.Result) {
	result.Add(s.gaps)
	for _, d := range s.domains() {
		s.judgeDomain(d, &result)
	}
	faulty := map[*jobFile]bool{}
	for _, f := range s.files {
		found := s.judgeFile(f)
		result.Found(found...)
		faulty[f] = len(found) > 0 || f.programErr != nil
		if f.programErr != nil {
			result.Blocked(f.subject(), f.programErr.Error(), f.programErr)
		} else if len(found) == 0 && len(f.jobs) == 0 && !f.apples {
			result.Healthy(f.subject(), "a valid agent, with no user to run for")
		}
	}
	for _, j := range s.jobs {
		if j.quiet() {
			continue
		}
		found := s.judgeJob(j)
		result.Found(found...)
		if doubt := s.doubt(j); doubt != "" {
			if j.wish.exists() || j.service != nil || j.serviceErr != nil {
				result.CannotCheck(j.String(), doubt, "")
			}
		} else if len(found) == 0 && !faulty[j.file] {
			result.Healthy(j.String(), s.actual(j)+j.remark())
		}
	}
	blamed := map[string]bool{} // agents of unknown users can share a subject
	for _, f := range result.Findings {
		blamed[f.Subject] = true
		if !s.live {
			markAsTheImages(f.Fixes)
		}
	}
	result.Checked = slices.DeleteFunc(result.Checked, func(c finding.Check) bool { return blamed[c.Subject] })
	return result
}

func (s *survey) judgeDomain(d *domain, result *finding.Result) {
	if damage, ok := errors.AsType[*launchd.Damage](d.diskErr); ok {
		result.Found(s.damagedStore(d, damage))
	} else if d.diskErr != nil {
		result.Blocked(d.store.Path, d.diskErr.Error(), d.diskErr)
	} else if len(d.disk) > 0 {
		result.Healthy(string(d.name()), "its override store is whole")
	}
	failures := maps.Clone(d.silent)
	if d.memoryErr != nil && failures[d.name()] == nil {
		failures[d.name()] = d.memoryErr
	}
	for name, err := range failures {
		if launchd.CodeOf(err) == launchd.NotPermitted {
			result.CannotCheck(string(name), err.Error(), host.Elevate)
		} else {
			result.Blocked(string(name), err.Error(), err)
		}
	}
}

func (s *survey) damagedStore(d *domain, damage error) finding.Finding {
	f := storeUnreadable.On(string(d.name()), finding.Error)
	f.Summary = fmt.Sprintf("Which jobs are disabled cannot be told, as the override store %s is %v.", d.store.Path, damage)
	f.Actual = fmt.Sprintf("the store is %v", damage)
	if d.uid == noUID {
		f.Seen = "unknown: Puppet fails with \"Unable to read overrides plist\""
	}
	f.Wrong = finding.Actual
	f.Evidence = append(f.Evidence, "It was read again and again, and nothing was writing it: this is no save in progress.")
	if !s.live {
		f.Fixes = append(f.Fixes, finding.Advice("Restore the store from a backup",
			"Booted as it is, this Mac forgets every override, and starts the jobs that were disabled on purpose. "+
				"Without a backup, disable those again with launchctl after the first boot."))
		return f
	}
	if d.memory != nil {
		table := finding.Table{Title: "What launchd still holds in memory", Header: []string{"Label", "Override"}}
		for _, label := range slices.Sorted(maps.Keys(d.memory)) {
			state := map[bool]setting{false: enabled, true: disabled}[d.memory[label]]
			table.Rows = append(table.Rows, finding.Row{Cells: []string{label, string(state)}})
		}
		f.Tables = append(f.Tables, table)
	}
	f.Fixes = append(f.Fixes, finding.Advice("Save launchd's list of overrides, and do not reboot before that",
		"Only launchd's memory holds them now. Then repeat any one row with launchctl enable or disable, "+
			"which should make launchd save them all, and scan again. Do not write the file yourself.").
		WithSnippet("sh", quote.Shell(launchd.Program, "print-disabled", string(d.name()))+" > ~/launchd-overrides.txt"))
	return f
}

// doubt says why a job cannot be called healthy, whatever was found; "" if it can.
func (s *survey) doubt(j *job) string {
	switch {
	case j.onDisk == unknown:
		return "whether it is enabled is unknown, as its override store could not be read"
	case j.domain.memoryErr != nil || j.domain.silent[j.Domain] != nil:
		return "launchd's own account of it could not be had"
	case j.serviceErr != nil:
		return j.serviceErr.Error()
	case j.file == nil && s.unread && j.wish.wanted():
		return "its job file may be among those that could not be read"
	case j.file == nil && j.service != nil && j.service.Waiting():
		return "launchd is waiting to start it again, and with no job file in sight a crash loop cannot be told from a timer"
	case j.wish.wanted() && j.conditional():
		return "its job file's Disabled key is a condition, which only launchd can work out"
	case j.wish.wanted() && j.file != nil && j.file.RootDirectory != "" && !j.provenToStart():
		return "its program lies under a RootDirectory, where hostmend does not look"
	case j.wish.running() && j.service != nil && j.service.Waiting() && j.service.Runs < loopRuns && !j.failedToSpawn():
		return "it has just ended, and launchd is about to start it again: scan again in half a minute"
	}
	return ""
}

// remark tells of what is no fault, but may not be what its author meant.
func (j *job) remark() string {
	if j.file == nil || len(j.file.Repeated) == 0 {
		return ""
	}
	return fmt.Sprintf("; its file gives %s more than once, and the last counts", j.file.Repeated[0])
}
