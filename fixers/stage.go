package fixers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/windows/adminonly"
)

// stagedCopy puts a file from a share into a local folder of its own. The folder
// is filled under another name and then renamed, so it is whole or absent.
type stagedCopy struct {
	Dir string `json:"dir"`
	// Sums is nil until every file has been copied.
	Sums checksums `json:"sums,omitempty"`
	// Older is where an earlier copy is kept for undo; empty if there was none.
	Older string `json:"older,omitempty"`

	step finding.StageFile
}

func stageFile(step finding.StageFile) *stagedCopy {
	return &stagedCopy{Dir: filepath.Dir(step.To), step: step}
}

func (s *stagedCopy) root() string    { return filepath.Dir(s.Dir) }
func (s *stagedCopy) partial() string { return s.Dir + ".partial" }

func (s *stagedCopy) prepare(_ context.Context, at site) error {
	if at.host.OS == "windows" && !host.Privileged() {
		return fmt.Errorf("%s is for administrators: %w", s.root(), fs.ErrPermission)
	}
	if err := ignoreMissing(adminonly.Check(s.root())); err != nil {
		return err
	}
	if exists(s.Dir) {
		s.Older = s.Dir + ".older-" + randomName()
	}
	return nil
}

func (s *stagedCopy) apply(ctx context.Context, at site) (err error) {
	var grants []adminonly.Grant
	if s.step.Reader != "" {
		grants = append(grants, adminonly.Grant{SID: s.step.Reader})
	}
	if err := adminonly.Make(s.root()); err != nil {
		return err
	}
	if err := removeFolder(s.partial()); err != nil { // a killed run's
		return err
	}
	if err := adminonly.Make(s.partial(), grants...); err != nil {
		return err
	}
	if s.Sums, err = s.fill(ctx, at); err != nil {
		return err
	}
	if err := at.record(); err != nil {
		return err
	}
	if s.Older != "" {
		if err := renameFolder(s.Dir, s.Older); err != nil {
			return err
		}
	}
	return renameFolder(s.partial(), s.Dir)
}

// fill copies the file and its cabinets, and returns their sums.
func (s *stagedCopy) fill(ctx context.Context, at site) (checksums, error) {
	sums, copied := checksums{}, filepath.Join(s.partial(), filepath.Base(s.step.To))
	if err := sums.fetch(ctx, at, s.step.From, copied); err != nil {
		return nil, err
	}
	if info, err := os.Stat(copied); err != nil {
		return nil, err
	} else if info.Size() != s.step.Size || !info.ModTime().Equal(s.step.Modified) {
		return nil, fmt.Errorf("%s: %w the preview", s.step.From, errChanged)
	}
	cabinets, err := cabinetsOf(copied)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.step.From, err)
	}
	for _, cabinet := range cabinets {
		if !beside(cabinet) {
			return nil, fmt.Errorf("%s names the cabinet %q, which does not lie beside it", s.step.From, cabinet)
		}
		from := filepath.Join(filepath.Dir(s.step.From), cabinet)
		if err := sums.fetch(ctx, at, from, filepath.Join(s.partial(), cabinet)); err != nil {
			return nil, err
		}
	}
	return sums, nil
}

// placed reports whether apply got as far as putting a folder at Dir.
func (s *stagedCopy) placed() bool {
	madeRoom := s.Older == "" || exists(s.Older)
	return s.Sums != nil && madeRoom && exists(s.Dir)
}

func (s *stagedCopy) canUndo(context.Context, site) error {
	if err := ignoreMissing(adminonly.Check(s.root())); err != nil || !s.placed() {
		return err
	}
	if files, err := os.ReadDir(s.Dir); err != nil {
		return err
	} else if len(files) != len(s.Sums) {
		return fmt.Errorf("%s: %w the fix", s.Dir, errChanged)
	}
	return s.Sums.verify(s.Dir)
}

func (s *stagedCopy) revert(context.Context, site) error {
	if err := adminonly.Check(s.root()); err != nil {
		return ignoreMissing(err)
	}
	err := removeFolder(s.partial())
	if err == nil && s.placed() {
		if err = renameFolder(s.Dir, s.partial()); err == nil {
			err = removeFolder(s.partial())
		}
	}
	if err == nil && s.Older != "" && exists(s.Older) {
		err = renameFolder(s.Older, s.Dir)
	}
	_ = os.Remove(s.root()) // it stays if it holds other copies
	return err
}

func randomName() string { return strings.ToLower(rand.Text()[:10]) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// removeFolder removes a folder of files, if it is there.
func removeFolder(dir string) error {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		err = errors.Join(err, os.Remove(filepath.Join(dir, file.Name())))
	}
	if err != nil {
		return ignoreMissing(err)
	}
	return os.Remove(dir)
}
