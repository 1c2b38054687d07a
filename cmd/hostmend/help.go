package main

import (
	"errors"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hostmend/hostmend/probes"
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

// addCompletions teaches the shell the names of probes and rules. Completing
// never scans: that would run the host's scripts at the press of Tab.
func addCompletions(root *cobra.Command) {
	const noFiles = cobra.ShellCompDirectiveNoFileComp
	var names, rules, idStarts []cobra.Completion
	for _, p := range probes.All() {
		names = append(names, cobra.CompletionWithDesc(p.Name, p.Title))
		for _, r := range p.Rules {
			rules = append(rules, cobra.CompletionWithDesc(r.Code, r.Title))
			idStarts = append(idStarts, cobra.CompletionWithDesc(r.Code+":", r.Title))
		}
	}
	ofArguments := map[string]cobra.CompletionFunc{
		"explain": rulesOrFiles(rules),
		"fix":     cobra.FixedCompletions(idStarts, noFiles|cobra.ShellCompDirectiveNoSpace),
		"history": cobra.NoFileCompletions,
		"report":  cobra.NoFileCompletions,
		"undo":    cobra.NoFileCompletions,
		"view":    cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveFilterFileExt),
	}
	ofFlags := map[string]cobra.CompletionFunc{
		"expect":  cobra.NoFileCompletions,
		"probe":   cobra.FixedCompletions(names, noFiles),
		"root":    cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		"timeout": cobra.NoFileCompletions,
	}
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		if cmd.ValidArgsFunction == nil {
			cmd.ValidArgsFunction = ofArguments[cmd.Name()]
		}
		for flag, complete := range ofFlags {
			if cmd.Flags().Lookup(flag) != nil {
				_ = cmd.RegisterFlagCompletionFunc(flag, complete) // a command's own takes precedence
			}
		}
	}
	// Cobra's own answer to an unknown shell is its help, which a profile would then run.
	root.InitDefaultCompletionCmd()
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		noShell := errors.New("name a shell: bash, zsh, fish or powershell")
		cmd.RunE = func(*cobra.Command, []string) error { return noShell }
	}
}

// rulesOrFiles offers the rules that start with what is typed. Given none, the shell offers files.
func rulesOrFiles(rules []cobra.Completion) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		other := func(rule cobra.Completion) bool { return !strings.HasPrefix(rule, typed) }
		return slices.DeleteFunc(slices.Clone(rules), other), cobra.ShellCompDirectiveDefault
	}
}
