package salt

import (
	"slices"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// readWinrepo gives each package the display names under which Salt looks for it on Windows. They are the
// full_name of each version of its definition, which pkg.refresh_db compiles into one file for each environment.
func (r *reader) readWinrepo() {
	names := map[string][]string{}
	environments, _ := r.Host.Files.ReadDir(r.cached("files").Name)
	for _, environment := range environments {
		// Without it the names are unknown, and the last run's word is taken.
		repo, _ := r.unpack(r.cached("files", environment.Name(), "win", "repo-ng", "winrepo.p"))
		for fullName, key := range entries(repo["name_map"]) {
			names[text(key)] = append(names[text(key)], fullName)
		}
	}
	for i := range r.Packages {
		p := &r.Packages[i]
		p.Program.Names = slices.Compact(slices.Sorted(slices.Values(names[p.Name])))
		if version := failedVersion(*p); version != "" && p.Ensure == "present" {
			p.Ensure = version
		}
	}
}

var nameAndVersion = lazy.Regexp(`([\w.+-]+)=([\w.+~-]*\w)`)

// failedVersion returns the version that a run says it failed to install, which its result has nowhere else.
func failedVersion(p declared.Package) string {
	for _, e := range p.Events {
		for _, part := range nameAndVersion().FindAllStringSubmatch(e.Message, -1) {
			if part[1] == p.Name {
				return part[2]
			}
		}
	}
	return ""
}
