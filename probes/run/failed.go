package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/reason"
	"github.com/hostmend/hostmend/internal/text/plain"
)

func advise(why *reason.Reason) []finding.Fix {
	const more = " The run's own message is shown on a terminal, or with --with-logs. The next good run clears this."
	return []finding.Fix{finding.Advice(why.Advice, strings.TrimSpace(why.Detail+more))}
}

// logLines bounds what is kept of some messages.
func logLines(messages []string) []string {
	const most = 8
	lines := slices.Compact(strings.FieldsFunc(strings.Join(messages, "\n"), func(r rune) bool { return r == '\n' }))
	if len(lines) > most {
		lines = slices.Concat(lines[:most/2], []string{"…"}, lines[len(lines)-most/2:])
	}
	return lines
}

// judgeFault judges the run as a whole.
func (r lastRun) judgeFault(result *finding.Result) {
	lacksServer := func(o declared.Outcome) bool { return o.LacksServer }
	unserved := lists.Map(lists.Where(r.Outcomes, lacksServer), declared.Outcome.Ref)
	rule, severity, why := failed, finding.Error, reason.Of(reason.Catalog, r.Errors)
	happened, applied := "gave up", "did not apply all that is declared"
	switch r.Fault {
	case declared.NoFault:
		if unserved == nil {
			return
		}
		happened, why = "could not fetch its files", reason.ServerAway
	case declared.UsedCache:
		rule, severity, happened = noCatalog, finding.Warning, "got no new catalog, and applied its cached one"
		applied = "applied nothing that was declared since the catalog was cached"
	case declared.NoCatalog:
		rule, happened, applied = noCatalog, "got no catalog", "applied nothing"
	case declared.Aborted:
		if why = reason.Of(reason.Run, r.Errors); why == reason.Unknown {
			why = reason.Of(reason.Resource, r.Errors)
		}
		if len(r.Errors) == 0 {
			why = &reason.Reason{
				Says:   string(r.Manager) + " counts it as failed, and its record does not say on what",
				Advice: "Read all that the run printed, standard error included",
			}
		}
	case declared.Terminated:
		severity, happened = finding.Note, "was ended by a signal"
		why = &reason.Reason{Advice: "If nobody stopped it and the host was not shut down, find what did"}
	}
	found := lists.Add(&result.Findings, rule.On(string(r.Manager), r.severity(severity)))
	found.Summary = strings.TrimSuffix("The last run "+happened+": "+why.Says, ": ") + "."
	found.Actual, found.Wrong = r.name()+" "+applied, finding.Actual
	found.Log, found.Fixes = logLines(r.Errors), advise(why)
	if unserved != nil {
		found.Severity = r.severity(finding.Error)
		found.Evidence = []string{"Without the server it also failed on " + plain.List(unserved, maxNamed) + "."}
	}
}

func (r lastRun) judgeFailures(result *finding.Result) {
	failures := lists.Where(r.Outcomes, declared.Outcome.Failed)
	// A manager names the failure only for the first resources that it skips.
	keptBack := map[string][]string{}
	for _, o := range lists.Where(r.Outcomes, func(o declared.Outcome) bool { return o.Skipped && !o.Failed() }) {
		blockers := o.SkippedFor
		if len(failures) == 1 {
			blockers = []string{failures[0].Ref()}
		} else if len(blockers) == 0 {
			blockers = []string{""}
		}
		for _, ref := range blockers {
			keptBack[ref] = append(keptBack[ref], o.Ref())
		}
	}
	for _, o := range failures {
		if o.LacksServer {
			continue // the run as a whole has that finding
		}
		found := lists.Add(&result.Findings, r.failure(o, keptBack[o.Ref()]))
		if others := keptBack[""]; len(others) > 0 && len(keptBack[o.Ref()]) > 0 {
			found.Evidence = append(found.Evidence, "Skipped for this or another failure: "+plain.List(others, maxNamed)+".")
		}
	}
}

// maxNamed is how many resources or files one sentence names.
const maxNamed = 5

func (r lastRun) failure(o declared.Outcome, skipped []string) finding.Finding {
	errs := lists.Where(o.Events, func(e declared.Event) bool { return e.Failed })
	messages := lists.Map(errs, func(e declared.Event) string { return e.Message })
	why := reason.Of(reason.Resource, messages)
	found := failed.On(cmp.Or(o.Ref(), o.Name), r.severity(finding.Error))
	found.Summary = fmt.Sprintf("%s failed in the last run: %s.", o.Clause(), why.Says)
	found.Resource, found.Declared, found.Wrong = o.Ref(), o.String(), finding.Actual
	found.Actual, found.Log, found.Fixes = r.name()+" failed on it", logLines(messages), advise(why)
	if len(skipped) > 0 {
		found.Summary += fmt.Sprintf(" That kept back %s.", plain.Count(len(skipped), "other resource"))
		found.Evidence = append(found.Evidence, "Skipped for it: "+plain.List(skipped, maxNamed)+".")
	}
	if o.Within {
		found.Evidence = append(found.Evidence, "It failed on "+o.Name+".")
	}
	if o.Unguarded {
		found.Evidence = append(found.Evidence, "It has no guard, so every run tries it again.")
	}
	if o.Kind == declared.FileKind && why == reason.NoFolder && r.exists[folderOf(o.Name)] {
		mended(&found, "the folder is there now")
	}
	return found
}

// mended makes a note of a failure whose cause is seen to be gone.
func mended(found *finding.Finding, now string) {
	found.Severity, found.Wrong = finding.Note, ""
	found.Summary += " But " + now + "."
	found.Fixes = []finding.Fix{finding.Advice("Have the manager run again", "That applies what was skipped, and clears this note.")}
}

// review holds each failure of a service or package against what the other probes see
// now, and adds to their findings what else the resource's change sets off.
func review(scan *probe.Scan, result *finding.Result) {
	excuseOptional(scan, result)
	outcomes := map[string]declared.Outcome{}
	for _, run := range scan.Declared.Runs {
		for _, o := range run.Outcomes {
			if o.Kind == declared.ServiceKind || o.Kind == declared.PackageKind {
				outcomes[o.Ref()] = o
			}
		}
	}
	for i := range result.Findings {
		f := &result.Findings[i]
		switch o, ok := outcomes[f.Resource]; {
		case !ok || !f.Matters():
		case f.Rule == failed.Code && asDeclared(scan, result, o):
			mended(f, "nothing is wrong with it now")
		case o.Skipped:
			f.Evidence = append(slices.Clip(f.Evidence), "The last run skipped it, because "+cmp.Or(plain.List(o.SkippedFor, maxNamed), "another resource")+" failed.")
		case f.Rule != failed.Code && len(o.Changes()) > 0:
			for _, chain := range scan.Chains().From(o.Ref()) {
				f.Evidence = append(slices.Clip(f.Evidence), "Each change to it → "+chain.Effect()+".")
			}
		}
	}
}

// excuseOptional makes notes of the findings about a service that the host never had, where its
// task may have been allowed to fail.
func excuseOptional(scan *probe.Scan, result *finding.Result) {
	for i := range result.Findings {
		f := &result.Findings[i]
		if f.Service == "" || !f.Matters() || scan.Host.OS != "linux" {
			continue
		}
		svc := scan.Services(context.Background()).ByID(f.Service) // the probes have surveyed them already
		if svc == nil || svc.Declared == nil || !svc.Declared.Optional || svc.Installed() || len(svc.Main) > 0 {
			continue
		}
		logged, _ := source.Journal(scan.Host, 1, "--quiet", "UNIT="+systemd.UnitName(svc.Declared.Name))
		if len(logged.Stdout) == 0 {
			why := "This host has no such service. Its task may be allowed to fail, or a guard may leave it out: " +
				"the log does not say."
			f.Severity, f.Evidence = finding.Note, append(slices.Clip(f.Evidence), why)
		}
	}
}

// asDeclared reports whether another probe has examined a resource that the run failed on.
// It found nothing wrong, or its finding would have taken the failure's place.
func asDeclared(scan *probe.Scan, result *finding.Result, o declared.Outcome) bool {
	if o.Kind == declared.PackageKind {
		// Whether it is the latest is not examined.
		latest := func(p declared.Package) bool { return p.Resource == o.Ref() && p.Ensure == "latest" }
		return !slices.ContainsFunc(scan.Declared.Packages, latest) &&
			slices.ContainsFunc(result.Checked, func(c finding.Check) bool { return c.Subject == o.Name })
	}
	i := slices.IndexFunc(result.Services, func(s finding.Service) bool { return s.Resource == o.Ref() })
	if i < 0 { // as in an image, where only its files are judged
		return slices.ContainsFunc(result.Checked, func(c finding.Check) bool { return c.Subject == "system/"+o.Name })
	}
	service := result.Services[i]
	if slices.ContainsFunc(result.Unchecked, func(u finding.Unchecked) bool { return slices.Contains(service.Names(), u.Subject) }) {
		return false
	}
	if !slices.ContainsFunc(o.Events, func(e declared.Event) bool { return e.Failed && e.Property == "" }) {
		return true
	}
	// After a refresh that failed it may well run, but with its old settings.
	ended := scan.Declared.RunOf(o.Manager).Ended
	return !ended.IsZero() && slices.ContainsFunc(service.Processes, func(main finding.Process) bool {
		p, err := scan.Host.Process(main.PID)
		return err == nil && p.Age < scan.Host.Since(ended)
	})
}
