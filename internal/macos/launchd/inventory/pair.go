package inventory

import (
	"cmp"
	"path"
	"slices"

	"github.com/hostmend/hostmend/internal/macos/launchd"
)

func (r *reader) newJob(in *Domain, usual launchd.Domain, label string, f *File, d Declaration) *Job {
	j := &Job{Target: launchd.Target{Label: label}, In: in, File: f, Declared: d, live: r.Live}
	j.Domain, j.Loaded = in.holding(label, usual)
	j.Listed = in.Loaded[j.Domain][label]
	j.readSettings()
	if f != nil {
		j.keptAlive = f.KeepAlive.Holds(
			func(path string) bool { return !r.Absent(path) },
			func(other string) bool { _, loaded := in.holding(other, usual); return loaded })
	}
	return j
}

// pairJobs joins files, declarations and domains by label.
func (r *reader) pairJobs(declarations []Declaration) {
	byLabel := map[string][]Declaration{}
	for _, d := range declarations {
		byLabel[d.label] = append(byLabel[d.label], d)
	}
	installed := map[string][]*File{}
	for _, f := range r.Files {
		installed[f.Label] = append(installed[f.Label], f)
	}
	// declarationOf takes a bare name to mean the daemon, if there is one.
	declarationOf := func(f *File, in *Domain) Declaration {
		hasDaemon := slices.ContainsFunc(installed[f.Label], func(f *File) bool { return !f.Agent })
		for _, d := range byLabel[f.Label] {
			byDomain, byName := in != nil && in.is(d.domain), d.domain == "" && f.Agent != hasDaemon
			if byDomain || byName {
				return d
			}
		}
		return Declaration{}
	}

	type key struct {
		in    *Domain
		label string
	}
	paired := map[key]bool{}
	add := func(j *Job) *Job {
		paired[key{j.In, j.Label}] = true
		r.Jobs = append(r.Jobs, j)
		return j
	}
	for _, f := range slices.Backward(r.Files) { // a user's own agent before everyone's
		f.Declared = declarationOf(f, nil)
		for _, in := range r.domainsOf(f) {
			usual, d := launchd.System, declarationOf(f, in)
			if f.Agent {
				usual = f.domainFor(in.UID)
			}
			if d.Wanted() {
				f.Declared = d
			}
			if !paired[key{in, f.Label}] {
				f.Jobs = append(f.Jobs, add(r.newJob(in, usual, f.Label, f, d)))
			}
		}
	}
	for _, d := range declarations {
		files := installed[d.label]
		in, name := r.domainOf(d, len(files) > 0)
		_, loadedInSystem := r.System.Loaded[launchd.System][d.label]
		ofSystem := in == r.System && (d.ofSystem() || loadedInSystem)
		switch {
		case in == nil || paired[key{in, d.label}]:
		case len(files) > 0 && ofSystem:
			add(r.newJob(in, name, d.label, files[0], d)).Misplaced = true
			for _, f := range files {
				for _, j := range f.Jobs {
					j.Displaced = !j.Declared.NamesDomain()
				}
			}
		case len(files) == 0 && !d.namesALabel() && !r.System.Disk[d.label]:
			r.Gaps.Skip(d.Name, "no job has this label; it may be only a title, or a service that launchd does not run")
		case len(files) == 0 || d.NamesDomain():
			add(r.newJob(in, name, d.label, nil, d))
		}
	}
}

// findTwins leaves out an agent that every user gets: some products ship one beside their daemon.
func (r *reader) findTwins() {
	daemons := map[string]*File{}
	for _, f := range r.Files {
		if !f.Agent && !dormant(f) {
			daemons[f.Label] = f
		}
	}
	for _, f := range r.Files {
		if daemon := daemons[f.Label]; daemon != nil && f.Home != nil && !dormant(f) {
			daemon.Twins, f.Twins = append(daemon.Twins, f), []*File{daemon}
		}
	}
}

// domainOf returns where a declared job is looked for, or nil. A bare name with no
// file may be an agent that an app registered for a user.
func (r *reader) domainOf(d Declaration, hasFile bool) (*Domain, launchd.Domain) {
	if !hasFile && !d.NamesDomain() && !d.ofSystem() {
		for _, in := range r.Domains() {
			if name, loaded := in.holding(d.label, in.Name()); loaded {
				return in, name
			}
		}
	}
	name := cmp.Or(d.domain, launchd.System)
	if i := slices.IndexFunc(r.Domains(), func(in *Domain) bool { return in.is(name) }); i >= 0 {
		return r.Domains()[i], name
	}
	return nil, name
}

// domainsOf returns where a file is loaded. A home with no known UID may be
// that of any user who has no other.
func (r *reader) domainsOf(f *File) []*Domain {
	if !f.Agent {
		return []*Domain{r.System}
	} else if f.otherSession {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Users), func(in *Domain) bool {
		switch {
		case f.Home != nil && f.Home.UID != NoUID:
			return in.UID != f.Home.UID
		case f.Home != nil && slices.ContainsFunc(r.Homes, func(h *Home) bool { return h.UID == in.UID }):
			return true
		}
		return in.UID < firstPerson
	})
}

// findBundles looks inside the apps for each declared label that is otherwise nowhere.
func (r *reader) findBundles() {
	folder := r.Host.System("/Applications")
	for _, j := range r.Jobs {
		if j.File != nil || j.Loaded || !j.Declared.Wanted() {
			continue
		}
		apps, _ := r.Host.Files.ReadDir(folder) // what cannot be seen proves nothing
		for _, app := range apps {
			for _, kind := range []string{"LaunchDaemons", "LaunchAgents"} {
				if file := path.Join(folder, app.Name(), "Contents/Library", kind, j.Label+".plist"); r.ModeOf(file) != 0 {
					j.Bundled = file
				}
			}
		}
	}
}
