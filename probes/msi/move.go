package msi

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// obstacleToMove returns the sentence that says why hostmend will not install for the machine, or "".
func (c *packageCheck) obstacleToMove(users []*install) string {
	const nameOne = " Name the package with --source NAME=FILE, or as source in the config file."
	switch from := c.origin; {
	case c.UserInstallsDisabled:
		return "the policy DisableUserInstalls keeps Windows Installer from removing a user's install, or putting it back."
	case slices.ContainsFunc(users, (*install).managed):
		return "Group Policy assigned it to the user. Assign it to the computer instead."
	case from.path == "":
		return "no .msi file is declared as its source, and a user's recorded source or cache is never trusted." + nameOne
	case from.err != nil:
		return "its source " + from.trouble() + "." + nameOne
	case len(c.ofOrigin(users)) == 0:
		return fmt.Sprintf("its source %s is another product, %s %s with the product code %s, and an upgrade never crosses contexts.%s",
			from.path, from.Name, from.Version, from.Code, nameOne)
	}
	for _, i := range lists.Where(c.byFamily[c.origin.UpgradeCode], (*install).forMachine) {
		if other, wanted := c.claimed[i]; wanted && other.Ensure != "absent" {
			return fmt.Sprintf("it may replace %s (version %s), which is declared too.", other.Name, i.version)
		}
	}
	switch forecast := c.origin.ForMachine(c.options); {
	case forecast.Obstacle != "":
		return forecast.Obstacle + "."
	case c.origin.Loose:
		return "its source keeps its files loose beside it, not in cabinets, so no copy of it can be proven whole."
	case c.optionsErr != nil:
		return "its install_options cannot be passed on, since " + c.optionsErr.Error() + "."
	}
	return ""
}

// ofOrigin returns the installs of the product that a move would install.
func (c *packageCheck) ofOrigin(installs []*install) []*install {
	return lists.Where(installs, func(i *install) bool { return i.code() == c.origin.Code })
}

// leftByMove returns the installs that a move does not remove: all but our own of the source's product.
func (c *packageCheck) leftByMove(users []*install) []*install {
	return lists.Where(users, func(i *install) bool { return i.owner != c.self || i.code() != c.origin.Code })
}

// move returns the fix that installs for the machine, with all that it puts at risk.
func (c *packageCheck) move(users []*install) finding.Fix {
	step := finding.InstallPerMachine{Name: c.pkg.Name, Code: c.origin.Code, Source: c.origin.path, Properties: c.options.Portable()}
	fix := finding.Fix{Title: "Install " + c.pkg.Name + " for the machine", Risk: finding.Disruptive, Undoable: true}
	detail := []string{"Undo removes the machine's install."}
	others := c.leftByMove(users)
	if len(others) < len(users) {
		step.Replace, fix.Title = c.self, "Move "+c.pkg.Name+" from your account to the machine"
		detail = []string{"Settings that it keeps for you may be lost. Undo is a reinstall for you from the kept copy, and does not bring them back.",
			"If the install for the machine fails, yours is put back."}
	}
	detail = append(detail, "Close the application first: files that are in use are replaced only by the next boot.")
	detail = append(detail, c.doubtsAboutOrigin(c.ofOrigin(users))...)
	for _, i := range lists.Where(c.byFamily[c.origin.UpgradeCode], (*install).forMachine) {
		detail = append(detail, fmt.Sprintf("It may replace %s (version %s), which is installed for the machine; undo does not bring that back.", i.name, i.version))
	}
	for _, i := range lists.Where(others, (*install).isMSI) {
		detail = append(detail, fmt.Sprintf("Windows lets only %s remove their own install, which stays; "+
			"they may lose its settings when they run, in a Command Prompt, `%s`.",
			c.user(i.owner), msi.CommandLine("/x", i.code())))
	}
	fix.Steps, fix.Detail = finding.Steps{step}, strings.Join(append(detail, "Correct the manifest too, or the next host goes the same way."), " ")
	advice := c.machineAdvice(c.origin)
	return fix.WithSnippet(advice.Language, advice.Snippet)
}

// unlessAtWork holds a move back under a manager's run, which may be about to install the same package.
func unlessAtWork(move finding.Fix, work []service.Work) finding.Fix {
	for _, w := range work {
		if !w.Overdue {
			return finding.Advice("Wait for "+w.What+" to end, and scan again",
				"hostmend installs and removes nothing meanwhile.")
		}
	}
	return move
}

// doubtsAboutOrigin says how the package that a move installs may not give what is installed now.
func (c *packageCheck) doubtsAboutOrigin(installed []*install) (doubts []string) {
	from := c.origin
	if n := from.ForMachine(c.options).ProfileFiles; n > 0 {
		doubts = append(doubts, fmt.Sprintf("Of its files, %d go into your profile even with ALLUSERS=1.", n))
	} else if from.Unprivileged && from.Properties["ALLUSERS"] == "" {
		doubts = append(doubts, "This package is built for one user, so its files may go into your profile even with ALLUSERS=1: prefer its vendor's package for the machine.")
	}
	for _, i := range installed {
		const another = "The source is another package of the same product: %s, where %s is installed. " +
			"Undo cannot bring that one back."
		if i.version != from.Version {
			return append(doubts, fmt.Sprintf(another, "version "+from.Version, i.version))
		} else if code := i.product.PackageCode; code != "" && !strings.EqualFold(code, from.PackageCode) {
			return append(doubts, fmt.Sprintf(another, "its package code is "+from.PackageCode, code))
		}
	}
	return doubts
}
