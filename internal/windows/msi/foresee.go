package msi

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

// An Action is a step of a silent install whose effect can be read from the tables.
type Action struct {
	Condition string
	// Refuses says that the install ends if Condition holds, as with an error action.
	// Requires says that it ends unless it does, as with a launch condition.
	Refuses, Requires bool
	// Sets is the property or folder that it gives the value To, such as "[AppDataFolder]App".
	Sets, To string
}

// A File is one that a package installs.
type File struct {
	Name string
	// Folder is a key of the Directory table, and Condition that of the file's component.
	Folder, Condition string
}

// profileFolders lie in the installing account's profile in every context ("Property Reference").
var profileFolders = []string{
	"LocalAppDataFolder", "AppDataFolder", "PersonalFolder", "MyPicturesFolder", "FavoritesFolder",
	"NetHoodFolder", "PrintHoodFolder", "RecentFolder", "SendToFolder",
}

// A Forecast is what would come of a silent install with ALLUSERS=1.
type Forecast struct {
	// Obstacle is a clause that says why it would not serve the machine; empty if none is seen.
	Obstacle string
	// Sure is false if the obstacle hangs on something that only the install would find out.
	Sure bool
	// ProfileFiles counts the files that would go to the installing account's profile.
	ProfileFiles int
}

// ForMachine foresees an administrator's install of p for the machine.
func (p Package) ForMachine(options Options) Forecast {
	machine := p.start(options, properties{"ALLUSERS": "1", "Privileged": "1", "AdminUser": "1", "UILevel": "2"})
	user := p.start(options, properties{"ALLUSERS": ""})
	folders := layout{parents: p.Folders, set: maps.Clone(machine)}
	for _, a := range p.Actions {
		forMachine, forUser := machine.holds(a.Condition), user.holds(a.Condition)
		if a.Requires {
			forMachine, forUser = -forMachine, -forUser
		}
		// What refuses a user's install too is a check of the host, whose facts are unknown here.
		if (a.Refuses || a.Requires) && forMachine > forUser {
			return Forecast{Obstacle: "the package refuses an install for the machine, by its condition " + a.Condition, Sure: forMachine == yes}
		}
		if a.Sets == "" {
			continue
		}
		machine.set(a, forMachine)
		user.set(a, forUser)
		folders.move(a, forMachine)
	}
	if allUsers, known := machine["ALLUSERS"]; known && allUsers == "" {
		return Forecast{Obstacle: "the package clears ALLUSERS itself, and so installs per user whatever it is told", Sure: true}
	}
	return p.placeFiles(machine, folders)
}

// start returns the properties that a first install begins with.
func (p Package) start(options Options, context properties) properties {
	known := properties{"Installed": "", "REMOVE": "", "REINSTALL": "", "MSIINSTALLPERUSER": "", "VersionNT": "603"}
	maps.Copy(known, p.Properties)
	for _, option := range options.Portable() {
		known[option.Name] = option.Value
	}
	maps.Copy(known, context)
	return known
}

func (known properties) set(a Action, runs truth) {
	switch {
	case runs == no:
	case runs == maybe || strings.Contains(a.To, "["):
		delete(known, a.Sets)
	case a.To == "{}":
		known[a.Sets] = ""
	default:
		known[a.Sets] = a.To
	}
}

// placeFiles finds an obstacle if a program, or half of the files, would go to a profile.
func (p Package) placeFiles(machine properties, folders layout) (f Forecast) {
	var installed int
	var folder, program string
	for _, file := range p.Files {
		wanted := machine.holds(file.Condition)
		if wanted == no {
			continue
		}
		installed++
		if root := folders.profileFolder(file.Folder); root != "" && wanted == yes {
			f.ProfileFiles, folder = f.ProfileFiles+1, cmp.Or(folder, root)
			if slices.Contains([]string{".exe", ".dll"}, strings.ToLower(path.Ext(file.Name))) {
				program = file.Name
			}
		}
	}
	if program != "" || 2*f.ProfileFiles >= max(installed, 1) {
		f.Sure = f.ProfileFiles == installed
		f.Obstacle = fmt.Sprintf("the package puts %d of its %d files under %s, in the installing account's profile, whatever ALLUSERS says",
			f.ProfileFiles, installed, folder)
	}
	return f
}

// A layout says where folders lie: where a property puts them, or else below their parents.
type layout struct {
	parents map[string]string
	set     properties
}

var (
	// reference is a value that starts from another folder.
	reference = lazy.Regexp(`^\[([\w.]+)\]`)
	// profileVariable is one that starts from an environment variable in the profile.
	profileVariable = lazy.Regexp(`(?i)^\[%(LOCALAPPDATA|APPDATA|USERPROFILE)\]`)
)

// move follows an action that is sure to run, and one that may run and leads into a profile.
func (l layout) move(a Action, runs truth) {
	if runs == no {
		return
	}
	before, was := l.set[a.Sets]
	if l.set[a.Sets] = a.To; runs == yes || l.profileFolder(a.Sets) != "" {
		return
	}
	if l.set[a.Sets] = before; !was {
		delete(l.set, a.Sets)
	}
}

// profileFolder returns the folder of a user's profile that a folder lies in, or "".
func (l layout) profileFolder(folder string) string {
	const deepest = 256 // the tables may hold a loop
	for range deepest {
		// A merge module's copy of a standard folder has the module's GUID after a dot.
		if standard, _, _ := strings.Cut(folder, "."); slices.Contains(profileFolders, standard) {
			return standard
		}
		value := l.set[folder]
		if match := profileVariable().FindStringSubmatch(value); match != nil {
			return "%" + match[1] + "%"
		} else if match := reference().FindStringSubmatch(value); match != nil {
			folder = match[1]
		} else if folder = l.parents[folder]; value != "" || folder == "" {
			break
		}
	}
	return ""
}
