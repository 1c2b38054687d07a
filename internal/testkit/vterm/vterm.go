//go:build unix

// Package vterm runs a program on a real pseudo-terminal and reads its screen
// through an emulator. Tests and the README's picture use it; hostmend does not.
package vterm

import (
	"bytes"
	"fmt"
	"image/color"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// patience is how long a program may take over anything, on a busy machine.
const patience = 30 * time.Second

// Options describe a terminal.
type Options struct {
	Columns, Rows int
	Light         bool
	// Mute never answers a query.
	Mute bool
}

// A Terminal is a program's window.
type Terminal struct {
	cmd         *exec.Cmd
	master, tty *os.File
	modes       term.State
	ended       chan struct{}
	// drawn gets a value after each write, if it has none.
	drawn chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      bytes.Buffer
}

// Start runs cmd in a new terminal, which the caller must close.
func Start(cmd *exec.Cmd, o Options) (*Terminal, error) {
	master, tty, err := openPty()
	if err != nil {
		return nil, err
	}
	t := &Terminal{
		cmd: cmd, master: master, tty: tty, emulator: vt.NewEmulator(o.Columns, o.Rows),
		ended: make(chan struct{}), drawn: make(chan struct{}, 1),
	}
	ink, paper := color.RGBA{0xd8, 0xdc, 0xe2, 0xff}, color.RGBA{0x1b, 0x1d, 0x23, 0xff}
	if o.Light {
		ink, paper = color.RGBA{0x24, 0x29, 0x2f, 0xff}, color.RGBA{0xff, 0xff, 0xff, 0xff}
	}
	t.emulator.SetDefaultForegroundColor(ink)
	t.emulator.SetDefaultBackgroundColor(paper)

	modes, err := term.GetState(int(tty.Fd()))
	if err == nil {
		t.modes, err = *modes, t.Resize(o.Columns, o.Rows)
	}
	if signal.Ignored(syscall.SIGHUP) { // under nohup the program would inherit that, and never be hung up on
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
		err = cmd.Start()
	}
	if err != nil {
		master.Close()
		tty.Close()
		return nil, err
	}

	go func() {
		_ = cmd.Wait() // Wait tells of the exit code
		close(t.ended)
	}()
	go func() { _, _ = io.Copy(display{t}, master) }() // until the terminal is closed
	go func() {
		if !o.Mute {
			_, _ = io.Copy(master, t.emulator)
		}
		_, _ = io.Copy(io.Discard, t.emulator) // an unread answer would block the emulator
	}()
	return t, nil
}

// openPty returns a master that Close interrupts a read of, as hanging up needs.
func openPty() (master, tty *os.File, err error) {
	blocking, tty, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		tty.Close()
		return nil, nil, err
	}
	return os.NewFile(uintptr(fd), blocking.Name()), tty, nil
}

type display struct{ *Terminal }

func (d display) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.raw.Write(p)
	select {
	case d.drawn <- struct{}{}:
	default:
	}
	return d.emulator.Write(p)
}

// Type sends keys.
func (t *Terminal) Type(keys string) error {
	_, err := t.master.WriteString(keys)
	return err
}

// Resize changes the window's size, and so signals the program.
func (t *Terminal) Resize(columns, rows int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emulator.Resize(columns, rows)
	return pty.Setsize(t.tty, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)})
}

// Screen returns the text in the window.
func (t *Terminal) Screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emulator.String()
}

// Raw returns every byte that the program has written.
func (t *Terminal) Raw() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.raw.String()
}

// Await returns once the texts are all in the window together.
func (t *Terminal) Await(texts ...string) error {
	for timeout := time.After(patience); ; {
		screen := t.Screen()
		if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) }) {
			return nil
		}
		select {
		case <-t.drawn:
		case <-timeout:
			return fmt.Errorf("never saw %q in:\n%s", texts, screen)
		}
	}
}

// AwaitRawMode waits until the program has changed the terminal's modes, as one
// that reads keys does. Until then the terminal turns a typed Enter into Ctrl-J.
func (t *Terminal) AwaitRawMode() error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if modes, err := term.GetState(int(t.tty.Fd())); err != nil || *modes != t.modes {
			return err
		}
	}
	return fmt.Errorf("the program never read keys:\n%s", t.Screen())
}

// Wait returns the program's exit code.
func (t *Terminal) Wait() (int, error) {
	select {
	case <-t.ended:
		return t.cmd.ProcessState.ExitCode(), nil
	case <-time.After(patience):
		return 0, fmt.Errorf("the program did not end:\n%s", t.Screen())
	}
}

// Restored says how a program that has ended left the terminal other than it found it.
func (t *Terminal) Restored() error {
	const last = "(end of output)"
	if _, err := t.tty.WriteString(last); err != nil {
		return err
	}
	if err := t.Await(last); err != nil {
		return err
	}
	modes, err := term.GetState(int(t.tty.Fd()))
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if changed := *modes != t.modes; changed || t.emulator.IsAltScreen() || t.emulator.CursorHidden() {
		return fmt.Errorf("modes changed: %t, alternate screen: %t, cursor hidden: %t", changed, t.emulator.IsAltScreen(), t.emulator.CursorHidden())
	}
	return nil
}

// Close hangs up, as a lost connection does, and kills a program that stays.
func (t *Terminal) Close() {
	t.master.Close()
	t.tty.Close()
	if _, err := t.Wait(); err != nil {
		_ = t.cmd.Process.Kill() // it may have just ended
	}
	if answers, ok := t.emulator.InputPipe().(io.Closer); ok {
		answers.Close()
	}
}
