package fixers

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hostmend/hostmend/internal/host"
)

// A bootSite has a systemctl that enables app with its Also= unit side, and disables both.
type bootSite struct {
	site
	t     *testing.T
	verbs []string
}

const appWanted, sideWanted, appLinked = "multi-user.target.wants/app.service", "b.wants/side.service", "app.service"

func newBootSite(t *testing.T, linked ...string) *bootSite {
	s := &bootSite{t: t, site: site{host: host.Scratch(t.TempDir(), time.Second), record: func() error { return nil }}}
	s.epilogue = new(epilogue)
	s.link(true, linked...)
	s.host.Run = func(_ context.Context, _ time.Duration, _ string, args ...string) (host.Answer, error) {
		s.verbs = append(s.verbs, args[0])
		switch args[0] {
		case "enable":
			s.link(true, appWanted, sideWanted)
		case "disable":
			s.link(false, appWanted, sideWanted, appLinked)
		}
		return host.Answer{}, nil
	}
	return s
}

func (s *bootSite) link(present bool, names ...string) {
	for _, name := range names {
		target := ""
		if present {
			target = "/opt/" + filepath.Base(name)
		}
		s.must(setLink(s.site, exactPath(s.host.System("/etc/systemd/system/"+name)), exactPath(target)))
	}
}

func (s *bootSite) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *bootSite) links() links {
	found, err := readBootLinks(s.site)
	s.must(err)
	return found
}

// journalled returns b as a later process reads it.
func (s *bootSite) journalled(b *bootChange) (later *bootChange) {
	data, err := json.Marshal(b)
	s.must(errors.Join(err, json.Unmarshal(data, &later)))
	return later
}

func TestUndoOfABootChangeRestoresTheVeryLinks(t *testing.T) {
	for enable, linked := range map[bool][]string{true: {sideWanted}, false: {appWanted, appLinked}} {
		s := newBootSite(t, linked...)
		before, change := s.links(), &bootChange{Tool: "systemctl", Name: "app.service", Enable: enable}
		s.must(change.apply(t.Context(), s.site))
		if changed := before.differing(s.links()); len(changed) != 1 ||
			!strings.HasSuffix(string(changed[0]), appWanted) {
			t.Errorf("enable=%t changed %v", enable, changed)
		}
		s.must(s.journalled(change).revert(t.Context(), s.site))
		if diff := cmp.Diff(before, s.links()); diff != "" {
			t.Errorf("enable=%t (-before +after):\n%s", enable, diff)
		}
	}
}

func TestUndoLeavesALinkThatHasChangedSince(t *testing.T) {
	s, change := newBootSite(t), &bootChange{Tool: "systemctl", Name: "app.service", Enable: true}
	s.must(change.apply(t.Context(), s.site))
	link := s.host.System("/etc/systemd/system/" + appWanted)
	s.must(errors.Join(os.Remove(link), os.Symlink("/elsewhere", link)))
	if err := change.canUndo(t.Context(), s.site); !errors.Is(err, errChanged) {
		t.Errorf("got %v", err)
	}
}

func TestAKilledBootChangeTakesBackOnlyItsOwnLinks(t *testing.T) {
	s, change := newBootSite(t), &bootChange{Tool: "systemctl", Name: "app.service", Enable: true}
	var killed *bootChange
	s.record = func() error { killed = s.journalled(change); return nil }
	s.must(change.apply(t.Context(), s.site))
	s.must(killed.revert(t.Context(), s.site))
	if left := s.links(); len(left) != 1 || !strings.Contains(strings.Join(s.remains, "; "), sideWanted) {
		t.Errorf("it left %v, and says %q", left, strings.Join(s.remains, "; "))
	}
}

func TestABootChangeWithNoLinksInTheJournalIsUndoneByTheOppositeCommand(t *testing.T) {
	s := newBootSite(t)
	s.must((&bootChange{Tool: "systemctl", Name: "app.service", Enable: true}).revert(t.Context(), s.site))
	if !slices.Equal(s.verbs, []string{"disable"}) {
		t.Errorf("it ran %v", s.verbs)
	}
}
