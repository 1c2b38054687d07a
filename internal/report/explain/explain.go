// Package explain says what the known lines of a log mean, and which findings
// would be their cause. It keeps no line, since one may hold a secret: only what
// was recognised in it, and the name of the resource, unit or file.
package explain

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

const (
	// A line that is longer than maxLine is read in pieces that overlap.
	maxLine = 256 << 10
	overlap = 1 << 10
	// maxSubjects bounds what is kept of one kind of line.
	maxSubjects = 1000
)

// A Message is one kind of line that hostmend knows.
type Message struct {
	// Text is the telling part of the line, in hostmend's own spelling.
	Text string
	// Meaning is whole sentences.
	Meaning string
	// Causes are the rules that could be behind it, by code or the start of one.
	Causes []string
	// Because is the cause of a failed start that the line gives, if any.
	Because finding.Because
	// Wanted is the state that the line proves a service to be declared in, if any.
	Wanted declared.Ensure
}

// A Sighting is a message, and where a log has it.
type Sighting struct {
	*Message
	// Line is the first that has it, and Count how many do.
	Line, Count int
	// Subjects are what those lines name: "Service[puppet]", "app.service", a
	// pidfile's path or a job's label.
	Subjects []string

	// related are further subjects that stand for those.
	related []string
	// findings are the IDs of those about the services that it names.
	findings []string
	// named holds Subjects as a set, and restarted those of them that failed in a restart.
	named, restarted map[string]bool
}

// A Log is what was known in a text.
type Log struct {
	Lines     int
	Sightings []*Sighting
}

// Read goes through a log of any length, in UTF-8 or UTF-16, coloured or not.
func Read(r io.Reader) (Log, error) {
	var log Log
	seen := map[string]*Sighting{}
	recognise := newRecogniser()
	lines := bufio.NewScanner(textfile.NewReader(r))
	lines.Buffer(make([]byte, maxLine), maxLine)
	whole := true // was the last piece the end of a line
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, piece, err := bufio.ScanLines(data, atEOF)
		cut := advance == 0 && len(data) == maxLine
		if cut {
			advance, piece = maxLine-overlap, data
		}
		if advance > 0 {
			if whole {
				log.Lines++
			}
			whole = !cut
		}
		return advance, piece, err
	})
	for lines.Scan() {
		message, subject := recognise.line(lines.Bytes())
		if message == nil {
			continue
		}
		s := seen[message.Text]
		if s == nil {
			s = &Sighting{Message: message, Line: log.Lines, named: map[string]bool{}, restarted: map[string]bool{}}
			seen[message.Text], log.Sightings = s, append(log.Sightings, s)
		}
		s.Count++
		if len(subject) > 0 && len(s.Subjects) < maxSubjects && !s.named[string(subject)] {
			s.named[string(subject)], s.Subjects = true, append(s.Subjects, string(subject))
		}
		if s.named[string(subject)] && inRestart(lines.Bytes()) {
			s.restarted[string(subject)] = true
		}
	}
	return log, lines.Err()
}

func inRestart(line []byte) bool {
	return bytes.Contains(line, []byte("Failed to call refresh")) || bytes.Contains(line, []byte("Could not restart"))
}

// Probes returns those of all that could find a cause of the log's lines. Where
// the log names a service, that includes every probe that judges one.
func (l Log) Probes(all []probe.Probe) []probe.Probe {
	return lists.Where(all, func(p probe.Probe) bool { return len(l.askedOf(p)) > 0 })
}

func (l Log) askedOf(p probe.Probe) []*Sighting {
	return lists.Where(l.Sightings, func(s *Sighting) bool {
		return slices.ContainsFunc(p.Rules, func(r finding.Rule) bool { return s.mayBeCausedBy(r.Code) })
	})
}

// Relate has each package that the log names stand for its declared name and source too.
func (l Log) Relate(packages []declared.Package) {
	for _, s := range l.Sightings {
		for _, p := range packages {
			if s.named["Package["+p.Title+"]"] || s.named["Package["+p.Name+"]"] {
				s.related = append(s.related, p.Name, cmp.Or(p.Source, p.Name))
			}
		}
	}
}

// Narrow leaves in these probes' report only what bears on the log.
func (l Log) Narrow(r *finding.Report, probes []probe.Probe) {
	r.Services = slices.DeleteFunc(r.Services, func(service finding.Service) bool { return !l.claim(service) })
	unrelated := func(f finding.Finding) bool {
		return !slices.ContainsFunc(l.Sightings, func(s *Sighting) bool { return s.explainedBy(f) })
	}
	r.Findings = slices.DeleteFunc(r.Findings, unrelated)
	r.Ignored = slices.DeleteFunc(r.Ignored, func(i finding.Ignored) bool { return unrelated(i.Finding) })

	// A probe may name a subject otherwise than the log does, so all that it could
	// not check counts, unless what the log names is known to have been looked at.
	// A package's own check says nothing of the share that it comes from.
	explained, lookedAt := map[*Sighting]bool{}, map[*Sighting]bool{}
	for _, s := range l.Sightings {
		explained[s] = slices.ContainsFunc(r.Findings, s.explainedBy)
		lookedAt[s] = slices.ContainsFunc(r.Checked, func(c finding.Check) bool { return s.names(c.Subject) })
	}
	r.Unchecked = slices.DeleteFunc(r.Unchecked, func(u finding.Unchecked) bool {
		i := slices.IndexFunc(probes, func(p probe.Probe) bool { return p.Name == u.Probe })
		return i >= 0 && !slices.ContainsFunc(l.askedOf(probes[i]), func(s *Sighting) bool {
			cleared := lookedAt[s] && u.Probe != "share"
			open := !explained[s] && !cleared
			return open || s.names(u.Subject)
		})
	})
}

// claim has the lines that name a service stand for its other names and its
// findings too, and reports whether any does.
func (l Log) claim(service finding.Service) (named bool) {
	names := append(service.Names(), service.Resource)
	for _, s := range l.Sightings {
		if len(s.Subjects) > 0 && slices.ContainsFunc(names, s.names) {
			named, s.related, s.findings = true, append(s.related, service.Names()...), append(s.findings, service.Findings...)
		}
	}
	return named
}

// mayBeCausedBy reports whether a rule is among the causes of the lines. Whatever
// they say of a service, any fault of that service bears on them.
func (s *Sighting) mayBeCausedBy(rule string) bool {
	startsRule := func(cause string) bool { return strings.HasPrefix(rule, cause) }
	return slices.ContainsFunc(s.Causes, startsRule) || slices.ContainsFunc(serviceFault, startsRule) && slices.ContainsFunc(s.Subjects, isService)
}

func isService(subject string) bool {
	_, isResource := serviceTitle(subject)
	return isResource || strings.HasSuffix(subject, ".service")
}

// serviceTitle returns that of Puppet's "Service[app]" or Chef's "service[app]".
func serviceTitle(subject string) (title string, ok bool) {
	kind, title, _ := strings.Cut(subject, "[")
	return strings.TrimSuffix(title, "]"), strings.EqualFold(kind, "service") && title != ""
}

// explainedBy reports whether f is one of the message's causes, and about what the log names.
func (s *Sighting) explainedBy(f finding.Finding) bool {
	switch {
	case slices.Contains(s.findings, f.ID):
		return true
	case !s.mayBeCausedBy(f.Rule):
		return false
	case len(s.Subjects) == 0 && s.Because != "": // a daemon's own line, which names no unit
		return f.Because == s.Because
	}
	// A repeat is blamed on its root, and may lead to what the line names.
	inChain := slices.ContainsFunc(f.Chain, func(resource string) bool { return s.named[resource] })
	return slices.Contains(hostWide, f.Rule) || s.named[f.Resource] || s.names(f.Subject) || inChain
}

// hostWide are the rules whose subject is what every job or package depends on.
var hostWide = []string{"launchd-store-unreadable", "msi-busy", "msi-reboot-pending"}

// names reports whether a probe's subject is one that the log names, or it names none.
func (s *Sighting) names(subject string) bool {
	return len(s.Subjects) == 0 || slices.Contains(s.related, subject) || slices.ContainsFunc(s.Subjects, func(named string) bool { return bare(named) == bare(subject) })
}

// bare gives one name to a service's resource, unit, job and pidfile.
func bare(subject string) string {
	if _, title, ok := strings.Cut(subject, "["); ok {
		subject = strings.TrimSuffix(title, "]")
	}
	return strings.TrimSuffix(strings.TrimSuffix(path.Base(subject), ".service"), ".pid")
}

// Services returns the names in the log that may be those of services or units.
func (l Log) Services() []string {
	var names []string
	for _, s := range l.Sightings {
		for _, subject := range s.Subjects {
			if title, ok := serviceTitle(subject); ok {
				names = append(names, title)
			} else if !strings.ContainsAny(subject, "[/") {
				names = append(names, subject)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Wanted returns the services whose declared state the log proves, by title. One
// that it shows declared both ways is left out.
func (l Log) Wanted() map[string]declared.Ensure {
	wanted := map[string]declared.Ensure{}
	for _, s := range l.Sightings {
		for _, subject := range s.Subjects {
			ensure := s.Wanted
			if s.restarted[subject] {
				ensure = declared.Running // Puppet restarts only what it found running
			}
			title, ok := serviceTitle(subject)
			if !strings.Contains(subject, "[") { // Salt names a service bare
				title, ok = subject, s.Wanted != ""
			}
			switch earlier, known := wanted[title]; {
			case !ok || ensure == "":
			case known && earlier != ensure:
				wanted[title] = ""
			default:
				wanted[title] = ensure
			}
		}
	}
	maps.DeleteFunc(wanted, func(_ string, ensure declared.Ensure) bool { return ensure == "" })
	return wanted
}
