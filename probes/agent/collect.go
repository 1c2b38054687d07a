package agent

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/service"
)

// facts are all that judging needs.
type facts struct {
	os   string
	live bool
	// run, disabled and upgrade are the locks. Upgrade has no path but on Windows.
	run, disabled, upgrade lock
	// table is read only if a lock is there, and is nil if tableErr is not.
	table    *host.Processes
	tableErr error
	// runTimeout is puppet.conf's, and patience what a fix gives a freed run.
	runTimeout, patience time.Duration
	// self is hostmend's own PID.
	self int
}

// A lock is a file whose presence is what counts.
type lock struct {
	path    string
	present bool
	err     error
	content []byte
	// age is by the clock, so it may be negative, and alone proves nothing.
	age time.Duration
	// untrusted says why no fix may touch path; nil if one may.
	untrusted error

	// pid is 0 if the content is no PID. Holder is nil if that is so, if no
	// process has it, or if holderErr says why that is not known.
	pid       int
	holder    *host.Process
	holderErr error
}

func collect(ctx context.Context, scan *probe.Scan) facts {
	h, agent := scan.Host, scan.Declared.Agent
	f := facts{
		os: h.OS, live: h.Live(), self: h.Self.PID, runTimeout: agent.RunTimeout, patience: 3 * h.Timeout,
		run: readHeld(ctx, h, agent.RunLock), disabled: readLock(h, agent.DisabledLock),
	}
	if h.OS == "windows" { // on other systems the upgrade script clears its own
		f.upgrade = readHeld(ctx, h, source.Join(h, agent.StateDir, "puppet_agent_upgrade.pid"))
	}
	if f.run.present || f.upgrade.present {
		f.table, f.tableErr = scan.Processes()
	}
	return f
}

func readLock(h *host.Host, path string) lock {
	l := lock{path: path}
	if resolved, err := h.Files.ResolveTrusted(path); err == nil {
		l.path = resolved
	} else {
		l.untrusted = err
	}
	info, err := h.Files.Stat(l.path)
	if err == nil {
		l.age = h.Since(info.ModTime())
		l.content, err = h.Files.ReadFile(l.path, service.PidfileLimit)
	}
	if l.present = err == nil; !errors.Is(err, fs.ErrNotExist) {
		l.err = err
	}
	return l
}

// readHeld reads a lock and looks at the process that it names. A run may start
// or end in between, so a lock with no holder counts only if it stays the same.
func readHeld(ctx context.Context, h *host.Host, path string) lock {
	l := readLock(h, path)
	l.findHolder(h)
	if l.present && l.holder == nil {
		h.LookAgain(ctx, time.Second, func() bool {
			before := l.content
			l = readLock(h, path)
			l.findHolder(h)
			unwritten := l.pid == 0 && l.age.Abs() < time.Second // the agent creates the file first, and writes to it second
			steady := bytes.Equal(before, l.content) && !unwritten
			return !l.present || l.holder != nil || steady
		})
	}
	return l
}

func (l *lock) findHolder(h *host.Host) {
	pids, err := service.ParsePIDs(l.content)
	if err != nil {
		return
	}
	l.pid = pids[0]
	switch p, err := h.Process(l.pid); {
	case errors.Is(err, host.ErrGone):
	case err != nil:
		l.holderErr = err
	case !p.Zombie:
		l.holder = &p
	}
}
