package declared

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// configVersion is the only version of the config file so far.
const configVersion = "1"

// A config is hostmend's own file.
type config struct {
	manager  Manager
	services []Service
	packages []Package
	pidfiles []Pidfile
	ignores  []Ignore
}

var (
	configForm = form{
		noun: "the config file", keys: []string{"services", "packages", "pidfiles", "ignore", "manager", "version"},
		synonyms: map[string]string{"ignores": "ignore", "pid_files": "pidfiles", "schema": "version"},
	}
	serviceForm = form{
		noun: "a service", keys: []string{"name", "ensure", "enable", "provider", "hasstatus", "pattern", "status", "manager"},
		synonyms: map[string]string{
			"service": "name", "label": "name", "state": "ensure", "expect": "ensure", "enabled": "enable",
			"module": "provider", "has_status": "hasstatus", "status_command": "status",
		},
	}
	packageForm = form{
		noun: "a package", keys: []string{"name", "ensure", "version", "source", "install_options", "provider", "manager"},
		synonyms: map[string]string{"package": "name", "state": "ensure", "options": "install_options"},
	}
	pidfileForm = form{
		noun: "a pidfile", keys: []string{"path", "program"},
		synonyms: map[string]string{
			"file": "path", "pidfile": "path", "daemon": "program", "exe": "program", "executable": "program", "process": "program",
		},
	}
	ignoreForm = form{
		noun: "an ignore entry", keys: []string{"id", "reason", "expires"},
		synonyms: map[string]string{"pattern": "id", "rule": "id", "match": "id", "expiry": "expires", "expire": "expires", "until": "expires"},
	}

	managerWords = map[string]Manager{"puppet": Puppet, "openvox": Puppet, "ansible": Ansible, "chef": Chef, "cinc": Chef, "salt": Salt, "none": ""}
	truthWords   = map[string]Enable{"true": Enabled, "yes": Enabled, "on": Enabled, "false": Disabled, "no": Disabled, "off": Disabled}
)

// defaultConfig is where h keeps its config file. On Windows that is not under
// ProgramData, where any user could put one.
func defaultConfig(h *host.Host) string {
	if h.OS == "windows" {
		return filepath.Join(windowsFolder(h.Prefix, "Program Files"), "hostmend", "hostmend.yaml")
	}
	return h.System("/etc/hostmend.yaml")
}

// config reads the file that the user named, or else the default one if it is there.
func (l *loader) config() (*config, error) {
	file := l.sources.file(l.sources.Config)
	if file.piped == nil {
		l.ConfigFile = file.name
	}
	if file.name == "" {
		file = source{name: defaultConfig(l.host)}
		if resolved, err := l.host.Files.Resolve(file.name); err == nil {
			l.ConfigFile = l.host.Files.OnDisk(resolved)
		}
		_, err := l.host.Files.Stat(file.name)
		if err == nil {
			err = l.host.Files.Trusted(file.name) // whoever writes it can hide any finding
		}
		if err != nil {
			return &config{}, l.configUnread(file, err)
		}
	}
	c, err := parseFile(l.host, file, maxSettings, func(r io.Reader) (*config, error) {
		data, err := io.ReadAll(r)
		if err != nil {
			return nil, err
		}
		return parseConfig(data, file)
	})
	if err != nil {
		return &config{}, l.configUnread(file, err)
	}
	return c, nil
}

// configUnread returns the error that stops the scan, unless the file is the
// default one and is only absent or out of reach.
func (l *loader) configUnread(file source, err error) error {
	if m, ok := errors.AsType[mistake](err); ok {
		return fmt.Errorf("%s:%d: %s", file.name, m.line, m.problem)
	}
	remedy := l.host.Self.Remedy(err)
	switch {
	case file.named || remedy == "" && !absent(err):
		return fmt.Errorf("the config file %s: %w", file.name, host.Cause(err))
	case remedy != "":
		l.ConfigFile = ""
		l.Unread = append(l.Unread, finding.Unchecked{
			Probe: probeName, Subject: file.name, Reason: fmt.Sprintf("the config file was not used: %v", host.Cause(err)), Remedy: remedy,
		})
	}
	return nil
}

func parseConfig(data []byte, file source) (*config, error) {
	text := textfile.Decode(data)
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) {
			return nil, mistakef(i+1, "this is not UTF-8 or UTF-16: save the file as one of those")
		}
	}
	c := &config{}
	root, err := parseYAML(text)
	if errors.Is(err, errEmpty) {
		return c, nil
	} else if err != nil {
		return nil, err
	}
	top, err := configForm.read(root)
	if err != nil {
		return nil, err
	}
	settings := fields{top, &err}
	if version := settings.text("version"); version != "" && version != configVersion {
		settings.fail(top.values["version"].Line, "this hostmend reads version %s of the config file, and no other", configVersion)
	}
	c.manager = settings.manager()

	each := func(section string, f form, read func(fields, Origin)) {
		entries, failed := f.entries(top.values[section])
		err = cmp.Or(err, failed)
		lines := map[string]int{}
		for _, e := range entries {
			fields := fields{e, &err}
			name := strings.TrimSpace(fields.text(f.keys[0]))
			if first, again := lines[name]; again && section != "ignore" {
				fields.fail(e.line, "%s is already declared on line %d", name, first)
			}
			lines[name] = e.line
			read(fields, Origin{Manager: cmp.Or(fields.manager(), c.manager), Title: name, File: file.name, Line: e.line})
		}
	}
	each("services", serviceForm, func(f fields, o Origin) { c.services = append(c.services, f.service(o, file)) })
	each("packages", packageForm, func(f fields, o Origin) { c.packages = append(c.packages, f.pkg(o)) })
	each("pidfiles", pidfileForm, func(f fields, o Origin) { c.pidfiles = append(c.pidfiles, f.pidfile(o)) })
	each("ignore", ignoreForm, func(f fields, o Origin) { c.ignores = append(c.ignores, f.ignore(o)) })
	return c, err
}

func (f fields) manager() Manager {
	return choice(f, "manager", managerWords, "puppet, ansible, chef or salt")
}

func (f fields) service(o Origin, file source) Service {
	s := Service{
		Origin: o, Name: o.Title,
		Ensure:   choice(f, "ensure", ensureWords, "running or stopped"),
		Enable:   choice(f, "enable", enableWords, "true, false or mask"),
		Provider: strings.TrimPrefix(strings.ToLower(f.text("provider")), "ansible.builtin."),
		NoStatus: choice(f, "hasstatus", truthWords, "true or false") == Disabled,
		Pattern:  f.text("pattern"),
		Status:   f.text("status"),
	}
	if name, word, ok := strings.Cut(s.Name, "="); ok && s.Ensure == "" && ensureWords[word] != "" { // as --expect has it
		s.Name, s.Title, s.Ensure = name, name, ensureWords[word]
	}
	if state := Ensure(strings.ToLower(s.Status)); state == Running || state == Stopped {
		f.fail(f.values["status"].Line, "status is a command that checks the service: did you mean \"ensure: %s\"?", state)
	}
	if s.Status != "" {
		s.StatusFrom = file.absolute()
	}
	return s
}

func (f fields) pkg(o Origin) Package {
	ensure, version := packageEnsure(f.text("ensure")), f.text("version")
	if version != "" && ensure != "" && ensure != "present" && ensure != version {
		f.fail(f.values["version"].Line, "version and ensure disagree: keep one of them")
	}
	return Package{
		Origin: o, Name: f.text("name"),
		Ensure:   cmp.Or(packageEnsure(version), ensure, "present"),
		Provider: strings.ToLower(f.text("provider")),
		Source:   withoutCredentials(f.text("source")),
		Options:  options(f.values["install_options"].value(), false),
	}
}

// absolutePath holds on any system, since the file may describe another.
var absolutePath = regexp.MustCompile(`^(/|\\\\|[A-Za-z]:[\\/])`)

func (f fields) pidfile(o Origin) Pidfile {
	if !absolutePath.MatchString(o.Title) {
		f.fail(f.line, "a pidfile's path must be absolute, such as /run/app.pid")
	}
	return Pidfile{Origin: o, Path: o.Title, Program: f.text("program")}
}
