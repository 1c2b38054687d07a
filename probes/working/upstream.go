package working

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/failure"
)

// upstreamAbsent looks for a server on this host that the service keeps failing to reach.
func (l *look) upstreamAbsent(ctx context.Context, logs []failure.Log) {
	for _, log := range logs {
		unreached := failure.Unreached(log)
		byWord := func(a, b failure.Address) int { return strings.Compare(a.Word(), b.Word()) }
		for _, address := range slices.SortedFunc(maps.Keys(unreached), byWord) {
			// It may have been told of another since, and a line may be about a client's request.
			files := l.survey.Settings(l.svc)
			needed := files.Tells(address.Word()) || len(files.Settings) == 0
			if !needed && !log.Current || !l.lasts(ctx, snapshot, func() bool { return l.nobodyAt(address) }) {
				continue
			}
			holder := l.holderOf(ctx, address)
			if holder == nil && !needed || holder != nil && holder.Actual.State == service.Changing {
				continue
			}
			l.report(l.cutOff(address, holder, unreached[address]))
			return
		}
	}
}

func (l *look) cutOff(address failure.Address, holder *service.Service, line string) finding.Finding {
	found := l.begin(upstreamAbsent, finding.Warning)
	found.Summary = fmt.Sprintf("%s keeps failing to reach %s, where nothing listens.", l.svc.Title, address)
	found.Because, found.Log, found.Said = finding.DependencyFailed, []string{line}, line
	if futile := "Restarting " + l.svc.Title + " will not help."; holder == nil {
		advise(&found, "Start what should listen there, or correct the address", futile)
	} else {
		found.Summary += fmt.Sprintf(" That belongs to %s, which is down.", holder.Title)
		advise(&found, "See why "+holder.Title+" is down, and start it", futile,
			"hostmend", "why", holder.Title, "--expect", holder.Title+"=running")
	}
	return found
}

// nobodyAt looks afresh, and is false where it cannot tell.
func (l *look) nobodyAt(address failure.Address) bool {
	if address.Path != "" {
		return l.host.Unbound(address.Path)
	}
	listeners, err := l.host.Listeners()
	there := func(listener host.Listener) bool { return listener.Address.Port() == address.Port }
	return err == nil && !slices.ContainsFunc(listeners, there)
}

// holderOf returns the one service that is not up, and is told to listen at an address; nil if none or several are.
func (l *look) holderOf(ctx context.Context, address failure.Address) *service.Service {
	var holders []*service.Service
	survey := l.survey.Whole(ctx)
	for _, svc := range survey.Services {
		if svc.Actual.State.Up() || svc.Actual.State == service.Unknown || svc.Kind == service.OneShot {
			continue
		}
		ownsFolder := address.Path != "" && path.Base(path.Dir(address.Path)) == svc.Name
		if ownsFolder || failure.ListensAt(survey.AllSettings(ctx, svc), address) {
			holders = append(holders, svc)
		}
	}
	if len(holders) != 1 {
		return nil
	}
	return holders[0]
}
