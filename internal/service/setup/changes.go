package setup

import (
	"path"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/packages"
	"github.com/hostmend/hostmend/internal/lists"
)

const (
	// recent is how far back changes are listed when no good run is known.
	recent = 7 * 24 * time.Hour
	// unpacking is how long after its line in the log a package may still be writing its files.
	unpacking = 5 * time.Minute
	// maxChanges is how many, the last ones, are listed.
	maxChanges = 12
)

// Changes lists what has touched the service since its last good run began; nil if nothing has.
// That time and the last boot's are zero where they are unknown.
func (f *Files) Changes(ranWell, booted time.Time) *finding.Changes {
	c := finding.Changes{Since: ranWell, RanWell: !ranWell.IsZero()}
	if !c.RanWell {
		c.Since = f.host.Clock.Now().Add(-recent).Truncate(time.Second)
	}
	history := packages.History(f.host)
	c.List = lists.Where(history, func(p finding.Change) bool { return slices.Contains(f.Packages, p.Subject) })
	c.List = append(c.List, finding.Change{Time: booted, Kind: finding.Rebooted})
	note := func(kind finding.ChangeKind, files ...string) {
		for _, file := range files {
			if at, ok := f.changedAt(file, c.RanWell, history); ok {
				c.List = append(c.List, finding.Change{Time: at, Kind: kind, Subject: file, By: f.writer(file, at)})
			}
		}
	}
	if !slices.Contains(f.Definition, f.Program) {
		note(finding.ProgramChanged, f.Program)
	}
	note(finding.DefinitionChanged, f.Definition...)
	note(finding.SettingsChanged, f.Settings...)

	c.List = slices.DeleteFunc(c.List, func(change finding.Change) bool { return !change.Time.After(c.Since) })
	for i := range c.List {
		c.List[i].Time = c.List[i].Time.Truncate(time.Second).In(f.host.Clock.Now().Location())
	}
	slices.SortStableFunc(c.List, func(a, b finding.Change) int { return a.Time.Compare(b.Time) })
	if c.List = c.List[max(len(c.List)-maxChanges, 0):]; len(c.List) == 0 {
		return nil
	}
	return &c
}

// changedAt returns when a file, or the link to it, was last written. The inode's time also tells of a new
// owner or an old copy, but means little on a host that was made from an image of late. It is not ok for
// what a package unpacked.
func (f *Files) changedAt(file string, inode bool, history []finding.Change) (at time.Time, ok bool) {
	info, err := f.host.Files.Stat(file)
	if err != nil {
		return at, false
	}
	if at = info.ModTime(); inode {
		at = host.ChangeTime(info)
	}
	if link, err := f.host.Files.Lstat(file); err == nil && link.ModTime().After(at) {
		return link.ModTime(), true
	}
	unpacked := slices.ContainsFunc(history, func(p finding.Change) bool {
		return info.ModTime().Before(p.Time) && !at.Before(p.Time) && at.Sub(p.Time) < unpacking
	})
	return at, !unpacked
}

// writer returns the resource through which a run changed a file at about that time; "" if none did.
func (f *Files) writer(file string, at time.Time) string {
	if f.Declared == nil {
		return ""
	}
	for _, last := range f.Declared.Runs {
		for _, run := range append([]*declared.Run{last}, last.Earlier...) {
			const slack = 2 * time.Second
			later := !run.Ended.IsZero() && at.After(run.Ended.Add(slack))
			if run.Elsewhere || at.Before(run.Time.Add(-slack)) || later {
				continue
			}
			for _, o := range run.Outcomes {
				if writesFile(o.Kind) && o.Name == file && len(o.Changes()) > 0 {
					return string(run.Manager) + "'s " + o.Ref()
				}
			}
		}
	}
	return ""
}

// LastChanged returns the file or folder of its settings that changed last, and when. A folder changes
// when a file is removed from it.
func (f *Files) LastChanged() (latest string, at time.Time) {
	places := slices.Concat(f.Settings, f.Folders)
	for _, file := range f.Settings {
		if dir := path.Dir(file); path.Base(dir) != "etc" && !holdsDefaults(dir) {
			places = append(places, dir)
		}
	}
	for _, place := range unique(places) {
		if info, err := f.host.Files.Stat(place); err == nil && host.ChangeTime(info).After(at) {
			latest, at = place, host.ChangeTime(info)
		}
	}
	return latest, at
}
