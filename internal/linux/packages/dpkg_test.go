package packages

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/hostmend/hostmend/internal/testkit/property"
)

func TestADescriptionIsNeverTakenForFields(t *testing.T) {
	word := rapid.StringMatching(`[a-z][a-z0-9+.-]{1,8}`)
	property.Check(t, func(t *rapid.T) {
		p := Package{Name: word.Draw(t, "name"), Arch: "all", Version: "1:2-3", Provides: rapid.SliceOfN(word, 1, 3).Draw(t, "provides")}
		p.Versioned = append(p.Versioned, p.Provides[:len(p.Provides)-1]...)
		prose := rapid.SampledFrom([]string{"Package: other", "Status: purge ok not-installed", ".", "Version: 9"}).Draw(t, "prose")
		text := fmt.Sprintf("Package: %s\nStatus: install ok installed\nArchitecture: all\nVersion: 1:2-3\nProvides: %s\nDescription: x\n %s\n\n",
			p.Name, strings.Join(p.Provides, " (= 1), "), prose)
		got := map[string]Package{}
		if err := readStatus(text, got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(map[string]Package{p.Name + ":all": p}, got); diff != "" {
			t.Fatal(diff)
		}
	})
}
