package explain

import (
	"bytes"

	"github.com/hostmend/hostmend/internal/declared/chef"
	"github.com/hostmend/hostmend/internal/declared/puppet"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// maxSubject is longer than any name, and shorter than most of what only looks like one.
const maxSubject = 256

// resourceIn finds the service or package of a line of Puppet's. The last wins,
// since the path to it may lead through a Profile::Service[x].
func resourceIn(line []byte) []byte {
	var last []byte
	for at := 0; ; {
		open := bytes.IndexByte(line[at:], '[')
		if open < 0 {
			return last
		}
		at += open + 1
		if kind := line[max(0, at-len("Service[")):at]; string(kind) == "Service[" || string(kind) == "Package[" {
			if end := bytes.IndexByte(line[at:min(len(line), at+maxSubject)], ']'); end > 0 {
				last = line[at-len(kind) : at+end+1]
			}
		}
	}
}

// unitIn finds the unit that a line of systemd's is about, or else its pidfile.
func unitIn(line []byte) []byte {
	for _, ending := range []string{".service", ".pid"} {
		if end := bytes.Index(line, []byte(ending)); end > 0 {
			if start := bytes.LastIndexAny(line[:end], " \t\"'") + 1; end-start < maxSubject {
				return line[start : end+len(ending)]
			}
		}
	}
	return nil
}

// captured makes a finder of subjects: the first group of the first pattern that matches.
func captured(patterns ...string) func(line []byte) []byte {
	compiled := lists.Map(patterns, lazy.Regexp)
	return func(line []byte) []byte {
		line = line[:min(len(line), 2*overlap)] // a name comes early, and the rest may be a command's whole output
		for _, pattern := range compiled {
			if match := pattern().FindSubmatch(line); match != nil && len(match[1]) < maxSubject {
				return match[1]
			}
		}
		return nil
	}
}

// either makes a finder of subjects that asks second only where first finds none.
func either(first, second func([]byte) []byte) func([]byte) []byte {
	return func(line []byte) []byte {
		if subject := first(line); subject != nil {
			return subject
		}
		return second(line)
	}
}

// labelIn finds the label that launchctl quotes.
func labelIn(line []byte) []byte {
	_, rest, _ := bytes.Cut(line, []byte(`service "`))
	if label, _, closed := bytes.Cut(rest, []byte(`"`)); closed && len(label) < maxSubject {
		return label
	}
	return nil
}

// serviceName is a pattern that captures one, without the stop or colon after it.
const serviceName = `([\w@+-]+(?:\.[\w@+-]+)*)`

var (
	// puppetReferenceIn finds the resource, of any type, that ends the path of a line of Puppet's.
	puppetReferenceIn = captured(`([A-Z][\w:]*\[[^\]]+\])(?:/\w+)?[:)] `)
	// chefReferenceIn passes over a syslog tag, whose brackets hold a PID.
	chefReferenceIn = captured(`\b([a-z_]+\[[^\]]*[^\]\d][^\]]*\])`)
	// moduleSubjectIn finds the service or package in an Ansible module's result or arguments.
	moduleSubjectIn = captured(
		`(?:Unable to \w+|find the requested) service `+serviceName,
		`No package matching '`+serviceName,
		`"name": "`+serviceName+`", [^{}]*"(?:state": "(?:started|stopped|restarted|reloaded)|status": \{|enabled")`,
		`ansible-[\w.]*(?:service|systemd|sysvinit|launchd)\b.* name=`+serviceName,
	)
	// droppedIn finds the unit whose start systemd gave up to break a cycle, or else a member of that.
	droppedIn = captured(`(?:Job|cycle on|cycle:) (\S+)/start`)
	// saltServiceIn finds the service in the comment of a Salt state.
	saltServiceIn = captured(`\b[Ss]ervice ` + serviceName)

	// These take Puppet's resource, or else what systemd, Ansible or launchctl names.
	serviceIn = either(resourceIn, unitIn)
	packageIn = either(resourceIn, moduleSubjectIn)
	jobIn     = either(resourceIn, labelIn)
)

// anyResourceIn finds a resource of Puppet's, as reports name it: its title may be a command, with its secrets.
func anyResourceIn(line []byte) []byte {
	if ref := puppetReferenceIn(line); ref != nil {
		return []byte(puppet.Reference(string(ref)))
	}
	return nil
}

// chefResourceIn finds a resource of Chef's, as reports name it: its title may be a command, with its secrets.
func chefResourceIn(line []byte) []byte {
	kind, title, found := bytes.Cut(chefReferenceIn(line), []byte("["))
	if !found {
		return nil
	}
	return []byte(chef.Reference(string(kind), string(title[:len(title)-1])))
}
