package pidfile

import (
	"fmt"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// handsOff returns advice, if the file is one that hostmend neither removes nor writes.
func (f facts) handsOff() (finding.Fix, bool) {
	name := strings.ToLower(filepath.Base(f.Path))
	pidfileByPath := f.volatile || strings.Contains(name, "pid") || strings.Contains(name, "lock")
	switch {
	case f.Database:
		return finding.Advice("Leave it to the database", "This is a database's lock. It keeps a second server off the same data, "+
			"perhaps one in another container, and may mark an unclean shutdown. Back up the data folder, make sure that no server "+
			"uses it, and follow the vendor's recovery steps. Most servers clear the lock themselves when they start."), true
	case f.Remote:
		return finding.Advice("Look on the other hosts first", "It lies on a file server, so it may name a daemon that runs on another host."), true
	case f.Target != "":
		return finding.Advice("Look at where the link leads", "It is a link to "+f.Target+", and hostmend changes nothing through a link."), true
	case f.Condition != service.Missing && f.Digest == (finding.Digest{}):
		return finding.Advice("Find out what made it, then remove it by hand", "It cannot be backed up."), true
	case f.Condition == service.Invalid && !f.Empty() && !pidfileByPath:
		return finding.Advice("Check the path", "Neither its name nor its content is that of a pidfile, so the path itself may be the mistake."), true
	}
	return finding.Fix{}, false
}

func (f facts) removal() finding.Fix {
	if advice, ok := f.handsOff(); ok {
		return advice
	}
	if f.Doubtful() {
		return finding.Advice("Look at the process before removing the file", fmt.Sprintf(
			"The signs are not conclusive. If PID %d is not the daemon, remove the file; do not signal the process.", f.Process.PID))
	}
	step := finding.RemovePidfile{Path: f.Path, Was: f.Digest}
	if f.Service != nil {
		step.Program = f.Service.Program()
	}
	fix := finding.Fix{
		Title: "Remove " + f.Path, Risk: finding.Safe, Undoable: true, Steps: finding.Steps{step},
		Detail: "No process is signalled and nothing is started.",
	}
	if f.ByClockAlone() {
		fix.Risk = finding.Disruptive
		fix.Detail += fmt.Sprintf(" The script does not name its daemon, so only the clock says that PID %d is not that.", f.Process.PID)
	}
	if f.status != nil && f.Service.NeedsZap(f.status) {
		zap := f.Service.Zap()
		fix.Title += ", and reset OpenRC's record"
		fix.Risk, fix.Undoable, fix.Steps = zap.Risk, false, append(fix.Steps, zap.Steps...)
		fix.Detail += " " + zap.Detail
	}
	return fix
}

// adoption writes the daemon's PID, if there is no doubt which process that is.
func (f facts) adoption() finding.Fix {
	if advice, ok := f.handsOff(); ok {
		return advice
	}
	daemons := f.Service.Candidates
	d := daemons[0]
	doubt := ""
	switch {
	case len(daemons) > 1:
		doubt = fmt.Sprintf("%d processes could be the daemon.", len(daemons))
	case d.Foreign:
		doubt = fmt.Sprintf("PID %d was started with other arguments than the service gives its daemon, so it may be another instance.", d.PID)
	case d.Respawned:
		doubt = fmt.Sprintf("PID %d runs below PID %d, a part of the script that may restart it, and `stop` may have to end that one.", d.PID, d.Parent)
	case d.Match != daemon.Sure || d.ExeDenied || f.Service.Guessed:
		doubt = fmt.Sprintf("Only its name or command line says that PID %d is the daemon.", d.PID)
	case d.PID == 1:
		doubt = "The daemon is PID 1, which `stop` must never signal."
	case !f.allVisible:
		doubt = "Other users' processes are hidden, and one of them could be the daemon."
	}
	if doubt != "" {
		return finding.Advice("Decide which process is the daemon", doubt+
			" End those that should not run and start the service afresh, or write the right PID into the file. Do not just remove the file and start it.")
	}

	// The file is root's, as start-stop-daemon wants it, unless the daemon keeps its own folder.
	var owner *host.Owner
	if f.folder.owner.UID != 0 && f.folder.owner.UID == d.UID {
		owner = &f.folder.owner
	}
	write := finding.WriteFile{
		Path: f.Path, Was: f.Digest, Content: fmt.Appendf(nil, "%d\n", d.PID), Mode: 0o644, Owner: owner,
		Text: fmt.Sprintf("Write %d into %s", d.PID, f.Path),
	}
	return finding.Fix{
		Title: fmt.Sprintf("Write the daemon's PID into %s", f.Path), Risk: finding.Disruptive, Undoable: true,
		Steps:  append(f.folderSteps(), finding.WritePidfile{WriteFile: write}),
		Detail: fmt.Sprintf("From then on `stop` ends PID %d. Nothing is signalled now.", d.PID),
	}
}

func (f facts) folderSteps() (steps finding.Steps) {
	for _, dir := range f.folder.missing {
		step := finding.MakeFolder{Path: dir, Mode: 0o755}
		if dir == path.Dir(f.Path) {
			step.Owner = f.Service.User
		}
		steps = append(steps, step)
	}
	return steps
}

// recreation makes the folder now, and at every boot.
func (f facts) recreation() finding.Fix {
	dir := path.Dir(f.Path)
	user, group := "root", "root"
	if owner := f.Service.User; owner != nil {
		user, group = strconv.Itoa(owner.UID), strconv.Itoa(owner.GID)
	}
	fix := finding.Fix{Title: "Make " + dir, Risk: finding.Safe, Undoable: true, Steps: f.folderSteps()}
	switch {
	case f.folder.recreated:
		fix.Detail = "A tmpfiles.d entry makes it at boot, but it has been removed since, or the entry was not applied."
	case f.folder.tmpfiles == "" || quote.Shell(dir) != dir || strings.Contains(dir, "%"):
		return finding.Advice("Have the script make the folder", "Put this at the top of its start action, or in its defaults file.").
			WithSnippet("sh", quote.Shell("install", "-d", "-m", "0755", "-o", user, "-g", group, dir))
	default:
		entry := path.Join(f.folder.tmpfiles, "hostmend"+strings.ReplaceAll(dir, "/", "-")+".conf")
		fix.Title += ", now and at every boot"
		fix.Detail = "systemd-tmpfiles reads the entry at boot. If the daemon changes to an account of its own, give the folder to that."
		fix.Steps = append(fix.Steps, finding.CreateFile(entry, fmt.Sprintf("d %s 0755 %s %s -\n", dir, user, group)))
	}
	return fix
}
