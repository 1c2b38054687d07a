// Package config reads hostmend's own config file, and adds ignore entries to it.
package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/puppet"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/textfile"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

// configVersion is the only version of the config file so far.
const configVersion = "1"

// maxSize bounds the file.
const maxSize = 1 << 20

// A Config is what the file says.
type Config struct {
	// Manager is the one that the file names for all its entries; empty if none.
	Manager  declared.Manager
	Services []declared.Service
	Packages []declared.Package
	Pidfiles []declared.Pidfile
	Ignores  []declared.Ignore

	// From is the file that was read; it has no name if there was none.
	From source.File
	// Path is as [declared.State.ConfigFile].
	Path string
	// Unread says why a default file that is there was not used.
	Unread []finding.Unchecked
}

var (
	configForm = form{
		noun: "the config file", keys: []string{"services", "packages", "pidfiles", "ignore", "manager", "version"},
		synonyms: map[string]string{"ignores": "ignore", "pid_files": "pidfiles", "schema": "version"},
	}
	serviceForm = form{
		noun: "a service",
		keys: strings.Fields("name ensure enable provider hasstatus pattern status ports url manager"),
		synonyms: map[string]string{
			"service": "name", "label": "name", "state": "ensure", "expect": "ensure", "enabled": "enable",
			"module": "provider", "has_status": "hasstatus", "status_command": "status", "port": "ports",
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

	managerWords = map[string]declared.Manager{"puppet": declared.Puppet, "openvox": declared.Puppet, "ansible": declared.Ansible, "chef": declared.Chef, "cinc": declared.Chef, "salt": declared.Salt, "none": ""}
	truthWords   = map[string]declared.Enable{"true": declared.Enabled, "yes": declared.Enabled, "on": declared.Enabled, "false": declared.Disabled, "no": declared.Disabled, "off": declared.Disabled}
)

// defaultConfig is where h keeps its config file. On Windows that is not under
// ProgramData, where any user could put one.
func defaultConfig(h *host.Host) string {
	if h.OS == "windows" {
		return filepath.Join(source.WindowsFolder(h.Prefix, "Program Files"), "hostmend", "hostmend.yaml")
	}
	return h.System("/etc/hostmend.yaml")
}

// Read returns the config file that the user gave, or else the default one if it
// is there. Only a mistake of the user's is an error.
func Read(h *host.Host, file source.File) (*Config, error) {
	var path string
	if file.Piped == nil {
		path = file.Name
	}
	var err error
	if !file.Given {
		file = source.File{Name: defaultConfig(h)}
		if resolved, err := h.Files.Resolve(file.Name); err == nil {
			path = h.Files.OnDisk(resolved)
		}
		if _, err = h.Files.Stat(file.Name); err == nil {
			err = h.Files.Trusted(file.Name) // whoever writes it can hide any finding
		}
	}
	var data []byte
	if err == nil {
		data, err = source.Parse(h, file, maxSize, io.ReadAll)
	}
	var c *Config
	if err == nil {
		c, err = parseConfig(data, file)
	}

	m, mistaken := errors.AsType[mistake](err)
	switch remedy := h.Self.Remedy(err); {
	case err == nil:
		c.Path, c.From = path, file
		return c, nil
	case mistaken:
		return nil, fmt.Errorf("%s:%d: %s", file.Name, m.line, m.problem)
	case !file.Given && source.Absent(err):
		return &Config{Path: path}, nil
	case !file.Given && remedy != "":
		reason := fmt.Sprintf("the config file was not used: %v", host.Cause(err))
		return &Config{Unread: []finding.Unchecked{{Probe: declared.Probe, Subject: file.Name, Reason: reason, Remedy: remedy}}}, nil
	}
	return nil, fmt.Errorf("the config file %s: %w", file.Name, host.Cause(err))
}

func parseConfig(data []byte, file source.File) (*Config, error) {
	text := textfile.Decode(data)
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) {
			return nil, mistake{i + 1, "this is not UTF-8 or UTF-16: save the file as one of those"}
		}
	}
	c := &Config{}
	root, err := yamlnode.Parse(text)
	if errors.Is(err, yamlnode.ErrEmpty) {
		return c, nil
	} else if err != nil {
		return nil, err
	}
	top := reader{configForm, &err}.read(root)
	if version := top.text("version"); version != "" && version != configVersion {
		const only = "this hostmend reads version %s of the config file, and no other"
		top.fail(top.values["version"].Line, only, configVersion)
	}
	c.Manager = top.manager()

	each := func(section string, f form, read func(entry, declared.Origin)) {
		lines := map[string]int{}
		for _, e := range (reader{f, &err}).entries(top.values[section]) {
			if strings.TrimSpace(e.values[f.keys[0]].Text()) == "" {
				e.fail(e.line, "%s needs its %s", f.noun, f.keys[0])
			}
			name := strings.TrimSpace(e.text(f.keys[0]))
			if first, again := lines[name]; again && section != "ignore" {
				e.fail(e.line, "%s is already declared on line %d", name, first)
			}
			lines[name] = e.line
			manager := cmp.Or(e.manager(), c.Manager)
			read(e, declared.Origin{Manager: manager, Title: name, File: file.Name, Line: e.line})
		}
	}
	each("services", serviceForm, func(e entry, o declared.Origin) {
		c.Services = append(c.Services, e.service(o, file))
	})
	each("packages", packageForm, func(e entry, o declared.Origin) { c.Packages = append(c.Packages, e.pkg(o)) })
	each("pidfiles", pidfileForm, func(e entry, o declared.Origin) { c.Pidfiles = append(c.Pidfiles, e.pidfile(o)) })
	each("ignore", ignoreForm, func(e entry, o declared.Origin) { c.Ignores = append(c.Ignores, e.ignore(o)) })
	return c, err
}

func (e entry) manager() declared.Manager {
	return choice(e, "manager", managerWords, "puppet, ansible, chef or salt")
}

func (e entry) service(o declared.Origin, file source.File) declared.Service {
	s := declared.Service{
		Origin: o, Name: o.Title,
		Ensure:   choice(e, "ensure", declared.EnsureWords, "running or stopped"),
		Enable:   choice(e, "enable", declared.EnableWords, "true, false or mask"),
		Provider: strings.TrimPrefix(strings.ToLower(e.text("provider")), "ansible.builtin."),
		NoStatus: choice(e, "hasstatus", truthWords, "true or false") == declared.Disabled,
		Pattern:  e.text("pattern"),
		Status:   e.text("status"),
		Ports:    e.ports(),
		URL:      e.url(),
	}
	if name, word, ok := strings.Cut(s.Name, "="); ok && s.Ensure == "" && declared.EnsureWords[word] != "" { // as --expect has it
		s.Name, s.Title, s.Ensure = name, name, declared.EnsureWords[word]
	}
	if state := declared.Ensure(strings.ToLower(s.Status)); state == declared.Running || state == declared.Stopped {
		const hint = `status is a command that checks the service: did you mean "ensure: %s"?`
		e.fail(e.values["status"].Line, hint, state)
	}
	if s.Status != "" {
		s.StatusFrom = file.Absolute()
	}
	return s
}

// ports takes a list, or one port alone.
func (e entry) ports() (ports []uint16) {
	given := e.values["ports"]
	items := slices.Collect(given.Items())
	if !given.Null() && !given.Is(yaml.SequenceNode) {
		items = append(items, given)
	}
	for _, item := range items {
		port, err := strconv.ParseUint(strings.TrimSpace(item.Text()), 10, 16)
		if err != nil || port == 0 {
			e.fail(item.Line, "ports takes a list of numbers from 1 to 65535, such as [80, 443]")
		}
		ports = append(ports, uint16(port))
	}
	return ports
}

func (e entry) url() string {
	text := strings.TrimSpace(e.text("url"))
	u, err := url.Parse(text)
	usable := err == nil && u.Hostname() != "" && (u.Scheme == "http" || u.Scheme == "https")
	if text != "" && !usable {
		e.fail(e.values["url"].Line, "url takes an http:// or https:// address, such as http://127.0.0.1:8080/health")
	}
	return text
}

func (e entry) pkg(o declared.Origin) declared.Package {
	ensure, version := declared.PackageEnsure(e.text("ensure")), e.text("version")
	if version != "" && ensure != "" && ensure != "present" && ensure != version {
		e.fail(e.values["version"].Line, "version and ensure disagree: keep one of them")
	}
	return declared.Package{
		Origin: o, Name: e.text("name"),
		Ensure:   cmp.Or(declared.PackageEnsure(version), ensure, "present"),
		Provider: strings.ToLower(e.text("provider")),
		Source:   declared.WithoutCredentials(e.text("source")),
		Options:  puppet.InstallOptions(e.values["install_options"]),
	}
}

func (e entry) pidfile(o declared.Origin) declared.Pidfile {
	if !source.IsAbs(o.Title) {
		e.fail(e.line, "a pidfile's path must be absolute, such as /run/app.pid")
	}
	return declared.Pidfile{Origin: o, Path: o.Title, Program: e.text("program")}
}
