// Package chocolatey reads what Chocolatey has installed, from its own folders.
// It never runs choco.exe, which writes its log and may ask its sources.
package chocolatey

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
	"github.com/hostmend/hostmend/internal/text/textfile"
)

// nuspecLimit leaves room for long release notes.
const nuspecLimit = 4 << 20

// Root returns Chocolatey's folder on this computer.
func Root() string {
	return cmp.Or(os.Getenv("ChocolateyInstall"), cmp.Or(os.Getenv("ProgramData"), `C:\ProgramData`)+`\chocolatey`)
}

// A Package is one that Chocolatey has installed, or begun to.
type Package struct {
	// Version is padded as Chocolatey 2 lists it; empty if the package is not installed.
	Version string
	Pinned  bool
	// Pending says that its install has not ended, and Busy that it is still at work.
	Pending, Busy bool
}

var packageID = lazy.Regexp(`^\w+([.-]\w+)*$`)

// Find returns the package of this name, in any letter case.
func Find(files *host.Files, root, name string) (p Package, err error) {
	if !packageID().MatchString(name) {
		return p, nil
	}
	name = strings.ToLower(name)
	folder := root + `\lib\` + name
	if _, err := files.Stat(folder + `\.chocolateyPending`); err == nil {
		p.Pending, p.Busy = true, files.Locked(folder+`\.chocolateyPending`)
	}
	nuspec := folder + `\` + name + ".nuspec"
	content, err := files.ReadFile(nuspec, nuspecLimit)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	} else if err != nil {
		return p, err
	}
	written, err := versionIn(content)
	if err != nil {
		return p, fmt.Errorf("%s: %w", nuspec, err)
	}
	p.Version = Pad(written)
	p.Pinned = slices.ContainsFunc([]string{written, p.Version}, func(version string) bool { // before and since Chocolatey 2
		_, err := files.Stat(root + `\.chocolatey\` + name + "." + version + `\.pin`)
		return err == nil
	})
	return p, nil
}

func versionIn(nuspec []byte) (string, error) {
	var parsed struct {
		Version string `xml:"metadata>version"`
	}
	decoder := xml.NewDecoder(bytes.NewReader(textfile.Decode(nuspec)))
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // it is UTF-8 by now
	if err := decoder.Decode(&parsed); err != nil {
		return "", fmt.Errorf("it is not a package description: %w", err)
	}
	written := strings.TrimSpace(parsed.Version)
	if _, ok := parse(written); !ok {
		return "", errors.New("it has no version")
	}
	return written, nil
}

// A version is NuGet's: up to four numbers, and perhaps a label that marks a prerelease.
type version struct {
	numbers [4]int
	label   string
}

var versionForm = lazy.Regexp(`^(\d{1,10}(?:\.\d{1,10}){0,3})(-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?$`)

func parse(text string) (v version, ok bool) {
	match := versionForm().FindStringSubmatch(text)
	if match == nil {
		return v, false
	}
	for i, number := range strings.Split(match[1], ".") {
		v.numbers[i], _ = strconv.Atoi(number) // ten digits at most
	}
	v.label = match[2]
	return v, true
}

// Pad spells a version as Chocolatey 2 does: at least three numbers, with no leading
// zeros, and a fourth only if it is not zero. What is no version stays as it is.
func Pad(text string) string {
	v, ok := parse(text)
	if !ok {
		return text
	}
	padded := fmt.Sprintf("%d.%d.%d", v.numbers[0], v.numbers[1], v.numbers[2])
	if v.numbers[3] != 0 {
		padded += fmt.Sprintf(".%d", v.numbers[3])
	}
	return padded + v.label
}

// Compare orders two versions. A prerelease comes before its release.
func Compare(a, b string) (order int, ok bool) {
	x, okX := parse(a)
	y, okY := parse(b)
	const release = "~" // sorts after every label
	labels := strings.Compare(strings.ToLower(cmp.Or(x.label, release)), strings.ToLower(cmp.Or(y.label, release)))
	return cmp.Or(slices.Compare(x.numbers[:], y.numbers[:]), labels), okX && okY
}
