package fixers

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/msi"
)

// A standInInstaller holds one product. A package's content is its product code.
type standInInstaller struct {
	machine, own, ordinary bool
	version                string
	// exit, if not nil, gives each run's exit code, and whether it has its effect.
	exit func(command string) (code msi.Code, works bool)
	runs int
	// only, if set, is the context that the package installs in, whatever it is told.
	only msi.Context
	// source is what every package says, but for its product code.
	source msi.Package
	// last is the latest command.
	last string
}

func (s *standInInstaller) user() (string, bool, error) { return "me", !s.ordinary, nil }
func (s *standInInstaller) busy() bool                  { return false }
func (s *standInInstaller) checkEmbedded(string) error  { return nil }

func (s *standInInstaller) readPackage(path string) (msi.Package, error) {
	code, err := os.ReadFile(path)
	p := s.source
	p.Code = string(code)
	return p, err
}

func (s *standInInstaller) installs(string) (all []msi.Product, _ error) {
	if s.machine {
		all = append(all, msi.Product{Context: msi.PerMachine, Version: "1" + s.version})
	}
	if s.own {
		all = append(all, msi.Product{Context: msi.PerUser, Owner: "me"})
	}
	return all, nil
}

func (s *standInInstaller) run(args []string) (msi.Code, error) {
	code, works := msi.Code(0), true
	s.last = strings.Join(args, " ")
	if s.runs++; s.exit != nil {
		code, works = s.exit(s.last)
	}
	switch {
	case !works:
	case slices.Contains(args, "/x"):
		s.own, s.machine = false, s.machine && s.own
	case s.only == msi.PerMachine, s.only == 0 && slices.Contains(args, "ALLUSERS=1"):
		s.machine = s.machine || !s.own
	default:
		s.own = true
	}
	return code, nil
}

var _ installer = (*standInInstaller)(nil)

var dualPurpose = msi.Package{Properties: map[string]string{"ALLUSERS": "2", "MSIINSTALLPERUSER": "1"}}

// A moveScene is a per-user install that is about to be moved.
type moveScene struct {
	*standInInstaller
	move    *machineInstall
	at      site
	said    string
	journal []byte
}

func newMoveScene(t *testing.T) *moveScene {
	dir := t.TempDir()
	s := &moveScene{standInInstaller: &standInInstaller{own: true}}
	s.move = installPerMachine(finding.InstallPerMachine{
		Name: "App", Code: "{1}", Source: filepath.Join(dir, "app.msi"), Replace: "me", Properties: []finding.Property{{Name: "A", Value: "b"}},
	})
	s.move.system = s
	s.at = site{
		host: host.Running(time.Minute), stateDir: dir, say: func(line string) { s.said += line + "\n" },
		epilogue: new(epilogue),
		record:   func() (err error) { s.journal, err = json.Marshal(s.move); return err },
	}
	if err := os.WriteFile(s.move.source, []byte("{1}"), 0o600); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *moveScene) apply(t *testing.T) error {
	if err := s.move.prepare(t.Context(), s.at); err != nil {
		return err
	}
	return s.move.apply(t.Context(), s.at)
}

// takeBack uses only what the journal holds, as a later process would.
func (s *moveScene) takeBack(t *testing.T) {
	t.Helper()
	later := &machineInstall{system: s}
	err := json.Unmarshal(s.journal, later)
	if err == nil {
		err = later.canUndo(t.Context(), s.at)
	}
	if err == nil {
		err = later.revert(t.Context(), s.at)
	}
	if err != nil || s.machine || !s.own {
		t.Fatalf("taken back, it is %+v, %v", s.standInInstaller, err)
	}
}

func TestMovingToTheMachine(t *testing.T) {
	on := func(word string, code msi.Code, works bool, times int) func(string) (msi.Code, bool) {
		return func(command string) (msi.Code, bool) {
			if strings.Contains(command, word) && times > 0 {
				times--
				return code, works
			}
			return 0, true
		}
	}
	const always = 1 << 20
	for name, c := range map[string]struct {
		exit  func(string) (msi.Code, bool)
		moved bool
		says  string
	}{
		"plainly":                {nil, true, "per machine"},
		"3010 is success":        {on("ALLUSERS=1", 3010, true, 1), true, "per machine"},
		"1618 is retried":        {on("ALLUSERS=1", 1618, false, 5), true, ""},
		"but not for ever":       {on("ALLUSERS=1", 1618, false, always), false, "1618"},
		"exit 0 proves nothing":  {on("ALLUSERS=1", 0, false, always), false, "says otherwise"},
		"nor for a removal":      {on("/x", 0, false, always), false, "says otherwise"},
		"the install fails":      {on("ALLUSERS=1", 1603, false, always), false, "1603"},
		"an option is the cause": {on(`A="b"`, 1603, false, always), false, "1603"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newMoveScene(t)
				s.exit = c.exit
				err := s.apply(t)
				if err != nil {
					s.said += err.Error()
				}
				if (err == nil) != c.moved || s.machine != c.moved || !strings.Contains(s.said, c.says) {
					t.Fatalf("it is %+v after:\n%s", s.standInInstaller, s.said)
				}
				s.takeBack(t)
			})
		})
	}
}

func TestAMoveKilledAtAnyRunIsTakenBack(t *testing.T) {
	for killAt := 1; killAt <= 4; killAt++ { // the fix's two runs, then undo's
		for _, works := range []bool{false, true} {
			s := newMoveScene(t)
			var left standInInstaller
			var journal []byte
			s.exit = func(string) (msi.Code, bool) {
				if s.runs == killAt {
					journal = s.journal
				}
				return 0, s.runs < killAt || s.runs == killAt && works
			}
			if s.apply(t) == nil {
				_ = s.move.revert(t.Context(), s.at) // nothing after the kill has any effect
			}
			left.machine, left.own = s.machine, s.own
			*s.standInInstaller, s.journal = left, journal
			s.takeBack(t)
		}
	}
}

func TestAMoveIsRefusedBeforeAnythingIsRemoved(t *testing.T) {
	for says, spoil := range map[string]func(s *moveScene){
		"cannot be read":     func(s *moveScene) { s.move.source += ".gone" },
		"another product":    func(s *moveScene) { s.move.Code = "{2}" },
		"for administrators": func(s *moveScene) { s.ordinary = true },
		"changed since":      func(s *moveScene) { s.own = false },
		"refuses an install": func(s *moveScene) { s.source.Actions = []msi.Action{{Condition: "ALLUSERS", Refuses: true}} },
	} {
		s := newMoveScene(t)
		spoil(s)
		if err := s.apply(t); err == nil || !strings.Contains(err.Error(), says) || s.runs > 0 {
			t.Errorf("want %q, got %v after %d runs", says, err, s.runs)
		}
	}
}

// Users may read the recorded source, and a log holds the options' values.
func TestTheCopyLiesOutsideTheStateFolderAndTheLogsInside(t *testing.T) {
	s := newMoveScene(t)
	if err := s.apply(t); err != nil {
		t.Fatal(err)
	}
	if host.Within(s.move.Copy.path(), s.at.stateDir) || !host.Within(s.move.Copy.newLog(), s.at.stateDir) {
		t.Errorf("the copy is %s, and the next log %s", s.move.Copy.path(), s.move.Copy.newLog())
	}
}

func TestUndoLeavesAProductThatHasChanged(t *testing.T) {
	for says, spoil := range map[string]func(s *moveScene){
		"upgraded":      func(s *moveScene) { s.version = ".1" },
		"removed":       func(s *moveScene) { s.machine = false },
		"changed since": func(s *moveScene) { _ = os.Truncate(s.move.Copy.path(), 1) },
	} {
		s := newMoveScene(t)
		if err := s.apply(t); err != nil {
			t.Fatal(err)
		}
		spoil(s)
		if err := s.move.canUndo(t.Context(), s.at); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}

func TestAPendingRebootIsInTheOutcome(t *testing.T) {
	for _, exit := range []msi.Code{0, msi.RebootPending} {
		s := newMoveScene(t)
		s.exit = func(string) (msi.Code, bool) { return exit, true }
		if err := s.apply(t); err != nil {
			t.Fatal(err)
		}
		e := &entry{Status: finding.Fixed, Undoable: true, Steps: []*step{{Action: s.move, Begun: true}}}
		if o := e.undo(t.Context(), s.at, "1"); strings.Contains(o.Message, "back. A reboot is pending") != (exit != 0) {
			t.Errorf("after exit %d it says %q", exit, o.Message)
		}
	}
}

func TestADualPurposePackageGoesBackIntoTheProfile(t *testing.T) {
	s := newMoveScene(t)
	s.source = dualPurpose
	if err := s.apply(t); err != nil {
		t.Fatal(err)
	}
	if s.takeBack(t); !strings.HasSuffix(s.last, " ALLUSERS=2 MSIINSTALLPERUSER=1 MSIRESTARTMANAGERCONTROL=Disable") {
		t.Errorf("it was put back with %s", s.last)
	}
}

func TestAnInstallInTheWrongContextIsNotLeftBehind(t *testing.T) {
	t.Run("for us, in place of the machine", func(t *testing.T) {
		s := newMoveScene(t)
		s.own, s.move.Replaced, s.only = false, "", msi.PerUser
		if err := s.apply(t); err == nil || !s.own {
			t.Fatalf("it is %+v, %v", s.standInInstaller, err)
		}
		if err := s.move.revert(t.Context(), s.at); err != nil || s.own || s.machine {
			t.Errorf("rolled back, it is %+v, %v", s.standInInstaller, err)
		}
	})
	t.Run("for the machine, where MSIINSTALLPERUSER is ignored", func(t *testing.T) {
		s := newMoveScene(t)
		s.source = dualPurpose
		s.exit = func(command string) (msi.Code, bool) {
			if s.only = 0; strings.Contains(command, "ALLUSERS=2") {
				s.only = msi.PerMachine
			}
			return 0, true
		}
		if err := s.apply(t); err != nil {
			t.Fatal(err)
		}
		s.takeBack(t)
	})
}

// For whoever has the product per user, msiexec /x would remove that install.
func TestUndoSparesAnOwnInstallThatTheFixLeftAlone(t *testing.T) {
	s := newMoveScene(t)
	s.own, s.move.Replaced = false, ""
	if err := s.apply(t); err != nil {
		t.Fatal(err)
	}
	s.own = true
	if err := s.move.canUndo(t.Context(), s.at); err == nil || !strings.Contains(err.Error(), "for you as well") {
		t.Errorf("got %v", err)
	}
}
