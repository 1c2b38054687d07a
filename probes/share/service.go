package share

import (
	"context"
	"errors"
	"fmt"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/unc"
	"github.com/hostmend/hostmend/internal/windows/winapi"
)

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
