// Package probe defines what a probe is, and what one scan shares among them.
package probe

import (
	"cmp"
	"context"
	"sync"

	"github.com/hostmend/hostmend/internal/parallel"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/linux/sysv/rehearsal"
	"github.com/hostmend/hostmend/internal/macos/launchd/inventory"
	"github.com/hostmend/hostmend/internal/service"
	"github.com/hostmend/hostmend/internal/service/failure"
	"github.com/hostmend/hostmend/internal/service/launchd"
	"github.com/hostmend/hostmend/internal/service/scm"
	"github.com/hostmend/hostmend/internal/service/systemd"
	"github.com/hostmend/hostmend/internal/service/sysv"
	"github.com/hostmend/hostmend/internal/windows/msi"
	"github.com/hostmend/hostmend/internal/windows/winapi"
)

// A Probe inspects one part of a host. It changes nothing.
type Probe struct {
	// Name is what --probe takes.
	Name string
	// Title says what it inspects, in a few words.
	Title string
	Rules []finding.Rule
	// System is the one that it is for, as GOOS spells it; empty is all of them.
	System string
	// Stage is when its findings are repaired.
	Stage finding.Stage
	// AsksScripts says that it judges what init scripts answer.
	AsksScripts bool
	// Run collects facts and judges them. Where the probe does not apply, it
	// says so with [finding.Result.Skip].
	Run func(context.Context, *Scan) finding.Result
	// Review, if not nil, may add findings, or amend them, once it has the result of every
	// probe. It is not called when some probes were left out.
	Review func(*Scan, *finding.Result)
}

// Topic returns what help and the rule reference say of p.
func (p Probe) Topic() finding.Topic {
	return finding.Topic{Name: p.Name, Title: p.Title, Rules: p.Rules}
}

// Topics returns the topic of each probe.
func Topics(probes []Probe) (topics []finding.Topic) {
	for _, p := range probes {
		topics = append(topics, p.Topic())
	}
	return topics
}

// Options are the user's choices for a scan.
type Options struct {
	// Unguarded runs `status` even where the kernel cannot guard it.
	Unguarded bool
	// LoginItems asks macOS which jobs are switched off under Login Items,
	// which can raise a password dialog.
	LoginItems bool
	// Sources holds the .msi file that a fix is to install from, by declared name.
	Sources map[string]string
	// Revealed is as in [service.Options].
	Revealed func(script string) *failure.Revealed
}

// A Scan is one look at a host. What several probes need is collected once.
type Scan struct {
	Options
	Host     *host.Host
	Declared *declared.State
	// Processes returns the process table, which is empty for an image.
	Processes func() (*host.Processes, error)
	// Listeners returns the listening sockets.
	Listeners func() ([]host.Listener, error)
	// Chains returns what a change to each declared resource sets off.
	Chains func() declared.Chains
	// Rehearse tries an init script in a sandbox.
	Rehearse func(context.Context, rehearsal.Subject) (rehearsal.Result, error)
	// Windows is for a host whose system that is.
	Windows winapi.API
	// Subject, if not empty, is the only one that is of interest: a fix is being
	// checked, or one service asked after. A probe may spare itself the others.
	Subject string
	// Service names the one that Subject belongs to, if an earlier scan has told.
	Service finding.ServiceID
	// SpareScripts says that no probe of this scan needs the answer of an undeclared service's script.
	SpareScripts bool

	survey   sync.Once
	services *service.Survey

	stocktaking sync.Once
	mac         *inventory.Mac

	listing      sync.Once
	inventory    msi.Inventory
	inventoryErr error
}

// NewScan prepares a scan. It reads nothing yet.
func NewScan(h *host.Host, d *declared.State, options Options) *Scan {
	return &Scan{
		Options: options, Host: h, Declared: d, Chains: sync.OnceValue(d.Chains),
		Processes: sync.OnceValues(h.Processes), Listeners: sync.OnceValues(h.Listeners), Rehearse: rehearsal.Run,
		Windows: winapi.New(),
	}
}

// Services returns how the host's services and pidfiles stand. That is decided once, for all the probes.
func (s *Scan) Services(ctx context.Context) *service.Survey {
	s.survey.Do(func() {
		s.services = service.Take(ctx, s.Host, s.Declared, service.Options{
			NewInit:   func(survey *service.Survey) service.Init { return s.initSystem(ctx, survey) },
			Processes: s.Processes, Listeners: s.Listeners, Unguarded: s.Unguarded, SpareScripts: s.SpareScripts,
			Subject: cmp.Or(string(s.Service), s.Subject), Confirming: s.Service != "", Revealed: s.Revealed,
		})
	})
	return s.services
}

// initSystem is the one place that chooses among them.
func (s *Scan) initSystem(ctx context.Context, survey *service.Survey) service.Init {
	switch {
	case s.Host.OS == "darwin":
		return launchd.New(survey, s.Mac(ctx))
	case s.Host.OS == "windows":
		return scm.New(survey, s.Windows)
	case systemd.Boots(s.Host):
		return systemd.New(survey)
	}
	return sysv.New(survey)
}

// Mac returns the launchd jobs of a Mac. The caller must not change them.
func (s *Scan) Mac(ctx context.Context) *inventory.Mac {
	s.stocktaking.Do(func() {
		s.mac = inventory.Read(ctx, s.Host, s.Declared, inventory.Options{
			LoginItems: s.LoginItems, Unguarded: s.Unguarded, Processes: s.Processes, Listeners: s.Listeners,
		})
	})
	return s.mac
}

// Inventory returns what is installed on Windows. The caller must not change it.
func (s *Scan) Inventory(ctx context.Context) (msi.Inventory, error) {
	s.listing.Do(func() {
		s.inventoryErr = parallel.ErrCrashed // for the next who asks, should this panic
		s.inventory, s.inventoryErr = host.Await(ctx, s.Host.Timeout, s.Windows.Installer.Inventory)
	})
	return s.inventory, s.inventoryErr
}
