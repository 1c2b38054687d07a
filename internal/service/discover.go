package service

import (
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
)

// readers is how many of the host's files are read at a time.
var readers = 2 * runtime.NumCPU()

// discover finds the services, and learns what their files say of their daemons and pidfiles.
func (s *Survey) discover(ctx context.Context) {
	var search parallel.Group
	if !s.narrow {
		search.Go(func() { s.found, s.UnreadFolders = findPidfiles(s.Host) })
	}
	s.InitErr = s.init.Discover(ctx)
	host.Each(s.Services, readers, s.learnDaemon)
	search.Wait()
	claimed := s.claimedPidfiles()
	s.claimDefaults(claimed)
	s.addUnitFiles(claimed)
	s.addConfigured()
}

// learnDaemon takes a service's programs, account and pidfiles from whichever of
// its script and its unit starts it.
func (s *Survey) learnDaemon(svc *Service) {
	user := ""
	switch sc, unit := svc.Script, svc.OwnUnit(); {
	case sc != nil:
		svc.Programs, svc.Args, svc.Launcher, user = sc.Daemons, sc.Args, sc.Launcher, sc.User
		for _, file := range sc.Pidfiles {
			s.Claim(svc, file)
		}
		if path.IsAbs(sc.Daemon) {
			_, err := s.Host.Files.Stat(sc.Daemon)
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
		s.Claim(svc, svc.Unit.PIDFile)
	}
	if user != "" {
		if owner, ok := s.Host.User(user); ok && owner.UID != 0 {
			svc.User = &owner
		}
	}
}

// Claim makes a pidfile a service's own.
func (s *Survey) Claim(svc *Service, pidfile string) {
	if pidfile = s.canonical(pidfile); !slices.Contains(svc.pidfilePaths, pidfile) {
		svc.pidfilePaths = append(svc.pidfilePaths, pidfile)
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
		file = s.canonical(s.Host.System(file))
		if _, err := s.Host.Files.Lstat(file); err == nil && !claimed[file] {
			s.Claim(svc, file)
			claimed[file] = true
		}
	}
}

// addUnitFiles lets a unit's file claim a leftover pidfile, where no systemd has said which are its units'.
func (s *Survey) addUnitFiles(claimed map[string]bool) {
	told := slices.ContainsFunc(s.Services, func(svc *Service) bool { return svc.Unit != nil })
	allClaimed := !slices.ContainsFunc(s.found, func(file string) bool { return !claimed[file] })
	if told || s.Host.OS != "linux" || s.Host.Live() && allClaimed {
		return
	}
	for _, unit := range systemd.Installed(s.Host).Services(s.Host) {
		if unit.PIDFile == "" {
			continue
		}
		file := s.canonical(unit.PIDFile)
		if _, err := s.Host.Files.Lstat(file); err == nil && !claimed[file] {
			svc := s.Add(unit.ID)
			svc.Unit, svc.ShipsUnit, claimed[file] = unit, true, true
			s.learnDaemon(svc)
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
	for i := range s.Declared.Pidfiles {
		configured := &s.Declared.Pidfiles[i]
		file := s.canonical(configured.Path)
		svc := claimed[file]
		if svc == nil {
			svc = s.Add(file)
			s.Claim(svc, file)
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
	resolved, err := s.Host.Files.ResolveTrusted(dir)
	switch {
	case err != nil:
		return file
	case s.Host.OS == "windows":
		return filepath.Join(resolved, name)
	}
	return path.Join(resolved, name)
}

// Unchecked says that err kept subject from being inspected.
func Unchecked(subject string, err error) finding.Unchecked {
	return finding.Unchecked{Subject: subject, Reason: err.Error(), Err: err}
}
