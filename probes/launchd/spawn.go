package launchd

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// An obstacle is one reason why launchd cannot start a job's program.
type obstacle struct {
	// what completes "it cannot start: ".
	what string
	fix  finding.Fix
	// leftover marks what an uninstaller leaves behind, or an image cannot prove.
	// It is only a note for a job that nobody declared.
	leftover bool
	// excerpt marks a missing program in an image that holds no programs at all.
	excerpt bool
}

// standardPath is _PATH_STDPATH, on which launchd looks for a bare name.
var standardPath = []string{"/usr/bin", "/bin", "/usr/sbin", "/sbin"}

func (f *jobFile) bareName() bool { return f.OnPath && !strings.Contains(f.Program, "/") }

// shownProgram leaves out whatever may be arguments, unless the program is known to exist.
func (f *jobFile) shownProgram() string {
	if words := strings.Fields(f.Program); len(words) > 1 && !f.programExists {
		return words[0] + " …"
	}
	return f.Program
}

// dormant reports whether launchd would not try to start a file's job anyway.
func (f *jobFile) dormant() bool {
	if f.wish.wanted() {
		return false
	}
	off := func(j *job) bool { return (j.setting() == disabled || f.Selective) && !j.isLoaded }
	return f.wish.disabled() || launchd.IsApples(f.Label) || len(f.jobs) == 0 && f.Disabled ||
		len(f.jobs) > 0 && !slices.ContainsFunc(f.jobs, func(j *job) bool { return !off(j) })
}

// provenToStart reports whether launchd has started the job, as far as it remembers.
// What mode bits forbid, an ACL may allow.
func (j *job) provenToStart() bool {
	return j.isLoaded && (j.listed.PID > 0 || j.listed.Status != int(launchd.CannotSpawn))
}

func (c *collector) findObstacles(ctx context.Context) {
	files := slices.DeleteFunc(slices.Clone(c.files), func(f *jobFile) bool { return f.rejected != nil || f.RootDirectory != "" })
	processor := c.processor(ctx)
	host.Each(files, atOnce, func(f *jobFile) {
		program := c.programObstacles(ctx, f, processor)
		if !f.dormant() {
			f.obstacles = slices.Concat(program, c.accountObstacles(ctx, f), c.folderObstacles(ctx, f))
		}
	})

	// An image may hold little more than job files. What it lacks then says nothing of the Mac.
	if c.live || !c.absent("/sbin/launchd") {
		return
	}
	c.gaps.Skip("Apple's programs", "this image has no System volume, so programs in /bin, /usr/bin and the like are taken to exist")
	if slices.ContainsFunc(files, func(f *jobFile) bool { return f.programExists }) || c.holdsPrograms() {
		return
	}
	unproven := false
	for _, f := range files {
		if len(f.obstacles) > 0 && f.obstacles[0].leftover && (c.absent(path.Dir(f.Program)) || isStock(path.Dir(f.Program))) {
			unproven, f.obstacles[0].excerpt = true, true
			if f.obstacles = f.obstacles[:1]; !f.wish.wanted() {
				f.obstacles = nil
			}
		}
	}
	if unproven {
		c.gaps.Skip("programs", "this image holds job files but none of their programs")
	}
}

// holdsPrograms reports whether an image has anything where a Mac's own software is installed.
func (c *collector) holdsPrograms() bool {
	return slices.ContainsFunc([]string{"/Applications", "/usr/local/bin", "/usr/local/sbin", "/usr/local/libexec"}, func(folder string) bool {
		entries, _ := c.host.Files.ReadDir(c.wellKnown(folder)) // what cannot be seen proves nothing
		return len(entries) > 0
	})
}

func edit(f *jobFile, detail string) finding.Fix { return finding.Advice("Correct "+f.path, detail) }

func (c *collector) programObstacles(ctx context.Context, f *jobFile, processor func() processor) []obstacle {
	if f.Program == "" {
		return nil // a BundleProgram
	}
	if f.Globbed && f.OnPath && c.system.store.Legacy && strings.ContainsAny(f.Program, "~*?[{") {
		return nil // a pattern, which launchd expands as it starts the job
	}
	program, info, err := c.findProgram(f, f.Program)
	f.programExists = err == nil
	switch {
	case err != nil && c.holdsArguments(f):
		return []obstacle{{
			what: fmt.Sprintf("its program and arguments are in one string (%s), and launchd uses no shell", f.shownProgram()),
			fix:  edit(f, "Give the program and each argument a <string> of its own in ProgramArguments."),
		}}
	case strings.HasPrefix(f.Program, "~") || strings.HasPrefix(f.Program, "$") || !f.OnPath && !path.IsAbs(f.Program):
		return []obstacle{{
			what: fmt.Sprintf("its program %s is not a full path", f.shownProgram()),
			fix:  edit(f, "Write the whole path: launchd expands neither ~ nor variables."),
		}}
	case isMissing(err) && c.shouldHold(program):
		where := "does not exist"
		if f.bareName() {
			where = "is not in " + strings.Join(standardPath, ", ")
		}
		return []obstacle{{
			what: fmt.Sprintf("its program %s %s", f.shownProgram(), where), leftover: true,
			fix: finding.Advice("Install the program, or remove the job",
				"If the software was removed, "+f.path+" is a leftover. Otherwise install it again, or correct the path."),
		}}
	case isMissing(err):
		return nil
	case err != nil:
		f.programErr = fmt.Errorf("its program %s cannot be looked at: %w", f.shownProgram(), host.Cause(err))
		return nil
	case info.IsDir():
		return []obstacle{{
			what: fmt.Sprintf("its program %s is a folder", f.Program),
			fix:  edit(f, "Name the executable itself; that of an app is in Contents/MacOS."),
		}}
	case info.Mode()&0o111 == 0 && hasModes(info):
		return []obstacle{{
			what: fmt.Sprintf("its program %s is not executable (mode %04o)", f.Program, info.Mode().Perm()),
			fix: finding.Advice("Make the program executable", "Correct the package or the File resource too.").
				WithSnippet("sh", quote.Shell("chmod", "a+x", program)),
		}}
	}
	return c.contentObstacles(ctx, f, program, processor)
}

func hasModes(info fs.FileInfo) bool { _, ok := host.OwnerOf(info); return ok }

func (c *collector) findProgram(f *jobFile, name string) (program string, info fs.FileInfo, err error) {
	candidates := []string{name}
	if f.OnPath && !strings.Contains(name, "/") {
		candidates = nil
		for _, folder := range standardPath {
			candidates = append(candidates, path.Join(folder, name))
		}
	} else if !path.IsAbs(name) {
		candidates[0] = path.Join("/", f.WorkingDirectory, name)
	}
	for _, program = range candidates {
		if info, err = c.host.Files.Stat(c.locate(program)); !isMissing(err) {
			break
		}
	}
	return program, info, err
}

// holdsArguments tells "/bin/app --flag" from "/Library/Application Support/app".
func (c *collector) holdsArguments(f *jobFile) bool {
	first, rest, found := strings.Cut(f.Program, " ")
	if !found {
		return false
	}
	_, info, err := c.findProgram(f, first)
	return err == nil && info.Mode().IsRegular() || option.MatchString(" "+rest)
}

var option = regexp.MustCompile(` --?\w`)

// shouldHold reports whether a path's absence means anything. An image lacks
// what is on other volumes, which since 10.15 includes Apple's own programs.
func (c *collector) shouldHold(name string) bool {
	elsewhere := slices.ContainsFunc(append([]string{"/System", "/usr/libexec", "/Volumes", "/Network", "/dev"}, standardPath...),
		func(top string) bool { return host.Within(name, top) })
	return c.live || !elsewhere || !c.absent("/sbin/launchd") && !host.Within(name, "/Volumes") && !host.Within(name, "/Network")
}

// contentObstacles reads the start of the program, for its interpreter or its processors.
func (c *collector) contentObstacles(ctx context.Context, f *jobFile, program string, processor func() processor) []obstacle {
	head, err := inspect(ctx, c.host, c.locate(program), func(file host.File) ([]byte, error) {
		return io.ReadAll(io.LimitReader(file, 512))
	})
	if err != nil {
		return nil // a program need not be readable
	}
	if line, ok := strings.CutPrefix(string(head), "#!"); ok {
		line, _, _ = strings.Cut(line, "\n")
		interpreter, _, _ := strings.Cut(strings.TrimLeft(strings.ReplaceAll(line, "\t", " "), " "), " ")
		if strings.HasSuffix(interpreter, "\r") { // to the kernel it is part of the name
			return []obstacle{{
				what: fmt.Sprintf("the first line of its program %s has a Windows line end, and so names no interpreter", f.Program),
				fix:  finding.Advice("Save the script with Unix line ends", "Correct its package or template too."),
			}}
		}
		if !path.IsAbs(interpreter) || !c.absent(interpreter) || !c.shouldHold(interpreter) {
			return nil
		}
		return []obstacle{{
			what: fmt.Sprintf("its program %s needs %s, which does not exist", f.Program, interpreter), leftover: true,
			fix: finding.Advice("Install the interpreter", "Or correct the first line of "+f.Program+"."),
		}}
	}
	built := architectures(head)
	if len(built) == 0 || slices.ContainsFunc(built, processor().runs) {
		return nil
	}
	fix := finding.Advice("Install a build for this Mac", "launchctl reports this as error 5, which no override causes.")
	what := fmt.Sprintf("its program %s is built for %s, which this Mac cannot run", f.Program, strings.Join(built, " and "))
	if slices.Contains(built, intel) {
		what += " without Rosetta"
		fix = finding.Advice("Install Rosetta, or a native build", "A macOS update can remove Rosetta.").
			WithSnippet("sh", "softwareupdate --install-rosetta")
	}
	return []obstacle{{what: what, fix: fix}}
}

// accountObstacles applies to daemons: an agent runs as its user, whatever it says.
func (c *collector) accountObstacles(ctx context.Context, f *jobFile) (obstacles []obstacle) {
	for _, named := range [][2]string{{"user", f.User}, {"group", f.Group}} {
		if kind, name := named[0], named[1]; name != "" && !f.agents && c.accounts.find(ctx, kind, name).unknown {
			obstacles = append(obstacles, obstacle{
				what:     fmt.Sprintf("there is no %s %s", kind, name),
				fix:      finding.Advice("Create the "+kind+" "+name, "Or correct the name in "+f.path+"."),
				leftover: !c.live, // it may come from a directory server
			})
		}
	}
	return obstacles
}
