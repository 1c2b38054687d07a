package launchd

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/text/quote"
)

var (
	notPermitted = regexp.MustCompile(`(?i)operation not permitted`)
	pathStart    = regexp.MustCompile(`(?:^|[\s"'‘“(=\[])/`)
	pathEnd      = regexp.MustCompile(`["'’”)\]:,]|$`)
	// ownFolder is how a program speaks of the folder that it runs in.
	ownFolder = regexp.MustCompile(`getcwd|uv_cwd|current (working )?directory|[\s"']\./?[:"']`)
)

// privacyObstacle finds a job that macOS keeps out of a protected folder. It works in a
// terminal that has Full Disk Access, and under launchd nobody can be asked for consent.
func (c *collector) privacyObstacle(ctx context.Context, f *inventory.File) *obstacle {
	if c.Release.Before(10, 14) {
		return nil
	}
	for _, line := range slices.Backward(c.lastWords(f)) {
		if !notPermitted.MatchString(line) {
			continue
		}
		folder := c.guardedIn(line)
		if folder == "" && ownFolder.MatchString(line) {
			folder = c.Guarded(f.WorkingDirectory)
		}
		if folder == "" {
			continue
		}
		program := c.responsible(ctx, f, line)
		return &obstacle{
			what:    fmt.Sprintf("privacy protection keeps it out of %s, as %s lacks Full Disk Access", folder, program),
			because: finding.PermissionDenied, fix: c.grantAccess(program, folder), leftover: !c.Live,
		}
	}
	return nil
}

// lastWords returns what was logged of a job's last failure. An image does not tell whether the
// last run failed, so there only the very end of a log counts.
func (c *collector) lastWords(f *inventory.File) (lines []string) {
	if !c.Live {
		lines = c.LogEnd(f.Job, f.Owner.UID, time.Time{})
		return lines[max(len(lines)-3, 0):]
	}
	for _, j := range f.Jobs {
		ran := j.Spawn.Refusal == "" // no grant to the program helps where launchd itself was refused
		if ran && (!j.Failure.Known() || j.Failure.Because == finding.PermissionDenied) {
			lines = append(lines, j.Failure.Log...)
		}
	}
	return lines
}

// guardedIn returns the protected folder of a path in a line; "" if none. The rest of the path is never shown.
func (c *collector) guardedIn(line string) string {
	for _, at := range pathStart.FindAllStringIndex(line, -1) {
		rest := line[at[1]-1:]
		if folder := c.Guarded(rest[:pathEnd.FindStringIndex(rest)[0]]); folder != "" {
			return folder
		}
	}
	return ""
}

// responsible returns the program that macOS holds to account: the one that launchd runs, or a script's interpreter.
func (c *collector) responsible(ctx context.Context, f *inventory.File, complaint string) string {
	program, _, _ := c.findProgram(f, f.ShownProgram)
	launch := f.Launch
	if shebang := daemon.ParseShebang([]byte(c.Head(ctx, program, 512))); len(shebang) > 0 && launch.Shell == "" {
		program, launch = shebang[0], launchd.ParseLaunch(shebang)
	} else if speaker, _, _ := strings.Cut(complaint, ": "+program+": "); path.IsAbs(speaker) && c.ModeOf(speaker) != 0 {
		program = speaker // a script that may not be opened: "/bin/bash: SCRIPT: Operation not permitted"
	}
	if path.Base(program) == "env" && len(launch.Commands) > 0 {
		for _, folder := range slices.Backward(strings.Split(c.searchPath(f), ":")) {
			if file := path.Join(folder, launch.Commands[0]); c.ModeOf(file) != 0 {
				program = file
			}
		}
	}
	resolved, _ := c.Host.Files.Resolve(program) // macOS goes by the file, and not by a link to it
	return cmp.Or(resolved, program)
}

// grantAccess gives the Privacy Preferences Policy Control payload, which only an MDM can install.
func (c *collector) grantAccess(program, folder string) finding.Fix {
	identifier, kind := program, "path"
	if app, _, inApp := strings.Cut(program, ".app/Contents/MacOS/"); inApp && c.MayOpen(program) == nil {
		info, _ := c.ReadDict(app + ".app/Contents/Info.plist") // without it the path must do
		if id, ok := info["CFBundleIdentifier"].(string); ok {
			identifier, kind = id, "bundleID"
		}
	}
	requirement := "WHAT FOLLOWS designated => IN THE OUTPUT OF: " + quote.Shell("codesign", "-dr", "-", program)
	if path.Dir(program) == "/bin" {
		requirement = fmt.Sprintf(`identifier "com.apple.%s" and anchor apple`, path.Base(program))
	}
	return finding.Advice("Give "+program+" Full Disk Access, or move the job's files out of "+folder,
		"Add it in System Settings, Privacy & Security, Full Disk Access, or have your MDM send this payload. "+
			"A shell or an interpreter passes that access to every job that it runs, so moving the files is safer.").
		WithSnippet("xml", fmt.Sprintf(`<key>PayloadType</key><string>com.apple.TCC.configuration-profile-policy</string>
<key>Services</key>
<dict>
  <key>SystemPolicyAllFiles</key>
  <array>
    <dict>
      <key>Identifier</key><string>%s</string>
      <key>IdentifierType</key><string>%s</string>
      <key>CodeRequirement</key><string>%s</string>
      <key>Allowed</key><true/>
    </dict>
  </array>
</dict>
`, xmlText.Replace(identifier), kind, xmlText.Replace(requirement)))
}

var xmlText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
