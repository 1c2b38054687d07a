package launchd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/text/quote"
)

func daemonAndAgent(daemon *inventory.File, agents []*inventory.File) finding.Finding {
	f := aboutFile(daemon, labelInTwoDomains, "installed both as a daemon and as a user's agent")
	f.Summary = fmt.Sprintf("%s is both a daemon, in %s, and a user's agent, in %s, so two copies compete for its "+
		"port and data.",
		daemon.Label, daemon.Path, agents[0].Path)
	// The copy that serves is kept, then the one that is declared for its user, and else the daemon.
	files := append([]*inventory.File{daemon}, agents...)
	keep := slices.IndexFunc(files, (*inventory.File).Serves)
	if keep < 0 {
		keep = max(0, slices.IndexFunc(files, func(f *inventory.File) bool { return f.Declared.Wanted() }))
	}
	var commands []string
	for i, file := range files {
		f.Evidence = append(f.Evidence, file.Path+": "+file.WhatRuns())
		for _, j := range file.Jobs {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s is %s.", j, j.Actual()))
			if i != keep && j.Loaded {
				commands = append(commands, quote.Shell(launchd.Program, "bootout", j.String()))
			}
		}
		if i != keep {
			commands = append(commands, quote.Shell("mv", "-i", file.Path)+" ~/")
		}
	}
	f.Fixes = append(f.Fixes, finding.Advice("Keep only "+files[keep].Path,
		"`brew services` leaves both once it has been run with and without sudo. If both run, first see which "+
			"has your data.").
		WithSnippet("sh", strings.Join(commands, "\n")))
	return f
}
