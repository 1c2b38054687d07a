package service

import (
	"context"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/parallel"
	"github.com/hostmend/hostmend/internal/service/logs"
	"github.com/hostmend/hostmend/internal/service/setup"
)

// A Description is what an init system tells of a service on request. Any field may be empty.
type Description struct {
	setup.Launch
	// Logs are those that the init system keeps for it.
	Logs            []finding.Log
	Needs, NeededBy []string
	Restarts        *int
	// Memory is the init system's own count, in bytes.
	Memory uint64
}

// Details gathers what a service's page shows.
func (s *Survey) Details(ctx context.Context, svc *Service) finding.Details {
	told := s.init.Describe(ctx, svc)
	told.Declared = s.Declared
	var own []finding.Log
	reading := parallel.Go(func() { own = s.readLogs(ctx, told, told.Logs) })
	files := setup.Of(ctx, s.Host, told.Launch)
	var others []finding.Log
	for _, file := range files.Logs {
		if !slices.ContainsFunc(told.Logs, func(l finding.Log) bool { return l.File == file }) {
			others = append(others, finding.Log{File: file})
		}
	}
	d := finding.Details{
		Restarts: told.Restarts, Needs: told.Needs, NeededBy: told.NeededBy, Memory: told.Memory,
		Definition: told.Definition, Settings: files.Settings, Changes: files.Changes(time.Time{}, time.Time{}),
	}
	others = s.readLogs(ctx, told, others)
	reading.Wait()
	d.Logs = slices.Concat(own, others)
	if len(svc.Main) == 0 {
		return d
	}
	d.Uptime = int64(svc.Main[0].Age / time.Second)
	family := s.Family(svc)
	if d.Workers = len(family) - len(svc.Main); told.Memory == 0 {
		for _, p := range family {
			d.Memory += p.Memory
		}
	}
	return d
}

// readLogs returns the first few of some logs that exist, each with its last lines.
func (s *Survey) readLogs(ctx context.Context, told Description, all []finding.Log) (found []finding.Log) {
	const tail, most = 200, 8
	for _, log := range all {
		if log.File != "" && !told.MayRead(log.File) {
			continue
		}
		if _, err := s.Host.Files.Stat(log.File); len(found) < most && (log.Unit != "" || err == nil) {
			log.Tail = logs.Tail(ctx, s.Host, log, tail)
			found = append(found, log)
		}
	}
	return found
}
