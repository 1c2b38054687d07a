package scm

import (
	"context"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/service"
)

// Describe implements [service.Init].
func (i *Init) Describe(_ context.Context, svc *service.Service) (d service.Description) {
	s := svc.Windows
	if s == nil {
		return d
	}
	d.Needs, d.NeededBy = s.Needs, i.neededBy(s.Name)
	for _, file := range i.wrapped(s).Logs {
		if i.onSystemDisks(file) {
			d.Logs = append(d.Logs, finding.Log{File: file})
		}
	}
	// A service's own settings are in the registry. WinSW and .NET keep theirs beside the program.
	for _, file := range []string{s.WinSWSettings(), s.Program + ".config"} {
		if !i.onSystemDisks(file) {
			continue
		}
		if _, err := i.survey.Host.Files.Stat(file); err == nil {
			d.Definition = append(d.Definition, file)
		}
	}
	return d
}
