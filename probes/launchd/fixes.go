package launchd

import (
	"cmp"
	"fmt"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// bringBack enables a job, and starts it too where that is wanted and can work.
func (s facts) bringBack(j *inventory.Job) finding.Fix {
	if !s.Live {
		return enableInImage(j)
	}
	fix := j.Override(inventory.Enabled)
	switch {
	case fix.Risk == finding.Manual || !startsWhenEnabled(j):
		return fix
	case j.Hindrance() != "":
		fix.Detail = "It is not started, as " + j.Hindrance() + ". " + inventory.RowStays
		return fix
	case j.Setting() == inventory.Disabled:
		fix.Title, fix.Detail = "Enable and start "+j.String(), j.File.WhatRuns()+" "+inventory.RowStays
	default:
		fix.Title, fix.Detail, fix.Steps = "Start "+j.String(), j.File.WhatRuns(), nil
		fix.Undoable = !j.Loaded
	}
	fix.Steps = append(fix.Steps, j.Start())
	return fix
}

// startsWhenEnabled reports whether a job lacks a process that it is meant to have, and that launchd could give it.
func startsWhenEnabled(j *inventory.Job) bool {
	if j.File == nil || j.File.Once || j.Misplaced || j.Displaced {
		return false
	}
	onlyEnableDeclared := !j.Declared.Running() && j.Declared.Enable != ""
	possible := j.Reachable() && j.File.Loadable() && !j.Blocked
	return possible && !j.HasProcess() && !onlyEnableDeclared
}

func enableInImage(j *inventory.Job) finding.Fix {
	d := j.In
	if d.NoEdit != nil {
		return finding.Advice("Enable it with launchctl",
			fmt.Sprintf("hostmend will not write %s: %v.", d.Store.Path, d.NoEdit)).
			WithSnippet("sh", quote.Shell(launchd.Program, "enable", j.String()))
	}
	return finding.Fix{
		Title: "Enable " + j.String() + " in the image's store", Risk: finding.Disruptive, Undoable: true,
		Steps:  finding.Steps{finding.EnableInStore{Path: d.Exact, Label: j.Label, Legacy: d.Store.Legacy}},
		Detail: "launchd will load the job when this Mac next starts.",
	}
}

// restart is for a job that is down: while it is known not to start, the advice on the cause stands alone.
func restart(j *inventory.Job) []finding.Fix {
	if j.Hindrance() != "" {
		return nil
	}
	return []finding.Fix{j.Restart()}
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

// makeAcceptable makes launchd accept a file that somebody else could have written.
func makeAcceptable(f *inventory.File, title string, step finding.Step) finding.Fix {
	detail := f.WhatRuns() + " Mending the file lets that run, so read it first: " + quote.Shell("plutil", "-p", f.Path)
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
