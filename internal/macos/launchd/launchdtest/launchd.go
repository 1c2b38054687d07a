package launchdtest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/plist"
)

// Launchd stands in for launchd and launchctl. Set its fields between calls.
type Launchd struct {
	// OldWording has print-disabled say true and false, as up to macOS 12.
	OldWording bool
	// Drain is how long a job stays registered after its bootout.
	Drain time.Duration
	// Lazy leaves a job unstarted after a good bootstrap, until a kickstart.
	Lazy bool
	// Lifetime, if not 0, is how long a process lives before it exits 1.
	Lifetime time.Duration
	// Intercept may answer a command in the stand-in's place.
	Intercept func(command string) (host.Answer, bool)
	// Users holds the UID of each account.
	Users map[string]int
	// Homes holds each account's home, where that is not in /Users.
	Homes map[string]string

	mac     *Mac
	mu      sync.Mutex
	calls   []string
	memory  map[string]launchd.Overrides // by store
	domains map[launchd.Domain]map[string]*Loaded
	lastPID int
}

// Loaded is a job in launchd's memory.
type Loaded struct {
	Path              string
	PID, Status, Runs int
	// Waiting is "spawn scheduled".
	Waiting bool
	// SpawnFailed is "job state = spawn failed".
	SpawnFailed bool
	Started     time.Time

	program string
	// arguments and interval are as its file had them when it was loaded.
	arguments []string
	interval  any
	// restarts says that its KeepAlive starts it again after exit 1.
	restarts bool
	// once is LaunchOnlyOnce: it is unloaded when its process ends.
	once                    bool
	dies, respawns, unloads time.Time
}

func newLaunchd(m *Mac) *Launchd {
	return &Launchd{
		mac: m, Users: map[string]int{}, Homes: map[string]string{},
		memory:  map[string]launchd.Overrides{Store: {"com.apple.ftpd": true, "com.openssh.sshd": false}},
		domains: map[launchd.Domain]map[string]*Loaded{launchd.System: {}},
		lastPID: 5_000_000, // beyond any real one
	}
}

// LogIn gives a user an account, a home and their two domains.
func (l *Launchd) LogIn(name string, uid int) {
	l.mac.Folder("/Users/" + name)
	l.Users[name] = uid
	l.domains[launchd.GUI(uid)], l.domains[launchd.User(uid)] = map[string]*Loaded{}, map[string]*Loaded{}
}

// LogOut ends a user's desktop session. Their background domain stays.
func (l *Launchd) LogOut(uid int) { delete(l.domains, launchd.GUI(uid)) }

// Launchctl runs a command as an administrator would, and ends the test if it fails.
func (l *Launchd) Launchctl(args ...string) {
	l.mac.t.Helper()
	answer, _ := l.run(context.Background(), 0, launchd.Program, args...)
	l.mac.Must(launchd.Failure(args[0], answer))
}

// Load bootstraps a daemon's file, and returns the job for a test to set its state.
func (l *Launchd) Load(file string) *Loaded {
	l.mac.t.Helper()
	l.Launchctl("bootstrap", "system", l.mac.Path(file))
	job, _ := launchd.ParseJob([]byte(l.mac.Read(file)))
	return l.domains[launchd.System][job.Label]
}

// State sums a job up: "enabled, running", "disabled, not loaded" and so on.
func (l *Launchd) State(target string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tick()
	t, _ := launchd.ParseTarget(target)
	state := word(l.memory[storeOf(t.Domain)][t.Label]) + ", "
	switch job := l.domains[t.Domain][t.Label]; {
	case job == nil:
		return state + "not loaded"
	case !job.unloads.IsZero():
		return state + "unloading"
	case job.PID == 0:
		return state + "idle"
	}
	return state + "running"
}

// Calls returns the commands since it was last asked.
func (l *Launchd) Calls() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	calls := l.calls
	l.calls = nil
	return calls
}

// Storm has launchd save the system's store in a tight loop until the test ends.
func (l *Launchd) Storm() {
	var saver sync.WaitGroup
	ctx := l.mac.t.Context()
	saver.Go(func() {
		for ctx.Err() == nil {
			l.mu.Lock()
			rows := maps.Clone(l.memory[Store])
			l.mu.Unlock()
			l.save(Store, rows)
		}
	})
	l.mac.t.Cleanup(saver.Wait)
}

// save truncates the store and writes it in two parts.
func (l *Launchd) save(store string, rows launchd.Overrides) {
	file, err := os.OpenFile(l.mac.Dir+store, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		l.mac.t.Error(err)
		return
	}
	defer file.Close()
	text := storeText(rows)
	_, _ = file.WriteString(text[:len(text)/2])
	_, _ = file.WriteString(text[len(text)/2:])
}

func storeOf(domain launchd.Domain) string {
	if domain == launchd.System {
		return Store
	}
	return launchd.StoreFolder + "/disabled." + path.Base(string(domain)) + ".plist"
}

func word(disabled bool) string { return map[bool]string{false: "enabled", true: "disabled"}[disabled] }

// Says is the answer of a command that worked.
func Says(stdout string) host.Answer { return host.Answer{Stdout: []byte(stdout)} }

// Fails is the answer of a command that did not.
func Fails(code int) host.Answer {
	return host.Answer{Code: code, Stderr: fmt.Appendf(nil, "Bootstrap failed: %d: Some words\n", code)}
}

// throttle is the least time between two starts of a job.
const throttle = 10 * time.Second

// tick ends and starts the processes, and ends the bootouts, whose time has come.
func (l *Launchd) tick() {
	due := func(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }
	for _, jobs := range l.domains {
		maps.DeleteFunc(jobs, func(_ string, job *Loaded) bool { return due(job.unloads) || job.once && due(job.dies) })
		for _, job := range jobs {
			if job.PID > 0 && due(job.dies) {
				if job.PID, job.Status, job.Waiting = 0, 1, job.restarts; job.restarts {
					job.respawns = job.Started.Add(throttle)
				}
			}
			if job.Waiting && due(job.respawns) {
				l.spawn(job)
			}
		}
	}
}

func (l *Launchd) run(_ context.Context, _ time.Duration, program string, args ...string) (host.Answer, error) {
	command := path.Base(program) + " " + strings.Join(args, " ")
	if l.Intercept != nil {
		if answer, ok := l.Intercept(command); ok {
			return answer, nil
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = append(l.calls, command)
	l.tick()
	switch last := args[len(args)-1]; path.Base(program) {
	case "launchctl":
		return l.launchctl(args[0], args[1:]), nil
	case "dscl":
		var text strings.Builder
		for name := range l.Users {
			fmt.Fprintf(&text, "%-24s %s\n", name, l.mac.Path(cmp.Or(l.Homes[name], "/Users/"+name)))
		}
		return Says(text.String()), nil
	case "lsof":
		return host.Answer{Code: 1}, nil
	case "dscacheutil":
		if id, ok := l.Users[last]; ok {
			return Says(fmt.Sprintf("name: %s\npassword: *\nuid: %d\ngid: %[2]d\n", last, id)), nil
		}
		return Says(""), nil
	}
	return host.Answer{}, fmt.Errorf("%s: %w", program, os.ErrNotExist)
}

func (l *Launchd) launchctl(verb string, args []string) host.Answer {
	if verb == "list" {
		return Says("PID\tStatus\tLabel\n" + rows(l.domains[launchd.System], "-"))
	}
	target, err := launchd.ParseTarget(args[0])
	if err != nil {
		target.Domain = launchd.Domain(args[0])
	}
	jobs, exists := l.domains[target.Domain]
	job, store := jobs[target.Label], storeOf(target.Domain)
	switch {
	case !exists && strings.HasPrefix(args[0], "gui/"):
		return Fails(125)
	case !exists:
		l.mac.t.Errorf("launchctl %s %s has created that domain, and started its user's agents", verb, args[0])
		l.domains[target.Domain] = map[string]*Loaded{}
		return l.launchctl(verb, args)
	case verb == "print-disabled":
		return l.printDisabled(l.memory[store])
	case verb == "bootstrap":
		return l.bootstrap(jobs, l.memory[store], args[1])
	case verb == "print" && err != nil:
		return Says(fmt.Sprintf("%s = {\n\tsubdomains = {\n%s\t}\n\tservices = {\n%s\t}\n}\n", args[0], l.subdomains(target.Domain), rows(jobs, "0")))
	case err != nil:
		l.mac.t.Errorf("launchctl %s was given the whole domain %q", verb, args[0])
	case verb == "enable" || verb == "disable":
		if l.memory[store] == nil {
			l.memory[store] = launchd.Overrides{}
		}
		l.memory[store][target.Label] = verb == "disable"
		l.save(store, l.memory[store])
	case verb == "bootout" && job == nil:
		return Fails(3)
	case job == nil:
		return host.Answer{Code: 113, Stderr: []byte("Bad request.\nCould not find service in domain\n")}
	case verb == "print":
		return job.print(target)
	case verb == "bootout" && !job.unloads.IsZero():
		return Fails(36)
	case verb == "bootout":
		job.unloads = time.Now().Add(l.Drain)
	case verb == "kickstart":
		l.spawn(job)
	default:
		// load and unload are the racy ones, and exit 0 whatever happens.
		l.mac.t.Errorf("launchctl %s was used", verb)
		return host.Answer{Stderr: []byte("Load failed: 5: Input/output error\n")}
	}
	return host.Answer{}
}

func (l *Launchd) bootstrap(jobs map[string]*Loaded, overrides launchd.Overrides, file string) host.Answer {
	content, _ := os.ReadFile(file) // what is missing does not parse
	job, err := launchd.ParseJob(content)
	if err != nil {
		return Fails(109)
	}
	switch info, err := os.Stat(file); {
	case err != nil || info.Mode()&0o022 != 0:
		return Fails(122)
	case overrides.Disables(job.Label, job.Disabled) && l.OldWording:
		return Fails(119)
	case overrides.Disables(job.Label, job.Disabled), jobs[job.Label] != nil:
		return Fails(5)
	}
	// The keys are read afresh, so that a mistake in our model of them shows.
	doc, _ := plist.Decode(content)
	always := doc.Root["KeepAlive"] == true
	conditions, _ := doc.Root["KeepAlive"].(plist.Dict)
	jobs[job.Label] = &Loaded{
		Path: file, program: job.Program, once: doc.Root["LaunchOnlyOnce"] == true,
		restarts: always || conditions["SuccessfulExit"] == false || conditions["Crashed"] == false,
	}
	arguments, _ := doc.Root["ProgramArguments"].([]any)
	for _, argument := range arguments {
		jobs[job.Label].arguments = append(jobs[job.Label].arguments, fmt.Sprint(argument))
	}
	jobs[job.Label].interval = doc.Root["StartInterval"]
	watchesExit := conditions["SuccessfulExit"] != nil || conditions["Crashed"] != nil
	atLoad := always || watchesExit || doc.Root["RunAtLoad"] == true
	if atLoad && !l.Lazy {
		l.spawn(jobs[job.Label])
	}
	return host.Answer{}
}

func (l *Launchd) spawn(job *Loaded) {
	l.lastPID++
	job.PID, job.Runs, job.Started = l.lastPID, job.Runs+1, time.Now()
	job.Waiting, job.SpawnFailed, job.dies, job.respawns = false, false, time.Time{}, time.Time{}
	if l.Lifetime > 0 {
		job.dies = time.Now().Add(l.Lifetime)
	}
}
