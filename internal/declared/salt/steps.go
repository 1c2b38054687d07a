package salt

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

var kinds = map[string]declared.Kind{
	"service": declared.ServiceKind, "pkg": declared.PackageKind, "cmd": declared.CommandKind,
	"file.managed": declared.FileKind, "file.directory": declared.FileKind, "file.symlink": declared.FileKind, "file.serialize": declared.FileKind,
	"file.line": declared.EditKind, "file.replace": declared.EditKind, "file.append": declared.EditKind,
	"file.prepend": declared.EditKind, "file.blockreplace": declared.EditKind,
}

func (s state) kind() declared.Kind { return cmp.Or(kinds[s.module+"."+s.function], kinds[s.module]) }

// shown returns what may be shown of its ID or its name. The name of a command is its command line.
func (s state) shown(title string) string {
	if s.module == "cmd" && title == s.name {
		return declared.Title(title, declared.AsCommand)
	}
	return declared.Title(title, s.kind().TitleUse())
}

func (s state) origin() declared.Origin {
	title := s.shown(s.id)
	o := declared.Origin{Manager: declared.Salt, Title: title}
	if s.shared { // the states of one ID differ in their names
		title += ": " + s.shown(s.name)
	}
	o.Resource = s.module + "." + s.function + "[" + title + "]"
	if s.sls != "" {
		o.File = strings.ReplaceAll(s.sls, ".", "/") + ".sls"
	}
	return o
}

func (s state) step() sequence.Step {
	step := sequence.Step{Result: s.result, Message: s.comment}
	step.Origin, step.Type, step.Kind = s.origin(), s.module+"."+s.function, s.kind()
	switch step.Kind {
	case declared.ServiceKind:
		step.Name, step.Service, step.Unmasks = s.name, s.service(), s.function == "unmasked"
		step.Refresh = s.function == "mod_watch" || restarted().MatchString(s.comment)
		step.Notified = step.Refresh || s.terse && s.function == "running"
		step.Property = "ensure"
		if s.terse {
			step.Property = ""
		} else if alreadyInState().MatchString(s.comment) {
			step.Property = "enable"
		}
	case declared.PackageKind:
		step.Name, step.Packages = s.name, s.packages()
	case declared.FileKind, declared.EditKind:
		step.Name = s.name
	case declared.CommandKind:
		acts := s.function == "run" || s.function == "script"
		step.Unguarded = acts && s.options != nil && !s.options.conditional && !s.options.reportsChanges
		step.Refresh = strings.HasPrefix(s.function, "wait") || s.options != nil && s.options.onChanges
	case declared.OtherKind:
		step.Name = s.shown(s.name)
	}
	return step
}

var (
	restarted      = lazy.Regexp(`(?i)^(Service (is set to be )?(restarted|reloaded)|Failed to (restart|reload))`)
	alreadyInState = lazy.Regexp(`already (running|dead)|has been \w+abled, and is in the desired state|` +
		`set to be \w+abled`)
	saidEnabled = lazy.Regexp(`(?:has been|is already|set to be) (enabled|disabled)`)
	plainName   = lazy.Regexp(`^\w[\w@.+: -]*$`)
)

func (s state) service() declared.Service {
	declares := slices.Contains([]string{"running", "dead", "enabled", "disabled", "masked"}, s.function)
	if !declares || !plainName().MatchString(s.name) {
		return declared.Service{}
	}
	service := declared.Service{Name: s.name, Ensure: declared.EnsureWords[s.function]}
	if s.result == sequence.Unknown {
		service.Trust = declared.MayBeDryRun // test=True writes the cache too
	}
	if s.options != nil {
		service.Enable, service.Pattern = s.options.enable, s.options.sig
	} else if said := saidEnabled().FindStringSubmatch(s.comment); said != nil {
		service.Enable = declared.EnableWords[said[1]]
	}
	service.Enable = cmp.Or(declared.EnableWords[s.function], service.Enable)
	return service
}

func (s state) packages() (packages []declared.Package) {
	ensure := declared.PackageEnsure(s.function)
	if !slices.Contains([]string{"installed", "latest", "removed", "purged"}, s.function) {
		return nil
	}
	if s.options == nil {
		// With `pkgs`, the name in a result is only the ID.
		failedOnOthers := s.result == sequence.Failed && !strings.Contains(s.comment, s.name)
		if failedOnOthers || !plainName().MatchString(s.name) {
			return nil
		}
		named := slices.Contains(s.changed, s.name) || strings.Contains(s.comment, "Package "+s.name+" ")
		return []declared.Package{{Name: s.name, Ensure: ensure, TitleOnly: !named}}
	}
	for _, name := range slices.Sorted(maps.Keys(s.options.versions)) {
		version := s.options.versions[name]
		if plainName().MatchString(name) && (version == "" || ensure == "present") {
			packages = append(packages, declared.Package{Name: name, Ensure: cmp.Or(version, ensure)})
		}
	}
	return packages
}

// An index finds the states that a requisite names.
type index map[target][]*state

// link orders the states, applies what they say of each other, and returns the refreshes between them.
func link(states []state) (refreshes []declared.Refresh) {
	slices.SortStableFunc(states, func(a, b state) int {
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.id, b.id), cmp.Compare(a.module, b.module))
	})
	uses := map[[2]string]int{}
	for _, s := range states {
		uses[[2]string{s.module, s.id}]++
	}
	x := index{}
	hasOptions := slices.ContainsFunc(states, func(s state) bool { return s.options != nil })
	for i := range states {
		s := &states[i]
		if s.shared = uses[[2]string{s.module, s.id}] > 1; !hasOptions { // so no requisite is known
			continue
		}
		for _, t := range slices.Compact([]target{{s.module, s.id}, {s.module, s.name}, {"id", s.id}, {"sls", s.sls}}) {
			x[t] = append(x[t], s)
		}
	}
	for _, s := range states {
		if s.options == nil {
			continue
		}
		ref := s.origin().Resource
		for _, other := range x.find(s.options.watches) {
			refreshes = append(refreshes, declared.Refresh{From: other.origin().Resource, To: ref})
		}
		for _, other := range x.find(s.options.notifies) {
			refreshes = append(refreshes, declared.Refresh{From: ref, To: other.origin().Resource})
		}
		for _, other := range x.find(s.options.enables) {
			if other.options != nil {
				other.options.conditional = true
			}
		}
	}
	return refreshes
}

func (x index) find(targets []target) (found []*state) {
	for _, t := range targets {
		found = append(found, x[t]...)
		if !strings.ContainsAny(t.name, "*?[") {
			continue
		}
		for other, states := range x {
			// A star also matches a slash, which it does not to package path.
			fits, _ := path.Match(strings.ReplaceAll(t.name, "/", "\x00"), strings.ReplaceAll(other.name, "/", "\x00"))
			if fits && other.module == t.module && other != t {
				found = append(found, states...)
			}
		}
	}
	return found
}
