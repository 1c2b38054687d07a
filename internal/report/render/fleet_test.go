package render

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/fleet"
	"github.com/hostmend/hostmend/internal/text/quote"
)

func summaries(t *testing.T, reports ...finding.Report) (text, json string) {
	t.Helper()
	var asText, asJSON strings.Builder
	t.Run("summarise", func(t *testing.T) {
		t.Chdir(t.TempDir())
		for i, r := range reports {
			if err := os.WriteFile(fmt.Sprintf("%02d.json", i), []byte(written(t, JSON, r)), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		f, err := fleet.Load(t.Context(), ".")
		if err != nil || (Text{OS: "linux"}).Fleet(&asText, f) != nil || FleetJSON(&asJSON, f) != nil {
			t.Fatal("cannot summarise:", err)
		}
	})
	return asText.String(), asJSON.String()
}

func TestFleetText(t *testing.T) {
	reports := []finding.Report{troubledHost(), healthyHost(), {Schema: 2}}
	for i := range 60 {
		r := healthyHost()
		r.Host.Name = fmt.Sprintf("win%02d", i)
		f := on("msi-version-mismatch", "App", finding.Warning, "The manifest's version is not the one that the installer registers.")
		f.Declared, f.Actual = "7.64.1.1", fmt.Sprint("7.64.", max(1, i-39), ".0")
		f.Fixes = []finding.Fix{finding.Advice("Declare the registered version", "")}
		if i < 46 {
			r.Found(f)
		} else if i < 50 {
			r.Unchecked = []finding.Unchecked{{Probe: "msi", Subject: "registry", Reason: "access denied", Remedy: "run as an administrator"}}
		}
		r.Time = r.Time.AddDate(0, 0, min(0, 51-i)) // the last is 8 days old, and the one before it 7
		reports = append(reports, r)
	}
	text, _ := summaries(t, reports...)
	golden(t, "fleet.txt", text)
}

func TestFleetJSON(t *testing.T) {
	_, json := summaries(t, troubledHost(), healthyHost(), finding.Report{Schema: 2})
	golden(t, "fleet.json", json)
}

func TestFleetCarriesNoControlCharacter(t *testing.T) {
	text, json := summaries(t, hostSaying(hostile), hostSaying(hostile))
	if both := text + json; quote.Lines(both) != both || strings.Contains(text, "\n# forged") {
		t.Errorf("host text did not stay text: %q", both)
	}
}
