package sysv

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/parallel"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/text/nearest"
)

// ListScripts returns the paths of the files in the init folder.
func (i *Init) ListScripts() (paths []string) {
	s := i.survey
	dir := s.Host.System("/etc/init.d")
	files, err := s.Host.Files.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		dir = s.Host.System("/etc/rc.d/init.d")
		files, err = s.Host.Files.ReadDir(dir)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.UnreadScripts = append(s.UnreadScripts, service.Unchecked(dir, err))
	}
	for _, file := range files {
		if s.Covers(file.Name()) {
			paths = append(paths, path.Join(dir, file.Name()))
		}
	}
	return paths
}

// AddScripts adds a service for each of the files that is an init script. Used
// says whether the init system would start a service by the script of that name.
func (i *Init) AddScripts(ctx context.Context, files []string, used func(name string) bool) {
	type reading struct {
		file, passed string
		script       *script.Script
		unfit, err   error
	}
	s := i.survey
	readings := make([]*reading, len(files))
	for n, file := range files {
		readings[n] = &reading{file: file}
	}
	host.Each(readings, runtime.GOMAXPROCS(0), func(r *reading) {
		if r.script, r.passed, r.err = i.readScript(r.file); r.script != nil {
			r.unfit = s.Checker.Unfit(r.script)
		}
	})

	var traces parallel.Group
	for _, r := range readings {
		switch name := path.Base(r.file); {
		case r.err != nil:
			s.UnreadScripts = append(s.UnreadScripts, service.Unchecked(name, r.err))
		case r.script == nil:
			s.Passed = append(s.Passed, finding.Check{Subject: name, Detail: r.passed})
		case !used(name):
			svc := s.Add(name)
			svc.UnusedScript, svc.Unfit = r.script, r.unfit
		default:
			svc := s.Add(name)
			if svc.Script, svc.Unfit = r.script, r.unfit; r.script.Unresolved {
				traces.Go(func() { s.Trace(ctx, svc) })
			}
		}
	}
	traces.Wait()
}

// The reasons for passing over a file that a manager could not run either.
const (
	Dangling      = "a link that leads nowhere"
	NotExecutable = "not an executable file"
)

// readScript returns what an init script says, or why the file is none.
func (i *Init) readScript(file string) (_ *script.Script, passed string, err error) {
	name := path.Base(file)
	if why, never := script.NeverRun(name, nil); never {
		return nil, why, nil
	}
	info, err := i.survey.Host.Files.Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, Dangling, nil
	case err != nil:
		return nil, "", err
	case !info.Mode().IsRegular() || info.Mode()&0o111 == 0:
		return nil, NotExecutable, nil
	}
	content, err := i.survey.Host.Files.ReadFile(file, script.MaxSize)
	if err != nil {
		return nil, "", err
	}
	if why, never := script.NeverRun(name, content); never {
		return nil, why, nil
	}
	read, err := script.Analyse(i.survey.Host.Files, file, content)
	if err != nil {
		return nil, "", err
	}
	if read.IgnoresAction {
		return nil, "it does its work whatever it is asked, so it is never run", nil
	}
	return read, "", nil
}

// AddDeclared gives each declaration its script, or a service of its own. It returns the services by unit name.
func (i *Init) AddDeclared() map[string]*service.Service {
	s := i.survey
	byUnit := make(map[string]*service.Service, len(s.Services))
	for _, svc := range s.Services {
		byUnit[systemd.UnitName(svc.Name)] = svc
	}
	for n := range slices.Backward(s.Declared.Services) { // the last source's counts
		d := &s.Declared.Services[n]
		unit := systemd.UnitName(d.Name)
		if byUnit[unit] == nil {
			byUnit[unit] = s.Add(strings.TrimSuffix(d.Name, ".service"))
		}
		byUnit[unit].Declare(d)
	}
	for unit, svc := range byUnit {
		svc.ShipsUnit = s.UnitFiles().Provides(unit)
	}
	return byUnit
}

// mayHaveScript reports whether a declared service, of which no script was read, may yet be
// installed: its script could not be read or is one that is never run, or its provider needs none.
func (i *Init) mayHaveScript(svc *service.Service) bool {
	unread := func(u finding.Unchecked) bool { return u.Subject == svc.Name || path.IsAbs(u.Subject) }
	neverRun := func(c finding.Check) bool {
		return c.Subject == svc.Name && c.Detail != NotExecutable && c.Detail != Dangling
	}
	s := i.survey
	return !NeedsScript(svc.Declared) || slices.ContainsFunc(s.UnreadScripts, unread) ||
		slices.ContainsFunc(s.Passed, neverRun)
}

// NearName looks among the scripts, and some other names, for what was meant by a name that this host lacks.
func (i *Init) NearName(missing string, installed []string) service.NearName {
	for _, svc := range i.survey.Services {
		if sc := svc.AnyScript(); sc != nil && slices.Contains(sc.Provides, missing) {
			return service.NearName{
				Name: svc.Name, Why: "The header of " + sc.Path + " provides that name, but managers go by the file's.",
			}
		} else if sc != nil {
			installed = append(installed, svc.Name)
		}
	}
	slices.Sort(installed)
	// Distributions differ in what they add to a name: redis and redis-server, mysql and mysqld.
	longer := slices.IndexFunc(installed, func(name string) bool { return strings.HasPrefix(name, missing+"-") })
	name := nearest.Likely(missing, installed)
	if name == "" && longer >= 0 {
		name = installed[longer]
	}
	return service.NearName{Name: name, Why: "Did you mean " + name + "?"}
}
