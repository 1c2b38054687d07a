package launchd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// An obstacle is one reason why a job does not start.
type obstacle struct {
	// what completes "it cannot start: ".
	what    string
	because finding.Because
	fix     finding.Fix
	// leftover marks what an uninstaller leaves behind, or an image cannot prove.
	// It is only a note for a job that nobody declared.
	leftover bool
	// excerpt marks a missing program in an image that holds no programs at all.
	excerpt bool
}

var defaultPath = strings.Split(launchd.DefaultPath, ":")

// dormant reports whether launchd would not try to start a file's job anyway.
func dormant(f *inventory.File) bool {
	switch {
	case f.Declared.Wanted():
		return false
	case f.Declared.Disabled(), launchd.IsApples(f.Label):
		return true
	case len(f.Jobs) == 0:
		return f.Disabled
	}
	return !slices.ContainsFunc(f.Jobs, func(j *inventory.Job) bool {
		return j.Loaded || j.Setting() != inventory.Disabled && !f.Selective
	})
}

func hasProcess(j *inventory.Job) bool { return j.PID > 0 }

// provenToStart reports whether launchd has started the job, as far as it remembers.
// What mode bits forbid, an ACL may allow. A start from before its files changed proves nothing.
func provenToStart(j *inventory.Job) bool {
	return j.Loaded && j.State() != inventory.SpawnFailed && j.Stale == nil && j.OutdatedBy == ""
}

func (c *collector) findObstacles(ctx context.Context) {
	for _, f := range c.Files {
		c.starts[f] = &start{}
	}
	files := slices.DeleteFunc(slices.Clone(c.Files), func(f *inventory.File) bool { return f.Rejected != nil || f.RootDirectory != "" })
	host.Each(files, inventory.AtOnce, func(f *inventory.File) {
		s, program := c.starts[f], c.programObstacles(ctx, f)
		if dormant(f) {
			return
		}
		if s.obstacles = slices.Concat(program, c.accountObstacles(ctx, f), c.folderObstacles(ctx, f)); len(s.obstacles) == 0 {
			s.afterSpawn, s.denied = cmp.Or(c.commandObstacle(ctx, f), c.dataObstacle(ctx, f)), c.privacyObstacle(ctx, f)
		}
		if !c.Live { // where no job has failed, the finding is the file's
			s.afterSpawn = cmp.Or(s.afterSpawn, s.denied)
		}
		s.guarded = c.guardedFile(f)
		if len(s.obstacles) > 0 || s.afterSpawn != nil {
			s.log = c.LogEnd(f.Job, f.Owner.UID, time.Time{})
		}
	})
	if !c.hasSystem {
		c.allowForAnExcerpt(files)
	}
}

// guardedFile returns what launchd may have been kept from opening for a job; "" if nothing.
func (c *collector) guardedFile(f *inventory.File) string {
	if !slices.ContainsFunc(f.Jobs, func(j *inventory.Job) bool { return j.State() == inventory.SpawnFailed }) {
		return ""
	}
	for _, file := range append([]string{f.Program, f.WorkingDirectory}, f.Logs...) {
		if path.IsAbs(file) && errors.Is(c.MayOpen(file), inventory.ErrNeedsConsent) {
			return file
		}
	}
	return ""
}

// allowForAnExcerpt is for an image that may hold little more than job files. What
// it lacks then says nothing of the Mac.
func (c *collector) allowForAnExcerpt(files []*inventory.File) {
	c.skipped["Apple's programs"] = "this image has no System volume, so programs in /bin, /usr/bin and the like are taken to exist"
	if slices.ContainsFunc(files, func(f *inventory.File) bool { return c.starts[f].programExists }) || c.holdsPrograms() {
		return
	}
	for _, f := range files {
		s, folder := c.starts[f], path.Dir(f.Program)
		if s.afterSpawn != nil && s.afterSpawn.leftover {
			s.afterSpawn = nil
		}
		if len(s.obstacles) == 0 || !s.obstacles[0].leftover {
			continue
		}
		if c.Absent(folder) || isStock(folder) {
			c.skipped["programs"] = "this image holds job files but none of their programs"
			s.obstacles[0].excerpt = true
			if s.obstacles = s.obstacles[:1]; !f.Declared.Wanted() {
				s.obstacles = nil
			}
		}
	}
}

// holdsPrograms reports whether an image has anything where a Mac's own software is installed.
func (c *collector) holdsPrograms() bool {
	return slices.ContainsFunc([]string{"/Applications", "/usr/local/bin", "/usr/local/sbin", "/usr/local/libexec"}, func(folder string) bool {
		entries, _ := c.Host.Files.ReadDir(c.Host.System(folder)) // what cannot be seen proves nothing
		return len(entries) > 0
	})
}

func edit(f *inventory.File, detail string) finding.Fix {
	return finding.Advice("Correct "+f.Path, detail)
}

func (c *collector) programObstacles(ctx context.Context, f *inventory.File) []obstacle {
	if f.Program == "" {
		return nil // a BundleProgram
	}
	if expanded := f.Globbed && f.OnPath && c.System.Store.Legacy; expanded && strings.ContainsAny(f.Program, "~*?[{") {
		return nil // a pattern, which launchd expands as it starts the job
	}
	program, info, err := c.findProgram(f, f.Program)
	c.starts[f].programExists = err == nil
	unexpanded := strings.HasPrefix(f.Program, "~") || strings.HasPrefix(f.Program, "$")
	o := obstacle{because: finding.ProgramMissing}
	switch {
	case err != nil && c.holdsArguments(f):
		o.what = fmt.Sprintf("its program and arguments are in one string (%s), and launchd uses no shell", f.ShownProgram)
		o.fix = edit(f, "Give the program and each argument a <string> of its own in ProgramArguments.")
	case unexpanded || !f.OnPath && !path.IsAbs(f.Program):
		o.what = fmt.Sprintf("its program %s is not a full path", f.ShownProgram)
		o.fix = edit(f, "Write the whole path: launchd expands neither ~ nor variables.")
	case inventory.IsMissing(err):
		return c.missingProgram(f, program)
	case err != nil:
		c.starts[f].programErr = fmt.Errorf("its program %s cannot be looked at: %w", f.ShownProgram, host.Cause(err))
		return nil
	case info.IsDir():
		o.what = fmt.Sprintf("its program %s is a folder", f.Program)
		o.fix = edit(f, "Name the executable itself; that of an app is in Contents/MacOS.")
	case info.Mode()&0o111 == 0 && hasModes(info):
		o.what, o.because = fmt.Sprintf("its program %s is not executable (mode %04o)", f.Program, info.Mode().Perm()), finding.PermissionDenied
		o.fix = finding.Advice("Make the program executable", "Correct the package or the manifest too.").
			WithSnippet("sh", quote.Shell("chmod", "a+x", program))
	default:
		return c.contentObstacles(ctx, f, program)
	}
	return []obstacle{o}
}

func (c *collector) missingProgram(f *inventory.File, program string) []obstacle {
	o := obstacle{
		what: fmt.Sprintf("its program %s does not exist", f.ShownProgram), because: finding.ProgramMissing, leftover: true,
		fix: finding.Advice("Install the program, or remove the job",
			"If the software was removed, "+f.Path+" is a leftover. Otherwise install it again, or correct the path."),
	}
	if f.BareName() {
		o.what = fmt.Sprintf("its program %s is not in %s", f.ShownProgram, strings.Join(defaultPath, ", "))
		if found := c.installedAt(f, f.Program); found != "" && !c.mayBeApples(f.Program) {
			o.what, o.leftover = o.what+", but is "+found, false
			o.fix = edit(f, "Write the program as "+found+": launchd does not look for it on the job's own PATH.")
			return []obstacle{o}
		}
	}
	if !c.shouldHold(program) {
		return nil
	}
	return []obstacle{o}
}

func hasModes(info fs.FileInfo) bool { _, ok := host.OwnerOf(info); return ok }

func (c *collector) findProgram(f *inventory.File, name string) (program string, info fs.FileInfo, err error) {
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
		if info, err = c.Host.Files.Stat(program); !inventory.IsMissing(err) {
			break
		}
	}
	return program, info, err
}

// holdsArguments tells "/bin/app --flag" from "/Library/Application Support/app".
func (c *collector) holdsArguments(f *inventory.File) bool {
	first, rest, found := strings.Cut(f.Program, " ")
	if !found {
		return false
	}
	_, info, err := c.findProgram(f, first)
	return err == nil && info.Mode().IsRegular() || option.MatchString(" "+rest)
}

var option = regexp.MustCompile(` --?\w`)

func withinAny(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return host.Within(name, folder) })
}

// shouldHold reports whether a path's absence means anything. An image lacks
// what is on other volumes, which since 10.15 includes Apple's own programs.
func (c *collector) shouldHold(name string) bool {
	switch {
	case c.Live:
		return true
	case withinAny(name, "/Volumes", "/Network", "/nix"):
		return false
	}
	return c.hasSystem || !withinAny(name, "/System", "/usr/libexec", "/dev") && !withinAny(name, defaultPath...)
}

// contentObstacles reads the start of the program, for its interpreter or its processors.
func (c *collector) contentObstacles(ctx context.Context, f *inventory.File, program string) []obstacle {
	head := c.Head(ctx, program, 512)
	if shebang := daemon.ParseShebang([]byte(head)); len(shebang) > 0 {
		c.starts[f].isScript = true
		interpreter := shebang[0]
		if _, rest, _ := strings.Cut(head, interpreter); strings.HasPrefix(rest, "\r") { // to the kernel it is part of the name
			return []obstacle{{
				what: fmt.Sprintf("the first line of its program %s has a Windows line end, and so names no interpreter", f.Program),
				fix:  finding.Advice("Save the script with Unix line ends", "Correct its package or template too."), because: finding.ProgramMissing,
			}}
		}
		if !path.IsAbs(interpreter) || !c.Absent(interpreter) || !c.shouldHold(interpreter) {
			return nil
		}
		return []obstacle{{
			what: fmt.Sprintf("its program %s needs %s, which does not exist", f.Program, interpreter), leftover: true,
			fix: finding.Advice("Install the interpreter", "Or correct the first line of "+f.Program+"."), because: finding.ProgramMissing,
		}}
	}
	built := architectures([]byte(head))
	if len(built) == 0 || slices.ContainsFunc(built, c.processor().runs) {
		return nil
	}
	fix := finding.Advice("Install a build for this Mac", "launchctl reports this as error 5, which no override causes.")
	what := fmt.Sprintf("its program %s is built for %s, which this Mac cannot run", f.Program, strings.Join(built, " and "))
	if slices.Contains(built, intel) {
		what += " without Rosetta"
		fix = finding.Advice("Install Rosetta, or a native build", "A macOS update can remove Rosetta.").
			WithSnippet("sh", "softwareupdate --install-rosetta")
	}
	return []obstacle{{what: what, because: finding.ProgramMissing, fix: fix}}
}

// accountObstacles applies to daemons: an agent runs as its user, whatever it says.
func (c *collector) accountObstacles(ctx context.Context, f *inventory.File) (obstacles []obstacle) {
	check := func(kind inventory.Kind, name string) {
		if name != "" && !f.Agent && c.Accounts.Find(ctx, kind, name).Unknown {
			obstacles = append(obstacles, obstacle{
				what: fmt.Sprintf("there is no %s %s", kind, name), because: finding.UserMissing,
				fix:      finding.Advice(fmt.Sprintf("Create the %s %s", kind, name), "Or correct the name in "+f.Path+"."),
				leftover: !c.Live, // it may come from a directory server
			})
		}
	}
	check(inventory.User, f.User)
	check(inventory.Group, f.Group)
	return obstacles
}
