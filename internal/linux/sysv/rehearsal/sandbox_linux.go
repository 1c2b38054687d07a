package rehearsal

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hostmend/hostmend/internal/parallel"
)

// sandboxName is the argv[0] that makes this program a sandbox's first process.
const sandboxName = "hostmend-sandbox"

func init() {
	// Only in a new PID namespace are we process 1.
	if len(os.Args) != 1 || os.Args[0] != sandboxName || os.Getpid() != 1 {
		return
	}
	var p plan
	err := gob.NewDecoder(os.Stdin).Decode(&p)
	if err == nil {
		err = gob.NewEncoder(os.Stdout).Encode(inhabit(&p))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0) // the kernel ends every other process in the namespace
}

// A report is what comes back from the sandbox.
type report struct {
	Seen map[State]observation
	// Unbuilt says why the sandbox could not be built, and Failure what went wrong in it.
	Unbuilt, Failure string
}

func inhabit(p *plan) report {
	if err := enterDisposableRoot(p); err != nil {
		return report{Unbuilt: err.Error()}
	}
	seen, err := rehearseStates(p)
	if err != nil {
		return report{Failure: err.Error()}
	}
	return report{Seen: seen}
}

// perform carries out a plan in a new sandbox.
func perform(ctx context.Context, p *plan) (map[State]observation, error) {
	// Each state runs at most three times. More than that, and a mount is hanging.
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(3*len(p.States)+1)*p.Timeout+5*time.Second,
		errors.New("the sandbox did not finish within the time limit"))
	defer cancel()

	var seen report
	var err error
	own := *p
	sandbox := parallel.Go(func() {
		// The sandbox dies with the thread that started it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if seen, err = launch(ctx, &own); errors.Is(err, unix.EPERM) {
			own.Unprivileged = true
			seen, err = launch(ctx, &own)
		}
	})
	select {
	case <-sandbox.Done():
		sandbox.Wait()
		p.Unprivileged = own.Unprivileged
	case <-ctx.Done():
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, err
	case seen.Unbuilt != "" && p.Unprivileged:
		return nil, fmt.Errorf("%w: %s; that needs root with CAP_SYS_ADMIN, or unrestricted user namespaces "+
			"on Linux 5.11", ErrNoSandbox, seen.Unbuilt)
	case seen.Unbuilt != "":
		return nil, fmt.Errorf("%w: %s", ErrNoSandbox, seen.Unbuilt)
	case seen.Failure != "":
		return nil, errors.New(seen.Failure)
	}
	return seen.Seen, nil
}

func launch(ctx context.Context, p *plan) (report, error) {
	var in, out, complaints bytes.Buffer
	if err := gob.NewEncoder(&in).Encode(p); err != nil {
		return report{}, err
	}
	cmd := exec.CommandContext(ctx, "/proc/self/exe")
	cmd.Args, cmd.Env, cmd.Dir = []string{sandboxName}, []string{}, "/"
	cmd.Stdin, cmd.Stdout, cmd.Stderr = &in, &out, &complaints
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
		Setsid:     true,
		Pdeathsig:  syscall.SIGKILL,
	}
	if p.Unprivileged {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	if err := cmd.Start(); err != nil {
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			err = errno
		}
		if p.Unprivileged {
			return report{}, fmt.Errorf("%w: namespaces need root with CAP_SYS_ADMIN, and a user namespace is refused here (%w)", ErrNoSandbox, err)
		}
		return report{}, fmt.Errorf("%w: making namespaces: %w", ErrNoSandbox, err)
	}
	if err := cmd.Wait(); err != nil {
		first, _, _ := strings.Cut(complaints.String(), "\n")
		return report{}, fmt.Errorf("the sandbox broke down (%w) %s", err, first)
	}
	var r report
	return r, gob.NewDecoder(&out).Decode(&r)
}
