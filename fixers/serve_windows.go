package fixers

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows/svc"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/account"
	"github.com/hostmend/hostmend/internal/windows/unc"
)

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

// A witness tries one path, and leaves its tried beside its program.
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
