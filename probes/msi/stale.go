package msi

import (
	"fmt"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/quote"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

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
	parsed, _ := unc.Parse(path) // what is no Windows path has no drive
	return parsed.Drive != "" && c.scan.Windows.Shares.Drive(parsed.Drive).
		Kind == unc.Disk && unc.NotThere(c.stat(path))
}

// judgeStale is for a package of which the manager finds only what a removal has left.
func (c *packageCheck) judgeStale() bool {
	i := c.match()
	intact := func(other *install) bool { return c.sees(other) && other.lostFolder == "" }
	if i == nil || slices.ContainsFunc(c.answers, intact) {
		return false
	}
	f := c.start(staleEntry, finding.Warning)
	effect := "takes it for installed, and will never install it again"
	if c.pkg.Ensure == "absent" {
		effect = "fails to remove it on every run"
	}
	f.Summary = fmt.Sprintf("%s has been removed, but its Uninstall key is still there, so %s %s.",
		c.pkg.Name, c.traits.Name, effect)
	f.Wrong, f.Actual = finding.Seen, "not installed: its folder and its uninstaller are gone"
	f.Evidence = append(f.Evidence, "its folder, "+i.lostFolder+", does not exist",
		"its uninstaller, "+i.entry.Uninstaller+", does not exist")
	key := quote.PowerShell(i.entry.MachineKey())
	f.Fixes = append(f.Fixes, finding.Advice("Delete the key that is left",
		"If the program was only moved, move it back instead. Otherwise run this from an elevated prompt; "+
			"`reg import` of the saved file takes it back.").
		WithSnippet("powershell",
			fmt.Sprintf("reg export %s uninstall-key.reg\nif ($?) { reg delete %[1]s /f }\n", key)))
	c.Found(f)
	return true
}
