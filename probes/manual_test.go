package probes

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hostmend/hostmend/internal/finding"
	"github.com/hostmend/hostmend/internal/report/fleet"
	"github.com/hostmend/hostmend/internal/report/render"
	"github.com/hostmend/hostmend/internal/report/why"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// An example in the manual names its scenes in a comment, and shows a command with the first paragraphs of its output.
var example = regexp.MustCompile("(?s)<!-- scenes: ([^>]+) -->\n```console\n\\$ (?:sudo )?hostmend ([^\n]+)\n(.*?)\n```")

func TestManualExamplesAreCurrent(t *testing.T) {
	for _, page := range []string{"README.md", "docs/services.md", "docs/working.md", "docs/runs.md",
		"docs/fleets.md", "docs/macos.md", "docs/windows.md"} {
		t.Run(page, func(t *testing.T) {
			text := readPage(t, "../"+page)
			if !example.MatchString(text) {
				t.Fatal("the page has no example")
			}
			current := example.ReplaceAllStringFunc(text, func(block string) string {
				part := example.FindStringSubmatch(block)
				scenes, command, shown := strings.Fields(part[1]), strings.Fields(part[2]), part[3]
				paragraphs := strings.Split(strings.TrimSpace(output(t, command, scenes)), "\n\n")
				paragraphs = paragraphs[:min(len(paragraphs), strings.Count(shown, "\n\n")+1)]
				return strings.TrimSuffix(block, shown+"\n```") + strings.Join(paragraphs, "\n\n") + "\n```"
			})
			switch diff := cmp.Diff(text, current); {
			case diff == "":
			case *update:
				if err := os.WriteFile("../"+page, []byte(current), 0o644); err != nil {
					t.Error(err)
				}
			default:
				t.Errorf("-page +output; `go generate ./probes` rewrites it:\n%s", diff)
			}
		})
	}
}

// output returns what a command prints of the hosts that the scenes describe.
func output(t *testing.T, command, scenes []string) string {
	var reports []finding.Report
	for i, name := range scenes {
		scan, result := play(t, testdata+"/scenes/"+name+".txtar", path.Dir(name))
		host := finding.Host{Name: fmt.Sprint("node", i+1), OS: scan.Host.OS}
		reports = append(reports, finding.Report{Schema: finding.Schema, Host: host, Time: scan.Host.Clock.Now(), Result: result})
	}
	var out strings.Builder
	var err error
	switch text := (render.Text{OS: reports[0].Host.OS}); command[0] {
	case "report":
		text.All = slices.Contains(command, "--all")
		err = text.Report(&out, reports[0])
	case "why":
		page, _ := why.About(command[1], reports[0], nil)
		err = text.Why(&out, page)
	case "view":
		err = text.Fleet(&out, fleetOf(t, reports))
	default:
		t.Fatalf("no example can run %q", command)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func fleetOf(t *testing.T, reports []finding.Report) *fleet.Fleet {
	dir := t.TempDir()
	for _, r := range reports {
		var saved bytes.Buffer
		if err := render.JSON(&saved, r); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, r.Host.Name+".json"), saved.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	merged, err := fleet.Load(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	return merged
}

var (
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.+)$`)
	// toAnchor does to our headings what GitHub does.
	toAnchor = strings.NewReplacer(" ", "-", ",", "", ":", "", "'", "", "`", "")
)

func TestManualLinksLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob("../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range append(pages, "../README.md") {
		for _, part := range link.FindAllStringSubmatch(readPage(t, page), -1) {
			target, anchor := page, part[2]
			if part[1] != "" {
				target = filepath.Join(filepath.Dir(page), part[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !hasAnchor(readPage(t, target), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}

func hasAnchor(text, anchor string) bool {
	for _, part := range heading.FindAllStringSubmatch(text, -1) {
		if toAnchor.Replace(strings.ToLower(part[1])) == anchor {
			return true
		}
	}
	return false
}

func readPage(t *testing.T, name string) string {
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(textfile.Decode(data))
}
