package inventory

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/quote"
)

// workingFolderObstacle checks the folder that launchd enters before it starts the program.
func (r *reader) workingFolderObstacle(f *File) *Obstacle {
	dir := f.WorkingDirectory
	if !path.IsAbs(dir) {
		return nil
	}
	switch info, err := r.Host.Files.Stat(dir); {
	case IsMissing(err) && r.shouldHold(dir) && !isStock(dir):
		fix := finding.Advice("Create "+dir, "Or correct WorkingDirectory in "+f.Path+".")
		return &Obstacle{What: "its working folder " + dir + " does not exist", Leftover: true, Fix: fix}
	case err == nil && !info.IsDir():
		fix := f.Edit("Name a folder in WorkingDirectory.")
		return &Obstacle{What: "its working folder " + dir + " is a file", Fix: fix}
	}
	return nil
}

// forItsUsers returns an obstacle that matters. An agent need not work for a user who is
// away, if it does for another: many Macs have an administrator's account that never logs in.
func forItsUsers(f *File, find func(*Job) *Obstacle) *Obstacle {
	var found []*Obstacle
	for _, j := range f.Jobs {
		inUse := j.Reachable() && j.Setting() != Disabled
		named := j.Declared.Wanted() && j.Declared.NamesDomain()
		if o := find(j); o != nil && (inUse || named) {
			return o
		} else if o != nil {
			found = append(found, o)
		}
	}
	if len(found) == 0 || len(found) < len(f.Jobs) {
		return nil
	}
	return found[0]
}

// runsAs returns the UID of a job's processes.
func (r *reader) runsAs(ctx context.Context, j *Job) int {
	switch {
	case !j.File.Agent:
		return r.Accounts.Find(ctx, User, cmp.Or(j.File.User, "root")).ID
	case slices.Equal(j.File.Sessions, []string{LoginWindow}):
		return 0
	}
	return j.In.UID
}

// userObstacle returns the first thing that a job's user cannot open. launchd opens the logs as that user.
func (r *reader) userObstacle(ctx context.Context, j *Job) *Obstacle {
	if j.ProvenToStart() {
		return nil
	}
	f, uid := j.File, r.runsAs(ctx, j)
	for _, need := range []struct{ verb, name string }{{"run", f.Program}, {"enter", f.WorkingDirectory}} {
		if r.reservedForAnother(need.name, uid) {
			return &Obstacle{
				What:    fmt.Sprintf("its user %s may not %s %s", userName(f, uid), need.verb, need.name),
				Because: finding.PermissionDenied,
				Fix: finding.Advice("Correct the owner or the mode of "+need.name,
					"Correct the package or the manifest too."),
				Leftover: !r.Live,
			}
		}
	}
	for _, log := range f.Logs {
		if !path.IsAbs(log) { // launchd expands neither ~ nor variables
			log = path.Join("/", f.WorkingDirectory, log)
		}
		if host.Within(log, "/dev") {
			continue
		}
		if o := r.logObstacle(f, path.Clean(log), uid); o != nil {
			return o
		}
	}
	return nil
}

// reservedForAnother reports whether only a path's owner may run or enter it, and that is another user.
func (r *reader) reservedForAnother(name string, uid int) bool {
	if uid <= 0 || !path.IsAbs(name) || !r.ownersKept() {
		return false
	}
	return r.ModeOf(name)&0o111 == 0o100 && r.OwnerOf(name).UID != uid
}

// ownersKept is false for an image that may have been unpacked without them.
func (r *reader) ownersKept() bool {
	return r.Live || slices.ContainsFunc(r.Homes, func(h *Home) bool { return h.Owned })
}

func userName(f *File, uid int) string {
	if f.Agent {
		return strconv.Itoa(uid)
	}
	return cmp.Or(f.User, "root")
}

// isStock reports whether every Mac has a folder, owned by root, even if an image leaves it out.
func isStock(dir string) bool {
	return slices.Contains([]string{
		"/", "/Library", "/Library/Logs", "/Library/Application Support", "/opt", "/usr", "/usr/local", "/Users",
		"/var", "/var/log", "/var/db", "/var/root", "/var/empty", "/etc",
	}, path.Clean("/"+strings.TrimPrefix(dir, "/private"))) || isShared(dir)
}

// isShared reports whether every user can write a folder on every Mac.
func isShared(dir string) bool {
	return slices.Contains([]string{"/tmp", "/var/tmp", "/Users/Shared"}, path.Clean(strings.TrimPrefix(dir, "/private")))
}

// writableFolders lead off the System volume; see /usr/share/firmlinks.
var writableFolders = []string{
	"/Applications", "/Library", "/Network", "/Users", "/Volumes", "/cores", "/etc", "/home", "/opt", "/private", "/tmp", "/var",
	"/usr/local", "/usr/libexec/cups", "/usr/share/snmp", "/System/Volumes", "/System/Library/Caches",
}

// onDataVolume ignores case, as a Mac's disk does unless it was formatted otherwise.
func onDataVolume(file string) bool {
	file = strings.ToLower(file)
	return slices.ContainsFunc(writableFolders, func(folder string) bool { return host.Within(file, strings.ToLower(folder)) })
}

// isSealed reports whether a file would lie on the System volume, which not even root can write since 10.15.
func (r *reader) isSealed(file string) bool {
	if onDataVolume(file) {
		return false
	}
	etc, _ := r.Host.Files.Resolve("/etc")
	isDataVolume := !r.hasSystem && etc == "/private/etc" && !r.Release.Before(10, 15)
	if hasSeal := r.Live || r.Release.Since(10, 15) || isDataVolume; !hasSeal {
		return false
	}
	file, err := r.Host.Files.Resolve(file)
	if err != nil || onDataVolume(file) {
		return false
	}
	if withinAny(file, "/System", "/usr", "/bin", "/sbin") {
		return true
	}
	// synthetic.conf adds links and mount points at the top, which an image does not show.
	top, _, _ := strings.Cut(file[1:], "/")
	added, _ := r.Host.Files.ReadFile("/etc/synthetic.conf", 64<<10)
	return r.Absent("/"+top) && !slices.Contains(strings.Fields(string(added)), top) && r.shouldHold(file)
}

// logObstacle looks at the log, or else at the nearest folder above it that
// exists: launchd makes missing folders where the job's user may.
func (r *reader) logObstacle(f *File, log string, uid int) *Obstacle {
	if r.isSealed(log) {
		return &Obstacle{
			What:    "its log " + log + " would lie on the sealed system volume, which is read-only even for root",
			Because: finding.PermissionDenied,
			Fix: f.Edit("Give the log a full path under /var/log or /Library/Logs, or for an agent in its " +
				"user's Library/Logs."),
		}
	}
	nearest, below := log, ""
	for r.Absent(nearest) && !isStock(nearest) {
		nearest, below = path.Dir(nearest), nearest
	}
	info, err := r.Host.Files.Stat(nearest)
	switch {
	case err != nil:
		return nil
	case info.IsDir() == (nearest == log):
		what := fmt.Sprintf("its log %s is a folder", log)
		if !info.IsDir() {
			what = fmt.Sprintf("its log %s lies under %s, which is not a folder", log, nearest)
		}
		fix := f.Edit("Name a file that can be made in StandardOutPath and StandardErrorPath.")
		return &Obstacle{What: what, Fix: fix}
	case uid == 0 || isShared(nearest) || mayWrite(info, uid):
		return nil
	case r.leftToRoot(nearest, uid):
		return giveBack(f, uid, nearest, "its log")
	}
	// Without their owners, files look closed to everyone; so does a home that was left out.
	ownersKnown := r.ownersKept() && uid != NoUID
	leftOut := !r.Live && (nearest == "/" || nearest == "/Users")
	if leftOut || !ownersKnown && !isStock(nearest) {
		return nil
	}

	user := userName(f, uid)
	o := &Obstacle{
		What:    fmt.Sprintf("its user %s cannot write %s, and so cannot open the log %s", user, nearest, log),
		Because: finding.PermissionDenied,
		Fix: finding.Advice("Give the job a log that its user can write",
			"Leave the rights on "+nearest+" as they are."),
		Leftover: !r.Live,
	}
	if below == path.Dir(log) && !f.Agent && ownersKnown {
		if exact, err := r.Host.Files.ResolveTrusted(below); err == nil {
			o.Fix = finding.Fix{
				Title: fmt.Sprintf("Create %s for %s", below, user), Risk: finding.Disruptive, Undoable: true,
				Detail: "launchd can then start the job at its next attempt.",
				Steps:  finding.Steps{finding.MakeFolder{Path: exact, Mode: 0o755, Owner: &host.Owner{UID: uid}}},
			}
		}
	}
	return o
}

// mayWrite gives a user the benefit of the doubt about their groups.
func mayWrite(info fs.FileInfo, uid int) bool {
	owner, numbered := host.OwnerOf(info)
	return !numbered || info.Mode()&OthersWrite != 0 || owner.UID == uid
}

// leftToRoot reports whether root owns a file in a folder of the user's, as one start under sudo leaves it.
// A link does not count: advice to change its owner would reach whatever it leads to.
func (r *reader) leftToRoot(file string, uid int) bool {
	info, err := r.Host.Files.Lstat(file)
	if err != nil || uid <= 0 || info.Mode()&fs.ModeSymlink != 0 {
		return false
	}
	owner, _ := host.OwnerOf(info)
	return owner.UID == 0 && !mayWrite(info, uid) && r.OwnerOf(path.Dir(file)).UID == uid
}

func giveBack(f *File, uid int, file, kept string) *Obstacle {
	user := userName(f, uid)
	return &Obstacle{
		What:    fmt.Sprintf("%s belongs to root, so its user %s cannot write %s", file, user, kept),
		Because: finding.PermissionDenied,
		Fix: finding.Advice("Give "+file+" back to its user",
			"One start under sudo leaves files like this. Start the job without sudo from now on.").
			WithSnippet("sh", quote.Shell("chown", "-hR", user, file)),
	}
}

// dataObstacle looks in the folders that a job names for what a start under sudo left to root.
func (r *reader) dataObstacle(ctx context.Context, f *File) *Obstacle {
	return forItsUsers(f, func(j *Job) *Obstacle {
		failed := j.hasFailed() && (!j.Failure.Known() || j.Failure.Because == finding.PermissionDenied)
		if j.Loaded && !failed {
			return nil
		}
		uid := r.runsAs(ctx, j)
		for _, named := range append(slices.Clip(f.Paths), f.WorkingDirectory) {
			// Elsewhere, as in a home, root's files may be none of the job's business.
			if uid <= 0 || !strings.Contains(path.Dir(named)+"/", "/var/") {
				continue
			}
			if file := r.rootsDataIn(path.Clean(named), uid, failed); file != "" {
				return giveBack(f, uid, file, "its data")
			}
		}
		return nil
	})
}

// rootsDataIn returns a job's data, or a part of it, that was left to root; "" if none. Until the job
// has failed, a file counts only if it is closed even to reading.
func (r *reader) rootsDataIn(data string, uid int, failed bool) string {
	closed := func(file string) bool { return r.ModeOf(file)&0o044 == 0 }
	if r.leftToRoot(data, uid) {
		info, err := r.Host.Files.Stat(data)
		writtenTo := err == nil && info.IsDir() && !strings.Contains(data, "/www") // a web server only reads its pages
		if failed || writtenTo || closed(data) {
			return data
		}
	}
	if r.MayOpen(data) != nil {
		return ""
	}
	entries, _ := r.Host.Files.ReadDir(data) // it need be no folder
	// The folder may be a service account's home, where sudo leaves histories.
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), ".") })
	const enough = 200
	for _, entry := range entries[:min(len(entries), enough)] {
		if file := path.Join(data, entry.Name()); r.leftToRoot(file, uid) && (failed || closed(file)) {
			return file
		}
	}
	return ""
}
