package systemd

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

const properties = "RequiredBy,RequisiteOf,BoundBy,ConsistsOf,MemoryCurrent," +
	"Id,Names,LoadState,ActiveState,SubState,UnitFileState,Result,TriggeredBy,Job,RefuseManualStart," +
	"ConditionResult,ConditionTimestampMonotonic,AssertResult,AssertTimestampMonotonic,Requires,BindsTo,Requisite,Wants,After," +
	"FragmentPath,SourcePath,DropInPaths,Type,RemainAfterExit,User,Group,DynamicUser,PrivateTmp,EnvironmentFiles,PIDFile,RuntimeDirectory,WorkingDirectory,RootDirectory,RootImage,RuntimeDirectoryPreserve,Restart,NeedDaemonReload," +
	"ExecStartPre,ExecStart,ExecStartPost,ExecReload,ReloadResult,ExecStop,MainPID,ExecMainPID,ControlPID,NRestarts," +
	"ExecMainCode,ExecMainStatus,ExecMainStartTimestampMonotonic,ExecMainExitTimestampMonotonic," +
	"InactiveExitTimestampMonotonic,ActiveEnterTimestampMonotonic,ActiveExitTimestampMonotonic,StateChangeTimestampMonotonic"

// Parse reads the output of `systemctl show`: Key=Value lines, with a blank line between units.
func Parse(output string) []*Unit {
	var units []*Unit
	for text := range strings.SplitSeq(output, "\n\n") {
		if b := parseBlock(text); b.text("Id") != "" {
			units = append(units, b.unit())
		}
	}
	return units
}

// A block is one unit's properties. An Exec…= has a value for each of its commands,
// and an older systemd lacks some properties.
type block map[string][]string

func parseBlock(text string) block {
	b := block{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		b[key] = append(b[key], value)
	}
	return b
}

func (b block) text(key string) string {
	if len(b[key]) == 0 {
		return ""
	}
	return b[key][0]
}

// list returns a property's words. One with a backslash, as a mount's name may have, comes in quotes.
func (b block) list(key string) []string {
	words := strings.Fields(b.text(key))
	for i, word := range words {
		if plain, err := strconv.Unquote(word); err == nil {
			words[i] = plain
		}
	}
	return words
}

func (b block) number(key string) int {
	n, _ := strconv.Atoi(b.text(key))
	return n
}

// when returns the time of an event, since boot.
func (b block) when(event string) time.Duration {
	n, _ := strconv.ParseInt(b.text(event+"TimestampMonotonic"), 10, 64)
	return time.Duration(n) * time.Microsecond
}

// failed reports whether a "Condition" or an "Assert" was tested, and was not met.
func (b block) failed(test string) bool { return b.text(test+"Result") == "no" && b.when(test) > 0 }

func (b block) unit() *Unit {
	start := command(b.text("ExecStart"))
	u := &Unit{
		ID: b.text("Id"), Names: b.list("Names"),
		LoadState: b.text("LoadState"), ActiveState: b.text("ActiveState"), SubState: b.text("SubState"),
		UnitFileState: b.text("UnitFileState"), Result: b.text("Result"),
		ConditionFailed: b.failed("Condition") || b.text("Result") == "exec-condition", AssertFailed: b.failed("Assert"),
		RefusesStart: b.text("RefuseManualStart") == "yes", TriggeredBy: b.list("TriggeredBy"), Queued: b.number("Job") != 0,

		Requires: slices.Concat(b.list("Requires"), b.list("BindsTo")), Requisite: b.list("Requisite"),
		Wants: b.list("Wants"), After: b.list("After"),

		FragmentPath: b.text("FragmentPath"), SourcePath: b.text("SourcePath"), DropInPaths: b.list("DropInPaths"),
		Type: b.text("Type"), RemainAfterExit: b.text("RemainAfterExit") == "yes", User: b.text("User"),
		Group: b.text("Group"), PrivateTmp: b.text("PrivateTmp") == "yes", LastPID: b.number("ExecMainPID"),
		PIDFile: b.text("PIDFile"), RuntimeDirectory: b.list("RuntimeDirectory"),
		WorkingDirectory: strings.TrimLeft(b.text("WorkingDirectory"), "!-"), OwnRoot: b.text("RootDirectory")+b.text("RootImage") != "",
		Program: start.field("path"), CommandLine: start.field("argv[]"), Prepares: b.text("ExecStartPre") != "",
		Reloads: b.text("ExecReload") != "", Reloaded: command(b.text("ExecReload")).exit().Ended,
		ReloadFailed: b.reloadFailed(), DynamicUser: b.text("DynamicUser") == "yes",
		FolderOptional: strings.IndexAny(b.text("WorkingDirectory"), "!-") == 0,

		MainPID: b.number("MainPID"), Commanding: b.number("ControlPID") != 0, Restarts: b.number("NRestarts"),
		Exit:    start.exit(),
		Started: b.when("ExecMainStart"), Exited: b.when("ExecMainExit"),
		Began: b.when("InactiveExit"), Entered: b.when("ActiveEnter"), Left: b.when("ActiveExit"), Changed: b.when("StateChange"),
	}
	if u.Unloadable() && u.Program == "" {
		u.Type = "" // systemd calls a unit without an ExecStart= a one-shot, even where that is only misspelt
	}
	for _, value := range b["EnvironmentFiles"] {
		if file, needed := strings.CutSuffix(value, " (ignore_errors=no)"); needed && !strings.ContainsAny(file, "*?[") {
			u.EnvironmentFiles = append(u.EnvironmentFiles, file)
		}
	}
	u.FailedCommand = b.failedCommand()
	u.NeededBy = b.lists([]string{"RequiredBy", "RequisiteOf", "BoundBy", "ConsistsOf"})
	// Without accounting it is "[not set]", or the largest number that there is.
	if bytes, err := strconv.ParseUint(b.text("MemoryCurrent"), 10, 63); err == nil {
		u.Memory = bytes
	}
	u.NeedsReload, u.Respawns = b.text("NeedDaemonReload") == "yes", respawns(b.text("Restart"))
	u.Before235 = u.Type != "" && (b["NRestarts"] == nil || b["RuntimeDirectoryPreserve"] == nil)
	u.ConditionsMet = b.when("Condition") > 0 && !u.ConditionFailed && !u.AssertFailed
	if main := parseExit(b.text("ExecMainCode"), b.number("ExecMainStatus")); main.Ended {
		u.Exit = main
	}
	return u
}

// reloadFailed goes by the commands only where systemd keeps no result: a daemon-reload wipes theirs.
func (b block) reloadFailed() bool {
	if result := b.text("ReloadResult"); result != "" {
		return result != "success"
	}
	return slices.ContainsFunc(b["ExecReload"], func(value string) bool {
		return command(value).exit().Failed() && command(value).field("ignore_errors") != "yes"
	})
}

func respawns(restart string) bool { return restart != "" && restart != "no" }

func (b block) failedCommand() Command {
	for _, step := range []Step{StartPre, Start, StartPost, Stop} {
		lines := b[string(step)]
		if step == Start && len(lines) == 1 {
			continue // its end is the unit's own
		}
		for _, line := range lines {
			if c := command(line); c.exit().Failed() && c.field("ignore_errors") != "yes" {
				return Command{Step: step, Program: c.field("path"), Line: c.field("argv[]"), Exit: c.exit()}
			}
		}
	}
	return Command{}
}

// A command is one of an Exec…=: "{ path=/bin/x ; argv[]=… ; code=exited ; status=1 }".
type command string

// field picks one field. Arguments could imitate one, so path is taken from before
// them and the rest from after.
func (c command) field(name string) string {
	at := strings.LastIndex(string(c), " "+name+"=")
	if name == "path" || name == "argv[]" {
		at = strings.Index(string(c), " "+name+"=")
	}
	if at < 0 {
		return ""
	}
	value, _, _ := strings.Cut(string(c[at+len(name)+2:]), " ;")
	return strings.TrimSuffix(value, " }")
}

func (c command) exit() Exit {
	number, _, _ := strings.Cut(c.field("status"), "/")
	status, _ := strconv.Atoi(number)
	return parseExit(c.field("code"), status)
}
