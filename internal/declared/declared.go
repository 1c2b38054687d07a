// Package declared is the model of what configuration managers were told and what
// their runs did, in no one manager's terms. Below it is a package for each manager,
// and one for hostmend's own config file; package managers loads them all.
package declared

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
)

// Probe stands for the reading of declarations, where a report names a probe.
const Probe = "declared"

// State is everything declared for one host. The zero State declares nothing.
type State struct {
	// Services has every declaration, so a service that is declared under two names,
	// or by two managers, is here twice. See [Service.Contradicts].
	Services []Service
	Packages []Package
	Pidfiles []Pidfile
	// Files holds the path of each File resource, and where it was declared.
	Files map[string]*Origin
	// Resources are the declarations of every type, as far as a source lists them.
	Resources []*Resource
	// Refreshes are the ways by which a change to one resource reaches another.
	Refreshes   []Refresh
	Memberships []Membership
	// Runs has the last run of each manager that left one.
	Runs []*Run
	// LastRun is the latest of them; nil if there is none.
	LastRun *Run
	// Repeats are the changes that stored reports show on every run.
	Repeats []Repeat
	// Agent is nil if no Puppet or OpenVox agent keeps state here.
	Agent *Agent
	// AgentErr says why a place where an agent may keep state could not be read.
	AgentErr error
	// Sources are the files that all this was read from.
	Sources []finding.Source
	// Unread lists the sources that exist but could not be read.
	Unread []finding.Unchecked
	// Unused lists the sources that were found and passed over, with the reason.
	Unused []finding.Check
	// Ignores are the findings that the config file sets aside.
	Ignores []Ignore
	// ConfigFile is where this process finds the config file: the one that was
	// named, or else the default, which need not exist. It is empty if an entry
	// added there would never be read, as with a pipe.
	ConfigFile string
}

// A Manager is a configuration manager, whose rule decides what is "seen".
type Manager string

// The managers whose rules are known.
const (
	Puppet  Manager = "Puppet"
	Ansible Manager = "Ansible"
	Chef    Manager = "Chef"
	Salt    Manager = "Salt"
)

// An Origin says who declared something, and where.
type Origin struct {
	// Manager is empty when only the config file or a flag spoke, naming none.
	Manager Manager
	// Resource is the manager's reference, "Service[puppet]"; empty for the user's own.
	Resource string
	// Title is the resource's title, for a manifest snippet.
	Title string
	// File is the manifest, the config file or "--expect". Line is 0 if unknown.
	File string
	Line int
}

// String gives "Service[puppet], site.pp:12", leaving out what is unknown. The other
// managers' references look much alike, so they get a name: "Chef's service[web], default.rb:1".
func (o Origin) String() string {
	if o.Resource != "" && o.Manager != "" && o.Manager != Puppet {
		o.Resource = string(o.Manager) + "'s " + o.Resource
	}
	place := o.File
	if o.Line > 0 {
		place = fmt.Sprintf("%s:%d", o.File, o.Line)
	}
	if o.Resource == "" || place == "" {
		return o.Resource + place
	}
	return o.Resource + ", " + place
}

// Clause is String for the middle of a sentence: a comma closes what a comma has opened.
func (o Origin) Clause() string {
	if o.Resource == "" || o.File == "" {
		return o.String()
	}
	return o.String() + ","
}

// Ensure is a service's declared state. Empty leaves it unmanaged.
type Ensure string

// The states that can be declared.
const (
	Running Ensure = "running"
	Stopped Ensure = "stopped"
)

// Enable is whether a service is to start at boot. Empty leaves it unmanaged.
type Enable string

// The values of enable that matter here.
const (
	Enabled  Enable = "true"
	Disabled Enable = "false"
	Masked   Enable = "mask"
	// Manual and Delayed are start types of Windows.
	Manual  Enable = "manual"
	Delayed Enable = "delayed"
)

// A Service is a declared service.
type Service struct {
	Origin
	// Name is what the system calls it: the name parameter, or else the title.
	Name string
	// TitleOnly says that only a report spoke of it. A report gives no name
	// parameter, so Name may not be the system's, and no hasstatus, pattern or status.
	TitleOnly bool
	// Ensure and Enable are also empty where a report alone does not prove them.
	Ensure Ensure
	Enable Enable
	// Settled says that the manager has an Ensure for it, or may have, which no source
	// tells, and that its last run found nothing to change. Ensure is then empty.
	Settled bool
	// Inferred says that Ensure was not read: the service is Settled, and Ensure is what
	// the manager's own check sees. A scan fills it in once it has made that check.
	Inferred bool
	// Restarted says that it is Running only by a step that restarts it, which is also how a one-shot is run.
	Restarted bool
	// Optional says that its source cannot tell whether it was allowed to fail, or a guard left it out.
	Optional bool
	Trust    Trust
	// Provider is the one declared, or else the one last used; empty if unknown.
	// For Ansible it is the module: "service" or "sysvinit".
	Provider string
	// JobFile is the name of a launchd job's file, where that is declared: Ansible's `plist`.
	JobFile string
	// Account is the one that a Windows service is to log on as; empty if that is not declared.
	Account string
	// Ports are those that it must listen on, and URL one that must answer; only the config file gives them.
	// The URL may hold a password.
	Ports []uint16
	URL   string
	// NoStatus is `hasstatus => false`.
	NoStatus bool
	// Pattern and Status are empty unless declared. Status may hold secrets:
	// it is run, but never shown.
	Pattern, Status string
	// OwnStart says that it is declared with a command that starts it, and so may have no script.
	OwnStart bool
	// StatusFrom is the local file that Status was read from.
	StatusFrom string
	// Opaque says that the status or pattern is Deferred, or is withheld as
	// Sensitive, so the manager's check cannot be repeated.
	Opaque bool
	// CheckUnknown says that only its manifest was read, where a variable or a
	// resource default may give it `hasstatus => false` or a status command.
	CheckUnknown bool
	// Events are what the last run changed or failed on.
	Events []Event
	// Quiet says that the last run reached it, and found nothing to change.
	Quiet bool
	// Unreported says that no run is known to have reached it, so having no Events means nothing.
	Unreported bool
}

// Says words the declared state and where it comes from: "running (Service[web], site.pp:3)".
func (s Service) Says() string {
	if s.Inferred {
		return fmt.Sprintf("%s, as %s saw it in its last run: no source tells what was declared (%s)", s.Ensure, s.Manager, s.Origin)
	}
	return fmt.Sprintf("%s (%s)", cmp.Or(string(s.Ensure), "managed"), s.Origin)
}

// WasChangedTo reports whether the last run found it in the other state, and set about putting it in this one.
func (s Service) WasChangedTo(state Ensure) bool {
	return slices.ContainsFunc(s.Events, func(e Event) bool {
		return e.Property == "ensure" && e.To == string(state) &&
			(e.From == string(Running) || e.From == string(Stopped))
	})
}

// SaysEnable is Says for the start at boot.
func (s Service) SaysEnable() string {
	return fmt.Sprintf("%s (%s)", s.Setting("enable", string(s.Enable)), s.Origin)
}

// A Package is a declared package.
type Package struct {
	Origin
	Name string
	// TitleOnly says that only a report spoke of it. Name may then not be the
	// system's, and an empty Source or Options is unknown.
	TitleOnly bool
	// Ensure is "present", "absent", "latest" or a version; "installed" reads as
	// "present". It is empty if unknown, as for a package that a report shows in sync.
	Ensure   string
	Provider string
	// AllowVirtual says whether a package that only provides the name will do; empty leaves it to the provider.
	AllowVirtual Enable
	// Source is empty if it is Sensitive or Deferred. A URL has lost its password and query.
	Source  string
	Options []Option
	Program Program
	// Optional is as for a [Service].
	Optional bool
	// List has all that its resource declares, itself included, if that is more than one package.
	List []Member
	// Content says that the last run reached it, and found nothing to change.
	Content bool
	// Events are what the last run changed or failed on.
	Events []Event
}

// A Member is one package of a list.
type Member struct{ Name, Ensure string }

// Others returns the rest of its list, which a snippet must keep.
func (p Package) Others() []Member {
	return slices.DeleteFunc(slices.Clone(p.List), func(m Member) bool { return m.Name == p.Name })
}

// An Option is one of a package's install_options: a bare word, or Name=Value.
// Values may hold secrets, and appear on screen only.
type Option struct {
	Name, Value string
	HasValue    bool
	// Sensitive marks a value that is never shown, and that the catalog may not
	// hold. A sensitive bare word is dropped, leaving Name empty.
	Sensitive bool
	// Unsplit says that it was declared as one string with a space in it, not as a hash.
	Unsplit bool
}

// Word returns the option as it stands on a command line.
func (o Option) Word() string {
	switch {
	case !o.HasValue:
		return o.Name
	case strings.Contains(o.Value, " "):
		return o.Name + `="` + o.Value + `"`
	}
	return o.Name + "=" + o.Value
}

// A Pidfile is one that the config file names.
type Pidfile struct {
	Origin
	Path string
	// Program is the daemon that should own it; empty if not given.
	Program string
}

// Agent is where the Puppet agent keeps its state.
type Agent struct {
	// RunLock holds the PID of the run in progress, if there is one.
	RunLock string
	// DisabledLock exists while the agent is disabled, and holds the reason.
	DisabledLock string
	// StateDir is its statedir setting, and ReportDir its reportdir.
	StateDir, ReportDir string
	// Certname is the one in puppet.conf, or else the last report's; empty if unknown.
	Certname string
	// RunTimeout is its runtimeout setting. Zero lets a run take for ever.
	RunTimeout time.Duration
	// RunInterval is the time between its daemon's runs, with any splay.
	RunInterval time.Duration
	// Foreground says that puppet.conf turns daemonize off.
	Foreground bool
	// Ran is when its last run was, whether or not that left a report; zero if none is known.
	Ran time.Time
	// HasServer says that puppet.conf names a server.
	HasServer bool
	// Credentials are those without which it starts no run.
	Credentials []Credential
}

// A Credential is a file of certificates, or of revocation lists.
type Credential struct {
	// What is "the agent's certificate".
	What, File       string
	Written, Expires time.Time
}

// A CronJob is an entry of cron that runs the agent.
type CronJob struct {
	File string
	Line int
	// Every is the time between its runs; 0 if it does not recur, or is rare.
	Every time.Duration
	// TakesPidfile says that its one-off run detaches, and so writes the daemon's pidfile.
	TakesPidfile bool
}

// Trust is how far a declaration can be taken for what is really wanted. A greater one is weaker.
type Trust int

// The degrees of trust.
const (
	// Firm is the word of a real run, of a catalog or of the user.
	Firm Trust = iota
	// MayBeDryRun comes from a dry run, or from a source that cannot tell one from a real run.
	// It backs no stop, disable or kill.
	MayBeDryRun
	// Hearsay comes from a source that any user can write to, such as a plain syslog file. It backs no fix.
	Hearsay
)

// Doubt says in a sentence why the declaration may not be meant; "" if it is [Firm].
func (s Service) Doubt() string {
	switch s.Trust {
	case MayBeDryRun:
		return "The declaration may come from a dry run: " + string(s.Manager) + " left no proof that it was applied."
	case Hearsay:
		return "The declaration comes from " + s.File + ", which any user can write to."
	}
	return ""
}
