package fixers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

// ServiceCommand is the hidden command under which the temporary service runs
// this program. It must call [ServeAttempt] with its arguments.
const ServiceCommand = "share-service"

const temporaryServiceKind = "temporary-service"

// TryAsService has a temporary service try a path, and returns what it found.
// The service is journalled, and removed whatever happens; so is any that a
// killed run left. Nothing remains to undo.
func (f *Fixer) TryAsService(ctx context.Context, try finding.TryAsService, say func(string)) (unc.ServiceAttempt, error) {
	service := newTemporaryService(try)
	if err := service.prepare(ctx, site{}); err != nil {
		return unc.ServiceAttempt{}, errors.New(explain(err))
	}
	unlock, err := f.journal.lock(ctx)
	if err != nil {
		return unc.ServiceAttempt{}, err
	}
	defer unlock()
	f.rollBackServices(ctx, say)

	r, err := f.journal.continued("", "")
	if err != nil {
		return unc.ServiceAttempt{}, err
	}
	e := &entry{
		ID: try.Path, Title: "Test it as " + try.Account,
		Status: finding.Interrupted, Message: "hostmend was stopped while its temporary service existed.",
		Steps: []*step{{Kind: temporaryServiceKind, Text: "Try " + try.Path + " through the temporary service " + service.Name, Action: service}},
	}
	r.Fixes = append(r.Fixes, e)
	at := f.site(ctx, f.host, r, say)
	err = e.apply(context.WithoutCancel(ctx), at)
	if stuck := e.revert(context.WithoutCancel(ctx), at); stuck != nil {
		// It stays "interrupted", so that the next run tries again.
		return unc.ServiceAttempt{}, errors.Join(err, fmt.Errorf("%w; to try again: hostmend undo %s", stuck, r.ID))
	}
	e.Status, e.Message = finding.Undone, "The temporary service was removed."
	return service.tried, errors.Join(err, at.record())
}

// rollBackServices closes the runs that were killed while their service existed.
// It needs no consent: such a service is never meant to stay.
func (f *Fixer) rollBackServices(ctx context.Context, say func(string)) {
	ids, _ := f.journal.list() // if it cannot be read, the caller's next step says so
	for _, id := range slices.Backward(ids) {
		r, err := f.journal.read(id)
		if err != nil {
			continue
		}
		if e := r.Fixes[0]; e.Status == finding.Interrupted && e.Steps[0].Kind == temporaryServiceKind {
			say("Run " + id + " left its temporary service behind")
			say(e.undo(context.WithoutCancel(ctx), f.site(ctx, f.host, r, say), id).Message)
		}
	}
}

// temporaryService runs this program once as a built-in account. Its revert
// follows its apply at once.
type temporaryService struct {
	// Name is the service's, and that of its folder.
	Name string `json:"name"`

	try   finding.TryAsService
	tried unc.ServiceAttempt
}

const servicePrefix = "hostmend-test-"

func newTemporaryService(try finding.TryAsService) *temporaryService {
	// A new name each time: an open Services console keeps a deleted one taken.
	return &temporaryService{Name: servicePrefix + randomName(), try: try}
}

func (*temporaryService) canUndo(context.Context, site) error { return nil }
