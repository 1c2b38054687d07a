package puppet

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/textfile"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

// maxYAML bounds a report or a YAML catalog, which is read whole.
const maxYAML = 64 << 20

// A report is what is kept of one run's. Its resources hold what it proves of
// their declarations, and their events.
type report struct {
	resources
	compilation
	declared.Run
}

// readRubyYAML reads YAML as Puppet writes it. Old versions copy a command's
// output into it byte for byte, whether or not YAML allows those bytes.
func readRubyYAML(r io.Reader) (yamlnode.Node, error) {
	data, err := io.ReadAll(source.Limited(r, maxYAML))
	if err != nil {
		return yamlnode.Node{}, err
	}
	data = textfile.Decode(data)
	if bytes.IndexByte(data, 0) >= 0 {
		return yamlnode.Node{}, errors.New("it is not text: it is damaged, or some other kind of file")
	}
	allowed := func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\r' {
			return unicode.ReplacementChar
		}
		return r
	}
	short := skim(data)
	root, err := yamlnode.Parse(bytes.Map(allowed, short))
	if errors.Is(err, yamlnode.ErrInvalid) && len(short) < len(data) {
		return yamlnode.Parse(bytes.Map(allowed, data)) // it needs what was left out, or the error its true line
	}
	return root, err
}

// skim leaves out what is never read of a report: all but the file and line of
// each resource that is no service or package. That is most of a report, and
// parsing it would be most of a scan. Anything with an anchor stays.
func skim(report []byte) []byte {
	before, statuses, ok := bytes.Cut(report, []byte("resource_statuses:\n"))
	if !ok || !bytes.HasSuffix(before, []byte("\n")) {
		return report
	}
	short := slices.Clone(report[:len(report)-len(statuses)])
	var plain, keep bool // is it a resource whose fields may go; is this field wanted
	field, anchored := len(short), false
	for line := range bytes.Lines(statuses) {
		text := bytes.TrimLeft(line, " ")
		indent := len(line) - len(text)
		if len(text) > 1 && (indent < 4 || indent == 4 && text[0] != '-') {
			if !keep && !anchored {
				short = short[:field]
			}
			if indent < 4 {
				plain = indent == 2 && bytes.HasSuffix(text, []byte(":\n")) &&
					!bytes.Contains(text, []byte("Service[")) && !bytes.Contains(text, []byte("Package[")) && bytes.Contains(text, []byte("]"))
			}
			keep = !plain || indent < 4 || bytes.HasPrefix(text, []byte("file:")) || bytes.HasPrefix(text, []byte("line:"))
			field, anchored = len(short), false
		}
		anchored = anchored || bytes.IndexByte(text, '&') >= 0
		short = append(short, line...)
	}
	return short
}

func readReport(r io.Reader) (*report, error) {
	root, err := readRubyYAML(r)
	if err == nil {
		err = checkReport(root)
	}
	if err != nil {
		return nil, err
	}
	rep := &report{
		compilation: compilation{root.Get("host").Text(), root.Get("catalog_uuid").Text(), root.Get("configuration_version").Text()},
		Run:         declared.Run{Manager: declared.Puppet, Time: rubyTime(root.Get("time").Text()), Noop: root.Get("noop").Text() == "true"},
	}
	rep.files = map[string]declared.Origin{}
	complaints := map[string]string{} // the first error about each resource
	for entry := range root.Get("logs").Items() {
		level, message := entry.Get("level").Text(), entry.Get("message").Text()
		if slices.Contains([]string{"warning", "err", "alert", "emerg", "crit"}, level) {
			rep.Errors = append(rep.Errors, message)
		}
		if m := loggedResource.FindStringSubmatch(entry.Get("source").Text()); m != nil && level == "err" {
			complaints[m[1]] = cmp.Or(complaints[m[1]], message)
		}
	}
	for key, status := range root.Get("resource_statuses").Pairs() {
		rep.add(key.Text(), status, complaints[key.Text()])
	}
	return rep, nil
}

// loggedResource finds the resource in "/Stage[main]/Main/Service[x]/ensure".
var loggedResource = regexp.MustCompile(`(?:^|/)((?:Service|Package)\[.*\])(?:/\w+)?$`)

// checkReport refuses what is not a whole report. YAML that was cut short is
// usually still YAML, so that takes a look at what Puppet always writes.
func checkReport(root yamlnode.Node) error {
	statuses := root.Get("resource_statuses")
	switch {
	case statuses.Node != nil:
	case root.Tag == "!ruby/object:Puppet::Transaction::Report", root.Has("report_format"):
		return errCutShort
	case root.Get("resources").Has("total"):
		return errors.New("it is a run's summary, not its report: that is last_run_report.yaml")
	case root.Has("resources"), root.Has("resource_table"), root.Get("data").Has("resources"):
		return errors.New("it is a catalog, not a run report: give it with --catalog")
	default:
		return errors.New("it is not a Puppet run report: it has no resource_statuses")
	}
	// From format 10 on corrective_change follows the statuses; before, status does.
	last := statuses.Node == root.Content[len(root.Content)-1]
	more := root.Get("report_format").Number() >= 10 && !root.Has("corrective_change") || !root.Has("status")
	if last && more && root.Get("metrics").Has("resources") {
		return errCutShort
	}
	if !statuses.Is(yaml.MappingNode) && !statuses.Null() {
		return errors.New("it is not a Puppet run report: its resource_statuses are no mapping")
	}
	return nil
}

func rubyTime(text string) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05 -0700"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	return time.Time{}
}

func (rep *report) add(reference string, status yamlnode.Node, complaint string) {
	kind, title, _ := strings.Cut(reference, "[")
	title, ok := strings.CutSuffix(title, "]")
	if !ok || title == "" {
		return
	}
	origin := resource{Type: kind, Title: title, File: status.Get("file").Text(), Line: status.Get("line").Number()}.origin()
	provider := status.Get("provider_used").Text()
	switch kind {
	case "File":
		rep.addFile(title, origin)
	case "Service":
		s := declared.Service{Origin: origin, Name: title, TitleOnly: true, Provider: provider, Events: events(status, complaint)}
		s.Ensure, s.Enable = declared.EnsureWords[desired(s.Events, "ensure")], declared.EnableWords[desired(s.Events, "enable")]
		rep.services = append(rep.services, s)
	case "Package":
		p := declared.Package{Origin: origin, Name: title, TitleOnly: true, Provider: provider, Events: events(status, complaint)}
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
	msiexecCommand = regexp.MustCompile(`(?i)Execution of '[^']*?msiexec(?:\.exe)?"? [^']*?/i (?:"([^"]+)"|([^"']+?\.msi))( .*?)?' returned`)
	missingSource  = regexp.MustCompile(`The source does not exist: '(.+)'`)
	msiProperty    = regexp.MustCompile(`([A-Za-z_][\w.]*)=(?:"([^"]*)"|(\S*))|"[^"]*"|\S+`)
)

// installAttempt recovers a package's source and options from the message of
// its failure. That does not say which values were Sensitive, so all are taken
// to be but the two that choose the install context.
func installAttempt(message string) (source string, options []declared.Option) {
	if m := missingSource.FindStringSubmatch(message); m != nil {
		return m[1], nil
	}
	m := msiexecCommand.FindStringSubmatch(message)
	if m == nil {
		return "", nil
	}
	for _, word := range msiProperty.FindAllStringSubmatch(m[3], -1) {
		if name := strings.ToUpper(word[1]); name != "" {
			public := name == "ALLUSERS" || name == "MSIINSTALLPERUSER"
			options = append(options, declared.Option{Name: word[1], Value: word[2] + word[3], HasValue: true, Sensitive: !public})
		} else {
			options = append(options, declared.Option{Sensitive: true})
		}
	}
	return m[1] + m[2], options
}
