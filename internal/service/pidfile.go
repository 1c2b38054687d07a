package service

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// PidfileLimit is the size past which a file is no pidfile.
const PidfileLimit = 64 << 10

// A Pidfile is one such file, and how it stands to the process table.
type Pidfile struct {
	// Path has its folder resolved.
	Path string
	// Service is the one that claims it; nil for a leftover.
	Service *Service

	Condition Condition
	// Why gives the reason for the Condition, as a clause: "PID 812 is gone".
	// It never quotes the file, which could be anything.
	Why string
	// Sign is what decided whether its Process is the daemon.
	Sign daemon.Sign
	// Err is set for Undecided.
	Err error

	// Info describes the file, or what it links to; nil if it is Missing.
	Info fs.FileInfo
	// Digest is zero unless it is a regular file that was read whole.
	Digest finding.Digest
	// PIDs are the numbers that it starts with: usually one.
	PIDs []int
	// Process is the one that it names, if that exists.
	Process host.Process
	// Remote marks a Faulty file on a server, where it may name another host's process.
	Remote bool
	// Target is where a link leads; empty for any other file.
	Target string
	// Database marks what may be all that keeps two servers off one set of data,
	// or tells the next one to recover. It is never removed or written.
	Database bool

	// numbers are those anywhere in a file that starts with none.
	numbers []string
}

// A Condition is how a pidfile stands.
type Condition int

// The conditions.
const (
	Undecided Condition = iota // it could not be read, or its process could not be told
	Missing                    // there is no such file
	Alive                      // it names its daemon
	Starting                   // it names a launcher that has yet to become its daemon
	Held                       // it names nothing alive, but a process holds it
	Stale                      // its process is gone or a zombie
	Reused                     // it names an unrelated process
	Invalid                    // it holds no PID
)

// Faulty reports whether the file exists and is wrong.
func (p *Pidfile) Faulty() bool { return p.Condition >= Stale }

// Empty reports whether it is a regular file of no bytes.
func (p *Pidfile) Empty() bool { return p.Digest == finding.DigestOf(nil) }

func (p *Pidfile) standsAs(earlier *Pidfile) bool {
	return p.Condition == earlier.Condition && slices.Equal(p.PIDs, earlier.PIDs)
}

// Misdirects reports whether a stop that goes by the file would signal an unrelated process, or every one.
func (p *Pidfile) Misdirects() bool {
	return p.Condition == Reused || p.Condition == Invalid && !p.Empty()
}

// Doubtful reports whether a Reused file's process might be a daemon all the same.
func (p *Pidfile) Doubtful() bool { return p.Condition == Reused && p.Sign.Match > daemon.Latecomer }

// ByClockAlone reports whether only the time at which a Reused file's process started speaks against it.
func (p *Pidfile) ByClockAlone() bool {
	return p.Condition == Reused && p.Sign.Match == daemon.Latecomer
}

// Removable reports whether a Faulty file may be removed with no second thought.
func (p *Pidfile) Removable() bool {
	proven := !p.Doubtful() && !p.ByClockAlone()
	othersMayNeedIt := p.Database || p.Remote
	return proven && !othersMayNeedIt && p.Digest != finding.Digest{}
}

func (p *Pidfile) is(c Condition, format string, args ...any) {
	p.Condition, p.Why = c, fmt.Sprintf(format, args...)
}

func (p *Pidfile) undecided(err error) { p.Condition, p.Why, p.Err = Undecided, err.Error(), err }

// read fills in what the file itself says. It leaves the condition Alive if
// there is a PID to look up.
func (p *Pidfile) read(files *host.Files) {
	resolved, err := files.ResolveTrusted(p.Path)
	if err == nil {
		p.Info, err = files.Lstat(p.Path)
	}
	p.Database = isDatabaseLock(files, p.Path)
	var content []byte
	if err == nil {
		if p.Info.Mode()&fs.ModeSymlink != 0 {
			p.Target = filepath.ToSlash(resolved)
		}
		content, err = files.ReadFile(resolved, PidfileLimit)
		// Its time is taken after its content, which a restart may just have replaced.
		if info, err := files.Stat(resolved); err == nil {
			p.Info = info
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		p.is(Missing, "there is no such file")
	case errors.Is(err, host.ErrNotRegular):
		p.is(Invalid, "it is not a regular file")
	case errors.Is(err, host.ErrTooLarge):
		p.is(Invalid, "it is far too large for a pidfile")
	case err != nil && p.Info != nil && files.Locked(p.Path):
		p.is(Held, "a process keeps it locked")
	case err != nil:
		p.undecided(err)
	default:
		if p.Target == "" {
			p.Digest = finding.DigestOf(content)
		}
		p.Condition = Alive
		if p.PIDs, err = ParsePIDs(content); err != nil {
			p.is(Invalid, "%v", err)
			p.numbers = number().FindAllString(string(content), mostNumbers)
		}
	}
}

// mostNumbers bounds those of a file that are tried for PIDs.
const mostNumbers = 16

var number = lazy.Regexp(`\b\d{1,7}\b`)

var (
	databaseLocks = []string{
		"postmaster.pid", ".s.PGSQL.*.lock", "mongod.lock", "mongos.lock", "WiredTiger.lock",
		"mysql*.sock.lock", "node.lock", "write.lock", "store_lock", "db.lck", "LOCK",
	}
	// dataFiles mark a folder as a database's own.
	dataFiles = []string{"PG_VERSION", "WiredTiger", "storage.bson", "ibdata1", "aria_log_control", "data.mdb", "CURRENT"}
)

func isDatabaseLock(files *host.Files, file string) bool {
	dir, name := filepath.Split(file)
	if slices.ContainsFunc(databaseLocks, func(pattern string) bool { matched, _ := filepath.Match(pattern, name); return matched }) {
		return true
	}
	return !strings.Contains(dir, "/run/") && slices.ContainsFunc(dataFiles, func(data string) bool {
		_, err := files.Lstat(dir + data)
		return err == nil
	})
}

// ParsePIDs returns the PIDs that a pidfile starts with: at least one. Padding,
// line endings, the encoding and whatever follows the numbers make no difference.
func ParsePIDs(content []byte) ([]int, error) {
	words := strings.FieldsFunc(string(textfile.Decode(content)), func(r rune) bool {
		return r <= ' ' || r == '\u00a0'
	})
	if len(words) == 0 {
		return nil, errors.New("it is empty")
	}
	var pids []int
	for _, word := range words {
		pid, err := strconv.ParseInt(word, 10, 32)
		switch {
		case err == nil && pid > 0:
			pids = append(pids, int(pid))
		case pids != nil:
			return pids, nil
		case err == nil:
			return nil, fmt.Errorf("it holds %d, which `kill` takes for a whole group of processes", pid)
		default:
			return nil, errors.New("it holds no process ID")
		}
	}
	return pids, nil
}
