package puppet

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unique"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A graph is resources of every type, and the ways between them.
type graph struct {
	all         []*declared.Resource
	refreshes   []declared.Refresh
	memberships []declared.Membership
	// aliases has the other references by which a resource is known: by its name, path or alias.
	aliases map[string]string
}

// relate records a resource's relationships and aliases.
func (g *graph) relate(r resource) {
	ref := r.origin().Resource
	for _, target := range texts(r.Parameters.Notify) {
		g.refreshes = append(g.refreshes, declared.Refresh{From: ref, To: target})
	}
	for _, from := range texts(r.Parameters.Subscribe) {
		g.refreshes = append(g.refreshes, declared.Refresh{From: from, To: ref})
	}
	names := append(texts(r.Parameters.Alias), texts(r.Parameters.Name)...)
	if r.Type == "File" {
		names = append(append(names, texts(r.Parameters.Path)...), strings.TrimRight(r.Title, "/"))
	}
	for _, name := range names {
		if name != r.Title {
			g.aliases[r.Type+"["+name+"]"] = ref
		}
	}
}

// resolve spells every reference as its resource's own, once all are known.
func (g *graph) resolve() {
	known := map[string]int{} // has the place, counted from 1, of each that is referred to
	for _, r := range g.refreshes {
		known[r.From], known[r.To] = 0, 0
	}
	for _, m := range g.memberships {
		known[m.Group] = 0
	}
	for i, r := range g.all {
		if _, wanted := known[r.Ref()]; wanted {
			known[r.Ref()] = i + 1
		}
	}
	own := func(ref string) string {
		if known[ref] > 0 {
			return ref
		}
		if trimmed, ok := strings.CutSuffix(ref, "/]"); ok && strings.HasPrefix(ref, "File[") {
			ref = trimmed + "]"
		}
		return cmp.Or(g.aliases[ref], ref)
	}
	for i, r := range g.refreshes {
		g.refreshes[i] = declared.Refresh{From: own(r.From), To: own(r.To)}
	}
	for _, m := range g.memberships {
		if i := known[m.Group] - 1; i >= 0 {
			g.all[i] = &declared.Resource{Origin: g.all[i].Origin, Type: g.all[i].Type, Kind: declared.GroupKind}
		}
	}
}

// texts returns the strings in a value, which may be a list of lists. Secrets are left out.
func texts(v value) (all []string) {
	if list, ok := v.([]any); ok {
		for _, item := range list {
			all = append(all, texts(item)...)
		}
	} else if text, secret := scalar(v); text != "" && !secret {
		all = append(all, text)
	}
	return all
}

// usualFiles are those that a type edits unless it is given another.
var usualFiles = map[string]string{"Host": "/etc/hosts", "Mount": "/etc/fstab", "Mailalias": "/etc/aliases", "Sysctl": "/etc/sysctl.conf"}

// kinds has the types whose kind does not depend on their parameters.
var kinds = map[string]declared.Kind{
	"Service": declared.ServiceKind, "Package": declared.PackageKind, "Exec": declared.CommandKind,
	"File": declared.FileKind, "Concat_file": declared.FileKind,
	"Class": declared.GroupKind, "Stage": declared.GroupKind, "Node": declared.GroupKind,
}

// declaration describes a resource in no one manager's terms.
func (r resource) declaration() declared.Resource {
	p := r.Parameters
	d := declared.Resource{Origin: r.origin(), Kind: kinds[r.Type], Type: unique.Make(r.Type).Value()}
	switch r.Type {
	case "Service", "Package":
		d.Name = cmp.Or(r.shown("name", p.Name), r.Title)
	case "File", "Concat_file":
		if name := cmp.Or(r.shown("path", p.Path), r.shown("name", p.Name), r.Title); source.IsAbs(name) {
			d.Name = cmp.Or(strings.TrimRight(name, "/"), name)
		}
	case "Class", "Stage", "Node":
	case "Exec":
		r.describeExec(&d)
	case "Notify":
		d.Unguarded = !r.partial && p.Schedule == nil
	default:
		context, _ := strings.CutPrefix(r.shown("context", p.Context), "/files")
		name := cmp.Or(r.shown("path", p.Path), r.shown("target", p.Target), r.shown("incl", p.Incl), context, usualFiles[r.Type])
		if source.IsAbs(name) {
			d.Kind, d.Name = declared.EditKind, name
		}
		d.Text, d.Removes = r.editedLine(), r.shown("ensure", p.Ensure) == "absent"
	}
	return d
}

// editedLine returns the line that one of stdlib's or inifile's resources is about.
func (r resource) editedLine() string {
	line, _ := scalar(r.Parameters.Line)
	setting, _ := scalar(r.Parameters.Setting)
	switch value, _ := scalar(r.Parameters.Value); {
	case r.Type == "File_line":
		return line
	case r.Type == "Ini_setting" && setting != "" && value != "":
		return setting + " = " + value
	}
	return ""
}

var (
	// fileTest is a guard that only looks for a file, with its "!" and the file's path.
	fileTest      = lazy.Regexp(`^(?:/usr)?(?:/bin/)?(?:test|\[) +(! +)?-[defrsxLS] +['"]?(/[\w./@+-]+)['"]?(?: +\])?$`)
	pathInCommand = lazy.Regexp(`[\s'"=>](/[^\s'";&|<>]+)`)
	// setters are the programs that are known to give a file a property.
	setters = map[string][]string{"chmod": {"mode"}, "chown": {"owner", "group"}, "chgrp": {"group"}}
)

func (r resource) describeExec(d *declared.Resource) {
	p := r.Parameters
	command := cmp.Or(r.shown("command", p.Command), r.Title)
	d.TitleIsCommand = command == r.Title && !r.partial &&
		!opaque(p.Command) && !slices.Contains(r.Sensitive, "command")
	guards := strings.Join(texts([]any{p.Unless, p.OnlyIf}), " ")
	d.Details = &declared.Command{Paths: pathsIn(command), Tests: pathsIn(guards)}
	for word := range strings.FieldsSeq(command) {
		d.Details.Sets = append(d.Details.Sets, setters[path.Base(word)]...)
	}

	off := func(v value) bool { text, _ := scalar(v); return v == nil || text == "false" }
	if r.partial || p.Schedule != nil || !off(p.RefreshOnly) || !off(p.Noop) {
		return
	}
	switch count(p.Creates) + count(p.Unless) + count(p.OnlyIf) {
	case 0:
		d.Unguarded = true
	case 1:
		unless, onlyIf := r.shown("unless", p.Unless), r.shown("onlyif", p.OnlyIf)
		d.Unguarded = isJust("false", unless) || isJust("true", onlyIf)
		d.Details.Creates = cmp.Or(r.shown("creates", p.Creates), testedFile(unless, false), testedFile(onlyIf, true))
	}
}

// isJust reports whether a guard only runs one of the system's programs.
func isJust(program, guard string) bool {
	return slices.Contains([]string{program, "/bin/" + program, "/usr/bin/" + program}, guard)
}

// pathsIn returns the absolute paths among a command's arguments.
func pathsIn(command string) (paths []string) {
	for _, m := range pathInCommand().FindAllStringSubmatch(command, -1) {
		paths = append(paths, path.Clean(strings.TrimSuffix(m[1], "*")))
	}
	return paths
}

// count returns how many values a parameter was given.
func count(v value) int {
	switch v := v.(type) {
	case nil:
		return 0
	case []any:
		return len(v)
	}
	return 1
}

// testedFile returns the file of a guard such as `test -f FILE`, or if negated `test ! -f FILE`.
func testedFile(guard string, negated bool) string {
	if m := fileTest().FindStringSubmatch(guard); m != nil && negated == (m[1] != "") {
		return m[2]
	}
	return ""
}

// describe gives a run's outcomes what g knows of their resources.
func (g *graph) describe(outcomes []declared.Outcome) {
	if len(outcomes) == 0 {
		return
	}
	byRef, byPath := map[string]*declared.Resource{}, map[string]*declared.Resource{}
	for _, r := range g.all {
		if byRef[r.Ref()] = r; r.Kind == declared.FileKind && r.File != "" && r.Name != "" {
			byPath[r.Name] = r
		}
	}
	for i := range outcomes {
		o := &outcomes[i]
		generated := o.Kind == declared.FileKind && o.File == ""
		if r := byRef[o.Ref()]; r != nil && (!generated || r.File != "") {
			o.Resource = *r
			continue
		}
		// A recursive folder, or a concat, makes up File resources as it goes.
		for dir := o.Name; generated && dir != path.Dir(dir); dir = path.Dir(dir) {
			if r := byPath[dir]; r != nil {
				o.Origin, o.Within = r.Origin, dir != o.Name
				break
			}
		}
	}
}
