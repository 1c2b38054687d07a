//go:build amd64 || arm64

package probes

import (
	"log"
	"os"

	"github.com/hostmend/hostmend/internal/testkit/oldkernel"
)

// With OLD_KERNEL=3.10, BenchmarkScan measures a scan whose guard uses ptrace.
func init() {
	if release := os.Getenv("OLD_KERNEL"); release != "" {
		os.Unsetenv("OLD_KERNEL") // children inherit the imitation itself
		if err := oldkernel.Imitate(release); err != nil {
			log.Fatal(err)
		}
	}
}
