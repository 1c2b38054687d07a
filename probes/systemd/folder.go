package systemd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/service"
)

// This file judges a folder under /run that a unit needs, and that will not be there after a reboot.

// runFolder is how a folder under /run stands.
type runFolder struct {
	// name is its path below /run; empty if something is sure to make it.
	name    string
	missing bool
	// mode and owner are those that it has, or else that it should.
	mode  fs.FileMode
	owner host.Owner
	// others are the units and scripts that may make it, or use it too.
	others []string
}

func (c *collector) runFolder(svc *service.Service, dir string) runFolder {
	name, inRun := strings.CutPrefix(dir, c.Host.System("/run/"))
	if !inRun || svc.OwnUnit() == nil || name == "lock" ||
		svc.Unit.Prepares || c.madeAtBoot()[dir] || c.mayMake(svc, name) {
		return runFolder{}
	}
	folder := runFolder{name: name, mode: 0o755, owner: account(svc)}
	info, err := c.Host.Files.Stat(dir)
	if folder.missing = errors.Is(err, fs.ErrNotExist); err == nil {
		folder.mode = info.Mode() &^ fs.ModeDir
		folder.owner, _ = host.OwnerOf(info)
	}
	if mayHaveFailedOnIt := folder.missing && !svc.Unit.Active(); svc.User != nil || mayHaveFailedOnIt {
		folder.others = c.othersAt(svc.Unit, name)
	}
	return folder
}

// ownFolder returns a folder in /run that belongs to a running daemon's account, and that it uses; "" if there is none.
func (c *collector) ownFolder(svc *service.Service) string {
	unit := svc.OwnUnit()
	if unit == nil || svc.User == nil || len(svc.Main) == 0 || len(unit.RuntimeDirectory) > 0 || !c.Lists(svc) {
		return ""
	}
	paths := []string{unit.WorkingDirectory}
	for _, file := range c.Host.Workings(svc.Main[0].PID).Writes {
		paths = append(paths, file.Path)
	}
	for _, file := range append(paths, c.Settings(svc).PathsBelow("/run")...) {
		below, inRun := strings.CutPrefix(strings.TrimPrefix(file, "/var"), "/run/")
		top, _, _ := strings.Cut(below, "/")
		if !inRun {
			continue
		}
		info, err := c.Host.Files.Lstat("/run/" + top)
		if err != nil || !info.IsDir() {
			continue
		}
		if owner, _ := host.OwnerOf(info); owner.UID == svc.User.UID && !unit.StartsAsRoot(c.Host) {
			return "/run/" + top
		}
	}
	return ""
}

// account is whom the unit runs as.
func account(svc *service.Service) host.Owner { return *cmp.Or(svc.User, &host.Owner{}) }

// mayMake reports whether the daemon is given a folder above this one, in which it can make its own.
func (c *collector) mayMake(svc *service.Service, name string) bool {
	if slices.ContainsFunc(svc.Unit.RuntimeDirectory, func(own string) bool { return host.Within(name, own) }) {
		return true
	}
	parent := path.Dir(c.Host.System("/run/" + name))
	info, err := c.Host.Files.Stat(parent)
	if err != nil || svc.User == nil || !c.madeAtBoot()[parent] {
		return false
	}
	owner, _ := host.OwnerOf(info)
	return owner.UID == svc.User.UID || info.Mode()&0o002 != 0
}

// othersAt returns whatever else speaks of a folder, and the one-shots that the unit pulls in:
// what a program makes cannot be read from any file.
func (c *collector) othersAt(unit *systemd.Unit, folder string) []string {
	top, _, _ := strings.Cut(folder, "/")
	var others []string
	// Whatever names only the pidfile just reads it, and the unit that runs this scan is no neighbour.
	pidfile := strings.TrimPrefix(strings.TrimPrefix(unit.PIDFile, c.Host.Prefix), "/var")
	ours := c.Host.Kernel.Cgroup(c.Host.Self.PID)
	for _, m := range c.mentions()[top] {
		if m.Path != pidfile && m.By != path.Base(ours) {
			others = append(others, m.By)
		}
	}
	before := slices.Concat(unit.Requires, unit.Requisite, unit.Wants)
	for _, svc := range c.Services {
		u := svc.Unit
		if u == nil || !slices.Contains(before, u.ID) {
			continue
		}
		mayPrepare, deliberate := u.Type == "oneshot" || u.Generated(), u.Local() || slices.Contains(unit.Requires, u.ID)
		if mayPrepare && deliberate {
			others = append(others, u.ID)
		}
	}
	others = slices.DeleteFunc(others, func(name string) bool {
		return name == unit.ID || name == path.Base(unit.FragmentPath) || slices.Contains(unit.Names, name)
	})
	return slices.Compact(slices.Sorted(slices.Values(others)))
}

func (c *collector) findMadeAtBoot() map[string]bool {
	made := systemd.Tmpfiles(c.Host)
	for _, svc := range c.Services {
		if svc.Unit == nil {
			continue
		}
		for _, dir := range svc.Unit.RuntimeDirectory {
			for dir = path.Join(c.Host.System("/run"), dir); len(dir) > 1; dir = path.Dir(dir) {
				made[dir] = true
			}
		}
	}
	return made
}

func (c *collector) findMentions() systemd.Mentions {
	scripts := []string{c.Host.System("/etc/rc.local"), c.Host.System("/etc/rc.d/rc.local")}
	for _, svc := range c.Services {
		if svc.Script != nil {
			scripts = append(scripts, svc.Script.Path)
		}
	}
	return systemd.Installed(c.Host).Mentions(c.Host, scripts...)
}

func (f facts) pidfileFolder() {
	folder := f.folder
	stuck := f.Unit.Failed() || f.awaitsPidfile()
	blamesFolder := f.cause.Because == finding.PermissionDenied ||
		strings.Contains(f.cause.Path+"/", "/run/"+folder.name+"/")
	explained := f.cause.Known() && !blamesFolder || f.realPidfile != ""
	failed := folder.missing && stuck && !explained
	// A daemon that starts as root often makes the folder itself.
	willFail := f.User != nil && len(folder.others) == 0
	if atFault := failed || willFail; folder.name == "" || !atFault {
		return
	}
	dir := "/run/" + folder.name
	rule, kept := pidfileFolder, "its pidfile"
	if p := f.Pidfile(); p == nil || !strings.HasSuffix(path.Dir(p.Path), dir) {
		rule, kept = runFolderLost, "files"
	}
	found := f.report(rule, finding.Warning)
	found.Explains = finding.NextStart
	found.Summary = fmt.Sprintf("%s keeps %s in %s, which nothing makes again after a reboot.", f.Unit.ID, kept, dir)
	found.Actual = dir + " is there until the next boot"
	if folder.missing {
		found.Actual = dir + " does not exist"
	}
	if len(folder.others) > 0 {
		found.Summary = fmt.Sprintf("%s keeps its pidfile in %s, which nothing has made.", f.Unit.ID, dir)
		found.Evidence = []string{"The folder may be made or used by " + strings.Join(folder.others, ", ") + "."}
	}
	if failed {
		found.Severity, found.Explains = finding.Error, finding.RunState
	} else if inUse := f.Unit.Active() || f.Unit.UnitFileState == "enabled" || f.Wants() == declared.Running; !inUse {
		found.Severity = finding.Note
	}
	found.Fixes = []finding.Fix{f.folderFix(failed)}
}

// suits reports whether handing the folder to an account would take it from nobody.
// Its group matters only if that may do more than anybody.
func (r runFolder) suits(account host.Owner) bool {
	groupRights, othersRights := r.mode>>3&0o7, r.mode&0o7
	groupLosesNothing := r.owner.GID == account.GID || groupRights == othersRights
	return r.owner.UID == account.UID && groupLosesNothing
}

// folderFix has the folder made. RuntimeDirectory= hands it and all that it holds to the
// unit's account, so it is only for a folder that is the unit's alone: see systemd.exec(5).
func (f facts) folderFix(restart bool) finding.Fix {
	folder := f.folder
	dir := "/run/" + folder.name
	itsAlone := len(folder.others) == 0 && folder.suits(account(f.Service)) && folder.mode == folder.mode.Perm()
	rejected := f.Unit.Before235 && strings.Contains(folder.name, "/")
	if !itsAlone || rejected || len(f.Unit.RuntimeDirectory) > 0 {
		return finding.Advice("Have "+dir+" made at every boot",
			"It may not be this unit's alone. Check the owner and mode, save this in /etc/tmpfiles.d, and run `systemd-tmpfiles --create`.").
			WithSnippet("text", fmt.Sprintf("d %s %04o %d %d -\n", unitValue(dir), folder.mode.Perm(), folder.owner.UID, folder.owner.GID))
	}
	d := dropIn{
		name: "runtime-directory", title: "Have systemd make " + dir, restart: restart,
		detail:   "systemd makes the folder at each start, and removes it when the unit stops.",
		settings: []string{"RuntimeDirectory=" + folder.name, fmt.Sprintf("RuntimeDirectoryMode=%04o", uint32(folder.mode))},
	}
	if !f.Unit.Before235 {
		d.detail, d.settings = "systemd makes the folder at each start, and keeps it when the unit stops.", append(d.settings, "RuntimeDirectoryPreserve=yes")
	}
	return f.add(d)
}
