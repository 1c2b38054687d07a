package salt

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/sequence"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A state is one call of a state function, as declared, as run, or both.
type state struct {
	key
	sls   string
	order float64
	// shared says that its ID declares several names.
	shared bool
	// options is nil unless its declaration was read.
	options *options
	outcome
}

// A key is what Salt files a result under: "service_|-ID_|-NAME_|-running".
type key struct{ module, id, name, function string }

// options are what is needed of a declaration's arguments.
type options struct {
	enable declared.Enable
	sig    string
	// versions has each package that it names, with "" for any version.
	versions map[string]string
	// conditional says that a run may leave it out.
	conditional bool
	// onChanges says that it runs only when another state changes.
	onChanges bool
	// reportsChanges says that a command itself tells whether it changed anything.
	reportsChanges bool
	// watches are the states whose changes refresh it, and notifies those that its own refresh.
	watches, notifies []target
	// enables are the states that run only on its account.
	enables []target
}

// A target is a requisite's: an ID or a name, with or without the module.
type target struct{ module, name string }

// An outcome is what a run said of a state.
type outcome struct {
	result  sequence.Result
	comment string
	// skipped says that a condition left it out.
	skipped bool
	// terse says that it was told in one line, with no comment, and with only one of its ID and its name.
	terse bool
	// changed lists the keys of its changes, which for pkg are packages.
	changed []string
}

// lastOrder is past that of any state that is not declared to come last.
const lastOrder = 1e9

// conditions are the arguments by which a run may leave a state out.
var conditions = strings.Fields("onlyif unless creates onchanges onchanges_any onfail onfail_any onfail_all prereq")

// declaredState reads a state's arguments, all in one mapping as state.show_lowstate prints them.
func declaredState(args tree) state {
	s := state{key: key{text(args["state"]), text(args["__id__"]), text(args["name"]), text(args["fun"])}, sls: text(args["__sls__"])}
	s.name = cmp.Or(s.name, s.id)
	s.order = number(args["order"])
	if args["order"] == "last" || s.order < 0 {
		s.order += lastOrder
	}
	s.options = &options{
		conditional:    slices.ContainsFunc(conditions, func(name string) bool { return args[name] != nil }),
		onChanges:      args["onchanges"] != nil || args["onchanges_any"] != nil,
		reportsChanges: args["stateful"] != nil,
		watches:        targets(args, "watch", "watch_any", "listen", "onchanges", "onchanges_any"),
		notifies:       targets(args, "watch_in", "listen_in", "onchanges_in"),
		enables:        targets(args, "onchanges_in", "onfail_in", "prereq_in"),
	}
	switch s.module {
	case "service":
		s.options.enable, s.options.sig = declared.EnableWords[text(args["enable"])], text(args["sig"])
	case "pkg":
		s.options.versions = versions(s.name, args)
		if declared.EnableWords[text(args["allow_updates"])] == declared.Enabled {
			for name, version := range s.options.versions {
				s.options.versions[name] = exactVersion().ReplaceAllString(version, ">=$1")
			}
		}
	}
	return s
}

// exactVersion is the only kind that allow_updates bears on.
var exactVersion = lazy.Regexp(`^=* *(\d[^,*]*)$`)

func versions(name string, args tree) map[string]string {
	if args["pkgs"] == nil && args["sources"] == nil {
		return map[string]string{name: text(args["version"])}
	}
	all := map[string]string{}
	for _, item := range list(args["pkgs"]) {
		for name, version := range entries(item) {
			all[name] = text(version)
		}
	}
	for _, item := range list(args["sources"]) {
		for name := range entries(item) {
			all[name] = ""
		}
	}
	return all
}

// entries reads an item of a list that is a bare word, or a word with a value.
func entries(item any) tree {
	if mapping, ok := item.(tree); ok {
		return mapping
	}
	return tree{text(item): nil}
}

func targets(args tree, requisites ...string) (all []target) {
	for _, requisite := range requisites {
		for _, item := range list(args[requisite]) {
			for module, name := range entries(item) {
				if name == nil {
					module, name = "id", module
				}
				all = append(all, target{module, text(name)})
			}
		}
	}
	return all
}

// highstate reads declarations as the cache has them: for each ID and module, a list of the function and its arguments.
func highstate(high tree) (states []state) {
	extensions := map[[2]string][]any{}
	for _, chunk := range list(high["__extend__"]) {
		for id, body := range entries(chunk) {
			for module, items := range entries(body) {
				extensions[[2]string{id, module}] = append(extensions[[2]string{id, module}], list(items)...)
			}
		}
	}
	excluded := targets(high, "__exclude__")
	for id, value := range high {
		body, _ := value.(tree)
		if slices.Contains(excluded, target{"id", id}) || slices.Contains(excluded, target{"sls", text(body["__sls__"])}) {
			continue
		}
		for module, value := range body {
			items, isState := value.([]any)
			if !isState || strings.HasPrefix(module, "__") {
				continue
			}
			args := tree{}
			for _, item := range slices.Concat(items, extensions[[2]string{id, module}]) {
				if function, ok := item.(string); ok {
					item = tree{"fun": function}
				}
				maps.Copy(args, entries(item))
			}
			maps.Copy(args, tree{"state": module, "__id__": id, "__sls__": body["__sls__"]})
			states = append(states, expandNames(args)...)
		}
	}
	return states
}

// expandNames gives a state for each of the names that share one declaration.
func expandNames(args tree) (states []state) {
	if args["names"] == nil {
		return []state{declaredState(args)}
	}
	for _, item := range list(args["names"]) {
		for name, more := range entries(item) {
			own := maps.Clone(args)
			own["name"] = name
			for _, arg := range list(more) {
				maps.Copy(own, entries(arg))
			}
			states = append(states, declaredState(own))
		}
	}
	return states
}

// leftOut is how Salt says that a state's condition kept it from running.
var leftOut = lazy.Regexp(`(?i)^(onlyif (condition is false|execution failed)|unless (condition is true|` +
	`execution succeeded)|` +
	`State was not run because|No changes detected|All files in creates exist)`)

// maxComment bounds what is kept of a comment, which may list every file of a folder.
const maxComment = 4 << 10

// ranState reads one result of a run. It is not ok if name is no key of Salt's.
func ranState(name string, result tree) (s state, ok bool) {
	parts := strings.Split(name, "_|-")
	if len(parts) < 4 {
		return s, false
	}
	s.key = key{parts[0], parts[1], strings.Join(parts[2:len(parts)-1], "_|-"), parts[len(parts)-1]}
	s.sls = text(result["__sls__"])
	s.order = number(result["__run_num__"])
	for _, line := range list(result["comment"]) {
		if said := text(line); len(s.comment) < maxComment {
			s.comment += said[:min(len(said), maxComment)] + "\n"
		}
	}
	changes, _ := result["changes"].(tree)
	if s.module == "pkg" {
		s.changed = slices.Sorted(maps.Keys(changes))
	}
	switch {
	case result["result"] == false && strings.HasPrefix(s.comment, "One or more requisite failed"):
		s.result = sequence.Blocked
	case result["result"] == false:
		s.result = sequence.Failed
	case result["result"] == nil:
		s.result = sequence.WouldChange
	case len(changes) > 0:
		s.result = sequence.Changed
	default:
		s.result = sequence.Unchanged
	}
	s.skipped = leftOut().MatchString(s.comment) || result["skip_watch"] == true && s.result == sequence.Unchanged
	if s.module == "cmd" { // its comment quotes the command
		s.comment = "the command could not be run"
		if code, ran := changes["retcode"]; ran {
			s.comment = "the command returned " + cmp.Or(text(code), "an error")
		}
	}
	return s, true
}
