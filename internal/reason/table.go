package reason

import "github.com/hostmend/hostmend/internal/finding"

// All come most telling first: whatever goes wrong, an agent also says that it has no route left.
var All = []*Reason{
	DiskFull, ReadOnly,
	of(Resource, "another program held the package manager's lock", "Keep runs apart from automatic updates").
		by("Could not get lock /var/", "Unable to acquire the dpkg", "Unable to lock the administration directory",
			"dpkg frontend lock was locked", "dpkg status database is locked", "Failed to lock apt",
			"holding the yum lock").
		or(`Could not get lock`).
		with("That is most often unattended-upgrades. If it is so every time, it hangs. Never remove the lock file."),
	of(Resource, "an earlier install was interrupted", "Run `dpkg --configure -a`").by("dpkg was interrupted"),
	of(Resource, "no repository offers it", "Check its name and version, and the repositories").
		by("Unable to locate package", "no installation candidate", "No package matching", "No match for argument",
			"No candidate version available").
		or(`Nothing to do|Version .* was not found|No package \S+ available|package\(s\) were not found`,
			`no available installation candidate`).
		with("The package's name is wrong or virtual, or the package lists are out of date."),
	of(Resource, "its dependencies cannot be installed", "Install it by hand, to see which").
		by("Held packages were changed", "held broken packages").or(`unmet dependencies`).
		with("One of them may be on hold."),
	NoFolder, NoAccount,
	of(Resource, "its source cannot be fetched", "Check the source's path, and that its server answers").
		or(`Could not retrieve (information|file metadata)|source does not exist|Could not find or access`,
			`Source .* not found|does not contain a file at|Unable to manage file|Request failed|HTTP Error \d`,
			`404 "?Not Found`),
	of(Resource|Run, "a template or a variable is wrong",
		"Correct the template, or define the variable that the log names").
		or(`undefined variable|' is undefined|has no attribute|template error|TemplateError|Jinja`,
			`failed to render|Unable to render`),
	of(Resource, "its content did not pass its own validation", "Correct the content; the file was left as it was").
		or(`failed to validate|check_cmd execution failed|Proposed content for .* failed verification`),
	of(Resource, "Ansible could not log in, or become root",
		"Check that the host answers over SSH, and the account's key and sudo rights").
		or(`Failed to connect to the host|Missing sudo password|Incorrect sudo password`,
			`Invalid/incorrect password`),
	of(Resource, "a library that its module needs is missing", "Install it for the manager's own interpreter").
		or(`Failed to import the required Python library|No module named|cannot load such file`),
	of(Resource, "its arguments are not valid", "Correct the arguments that the log names").
		or(`Unsupported parameters|missing required arguments|value of \w+ must be one of`,
			`invalid keyword argument|ValidationFailed`),
	of(Resource, "an assertion did not hold", "Read the task's condition").
		or(`Assertion failed|Failed as requested from task`),
	of(Resource, "its command was not found", "Give the command's full path, or install it first").
		or(`Could not find command|command not found|is not qualified|Failed to find required executable`),
	of(Resource, "its provider does not work on this host", "Install the provider's program first").
		or(`suitable provider|not functional on this host|State .* was not found in SLS|ProviderNotFound`),
	of(Resource, "it ran out of time", "Find what it waits for, or give it longer").
		or(`exceeded timeout|timed out|execution expired`),
	Confined, Denied, NoName, Refused,
	of(Resource, "no such service is installed", "Install its package first, or correct its name").
		or(`Could not find init script|Unit .* not found|Could not find the requested service`,
			`named service .* is not available`),
	of(Resource, "its refresh failed", "Test its settings, and leave a daemon that still runs alone until they pass").
		or(`Failed to call refresh|Could not restart|Unable to re(start|load) service|Failed to re(start|load)`),
	of(Resource, "it did not start", "Start it by hand, to see why").
		or(`Could not start|start for .* failed|Unable to start service|failed to start|and is dead`,
			`Job for \S+ failed`),
	of(Resource, "its command exited with an error", "Run the command by hand, to see why").
		or(`returned (\d+|an error)|non-zero return code|Expected process to exit with`),
	NoFile,

	of(Catalog, "a certificate has expired", "Check the clock, then renew the certificate that the log names").
		by("certificate has expired", "CRL has expired", "has expired, verify time", "is not yet valid, verify time").
		or(`(certificate|CRL) .*(has|is) expired|certificate expired`).
		with("If it is the agent's, the server's or their CA's, no run gets a catalog until it is renewed."),
	of(Catalog, "a certificate was refused",
		"Check the clock and the server's name, then have a new certificate signed").
		by("certificate verify failed", "certificate revoked", "does not match its private key",
			"does not match the agent's private key", "did not match server certificate").
		or(`certificate.*(revoked|does not match)|unknown ca`).
		with("It is revoked, from another CA, for another name, or left from before this host was rebuilt."),
	of(Catalog, "the agent has no certificate yet",
		"Sign its request on the CA: `puppetserver ca sign --certname NAME`").
		by("has not been signed yet", "no certificate found and waitforcert",
			"Couldn't fetch certificate from CA server"),
	of(Catalog, "the server refused this host", "Check the host's certificate, and the server's auth.conf").
		or(`Error 40[13] on SERVER|Forbidden request`),
	of(Catalog, "the server could not compile it", "Mend the manifest that the log names").
		by("Error 500 on SERVER", "Error 400 on SERVER", "Evaluation Error", "Could not parse for environment").
		or(`Syntax error`).with("A manifest, a module or Hiera has an error, so nothing new was applied."),
	ServerAway,

	of(Run, "its resources require each other in a circle", "Break the cycle that the log names").
		by("dependency cycle").among("Found", "catalog").or(`recursive requisite`),
	of(Run, "a resource is not valid", "Mend the resource that the log names").
		or(`Parameter .* failed|Validation of .* failed|no parameter named|Invalid (parameter|resource type)`),
	of(Run, "a resource refers to one that is not declared", "Mend the resource that the log names").
		or(`Could not find (dependency|dependent)`),
	of(Run, "a role, state file or cookbook was not found", "Check its name, and where the manager looks for it").
		or(`the (role|playbook).* (was not|could not be) found|No matching sls found|No Top file`,
			`(Cookbook|Recipe)NotFound|PreconditionFailed`),
	of(Run, "its code does not compile", "Mend the file that the log names").
		or(`Rendering SLS|Conflicting ID|NoMethodError|NameError|Syntax ?Error|YAML parsing failed`,
			`resolve module/action|conflicting action`),
	of(Run, "it ran past its runtimeout", "Find the resource that hangs").or(`execution expired`),

	PortTaken, NoMemory, NoProgram, Cycle, Dependency,
}

// The reasons that are tested against the host.
var (
	DiskFull = of(Start|Resource, "the disk is full", "Free some space").as(finding.DiskFull).
			by("No space left on device", "Disk quota exceeded").
			or(`no space left|ENOSPC|disk (is )?full|not enough space on`).
			with("A file system is out of blocks or inodes, or a quota is spent.")
	ReadOnly = of(Start|Resource, "the file system is read-only", "Find out why it is mounted read-only").
			as(finding.PermissionDenied).or(`read-only file system`).
			with("The kernel may have remounted it after a disk error, or a service's own sandbox may protect it.")
	Denied = of(Start|Resource, "access was denied",
		"Look for an immutable flag, a security policy, or a mount that squashes root").
		as(finding.PermissionDenied).
		or(`permission denied|EACCES|operation not permitted|access is denied|(must be|not) (write?|read)able`,
			`open \S+ for writing`)
	Confined = of(Start|Resource, "AppArmor or SELinux denied access",
		"Allow it in the policy, or use a path that the policy allows").
		as(finding.PermissionDenied).by(`apparmor="DENIED"`, "avc:  denied").with("No owner or mode changes that.")
	TooOpen = of(Start, "it refuses the owner or mode of a file", "Correct the owner and mode").
		as(finding.PermissionDenied).
		or(`has (invalid|wrong) (permissions|ownership)|are too open|must (not )?be owned by`,
			`group or world access|bad ownership`)
	ServerAway = of(Catalog, "the server could not be reached",
		"Check `puppet config print server`, and that the server is up").
		by("No more routes to", "Failed to open TCP connection to").among("8140", "routes", "uppet").
		or(`Connection refused|getaddrinfo|timed out|execution expired|unreachable|No route|No more routes`,
			`Error 50[234]`)
	NoFolder = of(Resource, "its folder does not exist",
		"Declare the folder too: a file's parents are not made for it").
		or(`(parent|destination) directory .* does not exist|Parent directory not present`,
			`A directory component in`)
	NoFile = of(Start|Resource, "a file that it needs does not exist", "Declare that file first").
		as(finding.ConfigRejected).
		or(`no such file|does(n't| not) exist|ENOENT|file ?not ?found`,
			`(cannot|could not) find (the |a part of the )?(file|path)`)
	NoAccount = of(Start|Resource, "its user or group does not exist",
		"Declare the account, or the package that makes it, first").
		as(finding.UserMissing).
		by("status=217/USER", "status=216/GROUP", "Failed at step USER", "Failed at step GROUP",
			"Failed to determine user").
		or(`(could not find|invalid|failed to look up) (user|group)|(user|group) \S+ is not available`,
			`cannot determine (user|group) id|(user|group) .* does not exist`)
	NoProgram = of(Start, "systemd could not run the unit's program", "Install it, or correct its path").
			as(finding.ProgramMissing).
			by("status=203/EXEC", "Failed at step EXEC", "Failed to locate executable", "Unable to locate executable").
			with("The file or its interpreter is missing, or it may not be executed.")
	NoLibrary = of(Start, "a library that it loads is not installed", "Install what is missing").
			as(finding.ProgramMissing).
			or(`No module named|cannot load such file|Can't locate \S+ in @INC|Cannot find module|NoClassDefFound`,
			`load main class`)
	NoMemory = of(Start, "it ran out of memory", "Give it more memory, or have it ask for less").
			as(finding.OutOfMemory).
			by("killed by the OOM killer", "Failed with result 'oom-kill'", "Out of memory: Killed process").
			or(`out of memory|cannot allocate memory|MemoryError|ENOMEM|bad_alloc|insufficient memory`,
			`not reserve enough space`).
		with("The limit may be its own, such as MemoryMax=, or the host's.")
	PortTaken = of(Start, "an address that it listens on is in use", "Free the address, or give the service another").
			as(finding.PortTaken).by("Address already in use", "EADDRINUSE").
			or(`address in use|port \d+ (is|was) already (in use|allocated)|only one usage of each socket address`).
			with("Another service has its port, or a leftover of its own.")
	NoAddress = of(Start, "it is told to listen on an address that this host does not have",
		"Correct the address, or bring up its interface").
		as(finding.ConfigRejected).or(`(cannot|can't) assign requested address|EADDRNOTAVAIL`).
		with("If that comes up late in a boot, start the service after network-online.target.")
	NoName = of(Start|Resource, "a host's name does not resolve", "Correct the name, or add it to DNS or /etc/hosts").
		as(finding.ConfigRejected).
		or(`getaddrinfo|(not|n't|unable to|failed to) resolve|name resolution|or service not known`,
			`host not found|no such host|unknown ?host`)
	Refused = of(Start|Resource, "a server could not be reached", "Check its name, and the network route to it").
		as(finding.DependencyFailed).or(`connection refused|ECONNREFUSED|network is unreachable|unable to connect`)
	Locked = of(Start, "it believes that another copy of it is running", "See whether another copy runs").
		as(finding.LockHeld).
		or(`(lock|pid)[ _-]?file.*\b(exists|found|locked|held)|\.(pid|lock|lck)\b.*\b(exists|locked|held)`,
			`already (be )?running|(can't|cannot|could not|couldn't|unable to|failed to) (\w+ ){0,3}lock\b`,
			`another .*\b(is|be) running|locked by`).
		with("hostmend does not remove such a lock: it may be all that keeps two servers off one set of data.")
	// Rejected is for a mistake in the text itself. Unusable only says that there was one, of whatever kind.
	Rejected = of(Start, "it rejects its configuration", "Correct its configuration").as(finding.ConfigRejected).
			or(`syntax error|pars(e|er|ing) ?(\w+ )?(error|failed|exception)|(failed|unable) to parse|error parsing`,
			`but not defined`,
			`(unknown|unrecogni[sz]ed|invalid|bad|unsupported|illegal) (\w+ )?`+
				`(directive|option|flag|keyword|parameter|setting|variable|config)`,
			`unrecognized arguments`).
		with("Its own message says what is wrong. If a manager writes the file, correct it there.")
	Unusable = of(Start, Rejected.Says, Rejected.Advice).as(finding.ConfigRejected).
			or(`(failed|unable) to (load|read) (the )?config|errors? (found )?(in|loading|reading) (the )?config`,
			`config(uration)?( file)?( \S+)? (error|(test|check) failed|is invalid|contains errors)`)
	Cycle = of(Start, "units are ordered after each other in a cycle", "Take out one After= or Before= of the cycle").
		as(finding.DependencyFailed).by("ordering cycle").
		with("systemd drops the start of one of them at each boot, and not always the same one.")
	Dependency = of(Start, "a unit that it requires failed, or a disk never came", "Fix that unit first").
			as(finding.DependencyFailed).
			by("Dependency failed for", "failed with result 'dependency'", "A dependency job for",
			"Timed out waiting for device")
)

func of(scope Scope, says, advice string) *Reason {
	return &Reason{Scope: scope, Says: says, Advice: advice}
}

func (r *Reason) as(word finding.Because) *Reason { r.Because = word; return r }
func (r *Reason) by(phrases ...string) *Reason    { r.Phrases = phrases; return r }
func (r *Reason) among(words ...string) *Reason   { r.Among = words; return r }
func (r *Reason) or(hints ...string) *Reason      { r.Hints = hints; return r }
func (r *Reason) with(detail string) *Reason      { r.Detail = detail; return r }
