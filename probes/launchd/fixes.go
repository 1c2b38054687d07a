package launchd

import (
	"cmp"
	"fmt"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/text/quote"
)

const rowStays = "Undo sets the override back, but its row stays in the store: no command removes one."

func (j *job) toLoad() finding.LaunchdJob {
	f := j.file
	return finding.LaunchdJob{
		Domain: string(j.Domain), Label: j.Label, Plist: f.path, Was: f.digest,
		RunsAtLoad: f.RunsAtLoad, KeptAlive: f.KeptAlive, ExitTimeout: f.ExitTimeout,
	}
}

func override(j *job, disable bool) finding.Fix {
	step := finding.SetOverride{Domain: string(j.Domain), Label: j.Label, Disabled: disable, Was: j.setting() == disabled}
	if !j.reachable() {
		step.Domain = string(j.domain.name())
	}
	detail := rowStays
	if step.Disabled == step.Was {
		detail = "launchd holds this already, and so only saves it. That cannot be undone."
	}
	return finding.Fix{
		Title: step.Preview().Text, Risk: finding.Disruptive, Undoable: step.Disabled != step.Was, Steps: finding.Steps{step},
		Detail: "This starts and stops nothing. " + detail,
	}
}

// bringBack enables a job, and starts it too where that is wanted and can work.
func (s *survey) bringBack(j *job) finding.Fix {
	if !s.live {
		return enableInImage(j)
	}
	fix := override(j, false)
	switch {
	case len(j.domain.loaded) == 0:
		return finding.Advice("Enable it once its domain exists", "A user's domains exist only while they are logged in.").
			WithSnippet("sh", quote.Shell(launchd.Program, "enable", j.String()))
	case j.file == nil || j.misplaced || j.blocked || !j.reachable() || j.listed.PID > 0,
		j.wish.Ensure != declared.Running && j.wish.Enable != "",
		j.file.agents && !j.file.loadsIn("Aqua") && !j.file.loadsIn("Background"):
		return fix
	case s.stopper(j.file) != "":
		fix.Detail = fmt.Sprintf("It cannot start until %s:%s is mended too. %s", s.stopper(j.file), j.file.subject(), rowStays)
		return fix
	case j.setting() == disabled:
		fix.Title, fix.Detail = "Enable and start "+j.String(), j.file.whatRuns()+" "+rowStays
	default:
		fix.Title, fix.Detail, fix.Steps = "Start "+j.String(), j.file.whatRuns(), nil
		fix.Undoable = !j.isLoaded
	}
	fix.Steps = append(fix.Steps, finding.StartJob{LaunchdJob: j.toLoad()})
	return fix
}

func enableInImage(j *job) finding.Fix {
	d := j.domain
	if d.noEdit != nil {
		return finding.Advice("Enable it with launchctl", fmt.Sprintf("hostmend will not write %s: %v.", d.store.Path, d.noEdit)).
			WithSnippet("sh", quote.Shell(launchd.Program, "enable", j.String()))
	}
	return finding.Fix{
		Title: "Enable " + j.String() + " in the image's store", Risk: finding.Disruptive, Undoable: true,
		Steps:  finding.Steps{finding.EnableInStore{Path: d.exact, Label: j.Label, Legacy: d.store.Legacy}},
		Detail: "launchd will load the job when this Mac next starts.",
	}
}

func (s *survey) restart(j *job) finding.Fix {
	kickstart := quote.Shell(launchd.Program, "kickstart", "-k", j.String())
	switch {
	case s.agentRunning:
		return finding.Advice("Restart it when the Puppet run has ended", "A restart now could cut that run short, or race with it.")
	case j.setting() != enabled || j.file.apples || s.stopper(j.file) != "":
		return finding.Advice("Restart it without unloading it", "Once unloaded it could not be loaded again. This does not read its job file anew.").
			WithSnippet("sh", kickstart)
	}
	return finding.Fix{
		Title: "Restart " + j.String(), Risk: finding.Disruptive, Steps: finding.Steps{finding.RestartJob{LaunchdJob: j.toLoad()}},
		Detail: "No override is touched, so the job cannot be left disabled. A restart cannot be undone.",
	}
}

// lastingCure keeps the Service from being refreshed: its provider ignores `restart =>`.
func lastingCure(j *job) finding.Fix {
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
`, title, quote.Puppet(quote.Shell(launchd.Program, "kickstart", "-k", j.String())), quote.Puppet(cmp.Or(j.wish.Title, j.Label))))
}

// bless makes launchd accept a file that somebody else could have written.
func bless(f *jobFile, title string, step finding.Step) finding.Fix {
	detail := f.whatRuns() + " Mending the file lets that run, so read it first: " + quote.Shell("plutil", "-p", f.path)
	if f.exact == "" {
		return finding.Advice(title, "Its path holds a link that another user controls, so hostmend leaves it alone. "+detail)
	}
	return finding.Fix{Title: title, Risk: finding.Disruptive, Undoable: true, Steps: finding.Steps{step}, Detail: detail}
}

func readLogs(j *job, detail string) finding.Fix {
	fix := finding.Advice("Read its log", detail)
	if len(j.file.Logs) > 0 {
		return fix.WithSnippet("sh", quote.Shell(append([]string{"tail", "-n", "50", "--"}, j.file.Logs...)...))
	}
	return fix.WithSnippet("sh", quote.Shell("grep", "-F", "--", j.Label, "/var/log/com.apple.xpc.launchd/launchd.log"))
}

// markAsTheImages keeps a command from being pasted on the Mac that reads the image.
func markAsTheImages(fixes []finding.Fix) {
	for i, fix := range fixes {
		if fix.Language == "sh" {
			fixes[i].Snippet = "# On the Mac whose disk this is:\n" + fix.Snippet
		}
	}
}
