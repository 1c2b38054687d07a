package fixers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hostmend/hostmend/internal/daemon"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// errNotPutBack says that the host has moved on, and is better off without the old pidfile.
var errNotPutBack = errors.New("is not put back")

// A pidfileChange removes or writes a pidfile. Putting one back is harmful more often
// than putting back another file: `stop` would signal whatever it names.
type pidfileChange struct {
	fileChange
	Program exactPath `json:"program,omitempty"`
	// Boot is empty for an image.
	Boot string `json:"boot,omitempty"`
	// Others are the start times of the program's processes at the time of the
	// fix, none of which was this pidfile's daemon.
	Others  []uint64 `json:"others,omitempty"`
	ForGood bool     `json:"for_good,omitempty"`
}

func removePidfile(step finding.RemovePidfile) *pidfileChange {
	return &pidfileChange{
		fileChange: *removeFile(finding.RemoveFile{Path: step.Path, Was: step.Was}),
		Program:    exactPath(step.Program),
		ForGood:    step.ForGood,
	}
}

func writePidfile(step finding.WritePidfile) *pidfileChange {
	return &pidfileChange{fileChange: *writeFile(step.WriteFile)}
}

func (p *pidfileChange) prepare(ctx context.Context, at site) error {
	if at.host.Live() {
		p.Boot = host.BootID()
	}
	others, err := p.running(at)
	if err != nil {
		return err
	}
	for _, other := range others {
		p.Others = append(p.Others, other.Start)
	}
	return p.fileChange.prepare(ctx, at)
}

func (p *pidfileChange) canUndo(ctx context.Context, at site) error {
	if p.ForGood {
		return nil
	}
	if at.host.Live() && p.Before != nil && p.Boot != host.BootID() {
		return fmt.Errorf("%s %w after a reboot: its number means nothing now", p.Path, errNotPutBack)
	}
	running, err := p.running(at)
	if err != nil {
		return err
	}
	for _, daemon := range running {
		if !slices.Contains(p.Others, daemon.Start) {
			return fmt.Errorf("%s %w: its daemon has started since (PID %d)", p.Path, errNotPutBack, daemon.PID)
		}
	}
	return p.fileChange.canUndo(ctx, at)
}

func (p *pidfileChange) revert(ctx context.Context, at site) error {
	if p.ForGood {
		return nil
	}
	return p.fileChange.revert(ctx, at)
}

func (p *pidfileChange) running(at site) ([]host.Process, error) {
	if p.Program == "" {
		return nil, nil
	}
	table, err := at.host.Processes()
	if err != nil {
		return nil, err
	}
	return daemon.NewIndex(at.host, table).Running(string(p.Program)), nil
}
