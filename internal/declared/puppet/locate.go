package puppet

import (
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
	for _, p := range packagings(l.host) {
		conf := source.Join(l.host, p.confdir, "puppet.conf")
		data, err := l.host.Files.ReadFile(conf, maxSettings)
		if err != nil && !source.Absent(err) {
			l.cannotRead("settings", conf, err)
		}
		sections := parseSettings(data)
		for _, vardir := range p.vardirs {
			for _, mode := range []string{"agent", "user"} { // `puppet apply` reads [user]
				builtIn := settings{"confdir": p.confdir, "vardir": vardir, "run_mode": mode}
				all = append(all, install{l.host, layered(defaults, builtIn, sections["main"], sections[mode])})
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
			l.cannotRead("state", in.path("vardir"), err)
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
// newest of all; "" if there is none. A cloned or renamed host has several.
func (l *loader) cachedCatalog(in install, certname string) string {
	var best string
	var bestTime time.Time
	var bestOurs bool
	for _, dir := range in.catalogDirs() {
		entries, err := l.host.Files.ReadDir(dir)
		if err != nil && !source.Absent(err) {
			l.cannotRead("catalog", dir, err)
			break // the older folder would only say the same
		}
		for _, entry := range entries {
			ext := path.Ext(entry.Name())
			if ext != ".json" && ext != ".pson" && ext != ".yaml" {
				continue
			}
			name := source.Join(l.host, dir, entry.Name())
			ours, at := strings.EqualFold(entry.Name(), certname+ext), l.modified(name)
			better := ours
			if ours == bestOurs {
				better = at.After(bestTime)
			}
			if best == "" || better {
				best, bestTime, bestOurs = name, at, ours
			}
		}
	}
	return best
}

// modified returns the zero time for a file that cannot be asked.
func (l *loader) modified(name string) time.Time {
	info, err := l.host.Files.Stat(name)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
