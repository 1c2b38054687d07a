package sequence

import (
	"strings"

	"github.com/hostmend/hostmend/internal/declared"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

var anyURL = lazy.Regexp(`\w+://\S+`)

// FirstLine returns what may be kept of an error. Its further lines quote commands and templates.
func FirstLine(message string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return withoutCredentials(line)
}

func withoutCredentials(text string) string {
	return anyURL().ReplaceAllStringFunc(text, declared.WithoutCredentials)
}

// safeMessage keeps all that was said only where the cause is looked for in it.
func (s Step) safeMessage() string {
	if s.Kind == declared.ServiceKind || s.Kind == declared.PackageKind {
		return withoutCredentials(s.Message)
	}
	return FirstLine(s.Message)
}
