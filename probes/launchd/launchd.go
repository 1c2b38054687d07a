// Package launchd compares the override stores on disk, launchd's memory and
// what the manager was told, and checks that each job can be loaded and started.
package launchd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/service/check"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// Probe inspects a running Mac, or the files of a macOS image on any system.
var Probe = probe.Probe{
	Name:   "launchd",
	Title:  "launchd jobs and their overrides",
	System: "darwin",
	Stage:  finding.MendUnits,
	Rules: []finding.Rule{
		leftDisabled, storeUnreadable, overrideDrift, notRunning, crashLoop, lastRunFailed,
		staleDefinition, outdatedProcess,
		jobMissing, wrongDomain, cannotSpawn, plistInvalid, plistPermissions, plistQuarantined,
		labelDuplicate, labelInTwoDomains, labelMisread, checkMisleads, loginItemBlocked,
	},
	Run: run,
}

// facts are all that judging needs.
type facts struct{ *inventory.Mac }

func run(ctx context.Context, scan *probe.Scan) (result finding.Result) {
	if scan.Host.OS != "darwin" {
		result.Skip("", "this is not macOS")
		return result
	}
	return facts{scan.Mac(ctx)}.judge()
}

// judge is a pure function of the facts.
func (s facts) judge() (result finding.Result) {
	result.Add(s.Gaps)
	for _, d := range s.Domains() {
		s.judgeDomain(d, &result)
	}
	faulty := map[*inventory.File]bool{}
	for _, f := range s.Files {
		found, err := judgeFile(f), f.Start.ProgramErr
		result.Found(found...)
		faulty[f] = len(found) > 0 || err != nil || f.Twins != nil
		if err != nil {
			result.Blocked(f.Subject(), err.Error(), err)
		} else if !faulty[f] && len(f.Jobs) == 0 && !f.Apples {
			result.Healthy(f.Subject(), "a valid agent, with no user to run for")
		}
	}
	for _, j := range s.Jobs {
		if j.ApplesOwn() {
			continue
		}
		found, doubt := s.judgeJob(j), s.doubt(j)
		result.Found(found...)
		switch {
		case doubt == nil:
			if len(found) == 0 && !faulty[j.File] {
				result.Healthy(j.String(), j.Actual()+remark(j))
			}
		case errors.Is(doubt, check.ErrNoGuard):
			result.CannotCheck(j.String(), doubt.Error(), "if the command only looks, run it with --unguarded")
		case j.Declared.Exists() || j.Service != nil || j.ServiceErr != nil:
			result.Blocked(j.String(), doubt.Error(), doubt)
		}
	}
	blamed := map[string]bool{} // agents of unknown users can share a subject
	for _, f := range result.Findings {
		blamed[f.Subject] = true
		if !s.Live {
			markAsTheImages(f.Fixes)
		}
	}
	result.Checked = slices.DeleteFunc(result.Checked, func(c finding.Check) bool { return blamed[c.Subject] })
	return result
}

// doubt says why a job cannot be called healthy, whatever was found; nil if it can.
func (s facts) doubt(j *inventory.Job) error {
	var why string
	switch wanted := j.Declared.Wanted(); {
	case j.OnDisk == "":
		why = "whether it is enabled is unknown, as its override store could not be read"
	case j.In.MemoryErr != nil || j.State() == inventory.Unanswered:
		why = "launchd did not say what state it is in"
	case j.ServiceErr != nil:
		return j.ServiceErr
	case j.OwnCheck != nil && j.OwnCheck.Err != nil:
		return j.OwnCheck.Err
	case !wanted:
		return nil
	case j.State() == inventory.Restarting && j.File == nil:
		why = "launchd is waiting to start it again, and without its job file a crash loop looks like a timer"
	case j.State() == inventory.Restarting && j.Declared.Running():
		why = "it has just ended, and launchd is about to start it again: scan again in half a minute"
	case j.Detached != nil && j.State() == inventory.Idle:
		why = "it has put itself in the background, where its process cannot be told from others: have it stay in " +
			"the foreground"
	case j.File == nil && s.Incomplete:
		why = "its job file may be among those that were not read"
	case j.Declared.Running() && j.State() == inventory.NotLoaded && j.File != nil && j.File.Selective:
		why = "it is not loaded, and its job file limits it to certain hardware, which this Mac may not be"
	case j.Conditional():
		why = "its job file's Disabled key is a condition, which only launchd can work out"
	case j.File != nil && j.File.RootDirectory != "" && !j.ProvenToStart():
		why = "its program lies under a RootDirectory, where hostmend does not look"
	default:
		return nil
	}
	return errors.New(why)
}

// remark tells of what is no fault, but may not be what its author meant.
func remark(j *inventory.Job) string {
	switch {
	case j.Bundled != "":
		return "; its app registers it from " + j.Bundled
	case j.File != nil && len(j.File.Repeated) > 0:
		return fmt.Sprintf("; its file gives %s more than once, and the last counts", j.File.Repeated[0])
	}
	return ""
}

func (s facts) judgeDomain(d *inventory.Domain, result *finding.Result) {
	if damage, ok := errors.AsType[*launchd.Damage](d.DiskErr); ok {
		result.Found(s.damagedStore(d, damage))
	} else if d.DiskErr != nil {
		result.Blocked(d.Store.Path, d.DiskErr.Error(), d.DiskErr)
	} else if len(d.Disk) > 0 {
		result.Healthy(string(d.Name()), "its override store is intact")
	}
	failures := maps.Clone(d.Failed)
	if d.MemoryErr != nil && failures[d.Name()] == nil {
		failures[d.Name()] = d.MemoryErr
	}
	for name, err := range failures {
		if launchd.CodeOf(err) == launchd.NotPermitted {
			result.CannotCheck(string(name), err.Error(), host.Elevate)
		} else {
			result.Blocked(string(name), err.Error(), err)
		}
	}
}

func (s facts) damagedStore(d *inventory.Domain, damage error) finding.Finding {
	f := storeUnreadable.On(string(d.Name()), finding.Error)
	f.Summary = fmt.Sprintf("It is not known which jobs are disabled, as the override store %s is %v.",
		d.Store.Path, damage)
	f.Actual = fmt.Sprintf("the store is %v", damage)
	if d.UID == inventory.NoUID {
		f.Seen = "unknown: Puppet fails with \"Unable to read overrides plist\""
	}
	f.Wrong = finding.Actual
	f.Evidence = append(f.Evidence,
		"It was read several times and did not change, so launchd is not in the middle of saving it.")
	if !s.Live {
		f.Fixes = append(f.Fixes, finding.Advice("Restore the store from a backup",
			"Booted as it is, this Mac forgets every override, and starts the jobs that were disabled on purpose. "+
				"Without a backup, disable those again with launchctl after the first boot."))
		return f
	}
	if d.Memory != nil {
		table := finding.Table{Title: "What launchd still holds in memory", Header: []string{"Label", "Override"}}
		for _, label := range slices.Sorted(maps.Keys(d.Memory)) {
			state := map[bool]inventory.Setting{false: inventory.Enabled, true: inventory.Disabled}[d.Memory[label]]
			table.Rows = append(table.Rows, finding.Row{Cells: []string{label, string(state)}})
		}
		f.Tables = append(f.Tables, table)
	}
	f.Fixes = append(f.Fixes, finding.Advice("Save launchd's list of overrides, and do not reboot before that",
		"Only launchd's memory holds them now. Then repeat any one row with launchctl enable or disable, "+
			"which should make launchd save them all, and scan again. Do not write the file yourself.").
		WithSnippet("sh", quote.Shell(launchd.Program, "print-disabled", string(d.Name()))+" > ~/launchd-overrides.txt"))
	return f
}
