package puppet

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/host"
)

// maxSettings bounds puppet.conf and a manifest.
const maxSettings = 1 << 20

// A packaging is where one family of packages puts Puppet's folders.
type packaging struct {
	confdir string
	vardirs []string // the present default, then older ones
}

func packagings(h *host.Host) []packaging {
	if h.OS == "windows" {
		base := filepath.Join(source.WindowsFolder(h.Prefix, "ProgramData"), "PuppetLabs", "puppet")
		return []packaging{{filepath.Join(base, "etc"), []string{filepath.Join(base, "cache"), filepath.Join(base, "var")}}}
	}
	return []packaging{
		// Puppet's own packages and OpenVox's, and Puppet Enterprise 3
		{h.System("/etc/puppetlabs/puppet"), []string{h.System("/opt/puppetlabs/puppet/cache"), h.System("/var/opt/lib/pe-puppet")}},
		// the distributions' packages, and Puppet 3
		{h.System("/etc/puppet"), []string{h.System("/var/cache/puppet"), h.System("/var/lib/puppet")}},
	}
}

// An install is one place where Puppet keeps its state.
type install struct {
	host *host.Host
	settings
}

// installs returns every place where it might.
func (l *loader) installs() []install {
	var all []install
	for _, p := range packagings(l.Host) {
		conf := source.Join(l.Host, p.confdir, "puppet.conf")
		data, err := l.Host.Files.ReadFile(conf, maxSettings)
		if err != nil && !source.Absent(err) {
			l.CannotRead("settings", conf, err, "")
		}
		sections := parseSettings(data)
		for _, vardir := range p.vardirs {
			for _, mode := range []string{"agent", "user"} { // `puppet apply` reads [user]
				in := install{l.Host, settings{"confdir": p.confdir, "vardir": vardir, "run_mode": mode}}
				for _, layer := range []settings{defaults, sections["main"], sections[mode]} {
					maps.Copy(in.settings, layer)
				}
				all = append(all, in)
			}
		}
	}
	return all
}

// locate returns the install that was last at work: an upgrade leaves the old
// one's files behind.
func (l *loader) locate() (install, bool) {
	var latest install
	var when time.Time
	for _, in := range l.installs() {
		at, err := in.lastActive()
		if err != nil {
			l.AgentErr = err
			l.CannotRead("state", in.path("vardir"), err, "")
		} else if at.After(when) {
			latest, when = in, at
		}
	}
	return latest, !when.IsZero()
}

// lastActive returns when Puppet last wrote here, or the zero time for never.
func (in install) lastActive() (time.Time, error) {
	var last time.Time
	agent := in.agent()
	for _, name := range append(in.catalogDirs(), in.path("lastrunreport"), agent.RunLock, agent.DisabledLock) {
		info, err := in.host.Files.Stat(name)
		switch {
		case source.Absent(err):
		case err != nil && name == in.path("lastrunreport"):
			return time.Time{}, err
		case err == nil && info.ModTime().After(last):
			last = info.ModTime()
		}
	}
	for _, folder := range []string{"statedir", "reportdir"} {
		if _, err := in.host.Files.Stat(in.path(folder)); err == nil && last.IsZero() {
			last = time.Unix(0, 0) // older than any run
		}
	}
	return last, nil
}

func (in install) path(setting string) string { return source.Join(in.host, in.get(setting)) }

func (in install) catalogDirs() []string {
	return []string{source.Join(in.host, in.get("client_datadir"), "catalog"), source.Join(in.host, in.get("clientyamldir"), "catalog")}
}

func (in install) agent() *declared.Agent {
	return &declared.Agent{
		RunLock: in.path("agent_catalog_run_lockfile"), DisabledLock: in.path("agent_disabled_lockfile"),
		StateDir: in.path("statedir"), ReportDir: in.path("reportdir"),
		Certname: in.get("certname"), RunTimeout: in.runTimeout(), RunInterval: in.runInterval(),
		Foreground: in.get("daemonize") == "false", HasServer: in.get("server") != "" || in.get("server_list") != "",
	}
}

// allowForAge corrects agent for an old Puppet. Major is 0 if its version is unknown.
func (in install) allowForAge(agent *declared.Agent, major int) {
	// Up to 2.7 one file is both locks: it holds the PID of a run, or is empty while the agent is disabled.
	if lock := in.path("puppetdlockfile"); major < 3 {
		if info, err := in.host.Files.Stat(lock); err == nil && info.Size() == 0 {
			agent.DisabledLock, major = lock, 2
		} else if err == nil {
			agent.RunLock, major = lock, 2
		}
	}
	if major > 0 && major < 6 && in.get("runtimeout") == "" {
		agent.RunTimeout = 0
	}
}

// cachedCatalog returns the newest catalog of this certname, or failing that the
// newest of all, if there is any. A cloned or renamed host has several.
func (l *loader) cachedCatalog(in install, certname string) source.File {
	var all, own []source.File
	for _, dir := range in.catalogDirs() {
		files, err := source.List(l.Host, dir, "*.json", "*.pson", "*.yaml")
		if err != nil && !source.Absent(err) {
			l.CannotRead("catalog", dir, err, rerun)
			break // the older folder would only say the same
		}
		for _, file := range files {
			if strings.EqualFold(file.Name, source.Join(l.Host, dir, certname+path.Ext(file.Name))) {
				own = append(own, file)
			}
		}
		all = append(all, files...)
	}
	if own != nil {
		all = own
	}
	return source.Newest(l.Host, all)
}

// credentials returns the files that an agent checks before a run. If one has
// expired it gives up, and writes no report.
func (l *loader) credentials(in install) (all []declared.Credential) {
	in.settings = maps.Clone(in.settings)
	in.settings["certname"] = strings.ToLower(cmp.Or(l.Agent.Certname, l.Host.Name))
	if _, err := l.Host.Files.Stat(in.path("ssldir")); source.Absent(err) {
		in.settings["ssldir"] = l.Host.System("/var/lib/puppet/ssl") // the distributions' default
	}
	add := func(what, setting string) {
		name := in.path(setting)
		data, _ := l.Host.Files.ReadFile(name, maxSettings) // `puppet apply` needs none
		if expires := lastExpiry(data); !expires.IsZero() {
			written := source.File{Name: name}.Modified(l.Host)
			all = append(all, declared.Credential{What: what, File: name, Written: written, Expires: expires})
		}
	}
	add("the agent's certificate", "hostcert")
	add("the CA's certificate", "localcacert")
	if in.get("certificate_revocation") != "false" {
		add("the CA's revocation list", "hostcrl")
	}
	return all
}

// lastExpiry returns when the last of a bundle's certificates or revocation lists
// runs out, since a renewed one is often added beside the old. It is zero if there is none.
func lastExpiry(bundle []byte) (last time.Time) {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && certificate.NotAfter.After(last) {
			last = certificate.NotAfter
		}
		if list, err := x509.ParseRevocationList(block.Bytes); err == nil && list.NextUpdate.After(last) {
			last = list.NextUpdate
		}
	}
	return last
}
