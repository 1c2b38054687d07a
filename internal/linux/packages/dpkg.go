package packages

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"pault.ag/go/debian/version"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/lists"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

const (
	dpkgFolder = "/var/lib/dpkg"
	maxStatus  = 128 << 20
)

// HasDpkg reports whether dpkg keeps h's packages. Other systems may have it as a tool, with nothing in it.
func HasDpkg(h *host.Host) bool {
	info, err := h.Files.Stat(h.System(dpkgFolder + "/status"))
	return err == nil && info.Size() > 0 || errors.Is(err, fs.ErrPermission)
}

// DpkgBusy reports whether dpkg or apt is at work just now.
func DpkgBusy(h *host.Host) bool { return h.Live() && anyLocked(h, dpkgLocks) }

// ReadDpkg returns what is installed, in whole or in part. Like dpkg, it lays the
// journal that an interrupted run leaves over the status file.
func ReadDpkg(h *host.Host) ([]Package, error) {
	files := []string{"status"}
	journal, _ := h.Files.ReadDir(h.System(dpkgFolder + "/updates")) // an image may lack the folder
	for _, entry := range journal {
		if strings.Trim(entry.Name(), "0123456789") == "" {
			files = append(files, "updates/"+entry.Name())
		}
	}
	installed := map[string]Package{}
	for i, file := range files {
		name := h.System(dpkgFolder + "/" + file)
		data, err := h.Files.ReadFile(name, maxStatus)
		if i > 0 && errors.Is(err, fs.ErrNotExist) {
			continue // dpkg has just taken it in
		} else if err != nil {
			return nil, err
		}
		if err := readStatus(string(data), installed); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return lists.Map(slices.Sorted(maps.Keys(installed)), func(key string) Package { return installed[key] }), nil
}

var errDamaged = errors.New("it is damaged: an entry has no name or no status")

// readStatus applies the entries of a status file, as in dpkg(1), to installed.
func readStatus(text string, installed map[string]Package) error {
	for entry := range strings.SplitSeq(text, "\n\n") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		var p Package
		var status []string // what is wanted, a flag, and the state
		for line := range strings.Lines(entry) {
			field, value, _ := strings.Cut(line, ":")
			switch value = strings.TrimSpace(value); field {
			case "Package":
				p.Name = value
			case "Architecture":
				p.Arch = value
			case "Version":
				p.Version = value
			case "Status":
				status = strings.Fields(value)
			case "Conflicts", "Breaks":
				for name := range strings.SplitSeq(value, ", ") {
					if !strings.Contains(name, "(") {
						p.Conflicts = append(p.Conflicts, name)
					}
				}
			case "Provides":
				for provided := range strings.SplitSeq(value, ",") {
					name, _, versioned := strings.Cut(strings.TrimSpace(provided), " ")
					if p.Provides = append(p.Provides, name); versioned {
						p.Versioned = append(p.Versioned, name)
					}
				}
			}
		}
		if p.Name == "" || len(status) != 3 {
			return errDamaged
		}
		key, state := p.Name+":"+p.Arch, status[2]
		if state == "not-installed" || state == "config-files" {
			delete(installed, key)
			continue
		}
		if p.Held = status[0] == "hold"; state != "installed" && !strings.HasPrefix(state, "triggers-") {
			p.Unfinished = state
		} else if status[1] == "reinstreq" {
			p.Unfinished = "in need of reinstalling"
		}
		installed[key] = p
	}
	return nil
}

// CompareDeb orders two versions as dpkg does. It is not ok if either is no version.
func CompareDeb(a, b string) (order int, ok bool) {
	first, badFirst := version.Parse(a)
	second, badSecond := version.Parse(b)
	return version.Compare(first, second), badFirst == nil && badSecond == nil
}

var candidateLine = lazy.Regexp(`(?m)^ +Candidate: (\d\S*)`)

// AptCandidate returns the version that apt would install, from the lists that it
// already has; "" if there is none.
func AptCandidate(ctx context.Context, h *host.Host, name string) (string, error) {
	// With no names for its caches, apt keeps them in memory and writes nothing.
	answer, err := h.Query(ctx, "/usr/bin/apt-cache", "-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache=", "policy", "--", name)
	if m := candidateLine().FindSubmatch(answer.Stdout); m != nil {
		return string(m[1]), err
	}
	return "", err
}
