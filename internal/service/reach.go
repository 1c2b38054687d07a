package service

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/systemd"
)

// reach returns what a plan does beyond what it says, each once.
func (s *Survey) reach(ctx context.Context, p plan) (all []Effect, _ error) {
	for _, act := range p.acts {
		effects, err := s.init.Reach(ctx, act.Name, act.Action)
		if err != nil {
			return nil, err
		}
		for _, e := range effects {
			if !slices.Contains(all, e) && !slices.Contains(p.acts, e) {
				all = append(all, e)
			}
		}
	}
	return all, nil
}

// harmsAnother objects to a plan that would put another service against
// its declaration, or restart one that cannot start.
func (s *Survey) harmsAnother(ctx context.Context, p plan) *finding.Fix {
	title := p.of.Title
	if p.reachErr != nil {
		return instead("See what else depends on "+title+", and then do this by hand",
			"hostmend cannot tell what else would be started or stopped: %v.", p.reachErr)
	}
	for _, e := range p.effects {
		for _, other := range s.Whole(ctx).Services {
			// An instance does the work of the unit that groups it.
			servesIt := e.Action == finding.Stop && path.Ext(e.Name) == ".service" && systemd.IsPart(e.Name, other.Name)
			if other.ID == p.of.ID || !other.Is(e.Name) && !servesIt {
				continue
			}
			if d := other.Declared; d != nil && goesAgainst(e.Action, d) {
				return instead("Decide between "+title+" and "+d.Name+", and declare them to match",
					"To %s %s would also %s %s, against what is declared (%s).",
					p.acts[0].Action, title, e.Action, e.Name, d.Origin)
			}
			if e.Action != finding.Restart {
				continue
			}
			if why := s.Whole(ctx).Obstacle(ctx, other); why != "" {
				return instead("See that "+e.Name+" can start first",
					"It would be restarted with %s, and might not come back: %s.", title, why)
			}
		}
	}
	return nil
}

func goesAgainst(action finding.Action, d *declared.Service) bool {
	switch action {
	case finding.Start:
		return d.Ensure == declared.Stopped
	case finding.Stop:
		return d.Ensure == declared.Running
	case finding.Enable:
		return d.Enable == declared.Disabled || d.Enable == declared.Masked
	case finding.Disable:
		return d.Enable == declared.Enabled
	}
	return false
}

// tell words effects as sentences: "This also stops a.service, b.service."
func tell(effects []Effect) string {
	var sentences []string
	worstFirst := []finding.Action{finding.Stop, finding.Restart, finding.Start, finding.Disable, finding.Enable}
	for _, action := range worstFirst {
		var names []string
		for _, e := range effects {
			if e.Action == action {
				names = append(names, e.Name)
			}
		}
		if len(names) > 0 {
			sentences = append(sentences, fmt.Sprintf("This also %ss %s.", action, strings.Join(names, ", ")))
		}
	}
	return strings.Join(sentences, " ")
}
