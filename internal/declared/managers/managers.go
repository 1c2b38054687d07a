// Package managers lists the configuration managers, and loads all that is declared for a host.
package managers

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/declared/ansible"
	"github.com/hostmend/hostmend/internal/declared/chef"
	"github.com/hostmend/hostmend/internal/declared/puppet"
	"github.com/hostmend/hostmend/internal/declared/salt"
	"github.com/hostmend/hostmend/internal/declared/source"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/parallel"
)

// A Manager is all that hostmend knows of one configuration manager.
type Manager interface {
	Traits() declared.Traits
	// Signs are those by which a file given with --last-run is known for this manager's.
	Signs() []source.Sign
	// Read returns what it was told and what it last did, from its files on the host and
	// those given. It never returns nil: what cannot be read is in [declared.State.Unread].
	Read(*host.Host, source.Given) *declared.State
	// Check says how it finds out whether a service with no status command is
	// running, on a host with or without systemd.
	Check(s declared.Service, systemd bool) declared.Check
	// ServiceSnippet and PackageSnippet write a changed declaration in its language.
	ServiceSnippet(declared.Service, declared.Change) declared.Snippet
	PackageSnippet(declared.Package, declared.Change) declared.Snippet
	// Amend writes an amendment to a resource of any type, if its language can say it.
	Amend(declared.Resource, declared.Amendment) declared.Snippet
}

// all has every manager. The first also gets --catalog, and a --last-run that none recognises.
var all = []Manager{
	puppet.Manager{},
	salt.Manager{},
	chef.Manager{},
	ansible.Manager{},
}

// Of returns the manager of this name, which may be empty.
func Of(name declared.Manager) Manager {
	for _, m := range all {
		if m.Traits().Name == name {
			return m
		}
	}
	return none{}
}

// WordReaders returns the checks that would go by the words of a service's `status`.
func WordReaders(name string) []declared.Check {
	check := func(module string) declared.Check {
		return ansible.Manager{}.Check(declared.Service{Name: name, Provider: module}, false)
	}
	return []declared.Check{check("service"), check("sysvinit")}
}

// none stands for no manager. The config file has Puppet's parameters, so Puppet's check applies.
type none struct{ puppet.Manager }

func (none) Traits() declared.Traits { return declared.Traits{} }

func (none) ServiceSnippet(declared.Service, declared.Change) declared.Snippet {
	return declared.Snippet{}
}

func (none) PackageSnippet(declared.Package, declared.Change) declared.Snippet {
	return declared.Snippet{}
}

func (none) Amend(declared.Resource, declared.Amendment) declared.Snippet { return declared.Snippet{} }

// Load reads what h's managers were told. The config file overrides their files, and
// Expect overrides both. Only a mistake of the user's is an error: what cannot be read
// of a manager's is listed in [declared.State.Unread].
func Load(h *host.Host, sources Sources) (*declared.State, error) {
	own, expected, err := sources.usersOwn(h)
	if err != nil {
		return nil, err
	}
	state := &declared.State{
		Pidfiles: own.Pidfiles, Ignores: own.Ignores, ConfigFile: own.Path, Unread: own.Unread,
	}
	given := make([]source.Given, len(all))
	given[0].Catalog = sources.file(sources.Catalog)
	if lastRun := sources.file(sources.LastRun); lastRun.Given {
		// Whoever is handed a file that cannot be read says why.
		writer, err := source.Parse(h, lastRun, source.MaxOutput, writerOf)
		lastRun.Unrecognised = err != nil
		given[writer].LastRun = lastRun
	}
	read := make([]*declared.State, len(all))
	var readers parallel.Group
	for i, m := range all {
		readers.Go(func() {
			if crash := parallel.Catch(func() { read[i] = m.Read(h, given[i]) }); crash != nil {
				unread := finding.Crashed("run", "a manager's files", crash)
				read[i] = &declared.State{Unread: []finding.Unchecked{unread}}
			}
		})
	}
	readers.Wait()
	for _, told := range read {
		state.Add(told)
	}

	state.Override(own.Services, own.Packages)
	if own.From.Name != "" {
		state.Used(own.Manager, own.From.Name, own.From.Modified(h))
	}
	for i := range expected {
		expected[i].Manager = own.Manager
	}
	state.Override(expected, nil)
	if len(expected) > 0 {
		state.Used(own.Manager, "--expect", time.Time{})
	}
	return state, nil
}

// writerOf returns the place in all of the manager that wrote a file. It goes by the first sign,
// since one manager's output may quote another's.
func writerOf(r io.Reader) (int, error) {
	var signs []source.Sign
	var owners []int
	for i, m := range all {
		signs, owners = append(signs, m.Signs()...), append(owners, slices.Repeat([]int{i}, len(m.Signs()))...)
	}
	if found, _ := source.Find(r, signs); found.Sign != nil {
		return owners[found.Index], nil
	}
	return 0, errors.ErrUnsupported
}
