package fixers

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/scm"
)

// A standInService takes a second to obey an order.
type standInService struct {
	scm.Service
	ordered time.Time
	// lasts is how long it stays up once started; 0 is for good. One that hangs never obeys.
	lasts time.Duration
	hangs bool
	// others are the rest of the host's services. One that is slow raises its check point every second.
	others []scm.Service
	slow   bool
}

func (s *standInService) query(string) scm.Service {
	now, since := s.Service, time.Since(s.ordered)
	if s.slow {
		now.CheckPoint = uint32(time.Now().Unix())
	}
	switch {
	case s.ordered.IsZero():
	case since < time.Second || s.hangs:
		now.State = scm.Starting
	case s.lasts > 0 && since >= s.lasts:
		now.State, now.Exit.Code = scm.Stopped, scm.Aborted
	}
	return now
}

func (s *standInService) order(_ string, _, to scm.State) error {
	s.State, s.ordered = to, time.Now()
	return nil
}

func (s *standInService) setStartType(_ string, start scm.StartType) error {
	s.Start = start
	return nil
}

func (s *standInService) setDelayed(_ string, delayed bool) error {
	s.Delayed = delayed
	return nil
}

func (s *standInService) list() ([]scm.Service, error) { return append(s.others, s.Service), nil }

func (s *standInService) endProcess(_ int, confirm func() error) error {
	err := confirm()
	if err == nil {
		s.State, s.PID = scm.Stopped, 0
	}
	return err
}

func elevatedSite() site {
	h := host.Running(time.Minute)
	h.Self.Privileged = true
	return site{host: h, say: func(string) {}, record: func() error { return nil }}
}

func applyAction(t *testing.T, a action) error {
	if err := a.prepare(t.Context(), elevatedSite()); err != nil {
		return err
	}
	return a.apply(t.Context(), elevatedSite())
}

// undoAction uses only what the journal holds of a, as a later process would.
func undoAction(t *testing.T, a, later action) error {
	saved, err := json.Marshal(a)
	if err == nil {
		err = json.Unmarshal(saved, later)
	}
	if err == nil {
		err = later.canUndo(t.Context(), elevatedSite())
	}
	if err != nil {
		return err
	}
	return later.revert(t.Context(), elevatedSite())
}

func TestAWindowsServicesStateIsChangedAndPutBack(t *testing.T) {
	for _, c := range []struct{ from, to, back scm.State }{
		{scm.Stopped, scm.Running, scm.Stopped}, {scm.Running, scm.Stopped, scm.Running},
		{scm.Paused, scm.Running, scm.Paused}, {scm.Paused, scm.Stopped, scm.Running},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &standInService{Service: scm.Service{State: c.from}}
			change := &serviceStateChange{Name: "app", To: c.to, manager: s}
			if err := applyAction(t, change); err != nil || s.query("").State != c.to {
				t.Fatalf("%v: it is %s, %v", c, s.query("").State, err)
			}
			if err := undoAction(t, change, &serviceStateChange{manager: s}); err != nil || s.query("").State != c.back {
				t.Errorf("%v: undone, it is %s, %v", c, s.query("").State, err)
			}
		})
	}
}

func TestAWindowsServiceThatDoesNotStayUpIsNotStarted(t *testing.T) {
	for says, s := range map[string]*standInService{
		"is stopped, and its exit code is 1067": {lasts: time.Second},
		"did not stay up":                       {lasts: 2 * time.Second},
		"still starting":                        {hangs: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			s.State = scm.Stopped
			if err := applyAction(t, &serviceStateChange{Name: "app", To: scm.Running, manager: s}); err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("want %q, got %v", says, err)
			}
		})
	}
}

func TestAStartTypeIsPutBackUnlessItHasChangedSince(t *testing.T) {
	s := &standInService{Service: scm.Service{Start: scm.Manual}}
	change := &startTypeChange{Name: "app", From: "demand", To: "auto", manager: s}
	if err := applyAction(t, change); err != nil || s.Start != scm.Automatic {
		t.Fatalf("it is %s, %v", s.Start, err)
	}
	if err := undoAction(t, change, &startTypeChange{manager: s}); err != nil || s.Start != scm.Manual {
		t.Fatalf("undone, it is %s, %v", s.Start, err)
	}
	s.Start = scm.Disabled
	if err := undoAction(t, change, &startTypeChange{manager: s}); err == nil || s.Start != scm.Disabled {
		t.Errorf("undone after somebody disabled it, it is %s, %v", s.Start, err)
	}
}

func TestADelayIsSetAndPutBack(t *testing.T) {
	for from, to := range map[string]string{"auto": scm.DelayedAuto, scm.DelayedAuto: "auto"} {
		s := &standInService{Service: scm.Service{Start: scm.Automatic, Delayed: from == scm.DelayedAuto}}
		change := &startTypeChange{Name: "app", From: from, To: to, manager: s}
		if err := applyAction(t, change); err != nil || s.StartWord() != to {
			t.Fatalf("from %s, it is %s, %v", from, s.StartWord(), err)
		}
		if err := undoAction(t, change, &startTypeChange{manager: s}); err != nil || s.StartWord() != from {
			t.Errorf("from %s and undone, it is %s, %v", from, s.StartWord(), err)
		}
	}
}

func TestOnlyAStuckServiceThatIsAloneInItsProcessIsEnded(t *testing.T) {
	process, err := elevatedSite().host.Process(os.Getpid()) // the stand-in ends nothing
	if err != nil {
		t.Fatal(err)
	}
	stuck := scm.Service{Name: "app", State: scm.Stopping, PID: process.PID}
	for refusal, s := range map[string]*standInService{
		"":                      {Service: stuck, others: []scm.Service{{Name: "other", PID: process.PID + 1}}},
		"also runs the service": {Service: stuck, others: []scm.Service{{Name: "other", PID: process.PID}}},
		"is making progress":    {Service: stuck, slow: true},
		"the preview":           {Service: scm.Service{Name: "app", State: scm.Running, PID: process.PID}},
	} {
		synctest.Test(t, func(t *testing.T) {
			end := &stuckServiceEnd{
				step: finding.EndStuckService{Name: "app", PID: process.PID, Start: process.Start}, manager: s,
			}
			err := applyAction(t, end)
			undone := undoAction(t, end, new(stuckServiceEnd))
			if refusal == "" && (err != nil || s.PID != 0 || !errors.Is(undone, errIrreversible)) {
				t.Errorf("it has PID %d: %v; undo gives %v", s.PID, err, undone)
			} else if refusal != "" &&
				(err == nil || !strings.Contains(err.Error(), refusal) || s.PID == 0 || undone != nil) {
				t.Errorf("want %q; it has PID %d: %v; undo gives %v", refusal, s.PID, err, undone)
			}
		})
	}
}
