package service

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/packages"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// longestWork is how long an upgrade or a run is an excuse, where no runtimeout says otherwise.
const longestWork = time.Hour

// A Work is a package upgrade or a manager's run that is under way.
type Work struct {
	// What is "a run of Puppet (PID 412)".
	What string
	// Manager is empty for an upgrade.
	Manager declared.Manager
	Age     time.Duration
	// Overdue says that it has gone on for too long to excuse anything.
	Overdue bool
	// unfinished holds the files of the packages that an upgrade is in the middle of.
	unfinished map[string]bool
}

// atWork returns the work that is under way. That which has started this very scan is left out: it waits for us.
func (s *Survey) atWork(table *host.Processes) (all []Work) {
	h := s.Host
	if table == nil {
		return nil
	}
	self, _ := table.Get(h.Self.PID)
	runLock := s.runLockHolder()
	for _, p := range table.All() {
		// Only root can change the host, and nobody else may hide an outage.
		if p.UID > 0 || p.Zombie || p.Contained() || table.Below(self, p.PID) {
			continue
		}
		if h.Prefix != "" && !daemon.Mentions(p, h.Prefix) {
			continue // a scratch host shares its process table with the real one
		}
		w := Work{Manager: s.managerRunning(p), Age: p.Age, Overdue: p.Age > longestWork}
		// The agent takes its lock only once its splay is over.
		if p.PID == runLock && daemon.PuppetAgent(h.OS, p) == daemon.Sure && !isDryRun(p) {
			w.Manager = declared.Puppet
		}
		if agent := s.Declared.Agent; w.Manager == declared.Puppet && agent != nil && agent.RunTimeout > 0 {
			w.Overdue = p.Age > agent.RunTimeout
		}
		switch {
		case w.Manager != "":
			w.What = fmt.Sprintf("a run of %s (PID %d)", w.Manager, p.PID)
		case packages.Installs(h, p), h.OS == "darwin" && p.Exe == "/usr/sbin/installer":
			w.What = fmt.Sprintf("a package upgrade (%s, PID %d)", p.Name, p.PID)
		default:
			continue
		}
		all = append(all, w)
	}
	// apt runs dpkg several times, and the whole has begun with the oldest.
	slices.SortStableFunc(all, func(a, b Work) int { return cmp.Compare(b.Age, a.Age) })
	if i := slices.IndexFunc(all, func(w Work) bool { return w.Manager == "" }); i >= 0 {
		all[i].unfinished = packages.UnfinishedFiles(h)
	}
	return all
}

// managerRunning returns the manager of which p is a run that changes the host; "" if none. An idle agent is no run.
func (s *Survey) managerRunning(p host.Process) declared.Manager {
	line := strings.Join(p.Args, " ")
	words := strings.Fields(line)
	given := func(options ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(options, word) })
	}
	// Its name is the first word, or follows that of its interpreter.
	runs := func(pattern string) bool {
		return slices.ContainsFunc(words[:min(len(words), 2)], func(word string) bool {
			matched, _ := path.Match(pattern, path.Base(word)) // the patterns are well formed
			return matched
		})
	}
	switch {
	case daemon.IsViewer(p), isDryRun(p):
		return ""
	case runs("puppet") && given("apply"):
		return declared.Puppet
	case runs("AnsiballZ_*.py"), runs("ansible-pull"):
		return declared.Ansible
	case runs("ansible-playbook"): // which may be for other hosts, unless one of its tasks is on record here
		loggedSince := func(source finding.Source) bool {
			return source.Manager == string(declared.Ansible) && s.Host.Since(source.Time) < p.Age+time.Second
		}
		if slices.ContainsFunc(s.Declared.Sources, loggedSince) {
			return declared.Ansible
		}
	case runs("salt-call") && strings.Contains(line, " state."),
		runs("salt-minion") && strings.Contains(line, "_thread_return"):
		return declared.Salt
	case (runs("chef-client") || runs("cinc-client") || runs("chef-solo")) &&
		!given("-d", "--daemonize", "-i", "--interval"):
		return declared.Chef
	}
	return ""
}

func isDryRun(p host.Process) bool {
	return slices.ContainsFunc(p.Args, func(arg string) bool {
		return slices.Contains([]string{"--noop", "--check", "--why-run", "-W", "test=True", "test=true"}, arg)
	})
}

// upgrades reports whether one of a service's files belongs to a package that is half installed.
func (w Work) upgrades(svc *Service) bool {
	return slices.ContainsFunc(svc.ownFiles(), func(file string) bool {
		return w.unfinished[strings.TrimPrefix(file, "/usr")]
	})
}

// ownFiles returns the service's programs, script and unit file.
func (s *Service) ownFiles() []string {
	files := slices.Clone(s.Programs)
	if sc := s.AnyScript(); sc != nil {
		files = append(files, sc.Path)
	}
	if s.OwnUnit() != nil { // a generated one is written anew at each reload
		files = append(files, s.Unit.FragmentPath)
	}
	return files
}

// allowForWork takes what an upgrade or a run has yet to finish for changing.
func (s *Survey) allowForWork() {
	s.Work, s.Maintenance = s.atWork(s.Table), s.maintenance()
	for _, w := range s.Work {
		for _, svc := range s.Services {
			aspects := s.leftToDo(w, svc)
			if aspects == 0 {
				continue
			}
			if svc.Unfinished, svc.Awaits = svc.Unfinished|aspects, w.What; aspects&finding.RunState != 0 {
				svc.Actual = Reading{State: Changing, Says: "changing: " + w.What + " has yet to finish with it"}
			}
		}
	}
}

// leftToDo returns what a piece of work has yet to put right of a service. An outage that it has no part in stays one.
func (s *Survey) leftToDo(w Work, svc *Service) finding.Aspect {
	const both = finding.RunState | finding.BootState
	if w.Overdue {
		return 0
	}
	// systemd counts from the boot.
	since := func(unitTime time.Duration) bool { return unitTime > 0 && s.Table.Uptime-unitTime < w.Age }
	if w.Manager == "" {
		replaced := func(file string) bool {
			info, err := s.Host.Files.Stat(file)
			return err == nil && s.Host.Since(host.ChangeTime(info)) < w.Age
		}
		stoppedForIt := svc.Unit.Found() && svc.Unit.Inactive() && !svc.Unit.Fell() && since(svc.Unit.Left)
		if svc.Actual.State == Stopped &&
			(w.upgrades(svc) || stoppedForIt || slices.ContainsFunc(svc.ownFiles(), replaced)) {
			return both
		}
		return 0
	}

	d := svc.Declared
	if d == nil || d.Manager != w.Manager && d.Manager != "" || svc.Misread() {
		return 0
	}
	startedByIt := svc.Unit.Found() && since(svc.Unit.Began)
	failedBefore := svc.Failure.Because != "" && !startedByIt
	switch {
	case failedBefore, slices.ContainsFunc(d.Events, func(e declared.Event) bool { return e.Failed }):
		return 0
	case svc.AtOdds() && !svc.PidfileOutlived():
		return both
	case svc.BootDiffers():
		return finding.BootState
	}
	return 0
}

// Pending returns the work that is under way and may be about to mend a finding, if there is any.
func (s *Survey) Pending(f finding.Finding) (work string, ok bool) {
	if svc := s.ByID(f.Service); svc != nil && svc.Unfinished&f.Explains != 0 {
		return svc.Awaits, true
	}
	if !f.Pending || s.Declared.LastRun.FailedOn(f.Resource) {
		return "", false
	}
	for _, w := range s.Work {
		if !w.Overdue {
			return w.What, true
		}
	}
	return "", false
}

// WorkBegunSince looks afresh for an upgrade or a run that the survey was too early to see.
func (s *Survey) WorkBegunSince() (work string, ok bool) {
	table, _ := s.Host.Processes() // without it, none is seen
	for _, w := range s.atWork(table) {
		if !slices.ContainsFunc(s.Work, func(known Work) bool { return known.What == w.What }) {
			return w.What, true
		}
	}
	return "", false
}

func (s *Survey) maintenance() string {
	if s.Declared.Agent == nil {
		return ""
	}
	content, err := s.Host.Files.ReadFile(s.Declared.Agent.DisabledLock, PidfileLimit)
	if err != nil {
		return "" // the agent probe tells of a lock that cannot be read
	}
	return "The Puppet agent is disabled; " + DisabledFor(content) + "."
}

// DisabledFor words the reason in the lock that disables Puppet's agent, as a clause. Only a reason
// is shown: the folder may be the puppet user's, who could link the name to any file.
func DisabledFor(lock []byte) string {
	var said struct {
		Message string `json:"disabled_message"`
	}
	err := json.Unmarshal(textfile.Decode(lock), &said)
	if err != nil || strings.TrimSpace(said.Message) == "" || said.Message == "reason not specified" {
		return "no reason was given"
	}
	return fmt.Sprintf(`the reason given is "%.300s"`, said.Message)
}
