package salt

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/host"
)

var dataSigns = regexp.MustCompile(`\w_\|-.*_\|-|__sls__|"(Rendering SLS '|No matching sls found|Pillar failed to render|Minion did not return)|^\s*\{\s*"local":`)

// Recognises reports whether head starts what a state function printed, or a file of the minion's cache.
func (Manager) Recognises(head []byte) bool { return dataSigns.Match(head) || textSigns.Match(head) }

// Read returns the states that the minion last compiled, and how its last run went.
func (Manager) Read(h *host.Host, given source.Given) *declared.State {
	r := &reader{Reader: sequence.Reader{Host: h, Manager: declared.Salt}}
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
	sequence.Reader
	// cacheDir is the minion's, id its name, and programs what shows that it is still installed.
	cacheDir, id string
	programs     []string
}

var setting = regexp.MustCompile(`(?m)^(cachedir|id): *['"]?([^'"\r\n#]*[^'"\s#])`)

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
	files := []string{source.Join(h, confDir, "minion")}
	more, _ := h.Files.ReadDir(source.Join(h, confDir, "minion.d"))
	for _, entry := range more {
		if strings.HasSuffix(entry.Name(), ".conf") {
			files = append(files, source.Join(h, confDir, "minion.d", entry.Name()))
		}
	}
	for _, file := range files {
		settings, _ := h.Files.ReadFile(file, 1<<20)
		for _, part := range setting.FindAllSubmatch(settings, -1) {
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
	data, err := source.ReadAll(r.Host, file)
	if err != nil {
		return nil, err
	}
	return unpack(data)
}

const highstateCache = "highstate.cache.p"

func (r *reader) readGiven(file source.File) error {
	data, err := source.ReadAll(r.Host, file)
	if err != nil {
		return err
	}
	minions, err := readOutput(data)
	if err != nil {
		return err
	}
	name, err := source.ThisHost(r.Host, slices.Collect(maps.Keys(minions)), r.id)
	if err != nil {
		return err
	}
	a, err := readAnswer(minions[name])
	if err != nil {
		return err
	}
	if file.Piped == nil && a.errors == nil && lacksSummary(source.Plain(data)) {
		return fmt.Errorf("%w: it has no summary", source.ErrCutShort)
	}
	if name != r.id {
		r.NoteHost(file.Name, name)
	}
	at := cmp.Or(file.Modified(r.Host), r.Host.Clock.Now())
	r.Used(declared.Salt, file.Name, at)
	if !a.ran {
		r.declare(a.states)
		return nil
	}
	// The cache only adds the arguments that results lack, so a scan can do without it.
	high, _ := r.unpack(r.cached(highstateCache))
	compiled := highstate(high)
	if a.errors != nil {
		r.declare(compiled)
	} else {
		r.declare(withOptions(a.states, compiled))
	}
	r.Ran(r.run(job{answer: a, time: at}, compiled))
	return nil
}

func lacksSummary(output []byte) bool {
	return textSigns.Match(output) && !bytes.Contains(output, []byte("\nSummary"))
}

// withOptions gives the states of a run their declarations, where there are any.
func withOptions(ran, compiled []state) []state {
	known := map[key]*options{}
	for _, s := range compiled {
		known[s.key] = s.options
	}
	ran = slices.Clone(ran)
	for i, s := range ran {
		ran[i].options = known[s.key]
	}
	return ran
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
	r.Used(declared.Salt, jobs[0].file.Name, jobs[0].time)
	states, ran := withOptions(jobs[0].states, compiled), map[key]bool{}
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
	var runs []*declared.Run
	for _, j := range jobs {
		runs = append(runs, r.run(j, compiled))
	}
	r.Ran(runs...)
}

// jobs returns the last runs, newest first: those that cache_jobs keeps, or else the last of state.sls.
func (r *reader) jobs() (jobs []job) {
	const mostTried = 200 // a master's pings are kept too

	// cache_jobs is off by default. Each folder is named for its time.
	folders, _ := r.Host.Files.ReadDir(r.cached("minion_jobs").Name)
	for _, folder := range slices.Backward(folders[max(0, len(folders)-mostTried):]) {
		if len(jobs) == sequence.MaxRuns {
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
		if a, err := readAnswer(packed["return"]); err == nil {
			jobs = append(jobs, job{a, file, file.Modified(r.Host)})
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return b.time.Compare(a.time) })
	if file := r.cached("sls.p"); len(jobs) == 0 || file.Modified(r.Host).After(jobs[0].time.Add(time.Minute)) {
		packed, _ := r.unpack(file) // it is an extra
		if a, err := readAnswer(packed); err == nil && a.ran {
			return []job{{a, file, file.Modified(r.Host)}}
		}
	}
	return jobs
}

func (r *reader) run(j job, compiled []state) *declared.Run {
	states := withOptions(j.states, compiled)
	link(states)
	var steps []sequence.Step
	for _, s := range states {
		if !s.skipped {
			steps = append(steps, s.step())
		}
	}
	run := r.Run(j.time, steps)
	for _, message := range j.errors {
		run.Errors = append(run.Errors, sequence.FirstLine(message))
	}
	return run
}

// declare leaves out a service or package that has a condition, unless the last run shows that it was met.
func (r *reader) declare(states []state) {
	r.Refreshes = link(states)
	var steps []sequence.Step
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
