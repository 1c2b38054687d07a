package inventory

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
)

// commandObstacle finds what a shell job runs and cannot find: it works in a
// terminal, where a profile has put Homebrew on PATH, and launchd reads no profile.
func (r *reader) commandObstacle(ctx context.Context, f *File) *Obstacle {
	notFound := func(j *Job) bool {
		return j.Status == launchd.CommandNotFound && j.State() != Running && j.Stale == nil
	}
	proven := slices.ContainsFunc(f.Jobs, notFound)
	if !proven && slices.ContainsFunc(f.Jobs, (*Job).ProvenToStart) {
		return nil // launchd's own record counts for more than a reading of the script
	}
	launch := f.Launch
	switch script := launch.Script; {
	case script != "" && r.Absent(script) && r.shouldHold(script):
		return notInstalled(f, script)
	case script != "":
		launch.Commands = append(slices.Clip(launch.Commands), launchd.CommandsIn(r.Head(ctx, script, ScriptLimit))...)
	case f.Start.isScript && launch.Shell == "" && len(launch.Commands) == 0:
		launch = launchd.ParseScript(r.Head(ctx, f.Program, ScriptLimit))
	}
	if len(launch.Commands) == 0 || !proven && r.readsProfile(f, launch.Shell) {
		return nil
	}

	searchPath := r.searchPath(f)
	for _, command := range launch.Commands {
		if path.IsAbs(command) && r.Absent(command) && r.shouldHold(command) {
			return notInstalled(f, command)
		} else if path.IsAbs(command) || r.isOn(searchPath, f, command) {
			continue
		}
		if found := r.installedAt(f, command); found != "" {
			return notOnPath(f, command, found, searchPath)
		} else if proven { // the name is not given: it may be part of a password that a shell took for a command
			return &Obstacle{
				What:    "a command that it runs is not on its PATH, nor where Homebrew and the like install",
				Because: finding.ProgramMissing,
				Fix:     finding.Advice("Install the command, or give its full path", "The job's error log names it."),
			}
		}
	}
	return nil
}

func notInstalled(f *File, file string) *Obstacle {
	return &Obstacle{
		What: fmt.Sprintf("it runs %s, which does not exist", file), Because: finding.ProgramMissing, Leftover: true,
		Fix: finding.Advice("Install "+file+", or remove the job",
			"If the software was removed, "+f.Path+" is a leftover."),
	}
}

func notOnPath(f *File, command, found, searchPath string) *Obstacle {
	o := &Obstacle{
		What:    fmt.Sprintf("it runs %s, which is in %s, and that is not on launchd's PATH", command, path.Dir(found)),
		Because: finding.ProgramMissing,
		Fix: f.Edit(fmt.Sprintf("Write the command as %s, or add its folder to the job's PATH. Then unload the "+
			"job and load it again.", found)),
	}
	if f.SearchPath != "" { // what the job's environment holds is never shown
		o.What = fmt.Sprintf("it runs %s, which is in %s, and that is not on the PATH that its job file sets",
			command, path.Dir(found))
		return o
	}
	o.Fix = o.Fix.WithSnippet("xml",
		fmt.Sprintf("<key>EnvironmentVariables</key>\n<dict>\n  <key>PATH</key>\n  <string>%s</string>\n</dict>\n",
			html.EscapeString(path.Dir(found)+":"+searchPath)))
	return o
}

// readsProfile reports whether a shell runs a file first that may set PATH. zsh does so even for a script.
func (r *reader) readsProfile(f *File, shell string) bool {
	if shell != "zsh" {
		return f.ReadsProfile
	}
	profiles := []string{"/etc/zshenv", "/var/root/.zshenv"}
	for _, home := range r.homesFor(f) {
		profiles = append(profiles, path.Join(home.Path, ".zshenv"))
	}
	return f.ReadsProfile || slices.ContainsFunc(profiles, func(profile string) bool { return !r.Absent(profile) })
}

func (r *reader) homesFor(f *File) []*Home {
	if f.Home != nil {
		return []*Home{f.Home}
	}
	return r.Homes
}

// searchPath returns the job's own PATH, or else the one set with `launchctl config`, or else the default.
func (r *reader) searchPath(f *File) string {
	domain := "system"
	if f.Agent {
		domain = "user"
	}
	// Few Macs have it.
	config, _ := r.ReadDict(r.Host.System(path.Join(launchd.StoreFolder, "config", domain+".plist")))
	configured, _ := config["PathEnvironmentVariable"].(string)
	return cmp.Or(f.SearchPath, configured, launchd.DefaultPath)
}

// isOn reports whether a command is on a PATH, or may be for all that an image shows.
func (r *reader) isOn(searchPath string, f *File, command string) bool {
	return slices.ContainsFunc(strings.Split(searchPath, ":"), func(folder string) bool {
		if slices.Contains(defaultPath, folder) && r.mayBeApples(command) {
			return true
		}
		if !path.IsAbs(folder) {
			folder = path.Join("/", f.WorkingDirectory, folder)
		}
		unseen := !r.shouldHold(folder) && !slices.Contains(defaultPath, folder)
		return unseen || !r.Absent(path.Join(folder, command))
	})
}

// installedAt returns where a package manager or a user has put a command; "" if nowhere.
func (r *reader) installedAt(f *File, command string) string {
	var folders []string
	for _, prefix := range []string{"/opt/homebrew", "/usr/local", "/opt/local", "/opt/puppetlabs", "/usr/local/go", "/nix/var/nix/profiles/default", "/run/current-system/sw"} {
		folders = append(folders, r.Host.System(prefix+"/bin"), r.Host.System(prefix+"/sbin"))
	}
	// A login shell's path_helper reads these.
	added, _ := r.Host.Files.ReadDir(r.Host.System("/etc/paths.d"))
	for _, entry := range added {
		lines, _ := r.Host.Files.ReadFile(r.Host.System("/etc/paths.d/"+entry.Name()), 4<<10)
		folders = append(folders, strings.Split(string(lines), "\n")...)
	}
	for _, home := range r.homesFor(f) {
		for _, folder := range []string{"bin", ".local/bin", "go/bin", ".cargo/bin", ".bun/bin", ".volta/bin", ".pyenv/shims", ".rbenv/shims", ".asdf/shims", ".nix-profile/bin"} {
			folders = append(folders, path.Join(home.Path, folder))
		}
	}
	for _, folder := range folders {
		if file := path.Join(folder, command); path.IsAbs(file) && r.ModeOf(file) != 0 {
			return file
		}
	}
	return ""
}

// mayBeApples reports whether a command could be on a System volume that the image lacks.
func (r *reader) mayBeApples(command string) bool {
	return !r.hasSystem && slices.Contains(alsoApples, command)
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
