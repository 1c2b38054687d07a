package launchd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
)

// A job is one label in one domain that is installed, or declared, or both.
type job struct {
	launchd.Target
	domain *domain
	// file is nil for a label that is only declared.
	file *jobFile
	wish wish
	// misplaced marks an agent that is looked for in the system domain.
	misplaced bool

	onDisk, inMemory setting
	// listed is valid if isLoaded.
	listed   launchd.Listed
	isLoaded bool
	// service is launchd's own account, asked for only of a suspect.
	service    *launchd.Service
	serviceErr error
	// orphaned says that the file it was loaded from is gone, and no other has its label.
	orphaned bool
	// outdatedBy is a file of the job's that is newer than its process.
	outdatedBy string
	// blocked says that it is switched off under Login Items.
	blocked bool
}

// A setting is whether a job may be loaded, by one account.
type setting string

const (
	unknown  setting = ""
	enabled  setting = "enabled"
	disabled setting = "disabled"
)

func (j *job) settingIn(overrides launchd.Overrides) setting {
	switch {
	case overrides == nil:
		return unknown
	case overrides.Disables(j.Label, j.file != nil && j.file.Disabled):
		return disabled
	}
	return enabled
}

func (j *job) readSettings() {
	j.onDisk, j.inMemory = j.settingIn(j.domain.disk), j.settingIn(j.domain.memory)
}

// setting is the one in force: a running launchd goes by its memory.
func (j *job) setting() setting { return cmp.Or(j.inMemory, j.onDisk) }

func (j *job) drifted() bool {
	return j.onDisk != unknown && j.inMemory != unknown && j.onDisk != j.inMemory
}

// hasRow reports whether an override decides its setting, and not its own file.
func (j *job) hasRow() bool { return j.domain.memory[j.Label] || j.domain.disk[j.Label] }

// conditional reports whether nothing but a condition in its file says if it is enabled.
func (j *job) conditional() bool {
	_, overridden := j.domain.disk[j.Label]
	return j.file != nil && j.file.Conditional && !overridden && !j.hasRow() && !j.isLoaded
}

// quiet jobs are Apple's business.
func (j *job) quiet() bool { return !j.wish.exists() && launchd.IsApples(j.Label) }

// reachable reports whether its domain exists now, and said what it has loaded.
func (j *job) reachable() bool { return j.domain.loaded[j.Domain] != nil }

// pairJobs joins files, wishes and domains by label.
func (c *collector) pairJobs(wishes []wish) {
	byLabel := map[string][]wish{}
	for _, w := range wishes {
		byLabel[w.label] = append(byLabel[w.label], w)
	}
	installed := map[string][]*jobFile{}
	for _, f := range c.files {
		installed[f.Label] = append(installed[f.Label], f)
	}
	hasDaemon := func(label string) bool {
		return slices.ContainsFunc(installed[label], func(f *jobFile) bool { return !f.agents })
	}
	// wishFor finds what was declared for a label. A bare name means the daemon, if there is one.
	wishFor := func(label string, d *domain, agent bool) wish {
		for _, w := range byLabel[label] {
			if d != nil && d.is(w.domain) || w.domain == "" && agent != hasDaemon(label) {
				return w
			}
		}
		return wish{}
	}

	paired := map[*domain]map[string]bool{}
	add := func(d *domain, name launchd.Domain, label string, f *jobFile, w wish) *job {
		j := &job{Target: launchd.Target{Domain: name, Label: label}, domain: d, file: f, wish: w}
		j.readSettings()
		j.listed, j.isLoaded = d.loaded[name][label]
		if paired[d] == nil {
			paired[d] = map[string]bool{}
		}
		paired[d][label] = true
		c.jobs = append(c.jobs, j)
		return j
	}
	for _, f := range slices.Backward(c.files) { // a user's own agent before everyone's
		f.wish = wishFor(f.Label, nil, f.agents)
		for _, d := range c.domainsOf(f) {
			name, w := launchd.System, wishFor(f.Label, d, f.agents)
			if f.agents {
				name = f.domainFor(d.uid)
			}
			if w.wanted() {
				f.wish = w
			}
			if !paired[d][f.Label] {
				f.jobs = append(f.jobs, add(d, name, f.Label, f, w))
			}
		}
	}
	for _, w := range wishes {
		files, name := installed[w.label], cmp.Or(w.domain, launchd.System)
		i := slices.IndexFunc(c.domains(), func(d *domain) bool { return d.is(name) })
		switch {
		case i < 0 || paired[c.domains()[i]][w.label]:
		case len(files) > 0 && w.ofSystem():
			add(c.system, name, w.label, files[0], w).misplaced = true
		case len(files) == 0 && !w.namesALabel() && !c.system.disk[w.label]:
			c.gaps.Skip(w.Name, "no job has this label, and it may be only a title, or no launchd job")
		case len(files) == 0 || w.domain != "":
			add(c.domains()[i], name, w.label, nil, w)
		}
	}
}

// domainsOf returns where a file is loaded. A home with no known UID may be
// that of any user who has no other.
func (c *collector) domainsOf(f *jobFile) []*domain {
	if !f.agents {
		return []*domain{c.system}
	} else if f.twin {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.users), func(d *domain) bool {
		switch {
		case f.home != nil && f.home.uid != noUID:
			return d.uid != f.home.uid
		case f.home != nil && slices.ContainsFunc(c.homes, func(h *home) bool { return h.uid == d.uid }):
			return true
		}
		return d.uid < firstPerson
	})
}

// driftLooks, a driftPause apart, outlast the moment between a change in
// launchd's memory and its save.
const (
	driftLooks = 5
	driftPause = 150 * time.Millisecond
)

// settleDrift looks again at each job whose two settings differ, until they agree.
func (c *collector) settleDrift(ctx context.Context) {
	pending := slices.Clone(c.jobs)
	for range driftLooks {
		pending = slices.DeleteFunc(pending, func(j *job) bool { return !j.drifted() || j.quiet() })
		if len(pending) == 0 || launchd.Pause(ctx, driftPause) != nil {
			return
		}
		fresh := map[*domain]bool{}
		for _, j := range pending {
			if !fresh[j.domain] {
				fresh[j.domain] = true
				c.readOverrides(ctx, j.domain)
			}
			j.readSettings()
		}
	}
}

// suspect reports whether the list of jobs leaves a question that only `print` answers.
func (j *job) suspect() bool {
	if !j.isLoaded || j.quiet() {
		return false
	}
	if j.file == nil {
		return j.wish.wanted()
	}
	return len(j.file.rivals) > 0 || j.listed.PID == 0 && (j.file.KeptAlive || j.listed.Status != 0)
}

func (c *collector) questionSuspects(ctx context.Context) {
	host.Each(slices.DeleteFunc(slices.Clone(c.jobs), func(j *job) bool { return !j.suspect() }), atOnce, func(j *job) {
		service, err := c.launchctl.Service(ctx, j.Target)
		if j.serviceErr = err; err == nil {
			j.service, j.listed.PID = &service, service.PID
			j.orphaned = j.file == nil && service.Path != "" && c.absent(service.Path)
		}
	})
	for _, j := range c.jobs {
		if j.wish.running() && j.listed.PID > 0 && j.file != nil {
			j.outdatedBy = c.newerThanProcess(j)
		}
	}
}

// newerThanProcess allows a minute, as an installer may touch files after it starts the job.
func (c *collector) newerThanProcess(j *job) string {
	process, err := c.host.Process(j.listed.PID)
	if err != nil {
		return ""
	}
	started := time.Now().Add(time.Minute - process.Age)
	if info, err := c.host.Files.Stat(j.file.Program); err == nil && !j.file.bareName() && info.ModTime().After(started) {
		return j.file.Program
	}
	if j.file.modified.After(started) {
		return j.file.path
	}
	return ""
}

func (c *collector) readLoginItems(ctx context.Context) {
	const subject = "Login Items"
	switch {
	case c.release.before(13, 0):
		return
	case !c.scan.LoginItems:
		c.gaps.Skip(subject, "asking can raise a password dialog, so it needs --login-items")
		return
	}
	answer, err := c.host.Query(ctx, "/usr/bin/sfltool", "dumpbtm")
	if err == nil && answer.Code != 0 {
		err = fmt.Errorf("it exited %d", answer.Code)
	}
	var items []launchd.BlockedItem
	if err == nil {
		items, err = launchd.ParseLoginItems(string(answer.Stdout))
	}
	if err != nil {
		remedy := host.Elevate
		if errors.Is(err, host.ErrNoAnswer) {
			remedy = "answer the password dialog, and raise --timeout"
		}
		c.gaps.CannotCheck(subject, "sfltool dumpbtm: "+err.Error(), remedy)
	}
	for _, j := range c.jobs {
		j.blocked = j.file != nil && !j.misplaced && slices.ContainsFunc(items, func(item launchd.BlockedItem) bool {
			return item.Path == j.file.path && (!j.file.agents || item.UID < 0 || item.UID == j.domain.uid)
		})
	}
}
