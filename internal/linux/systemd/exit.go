package systemd

import (
	"fmt"
	"strconv"
)

// An Exit is how a process ended. The zero value is one that has not, or whose end systemd has forgotten.
type Exit struct {
	Ended bool
	// Status is what it exited with, unless a Signal ended it.
	Status int
	Signal Signal
}

// CleanExit is that of a process that ended well.
var CleanExit = Exit{Ended: true}

// Failed reports whether the process has ended, and not well.
func (e Exit) Failed() bool { return e.Status != 0 || e.Signal != 0 }

// String gives "exit status 3" or "signal 11 (SIGSEGV)".
func (e Exit) String() string {
	if e.Signal != 0 {
		return e.Signal.String()
	}
	return "exit status " + strconv.Itoa(e.Status)
}

// A Signal is numbered as on Linux, wherever hostmend runs.
type Signal int

// Kill is the signal that no process can catch.
const Kill Signal = 9

// signalNames has those of signal(7) that have one number on every processor but the rarest.
var signalNames = map[Signal]string{
	1: "HUP", 2: "INT", 3: "QUIT", 4: "ILL", 5: "TRAP", 6: "ABRT", 7: "BUS", 8: "FPE", 9: "KILL", 10: "USR1",
	11: "SEGV", 12: "USR2", 13: "PIPE", 14: "ALRM", 15: "TERM", 24: "XCPU", 25: "XFSZ", 31: "SYS",
}

// fault reports whether it is one with which the processor ends a program: ILL, BUS, FPE or SEGV.
func (s Signal) fault() bool { return s == 4 || s == 7 || s == 8 || s == 11 }

func (s Signal) String() string {
	if name, known := signalNames[s]; known {
		return fmt.Sprintf("signal %d (SIG%s)", s, name)
	}
	return fmt.Sprintf("signal %d", s)
}

// parseExit reads waitid(2)'s code, which systemd gives by name or by number, and the status that goes with it.
func parseExit(code string, status int) Exit {
	switch code {
	case "1", "exited":
		return Exit{Ended: true, Status: status}
	case "2", "killed", "3", "dumped":
		return Exit{Ended: true, Signal: Signal(status)}
	}
	return Exit{}
}

// A Step is a setting that holds commands.
type Step string

// The steps whose failure fails a unit.
const (
	StartPre  Step = "ExecStartPre"
	Start     Step = "ExecStart"
	StartPost Step = "ExecStartPost"
	Stop      Step = "ExecStop"
)

// A Command is one line of a Step, and how it last ended.
type Command struct {
	Step Step
	// Line is the Program with its arguments. Those may hold secrets, and are never shown.
	Program, Line string
	Exit          Exit
}

// Starts reports whether the command is a part of the unit's start.
func (c Command) Starts() bool { return c.Step == StartPre || c.Step == Start || c.Step == StartPost }

// String gives "ExecStartPre=/bin/check ended with exit status 3".
func (c Command) String() string {
	return fmt.Sprintf("%s=%s ended with %s", c.Step, c.Program, c.Exit)
}
