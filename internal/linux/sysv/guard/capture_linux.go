package guard

import (
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/parallel"
)

// An output keeps a command's two streams apart, since a manager may read only the first.
type output struct{ stdout, stderr *capture }

func newOutput(limit int) (o output, err error) {
	if o.stdout, err = newCapture(limit); err != nil {
		return o, err
	}
	if o.stderr, err = newCapture(limit); err != nil {
		unix.Close(o.stdout.ends[1])
		o.stdout.finish()
	}
	return o, err
}

func (o output) inputs() [2]int { return [2]int{o.stdout.ends[1], o.stderr.ends[1]} }

func (o output) finish(result *Result) {
	o.stdout.finish()
	o.stderr.finish()
	result.Stdout, result.Output = o.stdout.kept, slices.Concat(o.stdout.kept, o.stderr.kept)
	result.Flooded = o.stdout.flooded || o.stderr.flooded
}

// A capture keeps the start of a command's output and throws the rest away, so
// that a wordy command still gets to its exit code.
type capture struct {
	ends    [2]int // of the pipe; whoever starts the command closes the writing one
	pipe    *os.File
	reading *parallel.Task

	buffer, kept []byte
	limit        int
	flooded      bool
}

func newCapture(limit int) (*capture, error) {
	c := &capture{buffer: make([]byte, 512), limit: limit}
	if err := unix.Pipe2(c.ends[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	_ = unix.SetNonblock(c.ends[0], true) // cannot fail on a new pipe
	c.pipe = os.NewFile(uintptr(c.ends[0]), "output")
	c.reading = parallel.Go(func() {
		for c.keep(c.pipe.Read(c.buffer)) {
			continue
		}
	})
	return c, nil
}

// keep takes the outcome of a read into the buffer, and reports whether there may be more.
func (c *capture) keep(n int, err error) bool {
	if err != nil || n == 0 {
		return false
	}
	room := c.limit - len(c.kept)
	c.kept = append(c.kept, c.buffer[:min(n, room)]...)
	c.flooded = c.flooded || n > room
	if n == len(c.buffer) && n < 64<<10 {
		c.buffer = make([]byte, 2*n)
	}
	return true
}

// finish takes what is in the pipe now. It does not wait for the end of the
// output, which a process that cannot be killed would put off for ever.
func (c *capture) finish() {
	defer c.pipe.Close()
	_ = c.pipe.SetReadDeadline(time.Unix(0, 1))
	c.reading.Wait()
	for !c.flooded && c.keep(unix.Read(c.ends[0], c.buffer)) { // without Go's poller, this fails rather than waits
		continue
	}
}
