package launchd

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
)

// commandObstacle finds what a shell job runs and cannot find: it works in a
// terminal, where a profile has put Homebrew on PATH, and launchd reads no profile.
func (c *collector) commandObstacle(ctx context.Context, f *inventory.File) *obstacle {
	notFound := func(j *inventory.Job) bool {
		return j.Status == launchd.CommandNotFound && j.State() != inventory.Running && j.Stale == nil
	}
	proven := slices.ContainsFunc(f.Jobs, notFound)
	if !proven && slices.ContainsFunc(f.Jobs, provenToStart) {
		return nil // launchd's own record counts for more than a reading of the script
	}
	launch := f.Launch
	switch script := launch.Script; {
	case script != "" && c.Absent(script) && c.shouldHold(script):
		return notInstalled(f, script)
	case script != "":
		launch.Commands = append(slices.Clip(launch.Commands), launchd.CommandsIn(c.Head(ctx, script, inventory.ScriptLimit))...)
	case c.starts[f].isScript && launch.Shell == "" && len(launch.Commands) == 0:
		launch = launchd.ParseScript(c.Head(ctx, f.Program, inventory.ScriptLimit))
	}
	if len(launch.Commands) == 0 || !proven && c.readsProfile(f, launch.Shell) {
		return nil
	}

	searchPath := c.searchPath(f)
	for _, command := range launch.Commands {
		if path.IsAbs(command) && c.Absent(command) && c.shouldHold(command) {
			return notInstalled(f, command)
		} else if path.IsAbs(command) || c.isOn(searchPath, f, command) {
			continue
		}
		if found := c.installedAt(f, command); found != "" {
			return notOnPath(f, command, found, searchPath)
		} else if proven { // the name is not given: it may be part of a password that a shell took for a command
			return &obstacle{
				what: "a command that it runs is not on its PATH, nor where Homebrew and the like install", because: finding.ProgramMissing,
				fix: finding.Advice("Install the command, or give its full path", "The job's error log names it."),
			}
		}
	}
	return nil
}

func notInstalled(f *inventory.File, file string) *obstacle {
	return &obstacle{
		what: fmt.Sprintf("it runs %s, which does not exist", file), because: finding.ProgramMissing, leftover: true,
		fix: finding.Advice("Install "+file+", or remove the job", "If the software was removed, "+f.Path+" is a leftover."),
	}
}

func notOnPath(f *inventory.File, command, found, searchPath string) *obstacle {
	o := &obstacle{
		what: fmt.Sprintf("it runs %s, which is in %s, and that is not on launchd's PATH", command, path.Dir(found)), because: finding.ProgramMissing,
		fix: edit(f, fmt.Sprintf("Write the command as %s, or add its folder to the job's PATH. Then unload the job and load it again.", found)),
	}
	if f.SearchPath != "" { // what the job's environment holds is never shown
		o.what = fmt.Sprintf("it runs %s, which is in %s, and that is not on the PATH that its job file sets", command, path.Dir(found))
		return o
	}
	o.fix = o.fix.WithSnippet("xml", fmt.Sprintf("<key>EnvironmentVariables</key>\n<dict>\n  <key>PATH</key>\n  <string>%s</string>\n</dict>\n",
		html.EscapeString(path.Dir(found)+":"+searchPath)))
	return o
}

// readsProfile reports whether a shell runs a file first that may set PATH. zsh does so even for a script.
func (c *collector) readsProfile(f *inventory.File, shell string) bool {
	if shell != "zsh" {
		return f.ReadsProfile
	}
	profiles := []string{"/etc/zshenv", "/var/root/.zshenv"}
	for _, home := range c.homesFor(f) {
		profiles = append(profiles, path.Join(home.Path, ".zshenv"))
	}
	return f.ReadsProfile || slices.ContainsFunc(profiles, func(profile string) bool { return !c.Absent(profile) })
}

func (c *collector) homesFor(f *inventory.File) []*inventory.Home {
	if f.Home != nil {
		return []*inventory.Home{f.Home}
	}
	return c.Homes
}

// searchPath returns the job's own PATH, or else the one set with `launchctl config`, or else the default.
func (c *collector) searchPath(f *inventory.File) string {
	domain := "system"
	if f.Agent {
		domain = "user"
	}
	config, _ := c.ReadDict(c.Host.System(path.Join(launchd.StoreFolder, "config", domain+".plist"))) // few Macs have it
	configured, _ := config["PathEnvironmentVariable"].(string)
	return cmp.Or(f.SearchPath, configured, launchd.DefaultPath)
}

// isOn reports whether a command is on a PATH, or may be for all that an image shows.
func (c *collector) isOn(searchPath string, f *inventory.File, command string) bool {
	return slices.ContainsFunc(strings.Split(searchPath, ":"), func(folder string) bool {
		if slices.Contains(defaultPath, folder) && c.mayBeApples(command) {
			return true
		}
		if !path.IsAbs(folder) {
			folder = path.Join("/", f.WorkingDirectory, folder)
		}
		unseen := !c.shouldHold(folder) && !slices.Contains(defaultPath, folder)
		return unseen || !c.Absent(path.Join(folder, command))
	})
}

// installedAt returns where a package manager or a user has put a command; "" if nowhere.
func (c *collector) installedAt(f *inventory.File, command string) string {
	var folders []string
	for _, prefix := range []string{"/opt/homebrew", "/usr/local", "/opt/local", "/opt/puppetlabs", "/usr/local/go", "/nix/var/nix/profiles/default", "/run/current-system/sw"} {
		folders = append(folders, c.Host.System(prefix+"/bin"), c.Host.System(prefix+"/sbin"))
	}
	// A login shell's path_helper reads these.
	added, _ := c.Host.Files.ReadDir(c.Host.System("/etc/paths.d"))
	for _, entry := range added {
		lines, _ := c.Host.Files.ReadFile(c.Host.System("/etc/paths.d/"+entry.Name()), 4<<10)
		folders = append(folders, strings.Split(string(lines), "\n")...)
	}
	for _, home := range c.homesFor(f) {
		for _, folder := range []string{"bin", ".local/bin", "go/bin", ".cargo/bin", ".bun/bin", ".volta/bin", ".pyenv/shims", ".rbenv/shims", ".asdf/shims", ".nix-profile/bin"} {
			folders = append(folders, path.Join(home.Path, folder))
		}
	}
	for _, folder := range folders {
		if file := path.Join(folder, command); path.IsAbs(file) && c.ModeOf(file) != 0 {
			return file
		}
	}
	return ""
}

// mayBeApples reports whether a command could be on a System volume that the image lacks.
func (c *collector) mayBeApples(command string) bool {
	return !c.hasSystem && slices.Contains(alsoApples, command)
}

// alsoApples are the commands that macOS has or had, and that package managers install too.
var alsoApples = strings.Fields(`ab apachectl ar awk base64 basename bash bc bison bundle bzip2 cal cat cc chgrp chmod chown clang cmp
	cp cpio csh ctags curl cut dash date dc dd df diff dig dirname du ed egrep emacs env expect expr fgrep file find flex ftp g++ gcc gem
	git grep groff gunzip gzip head host hostname httpd iconv id ifconfig install irb jar java javac jq kill killall kinit klist ksh ld
	ldapsearch less ln locate logger ls lsof m4 mail make man md5sum mkdir mktemp more mv nano nc netstat nice nohup nslookup openssl
	patch perl php ping pip3 ps python python2 python2.7 python3 rake readlink realpath rm rmdir rsync ruby scp screen sed seq sftp sh
	sha1sum sha256sum sha512sum shasum sleep snmpd sort split sqlite3 ssh ssh-add ssh-agent ssh-keygen sshd stat sudo svn swift sync tail tar
	tclsh tcpdump tcsh tee telnet time top touch tr traceroute trash uname uniq unzip uptime uuidgen vi vim wc whoami whois xargs xattr
	xmllint xsltproc xxd yes zip zsh`)
