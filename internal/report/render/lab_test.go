//go:build lab && linux

package render

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/testkit/lab"
)

func TestLabPromtoolAcceptsTheMetrics(t *testing.T) {
	promtool := filepath.Join(lab.Unpacked(t, "prometheus"), "usr/bin/promtool")
	check := func(metrics string) *exec.Cmd {
		cmd := exec.Command(promtool, "check", "metrics")
		cmd.Stdin = strings.NewReader(metrics)
		return cmd
	}
	for _, r := range []finding.Report{{}, healthyHost(), troubledHost(), hostSaying(hostile)} {
		lab.Run(t, check(written(t, Prometheus, r)))
	}
	unescaped := strings.ReplaceAll(written(t, Prometheus, hostSaying(hostile)), `\"`, `"`)
	if check(unescaped).Run() == nil {
		t.Error("promtool accepts a broken label, so it proves nothing")
	}
}
