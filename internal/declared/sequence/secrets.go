package sequence

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
)

var (
	plainTitle = regexp.MustCompile(`^[\pL\pN_./\\:+-]+( +\pL[\p{Ll}-]*)*( |$)`)
	// urlPath may be all the secret that there is, as with a web hook.
	urlPath = regexp.MustCompile(`(://[^/]*)/.*`)
	anyURL  = regexp.MustCompile(`\w+://\S+`)
)

// Title returns what may be shown of a title. Salt and Chef let a command or a URL be its own
// title, so that is cut after its leading plain words, or after the first if it is known to be
// the command. A short checksum keeps apart two that begin alike.
func Title(title string, isCommand bool) string {
	kept := strings.TrimSpace(plainTitle.FindString(title))
	if isCommand {
		kept, _, _ = strings.Cut(kept, " ")
	}
	if kept = urlPath.ReplaceAllString(kept, "$1"); kept == title {
		return title
	}
	return fmt.Sprintf("%s…%04x", kept, uint16(crc32.ChecksumIEEE([]byte(title)))) //nolint:gosec // it is cut on purpose
}

// FirstLine returns what may be kept of an error. Its further lines quote commands and templates.
func FirstLine(message string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return withoutCredentials(line)
}

func withoutCredentials(text string) string {
	return anyURL.ReplaceAllStringFunc(text, declared.WithoutCredentials)
}

// safeMessage keeps all that was said only where the cause is looked for in it.
func (s Step) safeMessage() string {
	if s.Kind == declared.ServiceKind || s.Kind == declared.PackageKind {
		return withoutCredentials(s.Message)
	}
	return FirstLine(s.Message)
}
