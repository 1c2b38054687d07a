package declared

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/hostmend/hostmend/internal/text/lazy"
)

// A TitleUse is what a resource's title stands for, which decides how much of it may be shown.
type TitleUse int

// The uses of a title.
const (
	// AsContent may be what the resource runs or writes, as a query or a line of a file is.
	AsContent TitleUse = iota
	// AsCommand is known to be the command that is run.
	AsCommand
	// AsLabel only describes it, as an Ansible task's name does, but may quote a command.
	AsLabel
	// AsName is that of a service, package or file, which may be given as a URL.
	AsName
)

// TitleUse returns that of a resource of this kind whose title is not known to be a command.
func (k Kind) TitleUse() TitleUse {
	if k == ServiceKind || k == PackageKind || k == FileKind {
		return AsName
	}
	return AsContent
}

const firstWord = `^([\pL\pN_./\\:+-]+|[\pL\pN_./\\@%*+-]+)`

var (
	// harmless matches the start of a title that holds no argument.
	harmless = map[TitleUse]lazy.Pattern{
		AsContent: lazy.Regexp(firstWord + `( +\pL[\p{Ll}-]*)*( |$)`),
		AsCommand: lazy.Regexp(firstWord + `( |$)`),
		AsLabel:   lazy.Regexp(`^( *([-:|&]|[^\s=:'"$<>|;-]([^\s=:"$<>|;]|:\\|::)*:?|'[\w./-]+'|"[\w./-]+")( |$))*`),
		AsName:    lazy.Regexp(`^([^\n:]|:[^\n/]|:/[^\n/]|:$)*(://[\w.-]+(:\d+)?(/|$))?`),
	}
	// urlPath may be all the secret that there is, as with a web hook.
	urlPath     = lazy.Regexp(`(://[^/]*)/.*`)
	programPath = lazy.Regexp(`^(/|[A-Za-z]:\\)\S*(bin/\S+|\.(sh|exe|py|rb|pl|ps1|bat|cmd)) `)
)

// cutMark ends what is left of a title.
const cutMark = "…"

// Title returns what may be shown of a title, in findings and their IDs. One that carries a command or
// content is cut before its first argument, and a checksum keeps apart two that begin alike.
func Title(title string, use TitleUse) string {
	if use != AsName && programPath().MatchString(title) {
		use = AsCommand
	}
	kept := strings.TrimSpace(harmless[use]().FindString(title))
	if kept = urlPath().ReplaceAllString(kept, "$1"); kept == strings.TrimSpace(title) {
		return title
	}
	if use == AsContent { // so that a command has one ID, whether or not a source tells that it is one
		kept, _, _ = strings.Cut(kept, " ")
	}
	sum := sha256.Sum256([]byte(title))
	return fmt.Sprintf("%s%s%x", kept, cutMark, sum[:4])
}

// TitleIsCut reports whether the title is not the one in the manifest, so that no snippet can name it.
func (o Origin) TitleIsCut() bool { return strings.Contains(o.Title, cutMark) }
