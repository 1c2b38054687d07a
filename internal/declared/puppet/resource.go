package puppet

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unique"

	"go.yaml.in/yaml/v3"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/yamlnode"
)

// A value is a parameter as encoding/json reads it, whatever it was read from.
type value = any

// A resource is one of Puppet's, as a catalog or a manifest gives it.
type resource struct {
	Type, Title, File string
	Line              int
	Virtual           bool
	Parameters        parameters
	// Sensitive names the parameters whose whole value is, though it is written plainly.
	Sensitive []string `json:"sensitive_parameters"`
	// partial says that it may have parameters besides these.
	partial bool
}

// parameters are the only ones that are ever kept: a file's content is not.
type parameters struct {
	Name, Ensure, Provider                   value
	Alias, Notify, Subscribe, Schedule, Noop value
	// A service's
	Enable, HasStatus, Pattern, Status, Binary, Start, LogonAccount value
	// A package's
	Source       value
	Options      value `json:"install_options"`
	AllowVirtual value `json:"allow_virtual"`
	// An exec's
	Command, Creates, Unless, OnlyIf, RefreshOnly value
	// A file's, and those of the types that edit one
	Path, Target, Incl, Context, Line, Setting, Value value
}

func parametersFrom(get func(name string) value) (p parameters) {
	fields := reflect.ValueOf(&p).Elem()
	for i := range fields.NumField() {
		field := fields.Type().Field(i)
		if v := get(cmp.Or(field.Tag.Get("json"), strings.ToLower(field.Name))); v != nil {
			fields.Field(i).Set(reflect.ValueOf(v))
		}
	}
	return p
}

// The keys of a value that JSON cannot spell, in Puppet's rich data.
const (
	typeKey  = "__ptype"
	valueKey = "__pvalue"
)

// unknown stands for a value that only a Puppet run can work out.
var unknown value = map[string]any{typeKey: "Deferred"}

// unwrap takes off rich data's wrapping. A secret value must not be shown, and
// is nil if the catalog does not hold it.
func unwrap(v value) (plain value, secret bool) {
	switch v := v.(type) {
	case string:
		if strings.Contains(v, "[value redacted]") { // a Sensitive that was made a string
			return nil, true
		}
	case map[string]any:
		kind, inner := v[typeKey], v[valueKey]
		if kind == nil {
			kind, inner = v["__pcore_type__"], v["__pcore_value__"] // Puppet 5
		}
		switch kind {
		case nil:
		case "Sensitive":
			plain, _ = unwrap(inner)
			return plain, true
		case "Regexp", "Symbol", "URI", "SemVer":
			return unwrap(inner)
		default:
			return nil, true
		}
	}
	return v, false
}

// scalar spells a string, number or boolean. Of a list, Puppet takes the first.
func scalar(v value) (text string, secret bool) {
	v, secret = unwrap(v)
	switch v := v.(type) {
	case nil, map[string]any:
		return "", secret
	case []any:
		if len(v) == 0 {
			return "", secret
		}
		text, inner := scalar(v[0])
		return text, secret || inner
	}
	return fmt.Sprint(v), secret
}

// shown returns a parameter that may reach a finding, or "" if it is secret.
func (r resource) shown(name string, v value) string {
	text, secret := scalar(v)
	if secret || slices.Contains(r.Sensitive, name) {
		return ""
	}
	return text
}

func (r resource) origin() declared.Origin {
	ref := r.Type + "[" + r.Title + "]" // the strings are shared, as a catalog may have a great many
	return declared.Origin{Manager: declared.Puppet, Resource: ref, Title: ref[len(r.Type)+1 : len(ref)-1], File: unique.Make(r.File).Value(), Line: r.Line}
}

// service reads a Service that came from the local file from.
func (r resource) service(from string) declared.Service {
	p := r.Parameters
	s := declared.Service{
		Origin:   r.origin(),
		Name:     cmp.Or(r.shown("name", p.Name), r.Title),
		Ensure:   declared.EnsureWords[r.shown("ensure", p.Ensure)],
		Enable:   declared.EnableWords[r.shown("enable", p.Enable)],
		Provider: r.shown("provider", p.Provider),
		Account:  r.shown("logonaccount", p.LogonAccount),
		NoStatus: r.shown("hasstatus", p.HasStatus) == "false",
		Pattern:  r.shown("pattern", p.Pattern),
		OwnStart: p.Start != nil || p.Binary != nil,
	}
	if p.Pattern == nil && (s.NoStatus || s.Provider == "base") {
		s.Pattern = r.shown("binary", p.Binary)
	}
	status, secret := scalar(p.Status)
	if status != "" {
		s.Status, s.StatusFrom = status, from
	}
	secretSearch := s.NoStatus && (opaque(p.Pattern) || slices.Contains(r.Sensitive, "pattern"))
	s.Opaque = status == "" && (secret || secretSearch)
	return s
}

func (r resource) pkg() declared.Package {
	p := r.Parameters
	ensure := "present" // the type's default
	if p.Ensure != nil {
		ensure = declared.PackageEnsure(r.shown("ensure", p.Ensure))
	}
	return declared.Package{
		Origin:       r.origin(),
		Name:         cmp.Or(r.shown("name", p.Name), r.Title),
		Ensure:       ensure,
		Provider:     r.shown("provider", p.Provider),
		Source:       declared.WithoutCredentials(r.shown("source", p.Source)),
		AllowVirtual: declared.EnableWords[r.shown("allow_virtual", p.AllowVirtual)],
		Options:      options(p.Options, slices.Contains(r.Sensitive, "install_options")),
	}
}

var assignment = lazy.Regexp(`(?s)^([-/]{0,2}[A-Za-z_][\w.-]*)=(.+)?$`)

// options flattens install_options: a word, a hash, or a list of either.
func options(v value, secret bool) []declared.Option {
	if text, ok := v.(string); ok && strings.Contains(text, "[value redacted]") {
		if m := assignment().FindStringSubmatch(text); m != nil {
			return []declared.Option{{Name: m[1], HasValue: true, Sensitive: true}}
		}
	}
	v, wrapped := unwrap(v)
	secret = secret || wrapped
	var all []declared.Option
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			all = append(all, options(item, secret)...)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) { // Puppet's own order
			text, wrapped := scalar(v[name])
			all = append(all, declared.Option{Name: name, Value: text, HasValue: true, Sensitive: secret || wrapped})
		}
	default:
		word, _ := scalar(v)
		unsplit := strings.Contains(word, " ")
		if m := assignment().FindStringSubmatch(word); m != nil {
			all = append(all, declared.Option{Name: m[1], Value: m[2], HasValue: true, Sensitive: secret, Unsplit: unsplit})
		} else if secret {
			all = append(all, declared.Option{Sensitive: true})
		} else if word != "" {
			all = append(all, declared.Option{Name: word, Unsplit: unsplit})
		}
	}
	return all
}

// InstallOptions reads install_options that are written in YAML, in any of Puppet's forms.
func InstallOptions(n yamlnode.Node) []declared.Option { return options(valueOf(n), false) }

// valueOf returns n as encoding/json would have read the same parameter.
func valueOf(n yamlnode.Node) value {
	// Through a circular alias there is no end of values, and no parameter needs many.
	budget := 1000
	return valueWithin(n, &budget)
}

func valueWithin(n yamlnode.Node, budget *int) value {
	if *budget--; n.Null() {
		return nil
	}
	switch {
	case strings.HasSuffix(n.Tag, "::Sensitive"):
		return map[string]any{typeKey: "Sensitive", valueKey: n.Get("value").Text()}
	case *budget < 0, strings.HasPrefix(n.Tag, "!ruby/object"):
		return unknown
	case n.Is(yaml.SequenceNode):
		var list []any
		for item := range n.Items() {
			list = append(list, valueWithin(item, budget))
		}
		return list
	case n.Is(yaml.MappingNode):
		hash := map[string]any{}
		for k, v := range n.Pairs() {
			hash[k.Text()] = valueWithin(v, budget)
		}
		return hash
	}
	return n.Text()
}
