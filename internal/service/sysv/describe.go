package sysv

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/linux/sysv/script"

	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/setup"
)

// Describe implements [service.Init].
func (i *Init) Describe(_ context.Context, svc *service.Service) (d service.Description) {
	d.Launch = setup.Launch{
		Name: svc.Name, Program: svc.Program(), CommandLine: svc.Program() + " " + strings.Join(svc.Args, " "),
	}
	if svc.Script == nil {
		return d
	}
	d.Definition = []string{svc.Script.Path}
	// A name such as $network is a stage of the boot, and no service.
	isStage := func(name string) bool { return strings.HasPrefix(name, "$") }
	d.Needs = slices.DeleteFunc(slices.Clone(svc.Script.Requires), isStage)
	d.NeededBy = i.neededBy(svc)
	return d
}

// neededBy reads every script's header, since a survey of one service has read no other script.
func (i *Init) neededBy(svc *service.Service) (names []string) {
	const largest = 1 << 20
	files, dir := i.survey.Host.Files, path.Dir(svc.Script.Path)
	entries, _ := files.ReadDir(dir) // the survey tells what cannot be read
	isIt := func(name string) bool { return name == svc.Name || slices.Contains(svc.Script.Provides, name) }
	for _, entry := range entries {
		content, _ := files.ReadFile(path.Join(dir, entry.Name()), largest)
		if _, never := script.NeverRun(entry.Name(), nil); !never &&
			slices.ContainsFunc(script.Requires(content), isIt) {
			names = append(names, entry.Name())
		}
	}
	return names
}
