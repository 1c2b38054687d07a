// Package inventory takes stock of a Mac's launchd jobs: their files, their overrides,
// what launchd says of them, what was declared, and what stands in the way of a start. It makes no findings.
package inventory

import (
	"context"
	"io/fs"
	"runtime"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/service/check"
)

// A Mac is what is known of the jobs on one, running or not.
type Mac struct {
	Live    bool
	Release Release
	// Files holds the job file that counts for each label in each place.
	Files []*File
	// Strays are files with a label that launchd does not load, for want of ".plist".
	Strays []*File
	// Incomplete says that some job files were not read, so any label may exist.
	Incomplete bool
	// HasApples says that the jobs in /System were seen. A Data volume lacks them.
	HasApples bool
	System    *Domain
	Users     []*Domain
	Jobs      []*Job
	Homes     []*Home
	Accounts  *Accounts
	// Gaps is what could not be collected, or does not apply.
	Gaps finding.Result
}

// Options are the user's choices, and what a scan has read already.
type Options struct {
	// LoginItems asks which jobs are switched off there, which can raise a password dialog.
	LoginItems bool
	// Unguarded runs a declared status command, which nothing can hold back on a Mac.
	Unguarded bool
	Processes func() (*host.Processes, error)
	Listeners func() ([]host.Listener, error)
}

// AtOnce is how many files are read, or questions put to launchd, at a time.
var AtOnce = min(4, runtime.GOMAXPROCS(0)+1)

// A reader fills in a Mac.
type reader struct {
	*Mac
	Disk
	Options
	launchctl launchd.Launchctl
	processor func() processor
	// hasSystem says that Apple's own programs can be seen: an image may lack the System volume.
	hasSystem bool
}

// Read takes stock of h.
func Read(ctx context.Context, h *host.Host, state *declared.State, options Options) *Mac {
	r := &reader{Mac: &Mac{Live: h.Live(), Accounts: newAccounts(h)}, Disk: Disk{h}, Options: options, launchctl: launchd.Launchctl{Host: h}}
	r.readRelease()
	r.findHomes(ctx)
	declarations := declarationsIn(state)
	r.readJobFiles(ctx, declarations)
	r.readDomains(ctx, declarations)
	r.pairJobs(declarations)
	r.findBundles()
	r.findTwins()
	if !r.Live {
		r.Gaps.Skip("launchd's memory", "an image is not running, so only its files are judged")
	} else {
		r.settleDrift(ctx)
		r.describeJobs(ctx)
		r.findAppsDaemons(ctx)
		r.repeatOwnChecks(ctx, check.New(h, state, options.Unguarded))
		r.diagnose(ctx, state)
		r.readLoginItems(ctx)
	}
	r.findObstacles(ctx)
	return r.Mac
}

// list returns a folder's entries; one that does not exist has none.
func (r *reader) list(folder string) (entries []fs.DirEntry, ok bool) {
	err := r.MayOpen(folder)
	if err == nil {
		entries, err = r.Host.Files.ReadDir(folder)
	}
	if err != nil && !IsMissing(err) {
		r.notRead(folder, err)
		return nil, false
	}
	return entries, true
}

// A Release is a version of macOS; the zero Release is unknown.
type Release struct{ major, minor int }

// Before is false of an unknown release.
func (r Release) Before(major, minor int) bool { return r.major > 0 && !r.Since(major, minor) }

// Since is false of an unknown release.
func (r Release) Since(major, minor int) bool {
	return r.major > major || r.major == major && r.minor >= minor
}

func (r *reader) readRelease() {
	info, _ := r.ReadDict(r.Host.System("/System/Library/CoreServices/SystemVersion.plist")) // many images lack it
	version, _ := info["ProductVersion"].(string)
	parts := strings.Split(version+".", ".")
	r.Release.major, _ = strconv.Atoi(parts[0])
	r.Release.minor, _ = strconv.Atoi(parts[1])
}
