package daemon

// A Match says whether a process is a service's daemon.
type Match int

// The matches, from no to yes.
const (
	Stranger  Match = iota // it is not; where a pidfile names it, that is proven
	Latecomer              // it started after its pidfile was written, and only the clock says so
	Doubtful               // it seems not to be, but the signs are not conclusive
	Lookalike              // it runs the program for some other purpose
	Unproven               // nothing shows whether it is
	Hidden                 // its executable cannot be read, and nothing else speaks for it
	Launcher               // it is about to become the daemon, or to start it
	Likely                 // its name, its place or its pidfile says so
	Sure                   // its executable, or its interpreter's argument, is the program
)

// A Sign is what decided whether a process is a daemon.
type Sign struct {
	Match Match
	// Says gives it in words that follow "PID 812 is": "a one-off run under cron".
	Says string
}

// An occasion is how a process has come to be looked at.
type occasion int

const (
	always occasion = iota
	// searched is for one that runs the program, with no pidfile to go by.
	searched
	// named is for one that the service's pidfile names.
	named
)

// signs decide which process is a daemon. The first that holds does.
//
// A name that does not match proves nothing: the process may be a launcher, or what the
// daemon has become. So only a process that cannot be the one that the pidfile's writer
// meant is a Stranger to it.
var signs = []struct {
	occasion
	Match
	says  string
	holds func(*candidate) bool
}{
	{always, Stranger, "a kernel thread", func(c *candidate) bool { return c.Kernel }},
	{always, Stranger, "a zombie", func(c *candidate) bool { return c.Zombie }},
	{named, Stranger, "in a container, and started after the file was last written", func(c *candidate) bool { return c.inContainer() && c.late() }},

	{searched, Sure, "the process that {parent} supervises for the service",
		func(c *candidate) bool { return c.supervised }},

	// It may run the program, but is there for something else.
	{searched, Lookalike, "an agent's run, which holds the run lock", func(c *candidate) bool { return c.HoldsRunLock }},
	{searched, Lookalike, "a one-off run under {parent}", func(c *candidate) bool { return c.under(schedulers) }},
	{searched, Lookalike, "a one-off run in somebody's login", func(c *candidate) bool { return c.under(logins) }},
	{searched, Lookalike, "an instance that {parent} runs", func(c *candidate) bool { return c.under(supervisors) }},
	{searched, Lookalike, "a one-off run on a terminal", func(c *candidate) bool { return c.Terminal && c.Parent != 1 }},
	{searched, Lookalike, "a one-off run", func(c *candidate) bool { return c.given(onceOptions...) }},
	{searched, Lookalike, "running another of its subcommands", (*candidate).lacksSubcommand},
	{searched, Lookalike, "in a container", (*candidate).inContainer},
	{searched, Lookalike, "a private copy that user {uid} runs", (*candidate).anotherUsers},
	{searched, Lookalike, "{other}", func(c *candidate) bool { return c.Other != "" }},
	{searched, Lookalike, "another instance, with folders of its own", func(c *candidate) bool { return c.svc.Java.hasOtherPaths(c.Process) }},

	// It runs the program.
	{always, Sure, "{program} itself", (*candidate).isProgram},
	{always, Sure, "the interpreter of {program}", func(c *candidate) bool { return c.interprets }},
	{always, Sure, "a JVM with the property that the script searches for", (*candidate).hasProperty},
	{always, Likely, "a JVM that runs the service's jar or main class", (*candidate).hasMark},
	{always, Likely, "a JVM that runs from the service's folder", func(c *candidate) bool { return c.svc.Java.runsFromHome(c.Process) }},
	{always, Likely, "the command that {program} hands over to", func(c *candidate) bool { return c.prog.launches.became(c.Process) }},
	{always, Likely, "an earlier version of {program}", func(c *candidate) bool { return c.titleIsProgram && !c.exeIsProgram }},
	{always, Likely, "named like {program}", func(c *candidate) bool { return c.hasItsName() && (c.ExeDenied || c.retitledInterpreter()) }},

	// It is something that a pidfile may rightly name.
	{named, Likely, "what the script runs to get {program}", func(c *candidate) bool { return c.runsVia }},
	{named, Likely, "in the service's unit", func(c *candidate) bool { return c.InUnit }},
	{named, Likely, "a wrapper with {program} running below it", func(c *candidate) bool { return c.aboveDaemon && (c.isGivenProgram() || c.inTime()) }},
	{named, Likely, "a subshell of the init script that keeps running",
		func(c *candidate) bool { return c.svc.IsSubshell(c.Process) }},
	{named, Likely, "the holder of the file", func(c *candidate) bool { return c.Pidfile.Held }},
	{named, Launcher, "a launcher that has been given {program}", func(c *candidate) bool { return c.svc.Launches(c.Process) }},

	// Nothing says which program it should be, or only that it is a JVM.
	{named, Stranger, "not its JVM, and started after the file was last written", func(c *candidate) bool { return c.svc.Java.Identifies() && c.lateAndUnrelated() }},
	{named, Latecomer, "no JVM, and started after the file was last written", func(c *candidate) bool { return c.svc.Java.Likely && !c.svc.Guessed && c.lateAndUnrelated() }},
	{named, Likely, "named like the file", func(c *candidate) bool { return c.programUnknown() && c.mentionsPidfile() }},
	{named, Stranger, "run by user {uid}, and started after the file was last written",
		func(c *candidate) bool { return c.programUnknown() && c.wrongOwner() && c.surelyLate() }},
	{named, Latecomer, "a process that started after the file was last written", func(c *candidate) bool { return c.programUnknown() && c.lateAndUnrelated() }},
	{named, Doubtful, "run by user {uid}, and not by the service's account",
		func(c *candidate) bool { return c.programUnknown() && c.wrongOwner() }},
	{named, Doubtful, "a process that started after the file was last written", func(c *candidate) bool { return c.programUnknown() && c.surelyLate() }},
	{named, Likely, "taken on trust: nothing says which program it should be", (*candidate).programUnknown},

	// It could be the program under another name.
	{named, Doubtful, "run by user {uid}, and not by the service's account",
		func(c *candidate) bool { return c.wrongOwner() && c.inDoubt() }},
	{always, Hidden, "a process whose executable cannot be read", func(c *candidate) bool { return c.ExeDenied }},
	{named, Likely, "what {program} may launch, and named like the service", func(c *candidate) bool { return c.resembles() && c.mentionsPidfile() }},
	{named, Likely, "what {program} may become, and started just before the file was written",
		func(c *candidate) bool { return (c.resembles() || c.inProgram || c.namesake()) && c.inTime() }},
	{named, Latecomer, "a process that started after the file was last written", func(c *candidate) bool { return c.onlyComputed() && c.lateAndUnrelated() }},
	{always, Unproven, "something that {program} may have launched", (*candidate).resembles},

	// It is something else.
	{named, Doubtful, "a process that started after the file was last written", func(c *candidate) bool { return c.inDoubt() && c.surelyLate() }},
	{named, Unproven, "possibly {program}, but nothing proves it", (*candidate).inDoubt},
	{named, Stranger, "a process that started after the file was last written", (*candidate).late},
	{named, Stranger, "run by user {uid}, and not by the service's account", (*candidate).wrongOwner},
	{named, Stranger, "the system's first process", func(c *candidate) bool { return c.PID == 1 }},
	{named, Unproven, "not {program}, but it was already running when the file was written",
		func(*candidate) bool { return true }},
	{always, Doubtful, "another program of the same name", (*candidate).namesake},
}

// sign returns the first that holds of c.
func (c *candidate) sign() (match Match, says string) {
	for _, s := range signs {
		if (s.occasion == always || s.occasion == c.occasion) && s.holds(c) {
			return s.Match, s.says
		}
	}
	return Stranger, "another program"
}
