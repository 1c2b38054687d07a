package main

import (
	"strings"
	"testing"
)

func TestHelpSetsOtherSystemsFlagsApart(t *testing.T) {
	for system, own := range map[string]string{"linux": "--unguarded", "darwin": "--login-items", "windows": "--source"} {
		here, others, _ := strings.Cut(flagUsages(system, rootCommand().Flags()), "Flags for other systems")
		if !strings.Contains(here, own) || !strings.Contains(here, "--expect") || strings.Count(others, "  --") != 2 || strings.Contains(others, own) {
			t.Errorf("%s has:\n%s\nand apart%s", system, here, others)
		}
	}
}
