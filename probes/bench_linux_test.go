package probes

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/testkit/scratch"
)

// BenchmarkScan scans healthy scratch hosts, half of whose services run, and
// gives the time as a ratio to xargs asking the same scripts in the same run.
func BenchmarkScan(b *testing.B) {
	for _, services := range []int{100, 1000} {
		b.Run(fmt.Sprint(services), func(b *testing.B) {
			s := scratch.New(b)
			var scripts []string
			for i := range services {
				svc := s.Service(fmt.Sprintf("svc%04d", i), scratch.Honest)
				if scripts = append(scripts, svc.Script+" status"); i%2 == 0 {
					s.Track(svc, s.Daemon(svc.Daemon))
				}
			}
			var peer time.Duration
			b.ReportAllocs()
			for b.Loop() {
				if r := Run(b.Context(), probe.NewScan(s.Host, &s.Declared, probe.Options{}), All(), nil); len(r.Findings)+len(r.Unchecked) > 0 {
					b.Fatal(r.Findings, r.Unchecked)
				}
				b.StopTimer()
				xargs := exec.Command("xargs", "-L1", fmt.Sprint("-P", runtime.NumCPU()), "/bin/sh")
				xargs.Stdin = strings.NewReader(strings.Join(scripts, "\n"))
				start := time.Now()
				_ = xargs.Run() // 123: some are stopped
				peer += time.Since(start)
				b.StartTimer()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(peer), "of-xargs")
		})
	}
}
