package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hostmend/hostmend/fixers"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/probes"
)

// scanFlags are the flags of every command that scans.
type scanFlags struct {
	set *pflag.FlagSet // these alone

	probes     []string
	installers []string
	timeout    time.Duration
	root       string
	withLogs   bool
	options    probe.Options
	sources    managers.Sources
}

func (s *scanFlags) addTo(cmd *cobra.Command) {
	flags := pflag.NewFlagSet("scanning", pflag.ContinueOnError)
	flags.StringSliceVar(&s.probes, "probe", nil, "run only the probe `NAME`; may be repeated")
	flags.StringArrayVar(&s.sources.Expect, "expect", nil, "declare a service: `NAME=running|stopped`; may be repeated")
	flags.StringVar(&s.sources.Config, "config", "", "read declarations and ignores from this YAML `FILE`")
	flags.StringVar(&s.sources.Catalog, "catalog", "", "read this Puppet catalog `FILE`, not the cached one")
	flags.StringVar(&s.sources.LastRun, "last-run", "", "read the last run from this report or output `FILE`, of any manager")
	flags.StringArrayVar(&s.installers, "source", nil, "have a fix install a package from this .msi: `NAME=FILE`; may be repeated")
	flags.DurationVar(&s.timeout, "timeout", host.DefaultTimeout, "time limit for one check")
	flags.StringVar(&s.root, "root", "", "judge the Linux or macOS image mounted at `DIR`")
	flags.BoolVar(&s.withLogs, "with-logs", false, "put log lines, which may hold secrets, in saved and piped output too")
	flags.BoolVar(&s.options.Unguarded, "unguarded", false, "run status scripts even where the kernel cannot guard them")
	flags.BoolVar(&s.options.LoginItems, "login-items", false, "ask which jobs are off under Login Items; may raise a password dialog")
	onlyFor("linux", flags, "unguarded")
	onlyFor("darwin", flags, "login-items")
	onlyFor("windows", flags, "source")
	s.set = flags
	cmd.Flags().AddFlagSet(flags)
}

// engine returns the engine for the host that the flags name.
func (s *scanFlags) engine() (*engine, error) {
	s.options.Sources = map[string]string{}
	for _, value := range s.installers {
		name, file, _ := strings.Cut(value, "=")
		if name == "" || msi.Path(file) == "" {
			return nil, fmt.Errorf("--source %q: give a package's declared name and an .msi file, as NAME=FILE", value)
		}
		var err error
		if s.options.Sources[name], err = filepath.Abs(msi.Path(file)); err != nil {
			return nil, err
		}
	}
	selected, err := probes.Named(s.probes...)
	if err != nil {
		return nil, err
	}
	h, err := openHost(s.root, s.timeout)
	if err != nil {
		return nil, err
	}
	if err := s.sources.Prepare(h); err != nil {
		return nil, err
	}
	e := newEngine(h, fixers.StateDir())
	e.probes, e.options, e.sources, e.flags = selected, s.options, s.sources, s.repeated()
	e.options.Revealed = e.Revealed
	e.withLogs = s.withLogs
	return e, nil
}

// repeated returns the scanning flags that were given, so that the
// next command looks at the same host in the same way.
func (s *scanFlags) repeated() []string {
	var words []string
	s.set.VisitAll(func(f *pflag.Flag) {
		if !f.Changed {
			return
		}
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case f.Value.Type() != "bool":
				words = append(words, "--"+f.Name, value)
			case value == "true":
				words = append(words, "--"+f.Name)
			}
		}
	})
	return words
}

// refuseEmptyFlags keeps a script's unset variable from meaning the default:
// --root "$IMAGE" must not turn a fix on the running host.
func refuseEmptyFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		list, isList := f.Value.(pflag.SliceValue)
		emptyList, emptyText := isList && len(list.GetSlice()) == 0, f.Value.Type() == "string" && f.Value.String() == ""
		if emptyList || emptyText {
			err = fmt.Errorf("--%s is empty: give it a value, or leave it out", f.Name)
		}
	})
	return err
}

// openHost returns the image at root, or the running host for "".
func openHost(root string, timeout time.Duration) (*host.Host, error) {
	switch {
	case timeout <= 0:
		return nil, errors.New("--timeout must be more than zero, such as 10s")
	case root == "":
		return host.Running(timeout), nil
	}
	return host.Image(root, timeout)
}

// A choice is a flag that takes one of a few words, and starts as the first.
type choice struct {
	value   string
	allowed []string
}

func addChoice(cmd *cobra.Command, name, usage string, allowed ...string) *choice {
	c := &choice{value: allowed[0], allowed: allowed}
	cmd.Flags().Var(c, name, usage+": "+strings.Join(allowed, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return c
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("choose from %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}
