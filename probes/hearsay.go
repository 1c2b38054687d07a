package probes

import (
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/probes/initscript"
	"github.com/hostmend/hostmend/probes/pidfile"
)

// withholdFixes leaves only advice to findings about a service whose declaration any user could
// have written. The repair of a pidfile or a script stays: it rests on proof, whatever is declared.
func withholdFixes(findings []finding.Finding, services []declared.Service) {
	logs := map[string]string{}
	for _, s := range services {
		if s.Trust == declared.Hearsay {
			logs[s.Resource] = s.File
		}
	}
	acts := func(fix finding.Fix) bool { return len(fix.Steps) > 0 }
	for i, f := range findings {
		log, hearsay := logs[f.Resource]
		proven := f.Probe == pidfile.Probe.Name || f.Probe == initscript.Probe.Name
		if hearsay && !proven && slices.ContainsFunc(f.Fixes, acts) {
			findings[i].Fixes = append(slices.DeleteFunc(slices.Clone(f.Fixes), acts),
				finding.Advice("Run the manager, or declare the service in the config file",
					"hostmend changes nothing on the word of "+log+", which any user can write to."))
		}
	}
}
