package source

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/hostmend/hostmend/internal/host"
	"github.com/hostmend/hostmend/internal/text/lazy"
)

// Join makes a path as h spells it, which for an image is not as this system does.
func Join(h *host.Host, elem ...string) string {
	if h.OS != "windows" {
		return path.Join(elem...)
	}
	joined := filepath.Join(elem...)
	if !strings.HasPrefix(joined, "/") {
		joined = strings.ReplaceAll(joined, "/", `\`)
	}
	return joined
}

var absolutePath = lazy.Regexp(`^(/|\\\\|[A-Za-z]:[\\/])`)

// IsAbs reports whether a path is absolute on any system, since a file may describe another.
func IsAbs(name string) bool { return absolutePath().MatchString(name) }

// WindowsFolder returns a well-known folder of Windows, such as ProgramData.
func WindowsFolder(prefix, name string) string {
	if prefix != "" {
		return prefix + "/" + name
	}
	return cmp.Or(os.Getenv(strings.ReplaceAll(name, " ", "")), `C:\`+name)
}

// SameHost reports whether two names are one host's, with or without its domain.
func SameHost(a, b string) bool {
	a, _, _ = strings.Cut(a, ".")
	b, _, _ = strings.Cut(b, ".")
	return strings.EqualFold(a, b)
}
