// Package pidfile holds each pidfile up against the process table.
package pidfile

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/parallel"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/check"
)

// Probe finds pidfiles that are stale, reused, invalid or missing.
var Probe = probe.Probe{
	Name:   "pidfile",
	Title:  "pidfiles against processes",
	System: "linux",
	Stage:  finding.MendPidfiles,
	Rules:  []finding.Rule{stale, reused, invalid, untracked, pathMismatch, folderMissing},
	Run:    run,
}

// facts are what is judged of one pidfile.
type facts struct {
	*service.Pidfile
	// status is what the service's script answers; nil if it was not asked, or gave no answer.
	status *check.Status
	// volatile says that the file lies where a boot clears it away.
	volatile bool
	// allVisible says that no process is hidden from us.
	allVisible bool
	folder     folder
}

// folder is how a pidfile's folder stands.
type folder struct {
	owner host.Owner
	// missing lists the folders that would have to be made, outermost first.
	missing []string
	// recreated says that a tmpfiles.d entry makes it at boot.
	recreated bool
	// tmpfiles is where such an entry would go; empty if nothing here reads them.
	tmpfiles string
}

func run(ctx context.Context, scan *probe.Scan) finding.Result {
	survey := scan.Services(ctx)
	c := collector{
		Scan: scan, survey: survey, runFolders: service.RunFolders(scan.Host),
		tmpfiles: sync.OnceValue(func() map[string]bool { return systemd.Tmpfiles(scan.Host) }),
	}
	results := make([]finding.Result, len(survey.Pidfiles))
	var asking parallel.Group
	for i, p := range survey.Pidfiles {
		switch {
		case !concerns(survey, p):
		case suspect(p):
			asking.Go(func() { results[i] = judge(c.collect(ctx, p)) })
		default:
			results[i] = judge(c.collect(ctx, p))
		}
	}
	asking.Wait()

	all := finding.Result{Unchecked: slices.Clone(survey.UnreadFolders)}
	for _, result := range results {
		all.Add(result)
	}
	if len(survey.Pidfiles)+len(all.Unchecked) == 0 {
		all.Skip("", "there is no pidfile, and nothing names one")
	}
	return all
}

func concerns(survey *service.Survey, p *service.Pidfile) bool {
	if p.Service != nil && survey.Concerns(p.Service) {
		return true
	}
	return survey.Subject == "" || survey.Subject == p.Path || !utf8.ValidString(p.Path) // a subject has that quoted
}

func suspect(p *service.Pidfile) bool { return p.Faulty() || p.Service != nil && p.Service.Untracked() }

type collector struct {
	*probe.Scan
	survey     *service.Survey
	runFolders []string
	tmpfiles   func() map[string]bool
}

func (c collector) collect(ctx context.Context, p *service.Pidfile) facts {
	f := facts{
		Pidfile:    p,
		volatile:   slices.ContainsFunc(c.runFolders, func(dir string) bool { return host.Within(p.Path, dir) }),
		allVisible: c.survey.Table != nil && !c.survey.Table.Partial,
	}
	if svc := p.Service; suspect(p) && svc != nil && svc.Script != nil {
		if status := c.survey.AskScript(ctx, svc); status.Answered() {
			f.status = status
		}
	}
	if p.Condition == service.Missing && c.Host.Live() && c.Host.OS != "windows" {
		f.folder = c.folderOf(p.Path, f.volatile)
	}
	return f
}

func (c collector) folderOf(file string, volatile bool) folder {
	var f folder
	for dir := path.Dir(file); dir != "/"; dir = path.Dir(dir) {
		info, err := c.Host.Files.Stat(dir)
		if err == nil && len(f.missing) == 0 {
			f.owner, _ = host.OwnerOf(info)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
		f.missing = slices.Insert(f.missing, 0, dir)
	}
	if len(f.missing) == 0 || !volatile {
		return f
	}
	f.recreated = c.tmpfiles()[path.Dir(file)]
	if _, err := c.Host.Files.Stat(systemd.Tool(c.Host, "systemd-tmpfiles")); err == nil {
		f.tmpfiles, _ = c.Host.Files.ResolveTrusted(c.Host.System("/etc/tmpfiles.d"))
	}
	return f
}
