package fixers

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
)

// A stageScene has a folder for a share, and one for the staged copies.
type stageScene struct {
	*testing.T
	fixer          *Fixer
	from, to, root string
}

func newStageScene(t *testing.T) stageScene {
	dir := t.TempDir()
	root := filepath.Join(dir, "staged")
	return stageScene{
		T: t, fixer: New(host.Running(time.Minute), filepath.Join(dir, "state")),
		from: filepath.Join(dir, "setup.exe"), to: filepath.Join(root, "0123", "setup.exe"), root: root,
	}
}

func (s stageScene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// publish puts a file on the share, and returns the step that stages it.
func (s stageScene) publish(content string) finding.StageFile {
	s.must(os.WriteFile(s.from, []byte(content), 0o644))
	info, err := os.Stat(s.from)
	s.must(err)
	return finding.StageFile{From: s.from, To: s.to, Size: info.Size(), Modified: info.ModTime()}
}

func (s stageScene) apply(ctx context.Context, step finding.StageFile, say func(string)) finding.Outcome {
	fix := finding.Fix{Risk: finding.Safe, Undoable: true, NeedsManifest: true, Steps: finding.Steps{step}}
	f := finding.Finding{ID: "share-denied:a", Fixes: []finding.Fix{fix}}
	look := func(context.Context) (finding.Result, error) {
		return finding.Result{Findings: []finding.Finding{f}}, nil
	}
	return s.fixer.Apply(ctx, finding.Request{Finding: f, Fix: fix}, look, say)
}

func (s stageScene) stage(content string) string {
	s.Helper()
	outcome := s.apply(s.Context(), s.publish(content), func(string) {})
	if outcome.Status != finding.Waiting {
		s.Fatalf("got %+v", outcome)
	}
	s.holds(content)
	return outcome.Run
}

func (s stageScene) undo(run string, want finding.Status) {
	s.Helper()
	undone, err := s.fixer.Undo(s.Context(), run, func(string) {})
	if s.must(err); undone.Fixes[0].Status != want {
		s.Fatalf("got %+v", undone.Fixes[0])
	}
}

// holds wants the staged copy to be content, or for "" no trace of any.
func (s stageScene) holds(content string) {
	s.Helper()
	got, _ := os.ReadFile(s.to)
	if _, err := os.Lstat(s.root); string(got) != content || content == "" && !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("the copy is %.20q, want %.20q; its root: %v", got, content, err)
	}
}

func TestStagingANewVersionAndUndoingBoth(t *testing.T) {
	s := newStageScene(t)
	first, second := s.stage("one"), s.stage("version two")
	s.undo(first, finding.Refused)
	s.undo(second, finding.Undone)
	s.holds("one")
	s.undo(first, finding.Undone)
	s.holds("")
}

func TestUndoLeavesAStagedCopyThatHasChanged(t *testing.T) {
	s := newStageScene(t)
	run := s.stage("one")
	s.must(os.WriteFile(s.to, []byte("two"), 0o600))
	s.undo(run, finding.Refused)
	s.holds("two")
}

func TestStagingThatFailsLeavesNothing(t *testing.T) {
	big := strings.Repeat("x", 4*fetchChunk)
	for name, c := range map[string]struct {
		at, says string
		do       func(s stageScene, stop func())
	}{
		"replaced since the preview": {"Copy ", "changed since the preview", func(s stageScene, _ func()) { s.publish("other") }},
		"removed since the preview":  {"Copy ", "opening", func(s stageScene, _ func()) { s.must(os.Remove(s.from)) }},
		"cut short on the way":       {"Copied 20%", "broke off", func(s stageScene, _ func()) { s.must(os.Truncate(s.from, 1)) }},
		"grown on the way":           {"Copied 20%", "changed since the copy began", func(s stageScene, _ func()) { s.publish(big + "y") }},
		"Ctrl-C":                     {"Copied 20%", "interrupted", func(_ stageScene, stop func()) { stop() }},
		"damaged on the disk": {"Copied 100%", "has SHA-256", func(s stageScene, _ func()) {
			s.must(os.Truncate(filepath.Join(s.root, "0123.partial", "setup.exe"), 1))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStageScene(t)
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			outcome := s.apply(ctx, s.publish(big), func(line string) {
				if strings.HasPrefix(line, c.at) {
					c.do(s, stop)
				}
			})
			if outcome.Status != finding.RolledBack || !strings.Contains(outcome.Message, c.says) {
				t.Errorf("got %+v", outcome)
			}
			s.holds("")
		})
	}
}

// TestStagingKilledBetweenItsRenames winds a finished run back to each moment
// at which a kill could have left it.
func TestStagingKilledBetweenItsRenames(t *testing.T) {
	for renames := range 3 {
		s := newStageScene(t)
		s.stage("one")
		r, err := s.fixer.journal.read(s.stage("version two"))
		s.must(err)
		r.Fixes[0].Status = finding.Interrupted
		s.must(s.fixer.journal.write(r))
		staged := r.Fixes[0].Steps[0].Action.(*stagedCopy)
		if renames < 2 {
			s.must(os.Rename(staged.Dir, staged.partial()))
		}
		if renames < 1 {
			s.must(os.Rename(staged.Older, staged.Dir))
		}
		s.undo(r.ID, finding.Undone)
		s.holds("one")
		if left, _ := os.ReadDir(s.root); len(left) != 1 {
			t.Errorf("killed after %d renames, %v is left", renames, left)
		}
	}
}

func TestACopyGivesUpOnADroppedOrStalledConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at := site{host: &host.Host{Timeout: time.Second}, say: func(string) {}}
		stalled, server := io.Pipe()
		defer server.Close()
		dropped := errors.New("dropped")
		for in, want := range map[io.Reader]error{stalled: host.ErrNoAnswer, iotest.ErrReader(dropped): dropped} {
			if _, err := pump(t.Context(), at, io.Discard, in, "a", 1); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	})
}

func TestACopyLeavesRoomOnTheDisk(t *testing.T) {
	const mib, gib = 1 << 20, 1 << 30
	for _, c := range []struct {
		size, free, total uint64
		fits              bool
	}{
		{gib, 2 * gib, 100 * gib, true}, {gib + 1, 2 * gib, 100 * gib, false}, {mib, 50 * mib, 100 * mib, true}, {46 * mib, 50 * mib, 100 * mib, false},
	} {
		if got := leavesRoom(int64(c.size), c.free, c.total); got != c.fits {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
