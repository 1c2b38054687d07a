package guard

import (
	"io"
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
		unix.Close(o.stdout.input)
		o.stdout.finish()
	}
	return o, err
}

func (o output) inputs() [2]int { return [2]int{o.stdout.input, o.stderr.input} }

func (o output) finish(result *Result) {
	o.stdout.finish()
	o.stderr.finish()
	result.Stdout, result.Output = o.stdout.kept, slices.Concat(o.stdout.kept, o.stderr.kept)
	result.Flooded = o.stdout.flooded || o.stderr.flooded
}

// A capture keeps the start of a command's output and throws the rest away, so
// that a wordy command still gets to its exit code.
type capture struct {
	input   int // the pipe's writing end, which whoever starts the command closes
	pipe    *os.File
	reading *parallel.Task

	kept    []byte
	limit   int
	flooded bool
}

func newCapture(limit int) (*capture, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	_ = unix.SetNonblock(ends[0], true) // cannot fail on a new pipe
	c := &capture{input: ends[1], pipe: os.NewFile(uintptr(ends[0]), "output"), limit: limit}
	c.reading = parallel.Go(func() { c.readFrom(c.pipe) })
	return c, nil
}

func (c *capture) readFrom(r io.Reader) {
	buffer := make([]byte, 512)
	for {
		n, err := r.Read(buffer)
		if err != nil || n == 0 {
			return
		}
		room := c.limit - len(c.kept)
		c.kept = append(c.kept, buffer[:min(n, room)]...)
		c.flooded = c.flooded || n > room
		if n == len(buffer) && n < 64<<10 {
			buffer = make([]byte, 2*n)
		}
	}
}

// finish takes what is in the pipe now. It does not wait for the end of the
// output, which a process that cannot be killed would put off for ever.
func (c *capture) finish() {
	defer c.pipe.Close()
	_ = c.pipe.SetReadDeadline(time.Unix(0, 1))
	c.reading.Wait()
	if raw, err := c.pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { c.readFrom(io.LimitReader(nonblocking(fd), int64(c.limit)+1)) })
	}
}

// nonblocking reads a descriptor without Go's poller, and so fails rather than waits.
type nonblocking int

func (fd nonblocking) Read(p []byte) (int, error) {
	n, err := unix.Read(int(fd), p)
	return max(n, 0), err
}
