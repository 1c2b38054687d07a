// Package unc knows about files on Windows shares: how their paths are written
// and miswritten, the stages of reaching one, and what Windows' errors mean at
// each stage.
package unc

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A Path is \\Server\Share\File. File may hold backslashes, or be empty.
type Path struct{ Server, Share, File string }

// Root returns \\server\share.
func (p Path) Root() string { return `\\` + p.Server + `\` + p.Share }

func (p Path) String() string { return strings.TrimSuffix(p.Root()+`\`+p.File, `\`) }

// Base returns the last part of the path.
func (p Path) Base() string { return p.String()[strings.LastIndexByte(p.String(), '\\')+1:] }

// Referred returns p with a DFS link at its start replaced by that link's target.
// It is zero if that makes no other path.
func (p Path) Referred(link, target string) Path {
	// By count, since the link may name the domain in its other form.
	names, depth := parts(p.String(), 2), len(parts(link, 2))
	if depth > len(names) {
		return Path{}
	}
	s, _ := Parse(`\\` + strings.Join(append(parts(target, 2), names[depth:]...), `\`))
	if strings.EqualFold(s.Path.String(), p.String()) {
		return Path{}
	}
	return s.Path
}

// A Flaw is a way of miswriting a path.
type Flaw int

// The flaws. A source with several is known by the first that [Parse] meets.
const (
	Escaped         Flaw = iota + 1 // double quotes made \t, \n or \r a control character
	OneBackslash                    // quoting made one of the leading two
	NoBackslash                     // both of the leading two are gone
	ManyBackslashes                 // doubled, where nothing halves them again
	ForwardSlashes                  // in a UNC path; after a drive letter they are usual
	NoShare                         // a server alone
	BadCharacter                    // one that no Windows file name may hold
	TooLong
)

// maxLength is the most that Windows takes, even with long paths on.
const maxLength = 32767

// A Source is a package's source, read as a Windows path.
type Source struct {
	// Path is the share path that it is, or was meant to be; zero if there is none.
	Path Path
	// Drive is "X:" for a path on a drive, and OnDrive the rest of it, with no
	// leading backslash.
	Drive, OnDrive string
	// Flaw is 0 for a path that is well written.
	Flaw Flaw
}

// String returns the path as it should be written; empty if that cannot be told.
func (s Source) String() string {
	if s.Drive != "" {
		return s.Drive + `\` + s.OnDrive
	} else if s.Path != (Path{}) {
		return s.Path.String()
	}
	return ""
}

// ErrNotWindows is what a URL, a Unix path or a bare name is to [Parse].
var ErrNotWindows = errors.New(`neither \\server\share\file nor a path on a drive`)

// unprefixed is server\share\file.
var unprefixed = lazy.Regexp(`^[[:alnum:]][\w.-]*\\[^\\]+\\.`)

var unescape = strings.NewReplacer("\t", `\t`, "\n", `\n`, "\r", `\r`)

// Parse reads text by the rules of Microsoft's "File path formats on Windows
// systems". It takes //a/b for a share: only the caller can know better.
func Parse(text string) (Source, error) {
	if len(text) > 1 && text[0] == '"' && text[len(text)-1] == '"' {
		text = text[1 : len(text)-1] // Puppet allows for quotes around a source
	}
	if long := `\\?\UNC\`; strings.EqualFold(text[:min(len(text), len(long))], long) {
		text = `\\` + text[len(long):]
	} else if strings.HasPrefix(text, `\\?\`) || strings.HasPrefix(text, `\\.\`) {
		if text = text[4:]; !onDrive(text) {
			return Source{}, ErrNotWindows // a volume or a device
		}
	}
	rooted := onDrive(text) || strings.HasPrefix(text, `\`) || strings.HasPrefix(text, "//")
	if !rooted && !unprefixed().MatchString(text) {
		return Source{}, ErrNotWindows
	}
	if len(text) > 3*maxLength || len([]rune(text)) > maxLength {
		return Source{Flaw: TooLong}, nil
	}

	var s Source
	mended := unescape.Replace(text)
	if mended != text {
		s.Flaw = Escaped
	}
	if onDrive(text) {
		s.Drive, mended = strings.ToUpper(text[:2]), mended[2:]
	}
	if strings.ContainsFunc(mended, forbidden) {
		return Source{Flaw: BadCharacter}, nil
	}
	if s.Drive != "" {
		s.OnDrive = strings.Join(parts(mended, 0), `\`)
		return s, nil
	}

	names := parts(mended, 2)
	leading := len(mended) - len(strings.TrimLeft(mended, `\/`))
	switch {
	case len(names) < 2 && leading == 1:
		return Source{}, ErrNotWindows // \setup.msi was never a share's
	case len(names) < 2 || slices.Contains(names[:2], ".") || slices.Contains(names[:2], ".."):
		return Source{Flaw: NoShare}, nil
	}
	s.Flaw = cmp.Or(s.Flaw, [...]Flaw{0: NoBackslash, 1: OneBackslash, 3: ManyBackslashes}[min(leading, 3)])
	if s.Flaw == 0 && strings.Contains(text, "/") {
		s.Flaw = ForwardSlashes
	}
	s.Path = Path{Server: names[0], Share: names[1], File: strings.Join(names[2:], `\`)}
	return s, nil
}

// Within reports whether a Windows path is dir or lies below it.
func Within(path, dir string) bool {
	return strings.HasPrefix(strings.ToLower(path)+`\`, strings.ToLower(strings.TrimRight(dir, `\`))+`\`)
}

// parts splits a path, and resolves dots as Windows does: never above the first keep parts.
func parts(path string, keep int) []string {
	var names []string
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '\\' || r == '/' }) {
		switch {
		case len(names) < keep || name != "." && name != "..":
			names = append(names, name)
		case name == ".." && len(names) > keep:
			names = names[:len(names)-1]
		}
	}
	return names
}

func onDrive(text string) bool {
	return len(text) >= 2 && text[1] == ':' && 'a' <= text[0]|0x20 && text[0]|0x20 <= 'z' &&
		(len(text) == 2 || strings.ContainsRune("\\/\t\n\r", rune(text[2])))
}

func forbidden(r rune) bool { return r < ' ' || strings.ContainsRune(`<>:"|?*`, r) }
