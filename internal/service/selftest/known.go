package selftest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
)

// A daemon is one whose test is in its manual.
type daemon struct {
	// name is a pattern for its program's, and tool the program beside that which tests; empty if it does so itself.
	name, tool string
	// test are the arguments that make a test; nil if a tool needs none.
	test []string
	// keeps are the options that say which settings it reads. A test gets them as the daemon did, and no others.
	keeps []string
	// reads is its main file, where that is not named after it.
	reads       string
	refusesRoot bool
}

var words = strings.Fields

var daemons = []daemon{
	{name: "nginx", test: words("-t"), keeps: words("-c -p")},
	{name: "apache2", tool: "apache2ctl", test: words("-t"), keeps: words("-f -d -D")},
	{name: "httpd", test: words("-t"), keeps: words("-f -d -D")},
	{name: "lighttpd", test: words("-tt"), keeps: words("-f")},
	{name: "haproxy", test: words("-c"), keeps: words("-f")},
	{name: "php-fpm*", test: words("-t"), keeps: words("-y --fpm-config")},
	{name: "sshd", test: words("-t"), keeps: words("-f"), reads: "/etc/ssh/sshd_config"},
	{name: "postgres", test: words("-C port"), keeps: words("-D -c"), refusesRoot: true},
	{name: "named", tool: "named-checkconf", keeps: words("-c"), reads: "/etc/bind/named.conf"},
	{name: "unbound", tool: "unbound-checkconf", keeps: words("-c")},
	{name: "dnsmasq", test: words("--test"), keeps: words("-C --conf-file -7 --conf-dir")},
	{name: "dovecot", tool: "doveconf", test: words("-n"), keeps: words("-c")},
	{name: "rsyslogd", test: words("-N1"), keeps: words("-f"), reads: "/etc/rsyslog.conf"},
	{name: "squid", test: words("-k parse"), keeps: words("-f")},
}

func (s Subject) program() string { return cmp.Or(s.Process.Exe, s.Program) }

func (s Subject) known() *daemon {
	for i, d := range daemons {
		if matches, _ := path.Match(d.name, path.Base(s.program())); matches { // the patterns are well formed
			return &daemons[i]
		}
	}
	return nil
}

// UsualFiles returns the main file of a well-known daemon that does not name it after itself.
func (s Subject) UsualFiles() []string {
	if d := s.known(); d != nil {
		return words(d.reads)
	}
	return nil
}

// command returns nil if the daemon's tool is not installed, or if it is not known which settings it reads.
func (d *daemon) command(h *host.Host, s Subject) []string {
	kept := d.kept(words(strings.Join(s.Process.Args, " ")))
	if kept == nil {
		kept = d.kept(s.Args) // it may have rewritten its own
	}
	unknown := func(arg string) bool { return strings.ContainsAny(arg, "$%") }
	instance := s.Unit != nil && strings.Contains(s.Unit.ID, "@")
	if slices.ContainsFunc(kept, unknown) || kept == nil && (instance || d.refusesRoot) {
		return nil
	}
	if d.tool == "" {
		return slices.Concat([]string{s.program()}, d.test, kept)
	}
	if d.test == nil && kept != nil {
		kept = kept[1:2] // such a tool takes the file alone
	}
	for _, dir := range []string{path.Dir(s.program()), path.Join(s.program(), "../../bin")} {
		if _, err := h.Files.Stat(path.Join(dir, d.tool)); err == nil {
			return slices.Concat([]string{path.Join(dir, d.tool)}, d.test, kept)
		}
	}
	return nil
}

func (d *daemon) kept(args []string) (kept []string) {
	for i, arg := range args {
		if option, value, joined := strings.Cut(arg, "="); joined && slices.Contains(d.keeps, option) {
			kept = append(kept, option, value)
		} else if slices.Contains(d.keeps, arg) && i+1 < len(args) {
			kept = append(kept, arg, args[i+1])
		}
	}
	return kept
}
