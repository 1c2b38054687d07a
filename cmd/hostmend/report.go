package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/atomicfile"
	"github.com/hostmend/hostmend/internal/report/render"
)

// reportOptions say how a scan is printed and judged.
type reportOptions struct {
	format string
	// output is a file; empty is standard output.
	output string
	failOn finding.Severity
	all    bool
}

var textReport = reportOptions{format: "text", failOn: finding.Warning}

func reportCommand() *cobra.Command {
	var flags scanFlags
	options := textReport
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Scan and print the result; never prompts",
		Long: `report scans, prints what it found, worst first, and changes nothing.

Exit codes: 0 no warning or error; 1 at least one (--fail-on moves that line);
2 wrong usage or hostmend failed; 3 nothing found, but something could not be
checked. With --format nagios they are Nagios' own: 0 OK, 1 WARNING, 2 CRITICAL,
3 UNKNOWN.`,
		Example: `  hostmend report
  hostmend report --format json --output node1.json
  hostmend report --format junit --fail-on error --root /mnt/image`,
		Args: func(cmd *cobra.Command, args []string) error { return failAsPlugin(cobra.NoArgs(cmd, args)) },
	}
	flags.addTo(cmd)
	format := addChoice(cmd, "format", "how to print it", "text", "json", "markdown", "junit", "nagios", "prometheus")
	failOn := addChoice(cmd, "fail-on", "the least severity that fails", "warning", "error", "note")
	cmd.Flags().StringVarP(&options.output, "output", "o", "", "replace `FILE` with the report, atomically")
	cmd.Flags().BoolVar(&options.all, "all", false, "in the text, show every finding whole, and what is healthy too")
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return failAsPlugin(cmd.Parent().FlagErrorFunc()(cmd, err))
	})
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options.format = format.value
		if err := options.failOn.UnmarshalText([]byte(failOn.value)); err != nil {
			return err
		}
		return failAsPlugin(printReport(cmd, &flags, options))
	}
	return cmd
}

func printReport(cmd *cobra.Command, flags *scanFlags, options reportOptions) error {
	e, err := flags.engine()
	if err != nil {
		return err
	}
	report, err := e.Scan(cmd.Context(), nil)
	if err != nil {
		return err
	}
	warnOfInterrupted(e)
	if err := options.write(report); err != nil {
		return err
	}
	if options.format == "nagios" {
		return exitCode(render.Nagios{FailOn: options.failOn}.State(report))
	}
	return verdictAt(report.Result, options.failOn)
}

func (o reportOptions) write(report finding.Report) error {
	// Standard output may be a socket, which cannot be opened again by name.
	if o.output == "" || o.output == "-" || o.output == "/dev/stdout" {
		return o.printer(textFor(os.Stdout))(os.Stdout, report)
	}
	var whole bytes.Buffer
	if err := o.printer(render.Text{})(&whole, report); err != nil {
		return err
	}
	return atomicfile.Write(o.output, whole.Bytes(), 0o644)
}

func (o reportOptions) printer(text render.Text) func(io.Writer, finding.Report) error {
	switch o.format {
	case "json":
		return render.JSON
	case "markdown":
		return render.Markdown{}.Report
	case "junit":
		return render.JUnit{FailOn: o.failOn}.Report
	case "nagios":
		return render.Nagios{FailOn: o.failOn}.Report
	case "prometheus":
		return render.Prometheus
	}
	text.All = o.all
	return text.Report
}

// failAsPlugin turns hostmend's own failure into UNKNOWN when Nagios is asking,
// which would take the usual exit code for CRITICAL. It reads the arguments
// itself, since a wrong flag stops the parser before it reaches --format.
func failAsPlugin(err error) error {
	asked := strings.Contains(strings.Join(os.Args, "=")+"=", "=--format=nagios=") // as one argument or as two
	if _, said := errors.AsType[exitCode](err); err == nil || said || !asked {
		return err
	}
	fmt.Print(render.NagiosFailure(err))
	return exitCode(render.NagiosUnknown)
}

// verdict returns the exit code for a scan's result.
func verdict(r finding.Result) error { return verdictAt(r, finding.Warning) }

func verdictAt(r finding.Result, failOn finding.Severity) error {
	return cmp.Or(exitFound.when(r.Reaches(failOn)), exitIncomplete.when(len(r.Unchecked) > 0))
}
