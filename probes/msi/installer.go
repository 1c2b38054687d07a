package msi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// longInstall is how long an install may last before it is a warning.
const longInstall = time.Hour

// installerSubject is the subject of what is about no one package.
const installerSubject = "Windows Installer"

// judgeCache asks whether the package, or a version that its install must first
// remove, has lost its cached copy.
func (c *packageCheck) judgeCache() {
	for _, lost := range c.losses {
		older := c.source.UpgradeCode != "" && lost.UpgradeCode == c.source.UpgradeCode
		if older || slices.ContainsFunc(c.found, lost.of) {
			lost.explain(c.fault(cacheMissing, finding.Actual, ""))
			return
		}
	}
}

func (l loss) of(i *install) bool { return i.code() == l.Code && i.owner == l.Owner }

func (l loss) explain(f *finding.Finding) {
	f.Summary = fmt.Sprintf("The cached package of %s %s and its source are both gone, so upgrading or removing it will fail.", l.Name, l.Version)
	f.Wrong = finding.Actual
	f.Evidence = append(f.Evidence, "its product code is "+l.Code, "its cached package is missing: "+cmp.Or(l.Cache, "none is recorded"))
	if l.unasked != "" {
		f.Severity = finding.Note
		f.Summary = fmt.Sprintf("The cached package of %s %s is gone, so upgrading or removing it depends on %s, which was not checked.", l.Name, l.Version, l.unasked)
	} else if l.Source != "" {
		f.Evidence = append(f.Evidence, "its package is no longer in "+l.Source)
	}
	f.Fixes = append(f.Fixes, finding.Advice("Cache it again from the original package",
		"Use the exact package of version "+l.Version+", under its original file name: a newer one will not do. "+
			"Do not delete the installer's keys.").
		WithSnippet("powershell", "msiexec /fv "+quote.PowerShell(`C:\path\to\original.msi`)+" /qn /norestart"))
}

// excuseUnfinished takes back what an install in progress shows on its way: an upgrade
// removes the old version's keys and cache before it writes the new one's.
func (c *packageCheck) excuseUnfinished() {
	if c.installing == nil || c.installing.age == 0 || c.installing.age >= longInstall {
		return
	}
	passing := []string{
		unlisted.Code, registrationBroken.Code, versionMismatch.Code, cacheMissing.Code,
		bothContexts.Code, staleEntry.Code,
	}
	all := len(c.Findings)
	c.Findings = slices.DeleteFunc(c.Findings, func(f finding.Finding) bool { return slices.Contains(passing, f.Rule) })
	if len(c.Findings) < all {
		c.CannotCheck(c.pkg.Name, "it may be changing: Windows Installer is at work",
			"scan again when the install has ended")
	}
}

// judgeRenames looks for the package's own files among those that wait for a reboot.
func (c *packageCheck) judgeRenames() {
	for _, i := range c.found {
		// A folder such as C:\Program Files is not the product's own.
		if i.product == nil || strings.Count(strings.TrimRight(i.product.Folder, `\`), `\`) < 2 {
			continue
		}
		elsewhere := func(path string) bool { return !unc.Within(path, i.product.Folder) }
		waiting := slices.DeleteFunc(slices.Clone(c.renames), elsewhere)
		if len(waiting) > 0 {
			f := c.fault(rebootPending, "", "Files of %s were in use, and the next boot will replace or remove them.",
				c.pkg.Name)
			f.Severity = finding.Note
			f.Evidence = append(f.Evidence, waiting[:min(len(waiting), 5)]...)
			f.Fixes = append(f.Fixes, finding.Advice("Reboot when it suits you", "Do not clear the list of pending renames: other updates rely on it."))
			return
		}
	}
}

// judgeRest covers the installer itself, and lists what nobody declared.
func (j *judging) judgeRest(result *finding.Result) {
	if len(j.Unread) > 0 && !j.gapsTold {
		j.reportGaps(result, "other installs", "some may be missing from this report")
	}
	for _, i := range j.all {
		if _, ok := j.claimed[i]; ok || !i.isMSI() {
			continue
		}
		name := cmp.Or(i.name, i.code())
		if n := slices.IndexFunc(j.losses, func(l loss) bool { return l.of(i) }); n >= 0 {
			lost := cacheMissing.On(name, finding.Note)
			lost.Actual = j.describe(i)
			j.losses[n].explain(&lost)
			result.Found(lost)
		} else {
			result.Healthy(name, fmt.Sprintf("%s; %s; not declared", j.describe(i), i.code()))
		}
	}

	if j.installing != nil {
		result.Found(j.installing.finding())
	} else {
		result.Healthy(installerSubject, "no install is in progress; "+j.agent.String())
	}
	if j.unseenCaches > 0 {
		result.CannotCheck("cached packages", fmt.Sprintf("it is unknown whether %d of them exist", j.unseenCaches),
			host.Elevate)
	}
	if !j.elevated {
		result.Skip("elevation", "an elevated prompt would add the programs in other users' hives, and allow fixes")
	}
}

func (t *transaction) finding() finding.Finding {
	f := busy.On(installerSubject, finding.Note)
	f.Summary, f.Actual = "Another install is in progress, and any other fails with 1618 until it ends.", "busy"
	f.Evidence = append(f.Evidence, `the mutex Global\_MSIExecute is held`)
	if t.record != "" {
		f.Evidence = append(f.Evidence, "its transaction is recorded in "+t.record)
	}
	if len(t.pids) > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("msiexec.exe runs as PID %s", strings.Trim(fmt.Sprint(t.pids), "[]")))
	}
	if t.age > 0 {
		f.Actual += " for about " + plain.Roughly(t.age)
	}
	if t.age >= longInstall {
		f.Severity = finding.Warning
	}
	f.Fixes = append(f.Fixes, finding.Advice("Wait, and try again",
		"Do not end msiexec: that leaves half an install. The Application log's MsiInstaller event 1040 names the package."))
	return f
}

// ownFolder finds the folder of an uninstaller that lies with its program, by its place or its name.
// A setup program that is kept in some cache says nothing of the program.
var ownFolder = lazy.Regexp(`(?i)^(?:([a-z]:\\Program Files[^\\]*\\.+)\\[^\\]+|(.+)\\unins[^\\]+)$`)

// checkStale finds out whether an install's uninstaller and folder are both gone.
func (c *collector) checkStale(i *install) {
	if i.isMSI() || !i.forMachine() {
		return
	}
	folder := i.entry.Folder
	if part := ownFolder().FindStringSubmatch(i.entry.Uninstaller); folder == "" && part != nil {
		folder = part[1] + part[2]
	}
	if c.gone(i.entry.Uninstaller) && c.gone(folder) {
		i.lostFolder = folder
	}
}

// gone reports whether a path is known not to exist. One on a drive that is not attached may.
func (c *collector) gone(path string) bool {
	return c.scan.Windows.Shares.OnDisk(path) && unc.NotThere(c.stat(path))
}

// judgeStale is for a package of which the manager finds only what a removal has left.
func (c *packageCheck) judgeStale() bool {
	i := c.match()
	intact := func(other *install) bool { return c.sees(other) && other.lostFolder == "" }
	if i == nil || slices.ContainsFunc(c.answers, intact) {
		return false
	}
	effect := "takes it for installed, and will never install it again"
	if c.pkg.Ensure == "absent" {
		effect = "fails to remove it on every run"
	}
	f := c.fault(staleEntry, finding.Seen, "%s has been removed, but its Uninstall key is still there, so %s %s.",
		c.pkg.Name, c.traits.Name, effect)
	f.Actual = "not installed: its folder and its uninstaller are gone"
	f.Evidence = append(f.Evidence, "its folder, "+i.lostFolder+", does not exist",
		"its uninstaller, "+i.entry.Uninstaller+", does not exist")
	key := quote.PowerShell(i.entry.MachineKey())
	f.Fixes = append(f.Fixes, finding.Advice("Delete the key that is left",
		"If the program was only moved, move it back instead. Otherwise run this from an elevated prompt; "+
			"`reg import` of the saved file takes it back.").
		WithSnippet("powershell",
			fmt.Sprintf("reg export %s uninstall-key.reg\nif ($?) { reg delete %[1]s /f }\n", key)))
	return true
}
