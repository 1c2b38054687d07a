// Package guard runs a command that is supposed only to look, such as an init
// script's status action, and keeps it from changing the host.
//
// A seccomp filter hands the command's signals, file changes and programs to this
// process, by seccomp_unotify(2) or, on older kernels, ptrace(2). The harmless
// ones go ahead. The others are answered as the kernel would have answered them,
// and recorded instead of done. A command that changes a file is started over
// under a slower filter, which also shows it its own changes. One that runs the
// likes of "systemctl restart" is started over under ptrace, which can make
// that program seem to succeed.
//
// The guard stops accidents, not attacks, and whatever a daemon does when it is
// asked over a socket or a FIFO passes through.
//
// Nothing needs closing. Runs that overlap share threads and temporary folders,
// and the last one to end clears them away. Until then this process is a
// subreaper (prctl(2)): it adopts the orphans of any of its children. If it is
// killed, the commands die with it, and the next process clears the folders.
package guard

import (
	"fmt"
	"strings"
	"time"
)

// A Command is a program to run with no input.
type Command struct {
	// Path names the program. A file that the kernel cannot execute, such as a
	// script with no #! line, is given to /bin/sh.
	Path string
	// Args are the arguments after the program's name.
	Args []string
	// Dir is its working folder. Empty is /.
	Dir string
	// Env is the whole environment, but for TMPDIR, which names a private folder.
	Env []string
	// Timeout ends the command and all that it started. Zero is 10 s.
	Timeout time.Duration
	// Unguarded lets the command change the host, and works on any Linux kernel.
	Unguarded bool
	// Offline keeps it from connecting, sending and listening. Every port seems taken. It needs the guard.
	Offline bool
	// As is whom it runs as; nil for this process's own user.
	As *Account
	// OutputLimit is how many bytes of output to keep. Zero is 64 KiB.
	OutputLimit int
	// Trace fills in the result's Trace, at some cost in time. It needs the guard.
	Trace bool
	// Confine, if set, runs on the thread that then starts the command, and
	// nothing else. The command inherits what it gives up, such as capabilities.
	Confine func() error
}

// An Account is a user and its groups, the main one first.
type Account struct {
	UID    int
	Groups []int
}

// A Result is what a command answered, and what it tried to do.
type Result struct {
	// Code is the exit code, or 128+N after signal N.
	Code     int
	TimedOut bool
	// Output is standard output and then standard error, each cut at the limit.
	Output []byte
	// Stdout is the first part of Output.
	Stdout  []byte
	Flooded bool
	// LeftChildren says that processes outlived the command and had to be ended.
	LeftChildren bool
	// Effects are the changes that the guard held back. What would have left the
	// host as it was is not among them: signal 0, a folder that is there already,
	// a file that is made and removed again.
	Effects []Effect
	// HeldBack says that anything at all was, so that the answer may not be the true one.
	HeldBack bool
	// Inexact says how the command was treated otherwise than the kernel would
	// have treated it, which may have changed its answer. It is usually empty.
	Inexact string
	Trace   Trace
}

// A Trace tells what a command's answer may rest on. It can hold secrets.
type Trace struct {
	// Programs are the command lines that it ran, each starting with the program's path.
	Programs [][]string
	// Missing are the paths that it looked for in vain.
	Missing []string
}

// An Effect is one change that a command would have made to the host.
type Effect struct {
	Kind EffectKind
	// Path is absolute, with links resolved. It is empty unless a file is changed.
	Path string
	// Existed says that something was at Path before the command ran.
	Existed bool
	// PID is the target of Signal and Adjust as kill(2) spells it: -1 is every process, and
	// below that is a process group.
	PID int
	// Signal is a name such as "SIGUSR1".
	Signal string
	// Detail is what Control would have run, as in "systemctl restart app": the
	// program, verb and service, and no other argument. For Adjust it is a
	// setting such as "priority", and for ChangeIPC the kind of object.
	Detail string
}

// Describe words the effect to follow "it tries to".
func (e Effect) Describe() string {
	switch e.Kind {
	case Signal:
		return fmt.Sprintf("send %s to %s", e.Signal, e.target())
	case Adjust:
		return fmt.Sprintf("change the %s of %s", e.Detail, e.target())
	case Control:
		return "run `" + e.Detail + "`"
	case ChangeIPC:
		return "remove or change " + e.Detail
	}
	return strings.TrimSpace(string(e.Kind) + " " + e.Path)
}

func (e Effect) target() string {
	switch {
	case e.PID == -1:
		return "every process of a user"
	case e.PID < 0:
		return fmt.Sprint("process group ", -e.PID)
	}
	return fmt.Sprint("PID ", e.PID)
}

// An EffectKind is a kind of change. Its value reads as a verb.
type EffectKind string

// The kinds of change.
const (
	Signal           EffectKind = "signal"
	Remove           EffectKind = "remove"
	Write            EffectKind = "write" // also making a file, link, socket or device
	MakeDir          EffectKind = "make the folder"
	ChangeAttributes EffectKind = "change the attributes of" // mode, owner, times, flags
	Rename           EffectKind = "rename"                   // Path is the old name
	Mount            EffectKind = "mount or unmount"
	Reconfigure      EffectKind = "reconfigure the kernel" // modules, swap, clock, host name, network, reboot
	Control          EffectKind = "run"                    // a program that has the init system, a supervisor or the network act
	Adjust           EffectKind = "adjust"                 // another process's priority, limits or scheduling
	ChangeIPC        EffectKind = "change IPC"
)
