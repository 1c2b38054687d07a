package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/report/why"
	"github.com/hostmend/hostmend/internal/text/quote"
)

func whyCommand() *cobra.Command {
	var flags scanFlags
	cmd := &cobra.Command{
		Use:   "why NAME",
		Short: "Show one page on one service or package, healthy or not",
		Long: `why shows what was declared, what the manager sees and what is true of one
service or package; what starts it; its processes, ports and pidfile; what the
last run did to it; and its findings and fixes. It changes nothing.

NAME is a unit, an init script, a launchd label, a Windows service, another name
of one of those, or a declared package.

Exit codes: 0 no warning or error; 1 at least one; 2 an unknown name, wrong usage
or hostmend failed; 3 nothing found, but it could not be checked.`,
		Example: `  hostmend why nginx
  hostmend why nginx --expect nginx=running --format json
  hostmend why com.example.agent --root /Volumes/mac`,
		Args: func(_ *cobra.Command, names []string) error {
			if len(names) != 1 || strings.TrimSpace(names[0]) == "" {
				return errors.New("why takes the name of one service or package, in quotes if it has spaces; `hostmend report` lists the services")
			}
			return nil
		},
		ValidArgsFunction: flags.completeName,
	}
	flags.addTo(cmd)
	format := addChoice(cmd, "format", "how to print it", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		e, err := flags.engine()
		if err != nil {
			return err
		}
		page, err := e.why(cmd.Context(), names[0])
		if err != nil {
			return err
		}
		if format.value == "json" {
			err = render.JSONValue(os.Stdout, page)
		} else {
			err = textFor(os.Stdout).Why(os.Stdout, page)
		}
		return cmp.Or(err, verdict(page.Result))
	}
	return cmd
}

// why returns the page on name. It scans the whole host only when a look at that
// subject alone finds nothing, since a probe may know it by another name.
func (e *engine) why(ctx context.Context, name string) (why.Page, error) {
	var report finding.Report
	var page why.Page
	var told *declared.State
	known := false
	for _, subject := range []string{name, ""} {
		scan, err := e.newScan()
		if err != nil {
			return page, err
		}
		scan.Subject, told = subject, scan.Declared
		if report, err = e.run(ctx, scan, nil); err != nil {
			return page, err
		}
		if page, known = why.About(name, report, declarations(told)); page.Inspected() {
			return page, nil
		}
	}
	if known {
		return page, nil
	}
	installed := installedNames(e.host, told)
	if slices.Contains(installed, strings.TrimSuffix(name, ".service")) {
		return page, nil
	}
	message := fmt.Sprintf("no service or declared package is named %q", name)
	if nearest := why.Nearest(name, append(installed, why.Names(report)...)); nearest != "" {
		message += "; the nearest is " + nearest
	}
	if n := len(report.Unchecked); n > 0 {
		message += fmt.Sprintf("\n%s could not be checked, and may hide it: see `hostmend report`", render.Count(n, "thing"))
	}
	return page, errors.New(message)
}

func declarations(told *declared.State) []why.Declaration {
	var all []why.Declaration
	add := func(name, state string, o declared.Origin, source string) {
		all = append(all, why.Declaration{
			Name: name, Title: o.Title, Resource: o.Resource, Source: source,
			Says: fmt.Sprintf("%s (%s)", cmp.Or(state, "managed"), o),
		})
	}
	// Where a package and a service share a name, the later one heads the page.
	for _, p := range told.Packages {
		add(p.Name, p.Ensure, p.Origin, p.Source)
	}
	for _, s := range told.Services {
		add(s.Name, string(s.Ensure), s.Origin, "")
	}
	return all
}

// completeName offers the names that why takes.
func (s *scanFlags) completeName(_ *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	const noFiles = cobra.ShellCompDirectiveNoFileComp
	e, err := s.engine()
	if err != nil || len(given) > 0 {
		return nil, noFiles
	}
	scan, err := e.newScan()
	if err != nil {
		return nil, noFiles
	}
	return slices.DeleteFunc(installedNames(e.host, scan.Declared), func(name string) bool {
		return !strings.HasPrefix(name, typed) || quote.Line(name) != name
	}), noFiles
}

// installedNames returns, sorted, the services and packages that are known without running anything.
func installedNames(h *host.Host, told *declared.State) []string {
	var names []string
	for _, d := range declarations(told) {
		names = append(names, d.Name)
	}
	addFiles := func(folder, ending string) {
		files, _ := h.Files.ReadDir(h.System(folder)) // a folder that cannot be read has no names to offer
		for _, file := range files {
			if name, ok := strings.CutSuffix(file.Name(), ending); ok && !strings.HasPrefix(name, ".") {
				names = append(names, name)
			}
		}
	}
	switch h.OS {
	case "linux":
		addFiles("/etc/init.d", "")
		for file := range systemd.Installed(h) {
			if name, ok := strings.CutSuffix(file, ".service"); ok && !strings.HasSuffix(name, "@") {
				names = append(names, name)
			}
		}
	case "darwin":
		addFiles("/Library/LaunchDaemons", ".plist")
		addFiles("/Library/LaunchAgents", ".plist")
	}
	slices.Sort(names)
	return slices.Compact(names)
}
