package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/report/explain"
	"github.com/hostmend/hostmend/probes"
)

func explainCommand() *cobra.Command {
	var flags scanFlags
	cmd := &cobra.Command{
		Use:   "explain [RULE | TEXT | FILE]",
		Short: "Print a rule's page, or say what a log's lines mean on this host",
		Long: `explain says what each line that it knows means, then checks this host for
those causes and shows the finding and its fix. It changes nothing. It reads
the output and logs of Puppet, Ansible, Salt, Chef, systemd, launchctl and
msiexec, from a file or standard input.

Given a rule's code or a finding's ID it prints the rule's page, and given
nothing it lists the rules.

Exit codes: 0 no cause but a note was found here, or no line was known; 1 a
warning or error was; 2 wrong usage or hostmend failed; 3 a cause could not be
checked.`,
		Example: `  hostmend explain "Fail on INT 24"
  journalctl -u puppet | hostmend explain
  hostmend explain agent-run-hung`,
		RunE: func(cmd *cobra.Command, args []string) error {
			text := strings.TrimSpace(strings.Join(args, " "))
			if len(args) == 0 && isTerminal(os.Stdin) {
				return textFor(os.Stdout).Rules(os.Stdout, probe.Topics(probes.All()))
			}
			if named, err := explainRule(text); named {
				return err
			}
			return explainLog(cmd, &flags, args, text)
		},
	}
	flags.addTo(cmd)
	return cmd
}

// explainRule prints the page of the rule that text names, or tries to.
func explainRule(text string) (named bool, err error) {
	code, _, _ := strings.Cut(strings.ToLower(text), ":")
	if rule, owner, ok := probes.Rule(code); ok {
		return true, textFor(os.Stdout).Rule(os.Stdout, rule, owner.Topic())
	}
	family, _, dashed := strings.Cut(code, "-")
	if _, err := os.Stat(text); err == nil || !dashed || strings.ContainsAny(text, " \t\n") {
		return false, nil
	}
	var siblings []string
	for _, p := range probes.All() {
		for _, rule := range p.Rules {
			if strings.HasPrefix(rule.Code, family+"-") {
				siblings = append(siblings, rule.Code)
			}
		}
	}
	return siblings != nil, fmt.Errorf("there is no rule %q: choose from %s", code, strings.Join(siblings, ", "))
}

func explainLog(cmd *cobra.Command, flags *scanFlags, args []string, text string) error {
	if len(args) > 1 && !slices.ContainsFunc(args, func(arg string) bool { return !namesFile(arg) }) {
		return errors.New("explain reads one file; for several, use `cat FILE... | hostmend explain`")
	}
	e, err := flags.engine()
	if err != nil {
		return err
	}
	// Reading may wait for ever, as on `tail -f`, and must still give way to Ctrl-C.
	in, err := host.Await(cmd.Context(), math.MaxInt64, func() (input, error) { return readInput(text) })
	if err != nil {
		return err
	}
	log, out := in.Log, textFor(os.Stdout)
	switch {
	case !in.isRun || e.sources.LastRun != "":
	case in.file != "":
		e.sources.LastRun, e.flags = in.file, append(e.flags, "--last-run", in.file)
	default:
		e.sources.TakeRun(pipedRun, in.piped)
	}
	out.Flags = e.flags
	if log.Lines == 0 && len(args) == 0 {
		return out.Rules(os.Stdout, probe.Topics(probes.All()))
	}
	told, err := managers.Load(e.host, e.sources)
	if err != nil {
		return err
	}
	wasRead := slices.ContainsFunc(told.Sources, func(s finding.Source) bool { return s.File == e.sources.LastRun })
	if in.isRun && wasRead && len(log.Sightings) == 0 {
		// It is data with no line to explain, as a report of Chef's is, so all of the scan bears on it.
		return e.showCauses(cmd.Context(), told, func(*finding.Report) {})
	}
	if err := out.Log(os.Stdout, log); err != nil || len(log.Sightings) == 0 {
		return err
	}
	log.Relate(told.Packages)
	e.probes = log.Probes(e.probes)
	e.expectProven(cmd.Context(), log.Wanted(), told)
	wanted := log.Wanted()
	for _, name := range e.failedUnwatched(cmd.Context(), told, log.Services()...) {
		if wanted[name] != declared.Stopped && !slices.Contains(e.sources.Expect, name+"=running") {
			e.expect(name + "=running")
		}
	}
	return e.showCauses(cmd.Context(), told, func(report *finding.Report) { log.Narrow(report, e.probes) })
}

func (e *engine) showCauses(ctx context.Context, told *declared.State, narrow func(*finding.Report)) error {
	report, err := e.Scan(ctx, nil)
	if err != nil {
		return err
	}
	narrow(&report)
	out := textFor(os.Stdout)
	if out.Flags = e.flags; e.sources.LastRun == pipedRun {
		out.Flags = append(out.Flags, expectFlags(report, told)...)
	}
	if err := out.Causes(os.Stdout, report); err != nil {
		return err
	}
	return verdict(report.Result)
}

// pipedRun is what a run that came through a pipe is called.
const pipedRun = "standard input"

// expectFlags declares the services that have findings, for a next command that
// cannot read the pipe again.
func expectFlags(r finding.Report, told *declared.State) (flags []string) {
	for _, s := range told.Services {
		about := func(f finding.Finding) bool { return f.Resource != "" && f.Resource == s.Resource }
		if s.Ensure != "" && slices.ContainsFunc(r.Findings, about) {
			flags = append(flags, "--expect", s.Name+"="+string(s.Ensure))
		}
	}
	return flags
}

// expectProven declares what a log shows to be wanted of this
// host's init scripts and launch daemons, and nothing else says. A scan rehearses
// only such scripts, and takes an override for meant unless its job is declared.
func (e *engine) expectProven(ctx context.Context, wanted map[string]declared.Ensure, told *declared.State) {
	for _, s := range told.Services {
		if s.Ensure != "" {
			delete(wanted, s.Title)
			delete(wanted, s.Name)
		}
	}
	// A label need not be its file's name, so on a Mac it takes a scan to know them.
	var mac finding.Report
	if e.host.OS == "darwin" && len(wanted) > 0 {
		mac, _ = e.Scan(ctx, nil) // the next one tells of any failure
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		job := "system/" + name
		installed := e.host.OS != "darwin" && hasScript(e.host, name) ||
			slices.ContainsFunc(mac.Findings, func(f finding.Finding) bool { return f.Subject == job }) ||
			slices.ContainsFunc(mac.Checked, func(c finding.Check) bool { return c.Subject == job })
		if installed && !strings.Contains(name, "/") {
			e.expect(name + "=" + string(wanted[name]))
		}
	}
}

// An input is what explain was given.
type input struct {
	explain.Log
	// isRun says that a manager knows it for the record of a run.
	isRun bool
	// file is its name if it can be read again; piped is otherwise its content, if it is a run.
	file  string
	piped []byte
}

// packedLogs are the first bytes of logs in which no line would be known, and what makes text of each.
var packedLogs = map[string]string{
	"\x1f\x8b":         "gzip -dc FILE",
	"BZh":              "bzip2 -dc FILE",
	"\xfd7zXZ":         "xz -dc FILE",
	"\x28\xb5\x2f\xfd": "zstd -dc FILE",
	"LPKSHHRH":         "journalctl --file FILE",
	"ElfFile\x00":      "wevtutil qe FILE /lf:true /f:text",
}

// readInput reads standard input, a file, or text itself.
func readInput(text string) (input, error) {
	if log, ok := explain.Number(text); ok {
		return input{Log: log}, nil
	}
	if text == "" || text == "-" {
		return readStream(os.Stdin, "")
	}
	if !namesFile(text) {
		log, err := explain.Read(strings.NewReader(text))
		return input{Log: log}, err
	}
	file, err := os.Open(text)
	if err != nil {
		return input{}, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		text = "" // it cannot be read again
	}
	return readStream(file, text)
}

func readStream(r io.Reader, file string) (in input, err error) {
	buffered := bufio.NewReaderSize(r, managers.HeadSize)
	head, _ := buffered.Peek(managers.HeadSize) // an error comes again with the first Read
	for magic, unpack := range packedLogs {
		if bytes.HasPrefix(head, []byte(magic)) {
			return in, fmt.Errorf("this log is not text; use `%s | hostmend explain`", unpack)
		}
	}
	in = input{isRun: managers.IsRun(head), file: file}
	if in.isRun && file == "" {
		// A run that is too large to keep is still read as a log.
		if in.piped, err = io.ReadAll(io.LimitReader(buffered, managers.MaxPiped+1)); err != nil {
			return in, err
		}
	}
	in.Log, err = explain.Read(io.MultiReader(bytes.NewReader(in.piped), buffered))
	in.isRun = in.isRun && len(in.piped) <= managers.MaxPiped
	return in, err
}

// namesFile tells a file, even one that is missing or out of reach, from a line of a log.
func namesFile(text string) bool {
	if _, err := os.Stat(text); err == nil {
		return true
	}
	return !strings.ContainsAny(text, " \t\n") && (strings.Contains(text, ".log") || filepath.Base(text) != text)
}
