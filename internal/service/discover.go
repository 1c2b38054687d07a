package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/parallel"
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
	s.claimDefaults()
	s.addUnitFiles()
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

func (s *Survey) unclaimed(pidfile string) bool {
	claims := func(svc *Service) bool { return slices.Contains(svc.pidfilePaths, pidfile) }
	return !slices.ContainsFunc(s.Services, claims)
}

// isLeftover reports whether a pidfile is there, and no service has claimed it.
func (s *Survey) isLeftover(pidfile string) bool {
	pidfile = s.canonical(pidfile)
	_, err := s.Host.Files.Lstat(pidfile)
	return err == nil && s.unclaimed(pidfile)
}

// claimDefaults gives a script that names no pidfile the one that the LSB's and Red
// Hat's helpers try by themselves, if it is there. Its absence means nothing.
func (s *Survey) claimDefaults() {
	isHelpers := func(file string) bool { return strings.HasSuffix(file, "functions") }
	for _, svc := range s.Services {
		if svc.Script == nil || len(svc.pidfilePaths) > 0 {
			continue
		}
		file := svc.Script.DefaultPidfile
		if file == "" && svc.Program() != "" && slices.ContainsFunc(svc.Script.Sourced, isHelpers) {
			file = "/var/run/" + path.Base(svc.Program()) + ".pid"
		}
		if file != "" && s.isLeftover(s.Host.System(file)) {
			s.Claim(svc, s.Host.System(file))
		}
	}
}

// addUnitFiles lets a unit's file claim a leftover pidfile, where no systemd has said which are its units'.
func (s *Survey) addUnitFiles() {
	told := slices.ContainsFunc(s.Services, func(svc *Service) bool { return svc.Unit != nil })
	if told || s.Host.OS != "linux" || s.Host.Live() && !slices.ContainsFunc(s.found, s.unclaimed) {
		return
	}
	for _, unit := range s.UnitFiles().Services(s.Host) {
		if unit.PIDFile != "" && s.isLeftover(unit.PIDFile) {
			svc := s.Add(unit.ID)
			svc.Unit, svc.ShipsUnit = unit, true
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

const (
	// searchDepth reaches /run/a/b/c/x.pid. What lies deeper is containers' own trees.
	searchDepth = 4
	// searchLimit bounds the folders that are read.
	searchLimit = 50_000
)

// elsewhere are the folders of /run that hold other things' state: users'
// sessions, mounted media, containers and the kernel's devices.
var elsewhere = []string{
	"user", "media", "mount", "udev", "systemd", "credentials", "initramfs", "netns", "host", "shm",
	"docker", "containerd", "containers", "crio", "crun", "runc", "libpod", "k3s", "lxc", "lxcfs", "snapd", "schroot",
}

// findPidfiles returns the *.pid files under /run and /var/run, each once.
func findPidfiles(h *host.Host) (found []string, unread []finding.Unchecked) {
	folders := 0
	var search func(dir string, depth int)
	search = func(dir string, depth int) {
		if folders++; folders == searchLimit {
			unread = append(unread,
				Unchecked(dir, fmt.Errorf("the search for pidfiles stopped at its limit of %d folders", searchLimit)))
		}
		if folders >= searchLimit {
			return
		}
		files, err := h.Files.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			unread = append(unread, Unchecked(dir, err))
		}
		for _, file := range files {
			switch name := file.Name(); {
			case !file.IsDir() && strings.HasSuffix(name, ".pid"):
				found = append(found, path.Join(dir, name))
			case depth == 1 && slices.Contains(elsewhere, name):
			case file.IsDir() && depth < searchDepth:
				search(path.Join(dir, name), depth+1)
			}
		}
	}
	for _, dir := range RunFolders(h) {
		search(dir, 1)
	}
	return found, unread
}

// RunFolders returns where h keeps pidfiles, and which it empties at boot.
func RunFolders(h *host.Host) []string {
	if h.OS == "windows" {
		return nil
	}
	var folders []string
	for _, dir := range []string{h.System("/run"), h.System("/var/run")} {
		if resolved, err := h.Files.Resolve(dir); err == nil {
			dir = resolved
		}
		folders = append(folders, dir)
	}
	return slices.Compact(folders)
}
