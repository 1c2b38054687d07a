// Package share tells whether the agent's account can read a source on a share,
// and if not, why. "It works for me" says nothing about a service.
package share

import (
	"context"
	"errors"
	"fmt"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/probe"
	"github.com/hostmend/hostmend/internal/windows/unc"
	"github.com/hostmend/hostmend/internal/windows/winapi"
)

// Probe checks each declared source that is on a share or a drive.
var Probe = probe.Probe{
	Name:  "share",
	Title: "package sources on Windows shares",
	Stage: finding.MendSources,
	Rules: []finding.Rule{denied, noIdentity, logonRefused, mappedDrive, malformed, unreachable, fileMissing},
	Run: func(ctx context.Context, scan *probe.Scan) finding.Result {
		facts := declaredFacts(scan)
		if len(facts.Sources) > 0 && scan.Host.OS == "windows" {
			installed, _ := scan.Inventory(ctx) // what it misses counts as not installed, and the msi probe says why
			markIdle(facts.Sources, scan.Declared.Packages, installed)
		}
		return check(ctx, scan, facts)
	},
}

// Path returns a probe that checks one path, declared or not. Tried, if not
// nil, is what a temporary service found there.
func Path(path string, tried *unc.ServiceAttempt) probe.Probe {
	p := Probe
	p.Run = func(ctx context.Context, scan *probe.Scan) finding.Result {
		facts, source := declaredFacts(scan), Source{Package: declared.Package{Source: path}}
		for _, s := range facts.Sources {
			if s.Source == path {
				source = s
			}
		}
		source.Testimony = tried
		facts.Sources = []Source{source}
		return check(ctx, scan, facts)
	}
	return p
}

// declaredFacts returns what is known before any server is asked.
func declaredFacts(scan *probe.Scan) (f Facts) {
	if scan.Host.OS == "windows" {
		f.messages = scan.Windows.Installer.Messages()
	}
	if run := scan.Declared.LastRun; run != nil {
		f.LastRun = run.Time
	}
	f.Sources = declaredSources(scan.Host.OS, scan.Declared.Packages, f.messages)
	return f
}

func check(ctx context.Context, scan *probe.Scan, facts Facts) (result finding.Result) {
	if len(facts.Sources) == 0 {
		result.Skip("", "no source on a share or a drive is declared")
		return result
	}
	if scan.Host.OS == "windows" {
		if err := facts.collect(ctx, scan.Host, scan.Windows); err != nil {
			for _, s := range facts.Sources {
				result.Blocked(s.Source, err.Error(), err)
			}
			return result
		}
	}
	return Judge(facts)
}

// ErrNoTestNeeded says that a scan already tells all that a temporary service could.
var ErrNoTestNeeded = errors.New("no temporary service is needed")

// ServiceTest returns the step that tries a source as the agent's account. It changes nothing.
func ServiceTest(ctx context.Context, h *host.Host, source string) (finding.TryAsService, error) {
	if h.OS != "windows" {
		return finding.TryAsService{}, errors.New("a path can be tested as the service only on Windows")
	}
	path := Source{Package: declared.Package{Source: source}}.share()
	if path == (unc.Path{}) {
		return finding.TryAsService{}, fmt.Errorf(`%w: it is for a well-formed \\server\share\file`, ErrNoTestNeeded)
	}
	accounts := winapi.New().Accounts
	agent := accounts.Agent(ctx, h.Timeout)
	if agent.Err != nil {
		return finding.TryAsService{}, fmt.Errorf("reading the %s service: %w", agent.Service, agent.Err)
	}
	if you, err := accounts.Current(); err == nil && you.Is(agent.Account) {
		return finding.TryAsService{}, fmt.Errorf("%w: hostmend already runs as %s", ErrNoTestNeeded, agent.Name)
	}
	if !agent.BuiltIn() {
		return finding.TryAsService{}, fmt.Errorf("%s, and a temporary service can only have a built-in account: run hostmend as %s", agent, agent.Name)
	}
	return finding.TryAsService{Path: path.String(), Account: agent.Name, SID: agent.SID}, nil
}
