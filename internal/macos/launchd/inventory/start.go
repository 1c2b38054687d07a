package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// A Start is what the files say of a job file's chances of starting.
type Start struct {
	// Obstacles keep launchd from starting the program.
	Obstacles []*Obstacle
	// AfterSpawn is what makes the program fail once launchd has started it; nil if nothing is known to.
	AfterSpawn *Obstacle
	// Guarded is a file of a job that failed to spawn, in a place that macOS guards even from root.
	Guarded string
	// Log is the end of its error log, read only if something is in the way.
	Log []string
	// ProgramErr is why its program could not be looked at.
	ProgramErr error

	programExists bool
	// isScript says that the program starts with #!.
	isScript bool
}

// first returns what a start would run into first; nil if nothing is known.
func (s Start) first() *Obstacle { return cmp.Or(cmp.Or(s.Obstacles...), s.AfterSpawn) }

// An Obstacle is one reason why a job does not start.
type Obstacle struct {
	// What completes "it cannot start: ".
	What    string
	Because finding.Because
	Fix     finding.Fix
	// Leftover marks what an uninstaller leaves behind, or an image cannot prove.
	// It is only a note for a job that nobody declared.
	Leftover bool
	// Excerpt marks a missing program in an image that holds no programs at all.
	Excerpt bool
}

var defaultPath = strings.Split(launchd.DefaultPath, ":")

// dormant reports whether launchd would not try to start a file's job anyway.
func dormant(f *File) bool {
	switch {
	case f.Declared.Wanted():
		return false
	case f.Declared.Disabled(), launchd.IsApples(f.Label):
		return true
	case len(f.Jobs) == 0:
		return f.Disabled
	}
	return !slices.ContainsFunc(f.Jobs, func(j *Job) bool {
		return j.Loaded || j.Setting() != Disabled && !f.Selective
	})
}

// ProvenToStart reports whether launchd has started the job, as far as it remembers.
// What mode bits forbid, an ACL may allow. A start from before its files changed proves nothing.
func (j *Job) ProvenToStart() bool {
	return j.Loaded && j.State() != SpawnFailed && j.Stale == nil && j.OutdatedBy == ""
}

func (r *reader) findObstacles(ctx context.Context) {
	r.processor = sync.OnceValue(func() processor { return r.askProcessor(ctx) })
	r.hasSystem = r.Live || !r.Absent("/sbin/launchd")
	files := slices.DeleteFunc(slices.Clone(r.Files), func(f *File) bool {
		return f.Rejected != nil || f.RootDirectory != ""
	})
	host.Each(files, AtOnce, func(f *File) {
		s, program := &f.Start, r.programObstacle(ctx, f)
		if dormant(f) {
			return
		}
		s.Obstacles = slices.DeleteFunc([]*Obstacle{
			program, r.accountObstacle(ctx, f, User, f.User), r.accountObstacle(ctx, f, Group, f.Group),
			r.workingFolderObstacle(f), forItsUsers(f, func(j *Job) *Obstacle { return r.userObstacle(ctx, j) }),
		}, func(o *Obstacle) bool { return o == nil })
		s.Guarded = r.guardedFile(f)
		if len(s.Obstacles) == 0 {
			s.AfterSpawn = cmp.Or(r.commandObstacle(ctx, f), r.dataObstacle(ctx, f), r.privacyInImage(ctx, f))
		}
		if s.first() != nil {
			s.Log = r.LogEnd(f.Job, f.Owner.UID, time.Time{})
		}
		for _, j := range f.Jobs {
			if j.hasFailed() {
				r.sharpenCause(ctx, j)
			}
		}
	})
	if !r.hasSystem {
		r.allowForAnExcerpt(files)
	}
}

// sharpenCause puts what a failed job's files show in place of what its log says, which is less exact.
func (r *reader) sharpenCause(ctx context.Context, j *Job) {
	o, was := j.File.Start.first(), j.Failure
	ran := j.Spawn.Refusal == "" // no grant to the program helps where launchd itself was refused
	seen := o != nil
	if !seen && ran && (!was.Stands() || was.Because == finding.PermissionDenied) {
		o = r.privacyObstacle(ctx, j.File, was.Log)
	}
	if o != nil {
		j.Failure = failure.Cause{
			Because: cmp.Or(o.Because, finding.UnknownCause), Clause: o.What, Advice: o.Fix,
			Untested: !seen, Changes: was.Changes, Log: was.Log, Said: was.Said,
		}
	}
}

// guardedFile returns what launchd may have been kept from opening for a job; "" if nothing.
func (r *reader) guardedFile(f *File) string {
	if !slices.ContainsFunc(f.Jobs, func(j *Job) bool { return j.State() == SpawnFailed }) {
		return ""
	}
	for _, file := range append([]string{f.Program, f.WorkingDirectory}, f.Logs...) {
		if path.IsAbs(file) && errors.Is(r.MayOpen(file), ErrNeedsConsent) {
			return file
		}
	}
	return ""
}

// allowForAnExcerpt is for an image that may hold little more than job files. What
// it lacks then says nothing of the Mac.
func (r *reader) allowForAnExcerpt(files []*File) {
	r.Gaps.Skip("Apple's programs",
		"this image has no System volume, so programs in /bin, /usr/bin and the like are taken to exist")
	if slices.ContainsFunc(files, func(f *File) bool { return f.Start.programExists }) || r.holdsPrograms() {
		return
	}
	excerpt := false
	for _, f := range files {
		s, folder := &f.Start, path.Dir(f.Program)
		if s.AfterSpawn != nil && s.AfterSpawn.Leftover {
			s.AfterSpawn = nil
		}
		if len(s.Obstacles) == 0 || !s.Obstacles[0].Leftover {
			continue
		}
		if r.Absent(folder) || isStock(folder) {
			s.Obstacles[0].Excerpt, excerpt = true, true
			if s.Obstacles = s.Obstacles[:1]; !f.Declared.Wanted() {
				s.Obstacles = nil
			}
		}
	}
	if excerpt {
		r.Gaps.Skip("programs", "this image holds job files but none of their programs")
	}
}

// holdsPrograms reports whether an image has anything where a Mac's own software is installed.
func (r *reader) holdsPrograms() bool {
	return slices.ContainsFunc([]string{"/Applications", "/usr/local/bin", "/usr/local/sbin", "/usr/local/libexec"}, func(folder string) bool {
		entries, _ := r.Host.Files.ReadDir(r.Host.System(folder)) // what cannot be seen proves nothing
		return len(entries) > 0
	})
}

// Edit is the advice to correct the file.
func (f *File) Edit(detail string) finding.Fix {
	return finding.Advice("Correct "+f.Path, detail)
}

func (r *reader) programObstacle(ctx context.Context, f *File) *Obstacle {
	if f.Program == "" {
		return nil // a BundleProgram
	}
	if expanded := f.Globbed && f.OnPath && r.System.Store.Legacy; expanded && strings.ContainsAny(f.Program, "~*?[{") {
		return nil // a pattern, which launchd expands as it starts the job
	}
	program, info, err := r.findProgram(f, f.Program)
	f.Start.programExists = err == nil
	unexpanded := strings.HasPrefix(f.Program, "~") || strings.HasPrefix(f.Program, "$")
	o := &Obstacle{Because: finding.ProgramMissing}
	switch {
	case err != nil && r.holdsArguments(f):
		o.What = fmt.Sprintf("its program and arguments are in one string (%s), and launchd uses no shell",
			f.ShownProgram)
		o.Fix = f.Edit("Give the program and each argument a <string> of its own in ProgramArguments.")
	case unexpanded || !f.OnPath && !path.IsAbs(f.Program):
		o.What = fmt.Sprintf("its program %s is not a full path", f.ShownProgram)
		o.Fix = f.Edit("Write the whole path: launchd expands neither ~ nor variables.")
	case IsMissing(err):
		return r.missingProgram(f, program)
	case err != nil:
		f.Start.ProgramErr = fmt.Errorf("its program %s cannot be looked at: %w", f.ShownProgram, host.Cause(err))
		return nil
	case info.IsDir():
		o.What = fmt.Sprintf("its program %s is a folder", f.Program)
		o.Fix = f.Edit("Name the executable itself; that of an app is in Contents/MacOS.")
	case info.Mode()&0o111 == 0 && hasModes(info):
		o.What, o.Because = fmt.Sprintf("its program %s is not executable (mode %04o)",
			f.Program, info.Mode().Perm()), finding.PermissionDenied
		o.Fix = finding.Advice("Make the program executable", "Correct the package or the manifest too.").
			WithSnippet("sh", quote.Shell("chmod", "a+x", program))
	default:
		return r.contentObstacle(ctx, f, program)
	}
	return o
}

func (r *reader) missingProgram(f *File, program string) *Obstacle {
	o := &Obstacle{
		What:    fmt.Sprintf("its program %s does not exist", f.ShownProgram),
		Because: finding.ProgramMissing, Leftover: true,
		Fix: finding.Advice("Install the program, or remove the job",
			"If the software was removed, "+f.Path+" is a leftover. Otherwise install it again, or correct the path."),
	}
	if f.BareName() {
		o.What = fmt.Sprintf("its program %s is not in %s", f.ShownProgram, strings.Join(defaultPath, ", "))
		if found := r.installedAt(f, f.Program); found != "" && !r.mayBeApples(f.Program) {
			o.What, o.Leftover = o.What+", but is "+found, false
			o.Fix = f.Edit("Write the program as " + found + ": launchd does not look for it on the job's own PATH.")
			return o
		}
	}
	if !r.shouldHold(program) {
		return nil
	}
	return o
}

func hasModes(info fs.FileInfo) bool { _, ok := host.OwnerOf(info); return ok }

func (r *reader) findProgram(f *File, name string) (program string, info fs.FileInfo, err error) {
	candidates := []string{name}
	if f.OnPath && !strings.Contains(name, "/") {
		candidates = nil
		for _, folder := range defaultPath {
			candidates = append(candidates, path.Join(folder, name))
		}
	} else if !path.IsAbs(name) {
		candidates[0] = path.Join("/", f.WorkingDirectory, name)
	}
	for _, program = range candidates {
		if info, err = r.Host.Files.Stat(program); !IsMissing(err) {
			break
		}
	}
	return program, info, err
}

// holdsArguments tells "/bin/app --flag" from "/Library/Application Support/app".
func (r *reader) holdsArguments(f *File) bool {
	first, rest, found := strings.Cut(f.Program, " ")
	if !found {
		return false
	}
	_, info, err := r.findProgram(f, first)
	return err == nil && info.Mode().IsRegular() || option().MatchString(" "+rest)
}

var option = lazy.Regexp(` --?\w`)

func withinAny(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return host.Within(name, folder) })
}

// shouldHold reports whether a path's absence means anything. An image lacks
// what is on other volumes, which since 10.15 includes Apple's own programs.
func (r *reader) shouldHold(name string) bool {
	switch {
	case r.Live:
		return true
	case withinAny(name, "/Volumes", "/Network", "/nix"):
		return false
	}
	return r.hasSystem || !withinAny(name, "/System", "/usr/libexec", "/dev") && !withinAny(name, defaultPath...)
}

// contentObstacle reads the start of the program, for its interpreter or its processors.
func (r *reader) contentObstacle(ctx context.Context, f *File, program string) *Obstacle {
	o, head := &Obstacle{Because: finding.ProgramMissing}, r.Head(ctx, program, 512)
	if shebang := daemon.ParseShebang([]byte(head)); len(shebang) > 0 {
		f.Start.isScript = true
		interpreter := shebang[0]
		switch _, rest, _ := strings.Cut(head, interpreter); {
		case strings.HasPrefix(rest, "\r"): // to the kernel it is part of the name
			o.What = "the first line of its program " + f.Program +
				" has a Windows line end, and so names no interpreter"
			o.Fix = finding.Advice("Save the script with Unix line ends", "Correct its package or template too.")
		case path.IsAbs(interpreter) && r.Absent(interpreter) && r.shouldHold(interpreter):
			o.What, o.Leftover = "its program "+f.Program+" needs "+interpreter+", which does not exist", true
			o.Fix = finding.Advice("Install the interpreter", "Or correct the first line of "+f.Program+".")
		default:
			return nil
		}
		return o
	}
	built := architectures([]byte(head))
	if len(built) == 0 || slices.ContainsFunc(built, r.canRun) {
		return nil
	}
	o.What = fmt.Sprintf("its program %s is built for %s, which this Mac cannot run",
		f.Program, strings.Join(built, " and "))
	o.Fix = finding.Advice("Install a build for this Mac",
		"launchctl reports this as error 5, which no override causes.")
	if slices.Contains(built, intel) {
		o.What += " without Rosetta"
		o.Fix = finding.Advice("Install Rosetta, or a native build", "A macOS update can remove Rosetta.").
			WithSnippet("sh", "softwareupdate --install-rosetta")
	}
	return o
}

// accountObstacle applies to daemons: an agent runs as its user, whatever it says.
func (r *reader) accountObstacle(ctx context.Context, f *File, kind Kind, name string) *Obstacle {
	if name == "" || f.Agent || !r.Accounts.Find(ctx, kind, name).Unknown {
		return nil
	}
	return &Obstacle{
		What: fmt.Sprintf("there is no %s %s", kind, name), Because: finding.UserMissing,
		Fix:      finding.Advice(fmt.Sprintf("Create the %s %s", kind, name), "Or correct the name in "+f.Path+"."),
		Leftover: !r.Live, // it may come from a directory server
	}
}
