package launchd

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/plist"
	"github.com/hostmend/hostmend/internal/probe"
)

// A survey holds all the facts that judging needs.
type survey struct {
	live    bool
	release release
	// agentRunning says that a Puppet run holds its lock.
	agentRunning bool
	// files holds the job file that counts for each label in each place.
	files []*jobFile
	// strays are files with a label that launchd does not load, for want of ".plist".
	strays []*jobFile
	// unread says that some job files could not be read, so any label may exist.
	unread bool
	// hasApples says that the jobs in /System were seen. A Data volume lacks them.
	hasApples bool
	system    *domain
	users     []*domain
	jobs      []*job
	// gaps is what could not be collected, or does not apply.
	gaps finding.Result
}

// A release is a version of macOS; the zero release is unknown.
type release struct{ major, minor int }

func (r release) known() bool { return r.major > 0 }

func (r release) before(major, minor int) bool {
	return r.known() && (r.major < major || r.major == major && r.minor < minor)
}

// A collector fills in a survey.
type collector struct {
	*survey
	scan      *probe.Scan
	host      *host.Host
	launchctl launchd.Launchctl
	accounts  *accounts
	homes     []*home
	// unlinked lists which of /var, /tmp and /etc an image has only under /private.
	unlinked []string
}

func collect(ctx context.Context, scan *probe.Scan) *survey {
	h := scan.Host
	c := &collector{survey: &survey{live: h.Live()}, scan: scan, host: h, launchctl: launchd.Launchctl{Host: h}}
	for _, top := range []string{"/var", "/tmp", "/etc"} {
		if !c.live && c.absent(top) && !c.absent("/private"+top) {
			c.unlinked = append(c.unlinked, top)
		}
	}
	c.accounts = newAccounts(h, c.wellKnown("/var/db/dslocal/nodes/Default"))
	c.readRelease()
	c.findHomes(ctx)
	wishes := wishesIn(scan.Declared)
	c.readJobFiles(ctx, wishes)
	c.readDomains(ctx, wishes)
	c.pairJobs(wishes)
	if c.live {
		c.settleDrift(ctx)
		c.questionSuspects(ctx)
		c.readLoginItems(ctx)
		agent := scan.Declared.Agent
		c.agentRunning = agent != nil && agent.RunLock != "" && !c.absent(agent.RunLock)
	} else {
		c.gaps.Skip("launchd's memory", "an image is not running, so only its files are judged")
	}
	c.findObstacles(ctx)
	return c.survey
}

// locate returns where a path of the Mac lies. A Data volume has /private/var
// but not the link /var, which is on the System volume.
func (c *collector) locate(path string) string {
	for _, top := range c.unlinked {
		if host.Within(path, top) {
			return "/private" + path
		}
	}
	return path
}

func (c *collector) wellKnown(path string) string { return c.host.System(c.locate(path)) }

// absent is false for a path that cannot be looked at.
func (c *collector) absent(path string) bool {
	_, err := c.host.Files.Stat(c.locate(path))
	return isMissing(err)
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (c *collector) cannotCheck(subject string, err error) {
	c.gaps.Blocked(subject, err.Error(), err)
}

// list returns a folder's entries; one that does not exist has none.
func (c *collector) list(folder string) (entries []fs.DirEntry, ok bool) {
	entries, err := c.host.Files.ReadDir(folder)
	if err != nil && !isMissing(err) {
		c.cannotCheck(folder, err)
		return nil, false
	}
	return entries, true
}

// inspect opens a regular file for look, and gives up on a mount that hangs at either.
func inspect[T any](ctx context.Context, h *host.Host, path string, look func(host.File) (T, error)) (result T, err error) {
	file, err := h.Files.Open(path)
	if err != nil {
		return result, err
	}
	return host.Await(ctx, h.Timeout, func() (T, error) {
		defer file.Close()
		return look(file)
	})
}

func readDict(h *host.Host, path string) (plist.Dict, error) {
	data, err := h.Files.ReadFile(path, plist.MaxSize)
	if err != nil {
		return nil, err
	}
	doc, err := plist.Decode(data)
	return doc.Root, err
}

func (c *collector) readRelease() {
	info, _ := readDict(c.host, c.wellKnown("/System/Library/CoreServices/SystemVersion.plist")) // many images lack it
	version, _ := info["ProductVersion"].(string)
	parts := strings.Split(version+".", ".")
	c.release.major, _ = strconv.Atoi(parts[0])
	c.release.minor, _ = strconv.Atoi(parts[1])
}

// atOnce is how many files are read, or questions put to launchd, at a time.
var atOnce = min(4, runtime.GOMAXPROCS(0)+1)
