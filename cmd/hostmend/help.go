package main

import (
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// systemKey annotates a flag with the one system that it is for.
const systemKey = "system"

var systemNames = map[string]string{"linux": "Linux", "darwin": "macOS", "windows": "Windows"}

// onlyFor marks a flag as of use on one system, as GOOS spells it.
func onlyFor(system string, flags *pflag.FlagSet, name string) {
	flags.Lookup(name).Annotations = map[string][]string{systemKey: {system}}
}

// flagUsages lists the flags for a system, and then the others apart.
func flagUsages(system string, flags *pflag.FlagSet) string {
	var here, elsewhere pflag.FlagSet
	flags.VisitAll(func(f *pflag.Flag) {
		only := f.Annotations[systemKey]
		if only == nil || only[0] == system {
			here.AddFlag(f)
			return
		}
		labelled := *f
		labelled.Usage = systemNames[only[0]] + ": " + f.Usage
		elsewhere.AddFlag(&labelled)
	})
	if !elsewhere.HasFlags() {
		return here.FlagUsages()
	}
	return here.FlagUsages() + "\nFlags for other systems:\n" + elsewhere.FlagUsages()
}

// addHelp sets other systems' flags apart, and makes help for an unknown command
// wrong usage. Cobra's own exits 0.
func addHelp(root *cobra.Command) {
	cobra.AddTemplateFunc("flagUsages", func(flags *pflag.FlagSet) string { return flagUsages(runtime.GOOS, flags) })
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), ".LocalFlags.FlagUsages", "flagUsages .LocalFlags", 1))

	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = func(_ *cobra.Command, names []string) error {
			_, _, err := root.Find(names)
			return err
		}
	}
}
