package fixers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/interrupt"
)

const (
	// runLimit bounds one run's file, backups included.
	runLimit = 256 << 20
	// lockWait rides out a neighbour's quick fix, but not a long one.
	lockWait = 3 * time.Second
)

// StateDir returns the folder that holds the journal.
func StateDir() string { return cmp.Or(os.Getenv("HOSTMEND_STATE_DIR"), defaultStateDir()) }

// A journal is a folder with a file for each run, numbered from 1: the clock
// may step, but the last run must always be the last.
type journal struct {
	stateDir string
	timeout  time.Duration
}

// answers fails if the journal lies on a hung mount, where no signal that we heed would end the wait.
func (j journal) answers() error {
	if _, err := host.Running(j.timeout).Files.Stat(j.dir()); errors.Is(err, host.ErrNoAnswer) {
		return elsewhere(err)
	}
	return nil
}

func (j journal) dir() string { return filepath.Join(j.stateDir, "journal") }

func (j journal) path(id string) string { return filepath.Join(j.dir(), id+".json") }

func (j journal) lockFile(flag int) *flock.Flock {
	return flock.New(filepath.Join(j.dir(), "lock"), flock.SetFlag(flag), flock.SetPermissions(0o600))
}

// create makes the journal's folder, if need be.
func (j journal) create() error {
	if err := j.answers(); err != nil {
		return err
	}
	if err := makePrivate(j.stateDir, j.dir()); err != nil {
		return fmt.Errorf("the journal cannot be kept in %s: %w", j.stateDir, elsewhere(err))
	}
	return nil
}

// lock keeps every other run from changing the host.
func (j journal) lock(ctx context.Context) (unlock func(), err error) {
	if err := j.create(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := j.lockFile(os.O_CREATE | os.O_RDWR)
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.New("another hostmend is changing this host; try again when it has finished")
	} else if err != nil {
		return nil, fmt.Errorf("locking the journal: %w", elsewhere(err))
	}
	files, _ := os.ReadDir(j.dir()) // whatever is wrong, the next write tells
	for _, file := range files {
		if strings.HasPrefix(file.Name(), temporaryPrefix) { // a killed run's
			_ = os.Remove(filepath.Join(j.dir(), file.Name()))
		}
	}
	release := interrupt.Hold()
	return func() {
		_ = lock.Unlock() // it ends with the process in any case
		release()
	}, nil
}

// elsewhere adds the way round a disk that takes no journal: a host in trouble often has one.
func elsewhere(err error) error {
	for _, trouble := range []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, host.ErrNoAnswer} {
		if errors.Is(err, trouble) {
			return fmt.Errorf("%w (HOSTMEND_STATE_DIR can name a folder on another disk)", err)
		}
	}
	return err
}

// busy reports whether a run holds the lock now.
func (j journal) busy() bool {
	lock := j.lockFile(os.O_RDONLY)
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// list returns the runs' ids, oldest first.
func (j journal) list() ([]string, error) {
	if err := j.answers(); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(j.dir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = checkPrivate(j.dir())
	}
	if err != nil {
		return nil, fmt.Errorf("reading the journal: %w", err)
	}
	var ids []string
	for _, file := range files {
		if id, ok := strings.CutSuffix(file.Name(), ".json"); ok && number(id) > 0 {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return number(a) - number(b) })
	return ids, nil
}

// number returns a run's number, or 0 for what is not written as one.
func number(id string) int {
	if n, err := strconv.ParseUint(id, 10, 30); err == nil && id[0] != '0' {
		return int(n)
	}
	return 0
}

func (j journal) read(id string) (*run, error) {
	file, err := os.OpenFile(j.path(strconv.Itoa(number(id))), os.O_RDONLY|host.NoWait, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no run %q; `hostmend history` lists them", id)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := checkPrivate(j.dir()); err != nil {
		return nil, err
	}
	data, err := host.ReadAll(file, file.Name(), runLimit)
	if err != nil {
		return nil, err
	}
	r, err := parseRun(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	r.ID = id // it is written back to where it was found
	return r, nil
}

// continued returns the run with this id, or a new one for "".
func (j journal) continued(id, root string) (*run, error) {
	if id != "" {
		r, err := j.read(id)
		if err == nil && string(r.Root) != root {
			err = fmt.Errorf("run %s was on another host or image", id)
		}
		return r, err
	}
	ids, err := j.list()
	last := 0
	if len(ids) > 0 {
		last = number(ids[len(ids)-1])
	}
	return &run{Version: journalVersion, ID: strconv.Itoa(last + 1), Time: time.Now().UTC(), Root: exactPath(root)}, err
}

// write stores r durably: after a crash its file is wholly the old or the new.
func (j journal) write(r *run) error {
	data, err := json.MarshalIndent(r, "", " ")
	if err == nil && len(data) > runLimit {
		err = fmt.Errorf("the run's backups are %w", host.ErrTooLarge)
	}
	var dir folder
	if err == nil {
		dir, err = openFolder(j.dir())
	}
	if err == nil {
		defer dir.Close()
		err = dir.put(filepath.Base(j.path(r.ID)), &snapshot{Content: data, Mode: 0o600})
	}
	if err != nil {
		return fmt.Errorf("writing the journal %s: %w", j.path(r.ID), elsewhere(host.Cause(err)))
	}
	return nil
}
