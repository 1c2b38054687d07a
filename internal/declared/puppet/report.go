package puppet

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

// A report is what is kept of one run's. Its resources hold what it proves of
// their declarations, and their events.
type report struct {
	resources
	compilation
	declared.Run
	// major is the first number in the version of the Puppet that wrote it; 0 if unknown.
	major int
	// omitted is how many of the run's resources it does not name.
	omitted int
	// triggers has the number of events that refreshed a resource.
	triggers map[string]int
}

func readReport(r io.Reader) (*report, error) {
	root, err := readRubyYAML(r)
	if err == nil {
		err = checkReport(root)
	}
	if err != nil {
		return nil, err
	}
	return reportOf(root), nil
}

func reportOf(root yamlnode.Node) *report {
	rep := &report{
		compilation: compilation{root.Get("host").Text(), root.Get("catalog_uuid").Text(), root.Get("configuration_version").Text()},
		Run:         declared.Run{Manager: declared.Puppet, Time: source.Time(root.Get("time").Text())},
	}
	rep.Noop = root.Get("noop").Text() == "true"
	major, _, _ := strings.Cut(root.Get("puppet_version").Text(), ".")
	rep.major, _ = strconv.Atoi(major) // what is no number is unknown
	rep.triggers, rep.aliases = map[string]int{}, map[string]string{}
	logged := rep.readLogs(root.Get("logs"))
	for key, status := range root.Get("resource_statuses").Pairs() {
		if r, ok := referred(key.Text()); ok {
			r.File, r.Line = status.Get("file").Text(), status.Get("line").Number()
			rep.add(r, status, logged.complaints[key.Text()])
		}
	}
	rep.account(root)
	for _, ref := range logged.skipped { // a report from Puppet 8 has no status for these
		if r, ok := referred(ref); ok {
			skipped := declared.Outcome{Resource: r.declaration(), Skipped: true, SkippedFor: logged.blockers[ref]}
			rep.Outcomes = append(rep.Outcomes, skipped)
		}
	}
	if root.Get("cached_catalog_status").Text() == "on_failure" {
		rep.Fault = max(rep.Fault, declared.UsedCache)
	}
	if unexplained := rep.Fault == declared.NoFault && len(rep.all) == 0; unexplained && root.Get("status").Text() == "failed" {
		rep.Fault = declared.Aborted
	}
	return rep
}

// account sets Puppet's own counts beside what was read.
func (rep *report) account(root yamlnode.Node) {
	counts := map[string]int{}
	for metric := range root.Get("metrics").Get("resources").Get("values").Items() {
		if row := slices.Collect(metric.Items()); len(row) == 3 {
			counts[row[0].Text()] = row[2].Number()
		}
	}
	rep.omitted = counts["total"] - len(rep.all)
	rep.Totals = declared.Tally{Changed: counts["changed"], Failed: counts["failed"]}
	if root.Get("status").Text() == "failed" || root.Get("transaction_completed").Text() == "false" {
		rep.Totals.Failed = max(1, rep.Totals.Failed)
	}
	for _, o := range rep.Outcomes {
		if o.Failed() {
			rep.Read.Failed++
		}
		if len(o.Changes()) > 0 || o.Refreshed {
			rep.Read.Changed++
		}
	}
}

// checkReport refuses what is not a whole report. YAML that was cut short is
// usually still YAML, so that takes a look at what Puppet always writes.
func checkReport(root yamlnode.Node) error {
	statuses := root.Get("resource_statuses")
	switch {
	case statuses.Node != nil:
	case root.Has("logs") && root.Has("metrics") && root.Has("time") && !root.Has("configuration_version") && !root.Has("report_format"):
		return otherFile("it is too old to list resources: reports have them from Puppet 2.6 on")
	case root.Tag == "!ruby/object:Puppet::Transaction::Report", root.Has("report_format"):
		return source.ErrCutShort
	case root.Get("resources").Has("total"):
		return otherFile("it is a run's summary, not its report: that is last_run_report.yaml")
	case root.Has("resources"), root.Has("resource_table"), root.Get("data").Has("resources"):
		return otherFile("it is a catalog, not a run report: give it with --catalog")
	default:
		return errors.New("it is not a Puppet run report: it has no resource_statuses")
	}
	// From format 10 on corrective_change follows the statuses; before, status does.
	last := statuses.Node == root.Content[len(root.Content)-1]
	more := root.Get("report_format").Number() >= 10 && !root.Has("corrective_change") || !root.Has("status")
	if last && more && root.Get("metrics").Has("resources") {
		return source.ErrCutShort
	}
	if !statuses.Is(yaml.MappingNode) && !statuses.Null() {
		return errors.New("it is not a Puppet run report: its resource_statuses are not a mapping")
	}
	return nil
}

func (rep *report) add(r resource, status yamlnode.Node, complaint string) {
	d, happened := r.declaration(), events(status, complaint)
	quotesTitle := func(e declared.Event) bool { return strings.Contains(e.Message, "'"+r.Title+"' returned") }
	d.TitleIsCommand = slices.ContainsFunc(happened, quotesTitle)
	rep.all = append(rep.all, new(d))
	rep.addOutcome(d, status, happened)
	origin, title, provider := d.Origin, d.Title, status.Get("provider_used").Text()
	switch r.Type {
	case "Service":
		s := declared.Service{Origin: origin, Name: title, TitleOnly: true, Provider: provider, Events: happened}
		s.Ensure, s.Enable = declared.EnsureWords[desired(s.Events, "ensure")], declared.EnableWords[desired(s.Events, "enable")]
		s.Settled = desired(s.Events, "ensure") == "" && status.Get("skipped").Text() != "true" && status.Get("failed").Text() != "true"
		rep.services = append(rep.services, s)
	case "Package":
		p := declared.Package{Origin: origin, Name: title, TitleOnly: true, Provider: provider, Events: happened}
		p.Ensure = declared.PackageEnsure(desired(p.Events, "ensure"))
		for _, e := range p.Events {
			if from, options := installAttempt(e.Message); e.Failed && from != "" {
				p.Source, p.Options = declared.WithoutCredentials(from), options
			}
		}
		rep.packages = append(rep.packages, p)
	}
}

func events(status yamlnode.Node, complaint string) []declared.Event {
	var all []declared.Event
	for n := range status.Get("events").Items() {
		outcome := n.Get("status").Text()
		e := declared.Event{Property: n.Get("property").Text(), Failed: outcome == "failure", Noop: outcome == "noop", Message: n.Get("message").Text()}
		// With no property it is a refresh, which is news only when it fails.
		if outcome == "audit" || e.Property == "" && !e.Failed {
			continue
		}
		if n.Get("redacted").Text() != "true" {
			var r resource
			e.From, e.To = r.shown("", valueOf(n.Get("previous_value"))), r.shown("", valueOf(n.Get("desired_value")))
		}
		if sums := checksums().FindAllStringSubmatch(e.Message, 2); e.Property == "content" {
			e.From, e.To = "", "" // the desired value may be the content itself
			if len(sums) == 2 {
				e.From, e.To = sums[0][1], sums[1][1]
			}
		}
		e.Corrective = n.Get("corrective_change").Text() == "true"
		all = append(all, e)
	}
	failed := status.Get("failed").Text() == "true" || status.Get("failed_to_restart").Text() == "true"
	if failed && !slices.ContainsFunc(all, func(e declared.Event) bool { return e.Failed }) {
		all = append(all, declared.Event{Failed: true, Message: complaint}) // old reports have only the log line
	}
	return all
}

func desired(events []declared.Event, property string) string {
	for _, e := range events {
		if e.Property == property {
			return e.To
		}
	}
	return ""
}

var (
	msiexecCommand = lazy.Regexp(`(?i)Execution of '[^']*?msiexec(?:\.exe)?"? [^']*?/i (?:"([^"]+)"|` +
		`([^"']+?\.msi))( .*?)?' returned`)
	missingSource = lazy.Regexp(`The source does not exist: '(.+)'`)
	msiProperty   = lazy.Regexp(`([A-Za-z_][\w.]*)=(?:"([^"]*)"|(\S*))|"[^"]*"|\S+`)
)

// installAttempt recovers a package's source and options from the message of
// its failure. That does not say which values were Sensitive, so all are taken
// to be but the two that choose the install context.
func installAttempt(message string) (source string, options []declared.Option) {
	if m := missingSource().FindStringSubmatch(message); m != nil {
		return m[1], nil
	}
	m := msiexecCommand().FindStringSubmatch(message)
	if m == nil {
		return "", nil
	}
	for _, word := range msiProperty().FindAllStringSubmatch(m[3], -1) {
		if name := strings.ToUpper(word[1]); name != "" {
			public := name == "ALLUSERS" || name == "MSIINSTALLPERUSER"
			options = append(options, declared.Option{Name: word[1], Value: word[2] + word[3], HasValue: true, Sensitive: !public})
		} else {
			options = append(options, declared.Option{Sensitive: true})
		}
	}
	return m[1] + m[2], options
}
