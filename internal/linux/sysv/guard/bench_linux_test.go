//go:build amd64 || arm64

package guard_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/linux/sysv/guard"
)

// BenchmarkThousandScripts reports the guard's wall and processor time as
// multiples of xargs's. The shorter the script, the more the guard's share shows.
// With OLD_KERNEL=3.10 it measures the guard under ptrace.
func BenchmarkThousandScripts(b *testing.B) {
	for name, body := range map[string]string{
		"builtins": "[ -r $0.pid ] && kill -0 $$ 2>/dev/null\n",
		"typical":  "name=$(basename $0)\npid=$(cat $0.pid 2>/dev/null)\nuname >/dev/null\necho $name is not running\n",
	} {
		b.Run(name, func(b *testing.B) {
			must(b, guard.Available())
			dir := b.TempDir()
			var scripts []string
			for i := range 1000 {
				scripts = append(scripts, filepath.Join(dir, strconv.Itoa(i)))
				must(b, os.WriteFile(scripts[i], []byte("#!/bin/sh\n"+body+"exit 0\n"), 0o700))
			}
			var ours, theirs cost
			for b.Loop() {
				theirs.add(func() {
					xargs := exec.Command("xargs", fmt.Sprint("-P", runtime.NumCPU()), "-n2", "/bin/sh")
					xargs.Env, xargs.Stdin = []string{path}, strings.NewReader(strings.Join(scripts, " status\n")+" status\n")
					must(b, xargs.Run())
				})
				ours.add(func() {
					var group errgroup.Group
					group.SetLimit(runtime.NumCPU())
					for _, script := range scripts {
						group.Go(func() error {
							_, err := guard.Run(b.Context(), guard.Command{Path: script, Args: []string{"status"}, Env: []string{path}})
							return err
						})
					}
					must(b, group.Wait())
				})
			}
			b.ReportMetric(float64(ours.wall.Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(ours.wall.Seconds()/theirs.wall.Seconds(), "x-xargs")
			b.ReportMetric(ours.processor.Seconds()/theirs.processor.Seconds(), "x-xargs-cpu")
		})
	}
}

type cost struct{ wall, processor time.Duration }

func (c *cost) add(work func()) {
	start, used := time.Now(), processorTime()
	work()
	c.wall += time.Since(start)
	c.processor += processorTime() - used
}

func processorTime() (total time.Duration) {
	for _, who := range []int{unix.RUSAGE_SELF, unix.RUSAGE_CHILDREN} {
		var usage unix.Rusage
		_ = unix.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
