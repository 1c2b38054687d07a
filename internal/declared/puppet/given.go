package puppet

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

const rubyObject, statusesInJSON = "--- !ruby/object:Puppet::", `"resource_statuses"`

var signs = []source.Sign{
	source.SignOf(rubyObject, rubyObject),
	source.SignOf(`\b(report_format|resource_statuses):`, "report_format:", "resource_statuses:"),
	source.InJSON(statusesInJSON),
	source.InJSON(`"resource_events"`, `"resource_title"`),
	source.InJSON(`"report_format"`).OrElse(),
}

// Signs are those of a run's report, as Puppet writes it or as PuppetDB has it.
func (Manager) Signs() []source.Sign { return signs }

// readLastRun reads the agent's report, or whatever the user gave for one.
func (l *loader) readLastRun(file source.File) *report {
	if !file.Given {
		return read(l, "run report", file, maxYAML, readReport)
	}
	if file.Unrecognised {
		l.refuse(file)
		return nil
	}
	var rep *report
	err := source.ReadText(l.host, file, signs, func(text *source.Text) (err error) {
		switch {
		case text.Sign.Is(rubyObject):
			text.SkipToSign()
		case !text.Sign.InText() && !text.Sign.Is(statusesInJSON):
			rep, err = l.readDBReports(text)
			return err
		}
		rep, err = readReport(text)
		return err
	})
	if err != nil {
		l.cannotRead("run report", file.Name, err)
		return nil
	}
	return rep
}

var errUnknownKind = errors.New("it is of no kind that hostmend knows")

// refuse says what is wrong with a file that no manager knows for its own.
func (l *loader) refuse(file source.File) {
	_, err := source.Parse(l.host, file, source.MaxOutput, func(r io.Reader) (*report, error) {
		_, err := readReport(io.LimitReader(r, maxSettings))
		if _, known := errors.AsType[otherFile](err); !known && !errors.Is(err, yamlnode.ErrEmpty) {
			err = errUnknownKind
		}
		return nil, err
	})
	const remedy = "give a report of Puppet or Chef, Chef's log, or the output of Ansible or Salt"
	l.Unread = append(l.Unread, finding.Unchecked{
		Probe: declared.Probe, Subject: file.Name, Remedy: cmp.Or(l.host.Self.Remedy(err), remedy),
		Reason: fmt.Sprintf("no manager's run can be read from it: %v", host.Cause(err)),
	})
}

// An otherFile says which of Puppet's files was given in place of a report.
type otherFile string

func (f otherFile) Error() string { return string(f) }
