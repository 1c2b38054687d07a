package probes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/testkit/scene"
)

// BenchmarkOrphans scans a dead master's workers, which all hold its 100 sockets. Ten times
// the workers should cost about ten times the time and memory.
func BenchmarkOrphans(b *testing.B) {
	var sockets strings.Builder
	for port := range 100 {
		fmt.Fprintf(&sockets, "tcp=0.0.0.0:%d ", 8000+port)
	}
	for _, workers := range []int{20, 200} {
		b.Run(fmt.Sprint(workers), func(b *testing.B) {
			text := []byte("-- host --\nlike=sysv expect=app=running\n-- processes --\n")
			for n := range workers {
				text = fmt.Appendf(text, "%d exe=/usr/sbin/appd %s -- 'appd: worker process'\n", 1000+n, &sockets)
			}
			file := filepath.Join(b.TempDir(), "orphans.txtar")
			if err := os.WriteFile(file, text, 0o644); err != nil {
				b.Fatal(err)
			}
			s, err := scene.Read(file, testdata+"/hosts")
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				scan, err := s.Scan()
				if err != nil {
					b.Fatal(err)
				}
				if _, found := Run(b.Context(), scan, All(), nil).Find("service-leftover:app"); !found {
					b.Fatal("the workers were not found")
				}
			}
		})
	}
}
