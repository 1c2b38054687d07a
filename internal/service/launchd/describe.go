package launchd

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/setup"
)

// Describe implements [service.Init].
func (i *Init) Describe(_ context.Context, svc *service.Service) (d service.Description) {
	j := svc.Job
	if j == nil || j.File == nil {
		return d
	}
	f, disk := j.File, inventory.Disk{Host: i.survey.Host}
	d.Launch = setup.Launch{
		Name: j.Label, Program: f.Program, CommandLine: f.Program + " " + strings.Join(f.Paths, " "),
		Definition: []string{f.Path},
		// A user can name any file in their agent's job, so only what they could read themselves is opened.
		MayOpen: func(path string) error {
			if f.Owner.UID != 0 && disk.OwnerOf(path).UID != f.Owner.UID && disk.ModeOf(path)&0o004 == 0 {
				return fs.ErrPermission
			}
			return disk.MayOpen(path)
		},
	}
	for _, file := range slices.Compact(append([]string{f.ErrorLog()}, f.Logs...)) {
		if file != "" && !host.Within(file, "/dev") && (len(d.Logs) == 0 || d.Logs[0].File != file) {
			d.Logs = append(d.Logs, finding.Log{File: file})
		}
	}
	if j.Service != nil {
		d.Restarts = new(max(j.Service.Runs-1, 0))
	}
	return d
}
