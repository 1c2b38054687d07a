// Package parallel starts the goroutines of a scan. A panic in one of them is
// raised again in whoever waits for it, so it climbs to the probe, which is then
// "not checked". With a bare go statement it would end the program.
package parallel

import (
	"errors"
	"fmt"
	"sync"
)

// ErrCrashed stands in for a shared result whose computation panicked.
var ErrCrashed = errors.New("the check crashed")

// Catch calls f, and returns its panic as an error.
func Catch(f func()) (err error) {
	defer func() {
		if crash := recover(); crash != nil {
			err = fmt.Errorf("%v", crash)
		}
	}()
	f()
	return nil
}

// A Task is a function that runs in a goroutine of its own.
type Task struct {
	done  chan struct{}
	crash error
}

// Go starts f. If nobody waits for the task, its panic is dropped like any other result.
func Go(f func()) *Task {
	t := &Task{done: make(chan struct{})}
	go func() {
		defer close(t.done)
		t.crash = Catch(f)
	}()
	return t
}

// Done is closed when the task has ended. Call Wait before using its results.
func (t *Task) Done() <-chan struct{} { return t.done }

// Wait returns when the task has ended, and panics if it did.
func (t *Task) Wait() {
	<-t.done
	if t.crash != nil {
		panic(t.crash)
	}
}

// A Group is tasks that are waited for together. The zero value is ready for use.
type Group struct {
	running sync.WaitGroup
	first   sync.Once
	crash   error
}

// Go starts f.
func (g *Group) Go(f func()) {
	g.running.Go(func() {
		if crash := Catch(f); crash != nil {
			g.first.Do(func() { g.crash = crash })
		}
	})
}

// Wait returns when every task has ended, and panics if one of them did.
func (g *Group) Wait() {
	g.running.Wait()
	if g.crash != nil {
		panic(g.crash)
	}
}
