// Package scene turns a description of a host, in text, into one that the probes
// can scan. It touches no file, process or clock of this machine. The format is in
// testdata/README.md. Only tests import it.
package scene

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
)

// A Scene is one described host.
type Scene struct {
	hosts    string // the folder of the hosts that it may be like
	os       string
	image    bool
	self     host.Self
	sources  managers.Sources
	subject  string
	clock    clock
	disk     disk
	kernel   kernel
	commands commands
	units    units
	sandbox  sandbox
	windows  windows
	// adjust holds what sections do to the scan, once there is one.
	adjust []func(*probe.Scan)

	mu       sync.Mutex
	mistakes []error
}

// sections has the reader of each kind of section, by the first word of its name.
// A reader is given the rest of the name, and the content.
var sections = map[string]func(s *Scene, name, content string) error{
	"processes": (*Scene).readProcesses,
	"$":         (*Scene).readCommand,
	"unit":      (*Scene).readUnit,
	"rehearsal": (*Scene).readRehearsal,
	"accounts":  (*Scene).readAccounts,
	"windows":   (*Scene).readWindows,
	"programs":  (*Scene).readPrograms,
	"package":   (*Scene).readPackage,
	"installer": (*Scene).readInstaller,
	"services":  (*Scene).readServices,
	"events":    (*Scene).readEvents,
	"shares":    (*Scene).readShares,
	"want":      func(*Scene, string, string) error { return nil },
}

// Read returns the scene in a txtar file. Hosts is the folder that `like` looks in.
func Read(file, hosts string) (*Scene, error) {
	const scannerPID = 99999
	s := &Scene{hosts: hosts, os: "linux", self: host.Self{PID: scannerPID, Privileged: true}}
	s.disk.clock, s.kernel.clock, s.kernel.uptime = &s.clock, &s.clock, 30*24*time.Hour
	s.kernel.disk = &s.disk
	return s, s.read(file)
}

func (s *Scene) read(file string) error {
	archive, err := txtar.ParseFile(file)
	if err != nil {
		return err
	}
	for _, section := range archive.Files {
		kind, name, _ := strings.Cut(section.Name, " ")
		content := string(section.Data)
		switch {
		case kind == "host":
			err = s.readHost(content)
		case sections[kind] != nil:
			err = sections[kind](s, name, content)
		case strings.ContainsAny(kind, `/\`):
			err = s.readFile(section.Name, content)
		default:
			err = errors.New("there is no such kind of section")
		}
		if err != nil {
			return fmt.Errorf("%s: %s: %w", file, section.Name, err)
		}
	}
	return nil
}

func (s *Scene) readHost(content string) error {
	a := parseAttributes(words(content))
	for _, like := range a.list("like") {
		if err := s.read(filepath.Join(s.hosts, like+".txtar")); err != nil {
			return err
		}
	}
	s.os, s.image = cmp.Or(a.text("os"), s.os), s.image || a.flag("image")
	s.self.UID = a.number("user", s.self.UID)
	s.self.GID, s.self.Privileged = s.self.UID, s.self.UID == 0
	s.kernel.uptime, s.kernel.partial = a.duration("uptime", s.kernel.uptime), s.kernel.partial || a.flag("hidepid")
	s.sources.Expect = append(s.sources.Expect, a.list("expect")...)
	s.sources.LastRun = cmp.Or(a.text("last-run"), s.sources.LastRun)
	if a.flag("unguarded") {
		s.adjust = append(s.adjust, func(scan *probe.Scan) { scan.Unguarded = true })
	}
	if a.flag("login-items") {
		s.adjust = append(s.adjust, func(scan *probe.Scan) { scan.LoginItems = true })
	}
	s.subject = a.text("subject")
	return a.err()
}

// imageRoot is where a described image is mounted.
const imageRoot = "/mnt/image"

// Host returns the described host.
func (s *Scene) Host() *host.Host {
	root := ""
	if s.image {
		root = imageRoot
	}
	return &host.Host{
		Name: "node1", OS: s.os, Timeout: host.DefaultTimeout, Self: s.self, Clock: &s.clock,
		Files:  host.NewFiles(&s.disk, root, s.self.Owner, time.Hour),
		Kernel: &s.kernel, Sockets: &s.kernel, Run: s.query, Status: s.status, Guard: guarded{s},
	}
}

// Scan prepares a scan of the host, with whatever its files declare.
func (s *Scene) Scan() (*probe.Scan, error) {
	h := s.Host()
	told, err := managers.Load(h, s.sources)
	if err != nil {
		return nil, err
	}
	scan := probe.NewScan(h, told, probe.Options{})
	scan.Subject, scan.Rehearse = s.subject, s.rehearse
	for _, adjust := range s.adjust {
		adjust(scan)
	}
	return scan, nil
}

// Err tells of whatever a scan asked that the scene does not answer.
func (s *Scene) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(s.mistakes...)
}

func (s *Scene) fail(format string, args ...any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mistakes = append(s.mistakes, fmt.Errorf(format, args...))
	return s.mistakes[len(s.mistakes)-1]
}
