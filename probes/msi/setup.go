package msi

import (
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// python is the name of Python's own setup program, a bundle of hidden MSIs.
var python = lazy.Regexp(`^(Python \d+\.\d+\S*)( \([^()]+\))$`)

// machineSwitches are the arguments with which setup programs install for every
// user, by their own manuals. An MSI's properties mean nothing to them.
var machineSwitches = []struct {
	name, key lazy.Pattern // of its Uninstall entry; nil is any
	argument  string
	caveat    string
}{
	{name: python, argument: "InstallAllUsers=1"},
	{name: lazy.Regexp(`^(Anaconda|Miniconda|Miniforge)\d`), argument: "/InstallationType=AllUsers"},
	{key: lazy.Regexp(`_is1$`), argument: "/ALLUSERS", // Inno Setup
		caveat: " That holds only if its vendor allows the switch; some have a separate installer for the machine."},
}

// setupAdvice is for an install that Windows Installer did not make.
func (c *packageCheck) setupAdvice(i *install) finding.Fix {
	const noMove = "Windows Installer did not install it, so hostmend cannot move it. "
	matches := func(pattern lazy.Pattern, text string) bool { return pattern == nil || pattern().MatchString(text) }
	for _, s := range machineSwitches {
		if matches(s.name, i.name) && matches(s.key, i.entry.Key) {
			return c.optionAdvice("Declare "+s.argument, noMove+"With "+s.argument+" its setup program installs for the machine."+s.caveat,
				declared.Option{Name: s.argument})
		}
	}
	return finding.Advice("Install it for the machine with its vendor's installer",
		noMove+"Its vendor's manual names the switch, or the separate installer, for all users.")
}

// servesMachine reports whether an entry in a user's hive stands for an install that every user
// has. Python's setup program lists itself per user even when its MSIs are for the machine.
func (x *index) servesMachine(i *install) bool {
	parts := python().FindStringSubmatch(i.name)
	if parts == nil || i.isMSI() {
		return false
	}
	return slices.ContainsFunc(x.byName[strings.Join(parts[1:], " Core Interpreter")], (*install).forMachine)
}
