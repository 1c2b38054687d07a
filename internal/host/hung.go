package host

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hostmend/hostmend/internal/parallel"
)

// bounded gives up on an op that takes too long, as one on a dead mount does.
// The op's goroutine stays behind, since a system call cannot be called back,
// and until it ends nothing in the same place is waited for again.
func bounded[T any](f *Files, path string, op func() (T, error)) (T, error) {
	var none, result T
	var err error
	noAnswer := &fs.PathError{Op: "read", Path: path, Err: ErrNoAnswer}
	if f.isHung(path) {
		return none, noAnswer
	}
	task := parallel.Go(func() { result, err = op() })
	select {
	case <-task.Done():
		task.Wait()
		if failed, ok := errors.AsType[*fs.PathError](err); ok && f.root != "" {
			failed.Path = path
		}
		return result, err
	case <-time.After(f.timeout):
		place := f.hungPart(path)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.hung = append(f.hung, hang{place, task.Done()}, hang{path, task.Done()})
		return none, noAnswer
	}
}

// A hang is a place that did not answer, and the call that still waits for it.
type hang struct {
	place    string
	answered <-chan struct{}
}

func (h hang) over() bool {
	select {
	case <-h.answered:
		return true
	default:
		return false
	}
}

func (f *Files) isHung(path string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hung = slices.DeleteFunc(f.hung, hang.over)
	return slices.ContainsFunc(f.hung, func(h hang) bool { return Within(path, h.place) })
}

// anyHung reports whether any place is known not to answer.
func (f *Files) anyHung() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.hung) > 0
}

// hungPart returns the place, with links resolved, at which path stops answering.
func (f *Files) hungPart(path string) string {
	var reached atomic.Pointer[string]
	reached.Store(&path)
	scout := &Files{disk: f.disk, root: f.root, reaching: func(name string) { reached.Store(&name) }}
	_, err := Await(context.Background(), f.timeout/10, func() (string, error) { return scout.walk(path, true, nil) })
	place := *reached.Load()
	if mount := f.disk.RemoteMount(f.OnDisk(place)); len(mount) > len(f.root) {
		return mount[len(f.root):] // its top may still answer, from a cache
	} else if errors.Is(err, ErrNoAnswer) {
		return place
	}
	return path
}

// lstat is a walk's look at one name, which holds no links but perhaps its last part.
func (f *Files) lstat(name string) (fs.FileInfo, error) {
	if f.isHung(name) {
		return nil, &fs.PathError{Op: "read", Path: name, Err: ErrNoAnswer}
	}
	if f.reaching != nil {
		f.reaching(name)
	}
	return f.disk.Lstat(f.OnDisk(name))
}
