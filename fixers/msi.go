package fixers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/text/plain"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// How long to wait for another install. Once a product has been removed, giving
// up would leave the host without it, so that waits longer.
const (
	patience      = time.Minute
	patienceAfter = 15 * time.Minute
	busyRetry     = 2 * time.Second
)

// An installer is Windows Installer.
type installer interface {
	// user returns the SID that we run as, and whether we are elevated.
	user() (sid string, elevated bool, err error)
	// installs returns every install of a product, for whomever.
	installs(code string) ([]msi.Product, error)
	busy() bool
	// run runs msiexec with arguments that are already quoted its way.
	run(args []string) (msi.Code, error)
	readPackage(path string) (msi.Package, error)
	checkEmbedded(path string) error
}

// A machineInstall installs a product for the machine, perhaps in place of the
// user's own install. Every move goes by the state that the installer reports,
// so it can be taken back from wherever a killed run left it.
type machineInstall struct {
	Name string `json:"name"`
	Code string `json:"code"`
	// Replaced is the SID whose install is removed; empty if none is.
	Replaced string `json:"replaced,omitempty"`
	// By is the SID that made the change.
	By string `json:"by,omitempty"`
	// DualPurpose says that the package asks for a per-user install with MSIINSTALLPERUSER.
	DualPurpose bool        `json:"dual_purpose,omitempty"`
	Properties  msi.Options `json:"properties,omitempty"`
	Copy        packageCopy `json:"copy"`
	// Started says that msiexec may have been run.
	Started bool `json:"started"`
	// Version is that of the machine's install, once it is known to be there.
	Version string `json:"version,omitempty"`

	source string
	system installer
}

func installPerMachine(step finding.InstallPerMachine) *machineInstall {
	return &machineInstall{
		Name: step.Name, Code: step.Code, Replaced: step.Replace, Properties: step.Properties,
		source: step.Source, system: windowsInstaller{},
	}
}

// state returns the machine's install of the product and our own, or nil.
func (m *machineInstall) state() (machine, user *msi.Product, err error) {
	self, _, err := m.system.user()
	if err != nil {
		return nil, nil, err
	}
	installs, err := m.system.installs(m.Code)
	for i, p := range installs {
		if p.Context == msi.PerMachine && !p.Broken {
			machine = &installs[i]
		} else if p.Owner == self {
			user = &installs[i]
		}
	}
	return machine, user, err
}

// mayAct says why this process cannot make or take back the change.
func (m *machineInstall) mayAct() error {
	sid, elevated, err := m.system.user()
	switch {
	case err != nil:
		return err
	case !elevated:
		return fmt.Errorf("installing for the machine is for administrators: %w", fs.ErrPermission)
	case m.Replaced != "" && m.Replaced != sid:
		return fmt.Errorf("only %s can remove or install %s for that account", m.Replaced, m.Name)
	}
	return nil
}

func (m *machineInstall) prepare(ctx context.Context, at site) error {
	if err := m.mayAct(); err != nil {
		return err
	}
	stateDir, err := filepath.Abs(at.stateDir) // msiexec's service has its own working folder
	if err != nil {
		return err
	}
	if m.By, _, err = m.system.user(); err != nil {
		return err
	}
	name := "msi-" + randomName()
	m.Copy = packageCopy{Dir: filepath.Join(stateDir+"-packages", name), Logs: filepath.Join(stateDir, name), Name: filepath.Base(m.source)}
	if _, err := m.inspect(ctx, at, m.source); err != nil {
		return err
	}
	if err := m.awaitTurn(at, time.Now().Add(patience), at.quit); err != nil {
		return err
	}
	if machine, user, err := m.state(); err != nil {
		return err
	} else if machine != nil || (m.Replaced != "") != (user != nil) {
		return fmt.Errorf("%s: %w the preview", m.Name, errChanged)
	}
	return nil
}

func (m *machineInstall) apply(ctx context.Context, at site) error {
	if err := m.keepCopy(ctx, at); err != nil {
		return fmt.Errorf("nothing was removed, since %w", err)
	}
	m.Started = true
	if err := at.record(); err != nil {
		return err
	}
	wait := patience
	if m.Replaced != "" {
		if err := m.remove(at, msi.PerUser, wait); err != nil {
			return err
		}
		wait = patienceAfter
	}
	if err := m.install(at, forMachine, m.Properties, wait); err != nil {
		return err
	}
	machine, _, err := m.state()
	if machine != nil {
		m.Version = machine.Version
	}
	return err
}

func (m *machineInstall) canUndo(context.Context, site) error {
	if !m.Started {
		return nil
	}
	if err := m.mayAct(); err != nil {
		return err
	}
	machine, user, err := m.state()
	switch {
	case err != nil:
		return err
	case m.Version != "" && (machine == nil || machine.Version != m.Version):
		return fmt.Errorf("%s has been removed or upgraded since the fix", m.Name)
	case machine != nil && user != nil:
		return fmt.Errorf("%s is now installed for you as well, and msiexec could remove either", m.Name)
	}
	return m.Copy.intact()
}

func (m *machineInstall) revert(_ context.Context, at site) error {
	if !m.Started {
		return m.Copy.discard()
	}
	// A killed run's msiexec may still be at work.
	if err := m.awaitTurn(at, time.Now().Add(patienceAfter), nil); err != nil {
		return err
	}
	machine, user, err := m.state()
	if err != nil {
		return err
	}
	m.Version = "" // from here on, that it is missing is our own doing
	if err := at.record(); err != nil {
		at.say(err.Error()) // a full disk must not keep the product from being put back
	}
	if machine != nil {
		if err := m.remove(at, msi.PerMachine, patienceAfter); err != nil {
			return err
		}
	}
	if m.Replaced == "" && machine != nil {
		at.say("If that took files from a user's own install, they repair it with: " + msi.RepairCommand(m.Code))
	}
	switch {
	case m.Replaced == "" && user != nil && user.Owner == m.By: // the package overruled ALLUSERS=1
		return m.remove(at, msi.PerUser, patienceAfter)
	case m.Replaced != "" && user == nil:
		return m.putBack(at, machine != nil)
	}
	return nil
}

// putBack installs the product for its user again, or else leaves what there was.
func (m *machineInstall) putBack(at site, hadMachine bool) error {
	if m.DualPurpose && m.installForUser(at, forUserDual, m.Properties) == nil {
		return nil
	}
	err := m.installForUser(at, forUser, m.Properties)
	if err != nil && len(m.Properties) > 0 {
		at.say("That failed; trying without the install_options, which may be the cause")
		err = m.installForUser(at, forUser, nil)
	}
	switch {
	case err == nil:
		return nil
	case hadMachine && m.install(at, forMachine, m.Properties, patienceAfter) == nil:
		return fmt.Errorf("%w; it is installed for the machine again", err)
	}
	return fmt.Errorf("%w; its package is kept as %s", err, m.Copy.path())
}

// installForUser leaves nothing behind if the package installs for the machine all the same.
func (m *machineInstall) installForUser(at site, s scope, options msi.Options) error {
	err := m.install(at, s, options, patienceAfter)
	if machine, user, _ := m.state(); err != nil && machine != nil && user == nil {
		return errors.Join(err, m.remove(at, msi.PerMachine, patienceAfter))
	}
	return err
}

func (m *machineInstall) remove(at site, context msi.Context, wait time.Duration) error {
	return m.change(at, fmt.Sprintf("Removing %s %s", m.Name, context), context, false, wait, "/x", m.Code)
}

// A scope is a context, with the properties that ask for it.
type scope struct {
	context    msi.Context
	properties string
}

var (
	forMachine = scope{msi.PerMachine, "ALLUSERS=1"}
	forUser    = scope{msi.PerUser, `ALLUSERS=""`}
	// Only this one turns Program Files into the user's own Programs folder ("Single Package Authoring").
	forUserDual = scope{msi.PerUser, "ALLUSERS=2 MSIINSTALLPERUSER=1"}
)

func (m *machineInstall) install(at site, s scope, options msi.Options, wait time.Duration) error {
	args := slices.Concat([]string{"/i", `"` + m.Copy.path() + `"`}, options.Arguments(), []string{s.properties})
	what := fmt.Sprintf("Installing %s %s", m.Name, s.context)
	err := m.change(at, what, s.context, true, wait, args...)
	if errors.Is(err, errNoEffect) {
		// An install that meets a leftover Uninstall key may only clear that away.
		err = m.change(at, what+", a second time", s.context, true, wait, args...)
	}
	return err
}

var errNoEffect = errors.New("msiexec claimed success, but Windows Installer says otherwise")

// change runs msiexec until it gets its turn, and judges it by whether the
// product is then present in context.
func (m *machineInstall) change(at site, what string, context msi.Context, present bool, wait time.Duration, args ...string) error {
	log := m.Copy.newLog()
	at.say(what + "; its log is " + log)
	silently := []string{"/qn", "/norestart", "/l*v", `"` + log + `"`}
	exit, deadline := msi.Busy, time.Now().Add(wait)
	for exit == msi.Busy && time.Now().Before(deadline) {
		err := m.awaitTurn(at, deadline, nil)
		if err == nil {
			exit, err = m.system.run(slices.Concat(silently, args, []string{msi.SparePrograms}))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
		if exit == msi.Busy {
			time.Sleep(busyRetry)
		}
	}
	if !exit.Succeeded() {
		return fmt.Errorf("%s: msiexec exited %s; see %s", what, exit, log)
	}
	if exit != 0 {
		at.remind(fmt.Sprintf("A reboot is pending (msiexec's exit code %d); hostmend never reboots.",
			msi.RebootPending))
	}
	found, user, err := m.state()
	if context != msi.PerMachine {
		found = user
	}
	if err != nil {
		return err
	} else if (found != nil) != present {
		return fmt.Errorf("%s: %w; see %s", what, errNoEffect, log)
	}
	return nil
}

// awaitTurn waits until no other install is in progress.
func (m *machineInstall) awaitTurn(at site, deadline time.Time, quit <-chan struct{}) error {
	busy, wait := m.system.busy(), time.Until(deadline)
	if busy && wait > 0 {
		at.say("Another install is in progress; waiting for up to " + plain.Roughly(wait))
		if err := poll(quit, wait, busyRetry, func() bool { busy = m.system.busy(); return !busy }); err != nil {
			return err
		}
	}
	if busy {
		return fmt.Errorf("another install is still in progress (%d); try again when it has ended", msi.Busy)
	}
	return nil
}
