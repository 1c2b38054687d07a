package service

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/parallel"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
)

// readers is how many of the host's files are read at a time.
var readers = 2 * runtime.NumCPU()

// discover learns what the host's files and systemd say about its services.
func (s *Survey) discover(ctx context.Context) {
	var search parallel.Group
	if s.focus == "" {
		search.Go(func() { s.found, s.UnreadFolders = findPidfiles(s.host) })
	}

	if s.host.OS == "linux" {
		dir, scripts := s.listScripts()
		var asking parallel.Group
		asking.Go(func() { s.init.ask(ctx, s, s.knownNames(scripts)) })
		s.readScripts(ctx, dir, scripts)
		s.addDeclared()
		s.passUpstartJobs()
		asking.Wait()
		s.init.addServices(s)
	}
	s.Services = slices.DeleteFunc(s.Services, func(svc *Service) bool { return svc.Unit == nil && !s.inFocus(svc.Name) })
	host.Each(s.Services, readers, s.learnDaemon)
	search.Wait()
	claimed := s.claimedPidfiles()
	s.claimDefaults(claimed)
	if !s.init.answered() {
		s.addUnitFiles(claimed)
	}
	s.addConfigured()
}

// listScripts returns the folder of init scripts, and the names in it.
func (s *Survey) listScripts() (dir string, names []string) {
	dir = s.host.System("/etc/init.d")
	files, err := s.host.Files.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		dir = s.host.System("/etc/rc.d/init.d")
		files, err = s.host.Files.ReadDir(dir)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.UnreadScripts = append(s.UnreadScripts, unchecked(dir, err))
	}
	for _, file := range files {
		if s.inFocus(file.Name()) {
			names = append(names, file.Name())
		}
	}
	return dir, names
}

// knownNames returns those of the scripts that may be services, and of the declared services.
func (s *Survey) knownNames(scripts []string) []string {
	names := slices.DeleteFunc(slices.Clone(scripts), func(name string) bool { _, never := script.NeverRun(name, nil); return never })
	for _, d := range s.declared.Services {
		names = append(names, d.Name)
	}
	return names
}

func (s *Survey) readScripts(ctx context.Context, dir string, names []string) {
	type reading struct {
		name    string
		service *Service
		passed  string
		err     error
	}
	readings := make([]*reading, len(names))
	for i, name := range names {
		readings[i] = &reading{name: name}
	}
	var traces parallel.Group
	host.Each(readings, runtime.GOMAXPROCS(0), func(r *reading) {
		if r.service, r.passed, r.err = s.readScript(path.Join(dir, r.name)); r.service == nil {
			return
		}
		if !s.init.runsScript(r.name) {
			r.service.useScript(false)
		} else if r.service.Script.Unresolved {
			traces.Go(func() { s.runner.trace(ctx, r.service) })
		}
	})
	traces.Wait()

	for _, r := range readings {
		switch name := r.name; {
		case r.err != nil:
			s.UnreadScripts = append(s.UnreadScripts, unchecked(name, r.err))
		case r.service == nil:
			s.Passed = append(s.Passed, finding.Check{Subject: name, Detail: r.passed})
		default:
			s.Services = append(s.Services, r.service)
		}
	}
}

// The reasons for passing over a file that a manager could not run either.
const (
	Dangling      = "a link that leads nowhere"
	NotExecutable = "not an executable file"
)

// readScript returns the service of an init script, or why the file is none.
func (s *Survey) readScript(file string) (svc *Service, passed string, err error) {
	name := path.Base(file)
	if why, never := script.NeverRun(name, nil); never {
		return nil, why, nil
	}
	info, err := s.host.Files.Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, Dangling, nil
	case err != nil:
		return nil, "", err
	case !info.Mode().IsRegular() || info.Mode()&0o111 == 0:
		return nil, NotExecutable, nil
	}
	content, err := s.host.Files.ReadFile(file, script.MaxSize)
	if err != nil {
		return nil, "", err
	}
	if why, never := script.NeverRun(name, content); never {
		return nil, why, nil
	}
	read, err := script.Analyse(s.host.Files, file, content)
	if err != nil {
		return nil, "", err
	}
	if read.IgnoresAction {
		return nil, "it does its work whatever it is asked, so it is never run", nil
	}
	svc = newService(name)
	svc.Script, svc.Unfit = read, s.runner.unfit(read)
	return svc, "", nil
}

// addDeclared gives each declaration its script, or a service of its own.
func (s *Survey) addDeclared() {
	byUnit := s.byUnitName()
	for i := range s.declared.Services {
		d := &s.declared.Services[i]
		unit := systemd.UnitName(d.Name)
		svc := byUnit[unit]
		if svc == nil {
			svc = s.add(strings.TrimSuffix(d.Name, ".service"))
			byUnit[unit] = svc
		}
		svc.Declared = d
	}
}

func (s *Survey) byUnitName() map[string]*Service {
	byUnit := make(map[string]*Service, len(s.Services))
	for _, svc := range s.Services {
		byUnit[systemd.UnitName(svc.Name)] = svc
	}
	return byUnit
}

func newService(name string) *Service {
	return &Service{Spec: daemon.Spec{Name: name}, status: new(statusOnce), command: new(statusOnce)}
}

func (s *Survey) add(name string) *Service {
	svc := newService(name)
	s.Services = append(s.Services, svc)
	return svc
}

// learnDaemon takes a service's programs, account and pidfiles from whichever of
// its script and its unit starts it.
func (s *Survey) learnDaemon(svc *Service) {
	svc.ShipsUnit = s.unitFiles.Provides(systemd.UnitName(svc.Name))
	user := ""
	switch sc, unit := svc.Script, svc.OwnUnit(); {
	case sc != nil:
		svc.Programs, svc.Args, svc.Launcher, user = sc.Daemons, sc.Args, sc.Launcher, sc.User
		for _, file := range sc.Pidfiles {
			svc.claim(s.canonical(file))
		}
		if path.IsAbs(sc.Daemon) {
			_, err := s.host.Files.Stat(sc.Daemon)
			svc.Removed = errors.Is(err, fs.ErrNotExist)
		}
		svc.ScriptName, svc.Via, svc.Subcommand = sc.Name, sc.Via, sc.Subcommand
		svc.Interpreter, svc.Java, svc.Supervised = sc.Interpreter, sc.Java, sc.Supervised
		svc.Guessed, svc.Confined = sc.Guessed || svc.Removed, sc.Confines
	case unit != nil && unit.Program != "" && unit.Type != "oneshot":
		svc.Programs, svc.Launcher, user = []string{unit.Program}, unit.Type == "forking", unit.User
		_, args, _ := strings.Cut(unit.CommandLine, " ")
		svc.Args = strings.Fields(args)
		if sc := svc.UnusedScript; sc != nil && sc.Daemon != "" && sc.Daemon != unit.Program {
			svc.Programs = append(svc.Programs, sc.Daemon)
		}
	}
	if svc.Unit != nil && svc.Unit.PIDFile != "" && len(svc.pidfilePaths) == 0 {
		svc.claim(s.canonical(svc.Unit.PIDFile))
	}
	if user != "" {
		if owner, ok := s.host.User(user); ok && owner.UID != 0 {
			svc.User = &owner
		}
	}
}

// useScript settles whether the service is started by its init script, if it has one.
func (s *Service) useScript(used bool) {
	sc := cmp.Or(s.Script, s.UnusedScript)
	if s.Script, s.UnusedScript = nil, sc; used {
		s.Script, s.UnusedScript = sc, nil
	}
}

func (s *Service) claim(pidfile string) {
	if !slices.Contains(s.pidfilePaths, pidfile) {
		s.pidfilePaths = append(s.pidfilePaths, pidfile)
	}
}

func (s *Survey) claimedPidfiles() map[string]bool {
	claimed := map[string]bool{}
	for _, svc := range s.Services {
		for _, file := range svc.pidfilePaths {
			claimed[file] = true
		}
	}
	return claimed
}

// claimDefaults gives a script that names no pidfile the one that the LSB's and Red
// Hat's helpers try by themselves, if it is there. Its absence means nothing.
func (s *Survey) claimDefaults(claimed map[string]bool) {
	isHelpers := func(file string) bool { return strings.HasSuffix(file, "functions") }
	for _, svc := range s.Services {
		if svc.Script == nil || len(svc.pidfilePaths) > 0 {
			continue
		}
		file := svc.Script.DefaultPidfile
		if file == "" && svc.Program() != "" && slices.ContainsFunc(svc.Script.Sourced, isHelpers) {
			file = "/var/run/" + path.Base(svc.Program()) + ".pid"
		}
		if file == "" {
			continue
		}
		file = s.canonical(s.host.System(file))
		if _, err := s.host.Files.Lstat(file); err == nil && !claimed[file] {
			svc.claim(file)
			claimed[file] = true
		}
	}
}

// addConfigured adds the config file's pidfiles. Its word on the program is final.
func (s *Survey) addConfigured() {
	claimed := map[string]*Service{}
	for _, svc := range s.Services {
		if len(svc.pidfilePaths) == 1 {
			claimed[svc.pidfilePaths[0]] = svc
		}
	}
	for i := range s.declared.Pidfiles {
		configured := &s.declared.Pidfiles[i]
		file := s.canonical(configured.Path)
		svc := claimed[file]
		if svc == nil {
			svc = s.add(file)
			svc.claim(file)
			claimed[file] = svc
		}
		svc.Configured = configured
		if configured.Program != "" {
			svc.Programs, svc.Launcher, svc.Removed, svc.Guessed = []string{configured.Program}, false, false, false
			svc.Java = daemon.Java{}
		}
	}
}

// canonical resolves a pidfile's folder, so that /var/run/x.pid and /run/x.pid
// are one. A link that another user controls stays, and is refused when it is read.
func (s *Survey) canonical(file string) string {
	dir, name := filepath.Split(file)
	resolved, err := s.host.Files.ResolveTrusted(dir)
	switch {
	case err != nil:
		return file
	case s.host.OS == "windows":
		return filepath.Join(resolved, name)
	}
	return path.Join(resolved, name)
}

func unchecked(subject string, err error) finding.Unchecked {
	return finding.Unchecked{Subject: subject, Reason: err.Error(), Err: err}
}
