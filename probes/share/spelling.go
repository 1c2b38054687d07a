package share

import (
	"strings"

	"github.com/hostmend/hostmend/internal/declared/managers"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

var flaws = map[unc.Flaw]string{
	unc.Escaped:         `Double quotes turned a \t, \n or \r of the path into a control character.`,
	unc.OneBackslash:    "The path starts with one backslash, so it names a local folder: quoting removed the other.",
	unc.NoBackslash:     "The path starts with no backslash, so it is looked for below the agent's working folder: a share's starts with two.",
	unc.ManyBackslashes: "The path starts with more than two backslashes: YAML and the like do not need them doubled.",
	unc.ForwardSlashes:  "The path has forward slashes, which msiexec does not take.",
	unc.NoShare:         `The path names no share: it must be \\server\share\file.`,
	unc.BadCharacter:    `The path holds a character that Windows allows in no name: a control character, or one of < > : " | ? *.`,
	unc.TooLong:         "The path is longer than the 32,767 characters that Windows allows.",
}

// judgeSpelling judges the path as it is written, and reports whether it leads to a share.
func (c sourceCheck) judgeSpelling() bool {
	parsed, err := unc.Parse(c.Source.Source)
	switch {
	case err != nil:
		c.result.Skip("", "that path is "+err.Error()) // unnamed: a URL may hold a password
	case parsed.Flaw == unc.OneBackslash && c.Local:
		c.result.Skip(c.Source.Source, "it is on the system drive, so no share is involved")
	case parsed.Flaw == unc.ForwardSlashes && managers.Of(c.Manager).Traits().TurnsSlashes && c.Resource != "":
		f := c.misspelt(parsed)
		f.Severity, f.Wrong = finding.Note, ""
		f.Summary = "The path has forward slashes. Puppet makes them backslashes for msiexec, but other tools do not."
		c.result.Found(f)
		return true
	case parsed.Flaw != 0:
		c.result.Found(c.misspelt(parsed))
	case parsed.Drive != "":
		c.judgeDrive(parsed)
	default:
		return true
	}
	return false
}

func (c sourceCheck) misspelt(parsed unc.Source) finding.Finding {
	f := c.start(malformed)
	f.Summary, f.Wrong, f.Actual = flaws[parsed.Flaw], finding.Declared, "it is not a share's path as Windows writes one"
	f.Evidence = append(f.Evidence, "This is known from the path alone. No permission is involved.")
	meant := parsed.String()
	if meant == "" {
		f.Fixes = []finding.Fix{finding.Advice("Correct the source", `Write it as \\server\share\file.`)}
		return f
	}
	f.Actual = "it was probably meant to be " + meant
	f.Fixes = []finding.Fix{c.newSource("Correct the source", meant)}
	return f
}

// firstNetworkLetter parts the letters that disks usually get from those that people map.
const firstNetworkLetter = "H:"

func (c sourceCheck) judgeDrive(parsed unc.Source) {
	f := c.start(mappedDrive)
	f.Wrong = finding.Declared
	f.Evidence = append(f.Evidence, "A drive letter belongs to one logon session, so running the agent as the user who mapped it does not help.")
	f.Fixes = []finding.Fix{finding.Advice("Write the share's own path",
		`Where the drive is mapped, "net use `+parsed.Drive+`" shows its share. Write the source as \\server\share\`+parsed.OnDrive+".")}

	switch {
	case c.Drive.Kind == Disk && !c.Local && unc.Within(parsed.String(), c.StagingRoot):
		f = c.start(fileMissing)
		f.Summary, f.Actual = "The source is a staged copy, but this computer has none.", "there is no such file"
		f.Fixes = []finding.Fix{finding.Advice("Stage the file on this computer too", "Run, elevated, with the file's path on its share: hostmend share PATH --stage")}
	case c.Drive.Kind == Disk:
		c.result.Skip(c.Source.Source, "it is on a disk of this computer, so no share is involved")
		return
	case c.Drive.Kind == MappedForAll:
		c.result.Skip(c.Source.Source, parsed.Drive+" is mapped to "+c.Drive.Target+" for every session, with credentials of its own")
		return
	case !c.onWindows() && parsed.Drive < firstNetworkLetter:
		c.result.Skip(c.Source.Source, parsed.Drive+" is usually a local disk; only its own computer can tell")
		return
	case !c.onWindows():
		f.Summary = "The source is on " + parsed.Drive + ", probably a mapped drive, which a service does not see."
		f.Actual = inferred + " from the letter alone; on its own computer hostmend can tell for sure"
	case c.Drive.Kind == NoDrive:
		f.Summary = "This computer has no drive " + parsed.Drive + ". If it is mapped at somebody's desktop, the agent does not see it."
		f.Actual = inferred + ": no disk has the letter " + parsed.Drive
	default:
		f.Summary = parsed.Drive + " is mapped in a user's logon session, and the agent's service does not see it."
		f.Actual = inferred + ": " + parsed.Drive + " is a mapped drive"
		if c.Drive.Target != "" {
			meant := strings.TrimSuffix(c.Drive.Target, `\`) + `\` + parsed.OnDrive
			f.Actual = inferred + ": in that session it stands for " + meant
			f.Fixes = []finding.Fix{c.newSource("Write the path that the letter stands for", meant)}
		}
	}
	if c.Idle && !c.failed {
		f.Severity, f.Summary = finding.Note, f.Summary+" "+notNeededNow
	}
	c.result.Found(f)
}
