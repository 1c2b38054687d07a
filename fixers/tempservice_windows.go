package fixers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/adminonly"
	"github.com/hostmend/hostmend/internal/windows/scm"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

const (
	serviceProgram, serviceAnswer = "hostmend.exe", "answer.json"
	// serviceGrace is for a service to start or end, on top of its own time limit.
	serviceGrace = 15 * time.Second
)

// ownProgram is opened as the program starts. It may lie in somebody's Downloads,
// where it could be renamed and replaced while a prompt waits for consent.
var ownProgram, errOwnProgram = func() (*os.File, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}()

// servicesRoot holds a folder for each temporary service, made before the
// service and removed after it. It does not move with the state folder, so that
// a run with another journal still finds what was left.
func servicesRoot() string { return defaultStateDir() + "-test" }

func (t *temporaryService) dir() string { return filepath.Join(servicesRoot(), t.Name) }

func (*temporaryService) prepare(context.Context, site) error {
	if !host.Privileged() {
		return fmt.Errorf("only an administrator can make a service: %w", fs.ErrPermission)
	}
	return errors.Join(errOwnProgram, ignoreMissing(adminonly.Check(servicesRoot())))
}

func (t *temporaryService) apply(_ context.Context, at site) error {
	if err := t.install(at); err != nil {
		return err
	}
	manager, err := mgr.Connect()
	if err != nil {
		return fmt.Errorf("opening the service manager: %w", err)
	}
	defer manager.Disconnect() //nolint:errcheck // it only closes a handle
	config := mgr.Config{StartType: mgr.StartManual, DisplayName: t.Name}
	if t.try.SID != account.SystemSID {
		config.ServiceStartName = `NT AUTHORITY\` + t.try.Account
	}
	service, err := manager.CreateService(t.Name, filepath.Join(t.dir(), serviceProgram), config, ServiceCommand, t.try.Path, at.host.Timeout.String())
	if err != nil {
		return fmt.Errorf("creating the service: %w", err)
	}
	defer service.Close()
	// An answer proves that it ran: Wine calls a start failed if the service is over before it looks.
	if err := service.Start(); err != nil && t.readAnswer(at) != nil {
		return fmt.Errorf("starting the service (a policy may forbid programs in %s): %w", servicesRoot(), err)
	}
	if err := until(at.quit, at.host.Timeout+serviceGrace, func() error { return stopped(service) }); err != nil {
		return fmt.Errorf("waiting for the service: %w", err)
	}
	if err := t.readAnswer(at); err != nil {
		return fmt.Errorf("the service ended without an answer: %w", err)
	}
	return nil
}

func (t *temporaryService) readAnswer(at site) error {
	answer, err := at.host.Files.ReadFile(filepath.Join(t.dir(), serviceAnswer), 1<<20)
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, &t.tried)
}

// install copies this program to where no ordinary user can swap it, or forge its answer.
func (t *temporaryService) install(at site) error {
	if err := adminonly.Make(servicesRoot()); err != nil {
		return err
	}
	left, err := os.ReadDir(servicesRoot())
	for _, folder := range left {
		if strings.HasPrefix(folder.Name(), servicePrefix) {
			at.say("Removing " + folder.Name() + ", which an earlier run left")
			err = errors.Join(err, (&temporaryService{Name: folder.Name()}).remove())
		}
	}
	if err != nil {
		return err
	}

	var grants []adminonly.Grant
	if t.try.SID != account.SystemSID {
		grants = append(grants, adminonly.Grant{SID: t.try.SID, AddFiles: true})
	}
	if err := adminonly.Make(t.dir(), grants...); err != nil {
		return err
	}
	program, err := os.OpenFile(filepath.Join(t.dir(), serviceProgram), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(program, io.NewSectionReader(ownProgram, 0, math.MaxInt64))
	return errors.Join(err, program.Close())
}

func (t *temporaryService) revert(context.Context, site) error {
	err := t.remove()
	_ = os.Remove(servicesRoot()) // it stays if it is not empty
	return err
}

// remove takes away as much of the service and its folder as there is.
func (t *temporaryService) remove() error {
	err := scm.Open(t.Name, windows.SERVICE_ALL_ACCESS, dismiss)
	if err != nil && !errors.Is(err, scm.ErrNoSuchService) && !errors.Is(err, windows.ERROR_SERVICE_MARKED_FOR_DELETE) {
		return fmt.Errorf("removing the service: %w", err)
	}
	if err := adminonly.Check(servicesRoot()); err != nil {
		return ignoreMissing(err)
	}
	// The program cannot be removed until its process has gone.
	return until(nil, serviceGrace, func() error { return removeFolder(t.dir()) })
}

func dismiss(service *mgr.Service) error {
	// One that is still starting refuses to stop, so ask until it agrees. Then only
	// wait: asked again, Wine kills the process and lists it as running for good.
	agreed := false
	running := until(nil, serviceGrace, func() error {
		if !agreed {
			_, err := service.Control(svc.Stop)
			agreed = err == nil
		}
		return stopped(service)
	})
	if err := service.Delete(); running == nil {
		return err
	}
	return running
}

func stopped(service *mgr.Service) error {
	status, err := service.Query()
	if err == nil && status.State != svc.Stopped {
		return host.ErrNoAnswer
	}
	return err
}

// until calls try until it succeeds, the time is up, or quit is closed.
func until(quit <-chan struct{}, limit time.Duration, try func() error) (err error) {
	stopped := poll(quit, limit, quickPoll, func() bool { err = try(); return err == nil })
	return cmp.Or(stopped, err)
}

// ServeAttempt is the temporary service itself; args are a path and a time limit.
// It ends by itself, even if the hostmend that started it has been killed.
func ServeAttempt(args []string) error {
	if len(args) == 2 {
		source, _ := unc.Parse(args[0]) // what is no share path has no Path
		if limit, err := time.ParseDuration(args[1]); err == nil && source.Path != (unc.Path{}) {
			return svc.Run(ServiceCommand, witness{source.Path, limit})
		}
	}
	return errors.New("this command is only for the service that `hostmend share --as-service` makes")
}

// A witness tries one path, and leaves its answer beside its program.
type witness struct {
	path  unc.Path
	limit time.Duration
}

// Execute implements [svc.Handler].
func (w witness) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (ownCode bool, code uint32) {
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop}
	done := make(chan error, 1)
	go func() { done <- w.testify() }()
	for {
		select {
		case err := <-done:
			if err != nil {
				return true, 1
			}
			return false, 0
		case request := <-requests:
			if request.Cmd == svc.Stop {
				return false, 0
			}
			status <- request.CurrentStatus
		}
	}
}

func (w witness) testify() error {
	me, err := account.Current()
	if err != nil {
		return err
	}
	attempt, err := host.Await(context.Background(), w.limit, func() (unc.Attempt, error) { return unc.Try(w.path), nil })
	if err != nil {
		attempt.File = unc.Timeout
	}
	answer, err := json.Marshal(unc.ServiceAttempt{SID: me.SID, Attempt: attempt})
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(filepath.Dir(program), serviceAnswer), answer, 0o600)
}
