package service

import (
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/linux/sysv/script"
	"github.com/hostmend/hostmend/internal/service/check"
)

// NeedsZap reports whether OpenRC answers "started" from its own record, for a daemon that has died.
func (s *Service) NeedsZap(status *check.Status) bool {
	if s.Script == nil || s.Script.Flavour != script.OpenRC || s.Script.OwnStatus {
		return false
	}
	return s.Proven() == Stopped && status.Answered() && status.Code == 0
}

// Zap is the fix that has OpenRC take the service for stopped.
func (s *Service) Zap() finding.Fix {
	return finding.Fix{
		Title: "Reset OpenRC's record of " + s.Name, Risk: finding.Disruptive,
		Steps:  finding.Steps{finding.RunScript{Path: s.Script.Path, Action: "zap"}},
		Detail: "OpenRC answers from its record of what it started, and refuses a start while that stands.",
	}
}
