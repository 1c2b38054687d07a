package inventory

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/macos/launchd"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/quote"
)

var (
	notPermitted = lazy.Regexp(`(?i)operation not permitted`)
	pathStart    = lazy.Regexp(`(?:^|[\s"'‘“(=\[])/`)
	pathEnd      = lazy.Regexp(`["'’”)\]:,]|$`)
	// ownFolder is how a program speaks of the folder that it runs in.
	ownFolder = lazy.Regexp(`getcwd|uv_cwd|current (working )?directory|[\s"']\./?[:"']`)
)

// privacyObstacle finds a job that macOS keeps out of a protected folder. It works in a
// terminal that has Full Disk Access, and under launchd nobody can be asked for consent.
func (r *reader) privacyObstacle(ctx context.Context, f *File, log []string) *Obstacle {
	if r.Release.Before(10, 14) {
		return nil
	}
	for _, line := range slices.Backward(log) {
		if !notPermitted().MatchString(line) {
			continue
		}
		folder := r.guardedIn(line)
		if folder == "" && ownFolder().MatchString(line) {
			folder = r.Guarded(f.WorkingDirectory)
		}
		if folder == "" {
			continue
		}
		program := r.responsible(ctx, f, line)
		return &Obstacle{
			What: fmt.Sprintf("privacy protection keeps it out of %s, as %s lacks Full Disk Access",
				folder, program),
			Because: finding.PermissionDenied, Fix: r.grantAccess(program, folder), Leftover: !r.Live,
		}
	}
	return nil
}

// privacyInImage goes by the very end of a log alone, as an image does not tell whether the last run failed.
func (r *reader) privacyInImage(ctx context.Context, f *File) *Obstacle {
	if r.Live {
		return nil
	}
	lines := r.LogEnd(f.Job, f.Owner.UID, time.Time{})
	return r.privacyObstacle(ctx, f, lines[max(len(lines)-3, 0):])
}

// guardedIn returns the protected folder of a path in a line; "" if none. The rest of the path is never shown.
func (r *reader) guardedIn(line string) string {
	for _, at := range pathStart().FindAllStringIndex(line, -1) {
		rest := line[at[1]-1:]
		if folder := r.Guarded(rest[:pathEnd().FindStringIndex(rest)[0]]); folder != "" {
			return folder
		}
	}
	return ""
}

// responsible returns the program that macOS holds to account: the one that launchd runs, or a script's interpreter.
func (r *reader) responsible(ctx context.Context, f *File, complaint string) string {
	program, _, _ := r.findProgram(f, f.ShownProgram)
	launch := f.Launch
	if shebang := daemon.ParseShebang([]byte(r.Head(ctx, program, 512))); len(shebang) > 0 && launch.Shell == "" {
		program, launch = shebang[0], launchd.ParseLaunch(shebang)
	} else if speaker, _, _ := strings.Cut(complaint, ": "+program+": "); path.IsAbs(speaker) &&
		r.ModeOf(speaker) != 0 {
		program = speaker // a script that may not be opened: "/bin/bash: SCRIPT: Operation not permitted"
	}
	if path.Base(program) == "env" && len(launch.Commands) > 0 {
		for _, folder := range slices.Backward(strings.Split(r.searchPath(f), ":")) {
			if file := path.Join(folder, launch.Commands[0]); r.ModeOf(file) != 0 {
				program = file
			}
		}
	}
	return r.resolved(program) // macOS goes by the file, and not by a link to it
}

// grantAccess gives the Privacy Preferences Policy Control payload, which only an MDM can install.
func (r *reader) grantAccess(program, folder string) finding.Fix {
	identifier, kind := program, "path"
	if app, _, inApp := strings.Cut(program, ".app/Contents/MacOS/"); inApp && r.MayOpen(program) == nil {
		info, _ := r.ReadDict(app + ".app/Contents/Info.plist") // without it the path must do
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
