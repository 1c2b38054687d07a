package guard

import (
	"cmp"
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// execute answers execve: it holds back a program that would have the init
// system act, and traces the others. A pretended file cannot be executed.
func (c *call) execute(n name, argv uint64) (err error) {
	var p place
	if n.text, err = c.readString(n.address); err == nil {
		p, err = c.find(n)
	}
	if errors.Is(err, errUnreadable) {
		c.unseenPrograms[c.caller().process] = true
	}
	if !p.is(unix.S_IFREG) || p.stat.Mode&0o111 == 0 {
		return errProceed // a step in a search of PATH
	}
	program := cmp.Or(n.text, p.path)
	tool, known := controlToolAt(program, p.path)
	if !known && !c.tracing {
		return errProceed
	}
	args := c.readWords(argv + pointerSize)
	if c.tracing && len(c.trace.Programs) < maxTrace {
		c.trace.Programs = append(c.trace.Programs, append([]string{program}, args...))
	}
	if !known {
		return errProceed
	}
	return c.holdBackAction(tool, args)
}

// connect is a second chance to judge a program that was started unseen, as by
// sudo when we lack CAP_SYS_PTRACE. Anybody may read a command line.
func (c *call) connect() error {
	if c.offline {
		return c.contact(c.args[1], c.int(2))
	}
	if len(c.unseenPrograms) == 0 || !c.unseenPrograms[c.caller().process] {
		return errProceed
	}
	words := strings.Split(strings.TrimSuffix(string(readProc(c.thread, "cmdline")), "\x00"), "\x00")
	if tool, known := controlToolAt(words[0], words[0]); known {
		return c.holdBackAction(tool, words[1:])
	}
	return errProceed
}

// holdBackAction lets a tool ask. One that would act exits at once, with code 0.
func (c *call) holdBackAction(tool controlTool, args []string) error {
	action, acts := tool.action(args)
	if !acts {
		return errProceed
	}
	c.record(Effect{Kind: Control, Detail: action})
	switch err := c.suspended.exit(); {
	case err == nil:
		return errProceed
	case !c.setup.traced() && !c.setup.noPtrace && c.mayStartOver():
		return c.abort(errNeedsPtrace)
	}
	c.inexact = "`" + action + "` was made to fail, where it might have succeeded"
	return unix.EPERM
}
