package salt

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

var signs = []source.Sign{
	source.SignOf(` {0,2}Name: .* - Function: \w+\.\w+ - | {0,4}Function: \w+\.\w+$`, "Function: "),
	source.SignOf(`(\w{10,}|[ \w]{10})\.\w+ +(Clean|Changed|Failed|Differs) +Name: `, " Name: "),
	source.SignOf(` {0,4}Data failed to compile:$`, "Data failed to compile:"),
	source.SignOf(`Summary for [\w.-]+$`, "Summary for "),
	source.InJSON("_|-", "__sls__", `"Minion did not return`),
	source.InJSON(`"Rendering SLS '`, `"No matching sls found`, `"Pillar failed to render`),
	source.InJSON(`"local":`).OrElse(),
}

// Signs are those of what a state function printed, and of a file of the minion's cache.
func (Manager) Signs() []source.Sign { return signs }

// Read returns the states that the minion last compiled, and how its last run went.
func (Manager) Read(h *host.Host, given source.Given) *declared.State {
	r := &reader{Reader: source.Reader{Host: h, Manager: declared.Salt}}
	r.locate()
	if !given.LastRun.Given {
		r.readCaches()
	} else if err := r.readGiven(given.LastRun); err != nil {
		r.CannotRead("output", given.LastRun.Name, err, "save all that `salt-call --out=json state.apply` prints, and give that")
	}
	if h.OS == "windows" && len(r.Packages) > 0 {
		r.readWinrepo()
	}
	return &r.State
}

type reader struct {
	source.Reader
	// cacheDir is the minion's, id its name, and programs what shows that it is still installed.
	cacheDir, id string
	programs     []string
}

var setting = lazy.Regexp(`(?m)^(cachedir|id): *['"]?([^'"\r\n#]*[^'"\s#])`)

func (r *reader) locate() {
	h := r.Host
	confDir := h.System("/etc/salt")
	r.cacheDir = h.System("/var/cache/salt/minion")
	r.programs = []string{h.System("/usr/bin/salt-call"), h.System("/usr/local/bin/salt-call"), h.System("/opt/saltstack"), h.System("/opt/salt")}
	if h.OS == "windows" {
		root := source.Join(h, source.WindowsFolder(h.Prefix, "ProgramData"), "Salt Project", "Salt")
		confDir, r.cacheDir = source.Join(h, root, "conf"), source.Join(h, root, "var", "cache", "salt", "minion")
		r.programs = []string{source.Join(h, source.WindowsFolder(h.Prefix, "Program Files"), "Salt Project")}
	}
	// Settings that cannot be read leave the defaults.
	id, _ := h.Files.ReadFile(source.Join(h, confDir, "minion_id"), 1<<10)
	r.id = strings.TrimSpace(string(id))
	more, _ := source.List(h, source.Join(h, confDir, "minion.d"), "*.conf")
	for _, file := range slices.Insert(more, 0, source.File{Name: source.Join(h, confDir, "minion")}) {
		settings, _ := h.Files.ReadFile(file.Name, 1<<20)
		for _, part := range setting().FindAllSubmatch(settings, -1) {
			if value := string(part[2]); string(part[1]) == "id" {
				r.id = value
			} else if strings.HasPrefix(value, "/") && h.OS != "windows" {
				r.cacheDir = h.System(value)
			}
		}
	}
}

func (r *reader) cached(elem ...string) source.File {
	return source.File{Name: source.Join(r.Host, append([]string{r.cacheDir}, elem...)...)}
}

func (r *reader) unpack(file source.File) (tree, error) {
	data, err := source.Parse(r.Host, file, source.MaxOutput, io.ReadAll)
	if err != nil {
		return nil, err
	}
	return unpack(data)
}

const highstateCache = "highstate.cache.p"

// readOutput returns what each minion answered, from JSON, the default text, or a file of the cache.
func (r *reader) readOutput(file source.File) (minions, error) {
	all := minions{source.NewHosts[answer](r.Host, r.id)}
	return all, source.ReadText(r.Host, file, signs, func(output *source.Text) error {
		if output.Scan() && isPacked(output.Line()) {
			packed, err := r.unpack(file)
			if packed["jid"] != nil {
				all.keep(text(packed["id"]), answerIn(packed["return"]))
			} else if a := answerIn(packed); a.ran {
				all.keep("local", a)
			} else {
				all.keep("local", answer{states: highstate(packed)})
			}
			return err
		}
		if output.Unscan(); output.Sign.InText() {
			all.readText(output)
			return nil
		}
		return output.Documents(all.readDocument)
	})
}

func (r *reader) readGiven(file source.File) error {
	all, err := r.readOutput(file)
	if err != nil {
		return err
	}
	name, a, err := all.This("it holds no states, as the default text or --out=json gives them")
	if err == nil {
		err = a.check()
	}
	if err != nil {
		return err
	}
	if file.Piped == nil && a.unfinished {
		return fmt.Errorf("%w: it has no summary", source.ErrCutShort)
	}
	if name != r.id {
		r.NoteHost(file.Name, name)
	}
	given := job{*a, file, cmp.Or(file.Modified(r.Host), r.Host.Clock.Now())}
	if !a.ran {
		r.Used(declared.Salt, file.Name, given.time)
		r.declare(a.states)
		return nil
	}
	// Output may leave out what was in order, so it only adds to the cache, which a scan can do without.
	high, _ := r.unpack(r.cached(highstateCache))
	r.useJobs([]job{given}, highstate(high))
	return nil
}

// withOptions gives the states of a run their declarations, where there are any.
func withOptions(ran, compiled []state) {
	known, byOneName := map[key]*options{}, map[key]key{}
	for _, s := range compiled {
		known[s.key] = s.options
		for _, name := range []string{s.id, s.name} {
			byOneName[key{s.module, name, name, s.function}] = s.key
		}
	}
	for i := range ran {
		s := &ran[i]
		if s.terse {
			s.key = cmp.Or(byOneName[s.key], s.key)
		}
		s.options = known[s.key]
	}
}

// A job is one run.
type job struct {
	answer
	file source.File
	time time.Time
}

func (r *reader) readCaches() {
	file := r.cached(highstateCache)
	if source.Abandoned(r.Host, file, r.programs...) {
		r.Note(file.Name, "it is over 30 days old, and Salt is no longer installed")
		return
	}
	high, err := r.unpack(file)
	if err != nil && !source.Absent(err) {
		r.CannotRead("highstate cache", file.Name, err, "let `salt-call state.apply test=True` write it afresh")
		return
	}
	compiled, written := highstate(high), file.Modified(r.Host)
	if err == nil {
		r.Used(declared.Salt, file.Name, written)
	}
	// A run writes its results after the cache, or just before it. Older ones are of other states.
	jobs := r.jobs()
	if len(jobs) == 0 || jobs[0].time.Before(written.Add(-time.Minute)) || source.Abandoned(r.Host, jobs[0].file, r.programs...) {
		r.declare(compiled)
		return
	}
	r.useJobs(jobs, compiled)
}

// useJobs takes the last runs, newest first, and the states that were last compiled.
func (r *reader) useJobs(jobs []job, compiled []state) {
	r.Used(declared.Salt, jobs[0].file.Name, jobs[0].time)
	var runs []*declared.Run
	for _, j := range jobs {
		withOptions(j.states, compiled)
		runs = append(runs, r.run(j))
	}
	runs[0].Supplemented = len(compiled) > 0
	r.Ran(runs...)

	states, ran := jobs[0].states, map[key]bool{}
	for _, s := range states {
		ran[s.key] = true
	}
	for _, s := range compiled {
		if !ran[s.key] {
			s.order -= 2 * lastOrder // before those that ran
			states = append(states, s)
		}
	}
	r.declare(states)
}

// jobs returns the last runs, newest first: those that cache_jobs keeps, or else the last of state.sls.
func (r *reader) jobs() (jobs []job) {
	const mostTried = 200 // a master's pings are kept too

	// cache_jobs is off by default. Each folder is named for its time.
	folders, _ := r.Host.Files.ReadDir(r.cached("minion_jobs").Name)
	for _, folder := range slices.Backward(folders[max(0, len(folders)-mostTried):]) {
		if len(jobs) == source.MaxRuns {
			break
		}
		file := r.cached("minion_jobs", folder.Name(), "return.p")
		packed, err := r.unpack(file)
		if err != nil && !source.Absent(err) && len(jobs)+len(r.Unread) == 0 {
			r.CannotRead("job cache", file.Name, err, "let a run write a newer job")
		}
		if !slices.Contains([]string{"state.apply", "state.highstate", "state.sls"}, text(packed["fun"])) {
			continue
		}
		if a := answerIn(packed["return"]); a.check() == nil {
			jobs = append(jobs, job{a, file, file.Modified(r.Host)})
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return b.time.Compare(a.time) })
	if file := r.cached("sls.p"); len(jobs) == 0 || file.Modified(r.Host).After(jobs[0].time.Add(time.Minute)) {
		packed, _ := r.unpack(file) // it is an extra
		if a := answerIn(packed); a.ran {
			return []job{{a, file, file.Modified(r.Host)}}
		}
	}
	return jobs
}

func (r *reader) run(j job) *declared.Run {
	link(j.states)
	steps := make([]sequence.Step, 0, len(j.states))
	for _, s := range j.states {
		// A service that is in order still shows whether a stop is half of a restart.
		if !s.skipped && (s.result != sequence.Unchanged || s.module == "service") {
			steps = append(steps, s.step())
		}
	}
	run := sequence.Run(r.Manager, j.time, steps)
	run.Totals, run.Read, run.Unfinished = j.totals, sequence.Count(steps), j.unfinished
	run.Read.All, run.Totals.Failed = len(j.states)+j.passedOver, max(j.totals.Failed, len(j.errors))
	for _, message := range j.errors {
		run.Errors = append(run.Errors, sequence.FirstLine(message))
	}
	return run
}

// declare leaves out a service or package that has a condition, unless the last run shows that it was met.
func (r *reader) declare(states []state) {
	r.Refreshes = link(states)
	steps := make([]sequence.Step, 0, len(states))
	for _, s := range states {
		step := s.step()
		manages := step.Service.Name != "" || len(step.Packages) > 0
		untried := s.result == sequence.Unknown || s.result == sequence.Blocked
		mayBeLeftOut := untried && s.options != nil && s.options.conditional
		if manages && mayBeLeftOut {
			r.Note(step.Origin.Resource, "it has a condition, which hostmend does not try, so what it declares is unknown")
		}
		if s.skipped || mayBeLeftOut {
			step.Service, step.Packages = declared.Service{}, nil
		}
		steps = append(steps, step)
	}
	sequence.Declare(&r.State, steps)
}

// readWinrepo gives each package the display names under which Salt looks for it on Windows. They are the
// full_name of each version of its definition, which pkg.refresh_db compiles into one file for each environment.
func (r *reader) readWinrepo() {
	names := map[string][]string{}
	environments, _ := r.Host.Files.ReadDir(r.cached("files").Name)
	for _, environment := range environments {
		// Without it the names are unknown, and the last run's word is taken.
		repo, _ := r.unpack(r.cached("files", environment.Name(), "win", "repo-ng", "winrepo.p"))
		for fullName, key := range entries(repo["name_map"]) {
			names[text(key)] = append(names[text(key)], fullName)
		}
	}
	for i := range r.Packages {
		p := &r.Packages[i]
		p.Program.Names = slices.Compact(slices.Sorted(slices.Values(names[p.Name])))
		if version := failedVersion(*p); version != "" && p.Ensure == "present" {
			p.Ensure = version
		}
	}
}

var nameAndVersion = lazy.Regexp(`([\w.+-]+)=([\w.+~-]*\w)`)

// failedVersion returns the version that a run says it failed to install, which its result has nowhere else.
func failedVersion(p declared.Package) string {
	for _, e := range p.Events {
		for _, part := range nameAndVersion().FindAllStringSubmatch(e.Message, -1) {
			if part[1] == p.Name {
				return part[2]
			}
		}
	}
	return ""
}
