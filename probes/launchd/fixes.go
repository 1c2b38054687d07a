package launchd

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// bringBack enables a job, and starts it too where that is wanted and can work.
func (s *facts) bringBack(j *inventory.Job) finding.Fix {
	if !s.Live {
		return enableInImage(j)
	}
	fix := j.Override(inventory.Enabled)
	switch {
	case fix.Risk == finding.Manual || !startsWhenEnabled(j):
		return fix
	case s.hindrance(j) != "":
		fix.Detail = "It is not started, as " + s.hindrance(j) + ". " + inventory.RowStays
		return fix
	case j.Setting() == inventory.Disabled:
		fix.Title, fix.Detail = "Enable and start "+j.String(), whatRuns(j.File)+" "+inventory.RowStays
	default:
		fix.Title, fix.Detail, fix.Steps = "Start "+j.String(), whatRuns(j.File), nil
		fix.Undoable = !j.Loaded
	}
	fix.Detail += followers(j)
	fix.Steps = append(fix.Steps, j.Start())
	return fix
}

// startsWhenEnabled reports whether a job lacks a process that it is meant to have, and that launchd could give it.
func startsWhenEnabled(j *inventory.Job) bool {
	if j.File == nil || j.File.Once || j.Misplaced || j.Displaced {
		return false
	}
	onlyEnableDeclared := !j.Declared.Running() && j.Declared.Enable != ""
	hasProcess := j.PID > 0 || j.State() == inventory.Outside
	possible := j.Reachable() && j.File.Loadable() && !j.Blocked
	return possible && !hasProcess && !onlyEnableDeclared
}

func enableInImage(j *inventory.Job) finding.Fix {
	d := j.In
	if d.NoEdit != nil {
		return finding.Advice("Enable it with launchctl", fmt.Sprintf("hostmend will not write %s: %v.", d.Store.Path, d.NoEdit)).
			WithSnippet("sh", quote.Shell(launchd.Program, "enable", j.String()))
	}
	return finding.Fix{
		Title: "Enable " + j.String() + " in the image's store", Risk: finding.Disruptive, Undoable: true,
		Steps:  finding.Steps{finding.EnableInStore{Path: d.Exact, Label: j.Label, Legacy: d.Store.Legacy}},
		Detail: "launchd will load the job when this Mac next starts.",
	}
}

// hindrance says why a job's next start is known to fail; "" if it is not.
func (s *facts) hindrance(j *inventory.Job) string {
	if rule := s.stopper(j.File); rule != "" {
		return fmt.Sprintf("it cannot start until the %s finding for %s is mended", rule, j.Label)
	}
	if start := s.starts[j.File]; start != nil && start.afterSpawn != nil {
		return start.afterSpawn.what
	}
	// Loading a job again is the cure where its file was corrected, or its program signed anew.
	if j.Failure.Over || j.Stale != nil || j.BadSignature() {
		return ""
	}
	return j.Failure.Clause
}

func followers(j *inventory.Job) string {
	if len(j.Followers) == 0 {
		return ""
	}
	return " Whether it is loaded also decides whether launchd keeps these alive: " + strings.Join(j.Followers, ", ") + "."
}

// restart gives the way to restart a job that has a file; none while the start is known to fail.
func (s *facts) restart(j *inventory.Job) []finding.Fix {
	fix := finding.Fix{
		Title: "Restart " + j.String(), Risk: finding.Disruptive, Steps: finding.Steps{finding.RestartJob(j.Start())},
		Detail: whatRuns(j.File) + " No override is touched, so the job cannot be left disabled. A restart cannot be undone." + followers(j),
	}
	switch {
	case s.hindrance(j) != "":
		return nil
	case s.AgentRunning:
		fix = finding.Advice("Restart it when the Puppet run has ended", "A restart now could cut that run short, or race with it.")
	case hasProcess(j) && j.File.Timed && !j.File.KeepAlive.WatchesExit():
		fix = finding.Advice("Scan again when its run has ended", "It is a timed job in the middle of a run, which a restart would cut short.")
	case j.File.Once:
		fix = finding.Advice("Restart the Mac when that suits", "The job has LaunchOnlyOnce, and may be unsafe to run twice between boots.")
	case j.Setting() != inventory.Enabled && j.Stale != nil:
		fix = finding.Advice("Enable it, and scan again", "Once unloaded, a job that is disabled could not be loaded again.")
	case j.Setting() != inventory.Enabled, j.File.Apples, j.Foreign:
		fix = finding.Advice("Restart it without unloading it", "Once unloaded it could not be loaded again as it is. This does not read its job file anew.").
			WithSnippet("sh", quote.Shell(launchd.Program, "kickstart", "-k", j.String()))
	}
	return []finding.Fix{fix}
}

// restartOrWait is for a finding whose only cure is a restart.
func (s *facts) restartOrWait(j *inventory.Job) []finding.Fix {
	if why := s.hindrance(j); why != "" {
		return []finding.Fix{finding.Advice("Leave it as it is for now", "It would not come back from a restart, as "+why+".")}
	}
	return s.restart(j)
}

// lastingCure keeps the Service from being refreshed: its provider ignores `restart =>`.
func lastingCure(j *inventory.Job) finding.Fix {
	title := quote.Puppet("restart " + j.Label)
	return finding.Advice("Restart it without the race from now on",
		"Notify this exec in place of the Service, whose provider ignores `restart =>` and always unloads with -w. "+
			"kickstart does not read the job file again, so a change to that file still needs a bootout and a bootstrap.").
		WithSnippet("puppet", fmt.Sprintf(`exec { %s:
  command     => %s,
  refreshonly => true,
  require     => Service[%s],
}
# On whatever notified the Service:
#   notify => Exec[%[1]s],
`, title, quote.Puppet(quote.Shell(launchd.Program, "kickstart", "-k", j.String())), quote.Puppet(cmp.Or(j.Declared.Title, j.Label))))
}

// bless makes launchd accept a file that somebody else could have written.
func bless(f *inventory.File, title string, step finding.Step) finding.Fix {
	detail := whatRuns(f) + " Mending the file lets that run, so read it first: " + quote.Shell("plutil", "-p", f.Path)
	if f.Exact == "" {
		return finding.Advice(title, "Its path holds a link that another user controls, so hostmend leaves it alone. "+detail)
	}
	return finding.Fix{Title: title, Risk: finding.Disruptive, Undoable: true, Steps: finding.Steps{step}, Detail: detail}
}

func readLogs(j *inventory.Job, detail string) finding.Fix {
	fix := finding.Advice("Read its log", detail)
	if j.File != nil && len(j.File.Logs) > 0 {
		return fix.WithSnippet("sh", quote.Shell(append([]string{"tail", "-n", "50", "--"}, j.File.Logs...)...))
	}
	return fix.WithSnippet("sh", quote.Shell("grep", "-F", "--", j.Label, launchd.LogFile))
}

// markAsTheImages keeps a command from being pasted on the Mac that reads the image.
func markAsTheImages(fixes []finding.Fix) {
	for i, fix := range fixes {
		if fix.Language == "sh" {
			fixes[i].Snippet = "# On the Mac whose disk this is:\n" + fix.Snippet
		}
	}
}
