package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/packages"
	"github.com/hostmend/hostmend/internal/linux/systemd"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/report/why"
	"github.com/hostmend/hostmend/internal/text/plain"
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

NAME is a unit or a template, an init script, a launchd label, a Windows service,
another name of one of those, or a package. A package's page includes the
services that it ships.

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
		for i, s := range page.Services {
			if s.Details != nil {
				continue
			}
			if details, err := e.Details(cmd.Context(), s.Name); err == nil { // or it has gone meanwhile
				page.Services[i].Details = &details
			}
		}
		if format.value == "json" {
			err = render.JSONValue(os.Stdout, page)
		} else {
			text := textFor(os.Stdout)
			text.Screen = text.Screen || e.withLogs
			err = text.Why(os.Stdout, page)
		}
		return cmp.Or(err, verdict(page.Result))
	}
	return cmd
}

// why returns the page on name.
func (e *engine) why(ctx context.Context, name string) (why.Page, error) {
	page, told, err := e.lookUp(ctx, name)
	if err != nil || !page.Idle() {
		return page, err
	}
	// To ask why of a unit that has failed is to want it running.
	for _, failed := range e.failedUnwatched(ctx, told, page.Name) {
		e.expect(failed + "=running")
		page, _, err = e.lookUp(ctx, name)
	}
	return page, err
}

// lookUp scans the whole host only when a look at the one subject finds nothing,
// since a probe may know it by another name.
func (e *engine) lookUp(ctx context.Context, name string) (page why.Page, told *declared.State, err error) {
	if told, err = managers.Load(e.host, e.sources); err != nil {
		return page, nil, err
	}
	all := declarations(told)
	declaration, isDeclared := why.About(name, finding.Report{Host: finding.Host{OS: e.host.OS}}, all)
	own := declaration.Name
	mayBePackage := false
	if !isDeclared {
		units, unit := systemd.Installed(e.host), systemd.UnitName(name)
		own = cmp.Or(unitBehind(e.host, units[unit]), name)
		mayBePackage = !hasScript(e.host, name) && !units.Provides(unit)
	}
	var shipped []string
	if mayBePackage || slices.ContainsFunc(told.Packages, func(p declared.Package) bool { return p.Name == own }) {
		shipped = packages.Services(ctx, e.host, own)
	}
	var report finding.Report
	known := false
	for _, subjects := range [][]string{append([]string{own}, shipped...), {""}} {
		if report, err = e.scanEach(ctx, told, subjects); err != nil {
			return page, told, err
		}
		if page, known = why.About(name, report, all, shipped...); page.Inspected() {
			return page, told, nil
		}
	}
	installed := installedNames(e.host, told)
	if known || slices.Contains(installed, strings.TrimSuffix(name, ".service")) {
		return page, told, nil
	}
	message := fmt.Sprintf("no service or declared package is named %q", name)
	if nearest := why.Nearest(name, append(installed, why.Names(report)...)); nearest != "" {
		message += "; the nearest is " + nearest
	}
	if n := len(report.Unchecked); n > 0 {
		message += fmt.Sprintf("\n%s could not be checked, and may hide it: see `hostmend report`",
			plain.Count(n, "thing"))
	}
	return page, told, errors.New(message)
}

// scanEach scans some subjects one after another, and returns one report of them all.
func (e *engine) scanEach(ctx context.Context, told *declared.State, subjects []string) (all finding.Report, _ error) {
	for i, subject := range slices.Compact(subjects) {
		scan := probe.NewScan(e.host, told, e.options)
		scan.Subject = subject
		report, err := e.run(ctx, scan, nil)
		if err != nil {
			return report, err
		}
		for j, s := range report.Services { // the survey is at hand, and a second would double the time
			if svc := scan.Services(ctx).Find(s.Name); subject != "" && svc != nil {
				report.Services[j].Details = new(scan.Services(ctx).Details(ctx, svc))
			}
		}
		if i == 0 {
			all = report
		} else {
			all.Join(report)
		}
	}
	return all, nil
}

// isInstalled reports whether a Linux host has a unit or a script of this name.
func hasScript(h *host.Host, name string) bool {
	_, err := h.Files.Stat(h.System("/etc/init.d/" + name))
	return err == nil
}

// unitBehind returns the unit that a unit file is an alias of; empty if it is none.
func unitBehind(h *host.Host, file string) string {
	target, _ := h.Files.Readlink(file) // what is no link is no alias
	if isTemplate := strings.HasSuffix(target, "@.service"); isTemplate || !strings.HasSuffix(target, ".service") {
		return ""
	}
	return path.Base(target)
}

// expect declares a service as --expect does, also for the commands that are suggested next.
func (e *engine) expect(nameAndState string) {
	e.sources.Expect, e.flags = append(e.sources.Expect, nameAndState), append(e.flags, "--expect", nameAndState)
}

// failedUnwatched returns those of the named daemons that systemd has as failed,
// and that a scan passes over because they are neither enabled nor declared.
func (e *engine) failedUnwatched(ctx context.Context, told *declared.State, names ...string) (failed []string) {
	if !e.host.Live() || !systemd.Boots(e.host) {
		return nil
	}
	var ids []string
	for _, name := range names {
		ids = append(ids, systemd.UnitName(name))
	}
	units, _ := systemd.Show(ctx, e.host, ids...) // the scan tells of any failure
	for _, unit := range units {
		name := strings.TrimSuffix(unit.ID, ".service")
		isDeclared := slices.ContainsFunc(told.Services, func(s declared.Service) bool { return s.Key() == name && s.Ensure != "" })
		watched := isDeclared || unit.UnitFileState == "enabled" || unit.Type == "oneshot"
		if unit.Failed() && !watched {
			failed = append(failed, name)
		}
	}
	return failed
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
	filesIn := func(folder string) []fs.DirEntry {
		files, _ := h.Files.ReadDir(h.System(folder)) // a folder that cannot be read has no names to offer
		return files
	}
	switch h.OS {
	case "linux":
		for _, file := range filesIn("/etc/init.d") {
			if !strings.HasPrefix(file.Name(), ".") {
				names = append(names, file.Name())
			}
		}
		for file := range systemd.Installed(h) {
			if name, ok := strings.CutSuffix(file, ".service"); ok && !strings.HasSuffix(name, "@") {
				names = append(names, name)
			}
		}
	case "darwin":
		const largestJob = 1 << 20
		for _, folder := range []string{"/Library/LaunchDaemons", "/Library/LaunchAgents"} {
			for _, file := range filesIn(folder) {
				data, _ := h.Files.ReadFile(h.System(folder+"/"+file.Name()), largestJob) // nor has such a file
				if job, err := launchd.ParseJob(data); err == nil && job.Label != "" {
					names = append(names, job.Label)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
